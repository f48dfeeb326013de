"""What the tests of sources share: servers that last for a module, and checks of builds and secrets."""

import datetime
import decimal
import json
import os
import random
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import pyarrow

from tests.safety.support import SafetyCase
from tools.server import program

slow = unittest.skipUnless(os.environ.get("KYANITE_SOURCES_FULL"), "./dev test sources runs it")

BY_CITY = "SELECT city, sum(n), count(*) FROM sales GROUP BY city"
MODEL = """models:
  - {name: retail, fact: sales, dimensions: [city, day], measures: {total: sum(n)},
     partition: {column: day, every: month}}
"""


def module_folder():
    return Path(unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="kyanite-sources-")))


def start(kind):
    """For setUpModule."""
    return unittest.enterModuleContext(kind(module_folder()))


def sales(*months):
    cities = ["Oslo", "São Paulo/Sé 50%", "a=b c+d", None]
    rows = [
        {"day": datetime.date(2024, month, 1 + n), "city": cities[n % 4], "n": 100 * month + n}
        for month in months
        for n in range(20)
    ]
    return pyarrow.Table.from_pylist(rows, pyarrow.schema({"day": "date32", "city": "string", "n": "int32"}))


def typed():
    """One row of each common type and one of NULLs; and the first row's values as text."""
    moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 1)
    values = [
        (pyarrow.bool_(), True, "true"),
        (pyarrow.int64(), -(2**63), "-9223372036854775808"),
        (pyarrow.float64(), 0.1, "0.1"),
        (pyarrow.decimal128(20, 3), decimal.Decimal("12345678901234567.891"), "12345678901234567.891"),
        (pyarrow.timestamp("us"), moment, "1969-12-31 23:59:59.000001"),
        (pyarrow.timestamp("us", "UTC"), moment, "1969-12-31 23:59:59.000001+00"),
        (pyarrow.binary(), b"\xff", "\\xFF"),
        (pyarrow.list_(pyarrow.int32()), [1, None], "[1, NULL]"),
        (pyarrow.map_(pyarrow.string(), pyarrow.int32()), [("a", 1)], "{a=1}"),
        (pyarrow.struct({"x": pyarrow.int32()}), {"x": 1}, "{'x': 1}"),
    ]
    columns = {f"c{number}": pyarrow.array([value, None], kind) for number, (kind, value, _) in enumerate(values)}
    return pyarrow.table(columns), [tuple(value[2] for value in values), (None,) * len(values)]


def at_path(path):
    return f"tables: [{{name: sales, path: '{path}'}}]\n{MODEL}"


def by_city(rows):
    """BY_CITY of some dictionaries."""
    cities = {row["city"] for row in rows}
    groups = {city: [row["n"] for row in rows if row["city"] == city] for city in cities}
    return [(city, sum(numbers), len(numbers)) for city, numbers in groups.items()]


class SourceCase(SafetyCase):
    def built_months(self, *options):
        """Builds, and returns where the ranges that it built begin."""
        report = json.loads(self.succeed("build", "--format", "json", *options).stdout)
        return sorted(name[:7] for name in report["built"])

    def source_status(self):
        return json.loads(self.succeed("status", "--format", "json").stdout)["sources"][0]

    def kill_builds(self, change, check, kills=6):
        """Kills builds at moments all over their run, each after `change`."""
        moments = random.Random(1)
        change()
        began = time.monotonic()
        self.succeed("build")
        seconds = time.monotonic() - began
        for _ in range(kills):
            change()
            command = [program(), "--home", self.site.home, "build"]
            with subprocess.Popen(command, env=self.site.environment, stdout=subprocess.DEVNULL) as build:
                time.sleep(moments.uniform(0, seconds))
                build.kill()
            self.succeed("build")
            check()
        self.succeed("verify")

    def assert_not_stored(self, secret):
        self.succeed("backup", "copy")
        for file in self.site.folder.rglob("*"):
            self.assertFalse(file.is_file() and secret.encode() in file.read_bytes(), file)
