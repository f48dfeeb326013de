#include "base/utf8.h"

#include <utf8proc.h>

#include <bit>

namespace kyanite {

std::optional<Character> FirstCharacter(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return bytes > 0 ? std::optional(Character{static_cast<uint32_t>(code), static_cast<size_t>(bytes)}) : std::nullopt;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t bytes =
        static_cast<unsigned char>(text.front()) < 0x80 ? 1 : FirstCharacter(text).value_or(Character()).bytes;
    if (bytes == 0) {
      return false;
    }
    text.remove_prefix(bytes);
  }
  return true;
}

std::string_view WholeCharacters(std::string_view text, size_t bytes) {
  while (bytes > 0 && bytes < text.size() && std::countl_one(static_cast<uint8_t>(text[bytes])) == 1) {
    --bytes;
  }
  return text.substr(0, bytes);
}

}  // namespace kyanite
