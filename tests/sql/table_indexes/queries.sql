-- expect: cube
SELECT day, shop_id, price FROM sales;

-- One cell stands for more rows than a chunk holds.
-- expect: cube
SELECT note FROM sales;

-- expect: cube
SELECT 1 FROM sales WHERE note = 'gift';

-- max_files: 2
-- expect: cube
SELECT price * 2, shop_id FROM sales WHERE day = '2024-01-09';

-- expect: cube
SELECT day FROM sales WHERE price > shop_id * 4;

-- expect: cube
SELECT day FROM sales WHERE price > 99;

-- expect: cube
-- ordered
SELECT price, day FROM sales ORDER BY price DESC NULLS FIRST, day LIMIT 50 OFFSET 1270;

-- expect: cube
SELECT DISTINCT shop_id, price FROM sales;

-- expect: cube
SELECT count(*) FROM (SELECT note FROM sales LIMIT 5000);

-- No measure holds these, so the rows are aggregated.
-- expect: cube
SELECT shop_id, median(price), sum(price * shop_id), count(*), count(price), stddev_pop(price) FROM sales GROUP BY 1;

-- expect: cube
SELECT shop_id, count(*), count(DISTINCT price) FROM sales GROUP BY 1;

-- expect: cube
SELECT day, sum(price) OVER (PARTITION BY day) FROM sales WHERE shop_id = 1;

-- expect: cube
SELECT city, price FROM sales JOIN shops ON shop_id = id WHERE price < 2;

-- expect: cube
SELECT city, price FROM sales LEFT JOIN shops ON shop_id = id WHERE price < 2;

-- expect: source
-- reason: no table index holds
SELECT day, note FROM sales;

-- expect: source
-- reason: serial
SELECT * FROM sales WHERE day = '2024-01-09';
