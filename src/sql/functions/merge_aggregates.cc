#include "sql/functions/merge_aggregates.h"

#include <duckdb/function/aggregate_function.hpp>

#include <utility>

#include "measure/finish.h"
#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

/// Unlike sum, it is a BIGINT, and 0 for no rows.
struct MergeCounts {
  template <typename State>
  static void Initialize(State& count) {
    count = 0;
  }
  template <typename Input, typename State, typename Self>
  static void Operation(State& count, const Input& part, dd::AggregateUnaryInput& /*input*/) {
    count += part;
  }
  template <typename Input, typename State, typename Self>
  static void ConstantOperation(State& count, const Input& part, dd::AggregateUnaryInput& /*input*/, dd::idx_t rows) {
    count += part * static_cast<int64_t>(rows);
  }
  template <typename State, typename Self>
  static void Combine(const State& source, State& target, dd::AggregateInputData& /*input*/) {
    target += source;
  }
  template <typename Result, typename State>
  static void Finalize(State& count, Result& result, dd::AggregateFinalizeData& /*output*/) {
    result = count;
  }
  static bool IgnoreNull() { return true; }
};

struct AveragedType final : dd::FunctionData {
  explicit AveragedType(ValueType averaged) : type(std::move(averaged)) {}

  [[nodiscard]] dd::unique_ptr<FunctionData> Copy() const override { return dd::make_uniq<AveragedType>(type); }
  [[nodiscard]] bool Equals(const FunctionData& other) const override {
    return type.name == other.Cast<AveragedType>().type.name;
  }

  ValueType type;
};

template <typename Sum>
struct AverageState {
  Sum sum;
  int64_t count;
};

struct MergeAverages {
  template <typename State>
  static void Initialize(State& state) {
    state = {0, 0};
  }
  template <typename Sum, typename Count, typename State, typename Self>
  static void Operation(State& state, const Sum& sum, const Count& count, dd::AggregateBinaryInput& /*input*/) {
    state = {state.sum + sum, state.count + count};
  }
  template <typename State, typename Self>
  static void Combine(const State& source, State& target, dd::AggregateInputData& /*input*/) {
    target = {target.sum + source.sum, target.count + source.count};
  }
  template <typename Result, typename State>
  static void Finalize(State& state, Result& result, dd::AggregateFinalizeData& output) {
    if (state.count == 0) {
      output.ReturnNull();
    } else if constexpr (std::is_same_v<decltype(state.sum), double>) {
      result = state.sum / static_cast<double>(state.count);
    } else {
      result = measure::Average(std::bit_cast<Int128>(state.sum), state.count,
                                output.input.bind_data->Cast<AveragedType>().type);
    }
  }
  static bool IgnoreNull() { return true; }
};

template <typename Sum>
dd::AggregateFunction AverageOf(const dd::LogicalType& sum) {
  return dd::AggregateFunction::BinaryAggregate<AverageState<Sum>, Sum, int64_t, double, MergeAverages>(
      sum, dd::LogicalType::BIGINT, dd::LogicalType::DOUBLE);
}

ExpressionPointer CallOwn(const char* name, dd::AggregateFunction function, dd::vector<ExpressionPointer> parts,
                          ExpressionPointer filter, dd::unique_ptr<dd::FunctionData> data) {
  function.name = name;
  return dd::make_uniq<dd::BoundAggregateExpression>(std::move(function), std::move(parts), std::move(filter),
                                                     std::move(data), dd::AggregateType::NON_DISTINCT);
}

}  // namespace

ExpressionPointer MergeParts(dd::ClientContext& context, const measure::MeasureFunction* function,
                             const ValueType& argument, dd::vector<ExpressionPointer> parts, ExpressionPointer filter) {
  const dd::LogicalType type = parts.front()->return_type;
  if (function == &measure::kCountFunction) {
    auto merge = dd::AggregateFunction::UnaryAggregate<int64_t, int64_t, int64_t, MergeCounts>(type, type);
    merge.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
    return CallOwn("merge_counts", std::move(merge), std::move(parts), std::move(filter), nullptr);
  }
  if (function == &measure::kAverageFunction) {
    return CallOwn("merge_averages",
                   argument.kind == TypeKind::kFloat ? AverageOf<double>(type) : AverageOf<dd::hugeint_t>(type),
                   std::move(parts), std::move(filter), dd::make_uniq<AveragedType>(argument));
  }
  const char* name = function == &measure::kSumFunction ? "sum" : function == &measure::kMinFunction ? "min" : "max";
  return MakeAggregate(context, name, std::move(parts), std::move(filter));
}

}  // namespace kyanite::sql
