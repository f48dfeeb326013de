#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace kyanite::dialect {

inline constexpr std::string_view kPostgresVersion = "16.0";
/// Where PostgreSQL's system catalog keeps information_schema's views, since DuckDB has a schema of that name.
inline constexpr std::string_view kInformationSchema = "pg_information";

/// What a query may ask about its connection to the PostgreSQL port.
struct Surroundings {
  std::string user;
  std::string database;
  uint32_t process = 0;
  std::vector<std::string> search_path;  ///< In lower case.
  /// Nothing if there is no such setting.
  std::function<std::optional<std::string>(const std::string& name)> setting;

  /// Tells apart the surroundings in which the names of tables mean different things.
  [[nodiscard]] std::string Key() const {
    std::string key = "path";
    for (const std::string& schema : search_path) {
      key += QuoteName(schema);
    }
    return key;
  }
};

}  // namespace kyanite::dialect
