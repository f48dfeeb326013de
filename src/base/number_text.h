#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace kyanite {

/// Nothing unless all of `text` spells a number that the type holds.
template <typename Number>
[[nodiscard]] std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace kyanite
