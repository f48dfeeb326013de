#include "model/definition_writer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/ids.h"
#include "base/text.h"
#include "model/definition_words.h"

// The text is stored and compared, so it is written here: yaml-cpp's emitter replaces some characters, and its layout
// may change between versions.

namespace kyanite::model {
namespace {

enum class Context : uint8_t { kBlock, kFlow };

/// Errs towards quotes, also for words that other YAML readers take for a flag or a number.
bool CanStayPlain(std::string_view text, Context context) {
  constexpr std::array<std::string_view, 7> kTypedWords = {"null", "true", "false", "yes", "no", "on", "off"};
  const std::string lower = Lower(text);
  if (lower.empty() || lower.back() == ' ' || std::ranges::find(kTypedWords, lower) != kTypedWords.end()) {
    return false;
  }
  const char first = lower.front();
  const std::string_view special = context == Context::kFlow ? ":#,[]{}?'(" : ":#";
  return ((first >= 'a' && first <= 'z') || first == '_' || first == '/') &&
         std::ranges::all_of(text, [special](char letter) {
           return letter >= ' ' && letter <= '~' && special.find(letter) == std::string_view::npos;
         });
}

std::string Scalar(std::string_view text, Context context = Context::kBlock) {
  if (CanStayPlain(text, context)) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      quoted += {'\\', letter};
    } else if (letter == '\n') {
      quoted += "\\n";
    } else if (letter == '\t') {
      quoted += "\\t";
    } else if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') {
      quoted += fmt::format("\\x{:02x}", static_cast<int>(letter));
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

std::string FlowList(const std::vector<Located>& texts) {
  std::string list;
  for (const Located& text : texts) {
    list += (list.empty() ? "" : ", ") + Scalar(text.text, Context::kFlow);
  }
  return fmt::format("[{}]", list);
}

/// The lines of a YAML map. Every method but `Put` leaves out what is absent or empty.
class Block {
 public:
  /// `value` is YAML already.
  void Put(std::string_view key, std::string_view value) { lines_.push_back(fmt::format("{}: {}", key, value)); }

  void Text(std::string_view key, const std::optional<std::string>& text) {
    if (text) {
      Put(key, Scalar(*text));
    }
  }

  void Text(std::string_view key, const std::optional<Located>& text) {
    if (text) {
      Put(key, Scalar(text->text));
    }
  }

  template <typename Value>
  void FlagOrNumber(std::string_view key, const std::optional<Value>& value) {
    if (value) {
      Put(key, fmt::format("{}", *value));
    }
  }

  void Texts(std::string_view key, const std::vector<Located>& texts) {
    if (!texts.empty()) {
      Put(key, FlowList(texts));
    }
  }

  void ListOfLists(std::string_view key, const std::vector<std::vector<Located>>& lists) {
    if (!lists.empty()) {
      std::vector<std::string> written(lists.size());
      std::ranges::transform(lists, written.begin(), FlowList);
      Put(key, fmt::format("[{}]", fmt::join(written, ", ")));
    }
  }

  void Map(std::string_view key, const Block& map) {
    if (!map.lines_.empty()) {
      lines_.push_back(fmt::format("{}:", key));
    }
    for (const std::string& line : map.lines_) {
      lines_.push_back("  " + line);
    }
  }

  void Named(std::string_view key, const std::vector<NamedSql>& entries) {
    constexpr size_t kLongestBareKey = 1000;  // From 1,024 characters on, YAML needs a key announced by '?'.
    Block map;
    for (const NamedSql& entry : entries) {
      std::string name = Scalar(entry.name);
      if (name.size() > kLongestBareKey) {
        map.lines_.push_back("? " + name);
        name.clear();
      }
      map.Put(name, Scalar(entry.sql.text));
    }
    Map(key, map);
  }

  template <typename Item>
  void Maps(std::string_view key, const std::vector<Item>& items, Block (*write)(const Item&)) {
    Block list;
    for (const Item& item : items) {
      const Block map = write(item);
      for (size_t at = 0; at < map.lines_.size(); ++at) {
        list.lines_.push_back((at == 0 ? "- " : "  ") + map.lines_[at]);
      }
    }
    Map(key, list);
  }

  [[nodiscard]] std::string ToYaml() const {
    return lines_.empty() ? "{}\n" : fmt::format("{}\n", fmt::join(lines_, "\n"));
  }

 private:
  std::vector<std::string> lines_;
};

Block WriteCsvOptions(const CsvOptions& csv) {
  Block block;
  block.Text("delimiter", csv.delimiter);
  block.FlagOrNumber("header", csv.header);
  block.Text("null_text", csv.null_text);
  block.Text("quote", csv.quote);
  block.FlagOrNumber("skip", csv.skip);
  block.Text("encoding", csv.encoding);
  block.Text("decimal_separator", csv.decimal_separator);
  block.Text("thousands_separator", csv.thousands_separator);
  block.Text("date_format", csv.date_format);
  block.Text("timestamp_format", csv.timestamp_format);
  return block;
}

Block WriteTable(const TableDefinition& table) {
  Block block;
  block.Text("name", table.name);
  if (!table.connection && !table.sql) {
    block.Put("path", table.paths.size() == 1 ? Scalar(table.paths.front().text) : FlowList(table.paths));
  }
  block.Text("connection", table.connection);
  block.Text("table", table.table);
  block.Text("topic", table.topic);
  block.Text("sql", table.sql);
  block.Text("changed_at", table.changed_at);
  if (table.format) {
    block.Put("format", kSourceFormatWords.at(Position(*table.format)));
  }
  block.Map("csv", WriteCsvOptions(table.csv));
  block.Map("json", WriteCsvOptions(table.json));
  block.Named("columns", table.columns);
  block.Named("renamed", table.renamed);
  block.Named("computed_columns", table.computed_columns);
  return block;
}

Block WriteJoin(const JoinDefinition& join) {
  Block block;
  block.Text("table", join.table);
  block.Text("as", join.alias);
  if (join.type != JoinType::kInner) {
    block.Put("type", kJoinTypeWords.at(Position(join.type)));
  }
  block.Text("condition", join.condition);
  if (join.on_change != OnChange::kRebuild) {
    block.Put("on_change", kOnChangeWords.at(Position(join.on_change)));
  }
  return block;
}

Block WritePartition(const PartitionDefinition& partition) {
  Block block;
  block.Text("column", partition.column);
  block.Put("every", kCalendarUnitWords.at(Position(partition.every)));
  block.Text("format", partition.format);
  return block;
}

Block WriteAggregateGroup(const AggregateGroupDefinition& group) {
  Block block;
  block.Put("include", FlowList(group.include));
  block.Texts("mandatory", group.mandatory);
  block.ListOfLists("hierarchies", group.hierarchies);
  block.ListOfLists("joints", group.joints);
  block.FlagOrNumber("max_dimensions", group.max_dimensions);
  block.FlagOrNumber("max_columns", group.max_columns);
  if (group.measures) {
    block.Put("measures", FlowList(*group.measures));
  }
  return block;
}

void PutLayout(const LayoutDefinition& layout, Block& block) {
  block.Texts("sort_by", layout.sort_by);
  block.Texts("shard_by", layout.shard_by);
  block.FlagOrNumber("reverse_copy", layout.reverse_copy);
}

Block WriteTableIndex(const TableIndexDefinition& index) {
  Block block;
  block.Put("columns", FlowList(index.columns));
  PutLayout(index.layout, block);
  return block;
}

Block WriteIndex(const IndexDefinition& index) {
  Block block;
  block.Put("dimensions", FlowList(index.dimensions));
  if (index.measures) {
    block.Put("measures", FlowList(*index.measures));
  }
  PutLayout(index.layout, block);
  return block;
}

Block WriteSettings(const ModelSettings& settings) {
  Block block;
  const ModelSettings defaults;
  if (settings.algorithm != defaults.algorithm) {
    block.Put("algorithm", kAlgorithmWords.at(Position(settings.algorithm)));
  }
  const auto put = [&](std::string_view key, uint32_t ModelSettings::* setting) {
    if (settings.*setting != defaults.*setting) {
      block.Put(key, std::to_string(settings.*setting));
    }
  };
  put("shard_size_mb", &ModelSettings::shard_size_mb);
  put("shard_rows", &ModelSettings::shard_rows);
  put("shard_rows_with_bitmap", &ModelSettings::shard_rows_with_bitmap);
  put("min_shards", &ModelSettings::min_shards);
  put("max_shards", &ModelSettings::max_shards);
  put("max_indexes_per_group", &ModelSettings::max_indexes_per_group);
  put("volatile_days", &ModelSettings::volatile_days);
  put("freeze_after_days", &ModelSettings::freeze_after_days);
  put("retention_days", &ModelSettings::retention_days);
  std::vector<Located> units;
  units.reserve(settings.auto_merge.size());
  for (const CalendarUnit unit : settings.auto_merge) {
    units.push_back({std::string(kCalendarUnitWords.at(Position(unit)))});
  }
  block.Texts("auto_merge", units);
  if (settings.approximate) {
    block.Put("approximate", "true");
  }
  if (!settings.mandatory_only) {
    block.Put("mandatory_only", "false");
  }
  if (!settings.shard_join) {
    block.Put("shard_join", "false");
  }
  return block;
}

Block WriteRecommended(const RecommendedDefinition& recommended) {
  Block block;
  block.Named("computed_columns", recommended.computed_columns);
  block.Named("measures", recommended.measures);
  block.Maps("indexes", recommended.indexes, WriteIndex);
  block.Maps("table_indexes", recommended.table_indexes, WriteTableIndex);
  block.Texts("removed", recommended.removed);
  return block;
}

void PutModel(const ModelDefinition& model, Block& block) {
  block.Maps("joins", model.joins, WriteJoin);
  block.Text("filter", model.filter);
  block.Named("computed_columns", model.computed_columns);
  block.Texts("dimensions", model.dimensions);
  block.Named("extended_columns", model.extended_columns);
  block.Named("measures", model.measures);
  if (model.partition) {
    block.Map("partition", WritePartition(*model.partition));
  }
  block.Maps("aggregate_groups", model.aggregate_groups, WriteAggregateGroup);
  block.FlagOrNumber("max_dimensions", model.max_dimensions);
  if (!model.base_index) {
    block.Put("base_index", "false");
  }
  block.Maps("excluded_indexes", model.excluded_indexes, WriteIndex);
  block.Maps("indexes", model.indexes, WriteIndex);
  block.Maps("table_indexes", model.table_indexes, WriteTableIndex);
  PutLayout(model.layout, block);
  if (model.on_stale != OnStale::kSource) {
    block.Put("on_stale", kOnStaleWords.at(Position(model.on_stale)));
  }
  block.Map("settings", WriteSettings(model.settings));
  block.Map("recommended", WriteRecommended(model.recommended));
}

Block WriteModel(const ModelDefinition& model) {
  Block block;
  block.Text("name", model.name);
  block.Text("fact", model.fact);
  PutModel(model, block);
  return block;
}

}  // namespace

std::string WriteModelKeys(const ModelDefinition& model) {
  Block block;
  PutModel(model, block);
  return block.ToYaml();
}

std::string WriteDefinition(const Definition& definition) {
  Block block;
  block.Text("project", definition.project);
  if (definition.time_zone.text != Definition().time_zone.text) {
    block.Text("time_zone", definition.time_zone);
  }
  Block connections;
  for (const ConnectionDefinition& connection : definition.connections) {
    Block keys;
    keys.Text("url", connection.url);
    keys.Text("password_env", connection.password_env);
    keys.Text("token_env", connection.token_env);
    connections.Map(Scalar(connection.name.text), keys);
  }
  block.Map("connections", connections);
  block.Maps("tables", definition.tables, WriteTable);
  block.Maps("models", definition.models, WriteModel);
  return block.ToYaml();
}

}  // namespace kyanite::model
