#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// DuckDB's own tokenizer stops at the first bad token and does not say so. This one never fails.

namespace kyanite::dialect {

enum class TokenKind : uint8_t {
  kWord,  ///< A keyword, a bare name, a parameter, or a run of digits.
  kQuotedName,
  kString,
  kSymbol,      ///< One letter.
  kUnfinished,  ///< A string, quoted name or comment that the text ends in.
  kEnd,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string_view text;
  size_t start = 0;

  [[nodiscard]] size_t end() const { return start + text.size(); }
  /// Whether this is the given word or symbol, in any letter case.
  [[nodiscard]] bool Is(std::string_view spelling) const;
  [[nodiscard]] bool IsNumber() const { return kind == TokenKind::kWord && text[0] >= '0' && text[0] <= '9'; }
};

/// The first token at or after `position`, past space and comments. It points into `text`.
[[nodiscard]] Token NextToken(std::string_view text, size_t position);

/// What a string stands for. Nothing for another token, or one with backslash escapes.
[[nodiscard]] std::optional<std::string> StringValue(const Token& token);
/// A word in lower case, or a quoted name without its quotes. Empty for another token.
[[nodiscard]] std::string NameValue(const Token& token);

}  // namespace kyanite::dialect
