COPY (SELECT DATE '2024-01-01' + (i // 3)::INTEGER AS day, i % 3 AS kind, i AS n FROM range(400) t(i)) TO 'dated.parquet';
COPY (SELECT * REPLACE (CASE WHEN n <> 7 THEN day END AS day) FROM 'dated.parquet') TO 'holes.parquet';
