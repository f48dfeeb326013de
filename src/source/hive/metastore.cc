#include "source/hive/metastore.h"

#include <ThriftHiveMetastore.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include <algorithm>
#include <mutex>

#include "source/connections.h"
#include "source/hive/hive_source.h"

namespace kyanite::source {
namespace {

namespace thrift = apache::thrift;

template <typename Ask>
auto Asking(const model::ConnectionDefinition& connection, Ask ask) {
  constexpr int kConnectMilliseconds = 5000;
  constexpr int kReplyMilliseconds = 120'000;
  constexpr int kMostBytes = 1 << 30;
  static std::once_flag quiet;
  std::call_once(quiet, [] { thrift::GlobalOutput.setOutputFunction([](const char* /*message*/) {}); });
  const model::Address address = model::AddressOf(connection);
  const auto limits = std::make_shared<thrift::TConfiguration>(kMostBytes);
  const auto socket = std::make_shared<thrift::transport::TSocket>(address.host, address.port, limits);
  socket->setConnTimeout(kConnectMilliseconds);
  socket->setRecvTimeout(kReplyMilliseconds);
  socket->setSendTimeout(kReplyMilliseconds);
  const auto transport = std::make_shared<thrift::transport::TBufferedTransport>(socket, 1 << 16, limits);
  try {
    transport->open();
    const auto protocol = std::make_shared<thrift::protocol::TBinaryProtocol>(transport);
    protocol->setStrict(true, true);
    hms::ThriftHiveMetastoreClient client(protocol);
    return ask(client);
  } catch (const hms::NoSuchObjectException& error) {
    throw FaultOf(connection, ErrorCode::kNotFound, error.message);
  } catch (const hms::MetaException& error) {
    throw FaultOf(connection, ErrorCode::kBusy, error.message);
  } catch (const thrift::TException& error) {
    throw FaultOf(connection, ErrorCode::kBusy, error.what());
  }
}

HiveColumns ColumnsOf(const std::vector<hms::FieldSchema>& fields) {
  HiveColumns columns(fields.size());
  std::ranges::transform(fields, columns.begin(),
                         [](const hms::FieldSchema& field) { return std::pair(field.name, field.type); });
  return columns;
}

HiveStorage StorageOf(const hms::StorageDescriptor& stored, std::vector<std::string> values = {}) {
  return {stored.location, stored.inputFormat, stored.serdeInfo.serializationLib, stored.serdeInfo.parameters,
          std::move(values)};
}

}  // namespace

HiveTable FetchHiveTable(const model::ConnectionDefinition& connection, const std::string& name) {
  const size_t dot = name.find('.');
  hms::GetTableRequest request;
  request.dbName = dot == std::string::npos ? "default" : name.substr(0, dot);
  request.tblName = name.substr(dot + 1);
  return Asking(connection, [&request](hms::ThriftHiveMetastoreClient& client) {
    hms::GetTableResult result;
    client.get_table_req(result, request);
    const hms::Table& found = result.table;
    HiveTable table{found.tableType == "VIRTUAL_VIEW", found.parameters, ColumnsOf(found.sd.cols),
                    ColumnsOf(found.partitionKeys), StorageOf(found.sd)};
    std::vector<hms::Partition> partitions;
    if (!found.partitionKeys.empty()) {
      client.get_partitions(partitions, request.dbName, request.tblName, -1);
    }
    for (const hms::Partition& partition : partitions) {
      table.partitions.push_back(StorageOf(partition.sd, partition.values));
    }
    return table;
  });
}

std::vector<std::string> ListHiveTables(const model::ConnectionDefinition& connection) {
  std::vector<std::string> databases{model::AddressOf(connection).path};
  return Asking(connection, [&databases](hms::ThriftHiveMetastoreClient& client) {
    if (databases.front().empty()) {
      client.get_all_databases(databases);
    }
    std::vector<std::string> names;
    for (const std::string& database : databases) {
      std::vector<std::string> tables;
      client.get_all_tables(tables, database);
      std::ranges::transform(tables, std::back_inserter(names),
                             [&](const std::string& table) { return fmt::format("{}.{}", database, table); });
    }
    return names;
  });
}

}  // namespace kyanite::source
