-- expect: cube
SELECT town, count(*), count(amount), sum(amount), avg(amount), max(amount), avg(weight), sum(rate)
FROM stores LEFT JOIN orders ON store_id = id GROUP BY 1

-- expect: cube
SELECT id, sum(units), count(DISTINCT lane), sum(coalesce(lane, 9))
FROM stores LEFT JOIN orders ON store_id = id AND lane > 0 GROUP BY 1

-- expect: cube
SELECT town, lane, count(*), sum(amount) FILTER (WHERE rate > 2)
FROM stores FULL JOIN orders ON store_id = id GROUP BY ROLLUP (town, lane)

-- expect: cube
SELECT count(*), sum(amount) FROM stores LEFT JOIN orders ON store_id = id AND lane > 7

-- expect: cube
SELECT town, sum(CASE WHEN rate > 2 THEN amount END), avg(CASE WHEN rate = lane THEN units ELSE rate END)
FROM stores LEFT JOIN orders ON store_id = id GROUP BY 1

-- expect: cube
SELECT count(*), sum(units) FROM stores FULL JOIN (FROM orders WHERE lane > 7) ON true

-- expect: cube
SELECT d, count(lane), sum(amount)
FROM (SELECT DATE '2023-02-27' + range::INTEGER AS d FROM range(9)) LEFT JOIN orders ON placed_at::DATE = d GROUP BY 1

-- expect: cube
SELECT id FROM stores LEFT JOIN orders ON store_id = id WHERE store_id IS NULL

-- expect: source
SELECT id FROM stores LEFT JOIN orders ON store_id = id WHERE amount IS NULL

-- expect: source
SELECT id, sum(coalesce(amount, 1)) FROM stores LEFT JOIN orders ON store_id = id GROUP BY 1

-- expect: cube
SELECT town, sum(amount * rate) FROM orders JOIN stores ON store_id = id GROUP BY 1

-- expect: cube
SELECT a.lane, count(*), sum(a.amount), avg(b.units), sum(a.amount * b.units), count(a.amount * b.units)
FROM orders AS a JOIN orders AS b ON a.store_id = b.store_id AND a.lane < b.lane GROUP BY 1

-- expect: cube
SELECT o.store_id, count(*), sum(o.units), sum(r.units)
FROM orders AS o JOIN returns AS r ON o.store_id = r.store_id WHERE r.day > '2023-03-15' AND r.store_id IN (1, 4) GROUP BY 1

-- expect: cube
SELECT store_id, count(*), sum(units), avg(units)
FROM (SELECT store_id, units FROM orders UNION ALL SELECT store_id, -units FROM returns AS r WHERE r.day > '2023-03-15' AND r.store_id IN (1, 4)) GROUP BY 1

-- expect: cube
WITH moved AS (
  SELECT n, place FROM (SELECT store_id AS place, units AS n FROM orders
                        UNION ALL SELECT store_id, units FROM returns AS r WHERE r.day > '2023-03-15' AND r.store_id IN (1, 4)))
SELECT town, sum(n), count(*) FROM moved JOIN stores ON place = id GROUP BY 1

-- expect: source
SELECT store_id, sum(units) FROM (SELECT store_id, units FROM orders UNION SELECT 1, 2) GROUP BY 1

-- expect: source
SELECT town, median(units) FROM stores LEFT JOIN orders ON store_id = id GROUP BY 1

-- expect: cube
SELECT sum(units) FROM returns WHERE day BETWEEN '2023-03-10' AND '2023-04-01' AND (store_id = 1 OR store_id = 2)

-- expect: source
SELECT sum(units) FROM returns WHERE day > '2023-03-06' AND store_id = 1

-- expect: source
SELECT sum(units) FROM returns WHERE day <= '2023-03-20' AND store_id = 1

-- expect: source
SELECT sum(units) FROM returns WHERE day = '2023-03-10' AND store_id IN (2, 3)

-- expect: source
SELECT sum(units) FROM returns WHERE day >= '2023-03-10' OR store_id = 1

-- expect: cube
SELECT lane, sum(units - spares), avg(units + spares - lane), count(spares - units) FROM orders GROUP BY 1

-- expect: source
SELECT lane, sum(amount - units) FROM orders GROUP BY 1

-- expect: source
SELECT lane, sum(units * spares) FROM orders GROUP BY 1

-- expect: cube
SELECT sum(CASE WHEN 'net' = 'gross' THEN weight::BIGINT ELSE units END) FROM orders WHERE 'all' = 'all' OR amount > 3

-- expect: cube
SELECT sum(units) FROM orders, stores
WHERE (store_id = id AND town = 'town 1' AND lane = 0) OR (lane = 1 AND store_id = id)

-- expect: cube
SELECT time_bucket(INTERVAL 1 MONTH, placed_at), time_bucket(INTERVAL 3 DAY, placed_at), sum(units) FROM orders GROUP BY ALL

-- expect: source
SELECT time_bucket(INTERVAL 36 HOUR, placed_at), sum(units) FROM orders GROUP BY 1

-- expect: cube
SELECT floor(extract(epoch FROM placed_at) / 172800), date_diff('day', DATE '2023-01-01', placed_at) // 7, sum(units)
FROM orders GROUP BY ALL

-- expect: source
SELECT floor(epoch(placed_at) / 3600), sum(units) FROM orders GROUP BY 1

-- expect: cube
SELECT month(placed_at::TIMESTAMPTZ AT TIME ZONE 'UTC'), sum(units) FROM orders GROUP BY 1

-- The join drops the orders of store -1, which has no root and is no unsigned number.
-- expect: cube
SELECT s.town, sum(o.store_id::UTINYINT), sum(o.units * o.store_id::UTINYINT), max(sqrt(o.store_id))
FROM stores s LEFT JOIN orders o ON o.store_id = s.id GROUP BY 1;
