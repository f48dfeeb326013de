#include "sql/duckdb/date_casts.h"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>

#include <algorithm>

#include "sql/duckdb/expressions.h"
#include "sql/duckdb/extensions.h"

namespace kyanite::sql {
namespace {

dd::ScalarFunction Same() {
  return {"kyanite_same_date", {dd::LogicalType::DATE}, dd::LogicalType::DATE, dd::ScalarFunction::NopFunction};
}

void Hide(ExpressionPointer& value) {
  dd::ExpressionIterator::EnumerateChildren(*value, [](ExpressionPointer& child) { Hide(child); });
  if (const auto* cast = As<dd::BoundCastExpression>(*value);
      cast == nullptr || cast->return_type.id() != dd::LogicalTypeId::TIMESTAMP_TZ ||
      cast->child->return_type.id() != dd::LogicalTypeId::DATE) {
    return;
  }
  ExpressionPointer& date = value->Cast<dd::BoundCastExpression>().child;
  dd::vector<ExpressionPointer> arguments;
  arguments.push_back(std::move(date));
  date = dd::make_uniq<dd::BoundFunctionExpression>(dd::LogicalType::DATE, Same(), std::move(arguments), nullptr);
}

}  // namespace

void HideBoundsOfDateCasts(dd::LogicalOperator& plan) {
  dd::LogicalOperatorVisitor::EnumerateExpressions(plan, [](ExpressionPointer* value) { Hide(*value); });
  std::ranges::for_each(plan.children, [](const OperatorPointer& child) { HideBoundsOfDateCasts(*child); });
}

void RegisterDateCasts(dd::DatabaseInstance& database) {
  dd::ExtensionLoader(database, kCatalogName).RegisterFunction(Same());
}

}  // namespace kyanite::sql
