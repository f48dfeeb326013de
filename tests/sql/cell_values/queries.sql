-- expect: cube
SELECT lane, sum(price), avg(price), count(price), sum(units), avg(weight), count(*) FROM sales GROUP BY 1

-- expect: cube
SELECT sum(price * units), avg(coalesce(units, 9)), sum(price::DOUBLE * 0)::INTEGER, sum(price::DECIMAL(12, 2)) FROM sales

-- expect: cube
SELECT lane, sum(huge), sum(units) FROM sales GROUP BY 1

-- expect: cube
SELECT units, sum(units), count(units), avg(units), sum(price) FROM sales WHERE units IS NULL OR units < 3 GROUP BY 1

-- expect: cube
SELECT sum(price), count(price) FROM sales WHERE ticket > 1000000

-- expect: cube
SELECT * FROM (SELECT lane, sum(code::INTEGER) FROM sales GROUP BY 1) WHERE lane = 0

-- expect: cube
SELECT sum(code::INTEGER) FROM sales JOIN (VALUES (0)) wanted(only_lane) ON lane = only_lane

-- expect: error
SELECT sum(code::INTEGER) FROM sales

-- expect: cube
SELECT count(*), sum(price) FROM sales
WHERE (lane = 1 AND price BETWEEN 10 AND 20) OR (lane = 2 AND (units > 290 OR weight % 100 = 0)) OR ticket IN (-70000, 2)

-- expect: cube
SELECT lane, count(*) FROM sales LEFT JOIN buyers ON buyer_id = id
WHERE (adults = 2 AND price < 100) OR (cars IS NULL AND units = 5) OR (adults > 5 AND weight < units) GROUP BY 1

-- expect: cube
SELECT lane, count(*) FROM sales JOIN buyers ON buyer_id = id WHERE adults > 2 * cars OR cars = 0 GROUP BY 1

-- expect: cube
SELECT lane, sum(units) FROM sales LEFT JOIN buyers ON buyer_id = id WHERE home_code = units OR phone < weight GROUP BY 1

-- expect: cube
SELECT count(*) FROM sales LEFT JOIN buyers ON buyer_id = id WHERE phone IS NOT NULL AND cars IS NOT NULL

-- expect: cube
SELECT mail, name, left(name, 7), sum(price) FROM sales LEFT JOIN buyers ON buyer_id = id GROUP BY ALL

-- expect: cube
SELECT name, left(mail, 5), count(*) FROM sales LEFT JOIN buyers ON buyer_id = id GROUP BY ALL

-- expect: cube
SELECT phone, left(mail, 1) IS NULL OR true, count(*) FROM sales LEFT JOIN buyers ON buyer_id = id GROUP BY ALL

-- expect: cube
SELECT ticket, ticket // 10, count(*) FROM sales GROUP BY ALL HAVING count(*) > 1 ORDER BY 1 LIMIT 5

-- expect: cube
SELECT reason, count(*) FROM sales LEFT JOIN refunds ON ticket = refunded_ticket AND lane = refunded_lane
JOIN (VALUES (1), (4)) wanted(number) ON reason = number GROUP BY 1

-- expect: cube
SELECT reason, count(*) FROM sales LEFT JOIN refunds ON ticket = refunded_ticket AND lane = refunded_lane
WHERE reason IS NULL OR reason = lane GROUP BY 1

-- expect: cube
SELECT ticket, price, weight FROM sales WHERE ticket IN (SELECT refunded_ticket FROM refunds WHERE reason = 3)

-- expect: cube
SELECT id, mail FROM buyers WHERE adults < 6 AND id IN (SELECT buyer_id FROM sales WHERE weight < 40)

-- expect: cube
SELECT lane, units, sum(code::INTEGER) FROM sales GROUP BY 1, 2 HAVING lane + units = 0

-- expect: source
-- reason: model sold: sales.note is in no table index
SELECT rank() OVER (ORDER BY note, ticket) FROM sales WHERE ticket < -69990

-- expect: cube
SELECT lane, units, weight, GROUPING(weight, lane), GROUPING(units), sum(price), avg(price), count(*)
FROM sales GROUP BY ROLLUP (lane, units, weight)

-- expect: cube
SELECT * FROM (SELECT cars, buyer_id, ticket, count(*) FROM sales LEFT JOIN buyers ON buyer_id = id
               GROUP BY GROUPING SETS ((cars, buyer_id, ticket), (cars), (cars), ())) WHERE ticket IS NULL OR cars = 1
