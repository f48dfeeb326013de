#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/connection.h"

// The Hive metastore, over Thrift. Faults are UserErrors that name the connection.

namespace kyanite::source {

using HiveColumns = std::vector<std::pair<std::string, std::string>>;  ///< Names, with types in Hive's spelling.

/// Where and how the rows of a table or a partition are stored.
struct HiveStorage {
  std::string location;
  std::string input_format;
  std::string serde;
  std::map<std::string, std::string> parameters;  ///< The serde's.
  std::vector<std::string> values;                ///< A partition's.
};

struct HiveTable {
  bool is_view = false;
  std::map<std::string, std::string> parameters;
  HiveColumns columns;
  HiveColumns partition_keys;
  HiveStorage storage;
  std::vector<HiveStorage> partitions;
};

/// `name` is DATABASE.NAME, or a name in `default`.
[[nodiscard]] HiveTable FetchHiveTable(const model::ConnectionDefinition& connection, const std::string& name);

}  // namespace kyanite::source
