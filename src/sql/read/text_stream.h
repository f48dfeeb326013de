#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sql/database.h"

namespace kyanite::sql {

/// Passes a file's text to `take` in pieces of at most `piece_bytes`, until that returns false. Throws UserError if a
/// compressed file is cut short or damaged, which DuckDB's readers would not notice.
void StreamText(const Database& database, const std::string& path, size_t piece_bytes,
                const std::function<bool(std::string_view)>& take);

}  // namespace kyanite::sql
