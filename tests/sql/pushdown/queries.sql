-- expect: cube
SELECT region, tier, count(*), sum(spent)
FROM visits LEFT JOIN buyers ON buyer_id = id LEFT JOIN towns ON town_id = town GROUP BY ALL

-- expect: cube
SELECT area, sum(spent) FROM visits LEFT JOIN buyers ON buyer_id = id LEFT JOIN towns ON town_id = town
WHERE region IS DISTINCT FROM 'region 1' AND (tier = 'tin' OR lane = 2) GROUP BY 1

-- expect: cube
SELECT name, count(*) FROM visits LEFT JOIN buyers ON buyer_id = id WHERE balance < 300 OR balance IS NULL GROUP BY 1

-- expect: cube
SELECT buyer_id, name, balance, sum(spent) FROM visits LEFT JOIN buyers ON buyer_id = id GROUP BY ALL
ORDER BY 4 DESC, 1 LIMIT 5

-- expect: cube
SELECT lane, sum(spent) FROM visits LEFT JOIN buyers ON buyer_id = id WHERE name LIKE '%77' OR balance = 39999 GROUP BY 1

-- expect: cube
SELECT count(*), count(DISTINCT name), min(balance) FROM visits LEFT JOIN buyers ON buyer_id = id

-- expect: cube
SELECT count(*), sum(n) FROM (SELECT buyer_id, count(*) AS n FROM visits GROUP BY 1 HAVING sum(spent) > 150)

-- expect: cube
SELECT * FROM (SELECT buyer_id, lane, sum(spent) AS s FROM visits GROUP BY ALL)
JOIN (VALUES (7), (21), (NULL), (70000)) AS v(k) ON k = buyer_id WHERE s > 1

-- expect: cube
SELECT k, s FROM (VALUES (7), (NULL), (70000)) AS v(k)
LEFT JOIN (SELECT buyer_id, sum(spent) AS s FROM visits GROUP BY 1) ON k = buyer_id

-- expect: cube
SELECT count(*) FROM (SELECT DISTINCT buyer_id FROM visits)
JOIN (VALUES (7), (NULL)) AS v(k) ON k IS NOT DISTINCT FROM buyer_id

-- expect: cube
SELECT name, sum(spent) FROM visits LEFT JOIN buyers ON buyer_id = id
WHERE buyer_id IN (SELECT buyer_id FROM visits GROUP BY 1 HAVING sum(spent) > 170) GROUP BY 1

-- expect: cube
SELECT count(*) FROM buyers WHERE tier IS NULL AND town_id BETWEEN 3 AND 5
AND NOT EXISTS (FROM visits WHERE buyer_id = id AND lane = 1)

-- expect: cube
SELECT name FROM buyers JOIN towns ON town_id = town WHERE region = 'region 2' AND balance < 50

-- expect: cube
SELECT name FROM buyers JOIN towns ON town_id = town WHERE region = 'nowhere'

-- expect: cube
SELECT a.lane, median(a.spent - b.spent) FROM visits AS a FULL JOIN visits AS b
ON a.buyer_id = b.buyer_id AND a.lane < b.lane GROUP BY 1
