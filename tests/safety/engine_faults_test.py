"""Queries that DuckDB 1.5.1 answered wrongly. Comparing with DuckDB cannot find these, so the rows are spelled out."""

from tests.safety.support import Rows, SafetyCase, definition


class EngineFaultsTest(SafetyCase):
    def setUp(self) -> None:
        super().setUp()
        rows = "(1, 'Graz', 0, 6), (2, 'Graz', 3, 12), (3, 'Oslo', 0, 50), (4, 'Oslo', 5, 25), (5, 'Oslo', 4, 100)"
        self.parquet("sales/1.parquet", f"FROM (VALUES {rows}) AS v(id, city, items, n)")
        self.apply(definition(model="dimensions: [city, items]"))

    def assert_both_routes(self, sql: str, expected: Rows) -> None:
        for route in ("auto", "source"):
            self.assert_rows(sql, expected, route)

    def test_a_running_frame_without_an_order_is_not_the_whole_partition(self) -> None:
        sql = "SELECT city, count(*) OVER (PARTITION BY city ROWS UNBOUNDED PRECEDING) FROM sales"
        self.assert_both_routes(sql, [("Graz", 1), ("Graz", 2), ("Oslo", 1), ("Oslo", 2), ("Oslo", 3)])

    def test_the_first_rows_by_a_key_that_may_be_null(self) -> None:
        sql = "SELECT id FROM sales QUALIFY row_number() OVER (ORDER BY n / nullif(items, 0)) <= 5"
        self.assert_both_routes(sql, [(1,), (2,), (3,), (4,), (5,)])

    def test_the_first_of_no_groups_is_no_row(self) -> None:
        sql = """SELECT city, sum(n) FROM sales WHERE items % 7 = 6 GROUP BY city
                 QUALIFY row_number() OVER (ORDER BY sum(n)) = 1"""
        self.assert_both_routes(sql, [])

    def test_one_window_in_two_columns(self) -> None:
        total = "sum(sum(n)) OVER (PARTITION BY city)"
        self.assert_both_routes(
            f"SELECT city, items, {total}, {total} - sum(n) FROM sales GROUP BY city, items",
            [
                ("Graz", 0, 18, 12),
                ("Graz", 3, 18, 6),
                ("Oslo", 0, 175, 125),
                ("Oslo", 5, 175, 150),
                ("Oslo", 4, 175, 75),
            ],
        )

    def test_try_in_a_branch_that_only_some_rows_take(self) -> None:
        sql = "SELECT CASE WHEN taken THEN try(n) END FROM (VALUES (false, NULL), (true, 4), (true, 5)) AS v(taken, n)"
        self.assert_rows(sql, [(None,), (4,), (5,)])

    def test_a_date_begins_in_the_sessions_zone_also_at_the_bounds_of_its_file(self) -> None:
        self.parquet("days.parquet", "SELECT DATE '2024-01-01' + i::INTEGER AS day FROM range(3) AS t(i)")
        self.apply("tables: [{name: days, path: days.parquet}]")
        sql = "SET TimeZone = 'Asia/Tokyo'; SELECT count(*) FROM days WHERE day >= TIMESTAMPTZ '2024-01-01 00:00:00+00'"
        self.assert_rows(sql, [(2,)])
