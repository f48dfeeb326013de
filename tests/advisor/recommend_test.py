"""`kyanite recommend`, and what becomes of its indexes."""

import json
import random
import re
from typing import Any

from bench.mixed_queries import draw_query
from tests.advisor.folder import FolderCase

SALES = """SELECT TIMESTAMP '2023-01-01' + to_minutes(draw(1, 500000)) AS paid_at, draw(2, 5000) AS buyer,
    'buyer ' || buyer AS buyer_name, 'c' || draw(3, 3) AS channel, draw(4, 30) AS size, draw(5, 200) AS product,
    draw(6, 9000) AS price, draw(7, 500) AS cost FROM range({rows}) t(i)"""
MODEL = """\
tables: [{name: sales, path: sales.parquet}]
models:
  - name: retail
    fact: sales
    dimensions: [channel, size, product, buyer]
    measures: {revenue: sum(price)}
"""
MISSED = "SELECT month(paid_at), channel, max(cost), sum(price) FROM sales GROUP BY ALL"


class RecommendTest(FolderCase):
    def start(self, more: str = "", rows: int = 3000) -> None:
        self.table("sales.parquet", SALES.format(rows=rows))
        self.site.build(MODEL + more)

    def recommend(self, *options: str, model: str = "retail") -> Any:
        return json.loads(self.site.run("recommend", model, "--format", "json", *options))

    def take(self, *options: str) -> list[str]:
        kinds = [one["kind"] for one in self.recommend("--apply", *options)["recommendations"]]
        self.site.run("build")
        return kinds

    def origins(self) -> list[str]:
        return [index["origin"] for index in self.indexes("retail")]

    def apply(self, definition: str, *options: str) -> str:
        self.site.write("kyanite.yaml", definition)
        done = self.attempt("apply", "kyanite.yaml", *options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout + done.stderr

    def test_a_fresh_sample_of_a_mixed_workload_is_served_within_the_budget(self) -> None:
        self.site.run("sample", "ssb", "--scale", "0.02", "--output", ".")
        written = (self.site.folder / "kyanite.yaml").read_text()
        self.site.build(written[: written.index("    base_index:")])
        budget = self.cube_bytes() + sum(file.stat().st_size for file in self.site.folder.glob("*.parquet"))
        draw = random.Random(1)
        self.answers([draw_query(draw) for _ in range(100)])
        advice = self.recommend("--apply", "--budget", f"{budget}B", model="ssb")
        self.site.run("build")
        self.assertLessEqual(self.cube_bytes(), budget)
        self.assertLess(advice["expected_bytes"], 1.5 * self.cube_bytes())
        self.assertEqual(advice["served_then"], 100)
        self.assert_served(*(draw_query(draw) for _ in range(40)))

    def test_missing_dimensions_and_measures(self) -> None:
        self.start()
        self.assertIn("The history has no query", self.site.run("recommend", "retail"))
        self.answers([MISSED] * 3 + ["SELECT 1"])
        (before,) = self.indexes("retail")
        advice = self.recommend()
        self.assertEqual((advice["queries"], advice["served_now"], advice["served_then"]), (3, 0, 3))
        self.assertEqual(advice["current_bytes"], self.cube_bytes())
        self.assertEqual(
            [(one["kind"], one["queries_helped"], one["expected_gain"] > 2) for one in advice["recommendations"]],
            [("dimension", 3, True), ("measure", 3, True), ("index", 3, True)],
        )
        self.assertEqual(self.indexes("retail"), [before])

        self.take()
        self.assert_served(MISSED)
        self.assertEqual(self.indexes("retail")[0], before)
        self.assertEqual(self.recommend()["recommendations"], [])

    def test_an_expression_that_fails_on_other_rows_is_not_proposed(self) -> None:
        self.start()
        failing = "SELECT sum((size * cost)::TINYINT) FROM sales WHERE size = 0"
        self.answers([failing, MISSED])
        self.take()
        self.assertNotIn("TINYINT", self.site.run("export"))
        self.assert_served(failing, MISSED)

    def test_a_query_that_no_index_would_serve_is_noted(self) -> None:
        self.start("    filter: size > 3\n")
        self.answers(["SELECT channel, count(*) FROM sales GROUP BY 1"])
        self.assertIn("No index would serve 1 of the queries", self.recommend()["notes"][0])

    def test_a_query_without_an_inner_join_that_dropped_rows(self) -> None:
        self.table("sales.parquet", SALES.format(rows=3000))
        self.table("products.parquet", "SELECT i AS id FROM range(190) t(i)")
        tables = MODEL.replace("}]", "}, {name: products, path: products.parquet}]")
        self.site.build(tables + "    joins: [{table: products, condition: product = id}]\n")
        self.answers([MISSED])
        self.assertIn("index", self.take())
        self.assert_served(MISSED)

    def test_a_table_index_is_added_kept_and_dropped_with_its_column(self) -> None:
        self.start()
        rows = "SELECT buyer_name, cost FROM sales WHERE product = 7"
        self.answers([rows])
        [advice] = self.recommend()["recommendations"]
        self.assertIn("Add a table index", advice["description"])
        self.assertEqual(self.take(), ["index"])
        self.assert_served(rows)
        self.assertEqual(self.recommend()["recommendations"], [])
        self.apply(MODEL)
        self.assertEqual(self.origins(), ["base", "recommended"])
        self.table("sales.parquet", f"SELECT * EXCLUDE (cost) FROM ({SALES.format(rows=3000)})")
        self.assertIn("loses 1 of its recommended indexes", self.apply(MODEL))

    def test_only_some_are_taken(self) -> None:
        self.start()
        other = "SELECT buyer_name, min(price) FROM sales GROUP BY 1"
        self.answers([MISSED, other])
        (measure,) = (one for one in self.recommend()["recommendations"] if "min(price)" in one["description"])
        self.assertIn(
            "'nothing' is not recommended", self.refusal("recommend", "retail", "--apply", "--only", "nothing")
        )
        self.take("--only", measure["id"])
        self.assertEqual([one["stats"]["served_by"] for one in self.answers([MISSED, other])], ["source", "cube"])

    def test_its_indexes_outlast_apply_but_not_prune(self) -> None:
        self.start()
        self.answers([MISSED])
        self.take()
        self.assertIn("No changes", self.apply(MODEL))
        self.assertIn("No changes", self.apply(self.site.run("export"), "--prune"))
        self.apply(MODEL.replace("revenue:", "max_cost: max(cost), revenue:"), "--build")
        self.assertEqual(self.origins(), ["base", "recommended"])
        self.assertRegex(self.site.run("plan", "retail"), r"recommended.*paid_at_day")
        self.assert_served(MISSED)
        self.apply(MODEL, "--prune")
        self.assertEqual(self.origins(), ["base"])

    def test_an_index_whose_measure_is_gone_does_not_block_apply(self) -> None:
        self.start()
        self.answers([MISSED])
        self.take()
        self.assertIn("loses 1 of its recommended indexes", self.apply(MODEL.replace("revenue", "takings")))
        self.assertNotIn("recommended", self.site.run("export"))

    def test_unused_indexes_go_if_another_covers_them(self) -> None:
        groups = "    aggregate_groups: [{include: [channel, size]}]\n    indexes: [{dimensions: [product]}]\n"
        self.start(groups)
        self.answers(["SELECT channel, sum(price) FROM sales GROUP BY 1"] * 20)
        self.assertEqual(self.take(), ["removal"])
        expected = [["channel"], ["product"], ["channel", "size"]]
        self.assertEqual([index["dimensions"] for index in self.indexes("retail")], expected)
        self.assert_served("SELECT size, sum(price) FROM sales GROUP BY 1")
        self.assertIn("No changes", self.apply(MODEL + groups))
        self.apply(MODEL + groups + "    on_stale: cube\n")
        self.assertEqual(len(self.indexes("retail")), 4)

    def test_a_budget_below_the_cube_makes_room(self) -> None:
        self.start(rows=50_000)
        by_size = "SELECT size, sum(price) FROM sales GROUP BY 1"
        self.answers([by_size])
        self.assertEqual(self.take("--budget", "60kB"), ["index", "removal"])
        self.assertLess(self.cube_bytes(), 60_000)
        self.assert_served(by_size)
        self.assertIn("cannot be brought within", self.recommend("--budget", "10B")["notes"][0])

    def test_frozen_segments_lose_nothing(self) -> None:
        self.start("    partition: {column: paid_at, every: year}\n", rows=50_000)
        self.site.run("freeze", "retail", "--all")
        self.answers(["SELECT size, sum(price) FROM sales GROUP BY 1"])
        self.assertNotIn("removal", self.take("--budget", "60kB"))

    def test_layouts(self) -> None:
        query = "SELECT channel, size, product, sum(price) FROM sales WHERE buyer = 17 GROUP BY ALL"
        self.table("sales.parquet", SALES.format(rows=600_000))
        for more, kind in [("", "sort_order"), ("    settings: {shard_rows: 100000}\n", "shard")]:
            with self.subTest(kind):
                self.apply(MODEL + more, "--prune", "--build")
                (before,) = self.answers([query])
                self.assertEqual(self.take(), [kind])
                (after,) = self.answers([query])
                self.assertCountEqual(after["rows"], before["rows"])
                self.assertLess(after["stats"]["bytes_scanned"] * 10, before["stats"]["bytes_scanned"] + 1)
                self.assertEqual((after["stats"]["files_scanned"], self.origins()), (1, ["base"]))

    def test_an_extended_column_comes_with_its_host(self) -> None:
        self.start("    extended_columns: {buyer_name: buyer}\n")
        query = "SELECT buyer_name, max(cost) FROM sales GROUP BY 1"
        self.answers([query])
        self.take()
        self.assertEqual(self.indexes("retail")[1]["dimensions"], ["buyer"])
        self.assert_served(query)

    def test_explain_repeats_a_recommended_measure_in_its_advice(self) -> None:
        self.start("    indexes: [{dimensions: [size]}]\n")
        self.answers([MISSED])
        self.take()
        added = json.loads(self.site.run("explain", "--format", "json", MISSED.replace("channel", "size")))["add"]
        self.assertTrue(re.search(r"paid_at_day: CAST.*max_cost: max", added["yaml"], re.DOTALL), added)
