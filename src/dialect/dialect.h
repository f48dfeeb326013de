#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kyanite::dialect {

/// Whose meaning SQL has where DuckDB, Apache Kylin 5 and PostgreSQL differ. All accept the spellings that only Kylin
/// has.
enum class Dialect : uint8_t { kDuckDb, kKylin, kPostgres };
inline constexpr std::array<std::string_view, 3> kDialectWords = {"duckdb", "kylin", "postgres"};

struct Surroundings;

/// How deep escapes, and calls of the functions that DuckDB lacks, may stand inside one another.
inline constexpr size_t kMaxDialectNesting = 100;

}  // namespace kyanite::dialect
