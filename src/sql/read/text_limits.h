#pragma once

#include <cstddef>
#include <string>

#include "base/piece.h"
#include "sql/database.h"

// Each check throws UserError, with the place, if a source file passes a limit or is cut short.

namespace kyanite::sql {

/// DuckDB's reader drops a row that is longer than its buffer, without an error. So it does after an unclosed quote.
inline constexpr size_t kMaxCsvLineBytes = 2'000'000;
/// DuckDB finds the type of a value by recursion, and overflows its stack on a very deep one.
inline constexpr size_t kMaxJsonDepth = 100;
inline constexpr size_t kMaxFileColumns = 10'000;

struct CsvQuoting {
  std::string delimiter;
  std::string quote;  ///< Empty if there is none.
  std::string escape;
};

struct CsvRows {
  bool has_multiline_fields = false;  ///< Not told of a file that is too small to be shared among threads.
};

// These three read the file's bytes, before DuckDB parses them.
/// Looks only at the lines from which the file's dialect is found.
void RefuseLongLinesAtTop(const Database& database, const Piece& file);
[[nodiscard]] CsvRows CheckCsvRows(const Database& database, const Piece& file, const CsvQuoting& quoting);
void CheckJsonRecords(const Database& database, const Piece& file);

void RefuseManyColumns(const std::string& path, size_t columns);

}  // namespace kyanite::sql
