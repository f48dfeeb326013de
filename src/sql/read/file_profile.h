#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sql/read/spellings.h"

// What each file of a table holds, as found by reading it once. A table's types follow from its files' profiles, so
// they do not depend on the order in which the files came.

namespace kyanite::sql {

struct FileColumn {
  std::string name;         ///< As the file has it.
  std::string type;         ///< As its reader gives it.
  bool is_text = false;     ///< Its values are spelled as text, and `text` says how.
  bool is_empty = false;    ///< It has no value, and so says nothing of the type.
  bool is_instant = false;  ///< Its TIMESTAMP is in UTC, as Parquet's INT96 is.
  TextProfile text;
};

struct FileProfile {
  std::string arguments;  ///< For the reader, besides the columns.
  std::vector<FileColumn> columns;
  std::map<int32_t, std::string> names_by_id;  ///< Of a listed Parquet file's columns, at any depth.
  // Of CSV.
  bool has_header = false;
  uint32_t skip = 0;         ///< Lines above the first row.
  bool skips_title = false;  ///< Some of those have text.
  bool has_semicolons = false;
  bool is_spaced = false;  ///< A space that is no part of the value follows delimiters.
  bool has_blank_rows = false;
  bool has_empty_fields = false;  ///< Found out only under a `null_text`.
  uint64_t totals_line = 0;       ///< Of a row that seems to sum up the others.

  /// By the table's column in lower case: how its values in these files were last understood.
  std::map<std::string, std::string> readings;
};

struct TableProfile {
  static constexpr uint32_t kNoRows = UINT32_MAX;

  model::SourceFormat format = model::SourceFormat::kParquet;
  std::vector<FileProfile> profiles;      ///< Each different one once.
  std::vector<uint32_t> profile_of_file;  ///< kNoRows for an empty file.
  std::set<std::string> applied_columns;  ///< Those at the last `apply`, in lower case.
  std::set<std::string> untyped_columns;  ///< That no file has given a value yet.
  /// By column in lower case: the spellings' meanings that some file has left no doubt about.
  std::map<std::string, std::set<std::string>> proven_meanings;
  /// By computed column in lower case: the types that its columns first had.
  std::map<std::string, std::string> first_types;
  /// The same for its SQL. It stays when the column goes, since built data may still have the column's values.
  std::map<std::string, std::string> first_sql;
};

/// As JSON, for Table::profile. The text of a FileProfile is the same for equal ones.
[[nodiscard]] std::string ProfileText(const TableProfile& profile);
[[nodiscard]] std::string ProfileText(const FileProfile& profile);
[[nodiscard]] TableProfile ParseProfile(const std::string& text);

}  // namespace kyanite::sql
