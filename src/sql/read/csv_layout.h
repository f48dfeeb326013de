#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/piece.h"
#include "cubing/read/source_reader.h"
#include "model/definition.h"
#include "sql/read/column_uses.h"

namespace kyanite::sql {

/// Where a CSV file's table starts and what divides it. Left to itself, DuckDB's sniffer takes whichever layout raises
/// no error, so one bad row would change its answer; it is asked about the header alone.
struct CsvLayout {
  std::string delimiter;
  size_t skip = 0;                        ///< Lines above the first row.
  size_t width = 1;                       ///< Fields in the first row.
  std::string first_row;                  ///< The header, if there is one. Empty when the file is.
  std::vector<std::string> first_fields;  ///< Its fields, without quotes and spaces.
  bool spaced = false;          ///< A space that is no part of the value follows each delimiter, unless a quote does.
  bool names_columns = false;   ///< The first row has names that the definition uses.
  bool doubtful_title = false;  ///< A skipped line has text, and no blank line sets it apart from the table.
  bool skips_text = false;      ///< Text is skipped that the definition did not ask to skip.
};

/// Reads the file's first lines. What `options` gives is taken as it is. `before` is the
/// layout of another file under the same options; one that starts alike takes its delimiter. Throws UserError.
[[nodiscard]] CsvLayout FindCsvLayout(const Piece& file, const model::CsvOptions& options,
                                      std::span<const NamedColumn> named, cubing::SourceReader& sql,
                                      const CsvLayout* before = nullptr);

/// The number, from 1, of the first line that holds `text` and has at least `lines_above` above it.
[[nodiscard]] std::optional<size_t> FindLine(const std::string& path, const model::CsvOptions& options,
                                             size_t lines_above, std::string_view text, cubing::SourceReader& sql);

}  // namespace kyanite::sql
