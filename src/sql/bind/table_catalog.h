#pragma once

#include <duckdb/planner/operator/logical_get.hpp>

#include "catalog/administration.h"
#include "sql/duckdb/internal.h"
#include "sql/project_view.h"

namespace kyanite::sql {

/// Makes the tables of `view`, which must outlive the connection, the ones that its unqualified names refer to.
void ShowTables(dd::Connection& connection, ProjectView& view);

/// The project's table that an entry stands for; null for any other entry.
[[nodiscard]] const model::Table* TableOf(const dd::CatalogEntry& entry);

/// The project's table that a scan reads; null for any other scan.
[[nodiscard]] const model::Table* ScannedTable(const dd::LogicalGet& scan);

/// Null unless the scan is of a table that the user sees only in part. Its columns are then the visible ones alone.
[[nodiscard]] const catalog::Grant* PartialGrantOf(const dd::LogicalGet& scan);

}  // namespace kyanite::sql
