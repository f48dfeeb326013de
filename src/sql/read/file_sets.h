#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/piece.h"
#include "sql/read/profiling.h"

namespace kyanite::sql {

/// Files of one profile that lie in folders of the same keys, and so are read alike.
struct FileSet {
  FileProfile* profile;
  std::vector<std::string> paths;
  std::vector<std::string> names;  ///< The table's name for each of the profile's columns.
  /// Of Hive's `key=value` folders: each key's values, with the path of a file that has it. NULL is left out.
  std::map<std::string, std::map<std::string, std::string>> keys;
  /// DuckDB would take a folder above the table for a partition, so the keys have one value and are spelled out.
  bool spells_keys = false;
};

/// Sorts the files that have rows into sets, and matches their columns by name. `known` are the names that the table
/// has had, which it keeps. Throws UserError for columns that cannot be matched.
[[nodiscard]] std::vector<FileSet> MakeFileSets(const Profiler& profiler, std::span<const Piece> files,
                                                TableProfile& profile, std::span<const model::TableColumn> known);

/// Throws UserError if a file lacks a column that a model reads, and has one that is not among `applied`.
void RefuseRenaming(const Profiler& profiler, std::span<const FileSet> sets, const std::set<std::string>& applied);

}  // namespace kyanite::sql
