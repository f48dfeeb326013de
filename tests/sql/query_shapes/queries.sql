-- expect: cube
-- ordered
SELECT region, sum(qty) AS units FROM sales GROUP BY 1 ORDER BY units DESC, region;

-- expect: cube
-- ordered
SELECT region, sum(qty) AS units FROM sales GROUP BY 1 ORDER BY units NULLS FIRST, region DESC NULLS FIRST;

-- expect: cube
-- ordered
SELECT region, channel, count(*) FROM sales GROUP BY ALL ORDER BY ALL DESC;

-- expect: cube
-- ordered
SELECT region, count(*) FROM sales GROUP BY 1 ORDER BY region COLLATE nocase, region DESC;

-- Sorted by what is not shown.
-- expect: cube
-- ordered
SELECT day FROM sales GROUP BY day ORDER BY avg(price) DESC, day LIMIT 7;

-- expect: cube
-- ordered
SELECT day, count(*) FROM sales GROUP BY day ORDER BY day NULLS FIRST LIMIT 5 OFFSET 58;

-- expect: cube
-- ordered
SELECT day, size, count(*) FROM sales GROUP BY ALL ORDER BY 3 DESC, 1, 2 OFFSET 600;

-- expect: cube
-- ordered
SELECT day, region, size, code, sum(price) FROM sales GROUP BY ALL ORDER BY ALL LIMIT 2100 OFFSET 3;

-- expect: cube
SELECT region, count(*) FROM sales GROUP BY 1 LIMIT 0;

-- expect: cube
SELECT region, count(*) FROM sales GROUP BY 1 LIMIT 5 OFFSET 99;

-- expect: cube
SELECT count(*) FROM sales OFFSET 1;

-- expect: cube
-- ordered
SELECT size, count(*) FROM sales GROUP BY 1 ORDER BY 1 LIMIT 50%;

-- expect: cube
-- ordered
SELECT size, count(*) FROM sales GROUP BY 1 ORDER BY 1 LIMIT (SELECT count(DISTINCT channel) FROM sales);

-- expect: cube
-- ordered
SELECT size, sum(qty) FROM sales GROUP BY 1 HAVING avg(price) > 30 AND size <> 2 ORDER BY 1 LIMIT 3 OFFSET 1;

-- expect: cube
SELECT region FROM sales GROUP BY 1 HAVING sum(qty) IS NULL;

-- expect: cube
SELECT sum(qty) FROM sales HAVING count(*) < 0;

-- expect: cube
SELECT DISTINCT count(*) FROM sales GROUP BY size;

-- expect: cube
-- ordered
SELECT DISTINCT ON (region) region, size, sum(price) FROM sales GROUP BY ALL ORDER BY region, 3 DESC, size;

-- The same aggregate twice is one column of the scan.
-- expect: cube
SELECT sum(qty), sum(qty) + 1, sum(qty) / count(qty), avg(qty), count(*), count(1) FROM sales;

-- expect: cube
SELECT avg(units), max(units), count(*) FROM (SELECT day, sum(qty) AS units FROM sales GROUP BY day);

-- expect: cube
SELECT area, sum(amount) FROM (SELECT upper(region) AS area, price AS amount FROM sales WHERE size > 0) GROUP BY 1;

-- The subquery's names hide the table's.
-- expect: cube
SELECT region, sum(qty) FROM (SELECT channel AS region, price AS qty FROM sales) GROUP BY 1;

-- expect: cube
SELECT * FROM (SELECT region, size, sum(qty) AS units FROM sales GROUP BY ALL) WHERE size = 1 AND units > 0;

-- expect: source
SELECT count(*) FROM (SELECT region FROM sales LIMIT 10);

-- expect: cube
SELECT region, sum(price) / (SELECT sum(price) FROM sales) FROM sales GROUP BY 1;

-- expect: cube
SELECT size FROM sales GROUP BY 1 HAVING avg(price) > (SELECT avg(price) FROM sales);

-- expect: mixed
SELECT count(*) FROM sales WHERE price > (SELECT avg(price) FROM sales);

-- expect: cube
SELECT count(*) FROM sales WHERE size IN (SELECT size FROM sales GROUP BY 1 HAVING avg(price) > 30);

-- A correlated count is 0, not NULL, where nothing matches.
-- expect: cube
SELECT name, (SELECT count(*) FROM sales WHERE region = name) FROM (VALUES ('north'), ('west'), (NULL)) AS t(name);

-- expect: cube
WITH totals AS (SELECT size, sum(price) AS revenue FROM sales GROUP BY size)
SELECT a.size, a.revenue - b.revenue FROM totals a LEFT JOIN totals b ON a.size = b.size + 1;

-- expect: cube
WITH totals AS MATERIALIZED (SELECT region, count(*) AS n FROM sales GROUP BY region)
SELECT region FROM totals WHERE n = (SELECT max(n) FROM totals);

-- Each use filters the shared scan in its own way.
-- expect: cube
WITH totals AS NOT MATERIALIZED (SELECT region, size, count(*) AS n FROM sales GROUP BY ALL)
SELECT sum(n) FROM totals WHERE size = 1 UNION ALL SELECT sum(n) FROM totals WHERE region = 'north';

-- expect: source
WITH web AS NOT MATERIALIZED (SELECT * FROM sales WHERE channel = 'web')
SELECT max(qty) FROM web UNION ALL SELECT min(qty) FROM web;

-- The uses that miss share one read, whichever columns and rows each takes.
-- expect: mixed
WITH web AS (SELECT * FROM sales WHERE channel = 'web'), small AS (SELECT qty, size, region FROM web WHERE size < 5)
SELECT region, sum(qty), (SELECT max(qty) FROM web w WHERE w.region = web.region), (SELECT min(qty * size) FROM web),
       (SELECT max(qty) FROM small), (SELECT min(qty) FROM small WHERE region = 'north')
FROM web GROUP BY 1;

-- expect: source
-- ordered
WITH web AS (SELECT * FROM sales WHERE channel = 'web')
SELECT a.qty, max(b.qty - b.size) FROM web a JOIN web b ON a.qty = b.qty + 1 GROUP BY 1 ORDER BY 1 DESC LIMIT 3;

-- Rows that are used twice.
-- expect: cube
WITH web AS (SELECT * FROM sales WHERE channel = 'web')
SELECT region, sum(qty) / (SELECT sum(qty) FROM web) FROM web GROUP BY 1;

-- expect: cube
WITH unused AS (SELECT max(qty) FROM sales), web AS (FROM sales WHERE channel = 'web'), small AS (FROM web WHERE size < 2)
SELECT region, count(*) FROM small GROUP BY 1;

-- expect: cube
WITH web AS (SELECT * FROM sales WHERE channel = 'web') SELECT region, sum(qty) FROM web GROUP BY 1;

-- expect: cube
WITH sales AS (SELECT 1 AS qty) SELECT sum(qty) FROM sales;

-- expect: cube
WITH RECURSIVE steps(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM steps WHERE n < (SELECT max(size) FROM sales))
SELECT n FROM steps;

-- expect: cube
SELECT region, sum(qty) FROM sales GROUP BY 1 UNION ALL SELECT channel, sum(price) FROM sales GROUP BY 1;

-- expect: cube
SELECT count(*) FROM sales GROUP BY region UNION SELECT count(*) FROM sales GROUP BY size;

-- expect: cube
SELECT size FROM sales GROUP BY 1 EXCEPT SELECT size FROM sales WHERE size > 2 GROUP BY 1;

-- expect: mixed
SELECT sum(qty) FROM sales UNION ALL SELECT max(qty) FROM sales;

-- expect: cube
SELECT sum(qty) FROM (SELECT qty FROM sales UNION ALL SELECT qty FROM sales);

-- expect: cube
SELECT count(*) FROM sales a JOIN sales b ON a.day = b.day WHERE a.size = 1 AND b.size = 2;

-- expect: cube
SELECT day, sum(sum(price)) OVER (ORDER BY day), lag(count(*)) OVER (ORDER BY day) FROM sales GROUP BY day;

-- expect: cube
SELECT region, size, rank() OVER (PARTITION BY region ORDER BY sum(qty) DESC) AS place
FROM sales GROUP BY region, size QUALIFY place <= 2;

-- expect: cube
SELECT year(day), count(*) / sum(count(*)) OVER () FROM sales GROUP BY 1;

-- expect: source
SELECT max(n) FROM (SELECT count(*) OVER (PARTITION BY region) AS n FROM sales);

-- expect: cube
SELECT unnest([min(price), max(price)]), region FROM sales GROUP BY region;

-- expect: cube
SELECT * FROM (SELECT region, channel, qty FROM sales) PIVOT (sum(qty) FOR channel IN ('web', 'app') GROUP BY region);

-- The connection's default order applies to the cube as well.
SET default_null_order = 'nulls_first';

SET default_order = 'desc';

-- expect: cube
-- ordered
SELECT region, count(*) FROM sales GROUP BY 1 ORDER BY 1 LIMIT 2;
