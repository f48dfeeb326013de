#pragma once

#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/duckdb/internal.h"

// A view's SELECT, with SQL in the place of each of its tables. These throw DuckDB's exceptions.

namespace kyanite::sql {

[[nodiscard]] dd::unique_ptr<dd::SelectStatement> ParseSelect(const std::string& sql);

/// Shows `visit` each name of a table in the query, but not those of WITH queries. It may put something in its place.
void ForEachTableName(dd::QueryNode& query, const std::function<void(dd::unique_ptr<dd::TableRef>& name)>& visit);

/// The position of the table among those of a project that the name stands for.
[[nodiscard]] std::optional<size_t> FindTableNamed(const dd::BaseTableRef& name, std::span<const std::string> tables);

/// Puts the SELECT in the name's place, under that name.
void ReplaceTable(dd::unique_ptr<dd::TableRef>& name, dd::unique_ptr<dd::SelectStatement> select);

/// Each of `selects` reads the table of that position. The view sees no model::kFileColumn of theirs.
[[nodiscard]] dd::BoundStatement BindView(dd::Binder& binder, const std::string& sql,
                                          std::span<const std::string> tables, std::span<const std::string> selects);

/// The positions of those tables that give kFileColumn, of which each row of a bound view comes from one, whatever
/// other rows they have. Where either side of a join will do, it takes the heavier. Empty if there are none.
[[nodiscard]] std::vector<size_t> FindRowSources(const dd::LogicalOperator& plan,
                                                 const std::function<uint64_t(size_t table)>& weigh = {});

}  // namespace kyanite::sql
