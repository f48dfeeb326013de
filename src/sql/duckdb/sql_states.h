#pragma once

#include <string_view>

// The SQLSTATEs of DuckDB's errors that other code tells apart.

namespace kyanite::sql {

inline constexpr std::string_view kOutOfRangeState = "22003";
inline constexpr std::string_view kBadInputState = "22023";
inline constexpr std::string_view kBadValueState = "22P02";

}  // namespace kyanite::sql
