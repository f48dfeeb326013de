#pragma once

#include <span>
#include <vector>

#include "advisor/demand.h"
#include "statistics/size_model.h"

namespace kyanite::advisor {

/// Up to this, an index is as quick as any, so the plainest one will do.
inline constexpr double kLargeRows = 50'000;

/// The smallest shape that covers them all.
[[nodiscard]] model::IndexShape UnionOf(std::span<const Demand> demands);

/// The same with the dimensions that may stand in for theirs, and their columns.
[[nodiscard]] model::IndexShape WithStandIns(std::span<const Demand> demands);
/// The dimensions of one index for them all. It has a key in place of a lookup's columns of many values.
[[nodiscard]] std::vector<DimensionId> WidestOf(std::span<const Demand> demands, statistics::SizeModel& sizes);

/// Those that were seen and that aggregate indexes can serve, but only ones with a good part of the fact table's rows.
[[nodiscard]] std::vector<const Demand*> DemandsForLargeIndexes(std::span<const Demand> demands,
                                                                statistics::SizeModel& sizes);

/// Indexes of keys that serve more and more of the demands that no small index can, cheapest first. Each has about as
/// many rows as the fact table, so its queries may as well share them. The last is the widest within the budget.
[[nodiscard]] std::vector<model::IndexShape> SharedIndexes(std::span<const Demand> demands, double budget,
                                                           statistics::SizeModel& sizes);

[[nodiscard]] std::vector<StateId> WithoutSketches(std::vector<StateId> states, const model::CubeSchema& schema);

/// The indexes worth weighing: that of each frequent demand, and wider ones that grow from it a dimension at a time,
/// by whichever takes in the most demands for the rows that it adds. Each has the demands' other dimensions that follow
/// from its own, since those add no rows, and comes with a few choices of states. Where that makes a large index,
/// it also comes with keys in place of lookups' columns, and with grains in place of dates.
[[nodiscard]] std::vector<model::IndexShape> CandidateIndexes(std::span<const Demand> demands,
                                                              statistics::SizeModel& sizes);

}  // namespace kyanite::advisor
