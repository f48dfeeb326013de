#pragma once

#include "scan/scan_plan.h"
#include "sql/match/column_match.h"

// What a query works out from dimensions is mostly left to DuckDB, over groups that those dimensions split. Where they
// have so many values that the groups would be nearly the cells, the scan works it out for each cell instead.
namespace kyanite::sql {

/// Takes such predicates out of the match.
void TestInScan(dd::ClientContext& context, ColumnMatch& match, scan::ScanPlan& plan);

/// Makes such cell sums into stored measures of the match. The predicates that the scan tests are out of it.
void SumInScan(dd::ClientContext& context, ColumnMatch& match, scan::ScanPlan& plan);

}  // namespace kyanite::sql
