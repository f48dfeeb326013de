-- expect: cube
SELECT lane, count(*), sum(amount), count(DISTINCT payer) FROM orders GROUP BY 1

-- expect: cube
SELECT town, count(*), sum(amount) FROM orders LEFT JOIN stores ON store_id = id GROUP BY 1

-- expect: cube
SELECT town, count(*), sum(amount) FROM orders JOIN stores ON store_id = id GROUP BY 1

-- expect: cube
SELECT rate, land, count(*) FROM orders JOIN stores ON store_id = id LEFT JOIN towns ON town = name GROUP BY ALL

-- expect: cube
SELECT land, count(*) FROM orders JOIN stores ON store_id = id JOIN towns ON town = name GROUP BY 1

-- expect: cube
SELECT store_id, id, sum(amount) FROM orders LEFT JOIN stores ON store_id = id WHERE day >= '2023-04-01' GROUP BY ALL

-- expect: cube
SELECT id, count(amount) FROM stores FULL JOIN orders ON store_id = id GROUP BY 1

-- expect: cube
SELECT day, store_id FROM orders WHERE lane = 1

-- expect: source
SELECT max(amount) FROM orders
