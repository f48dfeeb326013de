#pragma once

#include <functional>

#include "model/scope.h"

namespace kyanite {

/// What a name in one of a model's lists stands for. Throws UserError if it is neither a column nor a computed one.
[[nodiscard]] Expression ColumnInScope(const Scope& scope, const Located& column,
                                       const std::function<Expression(const NamedSql&)>& expand);

}  // namespace kyanite
