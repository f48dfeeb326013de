"""What depends on the process's memory limit. A build with a sanitizer does not enforce that, and skips this module."""

import contextlib
import json
import re
import time
import unittest
from pathlib import Path
from typing import Any

import psycopg

from tests.safety.support import SafetyCase, definition
from tests.server.postgres_site import connect, fill
from tools.server import ADMIN, Reply, Site, basic, eventually

LIMIT = 300_000_000
OUT_OF_MEMORY = r"more memory than the limit of 300(\.0)? MB.*--memory-limit|Out of Memory"


class ServerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.site = self.enterContext(Site())
        fill(self.site)

    def start(self, *options: str) -> None:
        self.site.start("--memory-limit", "300MB", "--threads", "2", "--no-result-cache", *options)

    def ask(self, sql: str) -> Reply:
        return self.site.request("POST", "/api/v1/query", {"sql": sql})

    def assert_unharmed(self) -> None:
        """The server answers, and has never held much more than its limit."""
        reply = self.ask("SELECT sum(n) FROM sales")
        self.assertEqual(reply.status, 200, reply.text)
        self.assertEqual(reply.json["rows"], [[499_500]])
        assert self.site.process
        [peak] = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self.site.process.pid}/status").read_text())
        self.assertLess(int(peak) * 1024, 1.5 * LIMIT)

    def assert_too_large(self, sql: str) -> None:
        """On both ports."""
        reply = self.ask(sql)
        self.assertEqual(reply.status, 400, reply.text[:1000])
        self.assertRegex(reply.text, OUT_OF_MEMORY)
        with connect(self.site) as connection:
            self.assertRaisesRegex(psycopg.Error, OUT_OF_MEMORY, connection.execute, sql)
            self.assertEqual(connection.execute("SELECT 1").fetchall(), [(1,)])

    def test_aggregates_that_keep_too_many_values(self) -> None:
        self.start()
        self.assert_too_large("SELECT median(i) FROM range(500000000) t(i)")
        self.assert_too_large("SELECT len(list(i)) FROM range(1000000000) t(i)")
        self.assert_unharmed()

    def test_one_value_that_is_too_large(self) -> None:
        self.start()
        self.assert_too_large("SELECT repeat('x', 2000000000)")
        self.assert_too_large("SELECT md5(repeat(city, 200000000)) FROM eu.shops")
        self.assert_unharmed()

    def test_a_plan_that_takes_too_long(self) -> None:
        self.start("--query-timeout", "1")
        joins = " ".join(f"JOIN sales t{n} ON t{n}.n = t{n - 1}.n" for n in range(1, 201))
        reply = self.ask(f"SELECT count(*) FROM sales t0 {joins}")
        self.assertIn(reply.status, (400, 504), reply.text)
        self.assertRegex(reply.text, f"time limit of 1 s|{OUT_OF_MEMORY}")
        self.assert_unharmed()

    def test_a_buffered_export_is_what_fails(self) -> None:
        self.start()
        with connect(self.site) as connection:
            connection.execute("DECLARE c CURSOR WITH HOLD FOR SELECT i FROM range(500000) t(i) ORDER BY hash(i)")
            body = {"sql": "SELECT i, i + 1, i + 2, i + 3 FROM range(40000000) t(i)", "format": "csv", "limit": 10**8}
            self.assertRegex(self.site.request("POST", "/api/v1/query", body).text, OUT_OF_MEMORY)
            self.assertEqual(connection.execute("MOVE ALL c").statusmessage, "MOVE 500000")
        self.assert_unharmed()

    def test_idle_cursors_give_way(self) -> None:
        self.start()
        join = """SELECT i, m FROM range(3000000) a(i)
                  JOIN (SELECT r, md5(r::VARCHAR) AS m FROM range(300000) t(r)) ON i % 300000 = r"""
        with connect(self.site) as connection:
            for number in range(6):
                with contextlib.suppress(psycopg.Error):  # The last may not fit.
                    connection.execute(f"DECLARE c{number} NO SCROLL CURSOR WITH HOLD FOR {join}")
            distinct = "SELECT count(DISTINCT md5(i::VARCHAR)) FROM range(600000) t(i)"
            eventually(lambda: self.ask(distinct).json.get("rows") == [[600_000]])

    def test_waiting_for_a_steady_reader_is_not_timed(self) -> None:
        self.start("--query-timeout", "2")
        client = self.site.connect()
        self.addCleanup(client.close)
        body = json.dumps({"sql": "SELECT repeat('x', 99) FROM range(400000)", "format": "csv"})
        client.request("POST", "/api/v1/query", body, {"Authorization": basic(ADMIN)})
        lines = 0
        with client.getresponse() as reply:
            while piece := reply.read(100_000):
                lines += piece.count(b"\n")
                time.sleep(0.01)
        self.assertEqual(lines, 400_001)

    def test_readers_that_stall_hold_little(self) -> None:
        self.start()
        large = "SELECT i, repeat('x', 100) || i FROM range(100000000) t(i)"
        replies = []
        for form in ("json", "csv") * 2:
            client = self.site.connect()
            self.addCleanup(client.close)
            body = json.dumps({"sql": large, "format": form})
            client.request("POST", "/api/v1/query", body, {"Authorization": basic(ADMIN)})
            replies.append(self.enterContext(client.getresponse()))
        streams = []
        for _ in range(4):
            connection = connect(self.site)
            self.addCleanup(connection.close)
            connection.pgconn.send_query(large.encode())
            connection.pgconn.set_single_row_mode()
            streams.append(connection.pgconn)
        self.assertEqual([reply.status for reply in replies], [200] * 4)
        for stream in streams:
            first = stream.get_result()
            assert first
            self.assertEqual(first.get_value(0, 0), b"0", first.error_message)

        eventually(lambda: "\nkyanite_queries_running 0\n" in self.site.request("GET", "/metrics").text)
        self.assert_unharmed()
        for reply in replies:  # More than the sockets hold, so its query has gone on.
            self.assertEqual(len(reply.read(20_000_000)), 20_000_000)


class CommandLineTest(SafetyCase):
    def limited(self, sql: str) -> Any:
        options = ["--route", "cube", "--format", "json", "--memory-limit", "150MB", "--threads", "2"]
        return json.loads(self.succeed("query", *options, sql).stdout)

    def assert_same_rows(self, rows: list[Any], expected: list[Any]) -> None:
        """In any order. Only a few of those that differ are shown."""
        found, wanted = set(map(tuple, rows)), set(map(tuple, expected))
        self.assertEqual((len(rows), [*found - wanted][:5], [*wanted - found][:5]), (len(expected), [], []))

    def test_groups_that_do_not_fit_are_spilled_and_the_index_is_read_once(self) -> None:
        # Each month has values of its own, and shares most groups with the others.
        weights = "[NULL, '0', '-1.5', '1e300', 'nan', 'inf', '-inf', '0.1', '2', '3']"
        self.parquet(
            "sales/1.parquet",
            f"""SELECT DATE '2024-01-01' + 31 * m::INTEGER AS day, nullif('tag ' || g // 100, 'tag 700') AS tag,
                       nullif(g % 10, 3) AS shop, {weights}[g // 10 % 10 + 1]::DOUBLE AS weight, 3 * g + m AS n
                FROM (SELECT m, i + 20000 * m AS g FROM range(3) months(m), range(300000) t(i))""",
        )
        measures = "total: sum(n), least: min(n), most: max(n), square: sum(n * n), twice: sum(2 * n)"
        model = "dimensions: [day, tag, shop, weight], partition: {column: day, every: month}"
        self.apply(definition(model=model, measures=measures))
        select = "SELECT tag, shop, weight, sum(n), count(*), min(n), max(n), sum(n * n), sum(2 * n) FROM sales"
        for label, rest, count in [
            ("one segment", "WHERE day < '2024-02-01' GROUP BY ALL", 300_000),
            ("three segments", "GROUP BY ALL", 340_000),
            ("the top", "GROUP BY ALL ORDER BY sum(n) DESC LIMIT 7", 7),
        ]:
            with self.subTest(label):
                answer = self.limited(f"{select} {rest}")
                self.assertEqual(len(answer["rows"]), count)
                self.assert_same_rows(answer["rows"], self.answer(f"{select} {rest}", "source")["rows"])
                cells = 300_000 if label == "one segment" else 900_000
                self.assertEqual(answer["stats"]["rows_scanned"], cells)

    def write_snowflake(self, join: str, more_buyers: str = "") -> None:
        """Only `buyers` is large. At each step some keys are NULL, and some match nothing."""
        self.parquet(
            "sales/1.parquet", "SELECT i % 4 AS shop, nullif(i * 37, 74) AS buyer, i AS n FROM range(20000) t(i)"
        )
        self.parquet("shops.parquet", "SELECT i AS id, 'shop ' || i AS name FROM range(3) t(i)")
        self.parquet(
            "buyers.parquet",
            f"""SELECT i AS id, 'the buyer with the number ' || i AS name, nullif(i % 5, 0) AS tier,
                       nullif(i % 7, 1) AS town
                FROM range(600000) t(i) {more_buyers}""",
        )
        self.parquet("towns.parquet", "SELECT i AS id, 'town ' || i AS name FROM range(6) t(i)")
        self.write(
            "kyanite.yaml",
            f"""
            tables:
              - {{name: sales, path: sales}}
              - {{name: shops, path: shops.parquet}}
              - {{name: buyers, path: buyers.parquet}}
              - {{name: towns, path: towns.parquet}}
            models:
              - name: retail
                fact: sales
                joins:
                  - {{table: shops, type: {join}, condition: sales.shop = shops.id}}
                  - {{table: buyers, type: {join}, condition: sales.buyer = buyers.id}}
                  - {{table: towns, type: {join}, condition: buyers.town = towns.id}}
                dimensions: [shops.name, buyers.name, buyers.tier, towns.name]
                measures: {{total: sum(n)}}
            """,
        )
        self.succeed("apply", "kyanite.yaml")

    def test_a_lookup_that_does_not_fit_is_joined_all_the_same(self) -> None:
        for join in ("inner", "left"):
            with self.case(join):
                self.write_snowflake(join)
                self.succeed("build", "--memory-limit", "130MB", "--threads", "2")
                star = f"""sales {join} JOIN shops ON shop = shops.id {join} JOIN buyers ON buyer = buyers.id
                           {join} JOIN towns ON town = towns.id"""
                matched = [i for i in range(600_000 // 37 + 1) if i % 4 < 3 and i != 2 and i * 37 % 7 not in (1, 6)]
                kept = matched if join == "inner" else range(20_000)
                self.assert_rows(f"SELECT count(*), sum(n) FROM {star}", [(len(kept), sum(kept))], "cube")
                sql = f"SELECT shops.name, buyers.name, tier, towns.name, sum(n) FROM {star} GROUP BY ALL"
                self.assert_same_rows(self.answer(sql, "cube")["rows"], self.answer(sql, "source")["rows"])
                # The cube must know that its inner joins have dropped rows.
                self.assert_rows("SELECT count(*) FROM sales", [(20_000,)])

    def test_a_repeated_key_is_refused_in_a_lookup_that_does_not_fit(self) -> None:
        self.write_snowflake("left", "UNION ALL SELECT 599992, 'a namesake', 1, 2")
        message = self.refusal("build", "--memory-limit", "130MB", "--threads", "2")
        self.assert_names(message, "not unique", "buyers", 599992)
