tables: [{name: views, path: views.parquet}]
models:
  - name: traffic
    fact: views
    computed_columns: {day: CAST(at_time AS DATE)}
    dimensions: [day, page]
    measures: {time: sum(ms), visitors: count(distinct visitor)}
    partition: {column: day, every: month}
