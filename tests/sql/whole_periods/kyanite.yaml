# The partition's column is no dimension.
tables:
  - {name: dated, path: dated.parquet}
  - {name: holes, path: holes.parquet}
models:
  - {name: dated, fact: dated, dimensions: [kind], measures: {s: sum(n)}, partition: {column: day, every: month}}
  - {name: holes, fact: holes, dimensions: [kind], measures: {s: sum(n)}, partition: {column: day, every: month}}
