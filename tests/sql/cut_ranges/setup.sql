-- A view every three hours, so some lie on the ranges' ends.
COPY (SELECT CASE WHEN i <> 5 THEN TIMESTAMP '2024-01-01' + to_hours(i * 3) END AS at_time, 'page ' || i % 3 AS page,
             i % 50 AS ms, 'visitor ' || i // 5 AS visitor
      FROM range(800) r(i)) TO 'views.parquet';
-- One time lies in February's last second, and in the other table, in its last millisecond.
COPY (SELECT * REPLACE (coalesce(at_time, '2024-02-29 23:59:59.5') AS at_time) FROM 'views.parquet') TO 'millis.parquet';
COPY (SELECT * REPLACE (coalesce(at_time, '2024-02-29 23:59:59.9995') AS at_time) FROM 'views.parquet') TO 'micros.parquet';
