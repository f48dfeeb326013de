#pragma once

#include <string>
#include <string_view>

#include "source/database/database.h"
#include "source/database/rows.h"

// PostgreSQL's types, and their values in the binary format of COPY.

namespace kyanite::source {

/// Under any domains, as the catalog has it.
struct PostgresType {
  std::string name;
  bool is_enum = false;
  bool is_array = false;
  int32_t modifier = -1;
};

/// Gives the column its type, if it has one, and returns the SQL that selects it.
[[nodiscard]] std::string SelectAs(const PostgresType& type, Declared declared, DatabaseColumn& column);

/// Reads the fields of one row, in order.
class PostgresRow {
 public:
  explicit PostgresRow(std::string_view row) : rest_(row.substr(2)) {}

  /// Returns the value of an integer, a date or a timestamp as it is held, and kNoGrain for NULL and infinity. Throws
  /// Misfit.
  int64_t Read(const std::string& table, const DatabaseColumn& column, RowWriter& out);

 private:
  [[nodiscard]] std::string_view Take(size_t bytes);

  std::string_view rest_;
};

}  // namespace kyanite::source
