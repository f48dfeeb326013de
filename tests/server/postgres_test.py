"""Values, queries and commands over the PostgreSQL protocol, through psycopg."""

import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import psycopg

from tests.server.postgres_site import ENDLESS, KINDS, ServedCase, connect

VALUES = (
    *(True, -7, 70000, 9007199254740993, Decimal("12345.60"), 1.5, 100.0, "Zoë's", b"\0a\xff", date(2024, 2, 29)),
    *(time(1, 2, 3, 500000), datetime(1999, 12, 31, 23, 59, 59, 250000), datetime(2024, 6, 1, 12, tzinfo=UTC)),
    *(timedelta(3, 14706), UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), ["a b", None, "c"]),
)

# DuckDB's SQL, the OID, and PostgreSQL's text for the value.
EDGES = [
    ("'inf'::DOUBLE", 701, "Infinity"),
    ("'-inf'::REAL", 700, "-Infinity"),
    ("'nan'::DOUBLE", 701, "NaN"),
    ("1e15::DOUBLE", 701, "1e+15"),
    ("0.00001::DOUBLE", 701, "1e-05"),
    ("1234567::REAL", 700, "1.234567e+06"),
    ("-0.05::DECIMAL(2,2)", 1700, "-0.05"),
    ("0::DECIMAL(6,5)", 1700, "0.00000"),
    ("100000000::DECIMAL(12,1)", 1700, "100000000.0"),
    ("170141183460469231731687303715884105727::HUGEINT", 1700, "170141183460469231731687303715884105727"),
    ("18446744073709551615::UBIGINT", 1700, "18446744073709551615"),
    ("4294967295::UINTEGER", 20, "4294967295"),
    ("DATE '0044-03-15 (BC)'", 1082, "0044-03-15 BC"),
    ("DATE '40000-01-01'", 1082, "40000-01-01"),
    ("'-infinity'::DATE", 1082, "-infinity"),
    ("TIMESTAMPTZ '0001-01-01 (BC) 10:00:00.5'", 1184, "0001-01-01 10:00:00.5+00 BC"),
    ("'2020-01-01 00:00:00.100000999'::TIMESTAMP_NS", 1114, "2020-01-01 00:00:00.1"),
    ("'12:00:00-05:30'::TIMETZ", 1266, "12:00:00-05:30"),
    ("INTERVAL '14 months -3 days 100 hours'", 1186, "1 year 2 mons -3 days +100:00:00"),
    ("INTERVAL '-1 month'", 1186, "-1 mons"),
    ("INTERVAL '0 days'", 1186, "00:00:00"),
    (r"""['', 'null', 'a,b', 'it''s', 'x\y', '"', ' ', '[']""", 1015, r"""{"","null","a,b",it's,"x\\y","\""," ",[}"""),
    ("[true, NULL]", 1000, "{t,NULL}"),
    ("[]::INTEGER[]", 1007, "{}"),
    ("[TIMESTAMP '2020-01-01']", 1115, '{"2020-01-01 00:00:00"}'),
    (r"['\x00,'::BLOB]", 1001, r'{"\\x002c"}'),
    ("""'{"a": 1}'::JSON""", 114, '{"a": 1}'),
    ("[[1], [2, 3]]", 25, "[[1], [2, 3]]"),
    ("{'a': 1}", 25, "{'a': 1}"),
]


class ValuesTest(ServedCase):
    def test_every_column_comes_with_its_type_in_both_formats(self) -> None:
        for binary in (False, True):
            cursor = self.connection.execute("SELECT * FROM kinds ORDER BY flag", binary=binary)
            assert cursor.description
            self.assertEqual([(c.name, c.type_code) for c in cursor.description], [(c.name, c.oid) for c in KINDS])
            self.assertEqual((cursor.description[4].precision, cursor.description[4].scale), (12, 2))
            self.assertEqual(cursor.fetchall(), [VALUES, (None,) * len(KINDS)])

    def test_text_is_as_postgresql_prints_it(self) -> None:
        for sql, oid, text in [*EDGES, *((column.value, column.oid, column.text) for column in KINDS)]:
            result = self.connection.pgconn.exec_(f"SELECT {sql}".encode())
            self.assertEqual((result.ftype(0), result.get_value(0, 0)), (oid, text.encode()), sql)

    def test_each_edge_survives_a_trip_through_either_format(self) -> None:
        raw = self.connection.pgconn
        for sql, oid, text in EDGES:
            if len(text) == 39:  # A parameter has at most 38 digits.
                continue
            for form in (0, 1):
                sent = raw.exec_params(f"SELECT {sql}".encode(), [], result_format=form).get_value(0, 0)
                back = raw.exec_params(b"SELECT $1", [sent], [oid], [form])
                self.assertEqual((back.error_message, back.ntuples and back.get_value(0, 0)), (b"", text.encode()), sql)

    def test_parameters_keep_their_values(self) -> None:
        more = (None, "", "'); --", Decimal("-0.000001230"), 10**30, -math.inf, timedelta(-1, 5), [1, None], [date.max])
        zoned = time(1, 2, tzinfo=timezone(timedelta(hours=-3)))
        for value in (*VALUES[:-1], *more, zoned):
            for placeholder, binary in (("%t", False), ("%b", True)):
                self.assertEqual(self.value(f"SELECT {placeholder}", [value], binary=binary), value, placeholder)

    def test_a_parameter_is_never_rounded(self) -> None:
        self.assertEqual(self.value("SELECT count(*) FROM sales WHERE price < %s", [Decimal("0.2500001")]), 2)
        refused = self.connection.pgconn.exec_params(b"SELECT $1", [b"1.5"], [23])
        self.assertEqual(refused.error_message, b"ERROR:  Parameter $1: '1.5' is not an integer.\n")
        self.assertEqual(self.refusal("SELECT %s", [10**38]).sqlstate, "22003")


class QueriesTest(ServedCase):
    def test_parameters_are_answered_by_the_cube(self) -> None:
        self.connection.execute("SET kyanite.route = cube")
        sql = "SELECT sum(n) FROM public.sales WHERE day < %s AND city = ANY(%s) AND city <> ALL(%s)"
        for prepare in (False, True, True):
            self.assertEqual(self.value(sql, [date(2024, 1, 3), ["Oslo", "Graz"], ["Graz"]], prepare=prepare), 1 + 5)
        self.assertEqual(self.value(sql, [date(2025, 1, 1), [], []]), None)
        self.assertEqual(self.value("SELECT count(*) FROM sales WHERE year(day) = ANY(%s)", [[2023, 2024]]), 1000)
        self.assertEqual(self.refusal("SELECT max(n) FROM sales").sqlstate, "55000")

    def test_time_filters_and_labels_are_answered_by_the_cube(self) -> None:
        self.connection.execute("SET kyanite.route = cube")
        by_month = """
            SELECT TO_CHAR(day, 'YYYY "Q"Q Mon'), count(*) FROM sales
            WHERE day >= TO_DATE('31/01/2024', 'DD/MM/YYYY') AND day < to_date(%s, 'YYYYMMDD') GROUP BY 1 ORDER BY 2"""
        self.assertEqual(self.rows(by_month, ["20240203"]), [("2024 Q1 Jan", 4), ("2024 Q1 Feb", 8)])
        by_day = """
            SELECT DATE_TRUNC('day', sold), sum(price) FROM public.sales
            WHERE sold >= TO_TIMESTAMP('2024-01-01 12:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US')
              AND sold < TO_TIMESTAMP('2024-01-02 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US') GROUP BY 1"""
        self.assertEqual(self.rows(by_day), [(datetime(2024, 1, 1), Decimal("1.25"))])

    def test_templates(self) -> None:
        for template, text in {
            "YYYY-MM-DD HH24:MI:SS.MS": "2024-03-05 14:07:09.250",
            "FMDay, FMDD FMMonth YY FMWW": "Tuesday, 5 March 24 10",
            "MONTH|day|DY|mon": "MARCH    |tuesday  |TUE|mar",
            'HH12 am "week" IW WW W D ID DDD 100%': "02 pm week 10 10 1 3 2 065 100%",
        }.items():
            self.assertEqual(self.value("SELECT to_char(TIMESTAMP '2024-03-05 14:07:09.25', %s)", [template]), text)
        self.connection.execute("SET TIME ZONE 'Asia/Tokyo'")
        self.assertEqual(self.value("SELECT to_timestamp('5 Mar 2024', 'DD Mon YYYY')").timestamp(), 1709564400)
        for call in ("to_char(1.5, '990.00')", "to_char(now(), 'DDth')", "to_date('1', 'Q')", "to_char(now(), user)"):
            self.assertEqual(self.refusal(f"SELECT {call}").sqlstate, "0A000")

    def test_postgresql_spellings_have_postgresql_meanings(self) -> None:
        for sql, value in {
            "'Porto' ~ 'or'": True,
            "'Porto' !~* '^p' OR 'a' OPERATOR(pg_catalog.~) 'b' COLLATE pg_catalog.default": False,
            "'ab' ~~ 'a' OR ~1 <> -2": False,
            "'a\nb' !~ 'a.b' OR 'ab' SIMILAR TO 'a' OR 'ab' NOT SIMILAR TO 'ab' OR 'Ab' !~* 'a'": False,
            "CAST(0.1 AS real)::float = 0.1::float(24)::float8 AND 0.1::float <> 0.1::real::float": True,
            "pg_catalog.extract(year FROM pg_catalog.to_date('2024', 'YYYY'))": 2024,
            "2 = ANY('{1,2}') AND 3 <> ALL('{1,2}') AND (3 = ANY('{1,NULL}')) IS NULL AND NOT 1 = ANY('{}')": True,
            '"current_user" FROM (SELECT 5 AS "current_user")': 5,
            "\u00a0\u00a0'Porto' ~ 'or' AND 0.1::float = 0.1::float8": True,
            """1::"pg_catalog"."int4" + pg_catalog.int4 '1'""": 2,
            "count(*) FROM sales GROUP BY pg_backend_pid() ORDER BY current_user": 1000,
            "value FROM (UNPIVOT (SELECT 1.23456 AS a) ON a::numeric)": Decimal("1.23456"),
            "1.23456::numeric": Decimal("1.23456"),
            "CAST(0.1 AS float)": 0.1,
            "'{1,2}'::pg_catalog.int4[]": [1, 2],
            r"'\x00ff'::bytea": b"\0\xff",
            "'to_date(current_user) ~ pg_catalog.x'": "to_date(current_user) ~ pg_catalog.x",
            "current_user || current_database() || pg_catalog.current_schema()": "admindefaultpublic",
            "current_setting('kyanite.route') || coalesce(current_setting('my.own', true), '!')": "auto!",
            "sum(s) FROM generate_series(1, 3) s": 6,
            'count(*) FROM "default".public.sales': 1000,
            "pg_backend_pid()": self.connection.info.backend_pid,
        }.items():
            self.assertEqual(self.value(f"SELECT {sql}"), value, sql)

    def test_search_path(self) -> None:
        self.assertEqual(self.refusal("SELECT * FROM shops").sqlstate, "42P01")
        self.connection.execute("SET search_path TO eu, public")
        self.assertEqual(self.value("SELECT count(*) FROM sales JOIN shops ON shops.city = sales.city"), 500)
        self.assertEqual(self.value("WITH shops AS (SELECT 7) SELECT * FROM shops"), 7)
        self.assertEqual(self.value("WITH shops AS (FROM shops) SELECT count(*) FROM shops"), 2)

    def test_neither_a_plan_nor_a_result_outlives_the_connections_values(self) -> None:
        for name in ("first", "second"):
            self.connection.execute(f"SET application_name = {name}")
            self.assertEqual(self.value("SELECT min(current_setting('application_name')) FROM sales"), name)
        self.connection.execute("SET search_path TO eu")
        self.assertEqual(self.value("SELECT count(*) FROM shops"), 2)
        self.connection.execute("RESET search_path")
        self.assertEqual(self.refusal("SELECT count(*) FROM shops").sqlstate, "42P01")

    def test_a_plan_is_not_reused_for_text_that_is_read_in_another_way(self) -> None:
        for condition, plain, spelled in [
            ("raw = '{}'::bytea", "abc", r"\x0061ff"),
            ("tags = '{}'::text[]", "[x]", '{"a b",NULL,c}'),
        ]:
            counts = [self.value(f"SELECT count(*) FROM kinds WHERE {condition.format(t)}") for t in (plain, spelled)]
            self.assertEqual(counts, [0, 1], condition)

    def test_errors_quote_the_query_as_it_was_written(self) -> None:
        self.assertIn("'a' ~* nothing::float", str(self.refusal("SELECT 'a' ~* nothing::float FROM sales")))

    def test_errors_have_their_codes(self) -> None:
        for sql, state in {
            "SELEC 1": "42601",
            "SELECT nothing FROM sales": "42703",
            "SELECT nothing(1)": "42883",
            "SELECT city, count(*) FROM sales": "42000",
            "SELECT 'x'::integer": "22P02",
            "SELECT 2147483647 + n FROM sales": "22003",
            "DELETE FROM sales": "25006",
            "ATTACH 'other.db'": "42501",
            "SELECT * FROM read_csv('shops.csv')": "42501",
            "SET nothing = 1": "42704",
            "SET server_version = 1": "55P02",
            "SET TIME ZONE 'Mars/Olympus'": "22023",
            "SET client_encoding = LATIN1": "22023",
            "SET statement_timeout = soon": "22023",
            "SAVEPOINT a": "25P01",
            "FETCH nothing": "34000",
            "DEALLOCATE nothing": "26000",
            "SELECT " + "(" * 201 + "1" + ")" * 201: "54000",
            "SELECT " + "to_char(" * 30 + "x" + ", 'Q Q')" * 30: "54000",
        }.items():
            self.assertEqual(self.refusal(sql).sqlstate, state, sql)


class CommandsTest(ServedCase):
    def test_several_statements_run_until_one_fails(self) -> None:
        cursor = self.connection.execute("SELECT ';'; ; SET application_name = 'a'; SHOW application_name -- ;")
        self.assertEqual([result.statusmessage for result in cursor.results()], ["SELECT 1", "SET", "SHOW"])
        self.refusal("SELECT nothing; SET application_name = 'b'")
        self.assertEqual(self.connection.info.parameter_status("application_name"), "a")

    def test_time_zone(self) -> None:
        def noon() -> str:
            return str(self.value("SELECT max(instant)::text FROM kinds"))[11:]

        for zone, text in {
            "'Asia/Kolkata'": "17:30:00+05:30",
            "-3": "09:00:00-03",
            "'GMT-02:00'": "14:00:00+02",
            "'GMT-05:30'": "17:30:00+05:30",
        }.items():
            self.connection.execute(f"SET TIME ZONE {zone}")
            self.assertEqual(noon(), text)
        self.assertEqual(self.value("SELECT set_config('timezone', %s, false)", ["asia/tokyo"]), "Asia/Tokyo")
        self.assertEqual(self.connection.info.parameter_status("TimeZone"), "Asia/Tokyo")
        self.assertEqual(self.value("SELECT max(instant) FROM kinds", binary=True), VALUES[12])
        self.connection.execute("RESET TimeZone")
        self.assertEqual(noon(), "12:00:00+00")

    def test_settings_of_the_connection_are_its_defaults(self) -> None:
        with connect(self.site, options="-c statement_timeout=5s -csearch_path=eu") as connection:
            connection.execute("SET statement_timeout = 0; DISCARD ALL")
            self.assertEqual(connection.execute("SHOW statement_timeout").fetchall(), [("5s",)])
            self.assertEqual(connection.execute("SELECT count(*) FROM shops").fetchall(), [(2,)])

    def test_statement_timeout(self) -> None:
        self.connection.execute("SET statement_timeout = '50ms'")
        self.assertEqual(self.refusal(ENDLESS).sqlstate, "57014")
        self.assertEqual(self.refusal(ENDLESS + " + (SELECT count(*) FROM pg_class)::UBIGINT").sqlstate, "57014")

    def test_transactions(self) -> None:
        def after(sql: str) -> tuple[str, str]:
            self.connection.execute(sql)
            return self.connection.info.transaction_status.name, self.value("SHOW kyanite.route")

        self.assertEqual(after("BEGIN; SET kyanite.route = cube; SAVEPOINT a"), ("INTRANS", "cube"))
        self.assertEqual(after("SET kyanite.route = source"), ("INTRANS", "source"))
        self.refusal("SELECT nothing")
        self.assertEqual(self.refusal("SELECT 1").sqlstate, "25P02")
        self.assertEqual(self.connection.info.transaction_status.name, "INERROR")
        self.assertEqual(after("ROLLBACK TO a; RELEASE a"), ("INTRANS", "cube"))
        self.assertEqual(after("SET LOCAL kyanite.route = source"), ("INTRANS", "source"))
        self.assertEqual(after("COMMIT"), ("IDLE", "cube"))
        self.assertEqual(self.refusal("BEGIN; RESET ALL; RELEASE a").sqlstate, "3B001")
        self.assertEqual(self.connection.execute("COMMIT").statusmessage, "ROLLBACK")
        self.assertEqual(after("SELECT 1"), ("IDLE", "cube"))

    def test_stricter_isolation_is_not_claimed(self) -> None:
        notices: list[str | None] = []
        self.connection.add_notice_handler(lambda notice: notices.append(notice.sqlstate))
        self.connection.execute("BEGIN ISOLATION LEVEL SERIALIZABLE, READ ONLY")
        self.assertEqual((notices, self.value("SHOW TRANSACTION ISOLATION LEVEL")), (["01000"], "read committed"))

    def test_cursors(self) -> None:
        self.connection.execute("DECLARE kept SCROLL CURSOR WITH HOLD FOR SELECT * FROM range(1, 6) FOR READ ONLY")
        for motion, numbers in [
            *[("2", [1, 2]), ("NEXT", [3]), ("RELATIVE 0", [3]), ("BACKWARD 5", [2, 1]), ("LAST", [5])],
            *[("ABSOLUTE -4", [2]), ("FORWARD ALL", [3, 4, 5]), ("1", []), ("PRIOR", [5])],
        ]:
            self.assertEqual([n for (n,) in self.rows(f"FETCH {motion} FROM kept")], numbers, motion)
        self.assertEqual(self.connection.execute("MOVE BACKWARD ALL IN kept").statusmessage, "MOVE 4")
        with self.connection.transaction():
            cursor = psycopg.ServerCursor(self.connection, "brief")
            cursor.execute("SELECT n FROM sales WHERE n < %s ORDER BY n", [250], binary=True)
            self.assertEqual([n for (n,) in cursor], list(range(250)))
        self.assertEqual(self.refusal("FETCH brief").sqlstate, "34000")
        cursor.close()
        self.assertEqual(self.value("FETCH kept"), 1)
        self.assertEqual(self.refusal("CLOSE kept; FETCH kept").sqlstate, "34000")
