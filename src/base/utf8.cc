#include "base/utf8.h"

#include <array>
#include <bit>

namespace kyanite {

std::optional<Character> FirstCharacter(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes == 0) {
    return Character{.code = lead, .bytes = 1};
  }
  if (bytes == 1 || bytes > 4 || bytes > text.size()) {
    return std::nullopt;
  }
  uint32_t code = lead & (0x7fU >> bytes);
  for (const char letter : text.substr(1, bytes - 1)) {
    const auto next = static_cast<uint8_t>(letter);
    if (std::countl_one(next) != 1) {
      return std::nullopt;
    }
    code = (code << 6) | (next & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kLeastCodeOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeastCodeOfLength[bytes] || code > 0x10ffff || is_surrogate) {
    return std::nullopt;
  }
  return Character{.code = code, .bytes = bytes};
}

std::string_view WholeCharacters(std::string_view text, size_t bytes) {
  while (bytes > 0 && bytes < text.size() && std::countl_one(static_cast<uint8_t>(text[bytes])) == 1) {
    --bytes;
  }
  return text.substr(0, bytes);
}

}  // namespace kyanite
