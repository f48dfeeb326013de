#pragma once

#include <optional>
#include <span>
#include <string>

#include "source/layout.h"

// SQL that looks up what a log says of the file that a row comes from. It holds all that it needs, so that it runs on
// any machine.

namespace kyanite::sql {

using ListedFiles = std::span<const source::ListedFile* const>;

/// The text of the row's file, of which `texts` has one for each.
[[nodiscard]] std::string FileTextSql(ListedFiles files, std::span<const std::optional<std::string>> texts);

/// Whether the row of a Parquet file is deleted by its position.
[[nodiscard]] std::string IsDeletedSql(ListedFiles files);

}  // namespace kyanite::sql
