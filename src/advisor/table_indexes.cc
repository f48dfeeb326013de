#include "advisor/table_indexes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "advisor/index_candidates.h"

namespace kyanite::advisor {
namespace {

using Dimensions = std::vector<DimensionId>;

/// First by the column that the demands skip most rows by. Then by the one that the others best follow from, such as an
/// order's number, which lays them out in runs.
SizedIndex SortedTableIndex(const Dimensions& columns, std::span<const Demand> demands,
                            const model::ModelSettings& settings, statistics::SizeModel& sizes) {
  constexpr double kManyValues = 1000;
  SizedIndex best = Sized({columns, {model::kRowsState}}, {}, sizes, true);
  std::vector<const Demand*> served;
  for (const Demand& demand : demands) {
    if (best.Answers(demand)) {
      served.push_back(&demand);
    }
  }
  model::IndexLayout first = BetterLayout(best, served, 0, settings, sizes).value_or(model::IndexLayout());
  first.sort_by.resize(std::min<size_t>(first.sort_by.size(), 1));
  best = Sized(best.shape, first, sizes, true);
  for (const DimensionId id : columns) {
    if (std::ranges::count(first.sort_by, id) == 0 && sizes.Cardinality(id) > kManyValues) {
      model::IndexLayout layout = first;
      layout.sort_by.push_back(id);
      best = std::ranges::min(best, Sized(best.shape, std::move(layout), sizes, true), {}, &SizedIndex::bytes);
    }
  }
  return best;
}

}  // namespace

std::vector<SizedIndex> TableIndexes(std::span<const Demand> demands, double budget,
                                     const model::ModelSettings& settings, statistics::SizeModel& sizes) {
  constexpr double kLeastStep = 1.15;
  std::vector<const Demand*> unmet = DemandsForLargeIndexes(demands, sizes);
  std::erase_if(unmet, [](const Demand* demand) { return !demand->columns; });
  for (const Demand& demand : demands) {
    if (demand.needs_rows) {
      unmet.push_back(&demand);
    }
  }
  const auto bits_of = [&sizes](const Dimensions& columns) {
    double bits = 0;
    std::ranges::for_each(columns, [&](DimensionId id) { bits += std::log2(1 + sizes.Cardinality(id)); });
    return bits;
  };
  std::vector<Dimensions> steps{{}};
  while (!unmet.empty()) {
    const Dimensions held = steps.back();
    const auto cheapest = std::ranges::min_element(unmet, {}, [&](const Demand* demand) {
      return (bits_of(United(held, *demand->columns)) - bits_of(held)) / demand->weight;
    });
    if (Dimensions wider = United(held, *(*cheapest)->columns); wider != held) {
      steps.push_back(std::move(wider));
    }
    unmet.erase(cheapest);
  }
  std::vector<SizedIndex> indexes;
  for (auto step = steps.rbegin(); !step->empty(); ++step) {
    if (indexes.empty() || bits_of(*step) * kLeastStep <= bits_of(indexes.back().shape.dimensions)) {
      if (SizedIndex index = SortedTableIndex(*step, demands, settings, sizes); index.bytes <= budget) {
        indexes.push_back(std::move(index));
      }
    }
  }
  std::ranges::reverse(indexes);
  return indexes;
}

}  // namespace kyanite::advisor
