"""Tables that Spark writes, with what only it writes, against Spark's own answers."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from tests.sources.support import BY_CITY, SourceCase, at_path, module_folder, slow
from tools.cluster import spark_settings
from tools.source_servers import source_tool

ROWS = (
    "SELECT date_add('2024-{month}-01', int(id % 20)), 'city ' || id % 5, int(id) FROM range({first}, {first} + 3000)"
)


def start_spark(folder):
    settings = {
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,"
        "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": folder,
        "spark.sql.warehouse.dir": folder,
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.session.timeZone": "UTC",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.driver.extraClassPath": ":".join(
            str(jar)
            for name in ("delta-*", "iceberg-*", "unity*")
            for jar in Path(source_tool("jars/spark")).glob(name)
        ),
    }
    environment = spark_settings(folder / "conf")
    options = " ".join(f"--conf={name}={value}" for name, value in settings.items())
    environment["PYSPARK_SUBMIT_ARGS"] = f"--master local[1] {options} pyspark-shell"
    return subprocess.Popen(
        [environment["PYSPARK_PYTHON"], Path(__file__).with_name("spark_writer.py")],
        cwd=folder,
        env=os.environ | environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


class SparkTest(SourceCase):
    @classmethod
    def setUpClass(cls):
        cls.warehouse = module_folder()
        cls.spark = unittest.enterModuleContext(start_spark(cls.warehouse))

    def run_sql(self, order):
        print(json.dumps(order), file=self.spark.stdin, flush=True)
        log = ""
        for line in self.spark.stdout:
            if line.startswith("rows "):
                return [tuple(row) for row in json.loads(line.removeprefix("rows "))]
            log += line
        raise RuntimeError(log[-3000:])

    def create(self, name, clauses):
        self.name = name
        self.run_sql(f"CREATE TABLE {name} (day date, city string, n int) {clauses}")
        for month, first in [("01", 0), ("02", 3000), ("02", 6000)]:
            self.run_sql(f"INSERT INTO {name} {ROWS.format(month=month, first=first)}")
        self.definition = at_path(self.warehouse / name.removeprefix("lake."))
        self.apply(self.definition)

    def own_answer(self, sql=BY_CITY):
        return self.run_sql(sql.replace("sales", self.name))

    def follow(self, change, months):
        self.run_sql(change.replace("sales", self.name) if isinstance(change, str) else change)
        rows = self.own_answer()
        self.assert_rows(BY_CITY, rows)
        self.assertEqual(self.built_months(), months, change)
        self.assert_cube_and_source(BY_CITY, rows)

    def follow_deletes(self):
        self.follow("DELETE FROM sales WHERE n < 3000 AND n % 7 = 0", ["2024-01"])
        self.follow("DELETE FROM sales WHERE n = 1", ["2024-01"])
        self.follow("UPDATE sales SET n = -n WHERE n IN (3001, 6001)", ["2024-02"])

    def follow_columns(self):
        for change in [
            "ALTER TABLE sales RENAME COLUMN city TO town",
            "ALTER TABLE sales ADD COLUMNS (city string, box struct<w: int, tags: array<string>>)",
            "ALTER TABLE sales ALTER COLUMN n TYPE bigint",
            "INSERT INTO sales VALUES (date '2024-03-01', 'x', 5000000000, 'Rome', struct(1, array('a')))",
            "ALTER TABLE sales RENAME COLUMN box.w TO width",
        ]:
            self.own_answer(change)
        self.assert_never_wrong(BY_CITY, self.own_answer())
        self.apply(self.definition)
        self.assert_cube_and_source(BY_CITY, self.own_answer())
        wide = "SELECT town, sum(box.width), max(box.tags) FROM sales GROUP BY town"
        self.assert_rows(
            wide.replace("max(box.tags)", "count(box.tags)"), self.own_answer(wide.replace("max", "count"))
        )

    def follow_iceberg(self, version):
        modes = ", ".join(f"'write.{kind}.mode' = 'merge-on-read'" for kind in ("delete", "update"))
        properties = f"TBLPROPERTIES ('format-version' = '{version}', {modes})"
        self.create(f"lake.v{version}", f"USING iceberg PARTITIONED BY (months(day)) {properties}")
        self.follow_deletes()
        self.follow("CALL lake.system.rewrite_data_files('sales', options => map('rewrite-all', 'true'))", [])
        self.follow("CALL lake.system.rewrite_manifests('sales')", [])
        self.follow_columns()

    def test_iceberg_position_deletes(self):
        self.follow_iceberg(2)

    def test_iceberg_deletion_vectors(self):
        self.follow_iceberg(3)

    def test_iceberg_equality_deletes(self):
        self.create("lake.equal", "USING iceberg")
        self.follow([self.name, "city", "city 1"], ["2024-01", "2024-02"])
        self.follow(
            "INSERT INTO sales VALUES (date '2024-03-01', 'city 1', 1), (date '2024-03-01', NULL, 2)", ["2024-03"]
        )
        self.follow([self.name, "city", None], ["2024-01", "2024-02", "2024-03"])

    def follow_delta(self, name, **settings):
        settings |= {"enableDeletionVectors": "true", "enableTypeWidening": "true", "checkpointInterval": "4"}
        properties = ", ".join(f"'delta.{key}' = '{value}'" for key, value in settings.items())
        self.create(name, f"USING delta PARTITIONED BY (city) TBLPROPERTIES ({properties})")
        self.follow_deletes()
        self.follow("OPTIMIZE sales", [])
        self.follow_columns()

    def test_delta_mapped_by_name(self):
        self.follow_delta("named", **{"columnMapping.mode": "name"})

    @slow
    def test_delta_mapped_by_id_with_v2_checkpoints(self):
        self.follow_delta("numbered", **{"columnMapping.mode": "id", "checkpointPolicy": "v2"})
