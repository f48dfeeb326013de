#pragma once

#include <array>
#include <cstdint>

#include "catalog/sql_store.h"

// The catalog's tables, which docs/storage.md describes.

namespace kyanite::catalog {

/// All but `storage_notes` and `version`, which are each catalog's own.
inline constexpr std::array kContentTables{"projects",  "tables", "models", "packs",  "shared",
                                           "manifests", "jobs",   "users",  "tokens", "schedules"};

/// They are empty, but for the one row of `version`.
void CreateTables(SqlConnection& sql);

/// For a column of `version`. It is random, so that a catalog that is restored from a dump, and changed, never shows a
/// running node a version that it has seen.
[[nodiscard]] uint64_t NewVersion();

}  // namespace kyanite::catalog
