#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "build/source_reader.h"
#include "model/definition.h"
#include "model/table.h"
#include "sql/csv_names.h"

namespace duckdb {
class FileSystem;
}  // namespace duckdb

namespace kyanite {

/// A column's declared type, checked and in DuckDB's spelling.
struct DeclaredColumn {
  std::string name;
  std::string type;
  Place place;
};

/// What is known of a table's columns before its files are opened.
struct ExpectedColumns {
  std::vector<DeclaredColumn> declared;
  std::vector<NamedColumn> named;
  std::vector<TableColumn> known;  ///< Of the table's other files. These take their types where their values allow.
};

/// How to read a table's CSV files. What the definition leaves open is sniffed here, once, and spelled out
/// in the result, so that a malformed row is an error and never a reason to guess another layout. Throws UserError,
/// with the file, the line and what to set, for files that are malformed or ambiguous.
[[nodiscard]] std::vector<FileGroup> GroupCsvFiles(const CsvOptions& options, ExpectedColumns expected,
                                                   std::span<const FileStamp> files, SourceReader& sql,
                                                   duckdb::FileSystem& file_system);

}  // namespace kyanite
