"""Tables that pyiceberg and deltalake write, against what those read from them."""

import datetime
import json
import secrets

import deltalake
import pyarrow
from pyiceberg.catalog import load_catalog
from pyiceberg.transforms import MonthTransform
from pyiceberg.types import LongType, StringType

from tests.sources.support import BY_CITY, MODEL, SourceCase, at_path, by_city, module_folder, sales, start, typed
from tools.cluster import ObjectStore
from tools.server import HOST
from tools.source_servers import RestCatalog


def setUpModule():
    global rest, store
    rest, store = start(RestCatalog), start(ObjectStore)


class DeltaTest(SourceCase):
    def setUp(self):
        super().setUp()
        self.location, self.options = str(self.path("sales")), None

    def append(self, rows, **options):
        deltalake.write_deltalake(self.location, rows, mode="append", storage_options=self.options, **options)

    def table(self):
        return deltalake.DeltaTable(self.location, storage_options=self.options)

    def own_answer(self):
        return by_city(self.table().to_pyarrow_dataset().to_table().to_pylist())

    def follow_changes(self):
        self.append(sales(1), partition_by=["city"])
        self.append(sales(2))
        self.apply(at_path(self.location))
        self.assert_cube_and_source(BY_CITY, self.own_answer())
        for change, months in [
            (lambda: self.append(sales(3)), ["2024-03"]),
            (lambda: self.table().delete("n = 203"), ["2024-02"]),
            (lambda: self.table().create_checkpoint(), []),
            (lambda: self.table().update({"n": "0"}, predicate="n = 101"), ["2024-01"]),
            (lambda: self.table().optimize.compact(), []),
            (lambda: self.table().vacuum(0, dry_run=False, enforce_retention_duration=False), []),
        ]:
            change()
            self.assert_rows(BY_CITY, self.own_answer())
            self.assertEqual(self.built_months(), months)
            self.assert_cube_and_source(BY_CITY, self.own_answer())
        self.table().delete("day < '2024-03-01'")
        self.assert_follows(BY_CITY, self.own_answer())

    def test_changes(self):
        self.follow_changes()

    def test_changes_on_s3(self):
        self.location = store.new_folder()
        self.options = {**store.settings(), "AWS_ALLOW_HTTP": "true", "AWS_S3_ALLOW_UNSAFE_RENAME": "true"}
        self.site.environment |= store.settings()
        self.follow_changes()

    def test_a_table_that_is_partitioned_by_its_day(self):
        self.append(sales(1, 2), partition_by=["day"])
        self.apply(at_path("sales"))
        self.assert_cube_and_source(BY_CITY, self.own_answer())
        self.assert_cube_and_source("SELECT sum(n) FROM sales WHERE day = '2024-02-03'", [(202,)])

    def test_common_types_in_files_and_in_partitions(self):
        rows, expected = typed()
        for number, partitions in enumerate([None, rows.column_names[:6]]):
            deltalake.write_deltalake(self.path(f"t{number}"), rows, partition_by=partitions)
            self.apply(f"tables: [{{name: sales, path: t{number}}}]")
            self.assert_rows("SELECT COLUMNS(*)::VARCHAR FROM sales", expected)

    def test_a_new_column_and_an_overwrite(self):
        self.append(sales(1))
        self.apply(at_path("sales"))
        self.append(sales(2).append_column("note", [["x"] * 20]), schema_mode="merge")
        self.assert_follows(BY_CITY, self.own_answer())
        self.apply(at_path("sales"))
        self.assert_rows("SELECT note, count(*) FROM sales GROUP BY note", [("x", 20), (None, 20)])
        deltalake.write_deltalake(self.location, sales(5), mode="overwrite", schema_mode="merge")
        self.assert_follows(BY_CITY, self.own_answer())

    def test_an_unknown_feature_and_a_broken_log_are_refused(self):
        self.append(sales(1))
        self.apply(at_path("sales"))
        protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["teleports"]}
        self.write(f"sales/_delta_log/{1:020}.json", json.dumps({"protocol": protocol}))
        self.assert_stopped(BY_CITY, "teleports")
        self.write(f"sales/_delta_log/{1:020}.json", '{"add": {"path"')
        self.assert_stopped(BY_CITY, f"{1:020}.json")
        self.move(f"sales/_delta_log/{1:020}.json", f"sales/_delta_log/{2:020}.json")
        self.move(f"sales/_delta_log/{0:020}.json", f"sales/_delta_log/{1:020}.json")
        self.assert_stopped(BY_CITY, "lacks version 0")

    def test_init(self):
        self.append(sales(1, 2))
        self.apply(self.succeed("init", "sales").stdout)
        self.assert_cube_and_source(BY_CITY, self.own_answer())


class IcebergTest(SourceCase):
    def setUp(self):
        super().setUp()
        self.catalog = load_catalog("tests", uri=f"http://{HOST}:{rest.port}", token=rest.token)
        self.name = f"shop_{secrets.token_hex(4)}.sales"
        self.catalog.create_namespace(self.name.split(".")[0])
        self.site.environment["LAKE_TOKEN"] = rest.token

    def create(self, version=2):
        self.table = self.catalog.create_table(self.name, sales().schema, properties={"format-version": str(version)})
        with self.table.update_spec() as partitions:
            partitions.add_field("day", MonthTransform())
        self.table.append(sales(1, 2))

    def definition(self):
        return (
            f"connections: {{lake: {{url: 'iceberg+http://{HOST}:{rest.port}', token_env: LAKE_TOKEN}}}}\n"
            f"tables: [{{name: sales, connection: lake, table: {self.name}}}]\n{MODEL}"
        )

    def own_answer(self):
        return by_city(self.table.scan().to_arrow().to_pylist())

    def follow_changes(self, version):
        self.create(version)
        self.apply(self.definition())
        first = self.table.current_snapshot().snapshot_id
        for change, months in [
            (lambda: self.table.append(sales(3)), ["2024-03"]),
            (lambda: self.table.delete("n = 203"), ["2024-02"]),
            (lambda: self.table.manage_snapshots().create_tag(first, "first").commit(), []),
            (lambda: self.table.manage_snapshots().rollback_to_snapshot(first).commit(), ["2024-02"]),
        ]:
            change()
            self.assert_rows(BY_CITY, self.own_answer())
            self.assertEqual(self.built_months()[:1], months)
            self.assert_cube_and_source(BY_CITY, self.own_answer())

    def test_changes_of_format_1(self):
        self.follow_changes(1)

    def test_changes_of_format_2(self):
        self.follow_changes(2)

    def test_common_types(self):
        rows, expected = typed()
        self.catalog.create_table(self.name, rows.schema).append(rows)
        self.apply(self.definition().removesuffix(MODEL))
        self.assert_rows("SELECT COLUMNS(*)::VARCHAR FROM sales", expected)

    def test_columns_go_by_their_ids(self):
        self.create()
        self.apply(self.definition())
        self.table.update_schema().rename_column("city", "town").update_column("n", LongType()).commit()
        self.table.update_schema().add_column("city", StringType()).commit()
        self.table.append(pyarrow.table({"day": [datetime.date(2024, 3, 1)], "n": [2**40], "city": ["Rome"]}))
        self.assert_never_wrong(BY_CITY, self.own_answer())
        self.apply(self.definition())
        self.assert_cube_and_source(BY_CITY, self.own_answer())
        self.assert_rows("SELECT count(town) FROM sales", [(30,)])

    def test_by_metadata_file_and_not_by_a_folder_that_names_no_version(self):
        self.create()
        self.assert_names(self.apply_refusal(at_path(self.table.location())), "catalog", "metadata.json")
        self.apply(at_path(self.table.metadata_location))
        self.assert_cube_and_source(BY_CITY, self.own_answer())

    def test_on_s3(self):
        keys = {"endpoint": f"http://{HOST}:{store.port}", "access-key-id": "kyanite", "region": "us-east-1"}
        options = {f"s3.{name}": value for name, value in {**keys, "secret-access-key": store.secret}.items()}
        self.catalog = load_catalog(
            "s3", uri=f"sqlite:///{module_folder()}/db", warehouse=store.new_folder(), **options
        )
        self.catalog.create_namespace(self.name.split(".")[0])
        self.create()
        self.site.environment |= store.settings()
        self.apply(at_path(self.table.metadata_location))
        self.assert_cube_and_source(BY_CITY, self.own_answer())

    def test_the_cube_answers_through_a_wrong_token_and_an_outage(self):
        self.create()
        self.apply(self.definition())
        self.assert_names(self.refusal("build", LAKE_TOKEN="wrong"), "lake", 401)
        rest.stop()
        try:
            self.assert_names(self.refusal("build"), "lake")
            self.assert_rows(BY_CITY, self.own_answer(), "cube")
            self.assertIsNotNone(self.answer(BY_CITY)["stats"]["as_of"])
        finally:
            rest.start()
        self.assertEqual(self.built_months(), [])
        self.assert_not_stored(rest.token)
