#include "model/resolve.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "model/column_name.h"
#include "model/index_plan.h"
#include "model/measure_functions.h"

namespace kyanite::model {
namespace {

std::vector<NamedSql> Both(std::vector<NamedSql> first, const std::vector<NamedSql>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class ModelResolver {
 public:
  ModelResolver(const ModelDefinition& definition, SqlAnalyzer& analyzer)
      : definition_(definition),
        analyzer_(analyzer),
        computed_columns_(Both(definition.computed_columns, definition.recommended.computed_columns)),
        scope_(computed_columns_) {}

  Model Resolve(const std::string& time_zone, const TableLookup& tables) && {
    model_.name = definition_.name.text;
    model_.settings = definition_.settings;
    model_.schema.star.time_zone = time_zone;
    ResolveStar(tables);
    ResolvePartition();
    ResolveDimensions();
    ResolveMeasures();
    ResolveIndexes();
    ResolveRules();
    ResolveTableIndexes();
    ResolveRawMeasures();
    ResolveLayouts();
    ResolveRecommended();
    return std::move(model_);
  }

 private:
  StarTable AddTable(const Table& table, const Located& name, const std::optional<Located>& alias) {
    const Located chosen = AliasOf(table, name, alias);
    scope_.Add(chosen, table);
    return {table.name, chosen.text};
  }

  void ResolveStar(const TableLookup& tables) {
    Star& star = model_.schema.star;
    star.fact = AddTable(tables(definition_.fact), definition_.fact, std::nullopt);
    for (const NamedSql& computed : computed_columns_) {
      if (scope_.FindColumn("", computed.name, computed.sql.place)) {
        throw ErrorAt(computed.sql.place, ErrorCode::kInvalidDefinition,
                      "Computed column '{}' has the name of a column of {}. Choose another name.", computed.name,
                      star.fact.name);
      }
    }
    for (const JoinDefinition& join : definition_.joins) {
      StarTable table = AddTable(tables(join.table), join.table, join.alias);
      Join& resolved = star.joins.emplace_back(analyzer_.JoinCondition(scope_, join.condition));
      resolved.table = std::move(table);
      resolved.type = join.type;
    }
    for (const NamedSql& computed : computed_columns_) {
      computed_.emplace(&computed, analyzer_.Scalar(scope_, {QuoteName(computed.name), computed.sql.place}));
    }
    if (definition_.filter) {
      star.filter = analyzer_.Scalar(scope_, *definition_.filter);
      if (star.filter->type.kind != TypeKind::kBoolean) {
        throw ErrorAt(definition_.filter->place, ErrorCode::kInvalidDefinition,
                      "The filter must be a condition, but its type is {}.", star.filter->type.name);
      }
    }
  }

  [[nodiscard]] Expression ColumnNamed(const Located& column) const {
    return ColumnInScope(scope_, column, [this](const NamedSql& computed) { return computed_.at(&computed); });
  }

  void ResolvePartition() {
    if (!definition_.partition) {
      return;
    }
    const auto& [column, every, format] = *definition_.partition;
    Expression value = ColumnNamed(column);
    const auto refuse = [&](std::string_view fault) {
      throw ErrorAt(column.place, ErrorCode::kInvalidDefinition, "The partition column '{}', which is {}, {}",
                    column.text, value.type.name, fault);
    };
    const TypeKind kind = value.type.kind;
    const bool is_time = kind == TypeKind::kDate || kind == TypeKind::kTimestamp || kind == TypeKind::kInstant;
    const bool is_integer =
        (kind == TypeKind::kSigned || kind == TypeKind::kUnsigned) && value.type.storage() == Storage::kInt64;
    if (value.tables != std::vector<uint32_t>{0}) {
      refuse("must come from the fact table alone.");
    } else if (!is_time && !is_integer && kind != TypeKind::kText) {
      refuse("must be a date, a timestamp, an integer or text. Cast it in a computed column.");
    } else if (format ? Lower(format->text).find("%y") == std::string::npos : is_integer) {
      refuse("needs a `format` with a year in it, such as \"%Y%m%d\".");
    }
    // A folder such as day=2024-01-31 gives a date, but text once a NULL stands beside it. One definition serves both.
    model_.schema.star.partition = {std::move(value), every, is_time ? "" : format ? format->text : "%Y-%m-%d"};
  }

  /// The column's id, which is new unless the schema has the column already.
  DimensionId AddDimension(const Located& name) { return AddDimension(name, ColumnNamed(name)); }

  DimensionId AddDimension(const Located& name, Expression value) {
    std::vector<Dimension>& dimensions = model_.schema.dimensions;
    if (value.type.kind == TypeKind::kNested) {
      throw ErrorAt(name.place, ErrorCode::kNotSupported,
                    "'{}' is {}, which an index cannot hold. Pick a single value out of it in a computed column.",
                    name.text, value.type.name);
    }
    const auto [entry, added] = dimension_ids_.emplace(value.sql, IdAt<DimensionId>(dimensions.size()));
    if (added) {
      dimensions.push_back({name.text, std::move(value)});
    }
    return entry->second;
  }

  void ResolveDimensions() {
    for (const Located& name : definition_.dimensions) {
      const size_t next = model_.schema.dimensions.size();
      if (const DimensionId id = AddDimension(name); Position(id) != next) {
        throw ErrorAt(name.place, ErrorCode::kInvalidDefinition, "Dimension '{}' is the same column as '{}'.",
                      name.text, model_.schema[id].name);
      }
    }
  }

  StateId AddState(measure::State state) {
    std::vector<measure::State>& states = model_.schema.states;
    const auto [entry, added] = state_ids_.emplace(state.Identity(), IdAt<StateId>(states.size()));
    if (added) {
      states.push_back(std::move(state));
    }
    return entry->second;
  }

  void ResolveMeasures() {
    AddState({.kind = &measure::kRowCountKind, .name = "row_count"});
    for (const NamedSql& measure : definition_.measures) {
      AddMeasure(measure);
    }
  }

  void AddMeasure(const NamedSql& measure) {
    std::vector<StateId>& ids = measure_states_.emplace_back();
    AggregateCall call = analyzer_.Aggregate(scope_, measure.sql);
    if (call.function == kRawFunction) {
      raw_columns_.emplace(&measure, *std::move(call.argument));
      return;
    }
    for (measure::State& state : StatesOf(measure, call)) {
      ids.push_back(AddState(std::move(state)));
    }
  }

  [[nodiscard]] DimensionId DimensionNamed(const Located& name) const {
    const auto found = dimension_ids_.find(ColumnNamed(name).sql);
    if (found == dimension_ids_.end()) {
      throw ErrorAt(name.place, ErrorCode::kInvalidDefinition,
                    "'{}' is not a dimension of model '{}'. Add it to `dimensions`.", name.text, model_.name);
    }
    return found->second;
  }

  [[nodiscard]] std::vector<DimensionId> DimensionsNamed(const std::vector<Located>& names) const {
    std::vector<DimensionId> ids(names.size());
    std::ranges::transform(names, ids.begin(), [this](const Located& name) { return DimensionNamed(name); });
    return ids;
  }

  void ResolveRules() {
    for (const AggregateGroupDefinition& group : definition_.aggregate_groups) {
      for (const std::vector<Located>& hierarchy : group.hierarchies) {
        model_.hierarchies.push_back(DimensionsNamed(hierarchy));
      }
      for (const std::vector<Located>& joint : group.joints) {
        model_.joints.push_back(DimensionsNamed(joint));
      }
    }
  }

  [[nodiscard]] std::string IdOf(const IndexShape& shape, bool is_table) const {
    std::vector<std::string> columns{is_table ? "table" : "aggregate"};
    for (const DimensionId dimension : shape.dimensions) {
      columns.push_back(model_.schema[dimension].value.sql);
    }
    for (const StateId state : shape.states) {
      columns.push_back(model_.schema[state].Identity());
    }
    std::ranges::sort(columns);
    std::string all;
    for (const std::string& column : columns) {
      all += column + '\n';
    }
    constexpr size_t kIdDigits = 12;
    return StableDigest(all).substr(0, kIdDigits);
  }

  /// They become dimensions of the schema, after the declared ones.
  void ResolveExtendedColumns() {
    for (const auto& [name, host] : definition_.extended_columns) {
      const size_t next = model_.schema.dimensions.size();
      const ExtendedColumn extended{AddDimension({name, host.place}), DimensionNamed(host)};
      if (Position(extended.column) != next || Position(extended.host) >= definition_.dimensions.size()) {
        throw ErrorAt(host.place, ErrorCode::kInvalidDefinition,
                      "Extended column '{}' must be listed once and not under `dimensions`, and its host '{}' must be "
                      "under `dimensions`.",
                      name, host.text);
      }
      model_.extended_columns.push_back(extended);
    }
  }

  [[nodiscard]] std::vector<DimensionId> ExtendedColumnsOf(const std::vector<DimensionId>& dimensions) const {
    std::vector<DimensionId> columns;
    for (const auto [column, host] : model_.extended_columns) {
      if (std::ranges::binary_search(dimensions, host)) {
        columns.push_back(column);
      }
    }
    return columns;
  }

  /// Planned indexes whose measures differ but need the same states, such as sum(x) and avg(x), become one.
  void ResolveIndexes() {
    std::unordered_map<std::string, size_t> positions;
    std::vector<PlannedIndex> plan =
        PlanIndexes(definition_, [this](const Located& name) { return DimensionNamed(name); });
    ResolveExtendedColumns();  // Only now, so that no rule can name one.
    for (PlannedIndex& planned : plan) {
      std::erase_if(planned.measures,
                    [this](MeasureId id) { return raw_columns_.contains(&definition_.measures[Position(id)]); });
      std::set<StateId> states{kRowsState};
      for (const MeasureId measure : planned.measures) {
        states.insert(measure_states_[Position(measure)].begin(), measure_states_[Position(measure)].end());
      }
      IndexShape shape{std::move(planned.dimensions), {states.begin(), states.end()}};
      std::vector<DimensionId> extended = ExtendedColumnsOf(shape.dimensions);
      shape.dimensions.insert(shape.dimensions.end(), extended.begin(), extended.end());
      const auto [entry, added] = positions.emplace(IdOf(shape, false), model_.indexes.size());
      if (added) {
        model_.indexes.push_back({.id = entry->first, .shape = std::move(shape), .extended = std::move(extended)});
      }
      std::vector<std::string>& names = model_.indexes[entry->second].measures;
      for (const MeasureId measure : planned.measures) {
        const std::string& name = definition_.measures[Position(measure)].name;
        if (added || std::ranges::find(names, name) == names.end()) {
          names.push_back(name);
        }
      }
    }
  }

  /// Its columns become dimensions of the schema, after the declared ones.
  [[nodiscard]] Index TableIndex(const TableIndexDefinition& entry) {
    if (entry.columns.empty()) {
      throw ErrorAt(definition_.name.place, ErrorCode::kInvalidDefinition, "A table index needs columns.");
    }
    std::set<DimensionId> columns;
    for (const Located& name : entry.columns) {
      columns.insert(AddDimension(name));
    }
    IndexShape shape{{columns.begin(), columns.end()}, {kRowsState}};
    return {.id = IdOf(shape, true), .shape = std::move(shape), .is_table = true};
  }

  void ResolveTableIndexes() {
    for (const TableIndexDefinition& entry : definition_.table_indexes) {
      Index index = TableIndex(entry);
      if (std::ranges::find(model_.indexes, index.id, &Index::id) != model_.indexes.end()) {
        throw ErrorAt(entry.columns.front().place, ErrorCode::kInvalidDefinition,
                      "A table index needs columns, and not the same ones as another.");
      }
      model_.indexes.push_back(std::move(index));
    }
  }

  /// One table index holds them all beside every dimension, so they stay paired by row.
  void ResolveRawMeasures() {
    if (raw_columns_.empty()) {
      return;
    }
    std::set<DimensionId> columns;
    for (size_t position = 0; position < definition_.dimensions.size() + model_.extended_columns.size(); ++position) {
      columns.insert(IdAt<DimensionId>(position));
    }
    Index index{.is_table = true};
    for (const auto& [measure, value] : raw_columns_) {
      const std::string& name = value.is_column ? value.columns.front().name : measure->name;
      if (const DimensionId id = AddDimension({name, measure->sql.place}, value); columns.insert(id).second) {
        index.raw.push_back(id);
      }
      index.measures.push_back(measure->name);
    }
    std::ranges::sort(index.raw);
    index.shape = {{columns.begin(), columns.end()}, {kRowsState}};
    index.id = IdOf(index.shape, true);
    if (const auto same = std::ranges::find(model_.indexes, index.id, &Index::id); same != model_.indexes.end()) {
      same->measures = std::move(index.measures);
    } else {
      model_.indexes.push_back(std::move(index));
    }
  }

  /// Overrides what `asked` sets, with those of its columns that the index holds.
  void ApplyLayout(const LayoutDefinition& asked, bool is_own, Index& index) const {
    const auto held = [&](const std::vector<Located>& names) {
      std::vector<DimensionId> ids;
      for (const Located& name : names) {
        if (const DimensionId id = DimensionNamed(name); std::ranges::binary_search(index.shape.dimensions, id)) {
          ids.push_back(id);
        } else if (is_own) {
          throw ErrorAt(name.place, ErrorCode::kInvalidDefinition, "'{}' is not a column of this index.", name.text);
        }
      }
      return ids;
    };
    if (!asked.sort_by.empty()) {
      index.layout.sort_by = held(asked.sort_by);
    }
    if (const std::vector<DimensionId> shard_by = held(asked.shard_by); !shard_by.empty()) {
      index.layout.shard_by = shard_by.front();
    }
    index.layout.reverse_copy = asked.reverse_copy.value_or(index.layout.reverse_copy);
  }

  /// A single index's layout holds for the aggregate indexes of its dimensions, whatever their measures.
  void ResolveLayouts() {
    std::multimap<std::vector<DimensionId>, const LayoutDefinition*> single;
    for (const IndexDefinition& index : definition_.indexes) {
      std::vector<DimensionId> dimensions = DimensionsNamed(index.dimensions);
      std::ranges::sort(dimensions);
      std::ranges::copy(ExtendedColumnsOf(dimensions), std::back_inserter(dimensions));
      single.emplace(std::move(dimensions), &index.layout);
    }
    auto table_index = definition_.table_indexes.begin();
    for (Index& index : model_.indexes) {
      ApplyLayout(definition_.layout, false, index);
      if (index.is_table) {
        if (table_index != definition_.table_indexes.end()) {
          ApplyLayout((table_index++)->layout, true, index);
        }
        continue;
      }
      for (auto [own, end] = single.equal_range(index.shape.dimensions); own != end; ++own) {
        ApplyLayout(*own->second, true, index);
      }
    }
  }

  [[nodiscard]] Index RecommendedIndex(const IndexDefinition& entry, const std::vector<NamedSql>& measures) {
    Index index;
    std::set<DimensionId> dimensions;
    for (const Located& name : entry.dimensions) {
      dimensions.insert(AddDimension(name));
    }
    index.extended = ExtendedColumnsOf({dimensions.begin(), dimensions.end()});
    dimensions.insert(index.extended.begin(), index.extended.end());
    std::set<StateId> states{kRowsState};
    for (const Located& name : entry.measures.value_or(std::vector<Located>())) {
      const auto found =
          std::ranges::find_if(measures, [&name](const NamedSql& one) { return SameName(one.name, name.text); });
      if (found == measures.end()) {
        throw ErrorAt(name.place, ErrorCode::kInvalidDefinition, "The model has no measure '{}'.", name.text);
      }
      const std::vector<StateId>& own = measure_states_[found - measures.begin()];
      states.insert(own.begin(), own.end());
      index.measures.push_back(found->name);
    }
    index.shape = {{dimensions.begin(), dimensions.end()}, {states.begin(), states.end()}};
    index.id = IdOf(index.shape, false);
    return index;
  }

  /// Last, so that no declared index gains a dimension or a measure from it.
  void ResolveRecommended() {
    const RecommendedDefinition& recommended = definition_.recommended;
    std::erase_if(model_.indexes, [&recommended](const Index& index) {
      return std::ranges::find(recommended.removed, index.id, &Located::text) != recommended.removed.end();
    });
    for (const NamedSql& measure : recommended.measures) {
      if (AddMeasure(measure); raw_columns_.contains(&measure)) {
        throw ErrorAt(measure.sql.place, ErrorCode::kInvalidDefinition,
                      "A raw measure belongs under the model's own `measures`.");
      }
    }
    const std::vector<NamedSql> measures = Both(definition_.measures, recommended.measures);
    const auto add = [this](Index added, const LayoutDefinition& layout) {
      const auto same = std::ranges::find(model_.indexes, added.id, &Index::id);
      added.is_recommended = true;
      ApplyLayout(definition_.layout, false, added);
      ApplyLayout(layout, true, same != model_.indexes.end() ? *same : model_.indexes.emplace_back(added));
    };
    for (const IndexDefinition& entry : recommended.indexes) {
      add(RecommendedIndex(entry, measures), entry.layout);
    }
    for (const TableIndexDefinition& entry : recommended.table_indexes) {
      add(TableIndex(entry), entry.layout);
    }
    if (model_.indexes.empty()) {
      throw ErrorAt(definition_.name.place, ErrorCode::kInvalidDefinition,
                    "'recommended' removes every index of model '{}'.", model_.name);
    }
  }

  const ModelDefinition& definition_;
  SqlAnalyzer& analyzer_;
  std::vector<NamedSql> computed_columns_;  // With the recommended ones.
  Scope scope_;
  Model model_;
  std::map<const NamedSql*, Expression> computed_;
  std::map<const NamedSql*, Expression> raw_columns_;           // By measure.
  std::unordered_map<std::string, DimensionId> dimension_ids_;  // By SQL.
  std::unordered_map<std::string, StateId> state_ids_;          // By identity.
  std::vector<std::vector<StateId>> measure_states_;
};

}  // namespace

Model ResolveModel(const ModelDefinition& definition, const std::string& time_zone, const TableLookup& tables,
                   SqlAnalyzer& analyzer) {
  return ModelResolver(definition, analyzer).Resolve(time_zone, tables);
}

}  // namespace kyanite::model
