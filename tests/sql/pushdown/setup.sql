-- Buyers' names and balances have too many values for a small dictionary, and repeat. Some visits have no buyer or an
-- unknown one, and some buyers no town. The 65,536 buyers fill their last row group.
COPY (SELECT i AS visit, nullif(i * 7 % 66000, 14) AS buyer_id, i % 5 AS lane, i % 97 AS spent
      FROM range(100000) r(i)) TO 'visits.parquet';
COPY (SELECT i::INTEGER AS id, 'buyer number ' || i // 3 * 2 + i % 2 AS name, nullif(i % 40000, 5) AS balance,
             nullif(i % 23, 22) AS town_id, ['gold', 'tin', NULL][i % 3 + 1] AS tier
      FROM range(65536) r(i)) TO 'buyers.parquet';
COPY (SELECT i AS town, 'region ' || i % 4 AS region, i / 4 AS area FROM range(20) r(i)) TO 'towns.parquet';
