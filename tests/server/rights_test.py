"""Grants fail closed when what they name changes, and a history and tokens belong to one user."""

import json
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.server.postgres_site import connect
from tools.server import ADMIN, Site, eventually

ANN = ("ann", "ann's password")
BOB = ("bob o'neil", "bob's password")
TABLES = "tables: [{name: sales, path: sales}, {name: staff, path: staff.csv}]\n"
MODEL = "models: [{name: retail, fact: sales, dimensions: [shop], measures: {total: sum(n)}}]\n"
TOTAL = "SELECT sum(n) FROM sales"
ENTITLED = "shop IN (SELECT shop FROM staff WHERE login = current_user)"
CARD = "4000-1234"
PROJECT = {"project": "default"}


class RightsCase(unittest.TestCase):
    """The server starts with the first request, and so sees at once the files that were written before it."""

    def setUp(self):
        self.site = self.enterContext(Site())
        self.write_sales("shop,card,n")
        self.site.write("staff.csv", "login,shop\nann,1\nbob o'neil,2\n")
        self.site.build(TABLES + MODEL)
        self.site.add_user(ADMIN, "admin")
        self.site.add_user(ANN, "analyst")

    def write_sales(self, header):
        self.site.write("sales/1.csv", f"{header}\n1,{CARD},1\n2,{CARD},10\n3,{CARD},100\n")

    def apply(self, text, *options):
        self.site.write("kyanite.yaml", text)
        self.site.run("apply", "kyanite.yaml", *options)

    def grant(self, *options, user=ANN):
        self.site.run("user", "grant", user[0], *options)

    def request(self, method, path, body=None, **options):
        if not self.site.process:
            self.site.start("--freshness", "0.05")
        return self.site.request(method, "/api/v1" + path, body, **options)

    def call(self, method, path, body=None, **options):
        reply = self.request(method, path, body, **options)
        self.assertEqual(reply.status, 200, reply.text)
        return reply.json

    def ask(self, sql, user=ANN):
        return self.request("POST", "/query", {"sql": sql}, user=user)

    def rows(self, sql, user=ANN):
        return self.call("POST", "/query", {"sql": sql}, user=user)["rows"]

    def assert_closed(self, table):
        """To ann, and not because the table is broken."""
        self.rows(f"FROM {table}", ADMIN)
        for sql in (f"FROM {table}", f"SELECT count(*) FROM {table}"):
            reply = self.ask(sql)
            self.assertIn(reply.status, (400, 403, 404), reply.text)
            self.assertNotIn(CARD, reply.text)


class ExplainTest(RightsCase):
    def test_an_admin_learns_why_a_user_misses_the_cube(self):
        self.grant("--table", "sales", "--where", "card IS NULL")
        self.assertNotIn("card", self.call("POST", "/explain", {"sql": TOTAL}, user=ANN)["reason"])
        self.assertEqual(json.loads(self.site.run("explain", TOTAL, "--format", "json"))["served_by"], "cube")
        for_ann = json.loads(self.site.run("explain", TOTAL, "--user", "ann", "--format", "json"))
        self.assertEqual(for_ann["served_by"], "source")
        self.assertIn("card", for_ann["reason"])


class FilterColumnsTest(RightsCase):
    def test_a_new_file_has_the_column_under_another_name(self):
        self.grant("--table", "sales", "--where", "card IS NULL")
        self.site.write("sales/2.csv", f"shop,card_number,n\n4,{CARD},1000\n")
        self.assert_closed("sales")

    def test_the_other_table_gains_a_column_that_takes_a_name_over(self):
        self.site.write("staff.csv", "login,store\nann,1\n")
        self.apply(TABLES + MODEL)
        self.grant("--table", "sales", "--where", "shop > 0 AND EXISTS (FROM staff WHERE store = shop)")
        self.site.write("staff.csv", "login,store,shop\nann,1,1\n")
        self.assert_closed("sales")

    def test_the_grant_of_a_dropped_table_is_revoked(self):
        self.grant()
        self.grant("--table", "staff", "--where", "shop = 1")
        self.site.run("drop", "staff")
        self.site.run("user", "revoke", "ann", "--table", "staff")
        self.assertEqual(self.rows(TOTAL), [[111]])


class HiddenColumnsTest(RightsCase):
    def setUp(self):
        super().setUp()
        self.grant("--table", "sales", "--hide", "card")

    def test_the_hidden_column_is_renamed_in_the_files(self):
        self.write_sales("shop,card_number,n")
        self.assert_closed("sales")
        self.apply(TABLES + MODEL)
        self.assert_closed("sales")
        self.grant("--table", "sales", "--hide", "card_number", "--replace")
        self.assertEqual(self.rows("FROM sales WHERE shop = 1"), [[1, 1]])

    def test_it_is_renamed_while_the_server_runs(self):
        self.assertEqual(self.rows("FROM sales WHERE shop = 1"), [[1, 1]])
        self.write_sales("shop,card_number,n")
        eventually(lambda: self.ask("SELECT card_number FROM sales", ADMIN).status == 200, 30)
        self.assert_closed("sales")

    def test_it_is_renamed_by_the_definition(self):
        self.apply(TABLES.replace("path: sales", "path: sales, renamed: {card: card_number}") + MODEL)
        self.assert_closed("sales")

    def test_only_a_new_file_has_it_under_another_name(self):
        self.site.write("sales/2.csv", f"shop,card_number,n\n4,{CARD},1000\n")
        self.assertEqual(self.rows("FROM sales WHERE shop = 4"), [[4, 1000]])
        for sql in ("SELECT card_number FROM sales", "SELECT sales FROM sales", "DESCRIBE sales", "SUMMARIZE sales"):
            self.assertNotIn(CARD, self.ask(sql).text)
        self.assertNotIn("card", json.dumps(self.call("GET", "/projects/default/schema", user=ANN)))

    def test_a_new_column_is_shown_once_the_grant_is_revoked_and_given_again(self):
        self.site.write("sales/2.csv", f"shop,card,n,tip\n4,{CARD},1000,5\n")
        self.assertEqual(self.rows("FROM sales WHERE shop = 4"), [[4, 1000]])
        self.apply(TABLES + MODEL)
        self.grant("--table", "staff")  # Another grant of hers does not renew this one.
        self.assertEqual(self.rows("FROM sales WHERE shop = 4"), [[4, 1000]])
        self.site.run("user", "revoke", "ann", "--table", "sales")
        self.grant("--table", "sales", "--hide", "card")
        self.assertEqual(self.rows("FROM sales WHERE shop = 4"), [[4, 1000, 5]])

    def test_hiding_one_more_column_opens_none(self):
        self.site.write("sales/2.csv", f"shop,card_number,n\n4,{CARD},1000\n")
        self.apply(TABLES + MODEL)
        self.grant("--table", "sales", "--hide", "n", "--hide", "card")
        self.assertEqual(self.rows("FROM sales WHERE shop = 4"), [[4]])

    def test_a_second_grant_lifts_a_limit_only_when_it_is_told_to(self):
        with self.assertRaisesRegex(RuntimeError, "exited with 1: .*--replace"):
            self.grant("--table", "sales", "--where", "shop = 1")
        self.assertNotIn(CARD, self.ask("FROM sales").text)
        self.grant("--table", "sales", "--where", "shop = 1", "--replace")
        self.assertEqual(self.rows("FROM sales"), [[1, CARD, 1]])

    def test_saving_the_same_grants_over_rest_shows_no_new_column(self):
        self.site.write("sales/2.csv", f"shop,card_number,n\n4,{CARD},1000\n")
        self.apply(TABLES + MODEL)
        grants = self.call("GET", "/users/ann")["grants"]
        self.call("PUT", "/users/ann/grants", {"grants": [*grants, {"project": "default", "table": "staff"}]})
        self.assertNotIn(CARD, self.ask("FROM sales").text)


class RowFiltersTest(RightsCase):
    def assert_only_her_shop_or_closed(self):
        reply = self.ask(TOTAL)
        if reply.status == 200:
            self.assertEqual(reply.json["rows"], [[1]])
        else:
            self.assert_closed("sales")

    def test_current_user_is_the_login_on_every_protocol(self):
        self.site.add_user(BOB, "analyst")
        for user in (ANN, BOB):
            self.grant("--table", "sales", "--where", ENTITLED, user=user)
        for user, total in [(ANN, 1), (BOB, 10), (("ANN", ANN[1]), 1)]:  # No cache may confuse two users' answers.
            with self.subTest(user[0]):
                self.assertEqual(self.rows(TOTAL, user), [[total]])
                kylin = self.site.request("POST", "/kylin/api/query", {"sql": TOTAL, "project": "default"}, user=user)
                self.assertEqual(kylin.json["results"], [[str(total)]])
                with connect(self.site, user) as connection:
                    self.assertEqual(connection.execute(TOTAL).fetchall(), [(total,)])

    def test_a_condition_on_the_login_alone(self):
        self.grant("--table", "sales", "--where", "shop = 1 OR current_user <> 'ann'")
        self.assertEqual(self.rows(TOTAL), [[1]])

    def test_other_names_for_the_login_open_nothing(self):
        for name in ("CURRENT_USER", "current_user()", "session_user", "user"):
            with self.subTest(name):
                with suppress(RuntimeError):
                    self.grant("--table", "sales", "--where", f"shop = 1 OR {name} <> 'ann'")
                self.assert_only_her_shop_or_closed()

    def test_the_words_in_a_text_are_not_replaced(self):
        self.grant("--table", "sales", "--where", "shop = length('current_user') - 11")
        self.assertEqual(self.rows(TOTAL), [[1]])

    def test_changed_entitlements_hold(self):
        self.grant("--table", "sales", "--where", ENTITLED)
        self.assertEqual(self.rows(TOTAL), [[1]])
        self.site.write("staff.csv", "login,shop\nann,3\n")
        eventually(lambda: self.rows(TOTAL) == [[100]], 30)

    def test_the_other_table_loses_the_column_that_the_filter_reads(self):
        """`shop` in the subquery would then be that of `sales`, which is always equal to itself."""
        self.grant("--table", "sales", "--where", "shop IN (SELECT shop FROM staff WHERE login = 'ann')")
        self.site.write("staff.csv", "login,branch\nann,1\n")
        self.assert_closed("sales")
        self.apply(TABLES + MODEL)
        self.assert_closed("sales")

    def test_the_other_table_gains_a_column_that_captures_a_name(self):
        self.site.write("staff.csv", "login,branch\nann,1\n")
        self.grant("--table", "sales", "--where", "EXISTS (FROM staff WHERE login = 'ann' AND branch = shop)")
        self.site.write("staff.csv", "login,branch,shop\nann,1,1\n")
        self.assert_only_her_shop_or_closed()

    def test_the_other_table_is_dropped(self):
        self.grant("--table", "sales", "--where", "shop IN (SELECT shop FROM staff WHERE login = 'ann')")
        self.site.run("drop", "staff")
        self.assert_closed("sales")

    def test_a_query_cannot_stand_in_for_the_other_table(self):
        self.grant("--table", "sales", "--where", "shop IN (SELECT shop FROM staff WHERE login = 'ann')")
        self.assertEqual(self.rows(f"WITH staff AS (SELECT 'ann' AS login, 3 AS shop) {TOTAL}"), [[1]])

    def test_a_column_that_the_filter_does_not_read_may_change(self):
        self.grant("--table", "sales", "--where", "shop = 1")
        self.write_sales("shop,card_number,n")
        self.assertEqual(self.rows(TOTAL), [[1]])


class ProjectGrantTest(RightsCase):
    """Ann may read the project, but of `sales` only her shop."""

    def setUp(self):
        super().setUp()
        self.grant()
        self.grant("--table", "sales", "--where", "shop = 1")

    def put(self, *grants, **keys):
        return self.request("PUT", "/users/ann/grants", {"grants": grants, **keys})

    def closed_tables(self):
        return [grant["table"] for grant in self.call("GET", "/users/ann")["grants"] if grant["closed"]]

    def test_the_table_is_renamed(self):
        self.apply(TABLES.replace("name: sales", "name: orders"), "--prune")
        self.assert_closed("orders")
        self.assertEqual(self.rows("SELECT count(*) FROM staff"), [[2]])

    def test_its_files_get_a_second_table(self):
        self.apply("tables: [{name: archive.sales, path: sales}]")
        self.assert_closed("archive.sales")
        self.grant("--table", "archive.sales")
        self.assertEqual(self.rows("SELECT sum(n) FROM archive.sales"), [[111]])

    def test_without_limited_grants_the_project_covers_new_tables(self):
        self.site.add_user(BOB, "analyst")
        self.grant(user=BOB)
        self.apply("tables: [{name: orders, path: sales}]")
        self.assertEqual(self.rows("SELECT sum(n) FROM orders", BOB), [[111]])

    def test_the_table_is_dropped_and_defined_again(self):
        self.apply("tables: [{name: staff, path: staff.csv}]", "--prune")
        self.apply(TABLES)
        reply = self.ask(TOTAL)
        self.assertTrue(reply.status != 200 or reply.json["rows"] == [[1]], reply.text)

    def test_revoking_the_table_closes_it(self):
        self.site.run("user", "revoke", "ann", "--table", "sales")
        self.assert_closed("sales")
        self.assertEqual(self.closed_tables(), ["sales"])
        self.assertEqual(self.rows("SELECT count(*) FROM staff"), [[2]])
        self.assertNotIn("sales", self.ask("SHOW TABLES").text)
        self.grant("--table", "sales")
        self.assertEqual(self.rows(TOTAL), [[111]])

    def test_leaving_its_grant_out_over_rest_closes_it(self):
        for _ in range(2):  # The second time, it is the closed grant that is left out.
            self.assertEqual(self.put(PROJECT).status, 200)
            self.assert_closed("sales")
            self.assertEqual(self.closed_tables(), ["sales"])
        self.put(PROJECT, PROJECT | {"table": "sales"})
        self.assertEqual((self.rows(TOTAL), self.closed_tables()), ([[111]], []))

    def test_a_table_can_be_closed_outright(self):
        self.assertEqual(self.put(PROJECT, PROJECT | {"table": "staff", "closed": True}).status, 200)
        self.assert_closed("staff")

    def test_two_grants_of_one_table_are_refused(self):
        limited = PROJECT | {"table": "sales", "row_filter": "shop = 1"}
        for table in ("sales", "SALES"):
            reply = self.put(limited, PROJECT | {"table": table})
            self.assertEqual(reply.status, 400, reply.text)
        self.assertEqual(self.rows(TOTAL), [[1]])

    def test_a_save_from_an_old_revision_brings_no_grant_back(self):
        before = self.call("GET", "/users/ann")
        self.site.run("user", "revoke", "ann")
        self.assertEqual(self.put(*before["grants"], revision=before["revision"]).status, 409)
        self.assert_closed("staff")
        current = self.call("GET", "/users/ann")["revision"]
        self.assertEqual(self.put(*before["grants"], revision=current).status, 200)
        self.assertEqual(self.rows(TOTAL), [[1]])


class StatementsTest(RightsCase):
    def test_a_changed_grant_fails_no_statement(self):
        def limit_to(shop):
            grant = {"project": "default", "table": "sales", "row_filter": f"shop = {shop}"}
            self.call("PUT", "/users/ann/grants", {"grants": [grant]})

        def ask_until(done, prepare):
            with connect(self.site, ANN) as connection:
                while not done.is_set():
                    totals.append(connection.execute(f"{TOTAL} WHERE n < %s", [1000], prepare=prepare).fetchone()[0])

        limit_to(1)
        totals, done = [], threading.Event()
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(ask_until, done, prepare) for prepare in (False, True)]
            try:
                for number in range(30):
                    limit_to(1 + number % 2)
                    wanted = len(totals) + 4
                    eventually(lambda wanted=wanted: len(totals) > wanted or any(one.done() for one in clients))
            finally:
                done.set()
        for client in clients:
            client.result()
        self.assertEqual(set(totals), {1, 10})

    def test_functions_are_allowed_by_a_list(self):
        self.grant()
        usual = "SELECT upper('a'), round(2.5), year(DATE '2024-03-09'), list_sum([1, 2]), median(n) FROM sales"
        self.assertEqual(self.rows(usual), [["A", 3, 2024, 3, 10]])
        for call in ("vector_type(n)", "current_connection_id()", "current_transaction_id()", "getenv('HOME')"):
            with self.subTest(call):
                reply = self.ask(f"SELECT {call} FROM sales")
                self.assertIn(reply.status, (400, 403), reply.text)
                self.assertIn(call.partition("(")[0], reply.text)


class IdentityTest(RightsCase):
    def history(self, user):
        return self.call("GET", "/projects/default/history", user=user)["queries"]

    def status_with(self, token):
        return self.request("GET", "/me", user=None, headers={"Authorization": f"Bearer {token}"}).status

    def new_token(self, name):
        token = self.call("POST", f"/users/{name}/tokens", {})["secret"]
        self.assertEqual(self.status_with(token), 200)
        return token

    def test_a_new_user_does_not_inherit_the_history_of_the_name(self):
        self.grant()
        self.assertIn(CARD, self.ask("SELECT card::INTEGER FROM sales").text)
        self.site.run("user", "remove", "ann")
        self.site.add_user(ANN, "analyst")
        self.grant("--table", "sales", "--hide", "card")
        self.rows(TOTAL)
        self.assertEqual([record["sql"] for record in self.history(ANN)], [TOTAL])
        self.assertEqual(self.call("GET", "/projects/default/history/summary", user=ANN)["total"]["queries"], 1)
        self.assertEqual([record["user"] for record in self.history(ADMIN)], ["ann", "ann"])

    def test_a_user_keeps_the_history_through_a_new_password(self):
        self.grant()
        self.rows(TOTAL)
        self.call("PATCH", "/users/ann", {"password": "another"})
        self.assertEqual([record["sql"] for record in self.history(("ann", "another"))], [TOTAL])

    def test_a_record_says_whether_its_sql_was_cut(self):
        self.rows("SELECT '\u2026' -- \u2026", ADMIN)
        self.rows(f"{TOTAL} {' ' * 20_000} WHERE shop = 1", ADMIN)
        self.assertEqual([record["truncated"] for record in self.history(ADMIN)], [True, False])

    def test_a_new_password_ends_that_users_tokens(self):
        others = self.new_token("admin")
        own = {"password": "third", "old_password": "second"}
        for label, change in {
            "on the command line": lambda: self.site.run("user", "change", "ann", "--password-stdin", stdin="first\n"),
            "by an admin": lambda: self.call("PATCH", "/users/ann", {"password": "second"}),
            "by herself": lambda: self.call("PATCH", "/users/ann", own, user=("ann", "second")),
        }.items():
            with self.subTest(label):
                token = self.new_token("ann")
                change()
                self.assertEqual([self.status_with(token), self.status_with(others)], [401, 200])

    def test_a_new_role_leaves_them(self):
        token = self.new_token("ann")
        self.call("PATCH", "/users/ann", {"role": "admin"})
        self.assertEqual(self.status_with(token), 200)
