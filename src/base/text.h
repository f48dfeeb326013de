#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace kyanite {

/// ASCII lower case: how SQL compares names.
[[nodiscard]] std::string Lower(std::string_view text);
[[nodiscard]] bool SameName(std::string_view left, std::string_view right);
/// ASCII upper case, as Kylin has bare names.
[[nodiscard]] std::string Upper(std::string_view text);

/// " Did you mean 'x'?" for the candidate nearest to `name`; empty when there are no candidates.
[[nodiscard]] std::string Suggest(std::string_view name, std::span<const std::string> candidates);

/// `stem`, with a number after it if `is_taken` says so.
[[nodiscard]] std::string FreeName(const std::string& stem, const std::function<bool(const std::string&)>& is_taken);

/// `text` as an SQL identifier, and as an SQL string literal.
[[nodiscard]] std::string QuoteName(std::string_view text);
[[nodiscard]] std::string QuoteText(std::string_view text);

/// 16 hex digits that are the same in every version and on every machine.
[[nodiscard]] std::string StableDigest(std::string_view text);
/// The same as a number.
[[nodiscard]] uint64_t StableHash(std::string_view text);

/// "1,234,567".
[[nodiscard]] std::string FormatCount(uint64_t count);
/// "1.2 MB", in powers of 1,000.
[[nodiscard]] std::string FormatBytes(uint64_t bytes);

}  // namespace kyanite
