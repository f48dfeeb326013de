#pragma once

#include <optional>

#include "measure/sketch.h"
#include "sql/duckdb/expressions.h"

// DuckDB aggregates whose states are sketches: over the source's rows, and over the stored states of cells.

namespace kyanite::sql {

/// What a call asks of a sketch. Its first child is the value. Any others are the second argument of a pair, or, when
/// counting, conditions: a value counts if it occurs under each of them.
struct SketchCall {
  measure::Question question;
  bool is_exact = true;              ///< Else the query itself asks for an estimate.
  dd::Value fraction = dd::Value();  ///< Of one of DuckDB's quantiles, as it was written.
};

/// Nothing for an aggregate that no sketch answers.
[[nodiscard]] std::optional<SketchCall> AsSketchCall(const dd::BoundAggregateExpression& call);

/// Merges the encoded states that are the first of `children`, and answers the question in the type `result`. Any
/// other children are conditions, as in SketchCall.
[[nodiscard]] ExpressionPointer MergeSketches(const measure::State& state, const measure::Question& question,
                                              const dd::LogicalType& result, ExpressionList children,
                                              ExpressionPointer filter);

}  // namespace kyanite::sql
