# ORDER BY a measure with a LIMIT, for which the scan leaves out most groups.
tables:
  - {name: sales, path: sales.parquet}
models:
  - name: sales_cube
    fact: sales
    dimensions: [shop, kind, code]
    measures:
      units: sum(qty)
      serials: sum(serial)
      last: max(serial)
      best: max(score)
      codes: max(code)
    indexes:
      - {dimensions: [shop, kind, code]}
