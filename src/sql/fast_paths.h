#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace kyanite::sql {

/// Shortcuts that must change no answer. Each has a switch, so that tests and bug reports can do without it.
struct FastPaths {
  bool plan_cache = true;
  bool direct_execution = true;  ///< Small plans skip DuckDB's optimiser and scheduler.
  bool top_n = true;  ///< Under ORDER BY and LIMIT, a scan decodes only the groups that may be among the first.
  bool shard_join = true;
  bool pushdown = true;     ///< Scans take filters from DuckDB's optimiser, and keys from its joins.
  bool streaming = true;    ///< Cells that need no rolling up go out as they are read, on all threads.
  bool derivation = true;   ///< Scans work out lookups' columns themselves, without a join.
  bool cell_values = true;  ///< Scans test and add up dimensions of many values themselves.
};

inline constexpr auto kFastPathNames = std::to_array<std::pair<std::string_view, bool FastPaths::*>>({
    {"plan_cache", &FastPaths::plan_cache},
    {"direct_execution", &FastPaths::direct_execution},
    {"top_n", &FastPaths::top_n},
    {"shard_join", &FastPaths::shard_join},
    {"pushdown", &FastPaths::pushdown},
    {"streaming", &FastPaths::streaming},
    {"derivation", &FastPaths::derivation},
    {"cell_values", &FastPaths::cell_values},
});

}  // namespace kyanite::sql
