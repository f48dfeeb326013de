-- expect: mixed
SELECT page, count(*), sum(ms), count(DISTINCT visitor) FROM views
WHERE at_time BETWEEN '2024-01-10 13:07:00' AND '2024-03-20 09:30:00' GROUP BY 1

-- expect: mixed
SELECT at_time::DATE, count(*) FROM views WHERE at_time > '2024-03-05 12:00:00' GROUP BY 1

-- expect: mixed
SELECT count(*), sum(ms) FROM views WHERE at_time >= '2024-02-01' AND at_time < '2024-02-10 18:00:00'

-- expect: mixed
SELECT count(*), sum(ms) FROM views WHERE at_time >= '2024-02-03 06:00:00' AND at_time <= '2024-02-03 18:00:00'

-- expect: mixed
SELECT count(*) FROM views WHERE at_time > '2024-02-03 18:00:00' AND at_time < '2024-02-03 06:00:00'

-- expect: mixed
SELECT count(*) FROM views
WHERE at_time > '2024-01-03 06:00:00' AND at_time >= '2024-02-03 06:00:00'::TIMESTAMPTZ AND page <> 'page 1'

-- expect: cube
SELECT count(*) FROM views WHERE at_time BETWEEN '2023-06-01 10:00:00' AND '2025-06-01 10:00:00'

-- expect: source
SELECT count(*) FROM views WHERE at_time > '2024-03-05 12:00:00' OR page = 'page 1'

-- expect: source
SELECT hour(at_time), count(*) FROM views WHERE at_time > '2024-03-05 12:00:00' GROUP BY 1

-- expect: cube
SELECT page, count(*) FROM views WHERE at_time BETWEEN '2024-02-01' AND '2024-02-29 23:59:59' GROUP BY 1

-- expect: cube
SELECT count(*) FROM views WHERE at_time > '2024-01-31 23:59:59' AND at_time < '2024-02-29T23:59:59.999Z'::TIMESTAMPTZ

-- expect: mixed
SELECT count(*) FROM views WHERE at_time >= '2024-01-31 23:59:59'

-- expect: cube
SELECT count(*) FROM millis WHERE at_time <= '2024-02-29 23:59:59.999'

-- expect: mixed
SELECT count(*) FROM millis WHERE at_time <= '2024-02-29 23:59:59'

-- expect: mixed
SELECT count(*) FROM micros WHERE at_time <= '2024-02-29 23:59:59.999'
