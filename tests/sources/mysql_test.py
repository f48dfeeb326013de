"""MySQL's tables, against that server's own answers."""

import secrets

from tests.sources.support import BY_CITY, MODEL, SourceCase, module_folder, start
from tools.server import HOST
from tools.source_servers import Mysql, make_certificate

SALES = """CREATE TABLE sales (id int PRIMARY KEY, day date, city varchar(20), n int);
INSERT INTO sales WITH RECURSIVE up(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM up WHERE i < 900)
SELECT i, DATE '2024-01-01' + INTERVAL i % 120 DAY, concat('city ', i % 5), i FROM up"""


def setUpModule():
    global server
    server = start(Mysql)


class MysqlTest(SourceCase):
    def setUp(self):
        super().setUp()
        self.database = "shop_" + secrets.token_hex(4)
        self.url = f"mysql://kyanite@{HOST}:{server.port}/{self.database}"
        self.site.environment["SHOP_PASSWORD"] = server.password
        server.run(f"CREATE DATABASE {self.database}")
        self.run_sql(SALES)

    def run_sql(self, sql):
        return server.run(f"USE {self.database}; {sql}")

    def definition(self, table="table: sales", model=MODEL, options=""):
        return (
            f"connections: {{shop: {{url: '{self.url}{options}', password_env: SHOP_PASSWORD}}}}\n"
            f"tables: [{{name: sales, connection: shop, {table}}}]\n{model}"
        )

    def own_answer(self):
        return [(city, int(total), int(rows)) for city, total, rows in self.run_sql(BY_CITY)]

    def assert_same(self):
        self.assert_cube_and_source(BY_CITY, self.own_answer())

    def test_a_build_finds_each_change_and_builds_only_its_month(self):
        self.apply(self.definition())
        self.assert_same()
        for change, months in [
            ("OPTIMIZE TABLE sales", []),
            ("INSERT INTO sales VALUES (0, '2024-02-10', 'new', 7)", ["2024-02"]),
            ("UPDATE sales SET n = n + 1 WHERE id = 70", ["2024-03"]),
            ("UPDATE sales SET n = 143 - n WHERE id IN (71, 72)", ["2024-03"]),
            ("DELETE FROM sales WHERE id = 5", ["2024-01"]),
            ("UPDATE sales SET day = '2024-04-02' WHERE id = 6", ["2024-01", "2024-04"]),
        ]:
            with self.subTest(change):
                self.run_sql(change)
                self.assertEqual(self.built_months(), months)
                self.assert_same()

    def test_a_day_that_is_text(self):
        self.run_sql("ALTER TABLE sales MODIFY day varchar(10)")
        self.apply(self.definition())
        self.run_sql("UPDATE sales SET n = 0 WHERE id = 59")
        self.assertEqual(self.built_months(), ["2024-02"])
        self.assert_same()

    def test_common_types_are_exact(self):
        values = [
            ("tinyint", "-128", "-128"),
            ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
            ("decimal(38,10)", "-1234567890123456789012345678.0123456789", "-1234567890123456789012345678.0123456789"),
            ("float", "1234567.5", "1234567.5"),
            ("double", "0.30000000000000004", "0.30000000000000004"),
            ("bit(9)", "257", "257"),
            ("year", "2024", "2024"),
            ("date", "'1000-01-01'", "1000-01-01"),
            ("time(6)", "'23:59:59.000001'", "23:59:59.000001"),
            ("datetime(3)", "'1969-12-31 23:59:59.5'", "1969-12-31 23:59:59.5"),
            ("timestamp", "'2024-03-01 01:00:00+02:00'", "2024-02-29 23:00:00+00"),
            ("varchar(9) CHARACTER SET latin1", "'é'", "é"),
            ("text", "'😀'", "😀"),
            ("blob", "x'00ff'", "\\x00\\xFF"),
            ("json", "'{\"a\": 1}'", '{"a": 1}'),
            ("enum('s', 'm')", "'m'", "m"),
        ]
        columns = ", ".join(f"c{number} {value[0]}" for number, value in enumerate(values))
        row = ", ".join(value[1] for value in values)
        self.run_sql(f"CREATE TABLE typed ({columns}); INSERT INTO typed VALUES ({row}); INSERT INTO typed VALUES ()")
        self.apply(self.definition("table: typed", model=""))
        expected = [tuple(value[2] for value in values), (None,) * len(values)]
        self.assert_rows("SELECT COLUMNS(*)::VARCHAR FROM sales", expected)

    def test_other_types_and_values_are_refused_by_column(self):
        self.run_sql("ALTER TABLE sales ADD place point")
        self.assert_names(self.apply_refusal(self.definition()), "place", "point")
        self.run_sql("ALTER TABLE sales DROP place; SET sql_mode = ''; UPDATE sales SET day = 0 WHERE id = 1")
        self.assert_names(self.apply_refusal(self.definition()), "day", "0000-00-00")

    def test_tls(self):
        other = make_certificate(module_folder())
        self.apply_refusal(self.definition(options=f"?sslrootcert={other}"))
        self.apply(self.definition(options=f"?sslmode=verify-full&sslrootcert={server.certificate}"))
        self.assert_same()

    def test_a_server_without_tls(self):
        self.addCleanup(server.run, "SET GLOBAL tls_version = DEFAULT; ALTER INSTANCE RELOAD TLS")
        server.run("SET GLOBAL tls_version = ''; ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR; FLUSH PRIVILEGES")
        self.assert_names(self.apply_refusal(self.definition(options="?sslmode=require")), "shop", "SSL is required")
        self.apply(self.definition())
        self.assert_same()

    def test_the_cube_answers_through_a_wrong_password_and_an_outage(self):
        self.apply(self.definition())
        rows = self.own_answer()
        self.assert_names(self.refusal("build", SHOP_PASSWORD="wrong"), "shop", "Access denied")
        server.stop()
        try:
            self.assert_names(self.refusal("build"), "shop")
            self.assert_cube_and_source(BY_CITY, rows)
        finally:
            server.start()
        self.assertEqual(self.built_months(), [])
        self.assert_not_stored(server.password)

    def test_killed_builds(self):
        self.apply(self.definition())
        self.kill_builds(lambda: self.run_sql("UPDATE sales SET n = n + 1 WHERE id % 7 = 0"), self.assert_same, 3)

    def test_init(self):
        self.apply(self.succeed("init", self.url, "--password-env", "SHOP_PASSWORD").stdout)
        self.assert_same()
