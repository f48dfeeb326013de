#include "sql/csv_options.h"

#include <set>
#include <tuple>

#include "sql/csv_values.h"
#include "sql/duckdb_internal.h"

namespace kyanite {

CsvOptions SuggestCsvOptions(const Database& database, const TableDefinition& table, std::span<const FileStamp> files) {
  const std::unique_ptr<SourceReader> sql = database.MakeSourceReader("UTC");
  CsvOptions options = table.csv;
  std::set<size_t> skips;
  bool has_title = false;
  CsvLayout layout;
  for (const FileStamp& file : files) {
    layout = FindCsvLayout(file, options, {}, *sql, &layout);
    if (!layout.first_row.empty()) {
      skips.insert(layout.skip);
      has_title |= layout.skips_text;
    }
  }
  if (has_title && skips.size() == 1) {
    options.skip = *skips.begin();
  }
  // Each round sets an option that was not set, so there are few.
  for (const auto connection = database.Connect("UTC");;) {
    try {
      std::ignore = GroupCsvFiles(options, {}, files, *sql, dd::FileSystem::GetFileSystem(*connection->context));
      return options;
    } catch (const MissingCsvOptions& missing) {
      options = missing.options();
    } catch (const UserError&) {
      return options;
    }
  }
}

}  // namespace kyanite
