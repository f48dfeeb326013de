"""One cluster for all these tests. Each server starts when it is first needed."""

import atexit
import functools
import json
import os
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import duckdb

from tests.release import write_home
from tools.cluster import ObjectStore, Postgres, SparkMaster, SparkWorker, spark_settings
from tools.server import Site

_running = ExitStack()
atexit.register(_running.close)
FOLDER = Path(_running.enter_context(tempfile.TemporaryDirectory(prefix="kyanite-cluster-")))

slow = unittest.skipUnless(os.environ.get("KYANITE_CLUSTER_FULL"), "./dev test cluster runs it")

# A model with every kind of measure, shards and segments, which follows its source.
DEFINITION = write_home.DEFINITION.replace("    on_stale: cube\n", "")
QUERIES = [*write_home.EXACT, *write_home.APPROXIMATE]
TOTAL = "SELECT count(*), sum(price), count(DISTINCT session) FROM sales"


@functools.cache
def postgres():
    return _running.enter_context(Postgres(FOLDER / "postgres"))


@functools.cache
def store():
    return _running.enter_context(ObjectStore(FOLDER / "store"))


@functools.cache
def spark():
    """The master and its workers."""
    master = _running.enter_context(
        SparkMaster(FOLDER / "master", spark_settings(FOLDER / "spark") | store().settings())
    )
    return master, [_running.enter_context(SparkWorker(FOLDER / f"worker-{number}", master)) for number in range(2)]


def on_spark():
    return ["--engine", "spark", "--master", spark()[0].url]


def table_file(select):
    with duckdb.connect() as peer, tempfile.TemporaryDirectory() as folder:
        peer.execute(write_home.MACROS)
        peer.execute(f"COPY ({select}) TO '{folder}/table.parquet'")
        return Path(folder, "table.parquet").read_bytes()


def sales_file(first, end):
    return table_file(write_home.TABLES["sales"].replace("range(2400)", f"range({first}, {end})"))


def answers(site, queries, route="cube"):
    """With floating-point numbers rounded, as the order of summing differs."""
    printed = site.run("query", "--route", route, "--format", "json", stdin="".join(sql + ";\n" for sql in queries))
    return [json.loads(line, parse_float=lambda text: f"{float(text):.10g}")["rows"] for line in printed.splitlines()]


class ClusterTest(unittest.TestCase):
    """Each test has a catalog, a storage and a source of its own."""

    def setUp(self):
        self.source, self.storage = store().new_folder(), store().new_folder()
        self.settings = store().settings() | spark_settings(FOLDER / "spark")
        self.settings |= {"KYANITE_CATALOG": postgres().new_database(), "KYANITE_STORAGE": self.storage}
        store().put(self.source + "/shops.parquet", table_file(write_home.TABLES["shops"]))
        self.add_sales(0, 2400)
        self.definition = DEFINITION.replace("path: sales.parquet", f"path: '{self.source}/sales'").replace(
            "path: shops.parquet", f"path: '{self.source}/shops.parquet'"
        )

    def add_sales(self, first, end):
        store().put(f"{self.source}/sales/{first}.parquet", sales_file(first, end))

    def node(self, **settings):
        return self.enterContext(Site(environment=self.settings | settings))

    def embedded(self):
        return self.node(KYANITE_CATALOG="", KYANITE_STORAGE="")

    def applied(self, site, definition=None):
        site.write("kyanite.yaml", definition or self.definition)
        site.run("apply", "kyanite.yaml")
        return site

    def assert_right(self, site):
        """The cube is whole and fresh, and agrees with the source."""
        self.assertEqual(answers(site, write_home.EXACT), answers(site, write_home.EXACT, "source"))
        self.assertEqual(json.loads(site.run("verify", "--format", "json"))["damaged"], [])
        site.run("status", "--check")

    def refusal(self, site, *arguments):
        with self.assertRaises(RuntimeError) as raised:
            site.run(*arguments)
        return str(raised.exception)
