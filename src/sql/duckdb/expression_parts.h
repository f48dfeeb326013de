#pragma once

#include <functional>

namespace duckdb {
class Expression;
}  // namespace duckdb

namespace kyanite::sql {

/// Whether `test` holds for the expression or any part of it. Unlike DuckDB's own walks, it looks inside lambdas.
[[nodiscard]] bool AnyPart(const duckdb::Expression& expression,
                           const std::function<bool(const duckdb::Expression&)>& test);

/// May differ from one time zone to another.
[[nodiscard]] bool TouchesTimeZone(const duckdb::Expression& expression);

/// May differ from row to row, as random() does.
[[nodiscard]] bool IsVolatile(const duckdb::Expression& expression);

/// May differ from query to query, as now() does.
[[nodiscard]] bool ChangesOverTime(const duckdb::Expression& expression);

}  // namespace kyanite::sql
