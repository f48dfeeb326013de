#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/dialect.h"

// Kylin's and PostgreSQL's functions and operators, each as an expression of DuckDB's.

namespace kyanite::dialect {

/// What the syntax alone says of an argument.
struct CallArgument {
  enum class Kind : uint8_t { kOther, kName, kText, kNumber, kDaysOrMonths, kParameter };

  Kind kind = Kind::kOther;
  std::string text;  ///< Of a bare name, or of a constant.
};

struct Call {
  std::string name;  ///< In lower case.
  std::vector<CallArgument> arguments;
};

struct Expansion {
  std::string sql;       ///< An expression in which $1, $2, ... stand for the arguments, any number of times each.
  bool is_added = true;  ///< DuckDB refuses the call; otherwise it would give it another meaning.
};

/// PostgreSQL's to_timestamp as a side of a comparison, which adds the time zone if the other side has one. Without the
/// zone, the cube can compare a column as it is.
inline constexpr std::string_view kComparedTimestamp = "to_compared_timestamp";

/// Whether some call of this lower-case name has an expansion.
[[nodiscard]] bool MayExpand(std::string_view name, Dialect dialect);

/// Nothing for a call that stays as it is. Throws UserError for a bad unit or pattern.
[[nodiscard]] std::optional<Expansion> Expand(const Call& call, Dialect dialect);

}  // namespace kyanite::dialect
