-- Some orders have no store or an unknown one, and stores 6 and 7 have no orders.
COPY (SELECT TIMESTAMP '2023-03-01' + to_hours(i * 7) AS placed_at, nullif(i % 7 - 1, 3) AS store_id, i % 3 AS lane,
             CASE WHEN i % 5 > 0 THEN i * 1.25 END::DECIMAL(9, 2) AS amount, i % 11 AS units, i % 4 AS spares,
             (i % 6) / 4 AS weight
      FROM range(200) r(i)) TO 'orders.parquet';
COPY (SELECT DATE '2023-03-01' + (i * 3)::INTEGER AS day, i % 5 AS store_id, nullif(i % 4, 0) AS units
      FROM range(30) r(i)) TO 'returns.parquet';
COPY (SELECT i AS id, 'town ' || i % 3 AS town, i + 1 AS rate FROM range(8) r(i)) TO 'stores.parquet';
