#pragma once

#include <string>
#include <string_view>

// PostgreSQL's templates for times, such as 'YYYY-MM-DD HH24:MI'. One that has no counterpart is a UserError.

namespace kyanite::dialect {

/// An expression that prints the expression `time`, which it may repeat, as to_char does.
[[nodiscard]] std::string PrintingSql(std::string_view time, std::string_view pattern);

/// The format with which strptime reads what to_timestamp does.
[[nodiscard]] std::string ReadingFormat(std::string_view pattern);

}  // namespace kyanite::dialect
