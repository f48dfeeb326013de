-- expect: cube
SELECT median(rank), median(rate), median(mass), median(size), count(*) FROM orders

-- expect: cube
SELECT kind, size, median(rank), quantile_cont(rate, 0.37), quantile_cont(rank * 2 + size, 0.9) FROM orders GROUP BY ALL

-- expect: cube
SELECT day, quantile_disc(rank, 0.3), quantile_disc(size, 0.1::DOUBLE), quantile(rate, 0), quantile_disc(mass, 1),
       percentile_disc(0.7) WITHIN GROUP (ORDER BY size)
FROM orders GROUP BY ROLLUP (day)

-- expect: cube
SELECT kind, median(rate) FILTER (price < 50 AND size > 2), median(size) FILTER (kind = 'a') FROM orders GROUP BY 1

-- expect: cube
SELECT median(rank) FROM orders WHERE kind = 'z'

-- expect: source
SELECT percentile_disc(0.7) WITHIN GROUP (ORDER BY size DESC) FROM orders

-- expect: source
SELECT quantile_cont(rank, [0.1, 0.5]) FROM orders

-- expect: source
SELECT median(price) FROM orders

-- The fraction's digits times the count overflow.
-- expect: error
SELECT quantile_disc(size, 0.3333333333333333333333333333333333333) FROM orders
