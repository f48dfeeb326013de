#include "advisor/proposals.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "base/text.h"
#include "model/definition_writer.h"

namespace kyanite::advisor {
namespace {

using Kind = RecommendationKind;

std::string ListOf(const std::vector<model::Located>& names) {
  std::vector<std::string> texts(names.size());
  std::ranges::transform(names, texts.begin(), &model::Located::text);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string Describe(const std::vector<model::Located>& columns, const model::LayoutDefinition& layout,
                     const SizedIndex& index) {
  return fmt::format("{}{}{}, about {} rows", ListOf(columns),
                     layout.sort_by.empty() ? "" : ", sorted by " + ListOf(layout.sort_by),
                     layout.shard_by.empty() ? "" : " and sharded by the first", FormatCount(std::llround(index.rows)));
}

class Proposer {
 public:
  explicit Proposer(const IndexChange& change) : change_(change), part_(change.wide.definition().recommended) {
    for (const Demand& demand : change.demands) {
      const QueryCost cost(demand, change.sizes);
      const SizedIndex* then = RouteOf(demand, change.after);
      effects_.push_back(
          {&demand, then, cost.On(RouteOf(demand, change.before), change.sizes), cost.On(then, change.sizes)});
    }
    for (const SizedIndex& index : change.after) {
      added_ = index.is_new() && !index.is_table ? United(added_, index.shape) : added_;
    }
    for (const SizedIndex& index : change.before) {
      held_ = United(held_, index.shape);
    }
  }

  std::vector<Recommendation> Propose() && {
    for (const DimensionId id : added_.dimensions) {
      if (Position(id) >= change_.model.schema.dimensions.size()) {
        ProposeDimension(id);
      }
    }
    for (const model::NamedSql& measure : part_.measures) {
      if (const StateId own = change_.wide.StatesOf(measure.name).back();
          std::ranges::binary_search(added_.states, own) && !std::ranges::binary_search(held_.states, own)) {
        ProposeMeasure(measure, own);
      }
    }
    for (const SizedIndex& index : change_.after) {
      const auto old = std::ranges::find(change_.before, index.id, &SizedIndex::id);
      if (index.is_new()) {
        index.is_table ? ProposeTableIndex(index) : ProposeIndex(index);
      } else if (old->layout.sort_by != index.layout.sort_by || old->layout.shard_by != index.layout.shard_by) {
        ProposeLayout(*old, index);
      }
    }
    for (const SizedIndex& index : change_.before) {
      if (std::ranges::find(change_.after, index.id, &SizedIndex::id) == change_.after.end()) {
        ProposeRemoval(index);
      }
    }
    return std::move(list_);
  }

 private:
  struct Effect {
    const Demand* demand;
    const SizedIndex* index;  // That it would read.
    double before;
    double after;
  };

  [[nodiscard]] model::IndexDefinition EntryOf(const SizedIndex& index) const {
    return change_.wide.EntryOf(change_.wide.Completed(index.shape), index.layout);
  }

  /// With the recommended computed columns and measures that it names.
  void Include(const SizedIndex& index, model::RecommendedDefinition& change) const {
    const model::IndexDefinition& entry = change.indexes.emplace_back(EntryOf(index));
    const auto include = [](const std::vector<model::NamedSql>& known, const std::vector<model::Located>& names,
                            auto& list) {
      std::ranges::copy_if(known, std::back_inserter(list), [&](const model::NamedSql& one) {
        return std::ranges::find(names, one.name, &model::Located::text) != names.end() &&
               std::ranges::find(list, one.name, &model::NamedSql::name) == list.end();
      });
    };
    include(part_.computed_columns, entry.dimensions, change.computed_columns);
    include(part_.measures, *entry.measures, change.measures);
  }

  /// Without queries that were seen, the gain is that of the foreseen ones.
  Recommendation& Add(Kind kind, const std::string& subject, const std::function<bool(const Effect&)>& is_helped) {
    constexpr size_t kIdDigits = 8;
    Recommendation& added =
        list_.emplace_back(StableDigest(fmt::format("{} {}", Position(kind), subject)).substr(0, kIdDigits), kind);
    std::ranges::for_each(effects_,
                          [&](const Effect& one) { added.queries_helped += is_helped(one) ? one.demand->queries : 0; });
    double before = 0;
    double after = 0;
    for (const Effect& effect : effects_) {
      const double weight = !is_helped(effect)          ? 0
                            : added.queries_helped != 0 ? effect.demand->queries
                                                        : effect.demand->weight;
      before += weight * effect.before;
      after += weight * effect.after;
    }
    added.expected_gain = after == 0 ? 1 : std::round(before / after * 10) / 10;
    return added;
  }

  /// Of a dimension or a measure.
  Recommendation& AddPart(Kind kind, const std::string& subject, const model::IndexShape& shape) {
    const auto is_helped = [&shape](const Effect& effect) {
      return effect.index != nullptr && effect.index->is_new() && !effect.index->is_table &&
             effect.demand->shape.Covers(shape);
    };
    Recommendation& added = Add(kind, subject, is_helped);
    for (const SizedIndex& index : change_.after) {
      if (std::ranges::any_of(effects_, [&](const Effect& one) {
            return one.index == &index && is_helped(one) && (one.demand->queries != 0 || added.queries_helped == 0);
          })) {
        Include(index, added.change);
      }
    }
    return added;
  }

  void ProposeDimension(DimensionId id) {
    const model::Dimension& dimension = change_.sizes.schema()[id];
    Recommendation& added = AddPart(Kind::kDimension, dimension.value.sql, {.dimensions = {id}});
    model::ModelDefinition keys{.dimensions = {{dimension.name}}};
    std::string meaning;
    if (const auto computed = std::ranges::find(part_.computed_columns, dimension.name, &model::NamedSql::name);
        computed != part_.computed_columns.end()) {
      keys.computed_columns = {*computed};
      meaning = ", which is " + computed->sql.text;
    }
    added.description = fmt::format("Add the dimension {}{}", dimension.name, meaning);
    added.yaml = model::WriteModelKeys(keys);
    added.expected_bytes = std::llround(change_.sizes.DictionaryBytes(id));
  }

  void ProposeMeasure(const model::NamedSql& measure, StateId own) {
    Recommendation& added = AddPart(Kind::kMeasure, measure.sql.text, {.states = {own}});
    added.description = fmt::format("Add the measure {}", measure.sql.text);
    added.yaml = model::WriteModelKeys({.measures = {measure}});
  }

  void ProposeIndex(const SizedIndex& index) {
    const model::IndexDefinition entry = EntryOf(index);
    Recommendation& added = Add(Kind::kIndex, ListOf(entry.dimensions) + ListOf(*entry.measures),
                                [&index](const Effect& effect) { return effect.index == &index; });
    added.description = fmt::format("Add an index of {}", Describe(entry.dimensions, entry.layout, index));
    added.yaml = model::WriteModelKeys({.indexes = {entry}});
    added.expected_bytes = std::llround(index.bytes);
    Include(index, added.change);
  }

  void ProposeTableIndex(const SizedIndex& index) {
    const model::TableIndexDefinition entry = change_.wide.TableEntryOf(index.shape, index.layout);
    Recommendation& added =
        Add(Kind::kIndex, ListOf(entry.columns), [&index](const Effect& effect) { return effect.index == &index; });
    added.description = fmt::format("Add a table index of {}", Describe(entry.columns, entry.layout, index));
    added.yaml = model::WriteModelKeys({.table_indexes = {entry}});
    added.expected_bytes = std::llround(index.bytes);
    added.change.table_indexes = {entry};
  }

  void ProposeLayout(const SizedIndex& old, const SizedIndex& index) {
    const model::IndexDefinition entry = EntryOf(index);
    const bool shards = index.layout.shard_by.has_value();
    Recommendation& added = Add(shards ? Kind::kShard : Kind::kSortOrder, index.id + ListOf(entry.layout.sort_by),
                                [&index](const Effect& effect) { return effect.index == &index; });
    added.description =
        fmt::format("{} index {} of {} by {}", shards ? "Shard" : "Sort", index.id, ListOf(entry.dimensions),
                    shards ? entry.layout.shard_by.front().text : ListOf(entry.layout.sort_by));
    added.yaml = model::WriteModelKeys({.indexes = {entry}});
    added.expected_bytes = std::llround(index.bytes - old.bytes);
    Include(index, added.change);
  }

  void ProposeRemoval(const SizedIndex& index) {
    uint64_t readers = 0;
    for (const Demand& demand : change_.demands) {
      readers += demand.queries != 0 && RouteOf(demand, change_.before) == &index ? demand.queries : 0;
    }
    Recommendation& added = Add(Kind::kRemoval, index.id, [](const Effect&) { return false; });
    added.description = fmt::format(
        "Remove index {} of {}, {}", index.id, ListOf(EntryOf(index).dimensions),
        readers == 0 ? "which no query reads" : fmt::format("to make room; {} of the queries read it", readers));
    added.change.removed = {{index.id}};
    added.yaml = model::WriteModelKeys({.recommended = added.change});
    added.expected_bytes = -std::llround(index.bytes);
  }

  const IndexChange& change_;
  const model::RecommendedDefinition& part_;
  std::vector<Effect> effects_;  // By demand.
  model::IndexShape added_;      // All that the new indexes hold,
  model::IndexShape held_;       // and the old ones.
  std::vector<Recommendation> list_;
};

}  // namespace

std::vector<Recommendation> Propose(const IndexChange& change) {
  return Proposer(change).Propose();
}

}  // namespace kyanite::advisor
