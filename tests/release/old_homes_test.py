"""The homes in tests/fixtures, which write_home.py made, still open and answer. Their source files are gone."""

import json
import shutil
import unittest
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tools.paths import ROOT
from tools.server import Site

ROUNDING = 1e-12


class OldHomesTest(unittest.TestCase):
    def homes(self) -> Iterator[tuple[Site, list[Any]]]:
        """A copy of each, whose files have new modification times, with its expected answers."""
        fixtures = sorted(ROOT.glob("tests/fixtures/home-v*"))
        self.assertTrue(fixtures)
        for fixture in fixtures:
            site = self.enterContext(Site())
            shutil.copytree(fixture / "home", site.home, copy_function=shutil.copyfile)
            yield site, [json.loads(line) for line in (fixture / "answers.jsonl").read_text().splitlines()]

    def assert_answers(self, printed: str, case: Any) -> None:
        """The fixture has decimals and dates as text."""
        answer = json.loads(printed, parse_float=Decimal)
        with self.subTest(case["sql"]):
            self.assertEqual(answer["stats"]["served_by"], "cube")
            self.assertTrue(case["rows"])
            for row, expected_row in zip(answer["rows"], case["rows"], strict=True):
                for value, expected in zip(row, expected_row, strict=True):
                    if isinstance(expected, float) or (case["error"] and isinstance(expected, int)):
                        self.assertAlmostEqual(
                            float(value), expected, delta=abs(expected) * (case["error"] or ROUNDING)
                        )
                    else:
                        self.assertEqual(str(value) if isinstance(value, Decimal) else value, expected)

    def test_the_cube_gives_duckdbs_answers(self) -> None:
        for site, cases in self.homes():
            open_cases = [case for case in cases if "user" not in case]
            script = "".join(case["sql"] + ";\n" for case in open_cases)
            printed = site.run("query", "--route", "cube", "--format", "json", stdin=script)
            for line, case in zip(printed.splitlines(), open_cases, strict=True):
                self.assert_answers(line, case)

    def test_an_index_file_with_the_codes_of_every_large_dictionary(self) -> None:
        """Its row i, of 33,000, has the ticket 3 * i and the buyer 'b' || (132999 - i)."""
        site = self.enterContext(Site())
        shutil.copytree(ROOT / "tests/fixtures/stored-codes/home", site.home, copy_function=shutil.copyfile)
        sql = "SELECT ticket, buyer, count(*) FROM sales WHERE ticket = 30 OR buyer = 'b100001' GROUP BY ALL ORDER BY 1"
        answer = json.loads(site.run("query", "--route", "cube", "--format", "json", sql))
        self.assertEqual(answer["rows"], [[30, "b132989", 1], [98994, "b100001", 1]])

    def test_every_file_is_sound_and_every_index_is_still_the_models(self) -> None:
        for site, _ in self.homes():
            report = json.loads(site.run("verify", "--format", "json"))
            self.assertEqual((report["damaged"], report["collected_files"]), ([], 0))
            self.assertEqual(report["files"], len(list(site.home.rglob("*.parquet"))))
            indexes = json.loads(site.run("plan", "retail", "--format", "json"))["indexes"]
            self.assertEqual({index["built"] for index in indexes}, {True})

    def test_segments_and_jobs_keep_their_states(self) -> None:
        for site, _ in self.homes():
            [model] = json.loads(site.run("segments", "--format", "json"))["models"]
            self.assertEqual(len(model["segments"]), 4)
            frozen = [segment["range"] for segment in model["segments"] if segment["state"] == "frozen"]
            self.assertEqual(frozen, ["2024-01-01..2024-02-01"])
            jobs = json.loads(site.run("jobs", "--format", "json"))["jobs"]
            self.assertEqual([job["state"] for job in jobs], ["FINISHED"])

    def test_a_user_keeps_their_password_and_grants(self) -> None:
        for site, cases in self.homes():
            [case] = [case for case in cases if "user" in case]
            name, password = case["user"]
            site.start()
            reply = site.request("POST", "/api/v1/query", {"sql": case["sql"]}, user=(name, password))
            self.assertEqual(reply.status, 200, reply.text)
            self.assert_answers(reply.text, case)
            for closed in ("SELECT note FROM sales", "SELECT name FROM shops"):
                reply = site.request("POST", "/api/v1/query", {"sql": closed}, user=(name, password))
                self.assertEqual(reply.status, 400, reply.text)
            reply = site.request("POST", "/api/v1/query", {"sql": case["sql"]}, user=(name, "wrong"))
            self.assertEqual(reply.status, 401)
