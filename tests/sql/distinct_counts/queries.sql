-- expect: cube
SELECT count(DISTINCT name), count(DISTINCT tiny), count(DISTINCT big), count(DISTINCT ubig), count(DISTINCT ratio) FROM hits;

-- expect: cube
SELECT page, count(DISTINCT big::HUGEINT * 4294967296 * 2), count(DISTINCT to_days(tiny * 30) + to_months(tiny % 2)) FROM hits GROUP BY page;

-- expect: cube
SELECT month(day), page, count(DISTINCT (name, tag)) FROM hits GROUP BY CUBE (month(day), page);

-- expect: cube
-- same_as: SELECT count(DISTINCT (name, tag)) AS n FROM hits WHERE name || tag IS NOT NULL
SELECT count(DISTINCT name, tag) AS n FROM hits;

-- expect: cube
SELECT count(DISTINCT name), count(DISTINCT tiny::BIGINT) FROM hits WHERE page = 'none';

-- expect: cube
SELECT count(DISTINCT CASE WHEN page = 'cart' THEN name END), count(DISTINCT if(day < '2024-02-01', NULL, big)) FROM hits;

-- expect: cube
SELECT count(DISTINCT CASE WHEN tiny > 0 THEN name END), count(DISTINCT CASE WHEN tiny > 0 AND page = 'pay' THEN name END) FROM hits;

-- expect: cube
SELECT page, count(DISTINCT name) FILTER (tiny > 0 AND day > '2024-05-05') FROM hits GROUP BY page;

-- expect: source
SELECT count(DISTINCT CASE WHEN page = 'cart' THEN name ELSE tag END) FROM hits;

-- expect: source
SELECT count(DISTINCT big::DOUBLE) FROM hits;

-- expect: cube
-- same_as: SELECT count(DISTINCT big) AS n FROM hits
SELECT approx_count_distinct(big) AS n FROM hits;

-- expect: cube
-- same_as: SELECT count(name) AS n FROM (SELECT name FROM hits WHERE day < '2024-01-20' GROUP BY name HAVING bool_or(page = 'home') AND bool_or(page IN ('cart', 'pay')))
SELECT intersect_count(name, page, ['home', 'cart|pay']) AS n FROM hits WHERE day < '2024-01-20';

-- expect: source
-- same_as: SELECT count(tag) AS n FROM (SELECT tag FROM hits WHERE day < '2024-01-09' GROUP BY tag HAVING bool_or(tiny = 1) AND bool_or(tiny = 2))
SELECT intersect_count(tag, tiny, [1, 2]) AS n FROM hits WHERE day < '2024-01-09';

-- expect: cube
-- same_as: SELECT page, list_sort(list(DISTINCT tag) FILTER (tag IS NOT NULL)) AS s, count(DISTINCT ratio) AS n FROM hits GROUP BY page
SELECT page, collect_set(tag) AS s, len(collect_set(ratio)) AS n FROM hits GROUP BY page;

-- expect: cube
-- same_as: SELECT []::VARCHAR[] AS s
SELECT collect_set(tag) AS s FROM hits WHERE page = 'none';

-- expect: source
-- same_as: SELECT page, count(DISTINCT tag) AS n FROM hits GROUP BY page
SELECT DISTINCT page, len(collect_set(tag) OVER (PARTITION BY page)) AS n FROM hits;

-- expect: cube
-- same_as: SELECT count(*) AS n FROM (SELECT big FROM hits WHERE day < '2024-01-30' GROUP BY big HAVING bool_or(page = 'home') AND bool_or(page = 'pay'))
SELECT intersect_count(big::HUGEINT * 4294967296 * 2, page, ['home', 'pay']) AS n FROM hits WHERE day < '2024-01-30';

-- expect: source
-- same_as: SELECT count(DISTINCT ratio * tiny) AS n FROM hits
SELECT intersect_count(CASE WHEN ratio IS NOT NULL THEN (1, ratio * tiny) END, tiny IS NULL, [false]) AS n FROM hits;

-- expect: source
-- same_as: SELECT count(DISTINCT (1, to_days(tiny))) AS n FROM hits WHERE page = 'home'
SELECT intersect_count((1, if(ratio > 0, to_hours(tiny::INT * 24), to_days(tiny))), page, ['home']) AS n FROM hits;
