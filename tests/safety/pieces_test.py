"""A file is known by its content: what changes no row builds nothing, and what changes one is seen."""

import json
import os
import shutil
import time

from tests.safety.support import SafetyCase, definition

BY_CITY = "SELECT city, sum(n) FROM sales GROUP BY 1"
MONTHLY = "dimensions: [city], partition: {column: day, every: month}"
HEADER = "day,city,n\n"


class PiecesCase(SafetyCase):
    def build(self):
        return json.loads(self.succeed("build", "--format", "json").stdout)

    def status(self):
        return json.loads(self.succeed("status", "--format", "json").stdout)["models"][0]

    def append(self, name, text):
        with self.path(name).open("a") as file:
            file.write(text)


class SameContentTest(PiecesCase):
    def setUp(self):
        super().setUp()
        self.write("sales/a.csv", HEADER + "2024-01-05,Lyon,1\n")
        self.write("sales/b.csv", HEADER + "2024-02-05,Oslo,2\n")
        self.apply(definition(model=MONTHLY))

    def test_touched_written_again_and_moved_files_build_nothing(self):
        built = set(self.site.home.glob("data/*/*.parquet"))
        for change in (
            lambda: os.utime(self.path("sales/a.csv")),
            lambda: self.write("sales/b.csv", self.path("sales/b.csv").read_text()),
            lambda: self.move("sales/a.csv", "sales/2024/january.csv"),
        ):
            change()
            self.assert_rows(BY_CITY, [("Lyon", 1), ("Oslo", 2)], "cube")
            self.assertTrue(self.build()["was_fresh"])
            self.assertEqual(set(self.site.home.glob("data/*/*.parquet")), built)

    def test_a_touched_file_can_be_frozen_and_read_for_a_new_measure(self):
        os.utime(self.path("sales/a.csv"))
        self.succeed("freeze", "retail", "--all")
        os.utime(self.path("sales/a.csv"))
        self.apply(definition(model=MONTHLY, measures="total: sum(n), most: max(n)"))
        self.assert_rows("SELECT max(n) FROM sales", [(2,)], "cube")

    def test_a_copy_counts_twice(self):
        shutil.copy(self.path("sales/a.csv"), self.path("sales/c.csv"))
        self.assert_follows(BY_CITY, [("Lyon", 2), ("Oslo", 2)])
        self.move("sales/c.csv", "sales/d.csv")
        self.path("sales/a.csv").unlink()
        self.assert_follows(BY_CITY, [("Lyon", 1), ("Oslo", 2)])

    def test_a_copied_project_follows_its_own_files(self):
        for name in ("home", "sales"):
            shutil.copytree(self.path(name), self.path(f"copy/{name}"))
        shutil.copy(self.path("kyanite.yaml"), self.path("copy/renamed.yaml"))
        self.write("sales/c.csv", HEADER + "2024-02-06,Oslo,100\n")
        self.site.home = self.path("copy/home")
        self.assert_rows(BY_CITY, [("Lyon", 1), ("Oslo", 2)], "cube")
        self.write("copy/sales/c.csv", HEADER + "2024-02-06,Oslo,10\n")
        self.assert_follows(BY_CITY, [("Lyon", 1), ("Oslo", 12)])

    def test_a_moved_project_keeps_the_rows_of_a_file_whose_last_line_is_being_written(self):
        for name in ("home", "sales", "kyanite.yaml"):
            self.move(name, f"moved/{name}")
        self.site.home = self.path("moved/home")
        self.append("moved/sales/b.csv", "2024-0")
        self.assert_follows(BY_CITY, [("Lyon", 1), ("Oslo", 2)])

    def test_status_names_the_ranges_that_a_new_file_feeds(self):
        self.write("sales/c.csv", HEADER + "2024-02-06,Oslo,10\n2024-03-01,Oslo,20\n")
        states = [segment["state"] for segment in self.status()["segments"]]
        self.assertEqual(states, ["fresh", "behind", "missing"])


class PathValuesTest(PiecesCase):
    def test_a_move_that_changes_a_hive_column_is_a_change(self):
        self.write("sales/city=Lyon/a.csv", "n\n1\n")
        self.write("sales/city=Oslo/b.csv", "n\n2\n")
        self.apply(definition())
        self.move("sales/city=Lyon/a.csv", "sales/city=Oslo/a.csv")
        self.assert_follows(BY_CITY, [("Oslo", 3)])


class AppendedTest(PiecesCase):
    def test_appended_rows_are_read_alone(self):
        for suffix, header, line in (
            ("csv", HEADER, "{},{},{}\n"),
            ("jsonl", "", '{{"day": "{}", "city": "{}", "n": {}}}\n'),
        ):
            with self.case(suffix):
                self.write(f"sales/log.{suffix}", header + line.format("2024-01-05", "Lyon", 1) * 1000)
                self.apply(definition(model=MONTHLY))
                for number in (1, 2):
                    self.append(f"sales/log.{suffix}", line.format("2024-02-05", "Oslo", 2))
                    expected = [("Lyon", 1000), ("Oslo", 2 * number)]
                    self.assert_rows(BY_CITY, expected)
                    self.assertEqual(self.build()["built"], ["2024-02-01..2024-03-01"])
                    self.assert_cube_and_source(BY_CITY, expected)

    def test_a_last_line_that_goes_on_is_read_again(self):
        self.write("sales/log.csv", HEADER + "2024-01-05,Lyon,1")
        self.apply(definition(model=MONTHLY))
        self.append("sales/log.csv", "0\n2024-01-06,Oslo,2\n")
        self.assert_follows(BY_CITY, [("Lyon", 10), ("Oslo", 2)])

    def test_a_file_that_grew_and_changed_is_read_whole(self):
        self.write("sales/log.csv", HEADER + "2024-01-05,Lyon,1\n")
        self.apply(definition(model=MONTHLY))
        self.write("sales/log.csv", HEADER + "2024-01-05,Lyon,5\n2024-01-06,Oslo,2\n")
        self.assert_follows(BY_CITY, [("Lyon", 5), ("Oslo", 2)])


class UnfinishedTest(PiecesCase):
    def test_a_file_that_is_being_written_waits_and_one_that_stays_so_is_an_error(self):
        self.parquet("sales/a.parquet", "SELECT 'Lyon' AS city, 1 AS n")
        self.parquet("b.parquet", "SELECT 'Oslo' AS city, 2 AS n")
        self.apply(definition())
        whole = self.path("b.parquet").read_bytes()
        self.path("sales/b.parquet").write_bytes(whole[:-20])
        self.assert_follows(BY_CITY, [("Lyon", 1)])
        self.assertEqual(self.status()["unfinished_files"], [str(self.path("sales/b.parquet"))])
        os.utime(self.path("sales/b.parquet"), (time.time() - 3600,) * 2)
        self.assert_stopped(BY_CITY, "b.parquet")
        self.path("sales/b.parquet").write_bytes(whole)
        self.assert_follows(BY_CITY, [("Lyon", 1), ("Oslo", 2)])

    def test_a_whole_file_without_a_last_line_feed_does_not_wait_for_another(self):
        self.write("sales/a.csv", HEADER + "2024-01-05,Lyon,1")
        self.apply(definition(model=MONTHLY))
        self.write("sales/b.csv", HEADER + "2024-02-05,Oslo,2")
        self.write("sales/c.csv", HEADER + '2024-03-05,"Ro')
        self.write("sales/d.csv", self.path("sales/a.csv").read_text())
        self.path("sales/a.csv").unlink()
        self.assert_follows(BY_CITY, [("Lyon", 1), ("Oslo", 2)])
