// DuckDB finds the keys and the nested types of a JSON file, from all its records. What its strings spell is found
// as for CSV.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql/read/profiling.h"
#include "sql/read/text_limits.h"

namespace kyanite::sql {
namespace {

constexpr const char* kReading = "auto_detect = true, dateformat = 'iso', timestampformat = 'iso'";

bool HasAny(const Profiler& profiler, const std::string& path, FileColumn column, std::string_view test) {
  column.is_text = true;
  model::FileGroup reader = TextReaderOf(model::SourceFormat::kJson, {kReading, {column}});
  reader.filter = fmt::format("regexp_matches({}, {})", QuoteName(column.name), QuoteText(test));
  return !profiler.sql.Fetch(SelectSql(std::move(reader), "''", {&path, 1}) + " LIMIT 1").front().empty();
}

std::vector<FileColumn> FindColumns(const Profiler& profiler, const std::string& path) {
  std::string arguments = "sample_size = -1";
  std::vector<FileColumn> columns = ColumnsIn(profiler, path, arguments + ", dateformat = '%Y-%m-%d'");
  if (columns.size() == 1 && columns[0].name == "json" && columns[0].type.starts_with("MAP")) {  // Many rare keys.
    arguments += ", map_inference_threshold = -1, field_appearance_threshold = 0";
    columns = ColumnsIn(profiler, path, arguments + ", dateformat = '%Y-%m-%d'");
  }
  for (size_t position = 0; position < columns.size(); ++position) {
    FileColumn& column = columns[position];
    const TypeKind kind = ValueType::Named(column.type).kind;
    if (kind == TypeKind::kText || (kind >= TypeKind::kDate && kind <= TypeKind::kInstant) || column.type == "JSON") {
      column.is_text = true;
      column.type = column.type == "JSON" ? "JSON" : "VARCHAR";
    }
    // Within a nested value, DuckDB would take 01-02-24 for a day of the year 1, or guess the order of its parts.
    const bool has_times =
        column.type.find("DATE") != std::string::npos || column.type.find("TIMESTAMP") != std::string::npos;
    if (has_times && HasAny(profiler, path, column, R"("\s*\d\d?-\d\d?-\d)")) {
      column.type =
          ColumnsIn(profiler, path, arguments + ", dateformat = 'none', timestampformat = 'none'")[position].type;
    }
  }
  return columns;
}

/// Integers that a double would round are read from their text.
void KeepLongIntegers(const Profiler& profiler, const std::string& path, FileProfile& profile) {
  std::vector<FileColumn*> doubles;
  std::string tests;
  for (FileColumn& column : profile.columns) {
    if (column.type == "DOUBLE") {
      tests += fmt::format("{}coalesce(max(abs({})) >= 2 ** 53, false)", doubles.empty() ? "" : ", ",
                           QuoteName(column.name));
      doubles.push_back(&column);
    }
  }
  const std::vector<Column> found =
      doubles.empty()
          ? std::vector<Column>()
          : profiler.sql.Fetch(SelectSql(TextReaderOf(model::SourceFormat::kJson, profile), tests, {&path, 1}));
  for (size_t number = 0; number < found.size(); ++number) {
    doubles[number]->is_text =
        found[number].values<int64_t>().front() != 0 && HasAny(profiler, path, *doubles[number], R"(^-?\d{16,}$)");
  }
}

/// DuckDB calls the second of two keys that differ only in letter case KEY_1, and reads nothing under that name.
void RefuseTwinKeys(const Profiler& profiler, const std::string& path, std::span<const FileColumn> columns) {
  for (const FileColumn& column : columns) {
    const std::string stem = column.name.substr(0, column.name.rfind("_1"));
    const auto twin = std::ranges::find_if(
        columns, [&](const FileColumn& other) { return &other != &column && SameName(other.name, stem); });
    if (twin != columns.end() && twin->name != stem && !HasAny(profiler, path, column, "")) {
      throw UserError(ErrorCode::kBadSource,
                      "In {}, the keys '{}' and '{}' differ only in letter case. Spell them alike.", path, twin->name,
                      stem);
    }
  }
}

}  // namespace

Profiles ProfileJson(const Profiler& profiler, std::span<const Piece> files) {
  Profiles profiles;
  for (const Piece& file : files) {
    CheckJsonRecords(profiler.database, file);
    FileProfile profile{kReading, FindColumns(profiler, file.path)};
    RefuseTwinKeys(profiler, file.path, profile.columns);
    KeepLongIntegers(profiler, file.path, profile);
    ProfileValues(profiler, {&file.path, 1}, std::array{&profile});
    const bool has_no_record =
        profile.columns.size() == 1 && profile.columns[0].name == "json" && profile.columns[0].is_empty;
    profiles.push_back(has_no_record ? std::nullopt : std::optional(std::move(profile)));
  }
  return profiles;
}

}  // namespace kyanite::sql
