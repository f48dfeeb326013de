"""Tables in a real Hive metastore, against the rows that were written to their files."""

import secrets

import pyarrow.orc
import pyarrow.parquet
import yaml
from hive_metastore import ThriftHiveMetastore, ttypes
from pyiceberg.catalog import load_catalog
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport

from tests.sources.support import BY_CITY, MODEL, SourceCase, by_city, sales, start
from tools.paths import ROOT
from tools.server import HOST
from tools.source_servers import Metastore

HIVE = "org.apache.hadoop.hive"
FORMATS = {
    "text": ("org.apache.hadoop.mapred.TextInputFormat", f"{HIVE}.serde2.lazy.LazySimpleSerDe"),
    "orc": (f"{HIVE}.ql.io.orc.OrcInputFormat", f"{HIVE}.ql.io.orc.OrcSerde"),
    "parquet": (f"{HIVE}.ql.io.parquet.MapredParquetInputFormat", f"{HIVE}.ql.io.parquet.serde.ParquetHiveSerDe"),
    "avro": (f"{HIVE}.ql.io.avro.AvroContainerInputFormat", f"{HIVE}.serde2.avro.AvroSerDe"),
}
COLUMNS = {"day": "date", "city": "string", "n": "bigint"}


def setUpModule():
    global metastore
    metastore = start(Metastore)


def fields(columns):
    return [ttypes.FieldSchema(name, kind) for name, kind in columns.items()]


class HiveTest(SourceCase):
    def setUp(self):
        super().setUp()
        transport = TTransport.TBufferedTransport(TSocket.TSocket(HOST, metastore.port))
        transport.open()
        self.addCleanup(transport.close)
        self.client = ThriftHiveMetastore.Client(TBinaryProtocol(transport))
        self.database = "shop_" + secrets.token_hex(4)
        self.client.create_database(ttypes.Database(self.database, locationUri=f"file:{self.path('db')}"))
        self.url = f"hive://{HOST}:{metastore.port}"

    def storage(self, folder, kind, **settings):
        input_format, serde = FORMATS[kind]
        return ttypes.StorageDescriptor(
            fields(COLUMNS),
            f"file:{self.path(folder)}",
            input_format,
            serdeInfo=ttypes.SerDeInfo(serializationLib=serde, parameters=settings),
        )

    def create(self, storage, keys=None, **parameters):
        table = ttypes.Table("sales", self.database, sd=storage, tableType="EXTERNAL_TABLE")
        table.partitionKeys, table.parameters = fields(keys or {}), {"EXTERNAL": "TRUE", **parameters}
        self.client.create_table(table)

    def add_partition(self, value, storage):
        self.client.add_partition(ttypes.Partition([value], self.database, "sales", sd=storage, parameters={}))

    def definition(self):
        return (
            f"connections: {{warehouse: {{url: '{self.url}'}}}}\n"
            f"tables: [{{name: sales, connection: warehouse, table: {self.database}.sales}}]\n{MODEL}"
        )

    def test_partitions_of_each_format_and_in_any_folder(self):
        self.create(self.storage("sales", "parquet"), {"shop": "int"})
        self.add_partition("1", self.storage("sales/shop=1", "parquet"))
        pyarrow.parquet.write_table(sales(1), self.path("sales/shop=1/000000_0"))
        self.write("sales/shop=9/000000_0", "not a partition")
        self.write("sales/shop=1/_SUCCESS", "")
        self.apply(self.definition())
        self.assert_cube_and_source(BY_CITY, by_city(sales(1).to_pylist()))
        self.add_partition("2", self.storage("elsewhere", "orc"))
        pyarrow.orc.write_table(sales(2), self.path("elsewhere/000000_0"))
        self.assert_rows(BY_CITY, by_city(sales(1, 2).to_pylist()))
        self.assertEqual(self.built_months(), ["2024-02"])
        self.add_partition("__HIVE_DEFAULT_PARTITION__", self.storage("text", "text"))
        self.write("text/000000_0", "2024-03-01\x01Oslo\x017\n")
        self.assert_rows("SELECT shop, count(*) FROM sales GROUP BY shop", [(1, 20), (2, 20), (None, 1)])
        self.client.drop_partition(self.database, "sales", ["1"], False)
        self.assert_follows(BY_CITY, by_city([*sales(2).to_pylist(), {"city": "Oslo", "n": 7}]))

    def test_text_has_no_quotes_and_its_own_null(self):
        self.create(self.storage("sales", "text", **{"field.delim": ","}), **{"skip.header.line.count": "1"})
        self.write("sales/000000_0", 'd,c,n\n2024-01-01,"a,1\n2024-01-01,b",2\n2024-01-02,\\N,3\n2024-01-02,,4\n')
        self.apply(self.definition())
        self.assert_cube_and_source(BY_CITY, [('"a', 1, 1), ('b"', 2, 1), (None, 3, 1), ("", 4, 1)])

    def test_orc_files_of_old_hive_name_no_columns(self):
        self.create(self.storage("sales", "orc"))
        pyarrow.orc.write_table(sales(1).rename_columns(["_col0", "_col1", "_col2"]), self.path("sales/000000_0"))
        self.apply(self.definition())
        self.assert_cube_and_source(BY_CITY, by_city(sales(1).to_pylist()))

    def test_an_iceberg_table(self):
        writer = load_catalog("own", uri=f"sqlite:///{self.path('own.db')}", warehouse=f"file://{self.path('lake')}")
        writer.create_namespace("shop")
        table = writer.create_table("shop.sales", sales().schema)
        table.append(sales(1, 2))
        table.delete("n = 203")
        self.create(self.storage("sales", "parquet"), table_type="ICEBERG", metadata_location=table.metadata_location)
        self.apply(self.definition())
        self.assert_cube_and_source(BY_CITY, by_city(table.scan().to_arrow().to_pylist()))

    def test_what_is_not_known_is_refused_by_name(self):
        self.assert_names(self.apply_refusal(self.definition()), f"{self.database}.sales")
        self.create(self.storage("sales", "avro"))
        self.assert_names(self.apply_refusal(self.definition()), "AvroSerDe")

    def test_import_kylin_points_its_tables_at_it(self):
        dump = ROOT / "tests" / "migration" / "kylin4"
        imported = yaml.safe_load(self.succeed("import-kylin", dump, "--metastore", self.url).stdout)
        self.assertEqual(list(imported["connections"].values()), [{"url": self.url}])
        bikes = next(table for table in imported["tables"] if table["table"] == "default.bikes")
        storage = self.storage("bikes", "text", **{"field.delim": ","})
        storage.cols = fields({"bike_id": "int", "kind": "string", "colour": "string"})
        self.client.create_table(ttypes.Table("bikes", "default", sd=storage, partitionKeys=[], parameters={}))
        self.write("bikes/000000_0", "1,city,Red\n")
        self.apply(yaml.safe_dump({"connections": imported["connections"], "tables": [bikes]}))
        self.assert_rows("SELECT kind FROM BIKES", [("city",)])

    def test_init_and_an_outage(self):
        self.create(self.storage("sales", "parquet"))
        pyarrow.parquet.write_table(sales(1, 2), self.path("sales/000000_0"))
        self.apply(self.succeed("init", self.url, "--table", f"{self.database}.sales").stdout)
        metastore.stop()
        try:
            self.assert_names(self.refusal("build"), HOST)
            self.assert_rows(BY_CITY, by_city(sales(1, 2).to_pylist()), "cube")
        finally:
            metastore.start()
        self.succeed("build")
