#pragma once

#include <functional>
#include <string>

#include "sql/match/cell_rewriter.h"
#include "sql/workload.h"

// The computed columns that would let a query do with fewer cells than its own columns have.
namespace kyanite::sql {

[[nodiscard]] std::string PrintWith(const dd::Expression& expression,
                                    const std::function<std::string(dd::ColumnBinding)>& name_of);

/// Sets `coarser_groups` and `patterns`.
void SuggestComputedColumns(const MatchScope& scope, AggregationNeeds& found);
/// Sets `grains`, of the dimensions in `needs`.
void SuggestGrains(const MatchScope& scope, AggregationNeeds& found);

}  // namespace kyanite::sql
