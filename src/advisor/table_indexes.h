#pragma once

#include <span>
#include <vector>

#include "advisor/query_cost.h"

namespace kyanite::advisor {

/// Table indexes of the fact table's own columns that serve more and more of the demands which no small index can,
/// cheapest first. The last is the widest within the budget. Each is sorted for its demands, and to be small.
[[nodiscard]] std::vector<SizedIndex> TableIndexes(std::span<const Demand> demands, double budget,
                                                   const model::ModelSettings& settings, statistics::SizeModel& sizes);

}  // namespace kyanite::advisor
