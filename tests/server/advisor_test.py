"""Inference and recommendations over REST, and the server that takes recommendations by itself."""

import unittest
from typing import Any

from tests.server.rest_schema import reply_faults
from tests.server.rest_shop import MODEL, TABLES, write_shop
from tools.server import ADMIN, Site, eventually

PROJECT = "/projects/default"
ADVICE = PROJECT + "/models/retail/recommendations"
MISSED = "SELECT buyer, max(cost) FROM sales GROUP BY 1"


class AdvisorTest(unittest.TestCase):
    def setUp(self) -> None:
        self.site = self.enterContext(Site())
        write_shop(self.site)
        self.site.build(TABLES + MODEL)
        self.site.add_user(ADMIN, "admin")

    def call(self, method: str, path: str, body: object = None, status: int = 200) -> Any:
        reply = self.site.request(method, "/api/v1" + path, body)
        self.assertEqual(reply.status, status, reply.text)
        self.assertEqual(reply_faults(method, path, status, reply.json), [])
        return reply.json

    def route(self, sql: str) -> str:
        return str(self.call("POST", "/query", {"sql": sql})["stats"]["served_by"])

    def test_inference(self) -> None:
        self.site.start()
        inferred = self.call("POST", "/projects/new/infer", {"paths": ["sales.csv", "shops.csv"]})["yaml"]
        self.assertIn("sales.shop_id = shops.id", inferred)
        applied = self.call("POST", "/projects/new/definition", {"yaml": inferred})
        self.assertEqual(applied["models_to_build"], ["sales_cube"])

        request = {"tables": ["sales", "ref.shops"], "fact": "sales", "budget_bytes": 500_000}
        self.assertIn("table: ref.shops", self.call("POST", PROJECT + "/infer", request)["yaml"])
        fitted = self.call("POST", PROJECT + "/infer", {**request, "queries": MISSED})["yaml"]
        self.assertNotIn("path:", fitted)
        self.call("POST", PROJECT + "/definition", {"yaml": fitted})
        self.call("POST", PROJECT + "/models/sales_cube/build", status=202)
        eventually(lambda: self.route(MISSED) == "cube")

        for body, status in [({}, 400), ({"tables": ["none"]}, 404), ({"paths": ["none.csv"]}, 404)]:
            self.call("POST", PROJECT + "/infer", body, status)

    def test_recommendations(self) -> None:
        self.site.start()
        self.assertEqual(self.route(MISSED), "source")
        advice = self.call("GET", ADVICE + "?budget_bytes=900000")
        self.assertEqual([one["kind"] for one in advice["recommendations"]], ["dimension", "measure", "index"])
        self.assertEqual(advice["budget_bytes"], 900_000)
        self.assertEqual(self.call("POST", ADVICE, {"ids": []})["applied"], 0)
        chosen = {"ids": [advice["recommendations"][-1]["id"]], "budget_bytes": 900_000}
        self.assertEqual(self.call("POST", ADVICE, chosen)["applied"], 1)
        self.call("POST", ADVICE, chosen, 409)
        indexes = self.call("GET", PROJECT + "/models/retail/indexes")["indexes"]
        self.assertEqual([one["dimensions"] for one in indexes if one["origin"] == "recommended"], [["sales.buyer"]])
        self.call("POST", PROJECT + "/models/retail/build", status=202)
        eventually(lambda: self.route(MISSED) == "cube")

    def test_the_server_recommends_and_builds_by_itself(self) -> None:
        self.site.start("--auto-recommend", "1MB", "--auto-recommend-every", "0.2")
        eventually(lambda: self.route(MISSED) == "cube")
        self.assertIn("Add the measure max(", self.site.log())
