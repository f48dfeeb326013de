"""`kyanite init`. Every definition that a test gets is also applied and built."""

import random
from typing import Any

from bench.ssb_queries import draw_round
from tests.advisor.folder import FolderCase

SALES = """SELECT i AS sale_id, TIMESTAMP '2023-01-01' + to_minutes(draw(1, 700000)) AS paid_at,
    1 + draw(2, 40) AS shop_id, ['web', 'app', 'store'][1 + draw(3, 3)] AS channel, 1 + draw(4, 5) AS quantity,
    (draw(5, 9000) / 100)::DECIMAL(8,2) AS price FROM range(5000) t(i)"""
SHOPS = """SELECT i AS id, 'shop ' || i AS name, 'city ' || i % 12 AS city, 'region ' || i % 4 AS region
    FROM range(1, 41) t(i)"""
STAR = "sales JOIN shops ON shop_id = id"


def joins(model: Any) -> list[str]:
    return [f"{join.get('type', 'inner')} {join['condition']}" for join in model.get("joins", [])]


class InitFromDataTest(FolderCase):
    def test_the_benchmark(self) -> None:
        self.site.run("sample", "ssb", "--scale", "0.005")
        definition = self.init("ssb", "--budget", "3MB")
        self.assertEqual(len(definition["tables"]), 5)
        self.assertIn("ssb/kyanite.yaml is left out", self.warnings)
        (model,) = definition["models"]
        self.assertEqual(
            [join["condition"].partition(" =")[0] + " " + join["table"] for join in model["joins"]],
            [
                "lineorder.lo_custkey customer",
                "lineorder.lo_partkey part",
                "lineorder.lo_suppkey supplier",
                "lineorder.lo_orderdate dates",
                "lineorder.lo_commitdate dates",
            ],
        )
        hierarchies = model["aggregate_groups"][0]["hierarchies"]
        self.assertIn(["c_region", "c_nation", "c_city"], hierarchies)
        self.assertIn(["s_region", "s_nation", "s_city"], hierarchies)
        self.assertIn(["p_mfgr", "p_category", "p_brand1"], hierarchies)
        self.assertEqual(model["partition"], {"column": "lo_orderdate", "every": "year", "format": "%Y%m%d"})

    def test_a_star(self) -> None:
        self.table("data/sales.parquet", SALES)
        self.table("data/shops.csv", SHOPS)
        self.table("data/notes.json", "SELECT 'note ' || i AS text FROM range(3) t(i)")
        definition = self.init("data/shops.csv", "./data/sales.parquet", "data/notes.json")
        self.assertEqual(
            [(table["name"], table["path"]) for table in definition["tables"]],
            [("shops", "data/shops.csv"), ("sales", "./data/sales.parquet"), ("notes", "data/notes.json")],
        )
        (model,) = definition["models"]
        self.assertEqual(joins(model), ["inner sales.shop_id = shops.id"])
        self.assertEqual(list(model["measures"].values()), ["sum(quantity)", "sum(price)"])
        self.assertEqual(model["partition"]["column"], "paid_at")
        self.assertIn(["region", "city", "name"], model["aggregate_groups"][0]["hierarchies"])
        self.assert_served(f"SELECT region, year(paid_at), channel, avg(price) FROM {STAR} GROUP BY ALL")

    def test_a_snowflake_with_roles_text_keys_and_orphans(self) -> None:
        self.table(
            "trips.csv",
            """SELECT 'P' || draw(1, 30) AS origin, 'P' || draw(2, 31) AS destination, 1 + draw(3, 30) AS seats,
               draw(4, 500) AS fare FROM range(3000) t(i)""",
        )
        self.table("ports.csv", "SELECT 'P' || i AS code, 1 + i % 6 AS country_id FROM range(30) t(i)")
        self.table("countries.csv", "SELECT i AS id, 'land ' || i AS name FROM range(1, 7) t(i)")
        (model,) = self.init(".")["models"]
        self.assertEqual(
            joins(model),
            [
                "inner trips.origin = origin_port.code",
                "left trips.destination = destination_port.code",
                "inner origin_port.country_id = origin_port_country.id",
                "left destination_port.country_id = destination_port_country.id",
            ],
        )
        self.assert_served(
            "SELECT count(*), sum(fare) FROM trips",
            """SELECT c.name, sum(fare) FROM trips LEFT JOIN ports p ON destination = p.code
               LEFT JOIN countries c ON p.country_id = c.id GROUP BY 1""",
        )

    def test_a_composite_key(self) -> None:
        self.table(
            "readings.parquet",
            "SELECT 'S' || draw(1, 5) AS site, draw(2, 8) AS line, draw(3, 999) AS watts FROM range(2000) t(i)",
        )
        self.table(
            "meters.parquet", "SELECT 'S' || i % 5 AS site, i // 5 AS line, 'M' || i % 3 AS make FROM range(40) t(i)"
        )
        (model,) = self.init("readings.parquet", "meters.parquet")["models"]
        self.assertEqual(joins(model), ["inner readings.site = meters.site AND readings.line = meters.line"])
        self.assert_served("SELECT make, sum(watts) FROM readings JOIN meters USING (site, line) GROUP BY 1")

    def test_what_is_no_join(self) -> None:
        """A key that repeats, small numbers that lie among ids, and another table of the same columns."""
        self.table("sales.parquet", SALES)
        self.table("returns.parquet", SALES + " WHERE i % 3 <> 0")
        self.table("shops.csv", f"{SHOPS} UNION ALL {SHOPS} WHERE i = 7")
        self.table("clerks.csv", "SELECT i AS id, 'clerk ' || i AS name FROM range(1, 90) t(i)")
        (model,) = self.init("sales.parquet", "returns.parquet", "shops.csv", "clerks.csv")["models"]
        self.assertEqual((model["fact"], joins(model)), ("sales", []))

    def test_two_fact_tables_and_a_chosen_one(self) -> None:
        self.table("sales.parquet", SALES)
        self.table(
            "visits.parquet", "SELECT (1 + draw(1, 40))::DOUBLE AS ShopID, draw(2, 99) AS n FROM range(900) t(i)"
        )
        self.table("shops.parquet", SHOPS)
        models = self.init(".")["models"]
        self.assertEqual([(model["fact"], len(model["joins"])) for model in models], [("sales", 1), ("visits", 1)])
        self.assertEqual([model["fact"] for model in self.init(".", "--fact", "VISITS")["models"]], ["visits"])
        self.assertIn("Did you mean 'visits'?", self.refusal("init", ".", "--fact", "vistis"))

    def test_numbers_that_only_fit_are_no_join_and_a_rate_is_not_summed(self) -> None:
        self.table(
            "lines.parquet",
            "SELECT 1 + i % 6 AS line_no, draw(1, 90) AS amount, 1 + draw(2, 9) / 10 AS exchange_rate "
            "FROM range(600) t(i)",
        )
        self.table("warehouses.csv", "SELECT i AS warehouse_id, 'city ' || i AS city FROM range(1, 7) t(i)")
        (model,) = self.init(".")["models"]
        self.assertEqual(joins(model), [])
        self.assertEqual(list(model["measures"].values()), ["sum(amount)", "avg(exchange_rate)"])
        self.assertRegex(
            (self.site.folder / "kyanite.yaml").read_text(), r"#.*condition: lines.line_no = warehouses.warehouse_id"
        )

    def test_a_lookup_with_versions(self) -> None:
        self.table("sales.parquet", SALES)
        for last_day, test in (("2023-07-01", "<"), ("2023-06-30", "<=")):
            with self.subTest(test):
                self.table(
                    "shops.csv",
                    f"""SELECT id, city, DATE '2020-01-01' AS valid_from, DATE '{last_day}' AS valid_to FROM ({SHOPS})
                        UNION ALL SELECT id, region, DATE '2023-07-01', NULL FROM ({SHOPS})""",
                )
                (model,) = self.init("sales.parquet", "shops.csv")["models"]
                day = "CAST(sales.paid_at AS DATE)"
                condition = (
                    f"sales.shop_id = shops.id AND {day} >= shops.valid_from"
                    f" AND ({day} {test} shops.valid_to OR shops.valid_to IS NULL)"
                )
                self.assertEqual(joins(model), [f"inner {condition}"])
                self.assert_served(f"SELECT city, sum(price) FROM sales JOIN shops ON {condition} GROUP BY 1")

    def test_odd_names(self) -> None:
        self.table(
            "Order Lines.v2.parquet",
            '''SELECT 1 + draw(1, 40) AS "Group ID", 'x' || draw(2, 3) AS "a.b, [c]: #d", draw(3, 900) AS "Größe €",
               'y' || draw(4, 3) AS """quoted""", draw(5, 900) AS "select", 'z' || draw(6, 3) AS " name",
               'w' || draw(7, 2) AS "null", 'v' || draw(8, 2) AS "line\nbreak\\", 'u' || draw(9, 2) AS name
               FROM range(500) t(i)''',
        )
        self.table("group.parquet", SHOPS)
        (model,) = self.init(".")["models"]
        self.assertEqual(joins(model), ['inner Order_Lines_v2."Group ID" = "group".id'])
        self.assert_served(
            '''SELECT "a.b, [c]: #d", """quoted""", " name", "null", "line\nbreak\\", g.name,
               sum("Größe €"), avg("select") FROM Order_Lines_v2 JOIN "group" g ON "Group ID" = id GROUP BY ALL'''
        )

    def test_lone_tables_of_any_shape(self) -> None:
        for name, select in {
            "empty.parquet": SALES + " WHERE false",
            "one_row.csv": SALES + " LIMIT 1",
            "nested.parquet": "SELECT [i] AS list, {a: i} AS pair, i::VARCHAR::BLOB AS bytes FROM range(9) t(i)",
            "types.parquet": """SELECT to_days(draw(1, 3)) AS span, TIME '10:00' + to_hours(draw(2, 3)) AS time,
                md5(draw(3, 3)::VARCHAR)::UUID AS uuid, ['1.5', 'nan', 'inf'][1 + draw(4, 3)]::FLOAT AS float,
                (repeat('9', 38))::DECIMAL(38) - i AS huge, NULL AS nothing, draw(5, 2) = 0 AS flag,
                [DATE 'infinity', DATE '2024-01-01'][1 + draw(6, 2)] AS day, 2e18::BIGINT + i AS big,
                TIMESTAMPTZ '2024-01-01 00:00:00+02' + to_hours(i) AS instant FROM range(200) t(i)""",
            "false_dates.parquet": "SELECT [20240101, 20240199, 20241231][1 + i % 3] AS day FROM range(9) t(i)",
        }.items():
            with self.subTest(name):
                self.table(name, select)
                self.init(name)
                self.assert_served(f"SELECT count(*) FROM {name.partition('.')[0]}")

    def test_folders_and_globs(self) -> None:
        self.table(
            "hive/sales", f"SELECT *, paid_at::DATE AS day FROM ({SALES} LIMIT 6)", "(FORMAT parquet, PARTITION_BY day)"
        )
        self.table("hive/shops/all.csv", SHOPS)
        definition = self.init("hive")
        self.assertEqual([table["path"] for table in definition["tables"]], ["hive/sales", "hive/shops"])
        self.assertEqual(definition["models"][0]["partition"]["column"], "day")

        for part in ("north", "south"):
            self.table(f"sold/{part}.csv.gz", SALES)
        for given, path in [("sold/", "sold/"), ("sold/*.gz", "sold/*.gz")]:
            self.assertEqual(self.init(given)["tables"], [{"name": "sold", "path": path}])
        self.site.write("sold/README.md", "Two parts.")
        self.assertEqual(self.init("sold")["tables"], [{"name": "sold", "path": "sold/*.gz"}])

    def test_the_budget(self) -> None:
        self.table("sales.parquet", SALES.replace("5000", "100000"))
        self.table("shops.csv", SHOPS)
        self.init(".", "--budget", "150kB")
        self.assertTrue(40_000 < self.cube_bytes() <= 150_000, self.cube_bytes())
        self.init(".", "--budget", "1kB")
        self.assertIn("more than its budget of 1.0 kB", self.warnings)

    def test_writes_the_csv_options_that_are_not_in_doubt(self) -> None:
        self.site.write("data/shops.csv", "Shops,,\ncode,name,city\na,Quay,Lyon\nb,Mill,Oslo\n")
        self.site.write("data/sales.csv", "code;price\na;1,25\nb;NA\na;2,5\n")
        options = {table["name"]: table["csv"] for table in self.init("data")["tables"]}
        self.assertEqual(options, {"shops": {"skip": 1}, "sales": {"null_text": "NA", "decimal_separator": ","}})

    def test_a_column_in_doubt_is_declared_as_text(self) -> None:
        self.site.write("sales.csv", "day;weight;n\n01/02/2024;1,250;1\n03/04/2024;2,500;2\n")
        (table,) = self.init("sales.csv")["tables"]
        self.assertEqual(table["columns"], {"day": "varchar", "weight": "varchar"})
        for part in ("Column 'day' is left as text", "line 2", "`date_format`", "'1,250'", "`decimal_separator"):
            self.assertIn(part, self.warnings)
        (answer,) = self.answers(["SELECT min(day), max(weight), sum(n) FROM sales"], "source")
        self.assertEqual(answer["rows"], [["01/02/2024", "2,500", 3]])

    def test_says_why_a_column_of_numbers_is_text(self) -> None:
        rows = "".join(f"0{n}00,shop {n},${n}.50,{n}.25\n" for n in range(1, 9))
        self.site.write("sales.csv", f"zip,shop,price,cost\n{rows}0900,shop 9,$9.50,#DIV/0!\n")
        self.init("sales.csv")
        self.assertRegex(self.warnings, r"'price' is left as text.*'\$1.50'")
        self.assertRegex(self.warnings, "'cost' is left as text.*'#DIV/0!'")
        self.assertEqual(self.warnings.count("is left as text"), 2)

    def test_given_csv_options(self) -> None:
        (self.site.folder / "sales.csv").write_bytes("city;price\nKöln;1,5\nKöln;2,25\n".encode("latin-1"))
        self.assertIn("`--csv` gives such options", self.refusal("init", "sales.csv"))
        self.init("sales.csv", "--csv", "encoding: latin-1, decimal_separator: ','")
        (answer,) = self.answers(["SELECT sum(price) FROM sales"], "cube")
        self.assertEqual(answer["rows"], [[3.75]])

    def test_bad_input(self) -> None:
        self.assertIn("No file found at none.csv", self.refusal("init", "none.csv"))
        self.site.write("bad.parquet", "This is not Parquet.")
        self.assertIn("bad.parquet", self.refusal("init", "bad.parquet"))
        self.table("shops.csv", SHOPS)
        self.assertEqual([table["name"] for table in self.init("shops.csv", "bad.parquet")["tables"]], ["shops"])
        self.assertIn("bad.parquet is commented out", self.warnings)


class InitFromQueriesTest(FolderCase):
    def fit(self, *queries: str) -> Any:
        self.site.write("queries.sql", ";\n".join(queries))
        return self.init("data", "--queries", "queries.sql")

    def write_shop(self) -> None:
        self.table("data/sales.parquet", SALES)
        self.table("data/shops.csv", SHOPS + " WHERE i <> 3")

    def test_the_benchmark_with_other_constants(self) -> None:
        self.site.run("sample", "ssb", "--scale", "0.005", "--output", "data")
        self.site.write("queries.sql", ";".join(query.on_star() for query in draw_round(random.Random(1))))
        (model,) = self.init("data", "--queries", "queries.sql", "--budget", "3MB")["models"]
        self.assertEqual((len(model["joins"]), len(model["dimensions"]), len(model["measures"])), (4, 15, 3))
        self.assert_served(*(query.on_star() for query in draw_round(random.Random(2))))

    def test_many_kinds_of_query(self) -> None:
        self.write_shop()
        queries = [
            f"SELECT city, count(DISTINCT quantity), max(price) FROM {STAR} GROUP BY ROLLUP (city)",
            "SELECT hour(paid_at), sum(price * quantity) FROM sales GROUP BY 1",
            "SELECT date_trunc('month', paid_at), avg(price) FROM sales WHERE paid_at >= '2023-05-01' GROUP BY 1",
            "SELECT sum(CASE WHEN channel = 'web' THEN price END), count(*) FILTER (price > 50) FROM sales",
            "WITH s AS (SELECT channel, sum(price) p FROM sales GROUP BY 1) SELECT * FROM s WHERE p > 5",
            "SELECT DISTINCT channel, quantity FROM sales",
            "SELECT region, count(*) FROM shops GROUP BY 1",
        ]
        (model,) = self.fit(*queries)["models"]
        self.assertEqual(joins(model), ["left sales.shop_id = shops.id"])
        self.assertNotIn("paid_at", model["dimensions"])
        self.assert_served(*queries, queries[3].replace("web", "app"))

    def test_a_join_that_every_query_makes_stays_inner(self) -> None:
        self.write_shop()
        (model,) = self.fit(f"SELECT city, sum(price) FROM {STAR} GROUP BY 1")["models"]
        self.assertEqual((joins(model), model["dimensions"]), (["inner sales.shop_id = shops.id"], ["city"]))

    def test_queries_that_need_rows_get_a_table_index(self) -> None:
        self.write_shop()
        queries = [
            "SELECT channel, count(*) FROM sales GROUP BY 1",
            "SELECT channel, median(price) FROM sales GROUP BY 1",
            f"SELECT city, price FROM {STAR} WHERE quantity = 3",
        ]
        (model,) = self.fit(*queries)["models"]
        (index,) = model["table_indexes"]
        self.assertCountEqual(index["columns"], ["channel", "price", "quantity", "shop_id"])
        self.assert_served(*queries)

    def test_what_it_cannot_fit_is_reported_with_its_line(self) -> None:
        self.write_shop()
        self.table("data/sales.parquet", f"SELECT *, [quantity] AS sizes FROM ({SALES})")
        self.fit("SELECT count(*) FROM sales", "SELECT sizes, count(*) FROM sales GROUP BY 1", "SELECT 1")
        self.assertIn(
            "queries.sql:2: Model sales_cube will not serve this query: sales.sizes is a nested", self.warnings
        )
        self.assertIn("queries.sql:3: This statement is left out", self.warnings)
        for text, expected in [
            ("SELECT 1;\nSELECT sum(prize) FROM sales", "queries.sql:2:"),
            ("SELECT 'open", "ends inside a quote"),
            ("SELECT 1", "has no query that aggregates"),
        ]:
            self.site.write("queries.sql", text)
            self.assertIn(expected, self.refusal("init", "data", "--queries", "queries.sql"))
        self.assertIn("Cannot read none.sql", self.refusal("init", "data", "--queries", "none.sql"))

    def test_statements_are_never_run(self) -> None:
        self.write_shop()
        self.fit("COPY (SELECT 1) TO 'written.csv'", "SELECT count(*) FROM sales")
        self.assertFalse((self.site.folder / "written.csv").exists())
