#pragma once

#include "sql/duckdb/expressions.h"

namespace kyanite::sql {

/// What `call` would give if each `value` came `weight` times. Null unless it is one of DuckDB's exact quantiles, at
/// one fraction, of numbers of up to 64 bits. `filter` may be null.
[[nodiscard]] ExpressionPointer MakeWeightedQuantile(dd::ClientContext& context,
                                                     const dd::BoundAggregateExpression& call, ExpressionPointer value,
                                                     ExpressionPointer weight, ExpressionPointer filter);

}  // namespace kyanite::sql
