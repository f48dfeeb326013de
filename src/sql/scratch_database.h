#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "dialect/dialect.h"
#include "sql/query_result.h"

namespace kyanite::sql {

/// A small DuckDB in memory, apart from the project's, that runs queries of PostgreSQL's system catalog over tables
/// of its own. They cannot change it, or reach a file. Threads may share it. Faults are UserErrors.
class ScratchDatabase {
 public:
  static constexpr uint64_t kMemoryLimit = 128 << 20;
  static constexpr uint64_t kMaxRows = 1'000'000;

  struct Query {
    std::string sql;
    const dialect::Surroundings* surroundings = nullptr;
    std::map<std::string, std::string> variables;  ///< For getvariable.
    double timeout_seconds = 0;
    std::function<bool()> is_abandoned;  ///< Asked from another thread, about 50 times a second.
  };

  /// Runs Kyanite's own statements, which make the tables.
  explicit ScratchDatabase(const std::string& setup);
  ~ScratchDatabase();

  /// The result is complete.
  [[nodiscard]] QueryResult Run(const Query& query) const;
  /// Its SQL may hold $1, $2 and so on.
  [[nodiscard]] QueryDescription Describe(const Query& query) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::sql
