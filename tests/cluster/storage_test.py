"""Sources and index files on S3."""

import gzip
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster.proxy import Rewriter, UploadSpoiler
from tests.cluster.support import QUERIES, TOTAL, ClusterTest, answers, slow, store
from tests.safety.support import write_parquet
from tools.server import eventually, program


class StorageTest(ClusterTest):
    def index_files(self):
        return {url for url in store().files(self.storage) if "/_catalog/" not in url}

    def assert_only_live_files_stay(self, node):
        def live_and_stored():
            return json.loads(node.run("verify", "--format", "json"))["files"], len(self.index_files())

        eventually(lambda: len(set(live_and_stored())) == 1, 30)

    def test_new_rows_are_answered_at_once_and_replaced_files_go_after_a_while(self):
        node = self.node()
        node.build(self.definition)
        first = self.index_files()
        self.add_sales(2400, 3000)
        answer = json.loads(node.run("query", "--format", "json", TOTAL))
        self.assertEqual((answer["stats"]["served_by"], answer["rows"][0][0]), ("mixed", 3000))
        node.run("build")
        self.assert_right(node)
        self.assertLess(first, self.index_files())
        self.assertEqual(list(node.home.rglob("*.parquet")), [])
        self.assert_only_live_files_stay(self.node(KYANITE_GRACE_SECONDS="1"))
        self.assert_right(self.node())

    def test_folders_globs_and_formats_are_read_as_on_a_disk(self):
        files = {
            "hive/region=EU/a.csv.gz": gzip.compress(b"\xef\xbb\xbfid;name\r\n1;x\r\n"),
            "hive/region=US/b [1].csv.gz": gzip.compress(b"id;name\n2;y\n"),
            "hive/_SUCCESS": b"done",
            "json/2024/01/a.jsonl": b'{"id": 3}\n',
            "json/b.jsonl": b'{"id": 4}\n',
            "json/notes.txt": b"not data",
            "delta/_delta_log/0.json": b"{}",
            "delta/a.parquet": b"PAR1",
        }
        for name, content in files.items():
            store().put(f"{self.source}/{name}", content)
        tables = "tables: [{{name: a, path: '{0}/hive/'}}, {{name: b, path: '{0}/json/**/*.jsonl'}}]"
        node = self.applied(self.node(), tables.format(self.source))
        queries = ["SELECT id, name, region FROM a ORDER BY id", "SELECT sum(id) FROM b"]
        self.assertEqual(answers(node, queries, "source"), [[[1, "x", "EU"], [2, "y", "US"]], [[7]]])
        for path, message in {"delta": "Delta Lake", "delta/*.parquet": "Delta Lake", "none": "No file found"}.items():
            node.write("bad.yaml", f"tables: [{{name: c, path: '{self.source}/{path}'}}]")
            self.assertIn(message, self.refusal(node, "apply", "bad.yaml"))

    def test_an_object_that_is_replaced_during_a_query_fails_it(self):
        url = f"{self.source}/notes/1.csv"
        store().put(url, b"note\n" + (b"a" * 99 + b"\n") * 100_000)
        node = self.applied(self.embedded(), f"tables: [{{name: notes, path: '{url}'}}]")
        command = [program(), "--home", node.home, "query", "--format", "csv", "FROM notes"]
        with subprocess.Popen(command, env=node.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as query:
            assert query.stdout
            query.stdout.readline()  # It now waits for its rows to be taken.
            store().put(url, b"note\n" + (b"b" * 99 + b"\n") * 100_000)
            self.assertIn(b"changed during the query", query.communicate()[1])
        self.assertEqual(query.returncode, 1)

    def test_an_object_that_is_replaced_within_a_second_by_one_of_its_size_has_changed(self):
        url = f"{self.source}/prices/1.csv"
        stopped_clock = {
            rb"(?<=<LastModified>)[-\dT:]{19}": b"2024-03-09T12:00:00",
            rb"(?<=Last-Modified: )[^\r]{29}": b"Sat, 09 Mar 2024 12:00:00 GMT",
        }
        relay = self.enterContext(Rewriter(store().port, replies=stopped_clock))
        for path in (url, f"{self.source}/prices"):
            with self.subTest(path):
                store().put(url, b"city,n\nGraz,1\n")
                node = self.node(KYANITE_CATALOG="", KYANITE_STORAGE="", **store().settings(relay.port))
                node.build(
                    f"tables: [{{name: prices, path: '{path}'}}]\n"
                    "models: [{name: m, fact: prices, dimensions: [city], measures: {total: sum(n)}}]"
                )
                node.run("status", "--check")
                store().put(url, b"city,n\nGraz,7\n")
                self.assertEqual(answers(node, ["SELECT sum(n) FROM prices"], "auto"), [[[7]]])
                node.run("build")
                self.assertEqual(answers(node, ["SELECT sum(n) FROM prices"]), [[[7]]])

    def test_leftovers_markers_and_folders_above_the_table_add_nothing(self):
        files = {"city=Graz/1.csv": b"n\n1\n", "city=Graz_$folder$": b"", "_temporary/city=Graz/2.csv": b"n\n10\n"}
        for name, content in files.items():
            store().put(f"{self.source}/stage=test/t/{name}", content)
        tables = "tables: [{{name: a, path: '{0}'}}, {{name: b, path: '{0}/**/*.csv'}}]"
        node = self.applied(self.node(), tables.format(f"{self.source}/stage=test/t"))
        self.assertEqual(answers(node, ["FROM a", "FROM b"], "source"), [[[1, "Graz"]]] * 2)

    def test_lake_tables_are_refused_from_above_and_below(self):
        file = self.embedded().folder / "1.parquet"
        write_parquet(file, "SELECT 1 AS n")
        data = file.read_bytes()
        for kind, log in {"Delta": "_delta_log/0.json", "Iceberg": "metadata/v1.metadata.json"}.items():
            store().put(f"{self.source}/{kind.lower()}/t/{log}", b"{}")
            store().put(f"{self.source}/{kind.lower()}/t/data/1.parquet", data)
            for path in ("*/data/*.parquet", "t/data"):
                with self.subTest(kind=kind, path=path):
                    node = self.embedded()
                    node.write("lake.yaml", f"tables: [{{name: t, path: '{self.source}/{kind.lower()}/{path}'}}]")
                    self.assertIn(kind, self.refusal(node, "apply", "lake.yaml"))

    def test_init_takes_urls(self):
        node = self.node()
        node.build(node.run("init", self.source))
        self.assertEqual(answers(node, ["SELECT count(*) FROM sales"]), [[[2400]]])

    def test_a_url_with_credentials_or_options_is_refused_and_the_history_lacks_them(self):
        node = self.node()
        node.build(self.definition)
        secret = self.source.replace("s3://", "s3://key:top/secret@") + "/shops.parquet"
        self.assertIn("neither credentials nor options", self.refusal(node, "init", secret))
        self.assertIn("neither credentials nor options", self.refusal(node, "init", "s3://bucket?region=x/a.csv"))
        self.assertIn("neither credentials nor options", self.refusal(node, "query", f"FROM '{secret}'"))
        history = node.run("history", "--format", "json")
        self.assertIn(self.source + "/shops.parquet", history)
        self.assertNotIn("secret", history)

    def test_in_a_folder_that_nodes_share_files_outlast_the_grace_time(self):
        shared = Path(self.enterContext(tempfile.TemporaryDirectory()))
        node = self.node(KYANITE_STORAGE=str(shared))
        node.build(self.definition)
        first = set(shared.rglob("*.parquet"))
        node.run("refresh", "retail")
        self.assertLess(first, set(shared.rglob("*.parquet")))
        hasty = self.node(KYANITE_STORAGE=str(shared), KYANITE_GRACE_SECONDS="1")
        live = json.loads(node.run("verify", "--format", "json"))["files"]
        eventually(lambda: hasty.run("verify") and len(list(shared.rglob("*.parquet"))) == live, 30)
        self.assert_right(hasty)

    def test_a_listing_of_several_pages_is_whole(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: store().put(f"{self.source}/many/{n}.csv", b"n\n%d\n" % n), range(1100)))
        self.assertEqual(
            answers(self.node(), [f"SELECT count(*) FROM glob('{self.source}/many/*')"], "auto"), [[[1100]]]
        )

    def test_the_disk_cache_serves_is_bounded_and_is_not_trusted(self):
        node = self.node()
        node.build(self.definition)
        expected = answers(node, QUERIES)
        for cached in (node.home / "cache").iterdir():
            cached.write_bytes(bytes(cached.stat().st_size))
        self.assertEqual(answers(node, QUERIES), expected)

        small = self.node(KYANITE_CACHE_SIZE="40KB")
        self.assertEqual(answers(small, QUERIES), expected)
        kept, whole = (sum(file.stat().st_size for file in (site.home / "cache").iterdir()) for site in (small, node))
        self.assertTrue(0 < kept <= 40_000 < whole, (kept, whole))

        store().delete(self.storage)
        self.assertEqual(answers(node, QUERIES), expected)

    def test_a_damaged_object_is_refused_and_then_repaired(self):
        self.node().build(self.definition)
        for url in self.index_files():
            if "dictionary" not in url and "snapshot" not in url and "values" not in url:
                store().put(url, bytes(len(store().get(url))))
        node = self.node()
        self.assertIn("Run `kyanite build` to repair it", self.refusal(node, "query", "--route", "cube", TOTAL))
        hasty = self.node(KYANITE_GRACE_SECONDS="1")
        for _ in range(2):  # Collecting garbage keeps the marks that the repair goes by.
            self.refusal(hasty, "verify")
            time.sleep(2)
        node.run("build")
        self.assert_right(node)

    def test_uploads_that_are_cut_are_repeated(self):
        with UploadSpoiler(store().port, passes=5, cuts=3) as spoiler:
            self.node(**store().settings(spoiler.port)).build(self.definition)
            self.assertTrue(spoiler.spoiled.is_set())
        self.assert_right(self.node())

    def test_an_upload_that_is_abandoned_half_way_changes_nothing(self):
        node = self.node(KYANITE_LEASE_SECONDS="2", KYANITE_GRACE_SECONDS="1")
        node.build(self.definition)
        with UploadSpoiler(store().port, passes=12, cuts=100, stalls=True) as spoiler:
            environment = node.environment | store().settings(spoiler.port)
            with subprocess.Popen([program(), "refresh", "retail"], cwd=node.folder, env=environment) as refresh:
                self.assertTrue(spoiler.spoiled.wait(120))
                refresh.kill()
        some = min(self.index_files())
        store().put(some.rpartition("/")[0] + "/half.parquet", store().get(some)[:100])  # As some stores leave it.
        self.assert_right(self.node())
        eventually(lambda: "ERROR" in node.run("jobs"))
        node.run("resume", "2")
        self.assert_only_live_files_stay(node)
        self.assert_right(self.node())

    @slow
    def test_a_build_and_queries_outlast_five_seconds_without_the_store(self):
        self.add_sales(2400, 300_000)
        node = self.applied(self.node())
        for work in (lambda: node.run("build"), lambda: self.assert_right(self.node())):
            with ThreadPoolExecutor() as pool:
                working = pool.submit(work)
                eventually(self.index_files)
                store().stop()
                time.sleep(5)
                self.assertFalse(working.done())
                store().start()
                working.result()
