#include "sql/functions/weighted_quantile.h"

#include <duckdb/common/operator/comparison_operators.hpp>
#include <duckdb/common/operator/interpolate.hpp>
#include <duckdb/common/types/decimal.hpp>
#include <duckdb/function/aggregate_function.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "measure/registry.h"
#include "sql/functions/sketch_aggregates.h"

namespace kyanite::sql {
namespace {

using Type = dd::LogicalType;

struct Quantile final : dd::FunctionData {
  Quantile(dd::Value written, bool discrete) : fraction(std::move(written)), is_discrete(discrete) {}

  [[nodiscard]] dd::unique_ptr<FunctionData> Copy() const override {
    return dd::make_uniq<Quantile>(fraction, is_discrete);
  }
  [[nodiscard]] bool Equals(const FunctionData& other) const override {
    const auto& own = other.Cast<Quantile>();
    return fraction.type() == own.fraction.type() && fraction == own.fraction && is_discrete == own.is_discrete;
  }

  /// Among so many sorted values, from 0. DuckDB rounds nothing where the fraction is a decimal.
  [[nodiscard]] double Rank(int64_t count) const {
    const auto share = fraction.GetValue<double>();
    const auto all = static_cast<double>(count);
    if (!is_discrete) {
      return (all - 1) * share;
    }
    double above = std::floor(all - (all * share));
    if (fraction.type().id() == dd::LogicalTypeId::DECIMAL) {
      const dd::hugeint_t one = dd::Hugeint::POWERS_OF_TEN[dd::DecimalType::GetScale(fraction.type())];
      above = dd::Hugeint::Cast<double>((one - dd::IntegralValue::Get(fraction)) * count / one);
    }
    return std::max(1.0, all - above) - 1;
  }

  dd::Value fraction;
  bool is_discrete;
};

template <typename Value>
struct Weighted {
  std::vector<std::pair<Value, int64_t>> values;
};

struct WeightedQuantile {
  template <typename State>
  static void Initialize(State& state) {
    std::construct_at(&state);
  }
  template <typename State>
  static void Destroy(State& state, dd::AggregateInputData& /*input*/) {
    std::destroy_at(&state);
  }
  template <typename Value, typename Weight, typename State, typename Self>
  static void Operation(State& state, const Value& value, const Weight& weight, dd::AggregateBinaryInput& /*input*/) {
    state.values.emplace_back(value, weight);
  }
  template <typename State, typename Self>
  static void Combine(const State& source, State& target, dd::AggregateInputData& /*input*/) {
    target.values.insert(target.values.end(), source.values.begin(), source.values.end());
  }
  template <typename Result, typename State>
  static void Finalize(State& state, Result& result, dd::AggregateFinalizeData& output) {
    auto values = state.values;
    std::ranges::sort(
        values, [](const auto& one, const auto& other) { return dd::LessThan::Operation(one.first, other.first); });
    int64_t count = 0;
    for (auto& [value, weight] : values) {
      weight = count += weight;
    }
    if (count == 0) {
      output.ReturnNull();
      return;
    }
    const auto value_at = [&values](double rank) {
      return std::ranges::partition_point(values, [rank](const auto& one) { return one.second <= rank; })->first;
    };
    const double rank = output.input.bind_data->Cast<Quantile>().Rank(count);
    const double below = std::floor(rank);
    const auto low = value_at(below);
    result = rank == below ? low : dd::InterpolateOperator::Operation(low, rank - below, value_at(below + 1));
  }
  static bool IgnoreNull() { return true; }
};

template <typename Value>
dd::AggregateFunction QuantileOf(const Type& type) {
  using State = Weighted<Value>;
  auto function = dd::AggregateFunction::BinaryAggregate<State, Value, int64_t, Value, WeightedQuantile,
                                                         dd::AggregateDestructorType::LEGACY>(type, Type::BIGINT, type);
  function.name = "weighted_quantile";
  function.destructor = dd::AggregateFunction::StateDestroy<State, WeightedQuantile>;
  return function;
}

std::optional<dd::AggregateFunction> QuantileFor(const Type& result) {
  switch (result.InternalType()) {
    case dd::PhysicalType::INT8:
      return QuantileOf<int8_t>(result);
    case dd::PhysicalType::INT16:
      return QuantileOf<int16_t>(result);
    case dd::PhysicalType::INT32:
      return QuantileOf<int32_t>(result);
    case dd::PhysicalType::INT64:
      return QuantileOf<int64_t>(result);
    case dd::PhysicalType::DOUBLE:
      return QuantileOf<double>(result);
    default:
      return std::nullopt;
  }
}

}  // namespace

ExpressionPointer MakeWeightedQuantile(dd::ClientContext& context, const dd::BoundAggregateExpression& call,
                                       ExpressionPointer value, ExpressionPointer weight, ExpressionPointer filter) {
  const std::optional<SketchCall> asked = AsSketchCall(call);
  const std::optional<dd::AggregateFunction> function = QuantileFor(call.return_type);
  if (!asked || !asked->is_exact || !asked->fraction.type().IsNumeric() || call.order_bys || !function ||
      !call.return_type.IsNumeric()) {
    return nullptr;
  }
  constexpr uint8_t kMostDigits = 18;  // Its product with any count has to fit 128 bits.
  if (TypeOf(asked->fraction.type()).scale > kMostDigits) {
    return nullptr;
  }
  dd::vector<ExpressionPointer> arguments;
  arguments.push_back(dd::BoundCastExpression::AddCastToType(context, std::move(value), call.return_type));
  arguments.push_back(std::move(weight));
  const bool is_discrete = asked->question.function == &measure::kDiscretePercentileFunction;
  return dd::make_uniq<dd::BoundAggregateExpression>(*function, std::move(arguments), std::move(filter),
                                                     dd::make_uniq<Quantile>(asked->fraction, is_discrete),
                                                     dd::AggregateType::NON_DISTINCT);
}

}  // namespace kyanite::sql
