tables:
  - {name: views, path: views.parquet}
  - {name: millis, path: millis.parquet}
  - {name: micros, path: micros.parquet}
models:
  - name: traffic
    fact: views
    computed_columns: {day: CAST(at_time AS DATE)}
    dimensions: [day, page]
    measures: {time: sum(ms), visitors: count(distinct visitor)}
    partition: {column: day, every: month}
  - {name: millis, fact: millis, computed_columns: {day: CAST(at_time AS DATE)}, dimensions: [day]}
  - {name: micros, fact: micros, computed_columns: {day: CAST(at_time AS DATE)}, dimensions: [day]}
