"""Builds on Spark."""

import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

from bench.ssb_queries import draw_round
from tests.cluster.support import QUERIES, ClusterTest, answers, on_spark, slow, spark, store
from tools.server import eventually


def index_rows(site, model="retail"):
    return {index["id"]: index["rows"] for index in json.loads(site.run("plan", model, "--format", "json"))["indexes"]}


def last_job(site):
    return (json.loads(site.run("jobs", "--format", "json"))["jobs"] or [{"steps": []}])[-1]


class SparkTest(ClusterTest):
    def assert_as_built_locally(self, node, definition=None, queries=QUERIES, model="retail"):
        local = self.embedded()
        local.build(definition or self.definition)
        self.assertEqual(index_rows(node, model), index_rows(local, model))
        self.assertEqual(answers(node, queries), answers(local, queries))

    def test_every_measure_comes_out_as_in_a_local_build(self):
        self.add_sales(2400, 2700)
        self.add_sales(2700, 20_000)  # Large enough to be cut in two.
        node = self.applied(self.node())
        self.assertRegex(node.run("build", *on_spark()), r"Spark cubed 20,000 rows in [3-9] splits")
        self.assertIn("cubing on Spark", [step["name"] for step in last_job(node)["steps"]])
        self.assert_right(node)
        self.assert_as_built_locally(node)

    def test_without_spark_the_error_says_what_to_install(self):
        node = self.applied(self.node(SPARK_HOME=os.devnull))
        self.assertIn("Install Spark", self.refusal(node, "build", "--engine", "spark", "--master", "local"))
        self.assertIn("needs --master", self.refusal(node, "build", "--engine", "spark"))

    @slow
    def test_rows_and_indexes_are_added_to_built_segments(self):
        node = self.node()
        node.build(self.definition)
        self.add_sales(2400, 4000)
        self.assertIn("Spark cubed 1,600 rows", node.run("build", *on_spark()))
        self.assert_right(node)
        wider = self.definition.replace("    indexes:\n", "    indexes:\n      - {dimensions: [day, country]}\n")
        self.assertIn("Spark cubed 4,000 rows", self.applied(node, wider).run("build", *on_spark()))
        self.assert_as_built_locally(node, wider)
        self.add_sales(4000, 4100)
        node.run("build")
        self.assert_right(node)

    @slow
    def test_a_tasks_error_reaches_the_user_and_nothing_is_published(self):
        node = self.applied(self.node(), self.definition.replace("clerk_name: clerk_id", "colour: clerk_id"))
        message = self.refusal(node, "build", *on_spark())
        self.assertIn("Extended column 'colour' does not follow from 'clerk_id'", message)
        self.assertNotIn("Traceback", message)
        self.assertIn("not built", node.run("status"))

    @slow
    def test_the_benchmark_survives_a_worker_that_is_killed(self):
        node = self.node()
        node.run("sample", "ssb")
        for file in (node.folder / "ssb").glob("*.parquet"):
            store().put(f"{self.source}/{file.name}", file.read_bytes())
        definition = (node.folder / "ssb/kyanite.yaml").read_text().replace("path: ", f"path: {self.source}/")
        self.applied(node, definition)
        worker = spark()[1][0]
        with ThreadPoolExecutor() as pool:
            building = pool.submit(node.run, "build", *on_spark())
            eventually(lambda: building.done() or "cubing on Spark" in str(last_job(node)["steps"]), 300)
            time.sleep(2)
            self.assertFalse(building.done())
            worker.stop()
            self.addCleanup(worker.start)
            building.result()
        self.assertIn("Removing worker", spark()[0].log())
        queries = [f"SELECT * FROM ({query.on_star()}) ORDER BY ALL" for query in draw_round(random.Random(1))]
        self.assert_as_built_locally(node, definition, queries, "ssb")
