#pragma once

#include <set>
#include <string>
#include <string_view>

#include "dialect/dialect.h"
#include "sql/duckdb/internal.h"

namespace duckdb {
class ClientContext;
class QueryNode;
}  // namespace duckdb

namespace kyanite::sql {

/// Kylin labels an unnamed output with this and its position. After a star, whose width only binding tells, the
/// position is left out.
inline constexpr std::string_view kUnnamedOutput = "EXPR$";

/// What rewriting has found out about a query.
struct RewriteNotes {
  bool divides = false;
  bool reads_surroundings = false;       ///< It holds values that another connection, or a later query, need not share.
  std::set<std::string> written_labels;  ///< Aliases and selected names, in the case that they are to keep.
};

/// Replaces the dialect's functions, and in Kylin's whatever else it understands differently, with DuckDB's
/// expressions. These take the positions of what they replace. Needs a transaction, and throws DuckDB's exceptions or
/// UserError.
RewriteNotes RewriteQuery(duckdb::ClientContext& context, duckdb::QueryNode& query, dialect::Dialect dialect);

/// Turns the arguments of count(a, b) into one row, and filters out the rows in which either is NULL.
void CountCompleteRows(dd::vector<dd::unique_ptr<dd::ParsedExpression>>& arguments,
                       dd::unique_ptr<dd::ParsedExpression>& filter);

}  // namespace kyanite::sql
