-- expect: cube
SELECT wall::DATE, hour(wall), dayname(wall), strftime(wall, '%Y-%m %H'), sum(n) FROM events GROUP BY ALL;

-- expect: cube
SELECT date_trunc('quarter', wall), extract(year FROM wall), wall IS NULL, sum(n) FROM events GROUP BY ALL;

-- No index holds hours with months, so hours serve both.
-- expect: cube
SELECT wall::DATE, sum(n) FROM events WHERE wall >= '2018-12-01' GROUP BY ALL;

-- Weeks that start on Sunday.
-- expect: cube
SELECT date_trunc('week', wall + INTERVAL 1 DAY) - INTERVAL 1 DAY, sum(n) FROM events GROUP BY ALL;

-- reason: events.wall is not a dimension
-- expect: source
SELECT minute(wall), sum(n) FROM events GROUP BY ALL;

-- expect: source
SELECT strftime(wall, '%H:%M'), sum(n) FROM events GROUP BY ALL;

-- expect: cube
SELECT yearweek(wall_2), isoyear(wall_2), sum(n) FROM events WHERE wall_2 < '2019-01-07' GROUP BY ALL;

-- Weeks do not nest in months.
-- reason: CAST(wall_2 AS DATE) is not a dimension
-- expect: source
SELECT month(wall_2), sum(n) FROM events GROUP BY ALL;

-- expect: mixed
SELECT sum(n) FROM events WHERE wall_2 < '2019-01-01';

-- expect: cube
SELECT sum(n) FROM events WHERE wall BETWEEN '2018-11-02 03:00' AND '2018-11-05 23:59:59.999999';

-- expect: mixed
SELECT sum(n) FROM events WHERE wall <= '2018-11-05';

-- expect: mixed
SELECT sum(n) FROM events WHERE wall < '2018-11-05 23:59:59';

-- expect: cube
SELECT sum(n) FROM events WHERE wall_2::DATE <= '2018-12-30' OR DATE '2019-02-04' <= wall_2;

-- expect: cube
SELECT sum(n) FROM events WHERE wall < current_date AND wall < date_trunc('month', now());

-- expect: cube
SELECT date_trunc('month', nanos), sum(n) FROM events WHERE nanos >= '2018-11-15' GROUP BY ALL;

-- expect: cube
SELECT date_trunc('day', instant), date_trunc('week', instant), month(instant), sum(n) FROM events GROUP BY ALL;

-- expect: cube
SELECT sum(n) FROM events WHERE instant >= '2018-11-04' AND instant < '2019-02-17';

-- expect: source
SELECT sum(n) FROM events WHERE instant >= '2018-11-10 00:00:00+00';

SET TimeZone = 'Asia/Tokyo';

-- reason: time zone
-- expect: source
SELECT month(instant), sum(n) FROM events GROUP BY ALL;

-- expect: cube
SELECT month(wall), sum(n) FROM events GROUP BY ALL;
