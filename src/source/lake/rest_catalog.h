#pragma once

#include <memory>
#include <string>
#include <vector>

#include "source/source.h"

// Iceberg's REST catalog.

namespace kyanite::source {

/// `table` is NAMESPACE.NAME, where the namespace may have dots too.
[[nodiscard]] std::unique_ptr<Source> OpenRestTable(const model::ConnectionDefinition& connection,
                                                    const std::string& table);
[[nodiscard]] std::vector<std::string> ListRestTables(const model::ConnectionDefinition& connection);

}  // namespace kyanite::source
