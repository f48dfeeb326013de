tables:
  - {name: visits, path: visits.parquet}
  - {name: buyers, path: buyers.parquet}
  - {name: towns, path: towns.parquet}
models:
  - name: visited
    fact: visits
    joins:
      - {table: buyers, type: left, condition: buyer_id = id}
      - {table: towns, type: left, condition: town_id = town}
    dimensions: [buyer_id, lane]
    measures: {total: sum(spent)}
    indexes: [{dimensions: [buyer_id]}, {dimensions: [buyer_id, lane]}]
    table_indexes: [{columns: [buyer_id, lane, spent]}]
