#pragma once

#include <duckdb/parser/statement/select_statement.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "sql/dialects/query_walker.h"
#include "sql/duckdb/expressions.h"

// Reading and making parsed expressions.

namespace kyanite::sql {

using ParsedPointer = dd::unique_ptr<dd::ParsedExpression>;
using ParsedList = dd::vector<ParsedPointer>;

/// Null if the expression is of another class.
template <typename Class>
[[nodiscard]] Class* As(dd::ParsedExpression& expression) {
  return expression.GetExpressionClass() == Class::TYPE ? &expression.Cast<Class>() : nullptr;
}

/// Of a string, which may be cast to text.
[[nodiscard]] std::optional<std::string> ConstantText(const dd::ParsedExpression& expression);
/// The alias of an output, or else the name of its column. Empty if it has neither.
[[nodiscard]] std::string LabelOf(const dd::ParsedExpression& output);
[[nodiscard]] bool HasStar(const dd::ParsedExpression& expression);
/// The type as it was written; null for one that the parser has supplied.
[[nodiscard]] const dd::TypeExpression* WrittenType(const dd::CastExpression& cast);

[[nodiscard]] ParsedPointer ConstantOf(dd::Value value);

template <typename... Arguments>
[[nodiscard]] ParsedPointer CallOf(const std::string& function, Arguments... arguments) {
  ParsedList list;
  (list.emplace_back(arguments.release()), ...);
  return dd::make_uniq<dd::FunctionExpression>(function, std::move(list));
}

/// The replacement takes the alias of what it replaces, and its position unless it has one.
void Replace(QueryWalker::Slot& slot, QueryWalker::Slot replacement);

[[nodiscard]] dd::unique_ptr<dd::SelectStatement> StatementOf(std::unique_ptr<dd::QueryNode> query);

}  // namespace kyanite::sql
