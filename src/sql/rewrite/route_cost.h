#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sql/execute/cube_read.h"
#include "sql/match/model_router.h"

namespace kyanite::sql {

/// Ends the planning of a query, which is then to be planned again for the source alone.
struct SourceIsQuicker : std::exception {
  explicit SourceIsQuicker(std::string why) : reason(std::move(why)) {}

  std::string reason;
};

/// Weighs a query's reads of the cube against reading its tables' files. Scanning what the block cache holds is always
/// the quicker, so it counts only the decoding that no later query gains from. Each Add throws SourceIsQuicker once the
/// source would be clearly quicker and give the same rows.
class RouteCost {
 public:
  /// `plan` is not routed yet. With `is_only_query` the cache is empty, and ends with the query.
  RouteCost(ProjectView& view, const dd::LogicalOperator& plan, size_t threads, bool is_only_query);

  /// Before the route's lookups are read.
  void AddLookups(const Route& route);
  void Add(const CubeRead& read);
  void Add(const SnapshotRoute& route, size_t columns);

 private:
  void FindScans(const dd::LogicalOperator& node);
  void AddNanoseconds(double time);
  /// Infinite if the files may not give what the cube does.
  [[nodiscard]] double SourceMilliseconds() const;

  ProjectView* view_;
  size_t threads_;
  bool is_only_query_;
  std::vector<std::pair<const model::Table*, size_t>> scans_;  // With the counts of their columns.
  double cube_milliseconds_ = 0;
};

}  // namespace kyanite::sql
