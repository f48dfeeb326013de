// The part of the Hive metastore's interface that Kyanite calls. Thrift skips the fields that are not named here.
namespace cpp hms

struct FieldSchema { 1: string name, 2: string type }
struct SerDeInfo { 2: string serializationLib, 3: map<string, string> parameters }
struct StorageDescriptor { 1: list<FieldSchema> cols, 2: string location, 3: string inputFormat, 7: SerDeInfo serdeInfo }
struct Table {
  7: StorageDescriptor sd
  8: list<FieldSchema> partitionKeys
  9: map<string, string> parameters
  12: string tableType
}
struct Partition { 1: list<string> values, 6: StorageDescriptor sd }
struct GetTableRequest { 1: required string dbName, 2: required string tblName }
struct GetTableResult { 1: required Table table }

exception MetaException { 1: string message }
exception NoSuchObjectException { 1: string message }

service ThriftHiveMetastore {
  list<string> get_all_databases() throws (1: MetaException o1)
  list<string> get_all_tables(1: string db) throws (1: MetaException o1)
  GetTableResult get_table_req(1: GetTableRequest req) throws (1: MetaException o1, 2: NoSuchObjectException o2)
  list<Partition> get_partitions(1: string db, 2: string tbl, 3: i16 most)
      throws (1: NoSuchObjectException o1, 2: MetaException o2)
}
