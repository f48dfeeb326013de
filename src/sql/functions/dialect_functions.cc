#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include <utility>

#include "sql/duckdb/expressions.h"
#include "sql/duckdb/extensions.h"
#include "sql/duckdb/internal.h"

// The parts of Kylin's SQL that depend on types. All but kylin_divisor become DuckDB's own expressions as they are
// bound, and add nothing where the types need nothing, so a query still matches a model's dimensions and measures.

namespace kyanite::sql {
namespace {

using Input = dd::FunctionBindExpressionInput;
using Type = dd::LogicalType;
using TypeId = dd::LogicalTypeId;

template <typename... Arguments>
ExpressionPointer Call(dd::ClientContext& context, const std::string& function, Arguments... arguments) {
  dd::vector<ExpressionPointer> children;
  (children.push_back(std::move(arguments)), ...);
  dd::ErrorData error;
  ExpressionPointer call = dd::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, function, std::move(children),
                                                                          error, function == "+");
  if (!call) {
    error.Throw();
  }
  return call;
}

ExpressionPointer Text(const char* text) {
  return dd::make_uniq<dd::BoundConstantExpression>(dd::Value(text));
}

ExpressionPointer Cast(dd::ClientContext& context, ExpressionPointer value, const Type& type, bool may_fail = false) {
  return dd::BoundCastExpression::AddCastToType(context, std::move(value), type, may_fail);
}

/// kylin_time(x [, format]) reads text as a timestamp, or NULL, and leaves other types alone.
ExpressionPointer BindTime(Input& input) {
  ExpressionPointer& value = input.children[0];
  const TypeId type = value->return_type.id();
  if (type == TypeId::VARCHAR && input.children.size() == 2) {
    return Call(input.context, "try_strptime", std::move(value), std::move(input.children[1]));
  }
  if (type == TypeId::VARCHAR || type == TypeId::SQLNULL) {
    return Cast(input.context, std::move(value), Type::TIMESTAMP, true);
  }
  return std::move(value);
}

/// kylin_add_days(x, interval) is x + interval, but a date stays a date.
ExpressionPointer BindAddDays(Input& input) {
  const bool is_date = input.children[0]->return_type.id() == TypeId::DATE;
  ExpressionPointer sum = Call(input.context, "+", std::move(input.children[0]), std::move(input.children[1]));
  return is_date ? Cast(input.context, std::move(sum), Type::DATE) : std::move(sum);
}

/// kylin_total(sum(x)) is a BIGINT for integers.
ExpressionPointer BindTotal(Input& input) {
  ExpressionPointer& sum = input.children[0];
  return sum->return_type.id() == TypeId::HUGEINT ? Cast(input.context, std::move(sum), Type::BIGINT) : std::move(sum);
}

bool MayFail(dd::ClientContext& context, const Type& from, const Type& to) {
  if (from == to || to.id() == TypeId::VARCHAR || to.id() == TypeId::INTERVAL ||
      (from.IsTemporal() && to.IsTemporal())) {
    return false;
  }
  uint8_t width = 0;
  uint8_t scale = 0;
  if (to.id() == TypeId::DECIMAL && from.GetDecimalProperties(width, scale)) {
    const int carry = scale > dd::DecimalType::GetScale(to) ? 1 : 0;
    return width - scale + carry > dd::DecimalType::GetWidth(to) - dd::DecimalType::GetScale(to);
  }
  return from.id() == TypeId::VARCHAR || dd::CastFunctionSet::ImplicitCastCost(context, from, to) < 0;
}

/// kylin_cast(x, NULL::type) drops a fraction on the way to an integer, and gives NULL where it fails.
ExpressionPointer BindCast(Input& input) {
  ExpressionPointer value = std::move(input.children[0]);
  const Type from = value->return_type;
  const Type& to = input.children[1]->return_type;
  if (to.IsIntegral() && (from.IsFloating() || from.id() == TypeId::DECIMAL)) {
    value = Call(input.context, "trunc", std::move(value));
  } else if (to.IsIntegral() && from.id() == TypeId::VARCHAR) {
    value = Call(input.context, "regexp_replace", std::move(value), Text(R"(\.\d*\s*$)"), Text(".0"));
  }
  return Cast(input.context, std::move(value), to, MayFail(input.context, from, to));
}

/// kylin_declared(x, NULL::type) gives a float the integer type that Kylin declares for it, and leaves others alone.
ExpressionPointer BindDeclared(Input& input) {
  ExpressionPointer& value = input.children[0];
  return value->return_type.IsFloating()
             ? Cast(input.context, Call(input.context, "trunc", std::move(value)), input.children[1]->return_type)
             : std::move(value);
}

/// kylin_divisor(x) is NULL for 0.
void ZeroToNull(dd::DataChunk& input, dd::ExpressionState& /*state*/, dd::Vector& result) {
  dd::UnaryExecutor::ExecuteWithNulls<double, double>(input.data[0], result, input.size(),
                                                      [](double value, dd::ValidityMask& valid, dd::idx_t row) {
                                                        if (value == 0) {
                                                          valid.SetInvalid(row);
                                                        }
                                                        return value;
                                                      });
}

dd::ScalarFunction Replaced(const char* name, size_t argument_count, dd::function_bind_expression_t bind) {
  dd::ScalarFunction function(name, dd::vector<Type>(argument_count, Type::ANY), Type::SQLNULL, nullptr);
  function.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetBindExpressionCallback(bind);
  return function;
}

}  // namespace

void RegisterDialectFunctions(dd::DatabaseInstance& database) {
  dd::ExtensionLoader loader(database, kCatalogName);
  dd::ScalarFunctionSet time("kylin_time");
  time.AddFunction(Replaced("kylin_time", 1, BindTime));
  time.AddFunction(Replaced("kylin_time", 2, BindTime));
  loader.RegisterFunction(std::move(time));
  loader.RegisterFunction(Replaced("kylin_add_days", 2, BindAddDays));
  loader.RegisterFunction(Replaced("kylin_total", 1, BindTotal));
  loader.RegisterFunction(Replaced("kylin_cast", 2, BindCast));
  loader.RegisterFunction(Replaced("kylin_declared", 2, BindDeclared));
  loader.RegisterFunction(dd::ScalarFunction("kylin_divisor", {Type::DOUBLE}, Type::DOUBLE, ZeroToNull));
}

}  // namespace kyanite::sql
