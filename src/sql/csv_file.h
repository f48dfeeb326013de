#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/csv_layout.h"
#include "sql/csv_table.h"

namespace kyanite {

/// The rows of a file that DuckDB's sniffer is sure to have seen.
inline constexpr size_t kCsvSampleRows = 20000;

struct CsvColumn {
  std::string name;
  std::string type;
  bool declared = false;
  bool empty = false;         ///< The sample has no value, so `type` says nothing.
  bool long_values = false;   ///< Some have more digits than a DOUBLE holds.
  bool empty_fields = false;  ///< Some are empty, and are not NULL since `null_text` is set.
};

/// One of the sample.
struct CsvValue {
  std::string column;
  std::string text;
  size_t row = 0;
};

/// How dates, or timestamps, are written.
struct CsvTimeFormat {
  std::string format;             ///< Empty for ISO 8601.
  std::optional<CsvValue> doubt;  ///< A value that reads two ways, when no value of the sample tells which is meant.
};

/// All that read_csv would otherwise sniff.
struct CsvFile {
  FileStamp stamp;
  CsvLayout layout;
  std::string quote;
  std::string escape;
  bool header = false;
  std::vector<CsvColumn> columns;
  CsvTimeFormat dates;
  CsvTimeFormat timestamps;
  bool has_unseen_rows = false;
};

/// Finds a file's columns from a sample of its rows. Throws UserError when the sample has a malformed row, or values
/// that the options would misread.
[[nodiscard]] CsvFile SniffCsvFile(const FileStamp& stamp, const CsvLayout& layout, const CsvOptions& options,
                                   const ExpectedColumns& expected, SourceReader& sql);

/// A read_csv of the file that sniffs nothing, and leaves out its empty rows.
[[nodiscard]] FileGroup CsvReading(const CsvFile& file, const CsvOptions& options);

/// A file with ragged empty rows is read past errors. Throws UserError if any other row of it has one.
void RefuseSkippedRows(const CsvFile& file, const CsvOptions& options, SourceReader& sql);

}  // namespace kyanite
