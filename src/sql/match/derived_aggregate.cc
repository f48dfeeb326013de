#include "sql/match/derived_aggregate.h"

#include <duckdb/common/types/decimal.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "sql/functions/merge_aggregates.h"
#include "sql/functions/weighted_quantile.h"

// A part is a cell's share of an aggregate: its rows' count, sum, minimum or maximum of a value. Exact sums are
// unscaled HUGEINTs, whatever the value's type. A part is NULL where no row has a value; a count may then also be 0.

namespace kyanite::sql {
namespace {

using Type = dd::LogicalType;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

bool IsExact(const ValueType& type) {
  return type.kind <= TypeKind::kDecimal;
}

/// No unscaled value of the type is further from zero.
double Limit(const ValueType& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return 1;
    case TypeKind::kSigned:
      return std::ldexp(1, type.bits - 1);
    case TypeKind::kUnsigned:
      return std::ldexp(1, type.bits);
    case TypeKind::kDecimal:
      return std::pow(10, type.precision);
    default:
      return kUnbounded;
  }
}

/// Whether a result of this magnitude surely fits. The margin covers the rounding of the magnitude itself.
bool Fits(double magnitude, const ValueType& type) {
  constexpr double kMargin = 1.001;
  return type.name == "DOUBLE" ? magnitude < 1e280
                               : (type.kind == TypeKind::kSigned || type.kind == TypeKind::kDecimal) &&
                                     magnitude * kMargin + 1 < Limit(type);
}

/// A value worked out from a row's `operand`, and for all but casts and negation, from a cell's `other`.
struct Arithmetic {
  enum class Kind : uint8_t { kCast, kNegate, kAdd, kSubtract, kSubtractFrom, kMultiply, kDivide };

  Kind kind;
  const dd::Expression* operand;
  const dd::Expression* other = nullptr;
  bool pairs_rows = false;  ///< `other` is a row's too, and neither is ever NULL.
};

/// The value and its stand-in, of coalesce(value, stand_in) or of a CASE that says the same. Else two nulls.
std::pair<const dd::Expression*, const dd::Expression*> AsNullReplacement(const dd::Expression& value) {
  using Test = dd::ExpressionType;
  if (value.GetExpressionType() == Test::OPERATOR_COALESCE) {
    const auto& children = value.Cast<dd::BoundOperatorExpression>().children;
    if (children.size() == 2) {
      return {children[0].get(), children[1].get()};
    }
  }
  const auto* choice = As<dd::BoundCaseExpression>(value);
  if (choice == nullptr || choice->case_checks.size() != 1) {
    return {};
  }
  const auto& [condition, then] = choice->case_checks.front();
  const bool if_null = condition->GetExpressionType() == Test::OPERATOR_IS_NULL;
  if (!if_null && condition->GetExpressionType() != Test::OPERATOR_IS_NOT_NULL) {
    return {};
  }
  const dd::Expression* kept = (if_null ? choice->else_expr : then).get();
  const auto* cast = As<dd::BoundCastExpression>(*kept);
  const dd::Expression& tested = *condition->Cast<dd::BoundOperatorExpression>().children[0];
  if (!tested.Equals(*kept) && (cast == nullptr || cast->try_cast || !tested.Equals(*cast->child))) {
    return {};
  }
  return {kept, (if_null ? then : choice->else_expr).get()};
}

class AggregateDeriver {
 public:
  AggregateDeriver(const MatchScope& scope, CellRewriter& cells, std::vector<StoredMeasure>& parts)
      : scope_(scope), cells_(cells), parts_(parts) {}

  ExpressionPointer Derive(const measure::MeasureFunction* function, const dd::BoundAggregateExpression& call) {
    if (ExpressionPointer whole = Merge(function, call, call.filter.get(), nullptr); whole || !call.filter) {
      return whole;
    }
    SplitFilter filter = SplitByCells(cells_, *call.filter);
    return Merge(function, call, filter.own.get(), std::move(filter.over_cells));
  }

  /// Of a value that is the same in all of a cell's rows.
  ExpressionPointer DeriveQuantile(const dd::BoundAggregateExpression& call) {
    ExpressionPointer value = call.children.size() == 1 ? cells_.Rewritten(*call.children.front()) : nullptr;
    SplitFilter filter = value && call.filter ? SplitByCells(cells_, *call.filter) : SplitFilter();
    ExpressionPointer rows = value ? Rows(filter.own.get()) : nullptr;
    return rows ? MakeWeightedQuantile(scope_.context, call, std::move(value), std::move(rows),
                                       std::move(filter.over_cells))
                : nullptr;
  }

 private:
  ExpressionPointer Merge(const measure::MeasureFunction* function, const dd::BoundAggregateExpression& call,
                          const dd::Expression* filter, ExpressionPointer cell_filter) {
    const dd::Expression* value = call.children.empty() ? nullptr : call.children[0].get();
    const ValueType type = value != nullptr ? TypeOf(value->return_type) : ValueType();
    dd::vector<ExpressionPointer> parts;
    if (function == &measure::kAverageFunction) {
      parts.push_back(Part(&measure::kSumFunction, *value, filter));
    }
    parts.push_back(
        value == nullptr
            ? Rows(filter)
            : Part(function == &measure::kAverageFunction ? &measure::kCountFunction : function, *value, filter));
    if (!std::ranges::all_of(parts, [](const ExpressionPointer& part) { return part != nullptr; })) {
      return nullptr;
    }
    if (function == &measure::kSumFunction) {
      parts[0] = Reinterpret(std::move(parts[0]), call.return_type);
    }
    ExpressionPointer merged = MergeParts(scope_.context, function, type, std::move(parts), std::move(cell_filter));
    return merged->return_type == call.return_type ? std::move(merged) : nullptr;
  }

  ExpressionPointer Stored(const measure::MeasureFunction* function, const dd::Expression* value,
                           const dd::Expression* filter) {
    std::optional<StoredMeasure> measure = FindStored(scope_, function, value, filter);
    if (!measure) {
      return nullptr;
    }
    measure->type = function == &measure::kCountFunction ? Type::BIGINT
                    : function == &measure::kSumFunction ? SumType(*value)
                                                         : value->return_type;
    parts_.push_back(*std::move(measure));
    return MakeColumn(parts_.back().type, kPartTable, parts_.size() - 1);
  }

  ExpressionPointer Rows(const dd::Expression* filter) { return Stored(&measure::kCountFunction, nullptr, filter); }

  /// Null if it does not follow from what is stored.
  ExpressionPointer Part(const measure::MeasureFunction* function, const dd::Expression& value,
                         const dd::Expression* filter) {
    if (ExpressionPointer stored = Stored(function, &value, filter)) {
      return stored;
    }
    if (cells_.Rewritten(value)) {
      return Repeated(function, value, Rows(filter));
    }
    if (const auto [first, stand_in] = AsNullReplacement(value); first != nullptr) {
      return Either(function, Part(function, *first, filter), Part(&measure::kCountFunction, *first, filter), *stand_in,
                    filter);
    }
    if (const auto* choice = As<dd::BoundCaseExpression>(value)) {
      ExpressionPointer by_cell = ChooseByCell(
          cells_, *choice, [&](const dd::Expression& branch) { return Branch(function, branch, *choice, filter); });
      return by_cell || filter != nullptr ? std::move(by_cell) : ChosenByStoredFilter(function, *choice);
    }
    const std::optional<Arithmetic> step = AsArithmetic(value);
    const double magnitude = step ? Magnitude(value, filter) : kUnbounded;
    if (!Fits(magnitude, TypeOf(value.return_type)) || !SumFits(magnitude, value)) {
      return nullptr;
    }
    return function == &measure::kSumFunction ? SumOf(*step, value, filter)
                                              : CountOrExtremeOf(function, *step, value, filter);
  }

  /// The part of a value that is the same in all of a cell's `rows`.
  ExpressionPointer Repeated(const measure::MeasureFunction* function, const dd::Expression& value,
                             ExpressionPointer rows) {
    if (!rows) {
      return nullptr;
    }
    ExpressionPointer has_rows =
        MakeComparison(dd::ExpressionType::COMPARE_GREATERTHAN, rows->Copy(), MakeConstant(dd::Value::BIGINT(0)));
    ExpressionPointer part =
        function == &measure::kCountFunction ? MakeIf(MakeIsNotNull(cells_.Rewritten(value)), std::move(rows))
        : function == &measure::kSumFunction ? Call("*", Summand(value), Cast(std::move(rows), SumType(value)))
                                             : cells_.Rewritten(value);
    return MakeIf(std::move(has_rows), std::move(part));
  }

  ExpressionPointer Branch(const measure::MeasureFunction* function, const dd::Expression& value,
                           const dd::Expression& choice, const dd::Expression* filter) {
    if (!IsNull(value)) {
      return Part(function, value, filter);
    }
    return MakeConstant(dd::Value(function == &measure::kCountFunction ? Type::BIGINT
                                  : function == &measure::kSumFunction ? SumType(choice)
                                                                       : choice.return_type));
  }

  /// CASE WHEN a measure's own filter, and perhaps more over dimensions, THEN its argument, ELSE something over
  /// dimensions.
  ExpressionPointer ChosenByStoredFilter(const measure::MeasureFunction* function,
                                         const dd::BoundCaseExpression& choice) {
    if (choice.case_checks.size() != 1) {
      return nullptr;
    }
    const auto part_under = [&](const dd::Expression* filter) {
      ExpressionPointer passed = Part(function, *choice.case_checks.front().then_expr, filter);
      return !passed || IsNull(*choice.else_expr)
                 ? std::move(passed)
                 : Either(function, std::move(passed), Rows(filter), *choice.else_expr, nullptr);
    };
    const dd::Expression& condition = *choice.case_checks.front().when_expr;
    if (ExpressionPointer whole = part_under(&condition)) {
      return whole;
    }
    SplitFilter split = SplitByCells(cells_, condition);
    ExpressionPointer inside = split.over_cells ? part_under(split.own.get()) : nullptr;
    ExpressionPointer outside = inside ? Branch(function, *choice.else_expr, choice, nullptr) : nullptr;
    return outside ? dd::make_uniq<dd::BoundCaseExpression>(std::move(split.over_cells), std::move(inside),
                                                            std::move(outside))
                   : nullptr;
  }

  /// The part of a value that has the part `passed` in `passed_rows` of a cell's rows, and is `other` in the rest.
  ExpressionPointer Either(const measure::MeasureFunction* function, ExpressionPointer passed,
                           ExpressionPointer passed_rows, const dd::Expression& other, const dd::Expression* filter) {
    ExpressionPointer rows = Rows(filter);
    if (!passed || !passed_rows || !rows ||
        (function != &measure::kSumFunction && function != &measure::kCountFunction) || !cells_.Rewritten(other)) {
      return nullptr;
    }
    ExpressionPointer rest =
        Repeated(function, other,
                 Call("-", std::move(rows), MakeCoalesce(std::move(passed_rows), MakeConstant(dd::Value::BIGINT(0)))));
    ExpressionPointer both = Call("+", passed->Copy(), rest->Copy());
    return MakeCoalesce(std::move(both), MakeCoalesce(std::move(passed), std::move(rest)));
  }

  /// Only steps that round nothing, unless their result is a DOUBLE, whose sums are rounded in any case.
  std::optional<Arithmetic> AsArithmetic(const dd::Expression& value) {
    using Kind = Arithmetic::Kind;
    const ValueType type = TypeOf(value.return_type);
    if (const auto* cast = As<dd::BoundCastExpression>(value)) {
      const ValueType from = TypeOf(cast->child->return_type);
      const bool keeps_digits = type.name == "DOUBLE" ? from.kind <= TypeKind::kFloat
                                                      : IsExact(from) && type.kind != TypeKind::kBoolean &&
                                                            IsExact(type) && from.scale <= type.scale;
      return keeps_digits ? std::optional(Arithmetic{Kind::kCast, cast->child.get()}) : std::nullopt;
    }
    const auto* call = As<dd::BoundFunctionExpression>(value);
    const auto is_alike = [&type](const ExpressionPointer& child) {
      const ValueType operand = TypeOf(child->return_type);
      return IsExact(type) ? IsExact(operand) : operand.name == "DOUBLE" && type.name == "DOUBLE";
    };
    if (call == nullptr || call->children.empty() || call->children.size() > 2 ||
        !std::ranges::all_of(call->children, is_alike)) {
      return std::nullopt;
    }
    const std::string& name = call->function.name;
    if (call->children.size() == 1) {
      return name == "-" ? std::optional(Arithmetic{Kind::kNegate, call->children[0].get()}) : std::nullopt;
    }
    const bool flipped = !cells_.Rewritten(*call->children[1]);
    const dd::Expression* operand = call->children[flipped ? 1 : 0].get();
    const dd::Expression* other = call->children[flipped ? 0 : 1].get();
    const int operand_scale = TypeOf(operand->return_type).scale;
    const int other_scale = TypeOf(other->return_type).scale;
    if (flipped && !cells_.Rewritten(*other)) {
      // The difference of two sums of floating-point numbers may have lost all the digits that matter.
      const bool pairs = (name == "+" || name == "-") && IsExact(type) && operand_scale == type.scale &&
                         other_scale == type.scale && HasNoNulls(value);
      return pairs ? std::optional(Arithmetic{name == "+" ? Kind::kAdd : Kind::kSubtract, other, operand, true})
                   : std::nullopt;
    }
    if (name == "*" && operand_scale + other_scale == type.scale) {
      return Arithmetic{Kind::kMultiply, operand, other};
    }
    if ((name == "+" || name == "-") && operand_scale == type.scale && other_scale == type.scale) {
      return Arithmetic{name == "+" ? Kind::kAdd : flipped ? Kind::kSubtractFrom : Kind::kSubtract, operand, other};
    }
    const bool divides = name == "/" && !flipped && !IsExact(type) && other->IsFoldable();
    return divides ? std::optional(Arithmetic{Kind::kDivide, operand, other}) : std::nullopt;
  }

  /// Of a measure, or a sum or difference of measures.
  [[nodiscard]] bool HasNoNulls(const dd::Expression& value) const {
    if (const auto count = FindStored(scope_, &measure::kCountFunction, &value, nullptr);
        count && !count->states.empty()) {
      return scope_.cube.IsAlwaysZero(count->states.front());
    }
    if (const auto* cast = As<dd::BoundCastExpression>(value)) {
      return !cast->try_cast && HasNoNulls(*cast->child);
    }
    const auto* call = As<dd::BoundFunctionExpression>(value);
    return call != nullptr && (call->function.name == "+" || call->function.name == "-") &&
           std::ranges::all_of(call->children, [this](const ExpressionPointer& part) { return HasNoNulls(*part); });
  }

  ExpressionPointer SumOf(const Arithmetic& step, const dd::Expression& value, const dd::Expression* filter) {
    using Kind = Arithmetic::Kind;
    ExpressionPointer sum = Part(&measure::kSumFunction, *step.operand, filter);
    if (!sum) {
      return nullptr;
    }
    const Type type = SumType(value);
    const auto power_of_ten = [&](int digits) {
      return Cast(MakeConstant(dd::Value::HUGEINT(dd::Hugeint::POWERS_OF_TEN[digits])), type);
    };
    if (step.kind == Kind::kCast) {
      const int digits = TypeOf(value.return_type).scale - TypeOf(step.operand->return_type).scale;
      return Call(digits < 0 ? "/" : "*", Cast(std::move(sum), type), power_of_ten(std::abs(digits)));
    }
    if (step.kind == Kind::kNegate) {
      return Call("*", std::move(sum), Cast(MakeConstant(dd::Value::INTEGER(-1)), type));
    }
    if (step.kind == Kind::kMultiply || step.kind == Kind::kDivide) {
      return Call(step.kind == Kind::kMultiply ? "*" : "/", std::move(sum), Summand(*step.other));
    }
    if (step.pairs_rows) {
      ExpressionPointer other = Part(&measure::kSumFunction, *step.other, filter);
      return other ? Call(step.kind == Kind::kAdd ? "+" : "-", std::move(sum), std::move(other)) : nullptr;
    }
    ExpressionPointer count = Part(&measure::kCountFunction, *step.operand, filter);
    if (!count) {
      return nullptr;
    }
    ExpressionPointer term = Call("*", Summand(*step.other), Cast(std::move(count), type));
    return step.kind == Kind::kSubtractFrom
               ? Call("-", std::move(term), std::move(sum))
               : Call(step.kind == Kind::kAdd ? "+" : "-", std::move(sum), std::move(term));
  }

  ExpressionPointer CountOrExtremeOf(const measure::MeasureFunction* function, const Arithmetic& step,
                                     const dd::Expression& value, const dd::Expression* filter) {
    if (function != &measure::kCountFunction && step.kind != Arithmetic::Kind::kCast) {
      return nullptr;
    }
    ExpressionPointer part = Part(function, *step.operand, filter);
    if (!part || function != &measure::kCountFunction) {
      return part ? Cast(std::move(part), value.return_type) : nullptr;
    }
    return step.other == nullptr || step.pairs_rows
               ? std::move(part)
               : MakeIf(MakeIsNotNull(cells_.Rewritten(*step.other)), std::move(part));
  }

  /// No row's value, unscaled, is further from zero. For arithmetic this holds even if the result's type is too small.
  double Magnitude(const dd::Expression& value, const dd::Expression* filter) {
    using Kind = Arithmetic::Kind;
    const ValueType type = TypeOf(value.return_type);
    if (const std::optional<dd::Value> constant = Fold(scope_.context, value)) {
      const double number = constant->IsNull() ? 0 : constant->GetValue<double>();
      return std::isfinite(number) ? std::abs(number) * std::pow(10, type.scale) : kUnbounded;
    }
    if (const std::optional<StoredMeasure> sum = FindStored(scope_, &measure::kSumFunction, &value, filter)) {
      return scope_.cube.magnitudes[Position(sum->states.back())];
    }
    if (const auto* choice = As<dd::BoundCaseExpression>(value)) {
      double largest = Magnitude(*choice->else_expr, filter);
      for (const auto& check : choice->case_checks) {
        largest = std::max(largest, Magnitude(*check.then_expr, filter));
      }
      return largest;
    }
    const std::optional<Arithmetic> step = AsArithmetic(value);
    if (!step) {
      const std::optional<DimensionId> dimension = IsExact(type) ? scope_.bound.FindDimension(value) : std::nullopt;
      return (dimension ? scope_.cube.Magnitude(*dimension) : std::nullopt).value_or(Limit(type));
    }
    const double operand = Magnitude(*step->operand, filter);
    if (step->other == nullptr) {
      return operand * std::pow(10, type.scale - TypeOf(step->operand->return_type).scale);
    }
    const double other = Magnitude(*step->other, filter);
    if (std::isinf(operand) || std::isinf(other) || (step->kind == Kind::kDivide && other == 0)) {
      return kUnbounded;
    }
    // The operand's own sum is taken first, so a small factor does not help.
    return step->kind == Kind::kMultiply ? operand * std::max(other, 1.0)
           : step->kind == Kind::kDivide ? operand / std::min(other, 1.0)
                                         : operand + other;
  }

  [[nodiscard]] bool SumFits(double magnitude, const dd::Expression& value) const {
    constexpr double kLargestExactSum = 1e38;
    return !IsExact(TypeOf(value.return_type)) ||
           magnitude * static_cast<double>(scope_.cube.fact_rows) < kLargestExactSum;
  }

  [[nodiscard]] bool IsNull(const dd::Expression& value) const { return IsNullConstant(scope_.context, value); }

  static Type SumType(const dd::Expression& value) {
    return IsExact(TypeOf(value.return_type)) ? Type::HUGEINT : Type::DOUBLE;
  }

  /// A cell's value in the type of its sums.
  ExpressionPointer Summand(const dd::Expression& value) {
    return MakeSummand(scope_.context, cells_.Rewritten(value));
  }

  [[nodiscard]] ExpressionPointer Cast(ExpressionPointer value, const Type& type) const {
    return dd::BoundCastExpression::AddCastToType(scope_.context, std::move(value), type);
  }

  [[nodiscard]] ExpressionPointer Call(const std::string& name, ExpressionPointer left, ExpressionPointer right) const {
    const Type type = left->return_type;  // A call with a constant NULL is bound as a NULL of no type.
    return Cast(MakeCall(scope_.context, name, std::move(left), std::move(right)), type);
  }

  const MatchScope& scope_;
  CellRewriter& cells_;
  std::vector<StoredMeasure>& parts_;
};

}  // namespace

ExpressionPointer DeriveAggregate(const MatchScope& scope, CellRewriter& cells,
                                  const dd::BoundAggregateExpression& call, std::vector<StoredMeasure>& parts) {
  const bool counts_truths =
      (call.function.name == "count_if" || call.function.name == "countif") && !call.IsDistinct();
  const measure::MeasureFunction* function = counts_truths ? &measure::kSumFunction : FunctionOf(call);
  AggregateDeriver deriver(scope, cells, parts);
  return function ? deriver.Derive(function, call) : deriver.DeriveQuantile(call);
}

}  // namespace kyanite::sql
