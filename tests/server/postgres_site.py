"""The data that the tests of the PostgreSQL protocol share, and the ways to reach its server."""

import os
import subprocess
import unittest
from dataclasses import dataclass
from typing import Any, ClassVar

import duckdb
import psycopg

from tools.server import ADMIN, HOST, Credentials, Site

ANALYST = ("ann", "ann's password")


@dataclass(frozen=True)
class Column:
    name: str
    value: str  # In DuckDB's SQL.
    oid: int
    sql_type: str
    text: str  # As PostgreSQL prints the value.


KINDS = [
    Column("flag", "true", 16, "boolean", "t"),
    Column("small", "-7::TINYINT", 21, "smallint", "-7"),
    Column("whole", "70000", 23, "integer", "70000"),
    Column("big", "9007199254740993", 20, "bigint", "9007199254740993"),
    Column("price", "12345.60::DECIMAL(12,2)", 1700, "numeric(12,2)", "12345.60"),
    Column("ratio", "1.5::REAL", 700, "real", "1.5"),
    Column("weight", "100::DOUBLE", 701, "double precision", "100"),
    Column("label", "'Zoë''s'", 1043, "character varying", "Zoë's"),
    Column("raw", r"'\x00a\xFF'::BLOB", 17, "bytea", r"\x0061ff"),
    Column("day", "DATE '2024-02-29'", 1082, "date", "2024-02-29"),
    Column("clock", "TIME '01:02:03.5'", 1083, "time without time zone", "01:02:03.5"),
    Column("wall", "TIMESTAMP '1999-12-31 23:59:59.25'", 1114, "timestamp without time zone", "1999-12-31 23:59:59.25"),
    Column(
        "instant", "TIMESTAMPTZ '2024-06-01 14:00:00+02'", 1184, "timestamp with time zone", "2024-06-01 12:00:00+00"
    ),
    Column("span", "INTERVAL '3 days 04:05:06'", 1186, "interval", "3 days 04:05:06"),
    Column("id", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID", 2950, "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    Column("tags", "['a b', NULL, 'c']", 1015, "character varying[]", '{"a b",NULL,c}'),
]

# A thousand sales, six hours apart from the start of 2024, in four cities by turns.
SALES = """
    SELECT TIMESTAMP '2024-01-01' + INTERVAL (6 * i) HOUR AS sold, sold::DATE AS day,
           ['Lyon', 'Oslo', 'Porto', 'Graz'][i % 4 + 1] AS city, i::INTEGER AS n, (i / 4)::DECIMAL(10,2) AS price
    FROM range(1000) t(i)"""

DEFINITION = """
tables:
  - {name: sales, path: sales.parquet}
  - {name: kinds, path: kinds.parquet}
  - {name: eu.shops, path: shops.csv}
models:
  - name: retail
    fact: sales
    dimensions: [day, city]
    measures: {revenue: sum(price), units: sum(n)}
  - name: timed
    fact: sales
    dimensions: [sold]
    measures: {revenue: sum(price)}
"""

ENDLESS = "SELECT count(*) FROM range(1000000000000000) t(i) WHERE hash(i) = 1"


def fill(site: Site) -> None:
    """`kinds` has a row of the values above, and a row of NULLs."""
    values = ", ".join(f"{column.value} AS {column.name}" for column in KINDS)
    with duckdb.connect() as database:
        database.execute(f"COPY ({SALES}) TO '{site.folder}/sales.parquet'")
        database.execute(
            f"COPY (SELECT {values} UNION ALL BY NAME SELECT NULL AS flag) TO '{site.folder}/kinds.parquet'"
        )
    site.write("shops.csv", "city,country\nLyon,FR\nOslo,NO\n")
    site.build(DEFINITION)
    site.add_user(ADMIN, "admin")


def connect(site: Site, user: Credentials = ADMIN, **options: Any) -> psycopg.Connection[Any]:
    options = {"dbname": "default", "autocommit": True, **options}
    return psycopg.connect(host=HOST, port=site.pg_port, user=user[0], password=user[1], **options)


def psql(site: Site, *commands: str) -> list[str]:
    """The lines that psql prints, with | between the columns."""
    arguments = [argument for command in commands for argument in ("-c", command)]
    target = ["-h", HOST, "-p", str(site.pg_port), "-U", ADMIN[0], "-d", "default"]
    done = subprocess.run(
        ["psql", "-XAt", "-v", "ON_ERROR_STOP=1", *target, *arguments],
        env={"PATH": os.environ["PATH"], "PGPASSWORD": ADMIN[1], "PGCLIENTENCODING": "UTF8"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode or done.stderr:
        raise RuntimeError(done.stderr)
    return done.stdout.splitlines()


class ServedCase(unittest.TestCase):
    """One server for the tests of a class, and a new connection for each."""

    site: ClassVar[Site]
    options: ClassVar[list[str]] = []

    @classmethod
    def setUpClass(cls) -> None:
        cls.site = cls.enterClassContext(Site())
        fill(cls.site)
        cls.site.start(*cls.options)

    def setUp(self) -> None:
        self.connection = connect(self.site)
        self.addCleanup(self.connection.close)

    def rows(self, sql: str, parameters: Any = None, **options: Any) -> list[Any]:
        return self.connection.execute(sql, parameters, **options).fetchall()

    def value(self, sql: str, parameters: Any = None, **options: Any) -> Any:
        [(value,)] = self.rows(sql, parameters, **options)
        return value

    def refusal(self, sql: str, parameters: Any = None) -> psycopg.Error:
        with self.assertRaises(psycopg.Error, msg=sql) as caught:
            self.connection.execute(sql, parameters)
        return caught.exception
