-- expect: cube
-- ordered
SELECT seller, sum(amount) AS total FROM deals GROUP BY seller ORDER BY total DESC LIMIT 3;

-- expect: cube
-- ordered
SELECT seller FROM deals WHERE market = 2 GROUP BY seller ORDER BY sum(amount) DESC, seller LIMIT 10 OFFSET 30;

-- expect: cube
-- ordered
SELECT market, seller, sum(amount) FROM deals WHERE market < 3 GROUP BY ALL ORDER BY 3 DESC, 1, 2 LIMIT 20;

-- expect: cube
-- ordered
SELECT seller, kind, sum(amount::DOUBLE) FROM deals GROUP BY ALL ORDER BY 3 DESC LIMIT 2;

-- expect: cube
-- ordered
SELECT kind, sum(amount) FILTER (amount > 1000) FROM deals GROUP BY kind ORDER BY 2 DESC LIMIT 5;

-- expect: source
-- ordered
SELECT seller, sum(amount) AS total FROM deals GROUP BY seller ORDER BY total DESC, seller LIMIT 4;

-- expect: source
-- ordered
SELECT seller, sum(amount) AS total FROM deals WHERE market = 2 GROUP BY seller ORDER BY total DESC, seller LIMIT 60;

-- expect: source
SELECT seller, sum(amount) AS total FROM deals GROUP BY seller ORDER BY total, seller LIMIT 1;

-- expect: source
SELECT seller, sum(amount) AS total FROM deals GROUP BY seller HAVING total < 5000 ORDER BY total DESC LIMIT 1;

-- expect: source
SELECT seller, sum(amount) AS total, count(*) FROM deals GROUP BY seller ORDER BY total DESC LIMIT 1;

-- expect: source
SELECT seller, sum(amount) AS total, count(*) OVER () FROM deals GROUP BY seller ORDER BY total DESC LIMIT 1;

-- expect: source
SELECT seller, sum(amount) AS total FROM deals WHERE seller > 3 GROUP BY seller ORDER BY total DESC, seller LIMIT 1;

-- expect: cube
-- ordered
SELECT kind, count(*) FROM deals WHERE market > 1 GROUP BY kind ORDER BY 2 DESC, 1 LIMIT 2;
