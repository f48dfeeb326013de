"""The catalog on PostgreSQL."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import psycopg

from tests.cluster.support import QUERIES, TOTAL, ClusterTest, answers, postgres, store
from tests.release.upgrade_test import SUMMARY, copy_format_1, summary
from tools.cluster import free_port
from tools.server import ADMIN, program


class CatalogTest(ClusterTest):
    def test_the_engines_own_tests_pass_on_postgresql(self):
        suites = "Jobs.*:Backups.*:Lifecycle.*:Snapshot.*:Segmented.*:ChangingLookup.*:Restricted*"
        done = subprocess.run(
            [program().parent / "tests" / "engine_test", f"--gtest_filter={suites}", "--gtest_brief=1"],
            env=os.environ | {"KYANITE_TEST_SERVER": postgres().url("")},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stdout[-5000:])
        with psycopg.connect(postgres().url()) as server:
            [(databases,)] = server.execute("SELECT count(*) FROM pg_database WHERE datname LIKE 'test%'")
        self.assertGreater(databases, 50)

    def test_a_home_moves_with_its_cubes_users_jobs_and_history(self):
        home = self.embedded()
        home.build(self.definition)
        home.add_user(ADMIN, "admin")
        expected = answers(home, QUERIES)
        home.environment |= self.settings
        self.assertIn("Copied the catalog", home.run("move-home"))
        self.assertIn("has tables or users already", self.refusal(home, "move-home"))

        node = self.node()
        self.assertEqual(len(json.loads(node.run("history", "--format", "json"))["queries"]), len(QUERIES))
        self.assertEqual(answers(node, QUERIES), expected)
        self.assertIn("admin", node.run("user", "list"))
        self.add_sales(2400, 2500)
        self.assertEqual(json.loads(node.run("build", "--format", "json"))["job"], 2)
        self.assert_right(node)

        node.run("backup", "copy")
        restored = self.embedded()
        restored.home = node.folder / "copy"
        self.assert_right(restored)

    def test_format_1_migrates(self):
        node = self.node(KYANITE_STORAGE="")
        copy_format_1(node)
        file = node.home / "catalog.sqlite"
        with closing(sqlite3.connect(file)) as old, psycopg.connect(self.settings["KYANITE_CATALOG"]) as server:
            server.execute(
                "CREATE SCHEMA kyanite; SET search_path = kyanite; CREATE TABLE format AS SELECT 1 AS version"
            )
            for name, create in old.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall():
                server.execute(create)
                with server.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                    for row in old.execute(f"SELECT * FROM {name}"):
                        copy.write_row(row)
        file.unlink()
        self.assertEqual(summary(node), SUMMARY)

    def test_a_catalog_and_a_storage_that_do_not_belong_together_lose_nothing(self):
        node = self.node()
        node.build(self.definition)
        files = store().files(self.storage)
        self.assertIn("are not in", self.refusal(self.node(KYANITE_STORAGE=""), "build"))
        stranger = self.applied(self.node(KYANITE_CATALOG="", KYANITE_GRACE_SECONDS="0"))
        for command in ("build", "verify"):
            self.assertIn("claim-storage", self.refusal(stranger, command))
        self.assertEqual(store().files(self.storage), files)
        self.assert_right(node)

    def test_users_whose_names_differ_in_an_accented_capital_have_their_own_histories(self):
        folding = "TEMPLATE template0 LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8'"  # Its lower() knows É.
        node = self.applied(self.node(KYANITE_CATALOG=postgres().new_database(folding)))
        users = [("Émile", "his password"), ("émile", "another password")]
        for user in users:
            node.add_user(user, "analyst")
            node.run("user", "grant", user[0])
        node.start()
        for user in users:
            node.request("POST", "/api/v1/query", {"sql": f"SELECT '{user[0]}'"}, user=user)
        for user in users:
            history = node.request("GET", "/api/v1/projects/default/history", user=user).json["queries"]
            self.assertEqual([record["sql"] for record in history], [f"SELECT '{user[0]}'"])

    def test_no_secret_is_stored_or_shown(self):
        node = self.node()
        node.build(self.definition)
        answers(node, [TOTAL])
        dump = subprocess.run(["pg_dump", self.settings["KYANITE_CATALOG"]], capture_output=True, text=True).stdout
        self.assertIn(TOTAL, dump)
        url = self.settings["KYANITE_CATALOG"]
        shown = [
            self.refusal(self.node(KYANITE_CATALOG=wrong), "status")
            for wrong in (url + "x", url + "?%", url.replace(f":{postgres().port}/", f":{free_port()}/"))
        ]
        shown.append(self.refusal(self.node(AWS_ACCESS_KEY_ID="other"), "build"))
        for text in [dump, *shown]:
            self.assertNotIn(store().secret, text)
            self.assertNotIn(postgres().password, text)
        self.assertIn("does not exist", shown[0])
        self.assertIn("is no URL", shown[1])
        self.assertIn("Connection refused", shown[2])
