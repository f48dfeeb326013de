tables:
  - {name: orders, path: orders.parquet}
  - {name: returns, path: returns.parquet}
  - {name: stores, path: stores.parquet}
models:
  - name: ordered
    fact: orders
    joins: [{table: stores, type: left, condition: store_id = stores.id}]
    computed_columns: {day: CAST(placed_at AS DATE)}
    dimensions: [day, store_id, lane]
    measures: {revenue: sum(amount), pieces: sum(units), extra: sum(spares), mass: sum(weight), dearest: max(amount)}
  - name: returned
    fact: returns
    filter: day >= '2023-03-10' AND store_id IN (0, 1, 2, 4)
    dimensions: [day, store_id]
    measures: {pieces: sum(units)}
