#pragma once

#include "sql/duckdb/internal.h"

// A hash join knows all its keys before the scans of its other side start, so they can skip the rows that it would
// drop.
namespace kyanite::sql {

/// Has the joins of an optimised plan hand their keys to Kyanite's scans, and keeps DuckDB's own filters from the scans
/// that would not wait for them.
/// `scan_memory` bounds the keys that are gathered for a very large scan.
void WireJoinFilters(dd::LogicalOperator& plan, uint64_t scan_memory);

}  // namespace kyanite::sql
