#pragma once

#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include <string>

#include "catalog/administration.h"
#include "model/table.h"
#include "sql/duckdb_internal.h"

namespace kyanite {

/// The plan of `select`, which has the table's columns, under a projection that takes the scan's place and bindings.
/// It does not see the query's WITH names.
[[nodiscard]] OperatorPointer Substitute(dd::Binder& binder, const dd::LogicalGet& scan, const Table& table,
                                         const std::string& select);

/// The SELECT of a table's rows that pass the grant's filter. Throws DuckDB's exceptions unless that is one expression.
[[nodiscard]] std::string GrantedRowsSql(const std::string& table, const Grant& grant);

}  // namespace kyanite
