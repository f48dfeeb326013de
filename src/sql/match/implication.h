#pragma once

#include "sql/duckdb/expressions.h"

// How conditions, once normalised, follow from one another.
namespace kyanite::sql {

/// `a < b` is also `b > a`.
[[nodiscard]] bool SameCondition(const dd::Expression& left, const dd::Expression& right);

/// Whether `wanted` is true in each row in which `given` is. It knows comparisons of one value with constants, lists of
/// them, IS NOT NULL, AND and OR. False where it cannot tell.
[[nodiscard]] bool Implies(dd::ClientContext& context, const dd::Expression& given, const dd::Expression& wanted);

}  // namespace kyanite::sql
