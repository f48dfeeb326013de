tables:
  - {name: orders, path: orders.parquet}
  - {name: stores, path: stores.parquet}
  - {name: towns, path: towns.parquet}
models:
  - name: ordered
    fact: orders
    joins: [{table: stores, condition: store_id = id}, {table: towns, condition: town = name}]
    dimensions: [day, store_id, lane, town]
    measures: {revenue: sum(amount), payers: count(distinct payer)}
    partition: {column: day, every: month}
    table_indexes: [{columns: [day, store_id, lane]}]
