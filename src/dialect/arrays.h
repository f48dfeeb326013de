#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Arrays of one dimension as text.

namespace kyanite::dialect {

using Elements = std::vector<std::optional<std::string>>;

inline constexpr size_t kMaxArrayElements = 100'000;

/// Each throws UserError unless the text has its form: [a, 'b,c', NULL] for DuckDB, and {a,"b,c",NULL} for PostgreSQL.
[[nodiscard]] Elements SplitDuckDbList(std::string_view text);
[[nodiscard]] Elements SplitPostgresArray(std::string_view text);

/// In quotes, if PostgreSQL would put it in them.
void AppendArrayElement(std::string_view text, std::string& out);

}  // namespace kyanite::dialect
