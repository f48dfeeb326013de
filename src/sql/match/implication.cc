#include "sql/match/implication.h"

#include <algorithm>
#include <optional>

#include "base/activity.h"

namespace kyanite::sql {
namespace {

using Test = dd::ExpressionType;

/// A condition as all or any of some others.
struct Parts {
  bool needs_all;
  ExpressionList conditions;
};

std::optional<Parts> PartsOf(const dd::Expression& condition) {
  const Test test = condition.GetExpressionType();
  Parts parts{test == Test::CONJUNCTION_AND || test == Test::COMPARE_NOT_IN};
  if (const auto* conjunction = As<dd::BoundConjunctionExpression>(condition)) {
    parts.conditions = CopyAll(conjunction->children);
    return parts;
  }
  if (test != Test::COMPARE_IN && test != Test::COMPARE_NOT_IN) {
    return std::nullopt;
  }
  const auto& items = condition.Cast<dd::BoundOperatorExpression>().children;
  for (size_t item = 1; item < items.size(); ++item) {
    parts.conditions.push_back(MakeComparison(parts.needs_all ? Test::COMPARE_NOTEQUAL : Test::COMPARE_EQUAL,
                                              items.front()->Copy(), items[item]->Copy()));
  }
  return parts;
}

/// How the given constant has to compare with the wanted one. Nothing if no constants would do.
std::optional<Test> TestOfConstants(Test given, Test wanted) {
  if (given == Test::COMPARE_EQUAL) {
    return wanted;
  }
  const bool is_strict = given == Test::COMPARE_GREATERTHAN || given == Test::COMPARE_LESSTHAN;
  for (const auto [strict, weak] : {std::pair(Test::COMPARE_GREATERTHAN, Test::COMPARE_GREATERTHANOREQUALTO),
                                    std::pair(Test::COMPARE_LESSTHAN, Test::COMPARE_LESSTHANOREQUALTO)}) {
    if ((given == strict || given == weak) &&
        (wanted == strict || wanted == weak || wanted == Test::COMPARE_NOTEQUAL)) {
      return is_strict || wanted == weak ? weak : strict;
    }
  }
  return std::nullopt;
}

bool ComparisonImplies(dd::ClientContext& context, const dd::Expression& given, const dd::Expression& wanted) {
  const auto* one = As<dd::BoundComparisonExpression>(given);
  const auto* other = As<dd::BoundComparisonExpression>(wanted);
  if (one == nullptr || other == nullptr || !one->left->Equals(*other->left) || one->left->return_type.IsNested()) {
    return false;
  }
  const std::optional<Test> test = TestOfConstants(given.GetExpressionType(), wanted.GetExpressionType());
  const std::optional<dd::Value> truth =
      test ? Fold(context, *MakeComparison(*test, one->right->Copy(), other->right->Copy())) : std::nullopt;
  return truth && !truth->IsNull() && dd::BooleanValue::Get(*truth);
}

}  // namespace

bool SameCondition(const dd::Expression& left, const dd::Expression& right) {
  const auto* one = As<dd::BoundComparisonExpression>(left);
  const auto* other = As<dd::BoundComparisonExpression>(right);
  return left.Equals(right) || (one != nullptr && other != nullptr &&
                                one->GetExpressionType() == dd::FlipComparisonExpression(other->GetExpressionType()) &&
                                one->left->Equals(*other->right) && one->right->Equals(*other->left));
}

bool Implies(dd::ClientContext& context, const dd::Expression& given, const dd::Expression& wanted) {
  CheckStopped();
  if (SameCondition(given, wanted)) {
    return true;
  }
  const auto follows = [&](const ExpressionPointer& part) { return Implies(context, given, *part); };
  const auto suffices = [&](const ExpressionPointer& part) { return Implies(context, *part, wanted); };
  const std::optional<Parts> wanted_parts = PartsOf(wanted);
  if (wanted_parts && wanted_parts->needs_all) {
    return std::ranges::all_of(wanted_parts->conditions, follows);
  }
  if (const std::optional<Parts> parts = PartsOf(given)) {
    return parts->needs_all ? std::ranges::any_of(parts->conditions, suffices)
                            : std::ranges::all_of(parts->conditions, suffices);
  }
  if (wanted_parts) {
    return std::ranges::any_of(wanted_parts->conditions, follows);
  }
  if (wanted.GetExpressionType() == Test::OPERATOR_IS_NOT_NULL) {
    const dd::Expression& value = *wanted.Cast<dd::BoundOperatorExpression>().children.front();
    return RejectsNulls(given, [&value](const ColumnReference& column) { return column.Equals(value); });
  }
  return ComparisonImplies(context, given, wanted);
}

}  // namespace kyanite::sql
