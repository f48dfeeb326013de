#pragma once

#include "sql/duckdb/internal.h"

namespace kyanite::sql {

/// DuckDB's optimiser bounds a date's cast to an instant as if it were in UTC, and so decides conditions wrongly in
/// other zones. This hides the dates' bounds from it, and leaves the casts in the zones that they were bound in.
void HideBoundsOfDateCasts(dd::LogicalOperator& plan);

/// The function that it hides them with, which DuckDB looks up when it copies a plan.
void RegisterDateCasts(dd::DatabaseInstance& database);

}  // namespace kyanite::sql
