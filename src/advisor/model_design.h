#pragma once

#include <span>
#include <string>
#include <vector>

#include "advisor/join_inference.h"
#include "advisor/query_cost.h"

namespace kyanite::advisor {

struct DesignTask {
  const sql::Database& database;
  std::span<const ProfiledTable> tables;
  const InferredStar& star;
  std::string name;
  std::string time_zone;
  uint64_t budget_bytes;
  const statistics::Sampler& sampler;
};

/// A model that `init` proposes, with the figures for its comments.
struct ModelDesign {
  model::ModelDefinition definition;
  InferredStar star;
  std::vector<SizedIndex> indexes;  ///< One for each of the definition's single indexes, and then its table indexes.
  uint64_t budget_bytes = 0;
  uint64_t expected_bytes = 0;
  uint64_t queries = 0;  ///< Aggregations that it was fitted to, and those of them that it serves.
  uint64_t served = 0;
  std::map<size_t, std::string> obstacles;  ///< By aggregation.
};

[[nodiscard]] double SnapshotBytes(const InferredStar& star, std::span<const ProfiledTable> tables);

/// Guesses the dimensions and measures. One aggregate group has the hierarchies and gives each dimension an index, and
/// single indexes serve the likeliest combinations.
[[nodiscard]] ModelDesign DesignFromData(const DesignTask& task);

/// Takes the dimensions and measures from the aggregations that `sightings` counts, and fits the indexes to them.
[[nodiscard]] ModelDesign DesignFromQueries(const DesignTask& task, sql::Workload& workload,
                                            std::span<const Sighting> sightings);

}  // namespace kyanite::advisor
