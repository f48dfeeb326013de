#pragma once

#include <memory>
#include <string>
#include <vector>

#include "source/source.h"

namespace kyanite::source {

/// `table` is DATABASE.NAME. It may be an Iceberg or a Delta table that is registered there.
[[nodiscard]] std::unique_ptr<Source> OpenHiveTable(const model::ConnectionDefinition& connection,
                                                    const std::string& table);
[[nodiscard]] std::vector<std::string> ListHiveTables(const model::ConnectionDefinition& connection);

}  // namespace kyanite::source
