"""PostgreSQL's tables, against that server's own answers."""

import json
import threading

import psycopg

from tests.sources.support import BY_CITY, MODEL, SourceCase, module_folder, start
from tools.cluster import Postgres
from tools.server import HOST
from tools.source_servers import make_certificate

SALES = """CREATE TABLE sales (id int PRIMARY KEY, day date, city text, n int, changed timestamptz DEFAULT now());
INSERT INTO sales SELECT i, date '2024-01-01' + i % 120, 'city ' || i % 5, i FROM generate_series(1, 3000) i"""


def setUpModule():
    global server
    server = start(Postgres)


class PostgresCase(SourceCase):
    def setUp(self):
        super().setUp()
        self.full_url = server.new_database()
        self.url = self.full_url.replace(f":{server.password}", "")
        self.site.environment["SHOP_PASSWORD"] = server.password
        self.run_sql(SALES)

    def run_sql(self, sql):
        with psycopg.connect(self.full_url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def connection(self, options=""):
        return f"connections: {{shop: {{url: '{self.url}{options}', password_env: SHOP_PASSWORD}}}}\n"

    def definition(self, table="table: public.sales", model=MODEL, options=""):
        return f"{self.connection(options)}tables: [{{name: sales, connection: shop, {table}}}]\n{model}"

    def assert_same(self, sql=BY_CITY):
        self.assert_cube_and_source(sql, self.run_sql(sql))


class ChangesTest(PostgresCase):
    def test_a_build_finds_each_change_and_builds_only_its_month(self):
        self.apply(self.definition())
        self.assert_same()
        for change, months in [
            ("VACUUM FREEZE sales", []),
            ("INSERT INTO sales VALUES (0, '2024-02-10', 'new', 7)", ["2024-02"]),
            ("UPDATE sales SET n = n + 1 WHERE id = 70", ["2024-03"]),
            ("DELETE FROM sales WHERE id = 5", ["2024-01"]),
            ("UPDATE sales SET day = '2024-04-02' WHERE id = 6", ["2024-01", "2024-04"]),
            ("INSERT INTO sales VALUES (-1, '2025-07-01', 'late', 1)", ["2025-07"]),
        ]:
            with self.subTest(change):
                self.run_sql(change)
                self.assertEqual(self.built_months(), months)
                self.assert_same()

    def test_a_large_table_in_order_and_out_of_it(self):
        for day in ("i / 9000", "i % 3 * 40", "i % 2000"):
            with self.case(day):
                self.site.environment["SHOP_PASSWORD"] = server.password
                self.run_sql(
                    f"""TRUNCATE sales; INSERT INTO sales
                    SELECT i, date '2024-01-01' + {day}, repeat('c', 400 + i % 5), i
                    FROM generate_series(1, 300000) i"""
                )
                self.apply(self.definition(), "--memory-limit", "300MB", "--threads", "2")
                self.assert_same()
                self.run_sql("UPDATE sales SET n = n WHERE id < 10")
                self.assertEqual(self.built_months(), [])

    def test_each_kind_of_partition_column(self):
        for number, (day, keys) in enumerate(
            [
                ("day::timestamp + '23:30'", ""),
                ("(day::timestamp + '23:30') AT TIME ZONE 'UTC'", ""),
                ("day::text", ""),
                ("to_char(day, 'YYYY/MM')", ", format: '%Y/%m'"),
                ("to_char(day, 'YYYYMMDD')::int", ", format: '%Y%m%d'"),
            ]
        ):
            with self.case(day):
                self.site.environment["SHOP_PASSWORD"] = server.password
                self.run_sql(f"CREATE TABLE t{number} AS SELECT id, {day} AS day, city, n FROM sales")
                self.apply(self.definition(f"table: t{number}", MODEL.replace("month", "month" + keys)))
                self.run_sql(f"UPDATE t{number} SET n = 0 WHERE id = 59; INSERT INTO t{number} (n) VALUES (1)")
                self.assertEqual(self.built_months(), ["2024-02", "null"])
                self.assert_cube_and_source(BY_CITY, self.run_sql(BY_CITY.replace("sales", f"t{number}")))

    def test_rows_without_a_day_and_an_emptied_table(self):
        self.apply(self.definition())
        for change in ("UPDATE sales SET day = NULL WHERE id < 9", "DELETE FROM sales WHERE day < '2024-02-01'"):
            self.run_sql(change)
            self.succeed("build")
            self.assert_same()
        self.run_sql("TRUNCATE sales")
        self.succeed("build", "--allow-data-loss")
        self.assert_rows(BY_CITY, [])

    def test_a_column_of_the_last_change(self):
        self.apply(self.definition("table: sales, changed_at: changed"))
        self.run_sql("UPDATE sales SET n = 0, changed = now() WHERE id = 70; DELETE FROM sales WHERE id = 5")
        self.assertEqual(self.built_months(), ["2024-01", "2024-03"])
        self.assert_same()

    def test_a_view_and_a_partitioned_table(self):
        self.run_sql(
            """CREATE VIEW seen AS SELECT * FROM sales WHERE n > 0;
            CREATE TABLE split (LIKE sales) PARTITION BY HASH (id);
            CREATE TABLE even PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE odd PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 1);
            INSERT INTO split SELECT * FROM sales"""
        )
        for table in ("seen", "split"):
            self.apply(self.definition(f"table: {table}"))
            self.run_sql("UPDATE sales SET n = n + 1 WHERE id = 70; UPDATE split SET n = n + 1 WHERE id = 70")
            self.assertEqual(self.built_months(), ["2024-03"])
            self.assert_same()

    def test_tables_are_of_one_snapshot(self):
        self.run_sql("CREATE TABLE stock AS SELECT 0 AS n")
        tables = ", ".join(f"{{name: {name}, connection: shop, table: {name}}}" for name in ("sales", "stock"))
        self.apply(f"{self.connection()}tables: [{tables}]\n{MODEL}")
        total = "SELECT (SELECT sum(n) FROM sales) + (SELECT sum(n) FROM stock)"
        done = threading.Event()

        def move_stock():
            while not done.is_set():
                self.run_sql("UPDATE sales SET n = n + 1 WHERE id = 1; UPDATE stock SET n = n - 1")

        mover = threading.Thread(target=move_stock)
        mover.start()
        self.addCleanup(mover.join)
        self.addCleanup(done.set)
        for _ in range(4):
            self.succeed("build")
            self.assert_rows(total, [(4501500,)])

    def test_a_new_column_and_a_dropped_one(self):
        self.apply(self.definition())
        self.run_sql("ALTER TABLE sales ADD note text DEFAULT 'x'; UPDATE sales SET n = 1 WHERE id = 9")
        self.succeed("build")
        self.assert_same()
        self.apply(self.definition())
        self.assert_rows("SELECT DISTINCT note FROM sales", [("x",)])
        self.run_sql("ALTER TABLE sales DROP n")
        self.assert_names(self.refusal("build"), "n")
        self.assert_names(self.refusal("query", BY_CITY), "n")

    def test_killed_builds(self):
        self.apply(self.definition())
        self.kill_builds(lambda: self.run_sql("UPDATE sales SET n = n + 1 WHERE id % 7 = 0"), self.assert_same)


class TypesTest(PostgresCase):
    def test_common_types_are_exact(self):
        values = {
            "true": "true",
            "'-32768'::int2": "-32768",
            "9223372036854775807::int8": "9223372036854775807",
            "0.1::float4": "0.1",
            "'NaN'::float8": "nan",
            "-12345678901234567890.123456789012345678::numeric(38,18)": "-12345678901234567890.123456789012345678",
            "0.00000001::numeric": "0.00000001",
            "1e20::numeric": "100000000000000000000",
            "12.5::money": "12.50",
            "date '0001-01-01'": "0001-01-01",
            "date 'infinity'": "infinity",
            "time '23:59:59.999999'": "23:59:59.999999",
            "timestamp '1969-12-31 23:59:59.000001'": "1969-12-31 23:59:59.000001",
            "timestamptz '2024-03-01 01:00+02'": "2024-02-29 23:00:00+00",
            "interval '1 year 2 days 3 seconds'": "1 year 2 days 00:00:03",
            "'ü\"\\'::text": 'ü"\\',
            "''::varchar(3)": "",
            "'a'::char(3)": "a",
            "'\\x00ff'::bytea": "\\x00\\xFF",
            "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
            "'{\"a\": 1}'::jsonb": '{"a": 1}',
            "ARRAY[1, NULL]": "[1,null]",
            "'10.1.2.3'::inet": "10.1.2.3",
        }
        columns = ", ".join(f"{value} AS c{number}" for number, value in enumerate(values))
        self.run_sql(f"CREATE TABLE typed AS SELECT {columns}; INSERT INTO typed DEFAULT VALUES")
        self.apply(self.definition("table: typed", model=""))
        self.assert_rows("SELECT COLUMNS(*)::VARCHAR FROM sales", [tuple(values.values()), (None,) * len(values)])

    def test_other_types_are_refused_by_column(self):
        self.run_sql("ALTER TABLE sales ADD place point")
        self.assert_names(self.apply_refusal(self.definition()), "place", "point")
        self.apply(self.definition("table: sales, columns: {place: varchar}"))
        self.assert_same()

    def test_a_number_that_no_decimal_holds(self):
        self.run_sql("ALTER TABLE sales ADD rate numeric(5,2) DEFAULT 'NaN'")
        self.assert_names(self.apply_refusal(self.definition()), "rate", "NaN")

    def test_names_stay_names(self):
        self.run_sql('''CREATE TABLE "a'; b" AS SELECT 1 AS "x"" y"''')
        self.apply(self.definition('''table: "a'; b"''', model=""))
        self.assert_rows('SELECT "x"" y" FROM sales', [(1,)])


class ConnectionTest(PostgresCase):
    def test_the_cube_answers_through_an_outage(self):
        self.apply(self.definition())
        rows, as_of = self.run_sql(BY_CITY), self.answer(BY_CITY)["stats"]["as_of"]
        server.stop()
        try:
            self.assert_names(self.refusal("build"), "shop")
            self.assert_cube_and_source(BY_CITY, rows)
            self.assertEqual(self.answer(BY_CITY)["stats"]["as_of"], as_of)
            self.assertEqual(self.source_status()["rows"], 3000)
        finally:
            server.start()
        self.assertEqual(self.built_months(), [])

    def test_no_password_is_shown_or_kept(self):
        self.apply(self.definition())
        message = self.refusal("build", SHOP_PASSWORD="a wrong secret")
        self.assert_names(message, "shop", "password")
        self.assertNotIn("a wrong secret", message)
        self.assert_not_stored(server.password)

    def test_a_password_in_the_url_is_refused_and_not_repeated(self):
        for url in (self.full_url, f"{self.url}?password={server.password}"):
            self.assertNotIn(server.password, self.apply_refusal(f"connections: {{shop: {{url: '{url}'}}}}"))
            self.assertNotIn(server.password, self.apply_refusal(f"connections: {{shop: '{url}'}}"))
            for keys in (f"connection: '{url}', table: sales", f"path: '{url}'"):
                self.assertNotIn(server.password, self.apply_refusal(f"tables: [{{name: sales, {keys}}}]"))
            for scheme in ("", "jdbc:"):
                self.assertNotIn(server.password, self.refusal("init", scheme + url))

    def test_tls(self):
        self.assert_names(self.apply_refusal(self.definition(options="?sslmode=require")), "SSL")
        certificate = make_certificate(module_folder())
        for name, value in {"cert_file": certificate, "key_file": certificate.with_name("key.pem")}.items():
            self.run_sql(f"ALTER SYSTEM SET ssl_{name} = '{value}'")
        self.run_sql("ALTER SYSTEM SET ssl = on")
        server.stop()
        server.start()
        other = make_certificate(module_folder())
        self.assert_names(
            self.apply_refusal(self.definition(options=f"?sslmode=verify-full&sslrootcert={other}")), "SSL"
        )
        self.apply(self.definition(options=f"?sslmode=verify-full&sslrootcert={certificate}"))
        self.assert_same()

    def test_init_joins_by_declared_keys(self):
        self.run_sql(
            """CREATE TABLE places (code text PRIMARY KEY, country text);
            INSERT INTO places SELECT 'city ' || i, 'country ' || i % 2 FROM generate_series(0, 4) i;
            ALTER TABLE sales ADD FOREIGN KEY (city) REFERENCES places"""
        )
        self.apply(self.succeed("init", self.url, "--password-env", "SHOP_PASSWORD").stdout)
        self.assert_same("SELECT country, sum(n) FROM sales JOIN places ON city = code GROUP BY country")

    def test_over_rest_only_admins_define_it_with_offered_variables(self):
        self.site.add_user(("admin", "the admin's password"), "admin")
        self.site.add_user(analyst := ("ann", "the analyst's password"), "analyst")
        self.site.environment["OTHER"] = server.password
        self.site.start("--offer-env", "SHOP_PASSWORD")
        project = "/api/v1/projects/default"

        def send(text, **options):
            return self.site.request("POST", f"{project}/definition", {"yaml": text}, **options)

        self.assertEqual(send(self.definition(), user=analyst).status, 403)
        self.assert_names(send(self.definition().replace("SHOP_PASSWORD", "OTHER")).text, "--offer-env")
        tried = self.site.request("POST", f"{project}/connections/test", {"url": self.url, "password_env": "OTHER"})
        self.assert_names(tried.text, "--offer-env")
        self.assertEqual(send(self.definition()).status, 200)
        self.assertEqual(self.site.request("GET", f"{project}/connections", user=analyst).status, 403)
        self.assertEqual(
            self.site.request("GET", f"{project}/connections/shop/tables").json["tables"], ["public.sales"]
        )
        answer = self.site.request("POST", "/api/v1/query", {"sql": BY_CITY}).json
        self.assertCountEqual(map(tuple, answer["rows"]), self.run_sql(BY_CITY))
        self.assertNotIn(server.password, self.site.log() + json.dumps(answer))
        self.assertIn(HOST, self.site.request("GET", f"{project}/connections").text)
