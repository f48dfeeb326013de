"""Views as fact tables and lookups, against their SELECT run over the tables."""

from tests.sources.support import BY_CITY, MODEL, SourceCase
from tools.server import ADMIN

ROW_BY_ROW = "SELECT day, upper(city) AS city, 2 * n AS n FROM orders WHERE n % 3 <> 0"
GROUPED = "SELECT min(day) AS day, city, count(*) AS n FROM orders GROUP BY city, n % 2"
JOINED = "SELECT day, country AS city, n FROM orders JOIN places USING (city)"
TABLES = "{name: orders, path: orders}, {name: places, path: places.csv}"


def viewing(sql, model=MODEL):
    return f'tables: [{TABLES}, {{name: sales, sql: "{sql}"}}]\n{model}'


class ViewTest(SourceCase):
    def setUp(self):
        super().setUp()
        self.write_files()

    def write_files(self):
        self.write("places.csv", "city,country\nc0,x\nc1,x\nc2,y\n")
        self.add_month(1)
        self.add_month(2)

    def add_month(self, month, rows=40):
        columns = f"make_date(2024, {month}, 1 + i % 28) AS day, 'c' || i % 3 AS city, i + {month} AS n"
        self.parquet(f"orders/{month}.parquet", f"SELECT {columns} FROM range({rows}) t(i)")

    def expected(self, view):
        return list(map(tuple, self.answer(BY_CITY.replace("sales", f"(FROM ({view}))"), "source")["rows"]))

    def test_one_that_works_row_by_row_is_built_piece_by_piece(self):
        self.apply(viewing(ROW_BY_ROW))
        self.assert_cube_and_source(BY_CITY, [("C0", 1176, 28), ("C1", 520, 13), ("C2", 572, 13)])
        self.add_month(3)
        self.assert_rows(BY_CITY, self.expected(ROW_BY_ROW))
        self.assertEqual(self.built_months(), ["2024-03"])
        self.add_month(1, rows=9)
        self.assertEqual(self.built_months(), ["2024-01"])
        self.assert_cube_and_source(BY_CITY, self.expected(ROW_BY_ROW))

    def test_any_other_follows_all_its_tables(self):
        for view in [
            GROUPED,
            JOINED,
            "SELECT day, city, row_number() OVER (ORDER BY day, city, n) AS n FROM orders",
            "SELECT DISTINCT DATE '2024-01-01' AS day, city, n FROM orders",
            "FROM orders WHERE n > (SELECT avg(n) FROM orders)",
            "FROM orders ORDER BY n DESC, day, city LIMIT 30",
            "FROM orders UNION ALL FROM orders",
        ]:
            with self.case(view):
                self.write_files()
                self.apply(viewing(view))
                self.add_month(3)
                self.assert_follows(BY_CITY, self.expected(view))
                self.write("places.csv", "city,country\nc0,z\nc0,x\nc2,y\n")
                self.assert_follows(BY_CITY, self.expected(view))

    def test_a_column_that_it_uses_without_naming_it(self):
        self.apply(viewing(view := "SELECT day, city, length(whole::VARCHAR) AS n FROM orders AS whole"))
        self.parquet("orders/3.parquet", "SELECT DATE '2024-03-01' AS day, 'c0' AS city, 1::BIGINT AS n, 'x' AS note")
        self.assert_follows(BY_CITY, self.expected(view))

    def test_its_columns_are_in_the_projects_zone_whatever_the_models_is(self):
        self.parquet("orders/1.parquet", "SELECT TIMESTAMPTZ '2024-01-31 20:00:00+00' AS paid, 'x' AS city, 1 AS n")
        self.path("orders/2.parquet").unlink()
        self.apply("time_zone: Asia/Tokyo\n" + viewing("SELECT paid::DATE AS day, city, n FROM orders"))
        by_day = "SELECT day, sum(n) FROM sales GROUP BY day"
        self.assert_cube_and_source(by_day, [("2024-02-01", 1)])
        self.assert_rows("SET TimeZone = 'UTC'; " + by_day, [("2024-02-01", 1)])
        self.apply(f"time_zone: UTC\ntables: [{TABLES}]")
        self.assert_never_wrong(by_day, [("2024-01-31", 1)])
        self.assert_never_wrong("SET TimeZone = 'Asia/Tokyo'; " + by_day, [("2024-01-31", 1)])

    def test_a_query_may_spell_it_out(self):
        for view in (ROW_BY_ROW, GROUPED):
            self.apply(viewing(view))
            self.assert_rows(BY_CITY.replace("sales", f"({view})"), self.expected(view), "cube")
            self.assert_rows(f"WITH sales AS ({view}) {BY_CITY}", self.expected(view), "cube")

    def test_as_a_lookup(self):
        self.apply(
            f"tables: [{TABLES}, {{name: lands, sql: 'SELECT city, upper(country) AS land FROM places'}}]\n"
            "models: [{name: retail, fact: orders, joins: [{table: lands, condition: orders.city = lands.city}],\n"
            "          dimensions: [lands.land], measures: {total: sum(n)}}]"
        )
        by_land = "SELECT land, count(*) FROM orders JOIN lands USING (city) GROUP BY land"
        self.assert_cube_and_source(by_land, [("X", 54), ("Y", 26)])
        self.write("places.csv", "city,country\nc0,x\nc1,yy\nc2,yy\n")
        self.assert_follows(by_land, [("X", 28), ("YY", 52)])

    def test_a_changed_select_makes_the_cube_stale(self):
        self.apply(viewing(ROW_BY_ROW))
        self.write("kyanite.yaml", viewing(other := ROW_BY_ROW.replace("2 *", "3 *")))
        self.succeed("apply", "kyanite.yaml")
        self.assert_follows(BY_CITY, self.expected(other))

    def test_what_no_view_may_do(self):
        for view, fact in [
            ("FROM sales", "sales"),
            ("FROM missing", "missing"),
            ("FROM read_csv('places.csv')", "read_csv"),
            ("SELECT day, city, random() AS n FROM orders", "random"),
            ("SELECT current_date AS day, city, n FROM orders", "current_date"),
            ("SELECT day, city COLLATE nocase AS city, n FROM orders", "collation"),
            ("DROP TABLE orders", "SELECT"),
            ("FROM orders; FROM orders", "SELECT"),
        ]:
            with self.subTest(view):
                self.assert_names(self.apply_refusal(viewing(view)), fact)

    def test_a_table_that_a_view_reads_is_not_dropped(self):
        self.apply(viewing(JOINED))
        self.assert_names(self.refusal("drop", "places"), "sales")

    def test_a_view_shows_no_more_than_the_grants_of_its_tables(self):
        self.apply(viewing(ROW_BY_ROW))
        self.site.add_user(ADMIN, "admin")
        self.site.add_user(analyst := ("ann", "the analyst's password"), "analyst")
        self.succeed("user", "grant", "ann")
        self.succeed("user", "grant", "ann", "--table", "orders", "--where", "city = 'c0'")
        self.site.start()

        def ask(sql):
            return self.site.request("POST", "/api/v1/query", {"sql": sql}, user=analyst)

        self.assertNotEqual(ask(BY_CITY).status, 200)
        self.assertEqual(ask(BY_CITY.replace("sales", f"({ROW_BY_ROW})")).json["rows"], [["C0", 1176, 28]])
