#pragma once

#include <memory>

namespace duckdb {
class ParsedExpression;
class QueryNode;
class SelectNode;
class SQLStatement;
class TableRef;
}  // namespace duckdb

namespace kyanite::sql {

/// Visits every query, table and expression of a parsed query, subqueries included, which DuckDB's own iterators do
/// not. An override calls the method that it overrides in order to go deeper.
class QueryWalker {
 public:
  using Slot = std::unique_ptr<duckdb::ParsedExpression>;

  virtual ~QueryWalker() = default;

  virtual void VisitQuery(duckdb::QueryNode& query);
  /// After its WITH queries, and before its ORDER BY.
  virtual void VisitSelect(duckdb::SelectNode& select);
  virtual void VisitTable(duckdb::TableRef& table);
  /// The item at `position` of the select list.
  virtual void VisitOutput(duckdb::SelectNode& select, size_t position);
  virtual void VisitExpression(Slot& expression);

 private:
  void VisitOptional(Slot& expression);
};

/// The outermost query of a SELECT, EXPLAIN, PREPARE, COPY, INSERT or CREATE. Null if the statement has none.
[[nodiscard]] std::unique_ptr<duckdb::QueryNode>* QueryOf(duckdb::SQLStatement& statement);

}  // namespace kyanite::sql
