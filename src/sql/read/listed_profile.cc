#include "sql/read/listed_profile.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "sql/read/profiling.h"
#include "sql/read/text_limits.h"

namespace kyanite::sql {
namespace {

/// What the footer's schema says, beyond the types that DuckDB gives the columns.
struct Footer {
  std::string signature;  // Equal for equal schemas.
  std::map<int32_t, std::string> names_by_id;
  std::vector<bool> has_instants;  // By column: INT96 stands for an instant, at any depth.
  std::vector<int64_t> open;       // For each group that is being read, how many children it still lacks.
};

std::map<std::string, Footer> ReadFooters(cubing::SourceReader& sql, std::span<const std::string> paths) {
  const std::vector<Column> found =
      sql.Fetch(fmt::format("SELECT file_name, name, field_id::BIGINT, num_children::BIGINT, type = 'INT96', "
                            "concat_ws(' ', type, type_length, "
                            "repetition_type, converted_type, scale, precision, logical_type) FROM parquet_schema({})",
                            model::FileListSql(paths)));
  std::map<std::string, Footer> footers;
  for (size_t row = 0; row < found.front().size(); ++row) {
    const auto text = [&](size_t column) { return std::string(found[column].values<std::string_view>()[row]); };
    const auto number = [&](size_t column) { return found[column].values<int64_t>()[row]; };
    Footer& footer = footers[text(0)];
    if (!footer.open.empty()) {
      footer.signature +=
          fmt::format("{} {} {} {};", QuoteName(text(1)), found[2].IsNull(row) ? -1 : number(2), number(3), text(5));
      footer.has_instants.resize(footer.has_instants.size() + (footer.open.size() == 1 ? 1 : 0));
      footer.has_instants.back() = footer.has_instants.back() || number(4) != 0;
      --footer.open.back();
      if (!found[2].IsNull(row)) {
        footer.names_by_id[static_cast<int32_t>(number(2))] = text(1);
      }
    }
    footer.open.push_back(number(3));
    while (!footer.open.empty() && footer.open.back() == 0) {
      footer.open.pop_back();
    }
  }
  return footers;
}

FileProfile ProfileHiveText(const Database& database, const source::ListedFile& file, size_t columns) {
  std::ignore = CheckCsvRows(database, file.piece, {*file.text.delimiter, "", ""});
  // Hive fills up a short line with NULLs, and ignores the rest of a long one.
  return {fmt::format(
              "auto_detect = false, header = false, quote = '', escape = '', null_padding = true, strict_mode = false, "
              "delim = {}, nullstr = {}, skip = {}",
              QuoteText(*file.text.delimiter), QuoteText(*file.text.null_text), file.text.skip.value_or(0)),
          std::vector<FileColumn>(columns, {.type = "VARCHAR", .is_text = true})};
}

}  // namespace

std::vector<FileProfile> ProfileListed(const Database& database, std::span<const source::ListedFile* const> files,
                                       size_t text_columns) {
  constexpr size_t kFilesAtOnce = 1000;
  const std::unique_ptr<cubing::SourceReader> sql = database.MakeSourceReader("UTC");
  const auto profile_typed = [&](const source::ListedFile& file) {
    const model::TableDefinition none;
    const Spellings spellings(none.csv);
    const std::string arguments = TypedArguments(file.format);
    return FileProfile{arguments, ColumnsIn({database, *sql, none, file.format, none.csv, spellings, {}, false},
                                            file.piece.path, arguments)};
  };
  std::vector<FileProfile> profiles;
  std::map<std::string, FileProfile> by_signature;
  while (profiles.size() < files.size()) {
    const auto some = files.subspan(profiles.size(), std::min(kFilesAtOnce, files.size() - profiles.size()));
    std::vector<std::string> paths;
    for (const source::ListedFile* file : some) {
      if (file->format == model::SourceFormat::kParquet) {
        paths.push_back(file->piece.path);
      }
    }
    const std::map<std::string, Footer> footers =
        paths.empty() ? std::map<std::string, Footer>() : ReadFooters(*sql, paths);
    for (const source::ListedFile* file : some) {
      if (file->format != model::SourceFormat::kParquet) {
        profiles.push_back(file->format == model::SourceFormat::kCsv ? ProfileHiveText(database, *file, text_columns)
                                                                     : profile_typed(*file));
        continue;
      }
      const Footer& footer = footers.at(file->piece.path);
      if (!by_signature.contains(footer.signature)) {
        FileProfile& own = by_signature[footer.signature] = profile_typed(*file);
        own.names_by_id = footer.names_by_id;
        for (size_t column = 0; column < own.columns.size(); ++column) {
          own.columns[column].is_instant = footer.has_instants.at(column);
        }
      }
      profiles.push_back(by_signature.at(footer.signature));
    }
  }
  return profiles;
}

}  // namespace kyanite::sql
