#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "model/calendar.h"

// A definition file as the user wrote it. Names and SQL are still text; model/resolve.h gives them meaning.

namespace kyanite::model {

struct Place {
  std::string file;
  int line = 0;  ///< From 1.
};

/// Starts the `file` of a definition from the catalog, whose lines the user has never seen.
inline constexpr std::string_view kAppliedPlace = "<applied";

/// An error in a definition, as "FILE:LINE: message".
template <typename... Args>
[[nodiscard]] UserError ErrorAt(const Place& place, ErrorCode code, fmt::format_string<Args...> format,
                                Args&&... args) {
  const std::string line = place.file.starts_with(kAppliedPlace) ? "" : fmt::format(":{}", place.line);
  return {code, "{}{}: {}", place.file, line, fmt::format(format, std::forward<Args>(args)...)};
}

/// A name or a piece of SQL, and where it stands.
struct Located {
  std::string text;
  Place place;
};

/// One entry of a map from names to SQL.
struct NamedSql {
  std::string name;
  Located sql;
};

/// A server that holds tables. model/connection.h takes its URL apart.
struct ConnectionDefinition {
  Located name;
  Located url;
  std::optional<Located> password_env;  ///< The names of environment variables.
  std::optional<Located> token_env;
};

enum class SourceFormat : uint8_t { kCsv, kParquet, kJson, kOrc, kDelta, kIceberg };

/// What is absent is found from the files. JSON takes the options that concern values.
struct CsvOptions {
  std::optional<std::string> delimiter;
  std::optional<bool> header;
  std::optional<std::string> null_text;
  std::optional<std::string> quote;
  std::optional<uint32_t> skip;         ///< Lines above the header.
  std::optional<std::string> encoding;  ///< One of kEncodingWords.
  std::optional<std::string> decimal_separator;
  std::optional<std::string> thousands_separator;
  std::optional<std::string> date_format;
  std::optional<std::string> timestamp_format;

  bool operator==(const CsvOptions&) const = default;
};

/// As a `date_format`: a spreadsheet's serial numbers, in the columns that are declared as dates or timestamps.
inline constexpr std::string_view kSerialDates = "excel";

struct TableDefinition {
  Located name;                        ///< `name` or `schema.name`.
  std::vector<Located> paths;          ///< Absolute: files, folders or globs.
  std::optional<SourceFormat> format;  ///< When absent, from the files' extensions.
  CsvOptions csv;
  std::vector<NamedSql> columns;  ///< Names with their types.
  std::vector<NamedSql> computed_columns;
  CsvOptions json;
  std::vector<NamedSql> renamed;  ///< Names in some files, each with the table's name for that column.
  /// For each of `paths`, as a definition file spelled it if that was relative; else empty. It is not written out.
  std::vector<std::string> relative_paths;

  // In place of `paths`, it has a connection with a table or a topic there, or a view's SELECT.
  std::optional<Located> connection;
  std::optional<Located> table;
  std::optional<Located> topic;
  std::optional<Located> sql;
  std::optional<Located> changed_at;  ///< A database's column that every update sets anew.
};

enum class JoinType : uint8_t { kInner, kLeft };

/// What becomes of built segments when a lookup changes.
enum class OnChange : uint8_t { kRebuild, kKeep };

struct JoinDefinition {
  Located table;
  std::optional<Located> alias;
  JoinType type = JoinType::kInner;
  Located condition;
  OnChange on_change = OnChange::kRebuild;
};

struct PartitionDefinition {
  Located column;
  CalendarUnit every = CalendarUnit::kMonth;
  std::optional<Located> format;
};

struct AggregateGroupDefinition {
  Place place;
  std::vector<Located> include;
  std::vector<Located> mandatory;
  std::vector<std::vector<Located>> hierarchies;  ///< Each coarsest first.
  std::vector<std::vector<Located>> joints;
  std::optional<uint32_t> max_dimensions;        ///< At least 1. Overrides the model's.
  std::optional<std::vector<Located>> measures;  ///< When absent, all.
  std::optional<uint32_t> max_columns;           ///< At least 1. Counts every dimension, whatever its rule.
};

/// How indexes lie in their files. What an index leaves empty, it takes from its model.
struct LayoutDefinition {
  std::vector<Located> sort_by;
  std::vector<Located> shard_by;  ///< The first that an index holds applies.
  std::optional<bool> reverse_copy;
};

struct IndexDefinition {
  Place place;
  std::vector<Located> dimensions;
  std::optional<std::vector<Located>> measures;  ///< When absent, all.
  LayoutDefinition layout;
};

struct TableIndexDefinition {
  std::vector<Located> columns;
  LayoutDefinition layout;
};

/// What `kyanite recommend` has changed in a model. It leaves the model's other indexes as they are.
struct RecommendedDefinition {
  std::vector<NamedSql> computed_columns;
  std::vector<NamedSql> measures;
  std::vector<IndexDefinition> indexes;  ///< Over any columns. One that the model has already takes this layout.
  std::vector<TableIndexDefinition> table_indexes;
  std::vector<Located> removed;  ///< The ids of indexes that the model yields, and that are not to be built.

  [[nodiscard]] bool empty() const {
    return computed_columns.empty() && measures.empty() && indexes.empty() && table_indexes.empty() && removed.empty();
  }
};

enum class OnStale : uint8_t { kSource, kCube };

enum class Algorithm : uint8_t { kAuto, kLayer, kInMemory };

inline constexpr uint32_t kMostShards = 10'000;
inline constexpr uint32_t kMostIndexesPerGroup = 100'000;

struct ModelSettings {
  Algorithm algorithm = Algorithm::kAuto;
  uint32_t shard_size_mb = 128;
  uint32_t shard_rows = 2'500'000;
  uint32_t shard_rows_with_bitmap = 1'000'000;
  uint32_t min_shards = 1;
  uint32_t max_shards = 500;
  uint32_t max_indexes_per_group = 4096;  ///< A model may have ten times as many.
  bool approximate = false;               ///< Sketches may answer exact questions.
  bool mandatory_only = true;             ///< A group yields the index of its mandatory dimensions alone.
  bool shard_join = true;
  // Ages of segments are in days, and 0 turns the setting off.
  std::vector<CalendarUnit> auto_merge;  ///< Ascending.
  uint32_t volatile_days = 0;            ///< Segments this young are not merged.
  uint32_t freeze_after_days = 0;
  uint32_t retention_days = 0;

  bool operator==(const ModelSettings&) const = default;
};

struct ModelDefinition {
  Located name;
  Located fact;
  std::vector<JoinDefinition> joins;
  std::optional<Located> filter;
  std::vector<NamedSql> computed_columns;
  std::vector<Located> dimensions;
  std::vector<NamedSql> extended_columns;  ///< Each with its host dimension.
  std::vector<NamedSql> measures;
  std::optional<PartitionDefinition> partition;
  std::vector<AggregateGroupDefinition> aggregate_groups;
  std::optional<uint32_t> max_dimensions;  ///< At least 1.
  bool base_index = true;
  std::vector<IndexDefinition> indexes;
  std::vector<TableIndexDefinition> table_indexes;
  LayoutDefinition layout;
  OnStale on_stale = OnStale::kSource;
  ModelSettings settings;
  RecommendedDefinition recommended;
  std::vector<IndexDefinition> excluded_indexes;  ///< Of those that the groups yield. They have no layout.
};

struct Definition {
  std::optional<Located> project;
  Located time_zone{.text = "UTC"};
  std::vector<TableDefinition> tables;
  std::vector<ModelDefinition> models;
  std::vector<std::string> warnings;  ///< Of what the file has that is without effect.
  bool has_time_zone = false;         ///< Else the project and its models keep theirs.
  std::vector<ConnectionDefinition> connections;
};

}  // namespace kyanite::model
