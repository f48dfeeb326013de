#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"
#include "sql/database.h"
#include "sql/read/column_uses.h"
#include "sql/read/file_profile.h"

// Reading files to find their profiles. Faults are UserErrors that name the file.

namespace kyanite::sql {

struct Profiler {
  const Database& database;
  cubing::SourceReader& sql;
  const model::TableDefinition& definition;
  model::SourceFormat format;
  const model::CsvOptions& options;  ///< The definition's `csv` or `json`.
  const Spellings& spellings;
  std::span<const NamedColumn> named;
  bool is_guessing;  ///< As in DescriptionRequest.
};

/// Each gives a profile for each file, or nothing for one without a line.
using Profiles = std::vector<std::optional<FileProfile>>;
[[nodiscard]] Profiles ProfileCsv(const Profiler& profiler, std::span<const Piece> files);
[[nodiscard]] Profiles ProfileJson(const Profiler& profiler, std::span<const Piece> files);
/// Parquet and ORC, of which only the footers are read.
[[nodiscard]] Profiles ProfileTyped(const Profiler& profiler, std::span<const Piece> files);

/// For the reader of Parquet or ORC.
[[nodiscard]] std::string TypedArguments(model::SourceFormat format);

/// The columns that a reader finds in one file.
[[nodiscard]] std::vector<FileColumn> ColumnsIn(const Profiler& profiler, const std::string& path,
                                                const std::string& arguments);

/// What a reader calls the column at this position of a file.
[[nodiscard]] std::string ReaderName(model::SourceFormat format, const FileProfile& profile, size_t position);
/// A call of the reader that gives the columns these types. It has neither `columns` nor `paths` yet.
[[nodiscard]] model::FileGroup ReaderOf(model::SourceFormat format, const FileProfile& profile,
                                        std::span<const std::string> types);
/// The same with all columns as text, if the format has text.
[[nodiscard]] model::FileGroup TextReaderOf(model::SourceFormat format, const FileProfile& profile);

/// The SELECT of `columns` from such a call.
[[nodiscard]] std::string SelectSql(model::FileGroup reader, std::string columns, std::span<const std::string> paths,
                                    bool names_files = false);

/// Is shown the rows of a batch that come from one file, which it knows by its position.
using RowsObserver = std::function<void(std::span<const Column> columns, size_t first, size_t end, size_t file)>;

/// Reads the files whole, and fills in `text` and `is_empty` of their columns. They have equal `arguments` and names.
void ProfileValues(const Profiler& profiler, std::span<const std::string> paths, std::span<FileProfile* const> profiles,
                   const RowsObserver& observe = {});

/// "In FILE, line 2, column 'c' has the value 'v'", for the first value of `text` that is not NULL and passes the test.
/// `text` is SQL over the reader's columns.
[[nodiscard]] std::optional<std::string> FindValue(const Profiler& profiler, const std::string& path,
                                                   const FileProfile& profile, size_t column, const std::string& text,
                                                   const std::function<bool(std::string_view)>& test);

}  // namespace kyanite::sql
