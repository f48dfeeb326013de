COPY (
  SELECT i % 200 AS shop,
         'kind ' || i % 3 AS kind,
         CASE WHEN i % 200 % 9 <> 0 THEN (i % 200 % 7 - 3)::INTEGER END AS qty,
         -- Neighbours that are one double.
         9007199254740992000 + i % 200 AS serial,
         CASE i % 200 % 20 WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN 'inf'::DOUBLE WHEN 2 THEN '-inf'::DOUBLE
                           WHEN 3 THEN NULL WHEN 4 THEN -0.0::DOUBLE WHEN 5 THEN 0.0 ELSE i % 200 END AS score,
         CASE WHEN i % 200 = 77 THEN 'n/a' ELSE (i % 200)::VARCHAR END AS code
  FROM range(1200) AS numbers(i)
) TO 'sales.parquet';
