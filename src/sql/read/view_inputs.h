#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/definition.h"

namespace kyanite::sql {

/// Those of a project's `tables` that a view's SELECT names, each once and in order. Throws UserError if it is no
/// SELECT, or names another.
[[nodiscard]] std::vector<std::string> TablesReadBy(const model::TableDefinition& view,
                                                    std::span<const std::string> tables);

}  // namespace kyanite::sql
