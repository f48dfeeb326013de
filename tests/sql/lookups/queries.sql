-- expect: cube
SELECT kind, sum(qty * price), sum(price), avg(price), count(price) FROM orders JOIN items ON item_id = id GROUP BY 1;

-- expect: cube
SELECT mode, sum(credit), avg(credit), count(credit), sum(coalesce(credit, 1))
FROM orders LEFT JOIN customers ON customer_id = id GROUP BY 1;

-- The model's expression sees the NULLs that the join made.
-- expect: cube
SELECT coalesce(tier, 'guest'), count(*) FROM orders LEFT JOIN customers ON customer_id = id GROUP BY 1;

-- The table's own expression does not: an order without a customer has NULL here.
-- expect: cube
SELECT rank_label, count(*) FROM orders LEFT JOIN customers ON customer_id = id GROUP BY 1;

-- expect: source
SELECT label, count(*)
FROM orders LEFT JOIN (SELECT id, coalesce(tier, 'guest') AS label FROM customers) ON customer_id = id GROUP BY 1;

-- expect: cube
SELECT name IS NULL, count(*), max(name)
FROM orders LEFT JOIN customers ON customer_id = id LEFT JOIN nations ON nation_code = code GROUP BY 1;

-- expect: cube
SELECT name, sum(qty)
FROM orders LEFT JOIN customers ON customer_id = id LEFT JOIN nations ON nation_code = code GROUP BY 1;

-- expect: cube
SELECT name, sum(qty) FROM orders JOIN customers ON customer_id = id LEFT JOIN nations ON nation_code = code GROUP BY 1;

-- expect: cube
SELECT name, sum(qty) FROM orders JOIN customers ON customer_id = id JOIN nations ON nation_code = code GROUP BY 1;

-- expect: cube
SELECT coalesce(tier, 'guest'), count(*) FROM orders JOIN customers ON customer_id = id GROUP BY 1;

-- expect: cube
SELECT count(*) FROM orders LEFT JOIN customers ON customer_id = id WHERE id IS NULL;

-- expect: cube
SELECT rank_label, count(*) FROM customers RIGHT JOIN orders ON customer_id = id GROUP BY 1;

-- expect: source
SELECT rank_label, count(*) FROM customers LEFT JOIN orders ON customer_id = id GROUP BY 1;

-- expect: source
SELECT rank_label, count(*) FROM orders FULL JOIN customers ON customer_id = id GROUP BY 1;

-- In a left join's ON, a condition keeps the row and blanks the lookup.
-- expect: source
SELECT rank_label, count(*) FROM orders LEFT JOIN customers ON customer_id = id AND rank_label = 'gold' GROUP BY 1;

-- expect: source
SELECT rank_label, count(*) FROM orders LEFT JOIN customers ON customer_id = id AND mode = 'air' GROUP BY 1;

-- expect: cube
SELECT rank_label, count(*) FROM orders JOIN customers ON customer_id = id AND mode = 'air' GROUP BY 1;

-- expect: source
SELECT count(*) FROM orders JOIN customers ON customer_id IS NOT DISTINCT FROM id;

-- expect: source
SELECT count(*) FROM orders ANTI JOIN customers ON customer_id = id;

-- expect: source
SELECT count(*) FROM orders ASOF JOIN items ON customer_id >= id;

-- expect: cube
SELECT qty * weight > 20, count(*) FROM orders JOIN items ON item_id = id GROUP BY 1;

-- expect: cube
SELECT mode, sum(qty) FILTER (tier = 'gold'), avg(qty) FILTER (tier = 'gold'), count(qty) FILTER (tier = 'gold'),
       count(*) FILTER (tier IS NULL), sum(qty)
FROM orders LEFT JOIN customers ON customer_id = id GROUP BY 1;

-- Most customers have no row that passes the measure's filter.
-- expect: cube
SELECT id, sum(qty) FILTER (tier = 'gold'), count(*) FILTER (tier IS NULL)
FROM orders LEFT JOIN customers ON customer_id = id GROUP BY 1;

-- expect: cube
SELECT sum(qty) FILTER (tier = 'plain') FROM orders LEFT JOIN customers ON customer_id = id;

-- expect: cube
SELECT kind, min(price) FILTER (qty > 5) FROM orders JOIN items ON item_id = id GROUP BY 1;

-- expect: source
SELECT kind, min(price) FROM orders JOIN items ON item_id = id GROUP BY 1;

-- expect: cube
SELECT code, max(qty), count(*) FROM orders, customers, nations
WHERE 2 < qty AND customer_id = id AND nation_code = code AND tier = 'gold' GROUP BY 1;

-- expect: source
SELECT code, max(qty) FROM orders, customers, nations
WHERE customer_id = id AND nation_code = code AND tier = 'gold' GROUP BY 1;

-- The join to nations dropped gold customers' orders, which are added.
-- expect: cube
SELECT max(qty), count(*) FROM orders JOIN customers ON customer_id = id WHERE tier = 'gold' AND qty > 2;

-- expect: cube
SELECT mode, min(qty), count(*) FROM orders LEFT JOIN customers ON customer_id = id WHERE tier IS NULL GROUP BY 1;

-- expect: source
SELECT mode, min(qty), count(*) FROM orders JOIN customers ON customer_id = id WHERE tier IS NULL GROUP BY 1;

-- expect: source
SELECT mode, min(qty), count(*) FROM orders GROUP BY 1;

-- expect: cube
SELECT tier, sum(units)
FROM (SELECT id, sum(qty) AS units FROM orders JOIN customers ON customer_id = id GROUP BY id) JOIN customers USING (id)
GROUP BY tier;
