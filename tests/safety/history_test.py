"""Long histories: segments that share files, stack up or are stored as a year still answer as their source does."""

import json

import duckdb

from tests.safety.support import SafetyCase, definition

MEASURES = "total: sum(n), buyers: count(distinct buyer)"
QUERIES = [
    "SELECT count(*), sum(n), count(DISTINCT buyer) FROM sales",
    "SELECT month(day), sum(n), count(DISTINCT buyer) FROM sales GROUP BY 1",
    "SELECT a % 3, sum(n) FROM sales WHERE day >= '2021-01-20' AND day < '2021-03-05' GROUP BY 1",
]


class HistoryCase(SafetyCase):
    def sales(self, name, first_day, days, rows, first_row=0):
        self.parquet(
            f"sales/{name}.parquet",
            f"""SELECT DATE '{first_day}' + (i % {days})::INTEGER AS day, 'buyer ' || hash(i, 0) % 50000 AS buyer,
                       (hash(i, 1) % 300)::INTEGER AS a, (hash(i, 2) % 300)::INTEGER AS b, (i % 7)::INTEGER AS n
                FROM range({first_row}, {first_row + rows}) r(i)""",
        )

    def build(self, *options):
        return json.loads(self.succeed("build", "--format", "json", *options).stdout)

    def segments(self):
        return json.loads(self.succeed("segments", "--format", "json").stdout)["models"][0]["segments"]

    def data_files(self):
        return set(self.site.home.glob("data/*/*.parquet"))

    def assert_as_duckdb(self, route="cube", files="sales/*.parquet", queries=QUERIES):
        for sql in queries:
            self.assert_rows(sql, duckdb.sql(f"WITH sales AS (FROM '{self.path(files)}') {sql}").fetchall(), route)


class PackedTest(HistoryCase):
    def apply_daily(self, days):
        self.sales("all", "2021-01-01", days, 10 * days)
        self.apply(definition(model="dimensions: [day, a], partition: {column: day, every: day}", measures=MEASURES))

    def test_days_share_files_and_need_few_descriptors(self):
        self.apply_daily(1200)
        self.assertEqual(len(self.segments()), 1200)
        self.assertLess(len(self.data_files()), 60)
        self.launcher = ["prlimit", "--nofile=128"]
        self.assert_as_duckdb()
        stats = self.answer("SELECT sum(n) FROM sales WHERE day = '2022-05-05'")["stats"]
        self.assertEqual((stats["files_scanned"], stats["files_total"]), (1, 1200))

    def test_one_day_of_a_shared_file_is_added_to_replaced_and_frozen_alone(self):
        self.apply_daily(90)
        self.sales("late", "2021-02-01", 1, 50, 5000)
        self.assert_as_duckdb("auto")
        self.assertEqual(self.build()["files_read"], 1)
        self.assert_as_duckdb()
        self.sales("late", "2021-02-02", 1, 20, 6000)
        self.assert_as_duckdb("auto")
        self.build()
        self.assert_as_duckdb()
        self.succeed("freeze", "retail", "--from", "2021-01-10", "--to", "2021-01-11")
        frozen = [segment["range"] for segment in self.segments() if segment["state"] == "frozen"]
        self.assertEqual(frozen, ["2021-01-10..2021-01-11"])
        self.succeed("verify")
        self.assert_as_duckdb()

    def test_days_built_one_by_one_are_packed(self):
        self.apply_daily(1)
        self.site.environment["KYANITE_GRACE_SECONDS"] = "0"
        one_day = len(self.data_files())
        for day in range(2, 32):
            self.sales(f"day {day}", f"2021-01-{day:02}", 1, 10, 100 * day)
            self.build()
        self.succeed("verify")
        self.assertLess(len(self.data_files()), 12 * one_day)
        self.assert_as_duckdb()


class StackedTest(HistoryCase):
    def test_few_new_rows_leave_a_large_segment_as_it_is_and_old_values_keep_their_numbers(self):
        self.site.environment["KYANITE_GRACE_SECONDS"] = "0"
        self.sales("all", "2021-02-01", 28, 300_000)
        self.apply(
            definition(model="dimensions: [day, a, b], partition: {column: day, every: month}", measures=MEASURES)
        )
        largest = max(self.data_files(), key=lambda file: file.stat().st_size)
        for number in range(1, 7):
            self.sales(f"late {number}", "2021-02-03", 2, 500, 300_000 + 400 * number)
            self.assert_as_duckdb("auto", queries=QUERIES[:1])
            self.assertEqual(self.build()["files_read"], 1)
            self.assert_as_duckdb(queries=QUERIES[:1])
        self.assertTrue(largest.exists())
        self.assertEqual(len(self.segments()), 1)
        self.path("sales/late 2.parquet").unlink()
        self.assert_as_duckdb("auto")
        self.build()
        self.assert_as_duckdb()

    def test_a_damaged_finder_of_numbers_is_noticed(self):
        self.parquet("sales/1.parquet", "SELECT DATE '2021-01-01' AS day, md5(i::TEXT) AS buyer FROM range(40000) r(i)")
        model = "dimensions: [day], partition: {column: day, every: day}"
        self.apply(definition(model=model, measures="buyers: count(distinct buyer)"))
        self.parquet(
            "sales/2.parquet", "SELECT DATE '2021-01-02' AS day, md5(i::TEXT) AS buyer FROM range(39990, 40010) r(i)"
        )
        buyers = "SELECT count(DISTINCT buyer) FROM sales"
        self.assert_rows(buyers, [(40010,)])
        [finder] = self.site.home.glob("data/*/*.ids")
        content = bytearray(finder.read_bytes())
        content[100:-8192:4096] = bytes(byte ^ 1 for byte in content[100:-8192:4096])
        finder.write_bytes(content)
        self.assert_right_or_refused(buyers, [(40010,)])
        self.assertIn(finder.name, self.attempt("verify").stdout)
        self.assert_follows(buyers, [(40010,)])


class FoldedTest(HistoryCase):
    """Each month has nearly all pairs of a and b, and six indexes hold such pairs."""

    def setUp(self):
        super().setUp()
        for month in range(1, 13):
            self.sales(f"{month:02}", f"2021-{month:02}-01", 28, 100_000, 100_000 * month)
        self.sales("now", "2022-06-01", 1, 10)
        indexes = ", ".join(
            f"{{dimensions: [a, b{more}]}}" for more in ("", ", odd", ", low", ", odd, low", ", third", ", third, odd")
        )
        self.apply(
            definition(
                "path: sales, computed_columns: {odd: a % 2, low: b < 100, third: a % 3}",
                "dimensions: [day, a, b, odd, low, third], partition: {column: day, every: month}, "
                f"indexes: [{indexes}, {{dimensions: [day, a]}}]",
            )
        )
        self.queries = [
            "SELECT count(*), sum(n) FROM sales",
            "SELECT b, sum(n) FROM sales WHERE a = 7 GROUP BY 1",
            "SELECT day::TEXT, sum(n) FROM sales WHERE a = 7 AND day >= '2021-03-01' AND day < '2021-04-01' GROUP BY 1",
        ]

    def rows_scanned(self):
        return self.answer("SELECT a, b, sum(n) FROM sales GROUP BY ALL ORDER BY 3 LIMIT 1")["stats"]["rows_scanned"]

    def test_a_past_year_is_stored_once_and_follows_late_and_changed_files(self):
        self.assertLess(self.rows_scanned(), 100_000)
        self.assert_as_duckdb(queries=self.queries)
        self.sales("late", "2021-03-05", 1, 3000, 9_000_000)
        self.assert_as_duckdb("auto", queries=self.queries)
        self.assertEqual(self.build()["files_read"], 1)
        self.assert_as_duckdb(queries=self.queries)
        self.path("sales/03.parquet").unlink()
        self.assert_as_duckdb("auto", queries=self.queries)
        self.build()
        self.assert_as_duckdb(queries=self.queries)

    def test_dropping_a_month_gives_up_no_other_months_rows(self):
        drop = ["drop-segments", "retail", "--from", "2021-01-01", "--to", "2021-02-01", "--allow-data-loss"]
        self.path("sales/01.parquet").unlink()
        self.move("sales/02.parquet", "archive/02.parquet")
        self.assert_names(self.refusal(*drop), "02.parquet")
        self.move("archive/02.parquet", "sales/02.parquet")
        self.assertIn("2021-01-01..2021-02-01", self.succeed(*drop).stdout)
        self.assert_as_duckdb(queries=self.queries)

    def test_one_month_of_it_is_frozen_and_archived(self):
        self.succeed("freeze", "retail", "--from", "2021-03-01", "--to", "2021-04-01")
        frozen = [segment["range"] for segment in self.segments() if segment["state"] == "frozen"]
        self.assertEqual(frozen, ["2021-03-01..2021-04-01"])
        self.move("sales/03.parquet", "archive/03.parquet")
        self.sales("late", "2021-05-05", 1, 3000, 9_000_000)
        self.build()
        self.assert_as_duckdb(files="[sa]*/*.parquet", queries=self.queries)
