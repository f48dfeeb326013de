-- Some orders have no store or an unknown one, and one town is unknown.
COPY (SELECT DATE '2023-03-01' + (i // 3)::INTEGER AS day, nullif(i % 7 - 1, 3) AS store_id, i % 3 AS lane,
             CASE WHEN i % 5 > 0 THEN i * 1.25 END::DECIMAL(9, 2) AS amount, 'payer ' || i % 14 AS payer
      FROM range(200) r(i)) TO 'orders.parquet';
COPY (SELECT i AS id, 'town ' || i % 3 AS town, i + 1 AS rate FROM range(8) r(i)) TO 'stores.parquet';
COPY (SELECT 'town ' || i AS name, 'land ' || i AS land FROM range(2) r(i)) TO 'towns.parquet';
