#pragma once

#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>

#include <span>

#include "sql/execute/cube_read.h"

namespace kyanite::sql {

/// The columns of an aggregate with grouping sets, as a UNION ALL of one scan for each set. `whole` is a read that
/// would finish the set of all groups, and `outputs` are the aggregate's groups and measures as columns of that.
[[nodiscard]] OperatorPointer ScanEachSet(dd::Binder& binder, const dd::LogicalAggregate& aggregate,
                                          const CubeRead& whole, std::span<const ExpressionPointer> outputs,
                                          const ScanEnvironment& environment);

}  // namespace kyanite::sql
