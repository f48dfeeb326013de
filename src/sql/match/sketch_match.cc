#include "sql/match/sketch_match.h"

#include <algorithm>
#include <utility>

#include "measure/registry.h"
#include "sql/functions/equality_text.h"
#include "sql/functions/sketch_aggregates.h"

namespace kyanite::sql {
namespace {

bool TakesDoubles(const measure::StateKind* kind) {
  return kind->input == measure::InputForm::kDouble;
}

bool MakesNoDifference(const dd::BoundCastExpression& cast, const measure::StateKind* kind) {
  const ValueType from = TypeOf(cast.child->return_type);
  const dd::LogicalTypeId to = cast.return_type.id();
  if (kind != &measure::kSetKind && IsWidening(cast.child->return_type, cast.return_type)) {
    return true;
  }
  if (TakesDoubles(kind)) {
    return to == dd::LogicalTypeId::DOUBLE && from.kind <= TypeKind::kFloat;
  }
  return to == dd::LogicalTypeId::VARCHAR && from.kind == TypeKind::kPrinted &&
         !PrintsAmbiguously(cast.child->return_type);
}

/// Without the casts that make no difference to a state of this kind.
const dd::Expression& Uncast(const dd::Expression& value, const measure::StateKind* kind) {
  const dd::Expression* inner = &value;
  while (As<dd::BoundCastExpression>(*inner) != nullptr &&
         MakesNoDifference(inner->Cast<dd::BoundCastExpression>(), kind)) {
    inner = inner->Cast<dd::BoundCastExpression>().child.get();
  }
  return *inner;
}

class SketchMatcher {
 public:
  SketchMatcher(const MatchScope& scope, CellRewriter& cells, const dd::BoundAggregateExpression& call,
                const measure::StateKind* kind)
      : scope_(scope), cells_(cells), call_(call), kind_(kind) {}

  std::optional<std::variant<ExpressionPointer, StoredMeasure>> Match(const measure::Question& question,
                                                                      std::vector<StoredMeasure>& parts) {
    const dd::Expression& value = *call_.children.front();
    const bool has_conditions = kind_->call != measure::CallForm::kPair && call_.children.size() > 1;
    const dd::LogicalTypeId type = call_.return_type.id();
    const bool is_plain =
        !has_conditions &&
        type == (question.function->answer == Storage::kDouble ? dd::LogicalTypeId::DOUBLE : dd::LogicalTypeId::BIGINT);
    if (const std::optional<StateId> state = is_plain ? Find(value, call_.filter.get()) : std::nullopt) {
      return StoredMeasure{.function = question.function,
                           .states = {*state},
                           .type = call_.return_type,
                           .fractions = question.fractions};
    }
    part_number_ = parts.size();
    SplitFilter filter;
    ExpressionList children;
    if (!children.emplace_back(Part(value, call_.filter.get())) && call_.filter) {
      filter = SplitByCells(cells_, *call_.filter);
      children.front() = Part(value, filter.own.get());
    }
    for (size_t child = 1; has_conditions && child < call_.children.size(); ++child) {
      children.push_back(cells_.Rewritten(*call_.children[child]));
    }
    if (!state_ || !std::ranges::all_of(children, [](const ExpressionPointer& child) { return child != nullptr; })) {
      return std::nullopt;
    }
    parts.push_back({.function = &measure::kEncodedFunction, .states = {*state_}, .type = dd::LogicalType::BLOB});
    return MergeSketches(scope_.cube.schema[*state_], question, call_.return_type, std::move(children),
                         std::move(filter.over_cells));
  }

 private:
  [[nodiscard]] bool Same(const dd::Expression& value, const dd::Expression& stored) const {
    return scope_.bound.Same(Uncast(value, kind_), Uncast(stored, kind_));
  }

  [[nodiscard]] std::optional<StateId> Find(const dd::Expression& value, const dd::Expression* filter) const {
    return FindState(scope_, kind_, filter,
                     [&](const BoundSchema::BoundState& stored, const measure::State& /*state*/) {
                       if (kind_->call != measure::CallForm::kPair) {
                         return Same(value, *stored.argument);
                       }
                       const dd::Expression& second = *call_.children[1];
                       return (Same(value, *stored.argument) && Same(second, *stored.partners[0])) ||
                              (Same(second, *stored.argument) && Same(value, *stored.partners[0]));
                     });
  }

  /// A cell's encoded state for the value, or NULL. It is always the same state: two number their values differently.
  ExpressionPointer Part(const dd::Expression& value, const dd::Expression* filter) {
    if (const std::optional<StateId> state = Find(value, filter); state && state_.value_or(*state) == *state) {
      state_ = state;
      return MakeColumn(dd::LogicalType::BLOB, kPartTable, part_number_);
    }
    if (IsNullConstant(scope_.context, value)) {
      return MakeConstant(dd::Value(dd::LogicalType::BLOB));
    }
    const auto* choice = As<dd::BoundCaseExpression>(Uncast(value, kind_));
    if (choice == nullptr) {
      return nullptr;
    }
    const auto& checks = choice->case_checks;
    if (ExpressionPointer by_cell =
            ChooseByCell(cells_, *choice, [&](const dd::Expression& branch) { return Part(branch, filter); })) {
      return by_cell;
    }
    if (filter != nullptr || checks.size() != 1 || !IsNullConstant(scope_.context, *choice->else_expr)) {
      return nullptr;
    }
    ExpressionPointer part = Part(*checks[0].then_expr, checks[0].when_expr.get());
    if (SplitFilter split = SplitByCells(cells_, *checks[0].when_expr); !part && split.over_cells) {
      part = Part(*checks[0].then_expr, split.own.get());
      return part ? MakeIf(std::move(split.over_cells), std::move(part)) : nullptr;
    }
    return part;
  }

  const MatchScope& scope_;
  CellRewriter& cells_;
  const dd::BoundAggregateExpression& call_;
  const measure::StateKind* kind_;
  std::optional<StateId> state_;
  size_t part_number_ = 0;
};

/// Nothing if the call is an exact one that only a sketch could answer, and the model does not allow that.
std::optional<SketchCall> AllowedCall(const MatchScope& scope, const dd::BoundAggregateExpression& call) {
  std::optional<SketchCall> asked = AsSketchCall(call);
  const bool needs_sketch =
      asked && measure::StateKindsOf(asked->question.function).front() == &measure::kQuantilesKind;
  return needs_sketch && asked->is_exact && !scope.may_approximate ? std::nullopt : asked;
}

}  // namespace

std::optional<SketchMatch> MatchSketch(const MatchScope& scope, CellRewriter& cells,
                                       const dd::BoundAggregateExpression& call, std::vector<StoredMeasure>& parts) {
  const std::optional<SketchCall> asked = AllowedCall(scope, call);
  if (!asked) {
    return std::nullopt;
  }
  const measure::MeasureFunction* function = asked->question.function;
  std::vector<const measure::StateKind*> kinds = measure::StateKindsOf(function);
  if (function == &measure::kApproxCountDistinctFunction) {
    kinds.push_back(&measure::kBitmapKind);
  } else if (function == &measure::kCountDistinctFunction && scope.may_approximate && call.children.size() == 1) {
    kinds.push_back(&measure::kHyperLogLogKind);
  }
  for (const measure::StateKind* kind : kinds) {
    if (auto output = SketchMatcher(scope, cells, call, kind).Match(asked->question, parts)) {
      return SketchMatch{*std::move(output),
                         asked->is_exact && (kind == &measure::kHyperLogLogKind || kind == &measure::kQuantilesKind)};
    }
  }
  return std::nullopt;
}

dd::unique_ptr<dd::BoundAggregateExpression> SketchThatWouldServe(const MatchScope& scope, CellRewriter& cells,
                                                                  const dd::BoundAggregateExpression& call) {
  const std::optional<SketchCall> asked = AllowedCall(scope, call);
  if (!asked) {
    return nullptr;
  }
  const measure::MeasureFunction* function = asked->question.function;
  const measure::StateKind* kind = measure::StateKindsOf(function).front();
  dd::vector<ExpressionPointer> arguments;
  for (size_t child = 0; child < (kind->call == measure::CallForm::kPair ? 2 : 1); ++child) {
    arguments.push_back(Uncast(*call.children[child], kind).Copy());
  }
  const auto* row = As<dd::BoundFunctionExpression>(*arguments.front());
  const bool counts_rows = row != nullptr && row->function.name == "row" && kind->call == measure::CallForm::kCounted;
  if (!counts_rows && !measure::CanStore(function, TypeOf(arguments.front()->return_type))) {
    return nullptr;
  }
  dd::AggregateFunction named = call.function;
  named.name = function->name();
  return dd::make_uniq<dd::BoundAggregateExpression>(
      std::move(named), std::move(arguments), call.filter ? SplitByCells(cells, *call.filter).own : nullptr, nullptr,
      kind == &measure::kBitmapKind ? dd::AggregateType::DISTINCT : dd::AggregateType::NON_DISTINCT);
}

std::vector<std::optional<StoredMeasure>> MatchTopList(const MatchScope& scope) {
  const ExpressionList& outputs = scope.star.outputs;
  const auto& sum = outputs.back()->Cast<dd::BoundAggregateExpression>();
  // Under a filter, a count is 0 where a sum of ones is NULL.
  const bool counts = FunctionOf(sum) == &measure::kCountFunction && sum.children.empty() && !sum.filter;
  if (FunctionOf(sum) != &measure::kSumFunction && !counts) {
    return {};
  }
  const auto sums = [&](const dd::Expression& stored) {
    return counts
               ? stored.return_type.IsIntegral() && Fold(scope.context, stored).value_or(dd::Value()).ToString() == "1"
               : scope.bound.Same(Unwidened(*sum.children[0]), stored);
  };
  const auto position_of = [&](const ExpressionPointer& key) {
    return std::ranges::find_if(outputs, [&](const auto& group) { return scope.bound.Same(*group, *key); }) -
           outputs.begin();
  };
  const auto is_grouped = [&](const ExpressionPointer& key) { return position_of(key) != std::ssize(outputs); };
  const std::optional<StateId> state =
      FindState(scope, &measure::kTopListKind, sum.filter.get(),
                [&](const BoundSchema::BoundState& stored, const measure::State& /*state*/) {
                  return sums(*stored.argument) && std::ranges::all_of(stored.partners, is_grouped);
                });
  std::vector<std::optional<StoredMeasure>> columns(state ? outputs.size() : 0);
  for (size_t field = 0; state && field < scope.cube.schema[*state].arity(); ++field) {
    const size_t output =
        field == 0 ? outputs.size() - 1 : position_of(scope.bound.states[Position(*state)].partners[field - 1]);
    columns[output] = {
        .function = &measure::kTopNFunction, .states = {*state}, .type = outputs[output]->return_type, .field = field};
  }
  return columns;
}

}  // namespace kyanite::sql
