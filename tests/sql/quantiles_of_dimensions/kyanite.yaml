# Kind b has no rank at all.
tables: [{name: orders, path: orders.parquet}]
models:
  - name: orders
    fact: orders
    dimensions: [kind, rank, rate, mass, size, day]
    measures: {cheap_rows: count(*) filter (where price < 50)}
