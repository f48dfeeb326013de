#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kyanite {

struct Character {
  uint32_t code = 0;
  size_t bytes = 0;
};

/// Of `text`, which is not empty; nothing when it does not start with valid UTF-8.
[[nodiscard]] std::optional<Character> FirstCharacter(std::string_view text);

[[nodiscard]] bool IsUtf8(std::string_view text);

/// At most `bytes` from the start of `text`, ending where no character is cut in two.
[[nodiscard]] std::string_view WholeCharacters(std::string_view text, size_t bytes);

}  // namespace kyanite
