"""Query nodes behind nginx, and job nodes."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

from tests.cluster.proxy import UploadSpoiler
from tests.cluster.support import TOTAL, ClusterTest, answers, on_spark, postgres, slow, store
from tools.cluster import Balancer
from tools.server import ADMIN, eventually

PROJECT = "/api/v1/projects/default"
ANALYST = ("ann", "her password")


class NodesTest(ClusterTest):
    def setUp(self):
        super().setUp()
        self.shell = self.applied(self.node())
        self.shell.add_user(ADMIN, "admin")
        self.query_nodes = [self.started("query", "--no-result-cache") for _ in range(2)]
        ports = [node.http_port for node in self.query_nodes]
        self.front = self.node()
        self.front.http_port = self.enterContext(Balancer(self.front.folder / "nginx", ports)).port

    def started(self, role, *options, **settings):
        node = self.node(**settings)
        node.start("--role", role, "--memory-limit", "1GB", *options)
        return node

    def submit(self, kind="build"):
        reply = self.front.request("POST", f"{PROJECT}/models/retail/{kind}", {})
        self.assertEqual(reply.status, 202, reply.text)
        return reply.json["id"]

    def job(self, number):
        return self.front.request("GET", f"{PROJECT}/jobs/{number}").json

    def await_finish(self, number):
        eventually(lambda: self.job(number)["state"] not in ("PENDING", "RUNNING"), 300)
        self.assertEqual(self.job(number)["state"], "FINISHED", self.job(number))

    def ask(self, site, user=ADMIN):
        return site.request("POST", "/api/v1/query", {"sql": TOTAL}, user=user)

    @contextmanager
    def under_load(self):
        """Every query that goes through nginx meanwhile must get the right answer."""
        expected = self.ask(self.front).json["rows"]
        done = threading.Event()
        replies = []

        def client():
            while not done.is_set():
                replies.append(self.ask(self.front))

        def await_more():
            wanted = len(replies) + 50
            eventually(lambda: len(replies) > wanted)

        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(client) for _ in range(4)]
            try:
                await_more()
                yield
                await_more()
            finally:
                done.set()
        for one in clients:
            one.result()
        self.assertEqual([reply.text for reply in replies if reply.status != 200 or reply.json["rows"] != expected], [])

    def test_a_job_waits_for_a_job_node_and_every_node_sees_its_segments_and_new_rights(self):
        number = self.submit()
        for node in self.query_nodes:
            self.assertEqual(self.ask(node).json["stats"]["served_by"], "source")
        self.assertEqual(self.job(number)["state"], "PENDING")
        worker = self.started("job")
        self.assertEqual((worker.request("GET", "/health").status, self.ask(worker).status), (200, 404))
        self.await_finish(number)
        for node in self.query_nodes:
            self.assertEqual(self.ask(node).json["stats"]["served_by"], "cube")

        self.shell.add_user(ANALYST, "analyst")
        for change, is_allowed in (("grant", True), ("revoke", False)):
            self.shell.run("user", change, ANALYST[0])
            for node in self.query_nodes:
                self.assertEqual(self.ask(node, ANALYST).status == 200, is_allowed)
        eventually(lambda: len(json.loads(self.shell.run("history", "--format", "json"))["queries"]) >= 6)

    def test_a_query_node_that_is_killed_under_load_costs_no_answer(self):
        self.shell.run("build")
        with self.under_load():
            self.query_nodes[0].kill()

    def test_queries_and_a_job_outlast_a_restart_of_postgresql(self):
        self.add_sales(2400, 100_000)
        self.shell.run("build")
        self.started("job")
        with self.under_load():
            number = self.submit("refresh")
            eventually(lambda: self.job(number)["state"] == "RUNNING")
            postgres().stop()
            time.sleep(2)
            postgres().start()
            self.await_finish(number)
        self.assert_right(self.shell)

    def test_the_job_of_a_node_that_is_killed_passes_to_another(self):
        with UploadSpoiler(store().port, passes=30, cuts=100, stalls=True) as spoiler:
            doomed = self.started("job", KYANITE_LEASE_SECONDS="2", **store().settings(spoiler.port))
            number = self.submit()
            self.assertTrue(spoiler.spoiled.wait(120))
            doomed.kill()
        self.started("job")
        self.await_finish(number)
        self.assertIn("Its node has died", str(self.job(number)["log"]))
        self.assert_right(self.shell)

    def test_a_node_that_wakes_after_its_lease_ran_out_publishes_nothing(self):
        self.add_sales(2400, 100_000)
        sleeper = self.started("job", KYANITE_LEASE_SECONDS="2")
        number = self.submit()
        eventually(lambda: len(store().files(self.storage)) > 1)
        with psycopg.connect(self.settings["KYANITE_CATALOG"]) as catalog:
            catalog.execute("LOCK kyanite.format, kyanite_leases.leases")  # So that it sleeps outside a transaction.
            sleeper.process.send_signal(signal.SIGSTOP)
            self.addCleanup(sleeper.process.send_signal, signal.SIGCONT)
            catalog.execute("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted OR locktype = 'advisory'")
            catalog.commit()
            catalog.autocommit = True
            eventually(lambda: catalog.execute("SELECT max(ends_at) < now() FROM kyanite_leases.leases").fetchone()[0])
            before = catalog.execute("SELECT changes FROM kyanite.version").fetchall()
            sleeper.process.send_signal(signal.SIGCONT)
            eventually(lambda: f"job {number} " in sleeper.log())
            self.assertIn("lost its lease", sleeper.log())
            self.assertEqual(catalog.execute("SELECT changes FROM kyanite.version").fetchall(), before)
        self.assertEqual(self.front.request("POST", f"{PROJECT}/jobs/{number}/resume", {}).status, 202)
        self.await_finish(number)
        self.assert_right(self.shell)

    @slow
    def test_a_job_node_that_is_killed_takes_its_spark_application_along(self):
        doomed = self.started("job", *on_spark(), KYANITE_LEASE_SECONDS="5")
        number = self.submit()
        eventually(lambda: "making dictionaries" in str(self.job(number)["steps"]), 300)
        doomed.kill()
        self.started("job", *on_spark())  # Its application gets no core while the first one lives.
        self.await_finish(number)
        self.assertEqual(answers(self.shell, [TOTAL]), answers(self.shell, [TOTAL], "source"))
