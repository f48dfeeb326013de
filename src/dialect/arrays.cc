#include "dialect/arrays.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace kyanite::dialect {
namespace {

struct Syntax {
  char opener;
  char closer;
  char quote;
  std::string_view space;  // Around an element.
  bool escapes_without_quotes;
  size_t max_elements;
};

UserError Malformed(std::string_view text) {
  return UserError(ErrorCode::kInvalidQuery, "'{:.100}' is not an array of one dimension.", text).WithSqlState("22P02");
}

/// Takes the element that `rest` starts with, and leaves the comma or the end.
std::optional<std::string> TakeElement(std::string_view& rest, const Syntax& syntax, std::string_view whole) {
  std::string element;
  size_t kept = 0;  // Up to here, space is part of the element.
  bool in_quotes = false;
  bool may_be_null = true;
  for (; !rest.empty() && (in_quotes || rest.front() != ','); rest.remove_prefix(1)) {
    const char letter = rest.front();
    if (letter == syntax.quote) {
      in_quotes = !in_quotes;
      may_be_null = false;
    } else if (letter == '\\' && rest.size() > 1 && (in_quotes || syntax.escapes_without_quotes)) {
      rest.remove_prefix(1);
      element += rest.front();
      kept = element.size();
      may_be_null = false;
    } else if (!in_quotes && letter == syntax.opener) {
      throw Malformed(whole);
    } else if (in_quotes || syntax.space.find(letter) == std::string_view::npos) {
      element += letter;
      kept = element.size();
    } else if (!element.empty()) {
      element += letter;
    }
  }
  element.resize(kept);
  if (in_quotes || (may_be_null && element.empty())) {
    throw Malformed(whole);
  }
  return may_be_null && SameName(element, "null") ? std::nullopt : std::optional(std::move(element));
}

Elements Split(std::string_view text, const Syntax& syntax) {
  if (!text.starts_with(syntax.opener) || !text.ends_with(syntax.closer)) {
    throw Malformed(text);
  }
  Elements elements;
  for (std::string_view rest = text.substr(1, text.size() - 2); !rest.empty();) {
    if (elements.size() == syntax.max_elements) {
      throw UserError(ErrorCode::kLimitExceeded, "An array may have at most {} elements.", syntax.max_elements);
    }
    rest.remove_prefix(elements.empty() ? 0 : 1);
    elements.push_back(TakeElement(rest, syntax, text));
  }
  return elements;
}

}  // namespace

Elements SplitDuckDbList(std::string_view text) {
  return Split(text, {'[', ']', '\'', " ", false, SIZE_MAX});
}

Elements SplitPostgresArray(std::string_view text) {
  return Split(text, {'{', '}', '"', " \t\n\r\v\f", true, kMaxArrayElements});
}

void AppendArrayElement(std::string_view text, std::string& out) {
  if (!text.empty() && text.find_first_of("{},\"\\ \t\n\r\v\f") == std::string_view::npos && !SameName(text, "null")) {
    out += text;
    return;
  }
  out += '"';
  for (const char letter : text) {
    out += letter == '"' || letter == '\\' ? "\\" : "";
    out += letter;
  }
  out += '"';
}

}  // namespace kyanite::dialect
