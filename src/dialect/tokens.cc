#include "dialect/tokens.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace kyanite::dialect {
namespace {

constexpr size_t kNoEnd = std::string_view::npos;

bool IsWordLetter(char letter) {
  return static_cast<unsigned char>(letter) >= 0x80 || letter == '_' || (letter >= '0' && letter <= '9') ||
         ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

size_t After(std::string_view text, size_t from, std::string_view closer) {
  const size_t found = text.find(closer, from);
  return found == kNoEnd ? kNoEnd : found + closer.size();
}

size_t EndOfBlockComment(std::string_view text, size_t position) {
  for (size_t depth = 0; position < text.size();) {
    const std::string_view pair = text.substr(position, 2);
    position += pair == "/*" || pair == "*/" ? 2 : 1;
    depth += pair == "/*" ? 1 : 0;
    if (pair == "*/" && --depth == 0) {
      return position;
    }
  }
  return kNoEnd;
}

/// E'...', in which a backslash escapes.
size_t EndOfEscapedString(std::string_view text, size_t position) {
  while (position < text.size()) {
    if (text[position] == '\\' || text.substr(position, 2) == "''") {
      position += 2;
    } else if (text[position++] == '\'') {
      return position;
    }
  }
  return kNoEnd;
}

/// '...' or "...", in which the quote is doubled.
size_t EndOfQuoted(std::string_view text, size_t position) {
  const std::string_view quote = text.substr(position, 1);
  while (position != kNoEnd && text.substr(position, 1) == quote) {
    position = After(text, position + 1, quote);
  }
  return position;
}

std::pair<TokenKind, size_t> KindAndEnd(std::string_view text, size_t position) {
  const char first = text[position];
  if (first == '\'' || first == '"') {
    return {first == '"' ? TokenKind::kQuotedName : TokenKind::kString, EndOfQuoted(text, position)};
  }
  if (first != '$' && !IsWordLetter(first)) {
    return {TokenKind::kSymbol, position + 1};
  }
  size_t end = position + 1;
  while (end < text.size() && (IsWordLetter(text[end]) || (first != '$' && text[end] == '$'))) {
    ++end;
  }
  const std::string_view word = text.substr(position, end - position);
  const char next = end < text.size() ? text[end] : '\0';
  if (first == '$' && next == '$' && (word.size() == 1 || word[1] < '0' || word[1] > '9')) {
    return {TokenKind::kString, After(text, end + 1, text.substr(position, word.size() + 1))};
  }
  if (next == '\'' && (word == "e" || word == "E")) {
    return {TokenKind::kString, EndOfEscapedString(text, end + 1)};
  }
  return {TokenKind::kWord, end};
}

/// `text` starts and ends with the quote.
std::string Unquoted(std::string_view text) {
  std::string value;
  for (size_t position = 1; position + 1 < text.size(); position += text[position] == text.front() ? 2 : 1) {
    value += text[position];
  }
  return value;
}

}  // namespace

bool Token::Is(std::string_view spelling) const {
  return text.size() == spelling.size() && SameName(text, spelling);
}

Token NextToken(std::string_view text, size_t position) {
  while (position < text.size()) {
    const size_t start = position;
    if (text.substr(start, 2) == "--") {
      position = std::min(text.find_first_of("\r\n", start), text.size());
    } else if (text.substr(start, 2) == "/*") {
      position = EndOfBlockComment(text, start);
    } else if (std::string_view(" \t\n\r\f").find(text[start]) != std::string_view::npos) {
      ++position;
    } else if (const auto [kind, end] = KindAndEnd(text, start); end != kNoEnd) {
      return {kind, text.substr(start, end - start), start};
    } else {
      position = kNoEnd;
    }
    if (position == kNoEnd) {
      return {TokenKind::kUnfinished, text.substr(start), start};
    }
  }
  return {TokenKind::kEnd, {}, text.size()};
}

std::optional<std::string> StringValue(const Token& token) {
  if (token.kind != TokenKind::kString) {
    return std::nullopt;
  }
  const std::string_view text = token.text;
  if (text.starts_with('$')) {
    const size_t tag = text.find('$', 1) + 1;
    return std::string(text.substr(tag, text.size() - (2 * tag)));
  }
  if (text.starts_with('\'')) {
    return Unquoted(text);
  }
  return text.find('\\') == std::string_view::npos ? std::optional(Unquoted(text.substr(1))) : std::nullopt;
}

std::string NameValue(const Token& token) {
  if (token.kind == TokenKind::kWord) {
    return Lower(token.text);
  }
  return token.kind == TokenKind::kQuotedName ? Unquoted(token.text) : "";
}

}  // namespace kyanite::dialect
