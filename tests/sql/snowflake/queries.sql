-- One table in two roles.
-- expect: cube
SELECT a.city AS leaves, b.city AS arrives, sum(seats)
FROM flights f JOIN airports b ON f.destination = b.code JOIN airports a ON f.origin = a.code
JOIN fares x ON f.carrier = x.carrier AND f.cabin = x.cabin
GROUP BY 1, 2;

-- Only the second role is used; the join column tells which it is.
-- expect: cube
SELECT city, sum(seats) FROM flights JOIN fares USING (cabin, carrier) JOIN airports ON destination = code GROUP BY city;

-- Two steps out, and the outpost has no country.
-- expect: cube
SELECT c.name, tier, sum(seats), count(*)
FROM flights f JOIN airports a ON f.origin = a.code LEFT JOIN countries c ON a.country_id = c.id
JOIN fares x ON x.cabin = f.cabin AND x.carrier = f.carrier
GROUP BY c.name, tier;

-- The model has the country of departure; this asks for the country of arrival.
-- expect: source
SELECT c.name, sum(seats)
FROM flights f JOIN airports a ON f.destination = a.code LEFT JOIN countries c ON a.country_id = c.id
JOIN fares x ON x.cabin = f.cabin AND x.carrier = f.carrier
GROUP BY c.name;

-- The omitted join to fares dropped rows, which are added to the index's.
-- expect: cube
SELECT count(*), sum(seats) FROM flights;

-- A left join needs the rows that the model's inner join dropped.
-- expect: cube
SELECT tier, sum(seats) FROM flights LEFT JOIN fares USING (carrier, cabin) GROUP BY tier;

-- Half of the key multiplies rows.
-- expect: source
SELECT tier, sum(seats) FROM flights f JOIN fares x ON f.carrier = x.carrier GROUP BY tier;
