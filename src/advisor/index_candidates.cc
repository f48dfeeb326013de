#include "advisor/index_candidates.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "cube/dictionary.h"

namespace kyanite::advisor {
namespace {

constexpr size_t kMostSeeds = 300;
constexpr size_t kMostGrownSets = 1500;

using Dimensions = std::vector<DimensionId>;

bool IsFine(DimensionId id, const statistics::SizeModel& sizes) {
  return sizes.Cardinality(id) > cube::Dictionary::kMaxSmallSize;
}

/// A key is a plain column, and a grain is not.
std::optional<DimensionId> StandIn(const Demand& demand, DimensionId id, bool is_key, const model::CubeSchema& schema) {
  for (const DimensionId other : demand.stand_ins.contains(id) ? demand.stand_ins.at(id) : Dimensions()) {
    if (schema[other].value.is_column == is_key) {
      return other;
    }
  }
  return std::nullopt;
}

/// Each of the demand's dimensions, or what `replace` gives for it.
template <typename Replace>
Dimensions Replaced(const Demand& demand, Replace replace) {
  Dimensions dimensions;
  for (const DimensionId id : demand.shape.dimensions) {
    dimensions = United(dimensions, {replace(id).value_or(id)});
  }
  return dimensions;
}

class CandidateFinder {
 public:
  CandidateFinder(std::span<const Demand> demands, statistics::SizeModel& sizes)
      : demands_(demands), sizes_(sizes), all_(UnionOf(demands)) {
    for (const Demand& demand : demands) {
      for (const auto& [id, others] : demand.stand_ins) {
        for (const DimensionId other : others) {
          if (sizes.schema()[other].value.is_column) {
            keys_.emplace(id, other);
          }
        }
      }
    }
  }

  /// Without those that follow from a key among them, unless they are to be kept.
  [[nodiscard]] Dimensions Pruned(const Dimensions& dimensions, const std::function<bool(DimensionId)>& keeps) const {
    Dimensions left;
    std::ranges::copy_if(dimensions, std::back_inserter(left),
                         [&](DimensionId id) { return keeps(id) || !HasKey(dimensions, id); });
    return left;
  }

  /// With a key in place of each column of many values.
  [[nodiscard]] Dimensions Plainest(const Demand& demand) const {
    return Pruned(
        Replaced(demand, [&](DimensionId id) { return IsFine(id, sizes_) ? KeyFor(demand, id) : std::nullopt; }),
        [this](DimensionId id) { return !IsFine(id, sizes_) || IsKey(id); });
  }

  std::vector<model::IndexShape> Find() && {
    std::vector<const Demand*> seeds(demands_.size());
    std::ranges::transform(demands_, seeds.begin(), [](const Demand& demand) { return &demand; });
    std::ranges::stable_sort(seeds, std::greater(), &Demand::weight);
    seeds.resize(std::min(seeds.size(), kMostSeeds));
    for (const Demand* seed : seeds) {
      for (Dimensions dimensions : WaysOf(*seed)) {
        if (sizes_.Rows(dimensions) > kLargeRows) {
          shapes_.emplace(dimensions, seed->shape.states);
        }
        dimensions = Closure(dimensions);
        shapes_.emplace(dimensions, seed->shape.states);
        while (grown_.size() < kMostGrownSets && grown_.insert(dimensions).second) {
          dimensions = AddAndGrow(dimensions);
        }
      }
    }
    std::vector<model::IndexShape> shapes;
    shapes.reserve(shapes_.size());
    for (const auto& [dimensions, states] : shapes_) {
      shapes.push_back({dimensions, states});
    }
    return shapes;
  }

 private:
  [[nodiscard]] bool HasKey(const Dimensions& dimensions, DimensionId id) const {
    return std::ranges::any_of(dimensions, [&](DimensionId key) { return keys_.contains({id, key}); });
  }

  [[nodiscard]] bool IsKey(DimensionId id) const {
    return std::ranges::any_of(keys_, [id](const auto& pair) { return pair.second == id; });
  }

  /// Nothing for a key itself, whose own key would have more values still.
  [[nodiscard]] std::optional<DimensionId> KeyFor(const Demand& demand, DimensionId id) const {
    return IsKey(id) ? std::nullopt : StandIn(demand, id, true, sizes_.schema());
  }

  [[nodiscard]] std::set<Dimensions> WaysOf(const Demand& demand) {
    const Dimensions plainest = Plainest(demand);
    if (sizes_.Rows(plainest) <= kLargeRows) {
      return {plainest};
    }
    const auto none = [](DimensionId /*id*/) { return false; };
    const auto is_tested = [&](DimensionId id) {
      return !IsFine(id, sizes_) && std::ranges::count(demand.tests, id, &sql::DimensionTest::dimension) != 0;
    };
    const auto coarse = [&](Dimensions dimensions) {
      std::ranges::for_each(dimensions,
                            [&](DimensionId& id) { id = StandIn(demand, id, false, sizes_.schema()).value_or(id); });
      std::ranges::sort(dimensions);
      return dimensions;
    };
    const Dimensions keys = Pruned(Replaced(demand, [&](DimensionId id) { return KeyFor(demand, id); }), none);
    const Dimensions tested = Pruned(plainest, is_tested);
    return {tested, coarse(tested), Pruned(plainest, none), keys, coarse(keys)};
  }

  /// In a large index, a column that adds no rows still adds bytes.
  Dimensions Closure(const Dimensions& dimensions) {
    const bool is_large = sizes_.Rows(dimensions) > kLargeRows;
    Dimensions closed;
    std::ranges::copy_if(all_.dimensions, std::back_inserter(closed), [&](DimensionId other) {
      return sizes_.Cardinality(other) > 1 && !(is_large && (IsFine(other, sizes_) || HasKey(dimensions, other))) &&
             std::ranges::any_of(dimensions, [&](DimensionId id) { return sizes_.Determines(id, other); });
    });
    return United(closed, dimensions);
  }

  /// Returns the next set, or the same if it is not to grow.
  Dimensions AddAndGrow(const Dimensions& dimensions) {
    std::vector<StateId> states;
    std::map<DimensionId, double> gains;
    Dimensions lacking;
    const bool is_large = sizes_.Rows(dimensions) > kLargeRows;
    for (const Demand& demand : demands_) {
      lacking.clear();
      for (const DimensionId id : demand.shape.dimensions) {
        if (!demand.Giver(id, dimensions)) {
          lacking =
              United(lacking, {(is_large || IsFine(id, sizes_) ? KeyFor(demand, id) : std::nullopt).value_or(id)});
        }
      }
      if (lacking.empty() && !std::ranges::includes(states, demand.shape.states)) {
        states = United(states, demand.shape.states);
      }
      for (const DimensionId id : lacking) {
        gains[id] += demand.weight / std::pow(lacking.size(), 4);  // Mostly the demands that it alone would complete.
      }
    }
    shapes_.emplace(dimensions, states);
    shapes_.emplace(dimensions, WithoutSketches(states, sizes_.schema()));
    if (gains.empty() || sizes_.Rows(dimensions) > sizes_.fact_rows() / 2) {
      return dimensions;
    }
    const auto worth = [&](const std::pair<const DimensionId, double>& gain) {
      double known = 1;
      for (const DimensionId id : dimensions) {
        known = std::max(known, sizes_.Determines(gain.first, id) ? sizes_.Cardinality(id) : 1);
      }
      return gain.second / std::log(1 + std::max(1.0, sizes_.Cardinality(gain.first) / known));
    };
    return Closure(Pruned(United(dimensions, {std::ranges::max_element(gains, {}, worth)->first}),
                          [is_large](DimensionId /*id*/) { return !is_large; }));
  }

  std::span<const Demand> demands_;
  statistics::SizeModel& sizes_;
  model::IndexShape all_;
  std::set<std::pair<DimensionId, DimensionId>> keys_;  // Each dimension, with each key that it follows from.
  std::set<Dimensions> grown_;
  std::set<std::pair<Dimensions, std::vector<StateId>>> shapes_;
};

}  // namespace

model::IndexShape UnionOf(std::span<const Demand> demands) {
  model::IndexShape all{.states = {model::kRowsState}};
  for (const Demand& demand : demands) {
    all = all.Covers(demand.shape) ? std::move(all) : United(all, demand.shape);
  }
  return all;
}

model::IndexShape WithStandIns(std::span<const Demand> demands) {
  model::IndexShape all = UnionOf(demands);
  std::set<DimensionId> dimensions(all.dimensions.begin(), all.dimensions.end());
  for (const Demand& demand : demands) {
    std::ranges::for_each(demand.stand_ins,
                          [&](const auto& one) { dimensions.insert(one.second.begin(), one.second.end()); });
    if (demand.columns) {
      dimensions.insert(demand.columns->begin(), demand.columns->end());
    }
  }
  all.dimensions.assign(dimensions.begin(), dimensions.end());
  return all;
}

std::vector<DimensionId> WidestOf(std::span<const Demand> demands, statistics::SizeModel& sizes) {
  const CandidateFinder finder(demands, sizes);
  Dimensions widest;
  std::ranges::for_each(demands, [&](const Demand& demand) { widest = United(widest, finder.Plainest(demand)); });
  if (sizes.Rows(widest) <= kLargeRows) {
    return widest;
  }
  Dimensions keys;
  for (const Demand& demand : demands) {
    keys = United(keys, Replaced(demand, [&](DimensionId id) { return StandIn(demand, id, true, sizes.schema()); }));
  }
  const auto none = [](DimensionId /*id*/) { return false; };
  widest = finder.Pruned(widest, none);
  keys = finder.Pruned(keys, none);
  return sizes.Bytes({keys}, {}) < sizes.Bytes({widest}, {}) ? keys : widest;
}

std::vector<const Demand*> DemandsForLargeIndexes(std::span<const Demand> demands, statistics::SizeModel& sizes) {
  constexpr double kLeastShareOfFacts = 0.2;
  const CandidateFinder finder(demands, sizes);
  std::vector<const Demand*> large;
  for (const Demand& demand : demands) {
    if (demand.queries != 0 && !demand.needs_rows &&
        sizes.Rows(finder.Plainest(demand)) > std::max(kLargeRows, kLeastShareOfFacts * sizes.fact_rows())) {
      large.push_back(&demand);
    }
  }
  return large;
}

std::vector<model::IndexShape> SharedIndexes(std::span<const Demand> demands, double budget,
                                             statistics::SizeModel& sizes) {
  constexpr double kStepOfBudget = 0.1;
  const CandidateFinder finder(demands, sizes);
  std::vector<const Demand*> unmet = DemandsForLargeIndexes(demands, sizes);
  model::IndexShape shape{.states = {model::kRowsState}};
  const auto widened = [&](const Demand* demand) {
    const Dimensions keys = Replaced(*demand, [&](DimensionId id) {
      const std::optional<DimensionId> giver = demand->Giver(id, shape.dimensions);
      return giver ? giver : StandIn(*demand, id, true, sizes.schema());
    });
    return model::IndexShape{finder.Pruned(United(shape.dimensions, keys), [](DimensionId /*id*/) { return false; }),
                             United(shape.states, demand->shape.states)};
  };
  const auto rough_bytes = [&sizes](const model::IndexShape& one) {
    double bytes = 0;
    for (const DimensionId id : one.dimensions) {
      bytes += sizes.fact_rows() * std::log2(sizes.Cardinality(id)) / 8;
    }
    std::ranges::for_each(one.states, [&](StateId id) { bytes += sizes.StateBytes(id, sizes.fact_rows()); });
    return bytes;
  };
  std::vector<model::IndexShape> shapes;
  double step = -1;
  while (!unmet.empty()) {
    const double before = rough_bytes(shape);
    const auto cheapest = std::ranges::min_element(
        unmet, {}, [&](const Demand* demand) { return (rough_bytes(widened(demand)) - before) / demand->weight; });
    model::IndexShape wider = widened(*cheapest);
    unmet.erase(cheapest);
    if (const double share = sizes.Bytes(wider, {}) / budget; share >= 0 && share < 1 - kStepOfBudget) {
      if (std::exchange(step, std::floor(share / kStepOfBudget)) == std::floor(share / kStepOfBudget)) {
        shapes.pop_back();
      }
      shapes.push_back(shape = std::move(wider));
    }
  }
  return shapes;
}

std::vector<StateId> WithoutSketches(std::vector<StateId> states, const model::CubeSchema& schema) {
  std::erase_if(states, [&schema](StateId id) { return schema[id].kind->is_sketch(); });
  return states;
}

std::vector<model::IndexShape> CandidateIndexes(std::span<const Demand> demands, statistics::SizeModel& sizes) {
  return CandidateFinder(demands, sizes).Find();
}

}  // namespace kyanite::advisor
