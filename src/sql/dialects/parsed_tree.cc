#include "sql/dialects/parsed_tree.h"

#include <duckdb/parser/parsed_expression_iterator.hpp>

namespace kyanite::sql {

using Class = dd::ExpressionClass;

std::optional<std::string> ConstantText(const dd::ParsedExpression& expression) {
  if (expression.GetExpressionClass() == Class::CAST) {
    const auto& cast = expression.Cast<dd::CastExpression>();
    const dd::TypeExpression* type = WrittenType(cast);
    return type != nullptr && type->GetTypeName() == "VARCHAR" ? ConstantText(*cast.child) : std::nullopt;
  }
  if (expression.GetExpressionClass() != Class::CONSTANT) {
    return std::nullopt;
  }
  const dd::Value& value = expression.Cast<dd::ConstantExpression>().value;
  return value.type().id() == dd::LogicalTypeId::VARCHAR && !value.IsNull() ? std::optional(value.ToString())
                                                                            : std::nullopt;
}

std::string LabelOf(const dd::ParsedExpression& output) {
  return output.GetAlias().empty() && output.GetExpressionClass() == Class::COLUMN_REF
             ? output.Cast<dd::ColumnRefExpression>().GetColumnName()
             : output.GetAlias();
}

bool HasStar(const dd::ParsedExpression& expression) {
  bool found = expression.GetExpressionClass() == Class::STAR;
  dd::ParsedExpressionIterator::EnumerateChildren(
      expression, [&](const dd::ParsedExpression& child) { found = found || HasStar(child); });
  return found;
}

const dd::TypeExpression* WrittenType(const dd::CastExpression& cast) {
  return cast.cast_type.id() == dd::LogicalTypeId::UNBOUND
             ? &dd::UnboundType::GetTypeExpression(cast.cast_type)->Cast<dd::TypeExpression>()
             : nullptr;
}

ParsedPointer ConstantOf(dd::Value value) {
  return dd::make_uniq<dd::ConstantExpression>(std::move(value));
}

void Replace(QueryWalker::Slot& slot, QueryWalker::Slot replacement) {
  replacement->SetAlias(slot->GetAlias());
  if (!replacement->GetQueryLocation().IsValid()) {
    replacement->SetQueryLocation(slot->GetQueryLocation());
  }
  slot = std::move(replacement);
}

dd::unique_ptr<dd::SelectStatement> StatementOf(std::unique_ptr<dd::QueryNode> query) {
  auto statement = dd::make_uniq<dd::SelectStatement>();
  statement->node.reset(query.release());
  return statement;
}

}  // namespace kyanite::sql
