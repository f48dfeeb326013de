#include <duckdb/common/hive_partitioning.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "model/definition_words.h"
#include "sql/csv_table.h"
#include "sql/database.h"
#include "sql/duckdb_internal.h"
#include "sql/kept_types.h"
#include "sql/source_files.h"

namespace kyanite {
namespace {

std::vector<DeclaredColumn> CheckTypes(const TableDefinition& definition, dd::ClientContext& context) {
  std::vector<DeclaredColumn> columns;
  for (const auto& [name, type] : definition.columns) {
    try {
      context.RunFunctionInTransaction([&] {
        columns.push_back({name, dd::TransformStringToLogicalType(type.text, context).ToString(), type.place});
      });
    } catch (const dd::Exception& error) {
      throw ErrorAt(type.place, ErrorCode::kInvalidDefinition, "Column '{}' has the unknown type '{}': {}", name,
                    type.text, dd::ErrorData(error).RawMessage());
    }
  }
  return columns;
}

/// Hive leaves such files for tasks without rows.
bool IsEmpty(const FileStamp& file) {
  return file.size == 0;
}

/// The keys of the `key=value` folders, if all the files have the same ones.
std::vector<std::string> FolderKeys(std::span<const FileStamp> files) {
  const auto keys_of = [](const FileStamp& file) {
    std::vector<std::string> keys;
    for (const auto& [key, value] : dd::HivePartitioning::Parse(file.path)) {
      keys.push_back(key);
    }
    return keys;
  };
  const std::vector<std::string> keys = keys_of(files.front());
  const auto has_same = [&](const FileStamp& file) { return keys_of(file) == keys; };
  return keys.empty() || std::ranges::all_of(files, has_same) ? keys : std::vector<std::string>();
}

void FindColumns(Table& table, const TableDefinition& definition, bool parses_text, dd::ClientContext& context) {
  for (const FileGroup& group : table.groups) {
    table.select += fmt::format("{}SELECT *{} FROM ({})", table.select.empty() ? "" : " UNION ALL BY NAME ",
                                group.replacements.empty() ? "" : fmt::format(" EXCLUDE ({})", kFileColumn),
                                group.Select(table.folder_keys.empty() ? ", hive_partitioning = false" : "", false));
  }
  try {
    const dd::BoundStatement bound = BindSql(context, table.select);
    for (size_t column = 0; column < bound.names.size(); ++column) {
      ValueType type = TypeOf(bound.types[column].id() == dd::LogicalTypeId::SQLNULL ? dd::LogicalType::INTEGER
                                                                                     : bound.types[column]);
      // Text without an offset is read as a time in the reader's zone.
      const bool zone_dependent = parses_text && type.name.find("WITH TIME ZONE") != std::string::npos;
      table.found_columns.push_back({bound.names[column], std::move(type), zone_dependent});
    }
  } catch (const dd::Exception& error) {
    throw ErrorAt(definition.name.place, ErrorCode::kBadSource, "Cannot read table '{}': {}", table.name,
                  MessageOf(dd::ErrorData(error)));
  }
}

void CastColumns(Table& table, std::span<const DeclaredColumn> declared) {
  for (const auto& [name, type, place] : declared) {
    const auto column =
        std::ranges::find_if(table.columns, [&](const TableColumn& found) { return SameName(found.name, name); });
    if (column == table.columns.end()) {
      std::vector<std::string> names(table.columns.size());
      std::ranges::transform(table.columns, names.begin(), &TableColumn::name);
      throw ErrorAt(place, ErrorCode::kInvalidDefinition, "Unknown column '{}' in table '{}'.{}", name, table.name,
                    Suggest(name, names));
    }
    if (column->type.name != type) {
      column->zone_dependent = (column->type.name + type).find("WITH TIME ZONE") != std::string::npos;
      column->type = ValueType::Named(type);
    }
  }
}

void AddComputedColumns(Table& table, const TableDefinition& definition, SqlAnalyzer& analyzer) {
  const Table stored = table;
  const std::string alias = table.name.substr(table.name.find('.') + 1);
  Scope scope(definition.computed_columns);
  scope.Add({alias, definition.name.place}, stored);
  for (const auto& [name, sql] : definition.computed_columns) {
    if (scope.FindColumn("", name, sql.place)) {
      throw ErrorAt(sql.place, ErrorCode::kInvalidDefinition,
                    "Computed column '{}' has the name of a column of {}. Choose another name.", name, table.name);
    }
    const Expression value = analyzer.Scalar(scope, {QuoteName(name), sql.place});
    table.columns.push_back({name, value.type, value.zone_dependent, value.sql});
  }
}

/// DuckDB takes 01-02-2024 in JSON for the first of February, and 01-02-24 for a day of the year 1. Returns the
/// arguments that leave a kind of value as text if a column has one that does not start with its year.
std::string JsonTimeFormats(const FileGroup& group, const Database& database) {
  const std::unique_ptr<SourceReader> sql = database.MakeSourceReader("UTC");
  const std::string iso_dates = ", dateformat = '%Y-%m-%d'";
  const std::string no_dates = ", dateformat = 'none'";
  const std::string no_timestamps = ", timestampformat = 'none'";
  const std::vector<Column> found =
      sql->Fetch(fmt::format("SELECT column_name, column_type FROM (DESCRIBE {})",
                             group.Select(iso_dates + ", hive_partitioning = false", false)));
  const auto is_in_doubt = [&](std::string_view type) {
    std::vector<std::string> tests;
    for (size_t column = 0; column < found.front().size(); ++column) {
      if (found[1].values<std::string_view>()[column].find(type) != std::string_view::npos) {
        tests.push_back(fmt::format(R"(regexp_matches(to_json({}), '"\s*\d\d?-\d\d?-\d'))",
                                    QuoteName(found[0].values<std::string_view>()[column])));
      }
    }
    return !tests.empty() &&
           !sql->Fetch(fmt::format("SELECT '' FROM ({}) WHERE {} LIMIT 1",
                                   group.Select(no_dates + no_timestamps + ", hive_partitioning = false", false),
                                   fmt::join(tests, " OR ")))
                .front()
                .empty();
  };
  return (is_in_doubt("DATE") ? no_dates : iso_dates) + (is_in_doubt("TIMESTAMP") ? no_timestamps : "");
}

/// For the formats whose files name their columns.
FileGroup GroupOf(std::span<const FileStamp> files, SourceFormat format, const Database& database) {
  FileGroup group{fmt::format("read_{}", kSourceFormatWords.at(Position(format))), "union_by_name = true"};
  const bool has_rows = !std::ranges::all_of(files, IsEmpty);
  for (const FileStamp& file : files) {
    if (!has_rows || !IsEmpty(file)) {
      group.paths.push_back(file.path);
    }
  }
  group.arguments += format == SourceFormat::kJson ? JsonTimeFormats(group, database) : "";
  return group;
}

/// Fills in the files, their groups, the columns that they have and a SELECT of those.
Table Inspect(const Database& database, const TableDefinition& definition, std::vector<FileStamp> files,
              std::span<const NamedColumn> named, std::span<const TableColumn> known) {
  Table table{.name = definition.name.text, .files = std::move(files)};
  const SourceFormat format = FormatOf(definition, table.files);
  if (format != SourceFormat::kCsv && definition.csv != CsvOptions()) {
    throw ErrorAt(definition.name.place, ErrorCode::kInvalidDefinition,
                  "Table '{}' has `csv` options, but its files are not CSV.", table.name);
  }
  const auto connection = database.Connect("UTC");
  const std::vector<DeclaredColumn> declared = CheckTypes(definition, *connection->context);
  try {
    if (format == SourceFormat::kCsv) {
      table.groups = GroupCsvFiles(
          definition.csv, {declared, {named.begin(), named.end()}, {known.begin(), known.end()}}, table.files,
          *database.MakeSourceReader("UTC"), dd::FileSystem::GetFileSystem(*connection->context));
    } else {
      table.groups = {GroupOf(table.files, format, database)};
    }
  } catch (const UserError& error) {
    throw ErrorAt(definition.name.place, error.code(), "Cannot read table '{}': {}", table.name, error.what());
  }
  table.folder_keys = FolderKeys(table.files);
  FindColumns(table, definition, format == SourceFormat::kCsv || format == SourceFormat::kJson, *connection->context);
  return table;
}

bool Fits(const Table& added, const Table& known) {
  const auto is_known = [&known](const TableColumn& column) {
    const auto same = std::ranges::find(known.found_columns, column.name, &TableColumn::name);
    const bool from_folder = std::ranges::find(known.folder_keys, column.name) != known.folder_keys.end();
    return same != known.found_columns.end() &&
           (same->type == column.type || (from_folder && same->type.kind == TypeKind::kText));
  };
  return added.folder_keys == known.folder_keys && std::ranges::all_of(added.found_columns, is_known) &&
         (known.groups.empty() || added.groups.front().reader == known.groups.front().reader);
}

/// Nothing if the files have to be described together.
std::optional<Table> Extend(const Database& database, const TableDefinition& definition,
                            const std::vector<FileStamp>& files, std::span<const NamedColumn> named, const Table& known,
                            bool has_archive) {
  std::vector<FileStamp> kept;
  std::vector<FileStamp> fresh;
  std::ranges::partition_copy(
      files, std::back_inserter(kept), std::back_inserter(fresh),
      [&known](const FileStamp& file) { return std::ranges::binary_search(known.files, file); });
  if (kept.empty() && !has_archive) {
    return std::nullopt;
  }
  std::erase_if(fresh, IsEmpty);
  Table table = known;
  table.files = files;
  for (FileGroup& group : table.groups) {
    std::erase_if(group.paths, [&kept](const std::string& path) {
      return !std::ranges::binary_search(kept, path, {}, &FileStamp::path);
    });
  }
  std::erase_if(table.groups, [](const FileGroup& group) { return group.paths.empty(); });
  if (!fresh.empty()) {
    Table added;
    try {
      added = Inspect(database, definition, std::move(fresh), named, known.found_columns);
    } catch (const UserError&) {
      return std::nullopt;  // The other files may settle what these leave open.
    }
    if (!Fits(added, known)) {
      return std::nullopt;
    }
    for (FileGroup& group : added.groups) {
      AddGroup(table.groups, std::move(group));
    }
  }
  table.select = table.SelectFrom(table.files, false);
  return table;
}

Table DescribeAfresh(const Database& database, const TableDefinition& definition, std::vector<FileStamp> files,
                     std::span<const NamedColumn> named) {
  Table table = Inspect(database, definition, std::move(files), named, {});
  table.columns = table.found_columns;
  CastColumns(table, CheckTypes(definition, *database.Connect("UTC")->context));
  if (!definition.computed_columns.empty()) {
    AddComputedColumns(table, definition, *database.MakeAnalyzer());
  }
  // Each group would guess its own types for the folders' values.
  const bool guesses_twice = table.groups.size() > 1 && !table.folder_keys.empty();
  table.select = guesses_twice ? table.SelectFrom(table.files, false) : table.Complete(table.select);
  return table;
}

std::vector<NamedColumn> NamesOf(const Table& table) {
  std::vector<NamedColumn> named(table.found_columns.size());
  std::ranges::transform(table.found_columns, named.begin(),
                         [](const TableColumn& column) { return NamedColumn{column.name}; });
  return named;
}

/// The same for types between which a column may widen.
TypeKind FamilyOf(const ValueType& type) {
  const TypeKind kind = type.kind;
  return kind >= TypeKind::kSigned && kind <= TypeKind::kFloat        ? TypeKind::kSigned
         : kind == TypeKind::kTimestamp || kind == TypeKind::kInstant ? TypeKind::kDate
         : kind >= TypeKind::kText                                    ? TypeKind::kText
                                                                      : kind;
}

}  // namespace

std::optional<Table> KeepTypes(const Database& database, const TableDefinition& definition, const Table& before,
                               const Table& now) {
  TableDefinition typed = definition;
  std::optional<Table> kept;
  for (const TableColumn& column : std::span(now.columns).first(now.found_columns.size())) {
    const auto old = std::ranges::find(before.columns, column.name, &TableColumn::name);
    if (old == before.columns.end() || FamilyOf(old->type) == TypeKind::kText ||
        FamilyOf(old->type) == FamilyOf(column.type) ||
        std::ranges::find(now.folder_keys, column.name) != now.folder_keys.end()) {
      continue;
    }
    typed.columns.push_back({column.name, {old->type.name, typed.name.place}});
    try {
      kept = DescribeAfresh(database, typed, now.files, NamesOf(now));
      std::ignore = database.MakeSourceReader("UTC")->Fetch(
          fmt::format("SELECT max({}) FROM ({})", QuoteName(column.name), kept->select));
    } catch (const UserError& error) {
      throw UserError(ErrorCode::kBadSource,
                      "{}\nColumn '{}' of table '{}' was {}. Mend the row, or run `kyanite apply` to take it as {}.",
                      error.what(), column.name, before.name, old->type.name,
                      column.type.kind == TypeKind::kText ? "text" : column.type.name);
    }
  }
  return kept;
}

Table Database::Describe(const TableDefinition& definition, std::vector<FileStamp> files, const Table* known,
                         bool has_archive, std::span<const ModelDefinition* const> models) const {
  std::vector<NamedColumn> named = known != nullptr ? NamesOf(*known) : std::vector<NamedColumn>();
  std::ranges::copy(NamedColumns(definition, models), std::back_inserter(named));
  if (known == nullptr) {
    return DescribeAfresh(*this, definition, std::move(files), named);
  }
  if (std::optional<Table> extended = Extend(*this, definition, files, named, *known, has_archive)) {
    return *std::move(extended);
  }
  const Table table = DescribeAfresh(*this, definition, std::move(files), named);
  return KeepTypes(*this, definition, *known, table).value_or(table);
}

}  // namespace kyanite
