#include "advisor/model_design.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "advisor/column_roles.h"
#include "advisor/index_candidates.h"
#include "advisor/index_selection.h"
#include "base/text.h"

namespace kyanite::advisor {
namespace {

using Dimensions = std::vector<DimensionId>;

/// What both kinds of design start from.
struct Draft {
  explicit Draft(const DesignTask& given)
      : task(given),
        design{.definition = ModelOf(task.star, task.tables), .star = task.star, .budget_bytes = task.budget_bytes} {
    design.definition.name = {task.name};
    design.definition.partition = GuessPartition(task.star, task.tables, task.sampler);
    for (size_t number = 0; number <= task.star.joins.size(); ++number) {
      tables.push_back(task.tables[task.star.table(number)].table.get());
    }
  }

  [[nodiscard]] model::Model Resolve(const model::ModelDefinition& definition) const {
    const auto find = [this](const model::Located& name) -> const model::Table& {
      return **std::ranges::find(tables, name.text, &model::Table::name);
    };
    return model::ResolveModel(definition, task.time_zone, find, *analyzer);
  }

  /// Of the dictionaries and snapshots.
  [[nodiscard]] double BytesBeside(const Dimensions& dimensions, const statistics::SizeModel& sizes) const {
    double bytes = SnapshotBytes(task.star, task.tables);
    std::ranges::for_each(dimensions, [&](DimensionId id) { bytes += sizes.DictionaryBytes(id); });
    return bytes;
  }

  const DesignTask& task;
  ModelDesign design;
  std::vector<const model::Table*> tables;
  std::unique_ptr<model::SqlAnalyzer> analyzer = task.database.MakeAnalyzer();
};

/// Chains in which each level follows from the next, longest first. Of dimensions that follow from each other, as a
/// month's name and number do, only the first is a level.
std::vector<Dimensions> FindHierarchies(Dimensions free, statistics::SizeModel& sizes) {
  const auto is_twin = [&](DimensionId id) {
    return std::ranges::any_of(free, [&](DimensionId other) {
      return other < id && sizes.Determines(id, other) && sizes.Determines(other, id);
    });
  };
  Dimensions left;
  std::ranges::copy_if(free, std::back_inserter(left),
                       [&](DimensionId id) { return sizes.Cardinality(id) > 1 && !is_twin(id); });
  std::ranges::stable_sort(left, {}, [&sizes](DimensionId id) { return sizes.Cardinality(id); });
  std::vector<Dimensions> hierarchies;
  while (!left.empty()) {
    std::vector<Dimensions> chains;  // The longest that ends in each dimension.
    for (const DimensionId id : left) {
      Dimensions chain;
      for (const Dimensions& coarser : chains) {
        chain = coarser.size() > chain.size() && sizes.Determines(id, coarser.back()) ? coarser : chain;
      }
      chain.push_back(id);
      chains.push_back(std::move(chain));
    }
    const Dimensions& longest = *std::ranges::max_element(chains, {}, &Dimensions::size);
    if (longest.size() < 2) {
      break;
    }
    std::erase_if(left, [&longest](DimensionId id) { return std::ranges::find(longest, id) != longest.end(); });
    hierarchies.push_back(longest);
  }
  std::ranges::sort(hierarchies);
  return hierarchies;
}

/// Each dimension alone, and combinations of two to four drawn by their popularity.
std::vector<Demand> LikelyDemands(std::span<const GuessedDimension> guessed, const std::vector<StateId>& states) {
  constexpr size_t kDraws = 2000;
  constexpr std::array<size_t, 6> kSizes = {2, 2, 2, 3, 3, 4};
  std::vector<double> bounds;
  std::map<Dimensions, double> counts;
  for (const GuessedDimension& dimension : guessed) {
    counts[{IdAt<DimensionId>(bounds.size())}] = 1 + (dimension.popularity * kDraws / guessed.size());
    bounds.push_back(dimension.popularity + (bounds.empty() ? 0 : bounds.back()));
  }
  std::mt19937 random(guessed.size());
  for (size_t draw = 0; draw < kDraws && !guessed.empty(); ++draw) {
    Dimensions dimensions;
    for (size_t size = 0; size < kSizes.at(draw % kSizes.size()); ++size) {
      const double point = bounds.back() * random() / std::mt19937::max();
      const size_t position = std::ranges::lower_bound(bounds, point) - bounds.begin();
      dimensions = United(dimensions, {IdAt<DimensionId>(std::min(position, bounds.size() - 1))});
    }
    ++counts[dimensions];
  }
  std::vector<Demand> demands;
  demands.reserve(counts.size());
  for (const auto& [dimensions, count] : counts) {
    demands.push_back({.shape = {dimensions, states}, .groups = dimensions, .weight = count});
  }
  return demands;
}

std::vector<model::Located> NamesOf(const model::CubeSchema& schema, const Dimensions& dimensions) {
  std::vector<model::Located> names(dimensions.size());
  std::ranges::transform(dimensions, names.begin(),
                         [&schema](DimensionId id) { return model::Located{schema[id].name}; });
  return names;
}

/// Fills in the group, with as many dimensions as its share of the budget holds, and returns its indexes.
std::vector<SizedIndex> DesignGroup(const model::IndexShape& all, std::span<const Dimensions> hierarchies,
                                    double budget, statistics::SizeModel& sizes,
                                    model::AggregateGroupDefinition& group) {
  constexpr double kShareOfBudget = 0.7;
  std::vector<SizedIndex> indexes;
  for (const DimensionId id : all.dimensions) {
    Dimensions levels{id};
    for (const Dimensions& hierarchy : hierarchies) {
      if (const auto level = std::ranges::find(hierarchy, id); level != hierarchy.end()) {
        levels.assign(hierarchy.begin(), level + 1);
      }
    }
    std::ranges::sort(levels);
    indexes.push_back(Sized({levels, all.states}, {}, sizes));
    indexes.back().id = "group";
  }
  // Hierarchies come first. A level is larger than those above it, so they lose their finest levels first.
  std::ranges::stable_sort(indexes, {}, [hierarchies](const SizedIndex& index) {
    const auto has_it = [&index](const Dimensions& levels) {
      return std::ranges::count(levels, index.shape.dimensions.front()) != 0;
    };
    return std::pair(std::ranges::none_of(hierarchies, has_it), index.bytes);
  });
  Dimensions included;
  std::vector<SizedIndex> kept;
  for (double room = budget * kShareOfBudget; SizedIndex& index : indexes) {
    if (ChargeOf(index) <= room) {
      room -= ChargeOf(index);
      included = United(included, index.shape.dimensions);
      kept.push_back(std::move(index));
    }
  }
  group = {.include = NamesOf(sizes.schema(), included), .max_dimensions = 1};
  for (Dimensions hierarchy : hierarchies) {
    std::erase_if(hierarchy, [&included](DimensionId id) { return !std::ranges::binary_search(included, id); });
    if (hierarchy.size() > 1) {
      group.hierarchies.push_back(NamesOf(sizes.schema(), hierarchy));
    }
  }
  return kept;
}

/// A model needs an aggregate index, whatever the budget. That of no dimensions is the smallest. Table indexes go last.
void EnsureIndex(std::vector<SizedIndex>& indexes, const std::vector<StateId>& states, statistics::SizeModel& sizes) {
  if (std::ranges::all_of(indexes, &SizedIndex::is_table)) {
    indexes.push_back(Sized({.states = states}, {}, sizes));
  }
  std::ranges::stable_partition(indexes, std::not_fn(&SizedIndex::is_table));
}

/// Each segment repeats the indexes that lack the date. That matters where they are large, and most queries read them.
bool IsWorthItsRepeats(const model::CubeSchema& schema, std::span<const Demand> demands, uint64_t fact_rows) {
  constexpr uint64_t kLargeTableRows = 1'000'000;
  double lead = 0;
  for (const Demand& demand : demands) {
    const auto is_date = [&](DimensionId id) { return cubing::GoesWithDate(schema.star, schema[id].value); };
    lead += std::ranges::any_of(demand.shape.dimensions, is_date) ? demand.weight : -demand.weight;
  }
  return fact_rows < kLargeTableRows || lead > 0;
}

/// Makes the recommended columns and measures of `wide` the declared ones of the design.
void Declare(const WideModel& wide, const Draft& draft, ModelDesign& design) {
  const model::CubeSchema& schema = wide.model().schema;
  const model::RecommendedDefinition& part = wide.definition().recommended;
  const auto shorten = [&](std::vector<model::Located>& names) {
    for (model::Located& name : names) {
      const Expression& value = std::ranges::find(schema.dimensions, name.text, &model::Dimension::name)->value;
      if (value.is_column &&
          std::ranges::find(part.computed_columns, name.text, &model::NamedSql::name) == part.computed_columns.end()) {
        name.text = ListedName(design.star, draft.task.tables, value.tables.front(), value.columns.front().name);
      }
    }
  };
  model::ModelDefinition& model = design.definition;
  model::IndexShape held;
  for (const SizedIndex& index : design.indexes) {
    held = index.is_table ? held : United(held, index.shape);
  }
  const model::IndexDefinition whole = wide.EntryOf(held, {});
  const auto is_among = [](const std::vector<model::Located>& names) {
    return [&names](const model::NamedSql& one) {
      return std::ranges::find(names, one.name, &model::Located::text) != names.end();
    };
  };
  std::ranges::copy_if(part.computed_columns, std::back_inserter(model.computed_columns), is_among(whole.dimensions));
  shorten(model.dimensions = whole.dimensions);
  std::vector<model::Located> measures;
  for (const SizedIndex& index : design.indexes) {
    if (index.is_table) {
      auto& [columns, layout] = model.table_indexes.emplace_back(wide.TableEntryOf(index.shape, index.layout));
      for (std::vector<model::Located>* names : {&columns, &layout.sort_by, &layout.shard_by}) {
        shorten(*names);
      }
      continue;
    }
    model::IndexDefinition& entry = model.indexes.emplace_back(wide.EntryOf(index.shape, index.layout));
    for (std::vector<model::Located>* names : {&entry.dimensions, &entry.layout.sort_by, &entry.layout.shard_by}) {
      shorten(*names);
    }
    measures.insert(measures.end(), entry.measures->begin(), entry.measures->end());
  }
  std::ranges::copy_if(part.measures, std::back_inserter(model.measures), is_among(measures));
  for (model::IndexDefinition& entry : model.indexes) {
    if (entry.measures->size() == model.measures.size()) {
      entry.measures.reset();
    }
  }
}

}  // namespace

double SnapshotBytes(const InferredStar& star, std::span<const ProfiledTable> tables) {
  std::set<size_t> lookups;
  double bytes = 0;
  for (const InferredJoin& join : star.joins) {
    bytes += lookups.insert(join.reference.to).second ? tables[join.reference.to].snapshot_bytes : 0;
  }
  return bytes;
}

ModelDesign DesignFromData(const DesignTask& task) {
  constexpr size_t kMostIndexes = 30;
  Draft draft(task);
  ModelDesign& design = draft.design;
  model::ModelDefinition& definition = design.definition;
  const std::vector<GuessedDimension> guessed = GuessColumns(task.star, task.tables, definition);
  const model::Model model = draft.Resolve(definition);
  const model::IndexShape& all = model.indexes.front().shape;
  const cubing::StarSource source{model.schema.star, draft.tables};
  statistics::SizeModel sizes(model.schema, source, all, task.sampler);

  Dimensions levels;
  std::ranges::copy_if(all.dimensions, std::back_inserter(levels),
                       [&guessed](DimensionId id) { return !guessed[Position(id)].is_foreign_key; });
  const double beside = draft.BytesBeside(all.dimensions, sizes);
  const std::vector<Demand> demands = LikelyDemands(guessed, all.states);
  SelectionTask selection{.demands = demands, .budget = task.budget_bytes - beside, .most_new = kMostIndexes};
  model::AggregateGroupDefinition group;
  selection.existing = DesignGroup(all, FindHierarchies(levels, sizes), selection.budget, sizes, group);
  if (!group.include.empty()) {
    definition.aggregate_groups.push_back(std::move(group));
    definition.base_index = false;
  }
  std::vector<SizedIndex> chosen = SelectIndexes(selection, sizes);
  EnsureIndex(chosen, all.states, sizes);
  design.expected_bytes = static_cast<uint64_t>(beside + BytesOf(chosen));
  std::ranges::copy_if(chosen, std::back_inserter(design.indexes), &SizedIndex::is_new);
  for (const SizedIndex& index : design.indexes) {
    definition.indexes.push_back({.dimensions = NamesOf(model.schema, index.shape.dimensions)});
  }
  return std::move(design);
}

ModelDesign DesignFromQueries(const DesignTask& task, sql::Workload& workload, std::span<const Sighting> sightings) {
  constexpr size_t kMostIndexes = 100;
  Draft draft(task);
  ModelDesign& design = draft.design;
  const model::Model bare = draft.Resolve(design.definition);
  sql::ImaginedCube cube{design.definition, bare.schema};
  for (const InferredJoin& join : task.star.joins) {
    cube.unmatched_rows.push_back(join.may_lack_match ? 1 : 0);
  }
  const cubing::StarSource source{bare.schema.star, draft.tables};
  const auto resolve = [&draft](const model::ModelDefinition& one) { return draft.Resolve(one); };
  const WideModel wide(workload, sightings, cube, resolve, source, task.sampler);
  design.obstacles = wide.obstacles();
  std::vector<Demand> demands = wide.demands();
  const model::IndexShape all = WithStandIns(demands);
  model::CubeSchema schema = wide.model().schema;
  if (schema.star.partition && !IsWorthItsRepeats(schema, demands, task.tables[task.star.fact].statistics.rows)) {
    schema.star.partition.reset();
    design.definition.partition.reset();
  }

  statistics::SizeModel sizes(schema, source, all, task.sampler);
  design.indexes = SelectIndexes({.demands = demands,
                                  .budget = task.budget_bytes - draft.BytesBeside(WidestOf(demands, sizes), sizes),
                                  .most_new = kMostIndexes},
                                 sizes);
  EnsureIndex(design.indexes, WithoutSketches(all.states, wide.model().schema), sizes);
  model::IndexShape held;
  for (const SizedIndex& index : design.indexes) {
    held = United(held, index.shape);
  }
  for (const Demand& demand : demands) {
    design.queries += demand.queries;
    design.served += RouteOf(demand, design.indexes) != nullptr ? demand.queries : 0;
  }
  design.expected_bytes = static_cast<uint64_t>(draft.BytesBeside(held.dimensions, sizes) + BytesOf(design.indexes));
  Declare(wide, draft, design);
  return std::move(design);
}

}  // namespace kyanite::advisor
