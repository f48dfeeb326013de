#pragma once

#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include <optional>
#include <set>

#include "sql/duckdb/internal.h"

// What a plan really needs of its parts. None of the changes here alters its answer.

namespace kyanite::sql {

/// The number of operators; or more than any limit, if they cannot be copied.
[[nodiscard]] size_t CopySize(dd::LogicalOperator& node);
/// Copies scans of tables, filters, projections and plain joins, under new table numbers.
[[nodiscard]] OperatorPointer CopyRows(dd::Binder& binder, const dd::LogicalOperator& node);

/// Whether it makes no difference how often one of `node`'s children gives each of its rows, given whether it makes
/// none for `node` itself.
[[nodiscard]] bool IgnoresRepeatsOf(dd::LogicalOperator& node, size_t child, bool ignores_own);

/// Puts constants in place of the outputs that nothing reads, such as the columns of EXISTS (SELECT * ...), so that
/// they need no dimension or measure.
void BlankUnusedOutputs(dd::ClientContext& context, dd::LogicalOperator& plan);

/// The positions in its table of those of a scan's columns that the plan refers to.
[[nodiscard]] std::set<size_t> ColumnsRead(dd::LogicalOperator& plan, const dd::LogicalGet& scan);
/// What may take the scan's place: a projection of those columns, and of NULLs for the others, over a copy of it.
[[nodiscard]] OperatorPointer ProjectColumnsRead(dd::Binder& binder, dd::LogicalOperator& plan,
                                                 const dd::LogicalGet& scan);

/// Takes out the sorts under aggregates that do not depend on the order of their rows.
void DropNeedlessSorts(dd::LogicalOperator& plan);

/// An aggregate of which only the groups with the largest values are kept.
struct Ranking {
  const dd::LogicalOperator* aggregate = nullptr;
  uint64_t groups = 0;
};

/// What `node` keeps, if it is a LIMIT over ORDER BY an aggregate's one value, descending, with NULLs last.
[[nodiscard]] std::optional<Ranking> FindRanking(const dd::LogicalOperator& node);

}  // namespace kyanite::sql
