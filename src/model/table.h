#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/piece.h"
#include "base/value_type.h"

namespace kyanite::model {

/// The path of a row's file, where a SELECT is asked for it.
inline constexpr std::string_view kFileColumn = "kyanite_file";
/// The table function that reads a view (sql/read/view_binding.cc).
inline constexpr std::string_view kViewFunction = "kyanite_view";

struct TableColumn {
  std::string name;
  ValueType type;
  bool zone_dependent = false;  ///< The same SQL gives other values in another time zone than the table's.
  std::string sql;              ///< Of a computed column, over the stored ones.
  /// Changes when files that have not changed give it other values: "@..." if they are read in another way, and then
  /// "~..." if a column that it is computed from has another type. Mostly empty.
  std::string revision;

  /// What built values of it depend on, besides the files.
  [[nodiscard]] std::string Signature() const { return type.name + revision; }
};

/// Files that one call of one of DuckDB's readers reads.
struct FileGroup {
  std::string reader;
  std::string arguments;
  std::string columns;  ///< The table's stored ones, over those of the reader. They may use kFileColumn.
  std::string filter;
  std::vector<std::string> paths;

  /// With `names_files` it has kFileColumn too.
  [[nodiscard]] std::string Select(bool names_files) const;
};

struct Table;

/// A table that a view reads.
struct ViewInput {
  std::shared_ptr<const Table> table;
  bool is_split = false;  ///< Each of its pieces gives one of the view's, at the same path.
};

/// A table as its files were found to be.
struct Table {
  std::string name;  ///< `name` or `schema.name`.
  std::vector<TableColumn> columns;
  std::vector<Piece> files;
  std::string select;  ///< The SELECT that reads `columns` from `files`.

  std::vector<FileGroup> groups;
  std::vector<std::string> folder_keys;  ///< Of Hive's `key=value` folders.
  /// The columns that some file lacks while it has one that a file with them lacks.
  std::vector<std::string> maybe_renamed;
  std::string time_zone;  ///< The project's, in which `select` is meant.
  /// What was found in each file, as sql/read/file_profile.h stores it. Empty in a description of the first release,
  /// whose files have to be described again before they are read.
  std::string profile;

  // Of a table whose files a log or a catalog lists (source/layout.h).
  std::string state;              ///< Names what was listed.
  std::string listed_at;          ///< ISO 8601, UTC.
  std::vector<Rewrite> rewrites;  ///< The latest ones, oldest first.

  // Of a view, which has no `groups`. With no input that is split, it is one piece.
  std::string sql;
  std::vector<ViewInput> inputs;

  /// Reads some of the files alone, and gives their rows as `select` does, whatever columns those files lack.
  [[nodiscard]] std::string SelectFrom(std::span<const Piece> some, bool names_files) const;
  /// The pieces of files that are opened to read some of its own.
  [[nodiscard]] std::vector<Piece> FilesBehind(std::span<const Piece> some) const;
  /// Null if there is none. The name ignores letter case.
  [[nodiscard]] const TableColumn* FindColumn(std::string_view column) const;
};

/// An SQL list that names exactly these files to one of DuckDB's readers, which take every path as a glob.
[[nodiscard]] std::string FileListSql(std::span<const std::string> paths);
[[nodiscard]] std::string EscapeGlob(std::string_view path);

}  // namespace kyanite::model
