#include "advisor/demand.h"

#include <random>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/text.h"

namespace kyanite::advisor {
namespace {

/// What a model may gain in one round, of each kind; the most asked for come first.
constexpr size_t kMaxAdditions = 128;

enum class Lack : uint8_t { kColumn, kComputedColumn, kMeasure };

struct Wish {
  Lack kind;
  model::NamedSql entry;  // A column has its name as its SQL.
  uint64_t count = 0;
};

class Wishes {
 public:
  void Note(Lack kind, const model::NamedSql& entry, uint64_t count) {
    const auto [found, is_new] = positions_.try_emplace({kind, entry.sql.text}, list_.size());
    if (is_new) {
      list_.push_back({kind, entry});
    }
    list_[found->second].count += count;
  }

  [[nodiscard]] std::vector<Wish> MostWanted() && {
    std::ranges::stable_sort(list_, std::greater(), &Wish::count);
    std::map<Lack, size_t> taken;
    std::erase_if(list_, [&taken](const Wish& one) { return ++taken[one.kind] > kMaxAdditions; });
    return std::move(list_);
  }

 private:
  std::map<std::pair<Lack, std::string>, size_t> positions_;
  std::vector<Wish> list_;
};

/// The new columns gather in the last recommended index, which puts them into the schema.
void Add(const Wish& addition, model::ModelDefinition& model) {
  const auto declared =
      addition.kind == Lack::kMeasure ? &model::ModelDefinition::measures : &model::ModelDefinition::computed_columns;
  std::vector<model::NamedSql>& list =
      addition.kind == Lack::kMeasure ? model.recommended.measures : model.recommended.computed_columns;
  std::string name = addition.entry.name;
  if (addition.kind != Lack::kColumn) {
    name = FreeName(name, [&](const std::string& wanted) {
      const auto has_name = [&wanted](const model::NamedSql& other) { return SameName(other.name, wanted); };
      return std::ranges::any_of(list, has_name) || std::ranges::any_of(model.*declared, has_name);
    });
    list.push_back({name, addition.entry.sql});
  }
  if (addition.kind != Lack::kMeasure) {
    model.recommended.indexes.back().dimensions.push_back({name});
  }
}

/// A conditional measure often follows from a plain one and a dimension, whatever its constants.
bool IsConditional(const model::NamedSql& measure) {
  return measure.sql.text.find(" FILTER ") != std::string::npos || measure.sql.text.find("CASE ") != std::string::npos;
}

/// Throws UserError if an expression that `wider` adds fails on some row. A query's own filter may have kept it from
/// that row, as with sum(code::INTEGER), but a build reads them all.
void EvaluateAdditions(const model::CubeSchema& wider, const model::CubeSchema& before,
                       const cubing::StarSource& source, const statistics::Sampler& sampler) {
  cubing::FactSelect select(source);
  bool any = false;
  const auto add = [&](const Expression& value) {
    if (!value.is_column && !value.columns.empty()) {
      select.Add(value);
      any = true;
    }
  };
  std::ranges::for_each(std::span(wider.dimensions).subspan(before.dimensions.size()), add, &model::Dimension::value);
  for (const measure::State& state : std::span(wider.states).subspan(before.states.size())) {
    if (state.filter || !state.argument.is_column) {
      select.AddValue(state);
      any = true;
    }
    std::ranges::for_each(state.partners, add);
  }
  if (any) {
    std::ignore = sampler.reader.Fetch(fmt::format("SELECT max(hash(COLUMNS(*))) FROM ({})", select.Sql()));
  }
}

/// Keeps demands that need the same as one.
class DemandSet {
 public:
  explicit DemandSet(std::vector<Demand>& demands) : demands_(demands) {
    for (size_t position = 0; position < demands.size(); ++position) {
      positions_.emplace(KeyOf(demands[position]), position);
    }
  }

  void Add(Demand demand) {
    const auto [found, is_new] = positions_.try_emplace(KeyOf(demand), demands_.size());
    if (is_new) {
      demands_.push_back(std::move(demand));
      return;
    }
    Demand& same = demands_[found->second];
    same.weight += demand.weight;
    same.queries += demand.queries;
    same.served_by = same.served_by.empty() ? demand.served_by : same.served_by;
  }

 private:
  using Key = std::tuple<std::vector<DimensionId>, std::vector<StateId>, std::vector<sql::DimensionTest>,
                         decltype(Demand::stand_ins), decltype(Demand::columns), bool>;

  static Key KeyOf(const Demand& demand) {
    return {demand.shape.dimensions, demand.shape.states, demand.tests,
            demand.stand_ins,        demand.columns,      demand.needs_rows};
  }

  std::vector<Demand>& demands_;
  std::map<Key, size_t> positions_;
};

/// Puts one of `donor`'s dimensions in place of one of `demand`'s.
void Exchange(Demand& demand, const Demand& donor, std::mt19937& random) {
  const auto any_of = [&random](const Demand& one) {
    return one.shape.dimensions[random() % one.shape.dimensions.size()];
  };
  if (demand.shape.dimensions.empty() || donor.shape.dimensions.empty()) {
    return;
  }
  const DimensionId out = any_of(demand);
  const DimensionId in = any_of(donor);
  if (std::ranges::binary_search(demand.shape.dimensions, in)) {
    return;
  }
  std::erase(demand.shape.dimensions, out);
  std::erase(demand.groups, out);
  std::erase_if(demand.tests, [out](const sql::DimensionTest& test) { return test.dimension == out; });
  demand.shape.dimensions = United(demand.shape.dimensions, {in});
  demand.stand_ins.erase(out);
  if (donor.stand_ins.contains(in)) {
    demand.stand_ins[in] = donor.stand_ins.at(in);
  }
  if (const auto test = std::ranges::find(donor.tests, in, &sql::DimensionTest::dimension); test != donor.tests.end()) {
    demand.tests = United(demand.tests, {*test});
  } else {
    demand.groups = United(demand.groups, {in});
  }
}

/// The one plain column by which a join finds its row; null if there is none.
const Expression* PlainKeyOf(const model::Join& join) {
  const bool is_plain = join.keys.size() == 1 && !join.validity && join.keys.front().foreign.is_column &&
                        join.keys.front().primary.is_column;
  return is_plain ? &join.keys.front().foreign : nullptr;
}

/// Has the conditions on a text whose values seldom repeat taken as computed columns, since no index could hold that.
void TakePatterns(std::span<sql::AggregationNeeds> found, const model::Table& facts,
                  const statistics::Sampler& sampler) {
  std::map<std::string, bool> is_fine;
  for (sql::AggregationNeeds& one : found) {
    for (const auto& [column, condition] : one.patterns) {
      if (!is_fine.contains(column)) {
        is_fine[column] = sampler.Count(fmt::format("SELECT count(DISTINCT {}) FROM (FROM ({}) LIMIT 100000)",
                                                    QuoteName(column), facts.select)) > 20'000;
      }
      if (is_fine[column]) {
        one.coarser_groups.push_back(condition);
      }
    }
  }
}

}  // namespace

std::optional<DimensionId> Demand::Giver(DimensionId id, const std::vector<DimensionId>& held) const {
  const auto is_held = [&held](DimensionId one) { return std::ranges::binary_search(held, one); };
  if (is_held(id)) {
    return id;
  }
  const auto others = stand_ins.find(id);
  if (others == stand_ins.end()) {
    return std::nullopt;
  }
  const auto giver = std::ranges::find_if(others->second, is_held);
  return giver == others->second.end() ? std::nullopt : std::optional(*giver);
}

bool Demand::IsMetBy(const model::IndexShape& index) const {
  return std::ranges::includes(index.states, shape.states) &&
         std::ranges::all_of(shape.dimensions, [&](DimensionId id) { return Giver(id, index.dimensions).has_value(); });
}

WideModel::WideModel(sql::Workload& workload, std::span<const Sighting> sightings, const sql::ImaginedCube& cube,
                     const Resolver& resolve, const cubing::StarSource& source, const statistics::Sampler& sampler)
    : definition_(WithoutIndexes(cube.definition)) {
  definition_.recommended.indexes = cube.definition.recommended.indexes;
  definition_.recommended.table_indexes = cube.definition.recommended.table_indexes;
  definition_.recommended.indexes.emplace_back();
  model_ = resolve(definition_);
  const auto match = [&] {
    return workload.Match({definition_, model_.schema, cube.unmatched_rows, cube.magnitudes, cube.keeps_dropped_rows});
  };
  const auto resolve_and_try = [&](const model::ModelDefinition& wider) {
    model::Model model = resolve(wider);
    EvaluateAdditions(model.schema, model_.schema, source, sampler);
    return model;
  };
  std::vector<sql::AggregationNeeds> found = match();
  for (const Round round :
       {Round::kCoarserGroups, Round::kPlainMeasures, Round::kTheRest, Round::kKeys, Round::kGrains}) {
    const model::CubeSchema before = model_.schema;
    if (round == Round::kCoarserGroups) {
      TakePatterns(found, *source.tables.front(), sampler);
    }
    if (Widen(round, found, sightings, resolve_and_try); model_.schema != before) {
      found = match();
    }
  }
  Widen(Round::kFactColumns, found, sightings, resolve);  // The matches stay those that aggregate indexes suit.

  // An index of each measure alone shows its states.
  model::ModelDefinition apart = WithoutIndexes(definition_);
  std::ranges::move(std::exchange(apart.recommended.measures, {}), std::back_inserter(apart.measures));
  for (const model::NamedSql& measure : apart.measures) {
    apart.indexes.push_back({.measures = std::vector<model::Located>{{measure.name}}});
  }
  for (const model::Index& index : resolve(apart).indexes) {
    for (const std::string& measure : index.is_table ? std::vector<std::string>() : index.measures) {
      measures_.emplace_back(measure, index.shape.states);
    }
  }

  DemandSet demands(demands_);
  for (size_t number = 0; number < found.size(); ++number) {
    const uint64_t count = sightings[number].count;
    const sql::AggregationNeeds& one = found[number];
    if (count != 0 && (one.is_met() || ColumnsOf(one))) {
      demands.Add(DemandOf(one, sightings[number]));
    } else if (count != 0 && one.reads_fact) {
      obstacles_[number] = one.obstacle.empty()
                               ? "it needs an expression that fails on other rows, or too many are asked for"
                               : one.obstacle;
    }
  }
}

std::vector<DimensionId> WideModel::HostsOf(DimensionId id) const {
  const model::CubeSchema& schema = model_.schema;
  std::optional<std::vector<DimensionId>> common;
  for (uint32_t table : schema[id].value.tables) {
    std::vector<DimensionId> hosts;
    for (const Expression* key = nullptr; table != 0 && (key = PlainKeyOf(schema.star.joins[table - 1])) != nullptr;
         table = key->tables.front()) {
      const auto host =
          std::ranges::find_if(schema.dimensions, [key](const auto& one) { return one.value.sql == key->sql; });
      if (host != schema.dimensions.end()) {
        hosts.push_back(IdAt<DimensionId>(host - schema.dimensions.begin()));
      }
    }
    std::erase_if(hosts, [&common](DimensionId host) { return common && std::ranges::count(*common, host) == 0; });
    common = std::move(hosts);
  }
  return common.value_or(std::vector<DimensionId>());
}

std::optional<DimensionId> WideModel::FindFactColumn(const std::string& name) const {
  const std::vector<model::Dimension>& all = model_.schema.dimensions;
  const auto found = std::ranges::find_if(all, [&name](const model::Dimension& one) {
    return one.value.is_column && one.value.tables.front() == 0 && one.value.columns.front().name == name;
  });
  return found != all.end() ? std::optional(IdAt<DimensionId>(found - all.begin())) : std::nullopt;
}

std::optional<std::vector<DimensionId>> WideModel::ColumnsOf(const sql::AggregationNeeds& found) const {
  if (!found.fact_columns) {
    return std::nullopt;
  }
  std::vector<DimensionId> columns;
  for (const std::string& name : std::views::keys(*found.fact_columns)) {
    const std::optional<DimensionId> id = FindFactColumn(name);
    if (!id) {
      return std::nullopt;
    }
    columns = United(columns, {*id});
  }
  return columns;
}

Demand WideModel::DemandOf(const sql::AggregationNeeds& found, const Sighting& sighting) const {
  Demand demand{Completed(found.needs.shape),        found.tests,    found.groups,
                static_cast<double>(sighting.count), sighting.count, sighting.served_by};
  demand.columns = ColumnsOf(found);
  if (!found.is_met()) {
    demand.needs_rows = true;
    demand.shape = {*demand.columns, {model::kRowsState}};
    for (const auto& [name, values] : *found.fact_columns) {
      demand.tests = values ? United(demand.tests, {{*FindFactColumn(name), *values}}) : demand.tests;
    }
    return demand;
  }
  for (const DimensionId id : demand.shape.dimensions) {
    std::vector<DimensionId> others = HostsOf(id);
    for (const model::NamedSql& column : definition_.recommended.computed_columns) {
      const std::vector<model::Dimension>& all = model_.schema.dimensions;
      if (const auto grain = std::ranges::find(all, column.name, &model::Dimension::name);
          grain != all.end() && found.grains.contains(id) && found.grains.at(id).sql.text == column.sql.text) {
        others.push_back(IdAt<DimensionId>(grain - all.begin()));
      }
    }
    if (!others.empty()) {
      demand.stand_ins[id] = std::move(others);
    }
  }
  return demand;
}

void WideModel::Widen(Round round, std::span<const sql::AggregationNeeds> found, std::span<const Sighting> sightings,
                      const Resolver& resolve) {
  Wishes wanted;
  const auto lacks = [this](const auto& is_it) { return std::ranges::none_of(model_.schema.dimensions, is_it); };
  for (const model::Join& join : model_.schema.star.joins) {
    const Expression* key = round == Round::kKeys ? PlainKeyOf(join) : nullptr;
    if (key != nullptr && lacks([key](const model::Dimension& one) { return one.value.sql == key->sql; })) {
      const std::string name = model_.schema.star.table(key->tables.front()).alias + "." + key->columns.front().name;
      wanted.Note(Lack::kColumn, {name, {name}}, 1);
    }
  }
  for (size_t number = 0; number < found.size(); ++number) {
    const route::Needs& needs = found[number].needs;
    const uint64_t count = sightings[number].count;
    if (count != 0 && round == Round::kFactColumns && found[number].fact_columns) {
      for (const std::string& column : std::views::keys(*found[number].fact_columns)) {
        if (const std::string name = model_.schema.star.fact.alias + "." + column; !FindFactColumn(column)) {
          wanted.Note(Lack::kColumn, {name, {name}}, count);
        }
      }
    }
    if (count == 0 || !found[number].obstacle.empty() || round == Round::kKeys || round == Round::kFactColumns) {
      continue;
    }
    if (round == Round::kGrains) {
      for (const auto& [date, grain] : found[number].grains) {
        if (std::ranges::none_of(definition_.recommended.computed_columns,
                                 [&grain](const model::NamedSql& one) { return one.sql.text == grain.sql.text; })) {
          wanted.Note(Lack::kComputedColumn, grain, count);
        }
      }
      continue;
    }
    if (round == Round::kCoarserGroups) {
      for (const model::NamedSql& group : found[number].coarser_groups) {
        wanted.Note(Lack::kComputedColumn, group, count);
      }
      continue;
    }
    for (const std::string& column : needs.columns) {
      const auto computed = std::ranges::find(needs.computed_columns, column, &model::NamedSql::name);
      const bool is_computed = computed != needs.computed_columns.end();
      wanted.Note(is_computed ? Lack::kComputedColumn : Lack::kColumn,
                  is_computed ? *computed : model::NamedSql{column, {column}}, count);
    }
    for (const model::NamedSql& measure : needs.measures) {
      if (round == Round::kTheRest || !IsConditional(measure)) {
        wanted.Note(Lack::kMeasure, measure, count);
      }
    }
  }
  const auto try_adding = [&](std::span<const Wish> additions) {
    model::ModelDefinition wider = definition_;
    std::ranges::for_each(additions, [&wider](const Wish& one) { Add(one, wider); });
    try {
      model_ = resolve(wider);
    } catch (const UserError&) {
      return false;
    }
    definition_ = std::move(wider);
    return true;
  };
  const std::vector<Wish> additions = std::move(wanted).MostWanted();
  if (additions.empty() || try_adding(additions)) {
    return;
  }
  for (Wish addition : additions) {
    if (!try_adding({&addition, 1}) && addition.kind == Lack::kComputedColumn) {
      addition.entry.name += "_computed";  // A table may have a column of its name.
      try_adding({&addition, 1});
    }
  }
}

std::vector<std::string> WideModel::MeasuresOf(const std::vector<StateId>& states) const {
  std::vector<std::string> names;
  std::vector<StateId> held{model::kRowsState};
  // A sum's state follows its count of NULLs, so going backwards finds the sum, which brings both.
  for (auto state = states.rbegin(); state != states.rend(); ++state) {
    if (std::ranges::binary_search(held, *state)) {
      continue;
    }
    const auto strays = [&](const auto& measure) {
      return std::pair(!std::ranges::binary_search(measure.second, *state), United(measure.second, states).size());
    };
    const auto& [name, own] = *std::ranges::min_element(measures_, {}, strays);
    names.insert(names.begin(), name);
    held = United(held, own);
  }
  return names;
}

const std::vector<StateId>& WideModel::StatesOf(const std::string& measure) const {
  const auto found = std::ranges::find_if(measures_, [&measure](const auto& one) { return one.first == measure; });
  KYANITE_CHECK(found != measures_.end());
  return found->second;
}

model::IndexShape WideModel::Completed(const model::IndexShape& shape) const {
  model::IndexShape whole{shape.dimensions, {model::kRowsState}};
  for (const std::string& measure : MeasuresOf(shape.states)) {
    whole.states = United(whole.states, StatesOf(measure));
  }
  for (const auto end : {&model::ExtendedColumn::column, &model::ExtendedColumn::host}) {
    for (const model::ExtendedColumn& pair : model_.extended_columns) {
      if (std::ranges::binary_search(whole.dimensions, pair.*end)) {
        whole.dimensions = United(whole.dimensions, {pair.host, pair.column});
      }
    }
  }
  return whole;
}

model::IndexDefinition WideModel::EntryOf(const model::IndexShape& shape, const model::IndexLayout& layout) const {
  const auto name_of = [this](DimensionId id) { return model::Located{model_.schema[id].name}; };
  model::IndexDefinition entry{.measures = std::vector<model::Located>()};
  for (const DimensionId id : shape.dimensions) {
    if (std::ranges::find(model_.extended_columns, id, &model::ExtendedColumn::column) ==
        model_.extended_columns.end()) {
      entry.dimensions.push_back(name_of(id));
    }
  }
  for (std::string& measure : MeasuresOf(shape.states)) {
    entry.measures->push_back({std::move(measure)});
  }
  entry.layout = LayoutOf(layout);
  return entry;
}

model::TableIndexDefinition WideModel::TableEntryOf(const model::IndexShape& shape,
                                                    const model::IndexLayout& layout) const {
  return {LayoutOf({.sort_by = shape.dimensions}).sort_by, LayoutOf(layout)};
}

model::LayoutDefinition WideModel::LayoutOf(const model::IndexLayout& layout) const {
  const auto name_of = [this](DimensionId id) { return model::Located{model_.schema[id].name}; };
  model::LayoutDefinition named;
  std::ranges::transform(layout.sort_by, std::back_inserter(named.sort_by), name_of);
  if (layout.shard_by) {
    named.shard_by = {name_of(*layout.shard_by)};
  }
  return named;
}

void AddForeseenDemands(std::vector<Demand>& demands) {
  constexpr uint64_t kLeastQueries = 20;
  constexpr size_t kPerSingleton = 10;
  constexpr size_t kMostForeseen = 2000;
  std::vector<Demand> seen;
  std::ranges::remove_copy_if(demands, std::back_inserter(seen), &Demand::needs_rows);
  uint64_t queries = 0;
  std::vector<const Demand*> singletons;
  for (const Demand& demand : seen) {
    queries += demand.queries;
    if (demand.queries == 1) {
      singletons.push_back(&demand);
    }
  }
  if (queries < kLeastQueries) {
    return;
  }
  std::mt19937 random(seen.size());
  DemandSet set(demands);
  const size_t count = std::min(kMostForeseen, singletons.size() * kPerSingleton);
  for (size_t number = 0; number < count; ++number) {
    const Demand& pattern = *singletons[number % singletons.size()];
    Demand next{pattern.shape, pattern.tests, pattern.groups, static_cast<double>(singletons.size()) / count};
    next.stand_ins = pattern.stand_ins;
    for (size_t turn = 0; turn <= number % 3; ++turn) {
      Exchange(next, seen[random() % seen.size()], random);
    }
    if (random() % 2 == 0) {
      next.shape.states = seen[random() % seen.size()].shape.states;
    }
    set.Add(std::move(next));
  }
}

}  // namespace kyanite::advisor
