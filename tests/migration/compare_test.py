"""Runs `kyanite compare`, with a stand-in for Kylin on this machine that gives the replies which a test sets."""

import json
import os
import subprocess
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer

from tools.server import HOST, Site, basic, program

LOGIN = ("ADMIN", "s3cret@pw/")
SALES = """day,city,price,weight,buyer
2024-01-05,Lyon,10.50,0.1,1
2024-01-06,Lyon,4.50,0.2,2
2024-02-01,Oslo,0.00,,3
2024-02-02,,7.25,1e10,3
"""
DEFINITION = """
tables: [{name: sales, path: sales.csv, columns: {price: "decimal(9,2)"}}]
models:
  - name: m
    fact: sales
    dimensions: [day, city]
    measures: {p: sum(price), w: sum(weight), b: approx_count_distinct(buyer)}
    on_stale: cube
    settings: {approximate: true}
"""
BY_CITY = "SELECT city, sum(price) FROM sales GROUP BY 1"


def answer(types, *rows):
    return {"columnMetas": [{"label": "C", "columnTypeName": name} for name in types.split()], "results": rows}


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, body))
        status, reply = self.server.replies[body["sql"]] if self.headers["Authorization"] == basic(LOGIN) else (401, {})
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class CompareTest(unittest.TestCase):
    def setUp(self):
        self.site = self.enterContext(Site())
        self.site.write("sales.csv", SALES)
        self.site.build(DEFINITION)
        self.kylin = self.enterContext(HTTPServer((HOST, 0), StandIn))
        self.kylin.requests, self.kylin.replies = [], {}
        threading.Thread(target=self.kylin.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.kylin.shutdown)
        self.address = f"{HOST}:{self.kylin.server_port}"

    def run_compare(self, queries, *options, login=LOGIN):
        self.site.write("queries.sql", "".join(f"{sql};\n" for sql in queries))
        environment = {**os.environ, "KYLIN_USER": login[0], "KYLIN_PASSWORD": login[1]}
        command = [program(), "compare", "queries.sql", "--home", self.site.home, *options]
        done = subprocess.run(
            command, cwd=self.site.folder, env=environment, capture_output=True, text=True, check=False
        )
        self.assertNotIn("s3cret", done.stdout + done.stderr)
        return done

    def against_kylin(self, replies):
        """Each query's report."""
        self.kylin.replies = {
            sql: reply if isinstance(reply, tuple) else (200, reply) for sql, reply in replies.items()
        }
        done = self.run_compare(replies, "--kylin", f"http://{self.address}/shop", "--format", "json")
        queries = json.loads(done.stdout)["queries"]
        self.assertEqual(done.returncode, int(any(query["answers"] in ("different", "failed") for query in queries)))
        return queries

    def test_reports_the_cubes_share_and_the_times(self):
        queries = [BY_CITY, "SELECT max(price) FROM sales"]
        done = self.run_compare(queries, "--format", "json")
        report = json.loads(done.stdout)
        self.assertEqual(done.returncode, 0)
        self.assertEqual(
            [(query["line"], query["answers"], query["served_by"], query["rows"]) for query in report["queries"]],
            [(1, "same", "cube", 3), (2, "same", "source", 1)],
        )
        self.assertEqual(report["summary"]["cube_share"], 0.5)
        self.assertGreater(report["summary"]["source_ms"], 0)
        text = self.run_compare(queries).stdout
        self.assertIn("The cube serves 1 of 2 (50%)", text)
        self.assertIn("max(price) is not one of its measures", text)

    def test_a_stale_cube_differs_from_the_source(self):
        self.site.write("sales.csv", SALES.replace("4.50", "4.51"))
        done = self.run_compare([BY_CITY])
        self.assertEqual(done.returncode, 1)
        self.assertIn("the cube has (Lyon, 15) and the source (Lyon, 15.01)", done.stdout)

    def test_kylins_spellings_of_the_same_values_agree(self):
        cities = answer("VARCHAR DECIMAL", ["Oslo", "0E-4"], [None, "7.2500"], ["Lyon", "1.5E+1"])
        queries = self.against_kylin(
            {
                BY_CITY: {"code": "000", "data": cities},
                "SELECT city, sum(weight) FROM sales GROUP BY 1": answer(
                    "VARCHAR DOUBLE", [None, "1.0E10"], ["Lyon", "0.3"], ["Oslo", None]
                ),
                "SELECT avg(price), 7 / 2, max(day) > DATE '2024-01-01' FROM sales": answer(
                    "DECIMAL INTEGER BOOLEAN", ["5.563", "3", "TRUE"]
                ),
                "SELECT DISTINCT FLOOR(day TO MONTH) FROM sales": answer("DATE", ["2024-02-01"], ["2024-01-01"]),
                "SELECT TIMESTAMP '2024-01-01 10:00:00.5'": answer("TIMESTAMP", ["2024-01-01 10:00:00.500"]),
            }
        )
        self.assertEqual([(query["answers"], query["details"]) for query in queries], [("same", [])] * 5)
        self.assertGreater(queries[0]["kylin_ms"], 0)
        self.assertEqual(
            {(path, body["project"]) for path, body in self.kylin.requests}, {("/kylin/api/query", "shop")}
        )

    def test_differences_are_shown(self):
        cases = {
            BY_CITY: (answer("VARCHAR DECIMAL", ["Oslo", "15"], [None, "7.25"], ["Lyon", "0"]), "2 of 3 rows differ"),
            "SELECT DISTINCT city FROM sales": (answer("VARCHAR", ["Lyon"], ["Oslo"]), "2 rows, and the source 3"),
            "SELECT max(city) FROM sales WHERE false": (answer("VARCHAR", [""]), "the source (NULL)"),
            "SELECT 9007199254740993": (answer("BIGINT", ["9007199254740992"]), "Kylin has (9007199254740992)"),
            "SELECT sum(weight) FROM sales": (answer("DOUBLE", ["1.00001E10"]), "1 of 1 rows"),
            "SELECT '1.0'": (answer("VARCHAR", ["1"]), "Kylin has (1)"),
            "SELECT 1, 2": (answer("INTEGER", ["1"]), "1 columns"),
            "SELECT 1 LIMIT 1": (answer("INTEGER", ["2"]), "LIMIT may pick other rows"),
        }
        queries = self.against_kylin({sql: reply for sql, (reply, _) in cases.items()})
        for query, (_, detail) in zip(queries, cases.values(), strict=True):
            self.assertEqual(query["answers"], "different", query)
            self.assertIn(detail, " ".join(query["details"]))

    def test_a_sketch_may_be_close(self):
        queries = self.against_kylin(
            {
                "SELECT count(DISTINCT buyer) * 100 FROM sales": answer("BIGINT", ["306"]),
                "SELECT count(DISTINCT buyer) FROM sales": answer("BIGINT", ["4"]),
                "SELECT count(*) * 100 FROM sales": answer("BIGINT", ["401"]),
            }
        )
        self.assertEqual([query["answers"] for query in queries], ["close", "different", "different"])
        self.assertIn("2.00%", queries[0]["details"][0])

    def test_a_failure_does_not_stop_the_rest(self):
        queries = self.against_kylin(
            {
                "SELECT 1": (500, {"code": "999", "data": None, "msg": f"No realization for {LOGIN[1]}\n at org"}),
                "SELECT 2": {"data": {"isException": True, "exceptionMessage": "No model", "results": None}},
                "SELECT 3": (200, b"<html>"),
                "SELECT 4": {**answer("INTEGER", ["4"]), "partial": True},
                "SELECT 5, 5": answer("INTEGER INTEGER", ["5"]),
                "DROP TABLE sales": answer("INTEGER"),
                "SELECT 7": answer("INTEGER", ["7"]),
            }
        )
        self.assertEqual([query["answers"] for query in queries], ["failed"] * 6 + ["same"])
        self.assertEqual(queries[0]["details"], ["Kylin fails: No realization for ***"])
        self.assertEqual(queries[1]["details"], ["Kylin fails: No model"])
        self.assertNotIn("DROP TABLE sales", [body["sql"] for _, body in self.kylin.requests])

    def test_forms_of_the_url(self):
        self.kylin.replies = {"SELECT 1": (200, answer("INTEGER", ["1"]))}
        for url, project in [
            (f"kylin://ADMIN:s3cret%40pw%2F@{self.address}/a?version=v4", "a"),
            (f"jdbc:kylin://ADMIN:s3cret@pw/@{self.address}/kylin_b", "kylin_b"),
            (f"http://ADMIN:s3cret%40pw%2F@{self.address}/kylin/api/", "default"),
        ]:
            done = self.run_compare(["SELECT 1"], "--kylin", url, login=("", ""))
            self.assertEqual((done.returncode, self.kylin.requests[-1][1]["project"]), (0, project), done.stderr)

    def test_refusals_name_the_cause(self):
        def refusal(url, login=LOGIN, queries=("SELECT 1",)):
            done = self.run_compare(queries, "--kylin", url, login=login)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            return done.stderr

        self.assertIn("refuses the login", refusal(f"http://ADMIN:s3cret@{self.address}"))
        self.assertIn("KYLIN_USER", refusal(f"http://{self.address}", login=("", "")))
        self.assertIn("takes a URL", refusal(f"ftp://ADMIN:s3cret@{self.address}"))
        self.assertIn("has no query", refusal(f"http://{self.address}", queries=()))
        self.kylin.shutdown()
        self.kylin.server_close()
        self.assertIn(f"Cannot reach Kylin at http://{self.address}", refusal(f"http://ADMIN:s3cret@{self.address}"))
