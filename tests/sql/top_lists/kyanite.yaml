# A list keeps 50 sellers of the 400. Sellers 1 to 3 lead every market; the others differ from market to market.
tables:
  - {name: deals, path: deals.parquet}
models:
  - name: deals
    fact: deals
    dimensions: [market]
    measures:
      sellers: top_n(seller, sum(amount), 1)
      pairs: top_n((kind, seller), sum(amount::double), 1)
      kinds: top_n(kind, sum(amount) filter (where amount > 1000), 1)
      busy: top_n(kind, count(*), 1)
