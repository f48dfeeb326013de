"""What all protocols share: users, rights, limits, the cache, the history, jobs and stopping. Asked over REST."""

import base64
import json
import re
import socket
import sqlite3
import time
import unittest
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from tools.server import ADMIN, HOST, Site, basic, eventually

DEFINITION = """
tables: [{name: sales, path: sales/*.csv}, {name: notes, path: notes.csv}]
models: [{name: retail, fact: sales, dimensions: [country], measures: {revenue: sum(price)}}]
"""
TOTAL = "SELECT sum(price) FROM sales"
ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1"
ENDLESS_ON_SOURCE = "SELECT count(*) FROM notes, range(1000000000000000) WHERE hash(range, note) = 1"
HEAVY = "SELECT count(*) FROM range(20000000)"
ANN = ("ann", "ann's password")


class ServerCase(unittest.TestCase):
    def setUp(self):
        self.site = self.enterContext(Site())
        self.site.write("sales/1.csv", "country,price,cost\nFR,10,1\nDE,200,2\n")
        self.site.write("notes.csv", "note\nhello\n")
        self.site.build(DEFINITION)
        self.site.add_user(ADMIN, "admin")

    def ask(self, sql, user=ADMIN, **options):
        return self.site.request("POST", "/api/v1/query", {"sql": sql, **options}, user=user)

    def rows(self, sql, user=ADMIN):
        reply = self.ask(sql, user)
        self.assertEqual(reply.status, 200, reply.text)
        return reply.json["rows"]

    def assert_refused(self, reply, status, words):
        self.assertEqual(reply.status, status, reply.text)
        self.assertIn(words, reply.text)

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (\S+)$", self.site.request("GET", "/metrics").text, re.M)[1])

    def leave_running(self, sql):
        """Returns the connection; closing it abandons the query."""
        connection = self.site.connect()
        self.addCleanup(connection.close)
        connection.request("POST", "/api/v1/query", json.dumps({"sql": sql}), {"Authorization": basic(ADMIN)})
        return connection


class Access(ServerCase):
    def test_a_user_is_needed_and_guessing_is_throttled(self):
        self.site.add_user(ANN, "analyst")
        self.site.start()
        self.assertEqual(self.site.request("GET", "/health", user=None).status, 200)
        for path in ("/metrics", "/api/v1/projects", "/api/v1/nothing", "/kylin/api/projects"):
            self.assertEqual(self.site.request("GET", path, user=None).status, 401, path)
        for header in ("Basic !!!", "Basic " + base64.b64encode(b"admin").decode(), "Bearer x", "Digest", "Basic"):
            reply = self.site.request("GET", "/metrics", user=None, headers={"Authorization": header})
            self.assertEqual(reply.status, 401, header)

        def status(user):
            return self.site.request("GET", "/api/v1/me", user=user).status

        self.assertEqual([status(("ann", "guess")) for _ in range(4)] + [status(ANN)], [401] * 4 + [200])
        with ThreadPoolExecutor(12) as pool:
            self.assertEqual(sorted(pool.map(status, [("ANN", f"g{n}") for n in range(12)])), [401] * 5 + [429] * 7)
        self.assertEqual([status(ANN), status(ADMIN)], [429, 200])

    def test_changes_from_the_command_line_hold_at_once(self):
        self.site.start()
        self.site.add_user(ANN, "analyst")
        self.assert_refused(self.ask(TOTAL, ANN), 404, "not granted")
        self.site.run("user", "grant", "ann")
        self.assertEqual(self.rows(TOTAL, ANN), [[210]])
        self.site.run("user", "grant", "ann", "--table", "sales", "--hide", "cost", "--where", "country = 'FR'")
        self.assertEqual(self.rows(TOTAL, ANN), [[10]])
        self.assertEqual(self.rows(TOTAL), [[210]])
        self.assertEqual(self.rows("FROM sales", ANN), [["FR", 10]])
        with self.assertRaisesRegex(RuntimeError, "no column 'cots'"):
            self.site.run("user", "grant", "ann", "--table", "sales", "--hide", "cots", "--replace")

        bearer = {"Authorization": "Bearer " + self.site.run("user", "add-token", "ann").strip()}
        self.assertEqual(self.site.request("GET", "/api/v1/me", user=None, headers=bearer).json["name"], "ann")
        token = json.loads(self.site.run("user", "list", "--format", "json"))["users"][1]["tokens"][0]["id"]
        self.site.run("user", "remove-token", "ann", token)
        self.assertEqual(self.site.request("GET", "/api/v1/me", user=None, headers=bearer).status, 401)
        self.site.run("user", "change", "ann", "--password-stdin", stdin="another\r\n")
        self.assertEqual([self.ask(TOTAL, ANN).status, self.ask(TOTAL, ("ann", "another")).status], [401, 200])
        with self.assertRaisesRegex(RuntimeError, "only admin"):
            self.site.run("user", "remove", "admin")

    def test_another_site_cannot_use_the_browsers_credentials(self):
        self.site.start()
        login = self.site.request("POST", "/api/v1/login", {"name": ADMIN[0], "password": ADMIN[1]}, user=None)
        cookie = {"Cookie": "a=b; " + login.headers["Set-Cookie"].split(";")[0]}
        own = {"X-Requested-With": "test", "Origin": f"http://{HOST}:{self.site.http_port}"}
        for user, headers, status in (
            (None, cookie, 403),
            (None, cookie | own, 200),
            (None, cookie | own | {"Origin": "http://elsewhere.test"}, 403),
            (ADMIN, {"Sec-Fetch-Site": "same-site"}, 403),
            (ADMIN, cookie, 200),
        ):
            reply = self.site.request("POST", "/api/v1/query", {"sql": TOTAL}, user=user, headers=headers)
            self.assertEqual(reply.status, status, headers)

    def test_tls_is_then_required_and_a_leaving_client_is_noticed(self):
        self.site.start(*self.site.make_certificate())
        self.assertEqual(self.rows(TOTAL), [[210]])
        connection = self.leave_running(ENDLESS)
        eventually(lambda: self.metric("kyanite_queries_running") == 1)
        connection.close()
        eventually(lambda: self.metric("kyanite_queries_running") == 0)
        self.site.tls = None
        self.assertRaises(OSError, self.site.request, "GET", "/health")


class Limits(ServerCase):
    def test_sizes(self):
        self.site.start("--max-rows", "5")
        self.assert_refused(self.ask("FROM range(1000000000000)"), 400, "more rows than the limit of 5")
        self.assertEqual(len(self.rows("FROM range(5)")), 5)
        cut = self.ask("FROM range(1000000000000)", limit=2).json
        self.assertEqual((cut["rows"], cut["truncated"]), ([[0], [1]], True))
        self.assert_refused(self.ask("SELECT 1" + " " * 2**20), 400, "the limit is 1,048,576")
        self.assert_refused(self.ask("SELECT " + "(" * 201 + "1" + ")" * 201), 400, "more than 200 deep")
        self.assertEqual(self.ask("SELECT 1" + "+1" * 100_000).status, 400)
        self.assert_refused(self.ask(" UNION ".join(["SELECT 1"] * 2000)), 400, "more than 1,000 of UNION")
        with socket.create_connection((HOST, self.site.http_port)) as raw:
            raw.sendall(b"POST /api/v1/query HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n\r\n")
            self.assertIn(b" 413 ", raw.recv(1000))

    def test_time(self):
        self.site.start("--query-timeout", "0.3", "--slow-query", "0.1")
        self.assert_refused(self.ask(ENDLESS + " /* \nforged */"), 504, "time limit of 0.3 s")
        self.assertRegex(self.site.log(), r"slow query: \d+ ms, route error, user admin, .*\\nforged")

    def test_connections(self):
        self.site.start("--max-connections", "1")
        with socket.create_connection((HOST, self.site.http_port)):
            self.assert_refused(self.site.request("GET", "/health"), 503, "limit of 1 connections")
        eventually(lambda: self.site.request("GET", "/health").status == 200)

    def count_queries(self):
        return self.metric("kyanite_queries_running") + self.metric("kyanite_queries_waiting")

    def leave_running_until_one_waits(self, sql):
        connections = []
        while self.metric("kyanite_queries_waiting") == 0:
            self.assertLess(len(connections), 10)
            connections.append(self.leave_running(sql))
            eventually(lambda: self.count_queries() == len(connections))
            time.sleep(0.3)  # By then it has left the quick lane.
        return connections

    def abandon(self, connections):
        for connection in connections:
            connection.close()
        eventually(lambda: self.count_queries() == 0)

    def test_slow_queries_do_not_hold_up_quick_ones_and_end_with_their_clients(self):
        self.site.start("--threads", "2", "--max-queued", "4", "--no-result-cache")
        self.assertEqual(self.rows(TOTAL), [[210]])
        connections = self.leave_running_until_one_waits(ENDLESS_ON_SOURCE)
        # Under a sanitizer it may take so long to plan that it enters the heavy lane without asking.
        refused = eventually(lambda: (reply := self.ask(HEAVY)).status != 200 and reply, 30)
        self.assert_refused(refused, 503, "1 heavy queries are waiting")
        self.assertEqual(self.rows(TOTAL), [[210]])
        self.assertEqual(self.rows("FROM notes"), [["hello"]])
        self.assertEqual(self.count_queries(), len(connections))
        self.abandon(connections)
        self.assertEqual(self.rows(HEAVY), [[20_000_000]])

    def test_one_users_slow_queries_hold_up_none_of_another(self):
        self.site.add_user(ANN, "admin")
        self.site.start("--threads", "1", "--no-result-cache")
        self.assertEqual(self.rows(TOTAL, ANN), [[210]])
        reads_little = "SELECT count(*) FROM range(1000000) a(i), range(1000000) b(j) WHERE hash(i, j) = 1"
        for slow in (ENDLESS, reads_little):
            with self.subTest(slow), ThreadPoolExecutor(2) as pool:
                connections = self.leave_running_until_one_waits(slow)
                asked = {sql: pool.submit(self.rows, sql, ANN) for sql in (TOTAL, HEAVY)}
                wait(asked.values(), timeout=30)
                held_up = [sql for sql, answer in asked.items() if not answer.done()]
                self.abandon(connections)
                self.assertEqual(held_up, [])
                self.assertEqual([answer.result() for answer in asked.values()], [[[210]], [[20_000_000]]])

    def test_the_time_limit_holds_while_the_catalog_is_locked(self):
        self.site.start("--query-timeout", "1", "--no-result-cache")
        eventually(lambda: self.ask(TOTAL).status == 200)
        with ThreadPoolExecutor(3) as pool, closing(sqlite3.connect(self.site.home / "catalog.sqlite")) as other:
            other.execute("BEGIN EXCLUSIVE")
            self.assertEqual(self.ask(TOTAL).json["rows"], [[210]])  # Nothing has changed yet.
            other.execute("PRAGMA locking_mode = EXCLUSIVE")  # The lock outlasts the commit.
            other.execute("UPDATE version SET changes = changes + 1")
            other.commit()
            asked = [pool.submit(self.ask, TOTAL) for _ in range(3)]
            self.assertEqual(len(wait(asked, timeout=15).not_done), 0)
        for reply in asked:
            self.assert_refused(reply.result(), 504, "time limit of 1 s")
        self.assertEqual(eventually(lambda: self.ask(TOTAL).json.get("rows")), [[210]])

    def test_queries_that_cannot_be_interrupted_hold_up_only_their_user(self):
        self.site.add_user(ANN, "admin")
        self.site.start("--threads", "1", "--query-timeout", "2", "--no-result-cache")
        self.addCleanup(self.kill_server)
        eventually(lambda: self.ask(TOTAL).status == 200)

        def is_refused():
            if self.metric("kyanite_queries_running") < 2:
                self.leave_running("SELECT levenshtein(repeat('a', 1000000), repeat('b', 1000000))")
            return "cannot be interrupted" in self.ask(TOTAL).text

        eventually(is_refused)
        eventually(lambda: self.ask("SELECT count(*) FROM sales", ANN).status == 200)

    def kill_server(self):
        process, self.site.process = self.site.process, None
        self.assertIsNone(process.poll())
        process.kill()
        process.communicate()

    def test_a_port_in_use_and_a_clean_stop(self):
        self.site.start()
        with self.assertRaisesRegex(RuntimeError, "already in use"):
            self.site.run("serve", "--http-port", str(self.site.http_port), "--pg-port", "0")
        connection = self.leave_running(ENDLESS)
        eventually(lambda: self.metric("kyanite_queries_running") == 1)
        self.site.stop()
        self.assertIn("stopping", connection.getresponse().read().decode())
        self.assertIn("stopping", json.loads(self.site.run("history", "--format", "json"))["queries"][0]["reason"])


class Data(ServerCase):
    def test_the_cache_follows_files_and_builds(self):
        self.site.start("--freshness", "0.05")
        self.assertEqual([self.ask(TOTAL).json["cached"] for _ in range(2)], [False, True])
        self.assertEqual([self.ask("SELECT now()").json["cached"] for _ in range(2)], [False, False])
        self.site.write("sales/2.csv", "country,price,cost\nFR,3000,3\n")
        eventually(lambda: self.rows(TOTAL) == [[3210]])
        self.assertEqual(self.ask(TOTAL).json["stats"]["served_by"], "mixed")
        self.site.run("build")
        answer = self.ask(TOTAL).json
        self.assertEqual((answer["rows"], answer["stats"]["served_by"]), ([[3210]], "cube"))
        self.assertGreaterEqual(self.metric("kyanite_result_cache_hits_total"), 1)

    def test_without_the_cache(self):
        self.site.start("--no-result-cache")
        self.assertEqual([self.ask(TOTAL).json["cached"] for _ in range(2)], [False, False])

    def test_the_history_holds_the_server_and_the_command_line(self):
        self.site.start()
        self.site.run("query", "FROM notes")
        self.ask("SELECT sum(price) FROM sales WHERE country = ?", parameters=["F'R"])
        self.ask("SELECT nothing")
        records = self.site.request("GET", "/api/v1/projects/default/history").json["queries"]
        self.assertEqual(
            [(record["channel"], record["route"]) for record in records],
            [("rest", "error"), ("rest", "cube"), ("cli", "source")],
        )
        self.assertIn("'F''R'", records[1]["sql"])
        self.assertIn("no model", records[2]["reason"])

    def test_a_schedule_builds_while_queries_run(self):
        self.site.start("--freshness", "0.05", "--no-result-cache")
        schedule = self.site.request("PUT", "/api/v1/projects/default/models/retail/schedule", {"every_seconds": 1})
        self.assertEqual(schedule.status, 200, schedule.text)
        self.site.write("sales/2.csv", "country,price,cost\nFR,3000,3\n")

        def follow(_):
            seen = []
            while not seen or seen[-1] != (3210, "cube"):
                answer = self.ask(TOTAL).json
                seen.append((answer["rows"][0][0], answer["stats"]["served_by"]))
                self.assertLess(len(seen), 5000)
                time.sleep(0.01)
            return {total for total, _ in seen}

        with ThreadPoolExecutor(6) as pool:
            self.assertLessEqual(set().union(*pool.map(follow, range(6))), {210, 3210})
