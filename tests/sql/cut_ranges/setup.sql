-- A view every three hours, so some lie on the ranges' ends.
COPY (SELECT CASE WHEN i <> 5 THEN TIMESTAMP '2024-01-01' + to_hours(i * 3) END AS at_time, 'page ' || i % 3 AS page,
             i % 50 AS ms, 'visitor ' || i // 5 AS visitor
      FROM range(800) r(i)) TO 'views.parquet';
