#pragma once

#include <string>

namespace kyanite::catalog {

/// The version of the catalog's tables and of the documents in them.
inline constexpr int kFormatVersion = 2;

/// Throws UserError if `version` is newer than this program's.
void CheckFormatVersion(int version);

/// With U+FFFD for the bytes that are not.
[[nodiscard]] std::string WithValidUtf8(const std::string& text);

/// What the catalog stores, as a versioned JSON document, and back.
template <typename T>
[[nodiscard]] std::string Serialize(const T& value);
template <typename T>
[[nodiscard]] T Deserialize(const std::string& document);

}  // namespace kyanite::catalog
