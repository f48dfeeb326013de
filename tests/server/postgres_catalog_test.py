"""What psql, SQLAlchemy and the JDBC and ODBC drivers learn of the tables, and read from them."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import sqlalchemy
from psycopg.types import TypeInfo

from tests.server.postgres_site import KINDS, ServedCase, psql
from tools.server import ADMIN, HOST

PROGRAMS = Path(__file__).parent / "clients"


class CatalogTest(ServedCase):
    def test_psql(self) -> None:
        self.assertEqual(psql(self.site, r"\dt"), ["public|kinds|table|admin", "public|sales|table|admin"])
        self.assertEqual(psql(self.site, r"\dt eu.*"), ["eu|shops|table|admin"])
        self.assertEqual(psql(self.site, r"\d kinds"), [f"{column.name}|{column.sql_type}|||" for column in KINDS])
        self.assertEqual(psql(self.site, r"\dn"), ["eu|admin", "public|admin"])
        self.assertEqual(psql(self.site, "FROM kinds WHERE flag"), ["|".join(column.text for column in KINDS)])
        described = psql(self.site, r"\d+ eu.shops", r"\dt+ sales", r"\l", r"\du", r"\df")
        self.assertEqual([line.split("|")[0] for line in described], ["city", "country", "public", "default", "admin"])

    def test_sqlalchemy(self) -> None:
        engine = sqlalchemy.create_engine(
            sqlalchemy.URL.create("postgresql+psycopg", *ADMIN, HOST, self.site.pg_port, "default")
        )
        self.addCleanup(engine.dispose)
        inspector = sqlalchemy.inspect(engine)
        self.assertEqual(inspector.get_schema_names(), ["eu", "information_schema", "public"])
        self.assertEqual(inspector.get_table_names("eu"), ["shops"])
        self.assertEqual((inspector.get_view_names(), inspector.has_table("shops")), ([], False))
        metadata = sqlalchemy.MetaData()
        metadata.reflect(engine)
        self.assertEqual(sorted(metadata.tables), ["kinds", "sales"])
        types = [
            *("BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "NUMERIC(12, 2)", "REAL", "DOUBLE PRECISION", "VARCHAR"),
            *("BYTEA", "DATE", "TIME WITHOUT TIME ZONE", "TIMESTAMP WITHOUT TIME ZONE", "TIMESTAMP WITH TIME ZONE"),
            *("INTERVAL", "UUID", "VARCHAR[]"),
        ]
        self.assertEqual(
            [(column.name, column.type.compile(engine.dialect)) for column in metadata.tables["kinds"].columns],
            [(column.name, name) for column, name in zip(KINDS, types, strict=True)],
        )
        sales = metadata.tables["sales"].c
        with engine.connect() as connection:
            query = sqlalchemy.select(sqlalchemy.func.sum(sales.n)).where(sales.city == "Oslo", sales.n < 10).limit(1)
            self.assertEqual(connection.scalar(query), 1 + 5 + 9)

    def test_information_schema(self) -> None:
        sql = """SELECT column_name, data_type, numeric_precision, numeric_scale FROM information_schema.columns
                 WHERE table_schema = current_schema AND table_name = %s AND ordinal_position > 3 ORDER BY 1"""
        self.assertEqual(self.rows(sql, ["sales"]), [("n", "integer", 32, 0), ("price", "numeric", 10, 2)])

    def test_names_and_oids(self) -> None:
        self.assertEqual(self.value("SELECT relname FROM pg_class WHERE oid = 'eu.shops'::regclass"), "shops")
        names = self.rows("SELECT oid::regclass FROM pg_class ORDER BY 1")
        self.assertEqual(names, [("eu.shops",), ("kinds",), ("sales",)])
        self.assertIsNone(self.value("SELECT to_regclass('shops')"))
        keys = "SELECT count(*) FROM pg_attribute a LEFT JOIN pg_index i ON a.attnum = ANY(i.indkey)"
        self.assertEqual(self.value(keys), len(KINDS) + 5 + 2)
        found = TypeInfo.fetch(self.connection, "integer")
        self.assertEqual(found and (found.name, found.oid, found.array_oid), ("int4", 23, 1007))

    def test_the_catalog_only_answers_queries_within_its_limits(self) -> None:
        for sql, state in {
            "WITH t AS (FROM pg_class) DELETE FROM relations": "42501",
            f"SELECT * FROM pg_class, read_csv('{self.site.folder}/shops.csv')": "42501",
            f"SELECT * FROM pg_class, '{self.site.folder}/shops.csv'": "42P01",
            "SELECT * FROM pg_class, duckdb_settings()": "42501",
            "SELECT json_structure('[]') FROM pg_class": "42501",
            "SELECT 1::VARIANT FROM pg_class": "42501",
            "SELECT * FROM pg_class, query('FROM enable_logging()')": "42501",
            "SELECT * FROM pg_class, sales": "42P01",
            "SELECT 1 FROM pg_class, range(400000)": "54000",
            "SELECT i FROM pg_class, range(100000000) t(i)": "54000",
        }.items():
            self.assertEqual(self.refusal(sql).sqlstate, state, sql)
        self.assertEqual(self.value("SELECT count(*) FROM pg_class"), 3)

    def run_client(self, *command: str | Path) -> str:
        arguments = [*map(str, command), HOST, str(self.site.pg_port), *ADMIN]
        done = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_jdbc(self) -> None:
        jar = Path(os.environ["KYANITE_CLIENTS"]) / "postgresql.jar"
        quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Duser.timezone=Asia/Kolkata"]
        seen: dict[str, list[str]] = {}
        for line in self.run_client("java", *quick, "-cp", jar, PROGRAMS / "JdbcClient.java").splitlines():
            topic, text = line.split(": ", 1)
            seen.setdefault(topic, []).append(text)
        codes = [-7, 5, 4, -5, 2, 7, 8, 12, -2, 91, 92, 93, 93, 1111, 1111, 2003]  # Of java.sql.Types.
        names = "bool int2 int4 int8 numeric float4 float8 varchar bytea date time timestamp timestamptz interval uuid"
        columns = [
            f"{column.name} {code} {name}"
            for column, code, name in zip(KINDS, codes, [*names.split(), "_varchar"], strict=True)
        ]
        row = (
            "true|-7|70000|9007199254740993|12345.60|1.5|100.0|Zoë's|[0, 97, -1]|2024-02-29|01:02:03|"
            "1999-12-31 23:59:59.25|2024-06-01 17:30:00.0|0 years 0 mons 3 days 4 hours 5 mins 6.0 secs|"
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|[a b, null, c]"
        )
        expected = {
            "catalog": ["default"],
            "schema": ["eu", "information_schema", "pg_catalog", "public"],
            "table": ["eu shops TABLE", "public kinds TABLE", "public sales TABLE"],
            "column": columns,
            "price": ["12 2"],
            "keys": ["0 0 0 0"],
            "type": ["true"],
            "described": columns,
            "result": columns,
            "row": [row] * 7,  # As text, and from the sixth time as binary.
            "matched": ["1"] * 7,
            "fetched": ["1000 499500"],
            "error": ["42703"],
            "cancelled": ["57014"],
        }
        self.maxDiff = None
        self.assertEqual(seen, expected)

    def test_odbc(self) -> None:
        clients = Path(os.environ["KYANITE_CLIENTS"])
        driver = clients / "lib" / "psqlodbcw.so"
        seen: Any = json.loads(self.run_client(clients / "bin" / "python", PROGRAMS / "odbc_client.py", driver))
        codes = [-7, 5, 4, -5, 2, 7, 6, -9, -4, 91, 92, 93, 93, -9, -11, -9]  # ODBC's SQL types.
        names = "bool int2 int4 int8 numeric float4 float8 varchar bytea date time timestamp timestamptz interval uuid"
        types = "bool int int int Decimal float float str bytearray date time datetime datetime str str str"
        expected = {
            "tables": [["eu", "shops"], ["public", "kinds"], ["public", "sales"]],
            "columns": [
                [column.name, code, name]
                for column, code, name in zip(KINDS, codes, [*names.split(), "_varchar"], strict=True)
            ],
            "keys": [0, 0, 0],
            "result": [[column.name, name] for column, name in zip(KINDS, types.split(), strict=True)],
            "row": [
                *("True", "-7", "70000", "9007199254740993", "12345.60", "1.5", "100.0", "Zoë's", r"b'\x00a\xff'"),
                *(
                    "2024-02-29",
                    "01:02:03.500000",
                    "1999-12-31 23:59:59.250000",
                    "2024-06-01 12:00:00",
                    "3 days 04:05:06",
                ),
                *("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", '{"a b",NULL,c}'),
            ],
            "matched": 1,
            "error": "42703",
            "fetched": [900, 404550],
        }
        self.maxDiff = None
        self.assertEqual(seen, expected)
