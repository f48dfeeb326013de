#include "sql/duckdb/expressions.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/common/types/decimal.hpp>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/function_binder.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <utility>

#include "base/text.h"

namespace kyanite::sql {

namespace {

/// The name that a call should have; empty if it has it. date_part's first argument is that name.
std::string PlainName(const dd::BoundFunctionExpression& call) {
  constexpr auto kAliases = std::to_array<std::pair<std::string_view, const char*>>(
      {{"substr", "substring"}, {"mod", "%"}, {"lcase", "lower"}, {"ucase", "upper"}, {"dayofmonth", "day"}});
  constexpr std::array kParts{"year", "quarter", "month", "week", "day", "hour", "minute"};
  const std::string& name = call.function.name;
  const auto* part =
      name == "date_part" || name == "datepart" ? As<dd::BoundConstantExpression>(*call.children[0]) : nullptr;
  if (part != nullptr && std::ranges::find(kParts, Lower(part->value.ToString())) != kParts.end()) {
    return Lower(part->value.ToString());
  }
  const auto* alias = std::ranges::find_if(kAliases, [&name](const auto& entry) { return entry.first == name; });
  return alias == kAliases.end() ? "" : alias->second;
}

void Rename(dd::ClientContext& context, ExpressionPointer& expression) {
  const auto& call = expression->Cast<dd::BoundFunctionExpression>();
  const std::string name = PlainName(call);
  if (name.empty()) {
    return;
  }
  dd::vector<ExpressionPointer> arguments;
  for (size_t child = call.function.name.starts_with("date") ? 1 : 0; child < call.children.size(); ++child) {
    arguments.push_back(call.children[child]->Copy());
  }
  dd::ErrorData error;
  ExpressionPointer plain =
      dd::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, name, std::move(arguments), error, name == "%");
  if (plain && plain->return_type == expression->return_type) {
    expression = std::move(plain);
  }
}

template <typename Time, int32_t (*kExtract)(dd::date_t)>
void ExtractPart(dd::DataChunk& arguments, dd::ExpressionState& /*state*/, dd::Vector& result) {
  dd::UnaryExecutor::ExecuteWithNulls<Time, int64_t>(arguments.data[0], result, arguments.size(),
                                                     [](Time time, dd::ValidityMask& valid, dd::idx_t row) -> int64_t {
                                                       if (!dd::Value::IsFinite(time)) {
                                                         valid.SetInvalid(row);
                                                         return 0;
                                                       }
                                                       if constexpr (std::is_same_v<Time, dd::date_t>) {
                                                         return kExtract(time);
                                                       } else {
                                                         return kExtract(dd::Timestamp::GetDate(time));
                                                       }
                                                     });
}

using PartFunction = void (*)(dd::DataChunk&, dd::ExpressionState&, dd::Vector&);

template <typename Time>
PartFunction PartNamed(const std::string& name) {
  return name == "year"    ? &ExtractPart<Time, dd::Date::ExtractYear>
         : name == "month" ? &ExtractPart<Time, dd::Date::ExtractMonth>
         : name == "day"   ? &ExtractPart<Time, dd::Date::ExtractDay>
                           : nullptr;
}

/// DuckDB's year, month and day first fill a table of 30,000 days, which takes longer than a whole query of the cube.
void SpareTableOfDays(dd::ScalarFunction& function) {
  const dd::LogicalTypeId type =
      function.arguments.size() == 1 ? function.arguments.front().id() : dd::LogicalTypeId::INVALID;
  const PartFunction extract = type == dd::LogicalTypeId::DATE        ? PartNamed<dd::date_t>(function.name)
                               : type == dd::LogicalTypeId::TIMESTAMP ? PartNamed<dd::timestamp_t>(function.name)
                                                                      : nullptr;
  if (extract != nullptr) {
    function.SetInitStateCallback(nullptr);
    function.SetFunctionCallback(extract);
  }
}

/// Nothing for a condition that is not constant. NULL is not true.
std::optional<bool> TruthOf(dd::ClientContext& context, const dd::Expression& condition) {
  const std::optional<dd::Value> value = Fold(context, condition);
  return value ? std::optional(!value->IsNull() && dd::BooleanValue::Get(*value)) : std::nullopt;
}

/// Takes out the branches that are never chosen.
void DecideCase(dd::ClientContext& context, ExpressionPointer& expression) {
  auto& choice = expression->Cast<dd::BoundCaseExpression>();
  for (dd::BoundCaseCheck& check : std::exchange(choice.case_checks, {})) {
    const std::optional<bool> truth = TruthOf(context, *check.when_expr);
    if (!truth) {
      choice.case_checks.push_back(std::move(check));
    } else if (*truth) {
      choice.else_expr = std::move(check.then_expr);
      break;
    }
  }
  if (choice.case_checks.empty()) {
    expression = dd::BoundCastExpression::AddCastToType(context, std::move(choice.else_expr), choice.return_type);
  }
}

/// Of AND or OR, with none of that kind nested in it, and no constant but NULL.
ExpressionPointer Conjoin(dd::ClientContext& context, dd::ExpressionType type, dd::vector<ExpressionPointer> parts) {
  const bool decisive = type == dd::ExpressionType::CONJUNCTION_OR;
  auto all = dd::make_uniq<dd::BoundConjunctionExpression>(type);
  for (ExpressionPointer& part : parts) {
    if (const std::optional<dd::Value> value = Fold(context, *part); value && !value->IsNull()) {
      if (dd::BooleanValue::Get(*value) == decisive) {
        return MakeConstant(*value);
      }
    } else if (part->GetExpressionType() == type) {
      std::ranges::move(part->Cast<dd::BoundConjunctionExpression>().children, std::back_inserter(all->children));
    } else {
      all->children.push_back(std::move(part));
    }
  }
  if (all->children.size() < 2) {
    return all->children.empty() ? MakeConstant(dd::Value::BOOLEAN(!decisive)) : std::move(all->children.front());
  }
  return all;
}

/// (a AND b) OR (a AND c) becomes a AND (b OR c), which shows a join that each alternative repeats.
void FactorOut(dd::ClientContext& context, ExpressionPointer& either) {
  constexpr size_t kMostCompared = 64;
  auto& alternatives = either->Cast<dd::BoundConjunctionExpression>().children;
  const auto parts_of = [](ExpressionPointer& one) {
    return one->GetExpressionType() == dd::ExpressionType::CONJUNCTION_AND
               ? std::span(one->Cast<dd::BoundConjunctionExpression>().children)
               : std::span(&one, 1);
  };
  const auto find_in = [](std::span<ExpressionPointer> parts, const dd::Expression& wanted) {
    return std::ranges::any_of(parts, [&wanted](const ExpressionPointer& part) { return part->Equals(wanted); });
  };
  dd::vector<ExpressionPointer> common;
  for (const ExpressionPointer& part : parts_of(alternatives.front()) | std::views::take(kMostCompared)) {
    if (std::ranges::all_of(alternatives, [&](ExpressionPointer& one) { return find_in(parts_of(one), *part); })) {
      common.push_back(part->Copy());
    }
  }
  if (common.empty()) {
    return;
  }
  for (ExpressionPointer& alternative : alternatives) {
    dd::vector<ExpressionPointer> own;
    for (ExpressionPointer& part : parts_of(alternative)) {
      if (!find_in(common, *part)) {
        own.push_back(std::move(part));
      }
    }
    alternative = Conjoin(context, dd::ExpressionType::CONJUNCTION_AND, std::move(own));
  }
  common.push_back(Conjoin(context, dd::ExpressionType::CONJUNCTION_OR, std::move(alternatives)));
  either = Conjoin(context, dd::ExpressionType::CONJUNCTION_AND, std::move(common));
}

/// In UTC, `t::TIMESTAMPTZ AT TIME ZONE 'UTC'` is `t`.
void DropRoundTrip(dd::ClientContext& context, ExpressionPointer& expression) {
  auto& call = expression->Cast<dd::BoundFunctionExpression>();
  const auto* cast = call.function.name == "timezone" && call.children.size() == 2
                         ? As<dd::BoundCastExpression>(*call.children[1])
                         : nullptr;
  if (dd::Value zone; cast != nullptr && cast->child->return_type.id() == dd::LogicalTypeId::TIMESTAMP &&
                      call.return_type.id() == dd::LogicalTypeId::TIMESTAMP &&
                      Fold(context, *call.children[0]).value_or(dd::Value()).ToString() == "UTC" &&
                      context.TryGetCurrentSetting("TimeZone", zone) && zone.ToString() == "UTC") {
    expression = cast->child->Copy();
  }
}

struct Identity {
  template <typename Input, typename Output>
  static Output Operation(Input value) {
    return value;
  }
};

}  // namespace

void Normalize(dd::ClientContext& context, ExpressionPointer& expression) {
  dd::ExpressionIterator::EnumerateChildren(*expression, [&](ExpressionPointer& child) { Normalize(context, child); });
  const dd::ExpressionType type = expression->GetExpressionType();
  if (As<dd::BoundFunctionExpression>(*expression) != nullptr) {
    Rename(context, expression);
    if (As<dd::BoundFunctionExpression>(*expression) != nullptr) {
      SpareTableOfDays(expression->Cast<dd::BoundFunctionExpression>().function);
      DropRoundTrip(context, expression);
    }
  } else if (As<dd::BoundCaseExpression>(*expression) != nullptr) {
    DecideCase(context, expression);
  } else if (const auto* cast = As<dd::BoundCastExpression>(*expression)) {
    // TRUE is parsed as a cast of text, but the one in IS TRUE is not. A date would be cast at each look at it.
    const dd::LogicalTypeId target = cast->return_type.id();
    const bool is_literal = (target == dd::LogicalTypeId::BOOLEAN || target == dd::LogicalTypeId::DATE) &&
                            As<dd::BoundConstantExpression>(*cast->child) != nullptr;
    if (std::optional<dd::Value> value = is_literal ? Fold(context, *cast) : std::nullopt) {
      expression = MakeConstant(*std::move(value));
    }
  } else if (As<dd::BoundComparisonExpression>(*expression) != nullptr) {
    auto& comparison = expression->Cast<dd::BoundComparisonExpression>();
    if (comparison.left->IsFoldable() && !comparison.right->IsFoldable()) {
      expression =
          MakeComparison(dd::FlipComparisonExpression(type), std::move(comparison.right), std::move(comparison.left));
    }
  } else if (As<dd::BoundConjunctionExpression>(*expression) != nullptr) {
    expression = Conjoin(context, type, std::move(expression->Cast<dd::BoundConjunctionExpression>().children));
    if (expression->GetExpressionType() == dd::ExpressionType::CONJUNCTION_OR) {
      FactorOut(context, expression);
    }
  }
}

bool IsNullConstant(dd::ClientContext& context, const dd::Expression& expression) {
  const std::optional<dd::Value> constant = Fold(context, expression);
  return constant && constant->IsNull();
}

ExpressionOverChunk::ExpressionOverChunk(const dd::Expression& original) : expression(original.Copy()) {
  dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
      expression, [this](const ColumnReference& column, ExpressionPointer& node) {
        const size_t position = std::ranges::find(columns, column.binding) - columns.begin();
        if (position == columns.size()) {
          columns.push_back(column.binding);
          types.push_back(column.return_type);
        }
        node = dd::make_uniq<dd::BoundReferenceExpression>(column.return_type, position);
      });
}

void SplitConjuncts(ExpressionPointer condition, ExpressionList& conjuncts) {
  if (condition->GetExpressionType() != dd::ExpressionType::CONJUNCTION_AND) {
    conjuncts.push_back(std::move(condition));
    return;
  }
  for (ExpressionPointer& part : condition->Cast<dd::BoundConjunctionExpression>().children) {
    SplitConjuncts(std::move(part), conjuncts);
  }
}

ExpressionPointer AllOf(ExpressionList conjuncts) {
  if (conjuncts.size() <= 1) {
    return conjuncts.empty() ? nullptr : std::move(conjuncts.front());
  }
  auto all = dd::make_uniq<dd::BoundConjunctionExpression>(dd::ExpressionType::CONJUNCTION_AND);
  std::ranges::move(conjuncts, std::back_inserter(all->children));
  return all;
}

ExpressionList CopyAll(const ExpressionList& expressions) {
  ExpressionList copies(expressions.size());
  std::ranges::transform(expressions, copies.begin(), [](const ExpressionPointer& one) { return one->Copy(); });
  return copies;
}

std::optional<dd::Value> Fold(dd::ClientContext& context, const dd::Expression& expression) {
  if (const auto* constant = As<dd::BoundConstantExpression>(expression)) {
    return constant->value;
  }
  dd::Value value;
  if (!expression.IsFoldable() || !dd::ExpressionExecutor::TryEvaluateScalar(context, expression, value)) {
    return std::nullopt;
  }
  return value;
}

bool IsNullWith(const dd::Expression& value, const ColumnTest& is_null) {
  using Test = dd::ExpressionType;
  const Test test = value.GetExpressionType();
  const auto follows = [&is_null](const ExpressionPointer& part) { return IsNullWith(*part, is_null); };
  if (const auto* column = As<ColumnReference>(value)) {
    return is_null(*column);
  }
  if (const auto* cast = As<dd::BoundCastExpression>(value)) {
    return follows(cast->child);
  }
  if (const auto* comparison = As<dd::BoundComparisonExpression>(value)) {
    return test != Test::COMPARE_DISTINCT_FROM && test != Test::COMPARE_NOT_DISTINCT_FROM &&
           (follows(comparison->left) || follows(comparison->right));
  }
  if (const auto* call = As<dd::BoundFunctionExpression>(value)) {
    return call->function.GetNullHandling() == dd::FunctionNullHandling::DEFAULT_NULL_HANDLING &&
           std::ranges::none_of(call->children,
                                [](const ExpressionPointer& part) { return part->return_type.IsNested(); }) &&
           !call->return_type.IsNested() && std::ranges::any_of(call->children, follows);
  }
  if (const auto* conjunction = As<dd::BoundConjunctionExpression>(value)) {
    return std::ranges::all_of(conjunction->children, follows);
  }
  return (test == Test::COMPARE_IN || test == Test::COMPARE_NOT_IN || test == Test::OPERATOR_NOT) &&
         follows(value.Cast<dd::BoundOperatorExpression>().children.front());
}

bool RejectsNulls(const dd::Expression& predicate, const ColumnTest& is_null) {
  const auto rejects = [&is_null](const ExpressionPointer& part) { return RejectsNulls(*part, is_null); };
  switch (predicate.GetExpressionType()) {
    case dd::ExpressionType::CONJUNCTION_AND:
      return std::ranges::any_of(predicate.Cast<dd::BoundConjunctionExpression>().children, rejects);
    case dd::ExpressionType::CONJUNCTION_OR:
      return std::ranges::all_of(predicate.Cast<dd::BoundConjunctionExpression>().children, rejects);
    case dd::ExpressionType::OPERATOR_IS_NOT_NULL:
      return IsNullWith(*predicate.Cast<dd::BoundOperatorExpression>().children.front(), is_null);
    default:
      return IsNullWith(predicate, is_null);
  }
}

bool IsWidening(const dd::LogicalType& from, const dd::LogicalType& to) {
  const ValueType narrow = TypeOf(from);
  const ValueType wide = TypeOf(to);
  if (narrow.kind == TypeKind::kDecimal && wide.kind == TypeKind::kDecimal) {
    return narrow.scale == wide.scale && narrow.precision < wide.precision;
  }
  const bool integers =
      (narrow.kind == TypeKind::kSigned || narrow.kind == TypeKind::kUnsigned) && wide.kind == TypeKind::kSigned;
  return (integers || (narrow.kind == TypeKind::kFloat && wide.kind == TypeKind::kFloat)) && narrow.bits < wide.bits;
}

bool IgnoresRepeats(const dd::BoundAggregateExpression& call) {
  return call.IsDistinct() ||
         call.function.GetDistinctDependent() == dd::AggregateDistinctDependent::NOT_DISTINCT_DEPENDENT;
}

ExpressionPointer MakeColumn(const dd::LogicalType& type, dd::idx_t table, dd::idx_t column) {
  return dd::make_uniq<ColumnReference>(type, dd::ColumnBinding(table, column));
}

ExpressionPointer MakeConstant(dd::Value value) {
  return dd::make_uniq<dd::BoundConstantExpression>(std::move(value));
}

ExpressionPointer MakeComparison(dd::ExpressionType test, ExpressionPointer left, ExpressionPointer right) {
  return dd::make_uniq<dd::BoundComparisonExpression>(test, std::move(left), std::move(right));
}

ExpressionPointer MakeIsNotNull(ExpressionPointer value) {
  auto test =
      dd::make_uniq<dd::BoundOperatorExpression>(dd::ExpressionType::OPERATOR_IS_NOT_NULL, dd::LogicalType::BOOLEAN);
  test->children.push_back(std::move(value));
  return test;
}

ExpressionPointer MakeIf(ExpressionPointer condition, ExpressionPointer value) {
  ExpressionPointer null = MakeConstant(dd::Value(value->return_type));
  return dd::make_uniq<dd::BoundCaseExpression>(std::move(condition), std::move(value), std::move(null));
}

ExpressionPointer MakeCoalesce(ExpressionPointer first, ExpressionPointer second) {
  auto either = dd::make_uniq<dd::BoundOperatorExpression>(dd::ExpressionType::OPERATOR_COALESCE, first->return_type);
  either->children.push_back(std::move(first));
  either->children.push_back(std::move(second));
  return either;
}

ExpressionPointer Reinterpret(ExpressionPointer value, const dd::LogicalType& type) {
  if (value->return_type == type) {
    return value;
  }
  dd::ScalarFunction function("same_digits", {value->return_type}, type,
                              dd::ScalarFunction::UnaryFunction<dd::hugeint_t, dd::hugeint_t, Identity>);
  dd::vector<ExpressionPointer> arguments;
  arguments.push_back(std::move(value));
  return dd::make_uniq<dd::BoundFunctionExpression>(type, std::move(function), std::move(arguments), nullptr);
}

ExpressionPointer MakeSummand(dd::ClientContext& context, ExpressionPointer value) {
  using Type = dd::LogicalType;
  const ValueType type = TypeOf(value->return_type);
  const Type sum = type.kind <= TypeKind::kDecimal ? Type::HUGEINT : Type::DOUBLE;
  const Type wide = type.kind == TypeKind::kDecimal ? Type::DECIMAL(dd::Decimal::MAX_WIDTH_DECIMAL, type.scale) : sum;
  return Reinterpret(dd::BoundCastExpression::AddCastToType(context, std::move(value), wide), sum);
}

ExpressionPointer MakeAggregate(dd::ClientContext& context, const std::string& name,
                                dd::vector<ExpressionPointer> arguments, ExpressionPointer filter) {
  dd::vector<dd::LogicalType> types(arguments.size());
  std::ranges::transform(arguments, types.begin(), [](const ExpressionPointer& one) { return one->return_type; });
  auto& overloads = dd::Catalog::GetSystemCatalog(context)
                        .GetEntry<dd::AggregateFunctionCatalogEntry>(context, DEFAULT_SCHEMA, name)
                        .functions;
  return dd::FunctionBinder(context).BindAggregateFunction(overloads.GetFunctionByArguments(context, types),
                                                           std::move(arguments), std::move(filter));
}

ExpressionPointer MakeCall(dd::ClientContext& context, const std::string& name, ExpressionPointer left,
                           ExpressionPointer right) {
  dd::vector<ExpressionPointer> arguments;
  arguments.push_back(std::move(left));
  arguments.push_back(std::move(right));
  dd::ErrorData error;
  ExpressionPointer call =
      dd::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, name, std::move(arguments), error);
  KYANITE_CHECK(call != nullptr);
  return call;
}

}  // namespace kyanite::sql
