#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/piece.h"

// Iceberg, Delta Lake, Hudi and Hive's transactional tables keep deleted and replaced rows in their files, so reading
// those as plain files would give wrong rows. Both functions throw UserError for such a table.

namespace kyanite::source {

/// Goes by the name of a file or a folder that was found in `folder`.
void RefuseFormatOf(std::string_view name, const std::string& folder);

/// Looks in the folders above the files, since a path may lead straight to such a table's data.
void RefuseFormatsAbove(std::span<const Piece> files);

}  // namespace kyanite::source
