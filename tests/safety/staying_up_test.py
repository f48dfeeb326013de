"""The cube goes on answering what it rightly can while models are edited and lookups change."""

import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.safety.support import SafetyCase, definition
from tools.server import ADMIN, eventually

HEADER = "day,shop,n,note\n"
MONTHLY = "dimensions: [day, shop], partition: {column: day, every: month}"
TOTAL = "SELECT sum(n) FROM sales"
BY_CITY = "SELECT city, sum(n) FROM sales LEFT JOIN shops ON shop = id GROUP BY 1"
STAR = """
tables: [{name: sales, path: sales}, {name: shops, path: shops}]
models:
  - name: retail
    fact: sales
    joins: [{table: shops, type: left, condition: shop = shops.id}]
    dimensions: [shop, city]
    measures: {total: sum(n)}
    partition: {column: day, every: month}
"""


class TwoMonthsCase(SafetyCase):
    def setUp(self):
        super().setUp()
        self.write("sales/january.csv", HEADER + "2024-01-05,1,1,7\n2024-01-06,3,2,x\n")
        self.write("sales/february.csv", HEADER + "2024-02-05,2,10,8\n")

    def edit(self, text):
        self.write("kyanite.yaml", text)
        self.succeed("apply", "kyanite.yaml")

    def build(self):
        return json.loads(self.succeed("build", "--format", "json").stdout)


class EditedTest(TwoMonthsCase):
    def setUp(self):
        super().setUp()
        self.apply(definition(model=MONTHLY))

    def test_old_indexes_answer_until_a_new_measure_is_built_and_after_a_failed_build(self):
        self.edit(definition(model=MONTHLY, measures="total: sum(n), notes: sum(note::INTEGER)"))
        self.assert_rows(TOTAL, [(13,)], "cube")
        self.refusal("build")
        self.assert_rows(TOTAL, [(13,)], "cube")
        self.edit(definition(model=MONTHLY, measures="total: sum(n), most: max(n)"))
        self.assert_follows("SELECT sum(n), max(n) FROM sales", [(13, 10)])

    def test_a_measure_that_keeps_its_name_has_its_new_meaning(self):
        self.edit(definition(model=MONTHLY, measures="total: sum(n * 2)"))
        self.assert_follows("SELECT sum(n * 2) FROM sales", [(26,)])
        self.assert_rows(TOTAL, [(13,)])

    def test_the_former_model_answers_until_another_partition_is_built_and_sees_new_files(self):
        self.edit(definition(model=MONTHLY.replace("month", "year")))
        self.assert_rows(TOTAL, [(13,)], "cube")
        self.write("sales/march.csv", HEADER + "2024-03-05,2,100,9\n")
        self.assert_follows(TOTAL, [(113,)])

    def test_only_a_computed_column_that_is_used_asks_for_a_build(self):
        self.edit(definition("path: sales, computed_columns: {more: n + 1}", MONTHLY))
        self.assertTrue(self.build()["was_fresh"])
        for added in (1, 2):
            self.edit(definition(f"path: sales, computed_columns: {{more: n + {added}}}", MONTHLY, "total: sum(more)"))
            self.assert_follows("SELECT sum(more) FROM sales", [(13 + 3 * added,)])

    def test_an_archived_segment_keeps_what_it_has(self):
        self.succeed("freeze", "retail", "--to", "2024-02-01")
        self.move("sales/january.csv", "archive/january.csv")
        self.edit(definition(model=MONTHLY, measures="total: sum(n), most: max(n)"))
        self.assert_follows(TOTAL, [(13,)])
        self.assert_rows("SELECT max(n) FROM sales WHERE day >= '2024-02-01'", [(10,)], "cube")
        self.refusal("query", "SELECT max(n) FROM sales")
        self.edit(definition(model=MONTHLY))
        self.assert_follows(TOTAL, [(13,)])

    def test_an_archived_segment_that_gives_up_a_measure_keeps_the_others(self):
        self.apply(definition(model=MONTHLY, measures="total: sum(n), most: max(n)"))
        self.succeed("freeze", "retail", "--to", "2024-02-01")
        self.move("sales/january.csv", "archive/january.csv")
        self.assert_names(self.apply_refusal(definition(model=MONTHLY)), "--allow-data-loss")
        self.apply(definition(model=MONTHLY), "--allow-data-loss")
        self.assert_rows(TOTAL, [(13,)], "cube")

    def test_a_retired_index_that_is_the_last_copy_of_its_rows_is_guarded(self):
        self.apply(definition(model=MONTHLY, measures="total: sum(n), most: max(n)"))
        self.succeed("freeze", "retail", "--to", "2024-02-01")
        self.edit(definition(model=MONTHLY))
        self.move("sales/january.csv", "archive/january.csv")
        self.assert_names(self.apply_refusal(definition(model=MONTHLY.replace("day, shop", "day"))), "january.csv")
        self.assert_follows(TOTAL, [(13,)])


class ChangingLookupTest(TwoMonthsCase):
    def setUp(self):
        super().setUp()
        self.write("shops/1.csv", "id,city,phone\n1,Lyon,11\n2,Oslo,22\n")
        self.apply(STAR)

    def test_rows_that_no_old_fact_matches_leave_old_segments_alone(self):
        self.write("shops/2.csv", "id,city,phone\n4,Rome,44\n")
        self.write("sales/march.csv", HEADER + "2024-03-05,4,100,9\n")
        expected = [("Lyon", 1), ("Oslo", 10), ("Rome", 100), (None, 2)]
        self.assertEqual(self.answer(BY_CITY)["stats"]["served_by"], "mixed")
        self.assert_rows(BY_CITY, expected)
        self.assertEqual(self.build()["files_read"], 1)
        self.assert_rows(BY_CITY, expected, "cube")

    def test_a_row_that_an_old_fact_matches_is_seen(self):
        self.write("shops/2.csv", "id,city,phone\n3,Bern,33\n")
        self.assert_follows(BY_CITY, [("Lyon", 1), ("Oslo", 10), ("Bern", 2)])

    def test_a_key_that_comes_twice_repeats_its_facts(self):
        self.write("shops/2.csv", "id,city,phone\n2,Bern,33\n")
        self.assert_never_wrong(BY_CITY, [("Lyon", 1), ("Oslo", 10), ("Bern", 10), (None, 2)])

    def test_a_change_affects_only_the_queries_that_see_it(self):
        self.write("shops/1.csv", "id,city,phone\n1,Nice,11\n2,Oslo,22\n")
        self.assert_rows(TOTAL, [(13,)], "cube")
        self.assert_follows(BY_CITY, [("Nice", 1), ("Oslo", 10), (None, 2)])
        self.write("shops/1.csv", "id,city,phone\n1,Nice,99\n2,Oslo,22\n")
        self.assert_rows(BY_CITY, [("Nice", 1), ("Oslo", 10), (None, 2)], "cube")
        self.assert_follows(BY_CITY.replace("city", "phone"), [(99, 1), (22, 10), (None, 2)])


class ServedTest(TwoMonthsCase):
    def setUp(self):
        super().setUp()
        self.apply(definition(model=MONTHLY))
        self.site.add_user(ADMIN, "admin")

    def ask(self, sql, user=ADMIN):
        return self.site.request("POST", "/api/v1/query", {"sql": sql}, user=user)

    def test_another_models_build_drops_no_result(self):
        self.write("stock/1.csv", "item,n\na,1\n")
        self.apply(
            definition(model=MONTHLY)
            .replace("sales", "stock")
            .replace("retail", "store")
            .replace(MONTHLY, "dimensions: [item]")
        )
        self.site.start()
        stock = "SELECT sum(n) FROM stock"
        self.assertEqual([self.ask(sql).json["rows"] for sql in (TOTAL, stock)], [[[13]], [[1]]])
        self.write("stock/2.csv", "item,n\nb,2\n")
        self.succeed("build", "store")
        self.assertEqual(self.ask(stock).json["rows"], [[3]])
        self.assertTrue(self.ask(TOTAL).json["cached"])

    def test_files_that_come_and_go_fail_no_query(self):
        self.site.start("--no-result-cache")
        done = threading.Event()

        def flicker():
            while not done.wait(0.003):
                self.write("sales/march.csv", HEADER + "2024-03-05,2,100,9\n")
                done.wait(0.02)
                self.path("sales/march.csv").unlink()

        with ThreadPoolExecutor() as pool:
            flickering = pool.submit(flicker)
            try:
                replies = [self.ask(sql) for _ in range(100) for sql in (TOTAL, TOTAL + " WHERE note <> ''")]
            finally:
                done.set()
            flickering.result()
        for reply in replies:
            self.assertEqual(reply.status, 200, reply.text)
            self.assertIn(reply.json["rows"], ([[13]], [[113]]))

    def test_a_restored_catalog_takes_a_later_users_rights_away(self):
        catalog = self.site.home / "catalog.sqlite"
        shutil.copy(catalog, self.path("dump"))
        self.site.start()
        for number, restore in enumerate((restore_in_place, replace_file)):
            user = (f"ann{number}", "a long password")
            self.site.add_user(user, "admin")
            self.assertEqual(self.ask(TOTAL, user).status, 200)
            restore(self.path("dump"), catalog)
            self.site.add_user((f"bob{number}", "a long password"), "analyst")  # As many changes as before.
            eventually(lambda user=user: self.ask(TOTAL, user).status == 401, 20)


def restore_in_place(dump, catalog):
    with closing(sqlite3.connect(dump)) as source, closing(sqlite3.connect(catalog)) as target:
        source.backup(target)


def replace_file(dump, catalog):
    shutil.copy(dump, catalog.with_suffix(".new")).replace(catalog)
