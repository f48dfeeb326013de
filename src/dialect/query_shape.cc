#include "dialect/query_shape.h"

#include "dialect/tokens.h"

namespace kyanite::dialect {
namespace {

bool IsSmallInteger(std::string_view word) {
  constexpr size_t kMaxDigits = 9;
  return word.size() <= kMaxDigits && word.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

QueryShape::QueryShape(std::string_view sql) {
  text.reserve(sql.size());
  size_t copied = 0;
  for (Token token = NextToken(sql, 0); token.kind != TokenKind::kEnd; token = NextToken(sql, token.end())) {
    const bool is_string = token.kind == TokenKind::kString && token.text.front() == '\'';
    if (is_string || (token.IsNumber() && IsSmallInteger(token.text))) {
      literals.push_back({token.start, is_string, is_string ? *StringValue(token) : std::string(token.text)});
      text.append(sql, copied, token.start - copied).append({'\0', is_string ? 's' : 'i'});
      copied = token.end();
    }
  }
  text.append(sql, copied);
}

}  // namespace kyanite::dialect
