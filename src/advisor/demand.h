#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "advisor/recommended_part.h"
#include "sql/workload.h"
#include "statistics/size_model.h"

namespace kyanite::advisor {

/// Aggregations that need the same of an index, whatever their constants.
struct Demand {
  model::IndexShape shape;
  std::vector<sql::DimensionTest> tests;
  std::vector<DimensionId> groups;
  double weight = 0;      ///< How many are expected.
  uint64_t queries = 0;   ///< How many were seen. None for one that is only foreseen.
  std::string served_by;  ///< The id of an index that is known to answer, perhaps by a way that `shape` does not show.
  /// For a dimension, the others that would each do in its place: the keys that lead to its lookup, nearest first, and
  /// then perhaps a grain of it.
  std::map<DimensionId, std::vector<DimensionId>> stand_ins;
  /// Of the fact table. A table index that has them all will do. Absent where none would, or that is not known.
  std::optional<std::vector<DimensionId>> columns;
  bool needs_rows = false;  ///< Only a table index will do.

  /// The one of `held`, which ascend, that gives the dimension.
  [[nodiscard]] std::optional<DimensionId> Giver(DimensionId id, const std::vector<DimensionId>& held) const;
  [[nodiscard]] bool IsMetBy(const model::IndexShape& index) const;
};

/// What is known of one aggregation of a workload.
struct Sighting {
  uint64_t count = 1;  ///< 0 leaves it out.
  std::string served_by;
};

/// A model with every dimension and measure that its workload asks for. Those that it lacked are in `recommended`, and
/// its schema starts as the model's own does.
class WideModel {
 public:
  /// `cube` is of the model as it is, and `sightings` has one entry for each aggregation. Reads the source, to leave
  /// out the expressions that fail on some row.
  WideModel(sql::Workload& workload, std::span<const Sighting> sightings, const sql::ImaginedCube& cube,
            const Resolver& resolve, const cubing::StarSource& source, const statistics::Sampler& sampler);

  [[nodiscard]] const model::ModelDefinition& definition() const { return definition_; }
  [[nodiscard]] const model::Model& model() const { return model_; }
  [[nodiscard]] const std::vector<Demand>& demands() const { return demands_; }
  /// By aggregation: why no index would answer it. Those that do not read the fact table are not here.
  [[nodiscard]] const std::map<size_t, std::string>& obstacles() const { return obstacles_; }

  /// The index as a definition spells it.
  [[nodiscard]] model::IndexDefinition EntryOf(const model::IndexShape& shape, const model::IndexLayout& layout) const;
  [[nodiscard]] model::TableIndexDefinition TableEntryOf(const model::IndexShape& shape,
                                                         const model::IndexLayout& layout) const;
  [[nodiscard]] const std::vector<StateId>& StatesOf(const std::string& measure) const;
  /// With all the states of the measures that hold these, and with each extended column beside its host.
  [[nodiscard]] model::IndexShape Completed(const model::IndexShape& shape) const;

 private:
  enum class Round : uint8_t { kCoarserGroups, kPlainMeasures, kTheRest, kKeys, kGrains, kFactColumns };

  void Widen(Round round, std::span<const sql::AggregationNeeds> found, std::span<const Sighting> sightings,
             const Resolver& resolve);
  /// The dimensions that are keys from which the dimension follows, nearest first.
  [[nodiscard]] std::vector<DimensionId> HostsOf(DimensionId id) const;
  [[nodiscard]] std::optional<DimensionId> FindFactColumn(const std::string& name) const;
  /// Nothing if the model cannot hold them all.
  [[nodiscard]] std::optional<std::vector<DimensionId>> ColumnsOf(const sql::AggregationNeeds& found) const;
  [[nodiscard]] Demand DemandOf(const sql::AggregationNeeds& found, const Sighting& sighting) const;
  [[nodiscard]] model::LayoutDefinition LayoutOf(const model::IndexLayout& layout) const;
  [[nodiscard]] std::vector<std::string> MeasuresOf(const std::vector<StateId>& states) const;

  model::ModelDefinition definition_;
  model::Model model_;
  std::vector<std::pair<std::string, std::vector<StateId>>> measures_;
  std::vector<Demand> demands_;
  std::map<size_t, std::string> obstacles_;
};

/// Adds the demands that a workload like this one is likely to make next: its own, with dimensions and measures
/// exchanged among them. Together they weigh as much as those that were seen once, which is Good and Turing's estimate
/// of what has not been seen yet.
void AddForeseenDemands(std::vector<Demand>& demands);

/// The ids of both, ascending.
template <typename Id>
[[nodiscard]] std::vector<Id> United(const std::vector<Id>& left, const std::vector<Id>& right) {
  std::vector<Id> both;
  std::ranges::set_union(left, right, std::back_inserter(both));
  return both;
}

[[nodiscard]] inline model::IndexShape United(const model::IndexShape& left, const model::IndexShape& right) {
  return {United(left.dimensions, right.dimensions), United(left.states, right.states)};
}

}  // namespace kyanite::advisor
