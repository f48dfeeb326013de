tables:
  - {name: sales, path: sales.parquet}
  - {name: buyers, path: buyers.parquet}
  - {name: refunds, path: refunds.parquet}
models:
  - name: sold
    fact: sales
    joins:
      - {table: buyers, type: left, condition: buyer_id = id}
      - {table: refunds, type: left, condition: ticket = refunded_ticket AND lane = refunded_lane}
    dimensions: [lane]
    table_indexes:
      - {columns: [ticket, lane, buyer_id, price, units, weight, huge, code], sort_by: [lane]}
      - {columns: [lane, units, huge]}
