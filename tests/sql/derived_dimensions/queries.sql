-- expect: cube
SELECT s.area, s.token, sum(spend), count(*) FROM visits v LEFT JOIN stores s ON v.store_id = s.id GROUP BY ALL;

-- City is a dimension, but no index holds it with day.
-- expect: cube
SELECT day, s.city, sum(spend) FROM visits v LEFT JOIN stores s ON v.store_id = s.id GROUP BY ALL;

-- expect: cube
SELECT r.title, avg(s.area), count(s.city) FROM visits v LEFT JOIN stores s ON v.store_id = s.id LEFT JOIN regions r ON s.region_id = r.id GROUP BY ALL;

-- True for the visits without a store.
-- expect: cube
SELECT count(*) FROM visits v LEFT JOIN stores s ON v.store_id = s.id WHERE coalesce(s.area, 0) < 10 OR day = DATE '2024-01-02';

-- After a left join the lookup's key is NULL where the foreign key is not.
-- expect: cube
SELECT s.id, v.store_id, count(*) FROM visits v LEFT JOIN stores s ON v.store_id = s.id GROUP BY ALL;

-- expect: cube
SELECT s.id, count(*) FROM visits v JOIN stores s ON v.store_id = s.id GROUP BY ALL;

-- The filter on the key must not let a missing store through.
-- expect: cube
SELECT count(*) FROM visits v JOIN stores s ON v.store_id = s.id WHERE s.id IN (2, 44000, 44001);

-- expect: cube
SELECT s.city, count(*) FROM visits v JOIN stores s ON v.store_id = s.id WHERE s.city <> 'Oslo' GROUP BY ALL;

-- expect: cube
SELECT day, count(*) FROM visits v JOIN stores s ON v.store_id = s.id JOIN regions r ON s.region_id = r.id GROUP BY ALL;

-- Not the model's join: the snapshot is joined as the query says.
-- expect: cube
SELECT s.city, sum(spend) FROM visits v LEFT JOIN stores s ON v.store_id = s.id AND s.area > 20 GROUP BY ALL;

-- expect: source
SELECT clerk_id, s.area, count(*) FROM visits v LEFT JOIN stores s ON v.store_id = s.id GROUP BY ALL;

-- A snapshot has no nested columns.
-- expect: mixed
SELECT s.tags, count(*) FROM visits v LEFT JOIN stores s ON v.store_id = s.id GROUP BY ALL;

-- expect: cube
SELECT s.city, count(v.day) FROM stores s LEFT JOIN visits v ON v.store_id = s.id GROUP BY ALL;

-- expect: cube
SELECT clerk_name, sum(spend) FROM visits GROUP BY ALL;

-- A lookup alone, in its own order.
-- ordered
-- expect: cube
SELECT id, city, token FROM stores LIMIT 3 OFFSET 32767;

-- expect: cube
SELECT title, count(*) FROM stores JOIN regions ON region_id = regions.id GROUP BY ALL;

-- expect: cube
SELECT count(*) FROM stores;

-- A table outside the model doubles some cells.
-- expect: mixed
SELECT day, sum(spend), sum(goal), count(*) FROM visits JOIN goals USING (store_id) GROUP BY ALL;

-- expect: mixed
SELECT goal, avg(spend) FROM visits LEFT JOIN goals USING (store_id) GROUP BY ALL;

-- expect: cube
SELECT count(*) FROM visits a JOIN visits b USING (day);
