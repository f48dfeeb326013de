#pragma once

#include <span>
#include <string>
#include <vector>

#include "advisor/demand.h"
#include "statistics/size_model.h"

namespace kyanite::advisor {

/// An index that a model has or might have.
struct SizedIndex {
  model::IndexShape shape;
  model::IndexLayout layout;
  std::vector<DimensionId> order;
  double rows = 0;
  double bytes = 0;
  std::string id;  ///< Empty unless the model has it.
  bool is_built = false;
  bool is_recommended = false;
  bool is_table = false;

  [[nodiscard]] bool is_new() const { return id.empty(); }
  [[nodiscard]] bool Answers(const Demand& demand) const;
};

[[nodiscard]] SizedIndex Sized(model::IndexShape shape, model::IndexLayout layout, statistics::SizeModel& sizes,
                               bool is_table = false);
[[nodiscard]] double BytesOf(std::span<const SizedIndex> indexes);

/// The index that the router would choose; null for the source.
[[nodiscard]] const SizedIndex* RouteOf(const Demand& demand, std::span<const SizedIndex> indexes);

/// A rough time of one demand, in milliseconds. Only its ratios mean much.
class QueryCost {
 public:
  QueryCost(const Demand& demand, const statistics::SizeModel& sizes);

  [[nodiscard]] double OnSource() const;
  /// On an index of so many rows, when its order lets the scan look at only a share of them.
  [[nodiscard]] double OnRows(double rows, double share = 1) const;
  /// On the index in any order. Testing a column that it has only the key of takes a pass over the keys.
  [[nodiscard]] double OnUnsorted(const SizedIndex& index, const statistics::SizeModel& sizes) const;
  /// With the index's order; on the source for null.
  [[nodiscard]] double On(const SizedIndex* index, statistics::SizeModel& sizes) const;

 private:
  /// What it takes beyond a stored sum: a pass over the keys for each test, and the values of a table index.
  [[nodiscard]] double Deriving(const SizedIndex& index, const statistics::SizeModel& sizes) const;

  const Demand* demand_;
  double fact_rows_;
  double passing_ = 1;  // The share of the rows that its tests keep.
  double groups_ = 1;
  double nanoseconds_per_row_;
};

/// The sort order, and perhaps a shard column, under which the demands read least of the index. Nothing if that is not
/// `least_gain` times as quick as the order that it has.
[[nodiscard]] std::optional<model::IndexLayout> BetterLayout(const SizedIndex& index,
                                                             std::span<const Demand* const> demands, double least_gain,
                                                             const model::ModelSettings& settings,
                                                             statistics::SizeModel& sizes);

}  // namespace kyanite::advisor
