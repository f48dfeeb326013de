-- expect: cube
SELECT size // 2, sum(price * qty) FROM sales GROUP BY ALL;

-- expect: cube
SELECT extract(year FROM sold_at), substr(note, 1, 1), count(*) FROM sales GROUP BY ALL;

-- expect: cube
SELECT channel, sum(coalesce(qty, 0)), avg(ifnull(price, 1)), sum(CASE WHEN qty IS NULL THEN rank ELSE qty END), count(coalesce(qty, rank)) FROM sales GROUP BY channel;

-- expect: cube
SELECT channel, sum(CASE WHEN price > 10 THEN qty ELSE 0 END), sum(CASE WHEN price < 10 AND rank = 1 THEN 1 ELSE 0 END), count(*) FILTER (10 > price) FROM sales GROUP BY channel;

-- expect: cube
SELECT channel, sum(qty * rank), avg(qty - rank) FROM sales GROUP BY channel;

-- expect: cube
SELECT channel, sum(price) FROM (SELECT * FROM sales ORDER BY note) GROUP BY channel;

-- expect: source
SELECT first(price) FROM (SELECT * FROM sales ORDER BY note);

-- expect: cube
SELECT city, sum(price) FROM shops LEFT JOIN sales ON shop_id = id WHERE channel = 'web' GROUP BY city;

-- expect: cube
SELECT city, sum(price) FROM shops LEFT JOIN sales ON shop_id = id WHERE channel IS DISTINCT FROM 'web' GROUP BY city;

-- expect: cube
SELECT sum(qty) FILTER ((size % 2 = 1) IS TRUE) FROM sales;
