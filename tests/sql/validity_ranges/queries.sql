-- expect: cube
SELECT city, sum(amount) FROM sales LEFT JOIN shops ON shop_id = id AND day >= since AND day < until GROUP BY city;

-- expect: cube
SELECT size, id, sum(amount) FROM sales JOIN shops ON shop_id = id AND since <= day AND until > day GROUP BY ALL;

-- expect: cube
SELECT city, sum(amount) FROM later JOIN shops ON shop_id = id AND day >= since AND (day < until OR until IS NULL) GROUP BY city;

-- expect: cube
SELECT city, sum(amount) FROM sales JOIN shops ON shop_id = id GROUP BY city;

-- expect: cube
SELECT city, sum(amount) FROM sales JOIN shops ON shop_id = id AND day BETWEEN since AND until GROUP BY city;

-- expect: cube
SELECT sum(amount) FROM later;
