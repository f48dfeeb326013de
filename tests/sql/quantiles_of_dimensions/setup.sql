COPY (SELECT ['a', 'b', NULL][1 + i % 3] AS kind, CASE WHEN i % 3 <> 1 THEN i * i % 13 - 4 END::INTEGER AS rank,
             (i * i % 7 * 1.37)::DECIMAL(4, 2) AS rate, ['1.5', 'nan', '-2', '0.25', 'inf'][1 + i % 7]::DOUBLE AS mass,
             (i % 9)::TINYINT AS size, DATE '2024-01-01' + (i % 5)::INTEGER AS day, i AS price
      FROM range(310) t(i)) TO 'orders.parquet';
