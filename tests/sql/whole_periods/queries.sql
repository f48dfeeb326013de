-- expect: cube
SELECT kind, sum(n) FROM dated WHERE day >= '2024-02-01' AND day < '2024-04-01' GROUP BY 1

-- expect: cube
SELECT sum(n), count(*) FROM dated WHERE day BETWEEN '2024-03-01' AND '2024-03-31' AND kind = 1

-- expect: cube
SELECT sum(n) FROM dated WHERE date_trunc('month', day) IN ('2024-01-01', '2024-04-01')

-- expect: cube
SELECT sum(n) FROM dated WHERE day < '2024-02-01' OR day > '2024-04-30'

-- expect: cube
SELECT sum(n) FROM holes WHERE year(day) = 2024 AND day IS NOT NULL

-- expect: cube
SELECT sum(n) FROM holes WHERE day < '2024-03-01'

-- expect: source
SELECT sum(n) FROM dated WHERE day > '2024-02-01'

-- expect: source
SELECT sum(n) FROM dated WHERE day < '2024-02-29'

-- expect: source
SELECT sum(n) FROM dated WHERE day >= '2024-02-01' OR n = 3

-- expect: source
SELECT sum(n) FROM dated WHERE day = '2024-02-01'
