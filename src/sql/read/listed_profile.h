#pragma once

#include <span>
#include <vector>

#include "source/layout.h"
#include "sql/database.h"
#include "sql/read/file_profile.h"

namespace kyanite::sql {

/// The columns that each file has. Of Parquet and ORC it reads the footers; text it checks, and gives `text_columns`.
[[nodiscard]] std::vector<FileProfile> ProfileListed(const Database& database,
                                                     std::span<const source::ListedFile* const> files,
                                                     size_t text_columns);

}  // namespace kyanite::sql
