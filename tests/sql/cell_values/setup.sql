-- Tickets and prices have large dictionaries, and weights one that is too large for dictionary pages. Rows repeat. A code
-- is a number in lane 0 alone. Mails are unique, names are not, and one buyer has no phone.
COPY (SELECT i // 2 * 3 - 70000 AS ticket, i // 2 % 5 AS lane, nullif(i // 2 * 7 % 41000, 14) AS buyer_id,
             nullif((i // 2 * 7919 % 100003) / 100, 0)::DECIMAL(7, 2) AS price, nullif(i // 2 % 300, 7)::SMALLINT AS units,
             i // 2 * 31 % 20011 AS weight, 9000000000000000000 - i // 2 % 400 AS huge,
             CASE lane WHEN 0 THEN (i // 2 % 1000)::VARCHAR ELSE 'x' || i // 2 % 1000 END AS code, i AS note
      FROM range(100000) r(i)) TO 'sales.parquet';
COPY (SELECT i::INTEGER AS id, 'buyer' || i || '@example.org' AS mail, 'buyer ' || i % 35000 AS name,
             nullif(i, 21) AS phone, i % 7 AS adults, nullif(i % 4, 3) AS cars, i % 1000 AS home_code
      FROM range(40000) r(i)) TO 'buyers.parquet';
COPY (SELECT i * 33 - 70000 AS refunded_ticket, i * 11 % 5 AS refunded_lane, i % 9 AS reason
      FROM range(3000) r(i)) TO 'refunds.parquet';
