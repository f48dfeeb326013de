"""Kylin's API as its JDBC drivers use it: their recorded requests, and the rules by which they read the replies."""

import fcntl
import json
from contextlib import ExitStack
from typing import Any

from tests.server.kylin_site import COLUMNS, KylinCase
from tests.server.rest_shop import ANALYST
from tools.server import ADMIN, Credentials, Reply, eventually

ACCEPT = {
    4: "application/json, text/plain, */*",
    5: "application/vnd.apache.kylin-v4-public+json, text/plain, */*",
}
TABLES_PATH = {4: "/tables_and_columns?project=default", 5: "/query/tables_and_columns?project=default"}

# The keys that the drivers' classes have, with the Java type of each. Version 4's fails on any other key of a table.
TABLE_KEYS = {"table_CAT": str, "table_SCHEM": str, "table_NAME": str}
COLUMN_KEYS = {
    **TABLE_KEYS,
    **dict.fromkeys(["column_NAME", "type_NAME", "is_NULLABLE"], str),
    **dict.fromkeys(["data_TYPE", "column_SIZE", "decimal_DIGITS", "num_PREC_RADIX", "nullable"], int),
    **dict.fromkeys(["char_OCTET_LENGTH", "ordinal_POSITION"], int),
    "remarks": type(None),
}
META_KEYS = {
    **dict.fromkeys(["label", "name", "columnTypeName"], str),
    **dict.fromkeys(["columnType", "precision", "scale", "displaySize", "isNullable"], int),
    **dict.fromkeys(["autoIncrement", "caseSensitive", "searchable", "currency", "signed", "readOnly"], bool),
    **dict.fromkeys(["writable", "definitelyWritable"], bool),
    **dict.fromkeys(["schemaName", "catelogName", "tableName"], type(None)),
}
ANSWER_KEYS = {
    **dict.fromkeys(["columnMetas", "results"], list),
    **dict.fromkeys(["isException", "partial", "pushDown", "storageCacheUsed"], bool),
    **dict.fromkeys(["duration", "affectedRowCount", "totalScanBytes"], int),
}
OWN_ANSWER_KEYS = {
    4: {"cube": str, "totalScanCount": int},
    5: {"queryId": str, "resultRowCount": int, "totalScanRows": int, "engineType": str, "realizations": list},
}
FAULT_KEYS = {"code": str, "data": type(None), "msg": str, "exception": str, "stacktrace": str, "url": str}
DAYS = "SELECT day FROM sales GROUP BY 1 ORDER BY 1"


def types_of(value: dict[str, Any]) -> dict[str, type]:
    return {key: type(item) for key, item in value.items()}


class KylinTest(KylinCase):
    def send(self, version: int, method: str, path: str, body: object = None, user: Credentials = ADMIN) -> Reply:
        # A driver sends back any cookie that it was given, and Basic must win over it.
        headers = {"Accept": ACCEPT[version], "User-Agent": "KylinJDBCDriver", "Cookie": "kyanite_session=old"}
        return self.site.request(method, "/kylin/api" + path, body, user=user, headers=headers)

    def call(self, version: int, method: str, path: str, body: object = None, user: Credentials = ADMIN) -> Any:
        reply = self.send(version, method, path, body, user)
        self.assertEqual(reply.status, 200, reply.text)
        if version == 4:
            return reply.json
        self.assertEqual({**reply.json, "data": None}, {"code": "000", "data": None, "msg": ""})
        return reply.json["data"]

    def fault(self, reply: Reply, status: int) -> str:
        self.assertEqual(
            (reply.status, types_of(reply.json), reply.json["code"]), (status, FAULT_KEYS, "999"), reply.text
        )
        return str(reply.json["exception"])

    def request_of(self, version: int, sql: str, **keys: object) -> dict[str, object]:
        toggles = {"ATTR_STATEMENT_MAX_ROWS": "0"}
        recorded = {"acceptPartial": False, "backdoorToggles": toggles, "params": None if version == 4 else []}
        return {"sql": sql, "project": "default", **recorded, **keys}

    def answer(self, version: int, sql: str, user: Credentials = ADMIN, path: str = "/query", **keys: object) -> Any:
        answer = self.call(version, "POST", path, self.request_of(version, sql, **keys), user)
        message = str if answer["isException"] else type(None)
        self.assertEqual(types_of(answer), {**ANSWER_KEYS, **OWN_ANSWER_KEYS[version], "exceptionMessage": message})
        for meta in answer["columnMetas"]:
            self.assertEqual(types_of(meta), META_KEYS)
        return answer

    def rows(self, sql: str, **keys: Any) -> Any:
        """Both versions must give the same."""
        old, new = (self.answer(version, sql, **keys) for version in ACCEPT)
        self.assertEqual((old["columnMetas"], old["results"]), (new["columnMetas"], new["results"]), new)
        return old["results"]

    def failure(self, sql: str, user: Credentials = ADMIN, **keys: object) -> str:
        message = self.fault(self.send(4, "POST", "/query", self.request_of(4, sql, **keys), user), 500)
        answer = self.answer(5, sql, user, **keys)
        self.assertEqual((answer["isException"], answer["exceptionMessage"], answer["results"]), (True, message, []))
        return message

    def test_a_connection_logs_in_and_reads_the_tables(self) -> None:
        user = {"username": "ann", "authorities": [{"authority": "ROLE_ANALYST"}]}
        self.assertEqual(self.call(4, "POST", "/user/authentication", {}, ANALYST), {"userDetails": user})
        self.assertEqual(self.call(5, "POST", "/user/authentication", {}, ANALYST), user)
        for version in ACCEPT:
            self.fault(self.send(version, "POST", "/user/authentication", {}, ("admin", "wrong")), 401)
            tables = {table["table_NAME"]: table for table in self.call(version, "GET", TABLES_PATH[version])}
            schemas = {name: table["table_SCHEM"] for name, table in tables.items()}
            self.assertEqual(schemas, {"KINDS": "DEFAULT", "SALES": "DEFAULT", "SHOPS": "REF"})
            self.assertEqual(types_of(tables["KINDS"]), {**TABLE_KEYS, "table_TYPE": str, "columns": list})
            columns = tables["KINDS"]["columns"][1:]
            self.assertEqual([types_of(column) for column in columns], [COLUMN_KEYS] * len(COLUMNS))
            self.assertEqual(
                [(one["ordinal_POSITION"], one["column_NAME"], one["data_TYPE"], one["type_NAME"]) for one in columns],
                [(number, name.upper(), *kind[2:4]) for number, (name, kind) in enumerate(COLUMNS.items(), 2)],
            )
        page = self.call(5, "GET", "/tables?project=default&page_size=2147483647")
        self.assertEqual((page["total_size"], len(page["value"])), (3, 3))
        self.assertEqual(
            self.call(5, "GET", "/tables?project=default&page_size=2&page_offset=1")["value"], page["value"][2:]
        )
        self.assertEqual(self.call(4, "GET", "/tables?project=default&limit=1&offset=1"), page["value"][1:2])

    def test_values_are_text_that_the_drivers_parse_rightly(self) -> None:
        sql = 'SELECT * FROM "DEFAULT".kinds ORDER BY id'
        self.assertEqual(
            self.rows(sql), [["1", *(kind[4] for kind in COLUMNS.values())], ["2", *[None] * len(COLUMNS)]]
        )
        metas = self.answer(4, sql)["columnMetas"][1:]
        self.assertEqual(
            [(meta["label"], meta["columnType"]) for meta in metas],
            [(name.upper(), kind[2]) for name, kind in COLUMNS.items()],
        )
        self.assertEqual([(meta["precision"], meta["scale"]) for meta in metas if meta["label"] == "MONEY"], [(18, 4)])
        instant = "TIMESTAMPTZ '2024-01-01 00:00:00.25+00'"
        odd = f"SELECT 'nan'::DOUBLE, 'inf'::FLOAT, 1e300, {instant}, sum(tiny), 7 / 2 FROM kinds"
        self.assertEqual(self.rows(odd), [["NaN", "Infinity", "1e+300", "2024-01-01 00:00:00.250", "-128", "3"]])
        self.assertEqual(self.rows("SELECT CAST(-0.25 AS DECIMAL(2, 2))"), [["-0.25"]])
        for value in (
            "DATE 'infinity'",
            "DATE '0044-03-15 (BC)'",
            "TIMESTAMP '0044-03-15 (BC) 12:00:00'",
            "DATE '12024-01-01'",
        ):
            self.assertIn("Column X holds", self.failure(f"SELECT {value} AS x"))

    def test_parameters_of_every_class(self) -> None:
        given = [
            ("java.lang.Integer", "-1", 4, "-1"),
            ("java.lang.Long", str(2**62), -5, str(2**62)),
            ("java.lang.Short", "3", 5, "3"),
            ("java.lang.Byte", "4", -6, "4"),
            ("java.lang.Float", "1.1", 8, "1.1"),
            ("java.lang.Double", "1.0E10", 8, "10000000000.0"),
            ("java.lang.Double", "-Infinity", 8, "-Infinity"),
            ("java.lang.Boolean", "true", 16, "true"),
            ("java.lang.String", "' OR 1 = 1 --?", 12, "' OR 1 = 1 --?"),
            ("java.math.BigDecimal", "1.2E-8", 3, "0.000000012"),
            ("java.math.BigDecimal", "125E-1", 3, "12.5"),
            ("java.math.BigDecimal", "0E-10", 3, "0.0000000000"),
            ("java.math.BigDecimal", "-1.2E+3", 3, "-1200"),
            ("java.math.BigDecimal", "12345678901234567890.125", 3, "12345678901234567890.125"),
            ("java.sql.Date", "2024-02-29", 91, "2024-02-29"),
            ("java.sql.Time", "12:34:56", 92, "12:34:56"),
            ("java.sql.Timestamp", "2024-02-29 12:34:56.0", 93, "2024-02-29 12:34:56"),
        ]
        params = [{"className": name, "value": value} for name, value, *_ in given] + [
            {"className": "java.lang.Object"}
        ]
        answer = self.answer(4, "SELECT " + ", ".join("?" * len(params)), params=params)
        self.assertEqual(answer["results"], [[*(one[3] for one in given), None]])
        self.assertEqual([meta["columnType"] for meta in answer["columnMetas"][:-1]], [one[2] for one in given])

        sql = "SELECT sum(price) FROM sales WHERE day >= ?"
        since = [{"className": "java.sql.Date", "value": "2024-02-01"}]
        self.assertEqual(self.rows(sql, params=since, forced_to_index=True), [["25.24"]])
        described = self.answer(4, sql, path="/query/prestate")
        self.assertEqual(
            ([meta["columnTypeName"] for meta in described["columnMetas"]], described["results"]), (["DECIMAL"], [])
        )

    def test_a_bad_parameter_is_an_error_and_not_null(self) -> None:
        for name, value in [
            ("java.lang.Integer", "2147483648"),
            ("java.lang.Double", "1x"),
            ("java.lang.Boolean", "2"),
            ("java.math.BigDecimal", "1E+38"),
            ("java.math.BigDecimal", "1.x"),
            ("java.sql.Date", "2023-02-29"),
            ("java.sql.Timestamp", "2024-02-29 12:60:00"),
            ("INTEGER), (1", "1"),
        ]:
            message = self.failure("SELECT ?", params=[{"className": name, "value": value}])
            self.assertEqual(message, f"Parameter 1, '{value}', cannot be read as a {name}.")

    def test_limits_and_offsets(self) -> None:
        days = self.rows(DAYS)
        two = {"ATTR_STATEMENT_MAX_ROWS": "2"}
        for sql, keys, expected in [
            (DAYS, {"limit": 0, "offset": 0}, days),
            (DAYS, {"backdoorToggles": two}, days[:2]),
            (DAYS + " LIMIT 3", {"backdoorToggles": two, "limit": 2}, days[:2]),
            (DAYS + " LIMIT 3", {"limit": 1}, days[:3]),
            (f'SELECT day AS "limit" FROM ({DAYS} LIMIT 3) ORDER BY 1', {"limit": 1}, days[:1]),
            (DAYS + "; -- the end", {"limit": 2, "offset": 1}, days[1:3]),
            (DAYS + " OFFSET 3", {"offset": 1}, days[3:]),
        ]:
            self.assertEqual(self.rows(sql, **keys), expected, (sql, keys))

    def test_a_reply_says_what_answered(self) -> None:
        old, new = self.answer(4, DAYS + " DESC"), self.answer(5, DAYS + " DESC", queryId="mine")
        self.assertEqual((old["cube"], old["pushDown"], old["storageCacheUsed"]), ("CUBE[name=retail]", False, False))
        self.assertEqual((new["queryId"], new["resultRowCount"], new["storageCacheUsed"]), ("mine", 4, True))
        indexes = self.call(5, "GET", "/index_plans/index?project=default&model=retail")["value"]
        (layout,) = [index["id"] for index in indexes if index["col_order"][0]["key"] == "DAY"]
        self.assertEqual(new["realizations"], [{"modelAlias": "retail", "layoutId": layout, "indexType": "Agg Index"}])
        self.assertTrue(self.answer(5, DAYS, forcedToPushDown=True)["pushDown"])
        self.assertIn("max(price)", self.failure("SELECT max(price) FROM sales", forced_to_index=True))
        self.assertIn("no project 'none'", self.failure(DAYS, project="none"))

    def test_tableaus_probes(self) -> None:
        insert = 'INSERT INTO "XTableau_{}_Connect" SELECT * FROM (SELECT 1 AS COL) AS CHECKTEMP LIMIT 1'
        grouped = 'SELECT "SUBCOL" AS "COL"\nFROM (\n  SELECT 1 AS "SUBCOL"\n) "SUBQUERY"\nGROUP BY '
        for sql, rows in [
            ("SELECT 1", [["1"]]),
            ('CREATE LOCAL TEMPORARY TABLE "XTableau_B_Connect" (\n\t"COL" INTEGER\n\t) ON COMMIT PRESERVE ROWS', []),
            ('DROP TABLE "XTableau_B_Connect"', []),
            ('SELECT "COL" FROM (SELECT 1 AS "COL") AS "SUBQUERY"', [["1"]]),
            ('SELECT "COL" FROM (SELECT 1 AS "COL") AS "CHECKTOP" LIMIT 1', [["1"]]),
            ('SELECT TOP 1 "COL" FROM (SELECT 1 AS "COL") AS "CHECKTOP"', None),
            (grouped + "1", [["1"]]),
            (grouped + "2", None),
            (insert.format("B"), None),
            (insert.format("C"), None),
            ('DROP TABLE "XTableau_C_Connect"', None),
        ]:
            for version in ACCEPT:
                answer = self.answer(version, sql)
                self.assertEqual((answer["isException"], answer["results"]), (rows is None, rows or []), sql)
        self.failure('DROP TABLE "XTableau_B_Connect"; DROP TABLE sales')

    def test_rights_hold(self) -> None:
        self.grant({"table": "sales", "hidden_columns": ["cost"], "row_filter": "channel = 'web'"})
        count = "SELECT count(*) FROM sales"
        self.assertEqual([self.rows(count, user=ANALYST), self.rows(count, executeAs="ann")], [[["2"]]] * 2)
        self.failure("SELECT cost FROM sales", ANALYST)
        self.fault(self.send(5, "POST", "/query", self.request_of(5, count, executeAs="admin"), ANALYST), 403)
        self.assertIn(
            "no user", self.fault(self.send(5, "POST", "/query", self.request_of(5, count, executeAs="x")), 400)
        )

        paths = [TABLES_PATH[4], "/tables?project=default", "/models", "/cubes", "/cube_desc/retail/desc"]
        paths += ["/models/default/retail/model_desc", "/index_plans/rule?model=retail"]
        for version in ACCEPT:
            seen = json.dumps([self.call(version, "GET", path, user=ANALYST) for path in paths]).lower()
            self.assertIn("sales.price", seen)
            self.assertNotRegex(seen, r"cost|dear|shops|city|kinds|\.csv|20240101")
        for method, path in [
            ("PUT", "/cubes/retail/build"),
            ("PUT", "/cubes/retail/purge"),
            ("DELETE", "/cubes/retail"),
            ("GET", "/models/retail/segments"),
            ("GET", "/index_plans/index?model=retail"),
            ("GET", "/jobs"),
        ]:
            self.fault(self.send(4, method, path, user=ANALYST), 403)

        self.grant({"table": "kinds"})
        self.assertEqual(self.call(4, "GET", "/models", user=ANALYST), [])
        self.assertEqual(
            self.fault(self.send(4, "GET", "/cube_desc/retail/desc", user=ANALYST), 404), "There is no model 'retail'."
        )

    def test_faults_have_kylins_shape(self) -> None:
        self.add_model("one", "twin")
        self.add_model("two", "twin")
        for method, path, body, status, expected in [
            ("GET", "/admin/config", None, 404, "no route GET /kylin/api/admin/config"),
            ("PUT", "/cubes/retail/clone", {}, 500, "has no meaning in Kyanite"),
            ("POST", "/query", b"{", 400, "not JSON"),
            ("POST", "/query", {"sql": "SELECT 1"}, 400, "needs `project`"),
            ("POST", "/query", {"sql": "SELECT 1", "project": "default", "limit": -1}, 400, "`limit` must be"),
            ("PUT", "/cubes/none/build", {}, 404, "no model 'none'"),
            ("PUT", "/cubes/twin/build", {}, 400, "Projects 'one' and 'two' both have"),
            ("GET", "/cube_desc/twin/desc", None, 400, "Projects 'one' and 'two' both have"),
            ("PUT", "/cubes/retail/build", {"startTime": 5, "endTime": 2}, 400, "no range of time"),
            ("PUT", "/cubes/retail/build", {"buildType": "STREAM"}, 400, "one of BUILD, REFRESH, MERGE"),
            ("DELETE", "/models/retail/segments?project=default", None, 400, "needs the `ids`"),
            (
                "DELETE",
                "/models/retail/segments?names=20240101000000_20240201000000&names=x",
                None,
                404,
                "no segment 'x'",
            ),
            ("PUT", "/jobs/status", {"action": "PAUSE", "job_ids": []}, 400, "`job_ids` must be"),
        ]:
            for version in ACCEPT:
                self.assertIn(expected, self.fault(self.send(version, method, path, body), status))
        self.assertEqual(self.call(4, "GET", "/cubes/twin?project=two")["project"], "two")
        self.assertEqual(len(self.call(4, "GET", "/cubes/retail")["segments"]), 3)

    def test_jobs_are_controlled_and_filtered(self) -> None:
        self.add_model("work", "slow")

        def state(job: str) -> str:
            return str(self.call(4, "GET", "/jobs/" + job)["job_status"])

        def act(action: str, *jobs: str) -> None:
            self.call(5, "PUT", "/jobs/status", {"project": "work", "job_ids": jobs, "action": action})

        last_day_of_january = {"startTime": 1706659200000, "endTime": 1706745600000}
        first = self.call(4, "PUT", "/cubes/slow/rebuild", last_day_of_january)["uuid"]
        eventually(lambda: state(first) == "FINISHED")
        (segment,) = self.call(5, "GET", "/models/slow/segments?project=work")["value"]
        self.assertEqual((segment["date_range_start"], segment["date_range_end"]), (1704067200000, 1706745600000))
        with ExitStack() as locks:
            for path in (self.site.home / "locks").glob("model-*"):  # As if another process were building.
                fcntl.flock(locks.enter_context(path.open()), fcntl.LOCK_EX)
            jobs = [self.call(4, "PUT", "/cubes/slow/build")["uuid"] for _ in range(4)]
            self.assertEqual(self.call(4, "PUT", f"/jobs/{jobs[0]}/pause")["job_status"], "STOPPED")
            self.assertEqual(self.call(4, "PUT", f"/jobs/{jobs[1]}/cancel")["job_status"], "DISCARDED")
            act("PAUSE", jobs[2])
            act("RESTART", jobs[3])
            old = self.call(4, "GET", "/jobs?projectName=work&cubeName=slow&status=32&status=4&timeFilter=2")
            self.assertEqual([job["uuid"] for job in old], [jobs[2], jobs[0], first])
            new = self.call(5, "GET", "/jobs?project=work&time_filter=0&statuses=DISCARDED,FINISHED")["value"]
            self.assertEqual([(job["id"], job["step_ratio"]) for job in new], [(jobs[1], 0), (first, 1)])
        self.call(4, "PUT", f"/jobs/{jobs[0]}/resume")
        act("RESUME", jobs[2])
        eventually(lambda: [state(job) for job in jobs] == ["FINISHED", "DISCARDED", "FINISHED", "FINISHED"])
