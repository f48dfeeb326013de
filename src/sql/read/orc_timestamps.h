#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/column.h"
#include "sql/read/arrow_input.h"

namespace kyanite::sql {

/// Reads the timestamps of one stripe of an ORC file. Arrow's reader gives them as nanoseconds, which wrap around after
/// the year 2262, and tables of versions commonly end on 9999-12-31. Faults are UserErrors.
class OrcTimestamps {
 public:
  /// `columns` are positions in the file, ascending.
  OrcTimestamps(duckdb::ClientContext& context, const std::string& path, int64_t stripe, std::vector<int> columns);
  ~OrcTimestamps();

  /// Moves on to the next batch, which has this many rows.
  void Next(size_t rows);
  /// One of the columns in that batch, since 1970.
  [[nodiscard]] Column Microseconds(int column) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::sql
