#include "model/definition_reader.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "base/ids.h"
#include "base/names.h"
#include "base/text.h"
#include "model/connection.h"
#include "model/definition_words.h"
#include "model/definition_writer.h"
#include "model/kylin_settings.h"
#include "model/yaml_value.h"

namespace kyanite::model {
namespace {

using Kind = YamlNode::Kind;

constexpr uint32_t kAnyNumber = std::numeric_limits<uint32_t>::max();

// The maps of a definition file, as errors name them.
constexpr std::string_view kFile = "the definition";
constexpr std::string_view kTable = "a table";
constexpr std::string_view kCsv = "'csv'";
constexpr std::string_view kModel = "a model";
constexpr std::string_view kJoin = "a join";
constexpr std::string_view kGroup = "an aggregate group";
constexpr std::string_view kIndex = "an index";
constexpr std::string_view kTableIndex = "a table index";
constexpr std::string_view kSettings = "'settings'";

/// One text, or a list of them.
std::vector<Located> OneOrMore(const YamlValue& value) {
  return value.node().kind == Kind::kList ? value.Texts() : std::vector{value.Text()};
}

void CheckUrl(const Located& path) {
  const auto scheme_end = std::ranges::find_if(
      path.text, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '+' && letter != '-'; });
  if (!std::string_view(scheme_end, path.text.end()).starts_with("://")) {
    return;
  }
  if (!IsRemote(path.text)) {
    throw ErrorAt(path.place, ErrorCode::kNotSupported, "'{}://' is not supported. Use a local path, s3:// or hdfs://.",
                  std::string_view(path.text.begin(), scheme_end));
  }
  if (HasCredentials(path.text)) {
    throw ErrorAt(path.place, ErrorCode::kInvalidDefinition,
                  "A path cannot hold credentials, as it is stored. Put them in the usual AWS settings.");
  }
}

YamlFields ReadFields(const YamlValue& map, std::string_view owner, const std::vector<std::string>& keys) {
  return {map, owner, keys};
}

/// Refuses a name that was added before, letter case ignored.
class DistinctNames {
 public:
  explicit DistinctNames(std::string_view kind) : kind_(kind) {}

  void Add(const Located& name) {
    const auto [first, is_new] = names_.emplace(Lower(name.text), name);
    if (!is_new) {
      throw ErrorAt(name.place, ErrorCode::kInvalidDefinition, "The {} '{}' is repeated; it is first on line {}.{}",
                    kind_, name.text, first->second.place.line,
                    first->second.text == name.text ? "" : " Names ignore letter case.");
    }
  }

 private:
  std::string_view kind_;
  std::unordered_map<std::string, Located> names_;
};

std::optional<Located> OptionalText(const YamlFields& fields, std::string_view key) {
  const auto value = fields.Optional(key);
  return value ? std::optional(value->Text()) : std::nullopt;
}

std::vector<Located> OptionalTexts(const YamlFields& fields, std::string_view key) {
  const auto value = fields.Optional(key);
  return value ? value->Texts() : std::vector<Located>();
}

std::vector<NamedSql> ReadNamedSql(const YamlFields& fields, std::string_view key, DistinctNames& names) {
  std::vector<NamedSql> entries;
  if (const auto map = fields.Optional(key)) {
    for (const auto& [name, sql] : map->Entries()) {
      names.Add(name);
      entries.push_back({name.text, sql.Text()});
    }
  }
  return entries;
}

/// A CSV option that is made of punctuation, which YAML is quick to take for its own.
std::optional<std::string> ReadPunctuation(const YamlFields& fields, std::string_view key, bool may_be_empty) {
  const auto value = fields.Find(key);
  if (!value) {
    return std::nullopt;
  }
  const YamlNode& node = value->node();
  if (node.before_comma || (node.kind == Kind::kScalar && node.text.empty() && !may_be_empty)) {
    throw ErrorAt(value->place(), ErrorCode::kInvalidDefinition, R"('{}' is empty. Quote it, as in "," or "|".)", key);
  }
  return value->IsEmpty() ? std::nullopt : std::optional(value->AnyText());
}

CsvOptions ReadTextOptions(const YamlValue& map, bool is_csv) {
  std::vector<std::string> keys{"null_text", "decimal_separator", "thousands_separator", "date_format",
                                "timestamp_format"};
  if (is_csv) {
    keys.insert(keys.begin(), {"delimiter", "header", "quote", "skip", "encoding"});
  }
  const YamlFields fields = ReadFields(map, is_csv ? kCsv : "'json'", keys);
  CsvOptions csv;
  csv.delimiter = ReadPunctuation(fields, "delimiter", /*may_be_empty=*/false);
  csv.quote = ReadPunctuation(fields, "quote", /*may_be_empty=*/true);
  csv.decimal_separator = ReadPunctuation(fields, "decimal_separator", /*may_be_empty=*/false);
  csv.thousands_separator = ReadPunctuation(fields, "thousands_separator", /*may_be_empty=*/true);
  if (const auto header = fields.Optional("header")) {
    csv.header = header->Flag();
  }
  // `null_text: NULL` means those four letters.
  if (const auto text = fields.Find("null_text"); text && !(text->IsEmpty() && text->node().text.empty())) {
    csv.null_text = text->AnyText();
  }
  if (const auto skip = fields.Optional("skip")) {
    csv.skip = skip->Number(0, kAnyNumber);
  }
  if (const auto encoding = fields.Optional("encoding")) {
    csv.encoding = kEncodingWords.at(encoding->Choice(kEncodingWords));
  }
  if (const auto format = OptionalText(fields, "date_format")) {
    csv.date_format = format->text;
  }
  if (const auto format = OptionalText(fields, "timestamp_format")) {
    csv.timestamp_format = format->text;
  }
  return csv;
}

Located ReadTableName(const YamlValue& value) {
  Located name = value.Text();
  if (std::ranges::count(name.text, '.') > 1 || name.text.starts_with('.') || name.text.ends_with('.')) {
    throw ErrorAt(name.place, ErrorCode::kInvalidDefinition, "The table name '{}' must be 'name' or 'schema.name'.",
                  name.text);
  }
  return name;
}

std::vector<Located> ReadPaths(const YamlValue& value) {
  if (value.IsEmpty()) {
    throw ErrorAt(value.place(), ErrorCode::kInvalidDefinition, "'path' needs a file, a folder or a glob.");
  }
  std::vector<Located> paths = OneOrMore(value);
  for (const Located& path : paths) {
    if (path.text.find('\0') != std::string::npos) {
      throw ErrorAt(path.place, ErrorCode::kInvalidDefinition, "A path cannot hold a NUL character.");
    }
    CheckUrl(path);
  }
  return paths;
}

/// Each kind of table has its own keys.
void CheckKind(const YamlFields& fields, const TableDefinition& table) {
  const auto allow_only = [&](std::string_view kind, std::initializer_list<std::string_view> own) {
    for (const std::string_view key :
         {"path", "connection", "table", "topic", "format", "csv", "json", "columns", "renamed", "changed_at"}) {
      if (const auto value = fields.Optional(key); value && std::ranges::count(own, key) == 0) {
        throw ErrorAt(value->place(), ErrorCode::kInvalidDefinition, "'{}' does not go with '{}'.", key, kind);
      }
    }
  };
  if (table.sql) {
    allow_only("sql", {});
  } else if (table.topic) {
    allow_only("topic", {"connection", "topic", "format", "csv", "json", "columns"});
    if (table.columns.empty() ||
        (table.format && table.format != SourceFormat::kJson && table.format != SourceFormat::kCsv)) {
      throw ErrorAt(table.topic->place, ErrorCode::kInvalidDefinition,
                    "A topic needs 'columns' with their types, and the format json or csv.");
    }
  } else if (table.connection && !fields.Optional("path")) {
    std::ignore = fields.Required("table").Text();
    allow_only("table", {"connection", "table", "columns", "renamed", "changed_at"});
  } else {
    allow_only("path", {"path", "format", "csv", "json", "columns", "renamed"});
  }
}

ConnectionDefinition ReadConnection(const Located& name, const YamlValue& map) {
  const YamlFields fields = ReadFields(map, "a connection", {"url", "password_env", "token_env"});
  ConnectionDefinition connection{name, fields.Required("url").Text(), OptionalText(fields, "password_env"),
                                  OptionalText(fields, "token_env")};
  std::ignore = AddressOf(connection);
  return connection;
}

TableDefinition ReadTable(const YamlValue& map, const std::filesystem::path& folder) {
  const YamlFields fields = ReadFields(map, kTable,
                                       {"name", "path", "format", "csv", "json", "columns", "renamed",
                                        "computed_columns", "connection", "table", "topic", "sql", "changed_at"});
  TableDefinition table;
  table.name = ReadTableName(fields.Required("name"));
  table.table = OptionalText(fields, "table");
  table.topic = OptionalText(fields, "topic");
  table.sql = OptionalText(fields, "sql");
  table.changed_at = OptionalText(fields, "changed_at");
  table.connection =
      table.table || table.topic ? fields.Required("connection").Text() : OptionalText(fields, "connection");
  if (!table.connection && !table.sql) {
    table.paths = ReadPaths(fields.Required("path"));
  }
  if ((table.connection && HoldsPassword(table.connection->text)) ||
      std::ranges::any_of(table.paths,
                          [](const Located& path) { return !IsRemote(path.text) && HoldsPassword(path.text); })) {
    throw ErrorAt(table.name.place, ErrorCode::kInvalidDefinition,
                  "Table '{}' has a URL with a password. Put the URL under `connections`, with `password_env`.",
                  table.name.text);
  }
  for (Located& path : table.paths) {
    table.relative_paths.push_back(path.text.starts_with('/') || IsRemote(path.text) ? "" : path.text);
    path.text = PathFrom(folder, path.text);
  }
  if (const auto format = fields.Optional("format")) {
    table.format = IdAt<SourceFormat>(format->Choice(kSourceFormatWords));
  }
  if (const auto csv = fields.Optional("csv")) {
    table.csv = ReadTextOptions(*csv, true);
  }
  if (const auto json = fields.Optional("json")) {
    table.json = ReadTextOptions(*json, false);
  }
  DistinctNames old_names("renamed column");
  table.renamed = ReadNamedSql(fields, "renamed", old_names);
  DistinctNames columns("column");
  table.columns = ReadNamedSql(fields, "columns", columns);
  table.computed_columns = ReadNamedSql(fields, "computed_columns", columns);
  CheckKind(fields, table);
  return table;
}

JoinDefinition ReadJoin(const YamlValue& map) {
  const YamlFields fields = ReadFields(map, kJoin, {"table", "as", "type", "condition", "on_change"});
  JoinDefinition join;
  join.table = ReadTableName(fields.Required("table"));
  join.alias = OptionalText(fields, "as");
  if (const auto type = fields.Optional("type")) {
    join.type = IdAt<JoinType>(type->Choice(kJoinTypeWords));
  }
  join.condition = fields.Required("condition").Text();
  if (const auto on_change = fields.Optional("on_change")) {
    join.on_change = IdAt<OnChange>(on_change->Choice(kOnChangeWords));
  }
  return join;
}

PartitionDefinition ReadPartition(const YamlValue& map) {
  const YamlFields fields = ReadFields(map, "'partition'", {"column", "every", "format"});
  return {fields.Required("column").Text(), IdAt<CalendarUnit>(fields.Required("every").Choice(kCalendarUnitWords)),
          OptionalText(fields, "format")};
}

std::optional<uint32_t> ReadMaximum(const YamlFields& fields, std::string_view key) {
  const auto value = fields.Optional(key);
  const uint32_t number = value ? value->Number(0, kAnyNumber) : 0;
  return number == 0 ? std::nullopt : std::optional(number);
}

/// Here an empty list differs from none: it leaves only count(*).
std::optional<std::vector<Located>> ReadMeasureNames(const YamlFields& fields) {
  const auto value = fields.Find("measures");
  return value && value->node().kind != Kind::kNull ? std::optional(value->Texts()) : std::nullopt;
}

std::vector<std::vector<Located>> ReadListOfLists(const YamlFields& fields, std::string_view key) {
  std::vector<std::vector<Located>> lists;
  for (const YamlValue& list : fields.Items(key)) {
    if (list.node().kind != Kind::kList) {
      throw ErrorAt(list.place(), ErrorCode::kInvalidDefinition, "'{}' must be a list of lists, as in [[a, b]].", key);
    }
    lists.push_back(list.Texts());
  }
  return lists;
}

AggregateGroupDefinition ReadAggregateGroup(const YamlValue& map) {
  const YamlFields fields = ReadFields(
      map, kGroup, {"include", "mandatory", "hierarchies", "joints", "max_dimensions", "max_columns", "measures"});
  return {.place = map.place(),
          .include = fields.Required("include").Texts(),
          .mandatory = OptionalTexts(fields, "mandatory"),
          .hierarchies = ReadListOfLists(fields, "hierarchies"),
          .joints = ReadListOfLists(fields, "joints"),
          .max_dimensions = ReadMaximum(fields, "max_dimensions"),
          .measures = ReadMeasureNames(fields),
          .max_columns = ReadMaximum(fields, "max_columns")};
}

LayoutDefinition ReadLayout(const YamlFields& fields) {
  LayoutDefinition layout;
  if (const auto sort_by = fields.Optional("sort_by")) {
    layout.sort_by = OneOrMore(*sort_by);
  }
  if (const auto shard_by = fields.Optional("shard_by")) {
    layout.shard_by = OneOrMore(*shard_by);
  }
  if (const auto reverse_copy = fields.Optional("reverse_copy")) {
    layout.reverse_copy = reverse_copy->Flag();
  }
  return layout;
}

IndexDefinition ReadIndex(const YamlValue& map) {
  const YamlFields fields = ReadFields(map, kIndex, {"dimensions", "measures", "sort_by", "shard_by", "reverse_copy"});
  return {.place = map.place(),
          .dimensions = fields.Required("dimensions").Texts(),
          .measures = ReadMeasureNames(fields),
          .layout = ReadLayout(fields)};
}

IndexDefinition ReadExcludedIndex(const YamlValue& map) {
  const YamlFields fields = ReadFields(map, "an excluded index", {"dimensions", "measures"});
  return {
      .place = map.place(), .dimensions = fields.Required("dimensions").Texts(), .measures = ReadMeasureNames(fields)};
}

TableIndexDefinition ReadTableIndex(const YamlValue& map) {
  const YamlFields fields = ReadFields(map, kTableIndex, {"columns", "sort_by", "shard_by", "reverse_copy"});
  return {.columns = fields.Required("columns").Texts(), .layout = ReadLayout(fields)};
}

ModelSettings ReadOwnSettings(const YamlFields& fields) {
  ModelSettings settings;
  if (const auto algorithm = fields.Optional("algorithm")) {
    settings.algorithm = IdAt<Algorithm>(algorithm->Choice(kAlgorithmWords));
  }
  const auto read = [&fields](std::string_view key, uint32_t& setting, uint32_t most) {
    if (const auto value = fields.Optional(key)) {
      setting = value->Number(1, most);
    }
  };
  read("shard_size_mb", settings.shard_size_mb, kAnyNumber);
  read("shard_rows", settings.shard_rows, kAnyNumber);
  read("shard_rows_with_bitmap", settings.shard_rows_with_bitmap, kAnyNumber);
  read("min_shards", settings.min_shards, kMostShards);
  read("max_shards", settings.max_shards, kMostShards);
  read("max_indexes_per_group", settings.max_indexes_per_group, kMostIndexesPerGroup);
  constexpr uint32_t kMostDays = 1'000'000;
  read("volatile_days", settings.volatile_days, kMostDays);
  read("freeze_after_days", settings.freeze_after_days, kMostDays);
  read("retention_days", settings.retention_days, kMostDays);
  if (const auto units = fields.Optional("auto_merge")) {
    std::set<CalendarUnit> chosen;
    for (const YamlValue& unit : units->node().kind == Kind::kList ? units->Items() : std::vector{*units}) {
      chosen.insert(IdAt<CalendarUnit>(unit.Choice(kCalendarUnitWords)));
    }
    settings.auto_merge.assign(chosen.begin(), chosen.end());
  }
  const auto read_flag = [&fields](std::string_view key, bool& setting) {
    if (const auto value = fields.Optional(key)) {
      setting = value->Flag();
    }
  };
  read_flag("approximate", settings.approximate);
  read_flag("mandatory_only", settings.mandatory_only);
  read_flag("shard_join", settings.shard_join);
  return settings;
}

void ReadSettings(const YamlValue& map, bool has_base_index, ModelDefinition& model,
                  std::vector<std::string>& warnings) {
  std::vector<std::string> keys{
      "algorithm",  "shard_size_mb",         "shard_rows",        "shard_rows_with_bitmap", "min_shards",
      "max_shards", "max_indexes_per_group", "approximate",       "mandatory_only",         "shard_join",
      "auto_merge", "volatile_days",         "freeze_after_days", "retention_days"};
  std::vector<std::string> given(has_base_index ? 1 : 0, "base_index");
  std::vector<NamedSql> properties;
  for (const auto& [key, value] : map.Entries()) {
    if (IsKylinSetting(key.text)) {
      keys.push_back(key.text);
      properties.push_back({key.text, {value.AnyText(), value.place()}});
    } else if (!value.IsEmpty()) {
      given.push_back(key.text);
    }
  }
  model.settings = ReadOwnSettings(ReadFields(map, kSettings, keys));
  for (const auto& [warning, place] : ApplyKylinSettings(properties, given, model)) {
    warnings.push_back(fmt::format("{}:{}: {}", place.file, place.line, warning));
  }
  const ModelSettings& settings = model.settings;
  if (settings.min_shards > settings.max_shards) {
    throw ErrorAt(map.place(), ErrorCode::kInvalidDefinition, "min_shards ({}) is above max_shards ({}).",
                  settings.min_shards, settings.max_shards);
  }
  if (!model.partition && (!settings.auto_merge.empty() ||
                           (settings.volatile_days | settings.freeze_after_days | settings.retention_days) != 0)) {
    throw ErrorAt(map.place(), ErrorCode::kInvalidDefinition,
                  "auto_merge, volatile_days, freeze_after_days and retention_days need a `partition`.");
  }
}

RecommendedDefinition ReadRecommended(const YamlValue& map, DistinctNames& columns, DistinctNames& measures) {
  const YamlFields fields =
      ReadFields(map, "'recommended'", {"computed_columns", "measures", "indexes", "table_indexes", "removed"});
  RecommendedDefinition recommended{.computed_columns = ReadNamedSql(fields, "computed_columns", columns),
                                    .measures = ReadNamedSql(fields, "measures", measures),
                                    .removed = OptionalTexts(fields, "removed")};
  for (const YamlValue& index : fields.Items("indexes")) {
    recommended.indexes.push_back(ReadIndex(index));
  }
  for (const YamlValue& index : fields.Items("table_indexes")) {
    recommended.table_indexes.push_back(ReadTableIndex(index));
  }
  return recommended;
}

ModelDefinition ReadModel(const YamlValue& map, std::vector<std::string>& warnings) {
  const YamlFields fields = ReadFields(map, kModel,
                                       {"name",
                                        "fact",
                                        "joins",
                                        "filter",
                                        "computed_columns",
                                        "dimensions",
                                        "extended_columns",
                                        "measures",
                                        "aggregate_groups",
                                        "max_dimensions",
                                        "base_index",
                                        "excluded_indexes",
                                        "indexes",
                                        "table_indexes",
                                        "sort_by",
                                        "shard_by",
                                        "reverse_copy",
                                        "on_stale",
                                        "settings",
                                        "partition",
                                        "recommended"});
  ModelDefinition model;
  model.name = fields.Required("name").Text();
  model.fact = ReadTableName(fields.Required("fact"));
  for (const YamlValue& join : fields.Items("joins")) {
    model.joins.push_back(ReadJoin(join));
  }
  model.filter = OptionalText(fields, "filter");
  DistinctNames columns("column");
  model.computed_columns = ReadNamedSql(fields, "computed_columns", columns);
  model.dimensions = OptionalTexts(fields, "dimensions");
  DistinctNames dimensions("dimension");
  for (const Located& dimension : model.dimensions) {
    dimensions.Add(dimension);
  }
  model.extended_columns = ReadNamedSql(fields, "extended_columns", dimensions);
  DistinctNames measures("measure");
  model.measures = ReadNamedSql(fields, "measures", measures);
  if (const auto partition = fields.Optional("partition")) {
    model.partition = ReadPartition(*partition);
  }
  for (const YamlValue& group : fields.Items("aggregate_groups")) {
    model.aggregate_groups.push_back(ReadAggregateGroup(group));
  }
  model.max_dimensions = ReadMaximum(fields, "max_dimensions");
  if (const auto base_index = fields.Optional("base_index")) {
    model.base_index = base_index->Flag();
  }
  for (const YamlValue& index : fields.Items("excluded_indexes")) {
    model.excluded_indexes.push_back(ReadExcludedIndex(index));
  }
  for (const YamlValue& index : fields.Items("indexes")) {
    model.indexes.push_back(ReadIndex(index));
  }
  for (const YamlValue& index : fields.Items("table_indexes")) {
    model.table_indexes.push_back(ReadTableIndex(index));
  }
  if (const auto recommended = fields.Optional("recommended")) {
    model.recommended = ReadRecommended(*recommended, columns, measures);
  }
  model.layout = ReadLayout(fields);
  if (model.layout.reverse_copy == false) {
    model.layout.reverse_copy.reset();  // The default; only an index's `false` overrides anything.
  }
  if (const auto on_stale = fields.Optional("on_stale")) {
    model.on_stale = IdAt<OnStale>(on_stale->Choice(kOnStaleWords));
  }
  if (const auto settings = fields.Optional("settings")) {
    ReadSettings(*settings, fields.Optional("base_index").has_value(), model, warnings);
  }
  return model;
}

}  // namespace

Definition ReadDefinition(const std::string& yaml, const std::string& file, const std::filesystem::path& folder) {
  const YamlNode::Pointer root = ParseYaml(yaml, file);
  const YamlFields fields = ReadFields(YamlValue(*root, file, "The definition"), kFile,
                                       {"project", "time_zone", "connections", "tables", "models"});
  Definition definition;
  definition.project = OptionalText(fields, "project");
  definition.has_time_zone = fields.Optional("time_zone").has_value();
  definition.time_zone = OptionalText(fields, "time_zone").value_or(Located{definition.time_zone.text, {file, 1}});
  DistinctNames connections("connection");
  if (const auto map = fields.Optional("connections")) {
    for (const auto& [name, connection] : map->Entries()) {
      connections.Add(definition.connections.emplace_back(ReadConnection(name, connection)).name);
    }
  }
  DistinctNames tables("table");
  for (const YamlValue& table : fields.Items("tables")) {
    tables.Add(definition.tables.emplace_back(ReadTable(table, folder)).name);
  }
  DistinctNames models("model");
  for (const YamlValue& model : fields.Items("models")) {
    models.Add(definition.models.emplace_back(ReadModel(model, definition.warnings)).name);
  }
  // Whatever is accepted gets stored in its written form, which must be small enough to be read again.
  if (WriteDefinition(definition).size() > kMaxYamlBytes) {
    throw ErrorAt({file, 1}, ErrorCode::kLimitExceeded,
                  "With its paths and aliases written out, the definition is larger than {}. Split it into several "
                  "files.",
                  FormatBytes(kMaxYamlBytes));
  }
  return definition;
}

}  // namespace kyanite::model
