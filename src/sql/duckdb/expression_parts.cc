#include "sql/duckdb/expression_parts.h"

#include <duckdb/function/lambda_functions.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

const duckdb::BoundFunctionExpression* AsCall(const duckdb::Expression& expression) {
  return expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION
             ? &expression.Cast<duckdb::BoundFunctionExpression>()
             : nullptr;
}

}  // namespace

bool AnyPart(const duckdb::Expression& expression, const std::function<bool(const duckdb::Expression&)>& test) {
  bool found = test(expression);
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const duckdb::Expression& child) { found = found || AnyPart(child, test); });
  const auto* call = AsCall(expression);
  if (found || call == nullptr || !call->function.HasBindLambdaCallback() || !call->bind_info) {
    return found;
  }
  const auto& body = call->bind_info->Cast<duckdb::ListLambdaBindData>().lambda_expr;
  return body && AnyPart(*body, test);
}

bool TouchesTimeZone(const duckdb::Expression& expression) {
  return AnyPart(expression, [](const duckdb::Expression& part) {
    return part.return_type.ToString().find("WITH TIME ZONE") != std::string::npos;
  });
}

bool IsVolatile(const duckdb::Expression& expression) {
  return AnyPart(expression, [](const duckdb::Expression& part) {
    return AsCall(part) != nullptr && AsCall(part)->function.GetStability() == duckdb::FunctionStability::VOLATILE;
  });
}

bool ChangesOverTime(const duckdb::Expression& expression) {
  return AnyPart(expression, [](const duckdb::Expression& part) {
    const auto* call = AsCall(part);
    // age(x) counts up to today, although DuckDB calls it consistent.
    return call != nullptr && (call->function.GetStability() != duckdb::FunctionStability::CONSISTENT ||
                               (call->function.name == "age" && call->children.size() == 1));
  });
}

}  // namespace kyanite::sql
