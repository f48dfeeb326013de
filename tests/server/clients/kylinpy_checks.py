"""What a user of kylinpy does. kylinpy_test.py runs this in Python 3.11, with a server at $KYLIN_URL."""

import os
import time
import unittest
from datetime import date, datetime

import sqlalchemy
from kylinpy import create_kylin
from kylinpy.client import HTTPError, UnauthorizedError
from kylinpy.exceptions import KylinCubeError, KylinJobError, KylinQueryError

MOMENT = datetime(2024, 2, 29, 12, 34, 56)
KINDS = {
    "ID": ("INTEGER", 1),
    "FLAG": ("BOOLEAN", True),
    "TINY": ("SMALLINT", -128),
    "SMALL": ("SMALLINT", -32768),
    "WHOLE": ("INTEGER", 2**31 - 1),
    "BIG": ("BIGINT", 2**63 - 1),
    "HUGE": ("DECIMAL(39, 0)", float(2**100)),
    "UTINY": ("SMALLINT", 255),
    "USMALL": ("INTEGER", 65535),
    "UWHOLE": ("BIGINT", 2**32 - 1),
    "UBIG": ("DECIMAL(20, 0)", float(2**64)),
    "SINGLE": ("FLOAT", 1.5),
    "WIDE": ("FLOAT", float("-inf")),
    "MONEY": ("DECIMAL(18, 4)", 12.5),
    "WORD": ("VARCHAR", "é \\ <b>"),
    "DAY": ("DATE", date(2024, 2, 29)),
    "CLOCK": ("VARCHAR", "12:34:56.789"),
    "FINE": ("TIMESTAMP", MOMENT),
    "HALF": ("TIMESTAMP", MOMENT),
    "INSTANT": ("TIMESTAMP", MOMENT.replace(hour=11)),
    "SPAN": ("VARCHAR", "3 days"),
    "BYTES": ("VARCHAR", "ab"),
    "LIST": ("VARCHAR", "[1]"),
}
JANUARY, FEBRUARY, MARCH = (datetime(2024, month, 1) for month in (1, 2, 3))


class Checks:
    options = ""

    def url(self, project="default", more=""):
        return f"{os.environ['KYLIN_URL']}/{project}?{self.options}&{more}"

    def finish(self, kylin, job_id):
        job = kylin.get_job(job_id)
        deadline = time.monotonic() + 120
        while job.status in ("PENDING", "RUNNING") and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertEqual(job.status, "FINISHED")
        return job

    def months(self, source):
        return [segment["name"][4:6] + segment["name"][19:21] for segment in source.list_segment()]

    def test_login_and_projects(self):
        kylin = create_kylin(self.url())
        self.assertIn({"authority": "ROLE_ADMIN"}, kylin.service.get_authentication()["authorities"])
        self.assertIn("default", [project["name"] for project in kylin.projects()])
        with self.assertRaises(UnauthorizedError) as raised:
            create_kylin(self.url().replace("secret", "wrong")).projects()
        self.assertIn("password is wrong", str(raised.exception))

    def test_reflection(self):
        for more in ("", "is_pushdown=1"):
            inspector = sqlalchemy.inspect(sqlalchemy.create_engine(self.url(more=more)))
            self.assertEqual(sorted(inspector.get_schema_names()), ["DEFAULT", "REF"])
            self.assertEqual(inspector.get_table_names("DEFAULT"), ["KINDS", "SALES"])
            columns = [(column["name"], str(column["type"])) for column in inspector.get_columns("KINDS", "DEFAULT")]
            self.assertEqual(columns, [(name, kind) for name, (kind, _) in KINDS.items()])

    def test_queries(self):
        engine = sqlalchemy.create_engine(self.url())
        result = engine.execute('SELECT * FROM "DEFAULT"."KINDS" ORDER BY "ID"')
        self.assertEqual(result.keys(), list(KINDS))
        values, nulls = result.fetchall()
        self.assertEqual([(type(value), value) for value in values], [(type(one), one) for _, one in KINDS.values()])
        self.assertEqual(set(nulls[1:]), {None})

        sales = sqlalchemy.Table("SALES", sqlalchemy.MetaData(), schema="DEFAULT", autoload_with=engine)
        counts = sqlalchemy.select([sales.c.CHANNEL, sqlalchemy.func.count()]).group_by(sales.c.CHANNEL)
        self.assertEqual(sorted(map(tuple, engine.execute(counts))), [("it's <b>", 1), ("store", 1), ("web", 2)])
        with self.assertRaisesRegex(KylinQueryError, "nowhere"):
            engine.execute("SELECT * FROM nowhere")

    def test_a_models_description_gives_a_query_that_the_cube_answers(self):
        kylin = create_kylin(self.url())
        self.assertEqual(kylin.list_datasources(), ["retail"])
        source = kylin.get_datasource("retail")
        self.assertEqual(
            [(dimension.name, dimension.datatype) for dimension in source.dimensions],
            [
                ("SALES.DAY", "DATE"),
                ("SALES.CHANNEL", "VARCHAR"),
                ("SHOP.COUNTRY", "VARCHAR"),
                ("SHOP.CITY", "VARCHAR"),
            ],
        )
        self.assertEqual([measure.name for measure in source.measures[1:]], ["REVENUE", "MARGIN", "BUYERS", "CHEAP"])
        calls = ", ".join(measure.expression for measure in source.measures)
        answer = kylin.query(f"SELECT SHOP.COUNTRY, {calls} FROM {source.from_clause} GROUP BY 1 ORDER BY 1")
        self.assertEqual(
            answer["results"], [["DE", "1", "5.25", "4.25", "1", "1"], ["FR", "3", "50.49", "35.49", "2", "1"]]
        )
        self.assertFalse(answer["pushDown"])


class Version4(Checks, unittest.TestCase):
    def test_builds_and_jobs(self):
        kylin = create_kylin(self.url("project4"))
        cube = kylin.get_datasource("model4")
        job = self.finish(kylin, cube.build(JANUARY, MARCH)["uuid"])
        self.assertEqual((job.get_desc()["related_cube"], job.get_desc()["progress"]), ("model4", 100))
        self.assertEqual(self.months(cube), ["0102", "0203"])
        self.finish(kylin, cube.fullbuild()["uuid"])
        self.finish(kylin, cube.refresh(FEBRUARY, MARCH)["uuid"])
        self.finish(kylin, cube.merge(JANUARY, MARCH)["uuid"])
        self.assertEqual(self.months(cube), ["0103", "0304"])

        with self.assertRaisesRegex(KylinJobError, "is FINISHED"):
            job.pause()
        job.drop()
        self.assertEqual([listed.status for listed in kylin.list_job()], ["FINISHED"] * 3)
        with self.assertRaisesRegex(KylinCubeError, "has no meaning in Kyanite"):
            cube.disable()
        cube.delete(cube.list_segment()[0]["name"])
        self.assertEqual(self.months(cube), ["0304"])
        cube.purge()
        self.assertEqual(self.months(cube), [])
        cube.drop()
        self.assertEqual(kylin.list_datasources(), [])


class Version5(Checks, unittest.TestCase):
    options = "version=v4"

    def test_builds_and_jobs(self):
        kylin = create_kylin(self.url("project5"))
        model = kylin.get_datasource("model5")

        def finish(reply):
            return [self.finish(kylin, job["job_id"]).get_desc()["job_name"] for job in reply["jobs"]]

        self.assertEqual({index["status"] for index in model.list_indexes()}, {"NO_BUILD"})
        self.assertEqual(finish(model.build(JANUARY, MARCH)), ["INC_BUILD"])
        self.finish(kylin, model.build_indexes()["job_id"])
        self.assertEqual(self.months(model), ["0102", "0203"])
        finish(model.fullbuild())
        ids = [segment["id"] for segment in model.list_segment()]
        self.assertEqual(finish(model.refresh(ids[1:])), ["INDEX_REFRESH"] * 2)
        with self.assertRaisesRegex(HTTPError, "follow one another"):
            model.merge([ids[0], ids[2]])
        self.assertEqual(finish(model.merge(ids[:2])), ["INDEX_MERGE"])
        self.assertEqual(self.months(model), ["0103", "0304"])
        self.assertEqual([index["status"] for index in model.list_indexes()], ["ONLINE"] * 8)
        self.assertEqual(kylin.list_job()[0].get_desc()["job_name"], "INDEX_MERGE")

        names = {dimension.id: dimension.name for dimension in model.dimensions}
        (levels,) = model.list_index_rules()["aggregation_groups"][0]["select_rule"]["hierarchy_dims"]
        self.assertEqual([names[level] for level in levels], ["SHOP.COUNTRY", "SHOP.CITY"])
        with self.assertRaisesRegex(HTTPError, "applying a definition file"):
            model.clear_up_index_rules()
        model.delete([segment["id"] for segment in model.list_segment()])
        self.assertEqual(self.months(model), [])


if __name__ == "__main__":
    unittest.main()
