#pragma once

#include <duckdb/parser/expression/between_expression.hpp>
#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/collate_expression.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/comparison_expression.hpp>
#include <duckdb/parser/expression/conjunction_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/lambda_expression.hpp>
#include <duckdb/parser/expression/operator_expression.hpp>
#include <duckdb/parser/expression/parameter_expression.hpp>
#include <duckdb/parser/expression/positional_reference_expression.hpp>
#include <duckdb/parser/expression/star_expression.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/expression/type_expression.hpp>
#include <duckdb/parser/expression/window_expression.hpp>
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/expression/bound_case_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_comparison_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include <functional>
#include <optional>
#include <vector>

#include "sql/duckdb/internal.h"

// Taking DuckDB's expressions apart, and putting them together. No other file includes their classes, which change
// from one version of DuckDB to the next.

namespace kyanite::sql {

using ExpressionList = std::vector<ExpressionPointer>;
using ColumnReference = dd::BoundColumnRefExpression;

/// Null if the expression is of another class.
template <typename Class>
[[nodiscard]] const Class* As(const dd::Expression& expression) {
  return expression.GetExpressionClass() == Class::TYPE ? &expression.Cast<Class>() : nullptr;
}

template <typename Visitor>
void ForEachColumn(const dd::Expression& expression, Visitor visit) {
  dd::ExpressionIterator::VisitExpression<ColumnReference>(expression, visit);
}

/// Gives each column the binding that `rebind` returns for it.
template <typename Function>
void Rebind(ExpressionPointer& expression, Function rebind) {
  dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
      expression, [&rebind](ColumnReference& column, ExpressionPointer&) { column.binding = rebind(column); });
}

/// A copy of an expression that an executor can run, over a chunk of the columns that it reads.
struct ExpressionOverChunk {
  explicit ExpressionOverChunk(const dd::Expression& original);

  ExpressionPointer expression;
  std::vector<dd::ColumnBinding> columns;
  dd::vector<dd::LogicalType> types;
};

/// Appends the parts of `condition` that AND joins.
void SplitConjuncts(ExpressionPointer condition, ExpressionList& conjuncts);

/// Null when there are none.
[[nodiscard]] ExpressionPointer AllOf(ExpressionList conjuncts);

[[nodiscard]] ExpressionList CopyAll(const ExpressionList& expressions);

/// The value of an expression without columns; nothing for any other, or if it fails.
[[nodiscard]] std::optional<dd::Value> Fold(dd::ClientContext& context, const dd::Expression& expression);

[[nodiscard]] bool IsNullConstant(dd::ClientContext& context, const dd::Expression& expression);

/// Gives expressions that differ only in their spelling one form: AND and OR are not nested in themselves, a constant
/// is on the right of a comparison, a function goes by one name, what constants decide is decided, and what all
/// alternatives of an OR demand stands outside it.
void Normalize(dd::ClientContext& context, ExpressionPointer& expression);

using ColumnTest = std::function<bool(const ColumnReference&)>;
/// Whether the value is NULL wherever the columns that pass the test are. False if that is not plain.
[[nodiscard]] bool IsNullWith(const dd::Expression& value, const ColumnTest& is_null);
/// The same for a predicate that is then never true.
[[nodiscard]] bool RejectsNulls(const dd::Expression& predicate, const ColumnTest& is_null);

/// Whether a cast changes no value and cannot fail.
[[nodiscard]] bool IsWidening(const dd::LogicalType& from, const dd::LogicalType& to);

/// Whether an aggregate gives the same when a row is there once as when it is there often.
[[nodiscard]] bool IgnoresRepeats(const dd::BoundAggregateExpression& call);

[[nodiscard]] ExpressionPointer MakeColumn(const dd::LogicalType& type, dd::idx_t table, dd::idx_t column);
[[nodiscard]] ExpressionPointer MakeConstant(dd::Value value);
[[nodiscard]] ExpressionPointer MakeComparison(dd::ExpressionType test, ExpressionPointer left,
                                               ExpressionPointer right);
[[nodiscard]] ExpressionPointer MakeIsNotNull(ExpressionPointer value);

/// CASE WHEN `condition` THEN `value` END.
[[nodiscard]] ExpressionPointer MakeIf(ExpressionPointer condition, ExpressionPointer value);

[[nodiscard]] ExpressionPointer MakeCoalesce(ExpressionPointer first, ExpressionPointer second);
/// Between HUGEINT and the widest decimals, with the digits left as they are.
[[nodiscard]] ExpressionPointer Reinterpret(ExpressionPointer value, const dd::LogicalType& type);
/// An exact number as the HUGEINT of its digits, and any other as a DOUBLE.
[[nodiscard]] ExpressionPointer MakeSummand(dd::ClientContext& context, ExpressionPointer value);
/// `name` is one of DuckDB's aggregates. `filter` may be null.
[[nodiscard]] ExpressionPointer MakeAggregate(dd::ClientContext& context, const std::string& name,
                                              dd::vector<ExpressionPointer> arguments, ExpressionPointer filter);
/// `name` is one of DuckDB's functions or operators.
[[nodiscard]] ExpressionPointer MakeCall(dd::ClientContext& context, const std::string& name, ExpressionPointer left,
                                         ExpressionPointer right);

}  // namespace kyanite::sql
