#include "dialect/time_templates.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace kyanite::dialect {
namespace {

constexpr size_t kMaxPatternBytes = 200;

struct Field {
  std::string_view name;
  std::string_view specifier;   // Of strftime.
  std::string_view unpadded;    // After FM, if it differs.
  std::string_view expression;  // Of the time {0}. It prints the field, in place of the specifier.
  bool is_word = false;         // It takes the letter case of the template.
  bool is_filled = false;       // With spaces, to the length of the longest name.
};

/// The first that fits is taken. Those with only a name are refused, since they would pass for plain text.
constexpr auto kFields = std::to_array<Field>({
    {"YYYY", "%Y"},
    {"YYY"},
    {"YY", "%y", "%-y"},
    {"IYYY", "%G"},
    {"MONTH", "%B", {}, {}, true, true},
    {"MON", "%b", {}, {}, true},
    {"MM", "%m", "%-m"},
    {"DAY", "%A", {}, {}, true, true},
    {"DY", "%a", {}, {}, true},
    {"DDD", "%j", "%-j"},
    {"DD", "%d", "%-d"},
    {"D", {}, {}, "CAST(dayofweek({0}) + 1 AS VARCHAR)"},
    {"IDDD"},
    {"ID", "%u"},
    {"IW", "%V", {}, "strftime({0}, '%V')"},
    {"WW", {}, {}, "lpad(CAST((dayofyear({0}) + 6) // 7 AS VARCHAR), 2, '0')"},
    {"W", {}, {}, "CAST((day({0}) + 6) // 7 AS VARCHAR)"},
    {"Q", {}, {}, "CAST(quarter({0}) AS VARCHAR)"},
    {"HH24", "%H", "%-H"},
    {"HH12", "%I", "%-I"},
    {"HH", "%I", "%-I"},
    {"MI", "%M", "%-M"},
    {"SSSS"},
    {"SS", "%S", "%-S"},
    {"MS", "%g"},
    {"FF3", "%g"},
    {"US", "%f"},
    {"FF6", "%f"},
    {"AM", "%p", {}, {}, true},
    {"PM", "%p", {}, {}, true},
    {"OF", "%z"},
    {"A.D."},
    {"A.M."},
    {"AD"},
    {"B.C."},
    {"BC"},
    {"CC"},
    {"FF"},
    {"FX"},
    {"I"},
    {"J"},
    {"P.M."},
    {"RM"},
    {"TH"},
    {"TM"},
    {"TZ"},
    {"Y"},
});

/// A field, or else plain text in strftime's form.
struct Piece {
  const Field* field = nullptr;
  std::string text;
  bool is_unpadded = false;
};

std::vector<Piece> PiecesOf(std::string_view pattern) {
  if (pattern.size() > kMaxPatternBytes) {
    throw UserError(ErrorCode::kLimitExceeded, "A template may have at most {} bytes.", kMaxPatternBytes);
  }
  std::vector<Piece> pieces;
  bool is_quoted = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const bool is_unpadded = !is_quoted && SameName(rest.substr(0, 2), "FM");
    rest.remove_prefix(is_unpadded ? 2 : 0);
    const auto* field = std::ranges::find_if(
        kFields, [&](const Field& known) { return SameName(rest.substr(0, known.name.size()), known.name); });
    if (!is_quoted && field != kFields.end()) {
      pieces.push_back({field, std::string(rest.substr(0, field->name.size())), is_unpadded});
      rest.remove_prefix(field->name.size());
      if (field->specifier.empty() && field->expression.empty()) {
        throw UserError(ErrorCode::kNotSupported, "The template '{}' has the field {}, which is not supported.",
                        pattern, field->name);
      }
    } else if (rest.starts_with('"')) {
      is_quoted = !is_quoted;
      rest.remove_prefix(1);
    } else if (!rest.empty()) {
      rest.remove_prefix(rest.starts_with("\\\"") ? 1 : 0);
      pieces.push_back({nullptr, std::string(rest.starts_with('%') ? 2 : 1, rest.front())});
      rest.remove_prefix(1);
    }
  }
  return pieces;
}

/// Empty if the field's specifier prints it as it should be.
std::string ExpressionOf(const Piece& piece, std::string_view time) {
  const Field& field = *piece.field;
  if (!field.is_word) {
    const std::string sql = fmt::format(fmt::runtime(field.expression), time);
    return piece.is_unpadded && !sql.empty() ? fmt::format("ltrim({}, '0')", sql) : sql;
  }
  const std::string plain = fmt::format("strftime({}, '{}')", time, field.specifier);
  std::string sql = plain;
  if (piece.text[0] >= 'a') {
    sql = fmt::format("lower({})", sql);
  } else if (piece.text[1] < 'a' && field.specifier != "%p") {
    sql = fmt::format("upper({})", sql);
  }
  if (field.is_filled && !piece.is_unpadded) {
    sql = fmt::format("rpad({}, 9, ' ')", sql);
  }
  return sql == plain ? "" : sql;
}

}  // namespace

std::string PrintingSql(std::string_view time, std::string_view pattern) {
  if (pattern.find_first_of("90") != std::string_view::npos &&
      Lower(pattern).find_first_not_of("90.,$% fmdglsirpve") == std::string::npos) {
    throw UserError(ErrorCode::kNotSupported,
                    "to_char prints only times, and '{}' is for numbers. Use format or printf.", pattern);
  }
  std::vector<std::string> parts;
  std::string format;
  const auto end_format = [&] {
    if (!format.empty()) {
      parts.push_back(fmt::format("strftime({}, {})", time, QuoteText(std::exchange(format, ""))));
    }
  };
  for (const Piece& piece : PiecesOf(pattern)) {
    if (piece.field == nullptr) {
      format += piece.text;
    } else if (std::string expression = ExpressionOf(piece, time); !expression.empty()) {
      end_format();
      parts.push_back(std::move(expression));
    } else {
      format += piece.is_unpadded && !piece.field->unpadded.empty() ? piece.field->unpadded : piece.field->specifier;
    }
  }
  end_format();
  return parts.empty() ? "(NULL::VARCHAR)" : fmt::format("({})", fmt::join(parts, " || "));
}

std::string ReadingFormat(std::string_view pattern) {
  std::string format;
  for (const Piece& piece : PiecesOf(pattern)) {
    if (piece.field != nullptr && piece.field->specifier.empty()) {
      throw UserError(ErrorCode::kNotSupported, "The field {} of the template '{}' cannot be read.", piece.text,
                      pattern);
    }
    format += piece.field != nullptr ? piece.field->specifier : piece.text;
  }
  // PostgreSQL would take 12 for midnight, and strptime for noon.
  if (format.find("%I") != std::string::npos && format.find("%p") == std::string::npos) {
    throw UserError(ErrorCode::kNotSupported, "The template '{}' has a 12-hour clock without AM or PM. Use HH24.",
                    pattern);
  }
  return format;
}

}  // namespace kyanite::dialect
