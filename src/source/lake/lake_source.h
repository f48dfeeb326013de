#pragma once

#include <memory>
#include <string>

#include "source/source.h"

namespace kyanite::source {

/// Null unless the table's path is the folder of a Delta or an Iceberg table, or Iceberg's metadata file. A `known`
/// description says which, and spares the look.
[[nodiscard]] std::unique_ptr<Source> OpenLakeTable(const model::TableDefinition& table, const model::Table* known);

/// Whether it is such a folder or file.
[[nodiscard]] bool IsLakeTable(const std::string& path);

}  // namespace kyanite::source
