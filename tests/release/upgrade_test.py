"""A home of format 1 migrates by itself, whenever it is interrupted."""

import json
import shutil
import sqlite3
import subprocess
import time
import unittest
from contextlib import closing

from tools.paths import ROOT
from tools.server import ADMIN, Site, program

FIXTURE = ROOT / "tests" / "fixtures" / "home-v1"
SCHEDULE = {"project": "default", "model": "retail", "every_seconds": 86400, "offset_seconds": 7200}
CASE = json.loads((FIXTURE / "answers.jsonl").read_text().splitlines()[0])


def copy_format_1(site):
    """The fixture, with a schedule."""
    shutil.rmtree(site.home, ignore_errors=True)
    shutil.copytree(FIXTURE / "home", site.home, copy_function=shutil.copyfile)
    with closing(sqlite3.connect(site.home / "catalog.sqlite")) as catalog, catalog:
        catalog.execute(
            "UPDATE administration SET document = json_set(document, '$.schedules', json(?))", [json.dumps([SCHEDULE])]
        )


def summary(site):
    """What the catalog holds, as commands show it."""
    answer = json.loads(site.run("query", "--route", "cube", "--format", "json", CASE["sql"]))
    [model] = json.loads(site.run("segments", "--format", "json"))["models"]
    return (
        answer["rows"][0][0],
        [segment["state"] == "frozen" for segment in model["segments"]].count(True),
        "analyst" in site.run("user", "list"),
    )


SUMMARY = (CASE["rows"][0][0], 1, True)


class UpgradeTest(unittest.TestCase):
    def setUp(self):
        self.site = self.enterContext(Site())
        copy_format_1(self.site)
        self.command = [program(), "--home", self.site.home, "user", "list"]

    def test_no_index_file_is_rewritten_and_the_schedule_stays(self):
        def files():
            return {file: file.stat().st_mtime_ns for file in self.site.home.rglob("*.parquet")}

        before = files()
        self.assertEqual(summary(self.site), SUMMARY)
        self.site.add_user(ADMIN, "admin")
        self.site.start()
        reply = self.site.request("GET", "/api/v1/projects/default/models/retail/schedule")
        self.assertEqual(reply.json["schedule"], {"every_seconds": 86400, "offset_seconds": 7200})
        self.assertEqual(files(), before)

    def test_a_kill_during_the_transaction_loses_nothing(self):
        for step in range(12):
            copy_format_1(self.site)
            journal = self.site.home / "catalog.sqlite-journal"
            with subprocess.Popen(self.command, stdout=subprocess.DEVNULL) as process:
                while not journal.exists() and process.poll() is None:
                    pass
                time.sleep(step * step / 10000)
                process.kill()
            self.assertEqual(summary(self.site), SUMMARY)

    def test_processes_that_start_together_migrate_once(self):
        processes = [subprocess.Popen(self.command, stdout=subprocess.DEVNULL) for _ in range(4)]
        self.assertEqual([process.wait() for process in processes], [0] * 4)
        self.assertEqual(summary(self.site), SUMMARY)
