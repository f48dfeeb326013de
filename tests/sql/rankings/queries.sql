-- Ties at the cut go by the later keys.
-- expect: cube
-- ordered
SELECT shop, sum(qty) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT 5;

-- expect: cube
-- ordered
SELECT shop, kind, avg(qty) FROM sales GROUP BY 1, 2 ORDER BY 3, 2, 1 DESC LIMIT 4 OFFSET 75;

-- expect: cube
-- ordered
SELECT shop, sum(qty) FROM sales GROUP BY 1 ORDER BY 2 DESC NULLS FIRST, 1 DESC LIMIT 30;

-- expect: cube
-- ordered
SELECT shop, sum(qty) FROM sales WHERE shop % 9 = 0 OR shop < 3 GROUP BY 1 ORDER BY 2, 1 DESC LIMIT 4;

-- expect: cube
-- ordered
SELECT shop FROM sales GROUP BY 1 ORDER BY max(serial) DESC LIMIT 3;

-- expect: cube
-- ordered
SELECT shop, sum(serial) FROM sales GROUP BY 1 ORDER BY 2 LIMIT 3;

-- expect: cube
-- ordered
SELECT shop FROM sales GROUP BY 1 ORDER BY max(score) DESC, shop DESC LIMIT 12;

-- expect: cube
-- ordered
SELECT shop FROM sales GROUP BY 1 ORDER BY max(score) DESC NULLS FIRST, shop DESC LIMIT 12;

-- expect: cube
-- ordered
SELECT shop FROM sales GROUP BY 1 ORDER BY max(score), shop DESC LIMIT 13;

-- expect: cube
-- ordered
SELECT shop, count(qty) FROM sales GROUP BY 1 ORDER BY 2, 1 LIMIT 0;

-- expect: cube
-- ordered
SELECT shop, max(code) FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT 3;

-- expect: cube
-- ordered
SELECT shop, -sum(qty) FROM sales GROUP BY 1 ORDER BY 2, 1 LIMIT 3;

-- expect: cube
-- ordered
SELECT shop, sum(qty) FROM sales GROUP BY 1 HAVING sum(qty) < 0 ORDER BY 2 DESC, 1 LIMIT 3;

-- A group that fails is not among the first.
-- expect: error
SELECT code::INTEGER, sum(qty) FROM sales GROUP BY code ORDER BY 2 DESC, 1 LIMIT 3;

-- expect: error
SELECT shop, sum(qty)::DECIMAL(1, 0), count(qty) FROM sales GROUP BY 1 ORDER BY 3, 1 LIMIT 3;

-- expect: cube
-- ordered
SELECT shop, sum(qty) / count(qty), count(qty) FROM sales GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 3;
