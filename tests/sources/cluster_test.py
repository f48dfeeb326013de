"""Sources under a cluster: the catalog on PostgreSQL, the copies on S3, and builds on Spark."""

import deltalake
import psycopg

from tests.cluster.support import FOLDER, on_spark, postgres, store
from tests.sources.support import BY_CITY, MODEL, SourceCase, at_path, by_city, sales, slow
from tools.cluster import spark_settings


class ClusterTest(SourceCase):
    def setUp(self):
        super().setUp()
        self.site.environment |= store().settings() | spark_settings(FOLDER / "spark")
        self.site.environment |= {"KYANITE_CATALOG": postgres().new_database(), "KYANITE_STORAGE": store().new_folder()}

    def follow_database(self, *options):
        url = postgres().new_database()
        self.site.environment["PASSWORD"] = postgres().password
        self.write(
            "kyanite.yaml",
            f"connections: {{shop: {{url: '{url.replace(':' + postgres().password, '')}', password_env: PASSWORD}}}}\n"
            "tables: [{name: orders, connection: shop, table: sales}, {name: sales, sql: FROM orders WHERE n > 0}]\n"
            + MODEL,
        )
        with psycopg.connect(url, autocommit=True) as database:
            rows = "SELECT date '2024-01-01' + i AS day, 'c' || i % 3 AS city, i AS n FROM generate_series(1, 80) i"
            database.execute(f"CREATE TABLE sales AS {rows}")
            self.succeed("apply", "kyanite.yaml")
            self.assertEqual(self.built_months(*options), ["2024-01", "2024-02", "2024-03"])
            database.execute("DELETE FROM sales WHERE n = 40")
            self.assertEqual(self.built_months(*options), ["2024-02"])
            self.succeed("verify", KYANITE_GRACE_SECONDS="0")
            self.assert_cube_and_source(BY_CITY, database.execute(BY_CITY).fetchall())

    def test_a_view_of_a_database(self):
        self.follow_database()

    @slow
    def test_a_view_of_a_database_on_spark(self):
        self.follow_database(*on_spark())

    @slow
    def test_a_lake_table_on_spark(self):
        location = store().new_folder()
        options = {**store().settings(), "AWS_ALLOW_HTTP": "true", "AWS_S3_ALLOW_UNSAFE_RENAME": "true"}
        deltalake.write_deltalake(location, sales(1, 2), partition_by=["city"], storage_options=options)
        self.write("kyanite.yaml", at_path(location))
        self.succeed("apply", "kyanite.yaml")
        self.assertIn("Spark cubed 40 rows", self.succeed("build", *on_spark()).stdout)
        self.assert_cube_and_source(BY_CITY, by_city(sales(1, 2).to_pylist()))
