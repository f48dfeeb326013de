#include "dialect/respelling.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dialect/functions.h"
#include "dialect/time_words.h"
#include "dialect/tokens.h"

namespace kyanite::dialect {
namespace {

using Synonym = std::pair<std::string_view, std::string_view>;

/// The word after an escape's brace, and what replaces it.
constexpr auto kEscapes = std::to_array<Synonym>({{"fn", ""},
                                                  {"d", "DATE"},
                                                  {"t", "TIME"},
                                                  {"ts", "TIMESTAMP"},
                                                  {"guid", "UUID"},
                                                  {"interval", "INTERVAL"},
                                                  {"oj", ""},
                                                  {"escape", "ESCAPE"},
                                                  {"limit", "LIMIT"}});

/// Those that mean something else outside an escape.
constexpr auto kOdbcFunctions = std::to_array<Synonym>({{"char", "chr"},
                                                        {"concat", "odbc_concat"},
                                                        {"dayofweek", "odbc_dayofweek"},
                                                        {"insert", "odbc_insert"},
                                                        {"log", "ln"},
                                                        {"octet_length", "strlen"}});

/// Those whose names, without SQL_, are not DuckDB's for the same type.
constexpr auto kOdbcTypes = std::to_array<Synonym>({{"bit", "BOOLEAN"},
                                                    {"float", "DOUBLE"},
                                                    {"longvarbinary", "BLOB"},
                                                    {"longvarchar", "VARCHAR"},
                                                    {"type_date", "DATE"},
                                                    {"type_time", "TIME"},
                                                    {"type_timestamp", "TIMESTAMP"},
                                                    {"wchar", "VARCHAR"},
                                                    {"wlongvarchar", "VARCHAR"},
                                                    {"wvarchar", "VARCHAR"}});

constexpr std::string_view kOdbcPrefix = "sql_";

std::optional<std::string_view> Find(std::span<const Synonym> synonyms, std::string_view word) {
  const auto found = std::ranges::find(synonyms, Lower(word), &Synonym::first);
  return found == synonyms.end() ? std::nullopt : std::optional(found->second);
}

class Respeller {
 public:
  Respeller(std::string_view sql, Dialect dialect) : sql_(sql), dialect_(dialect) {
    for (Token token = NextToken(sql, 0); token.kind != TokenKind::kEnd; token = NextToken(sql, token.end())) {
      tokens_.push_back(token);
    }
  }

  Respelling Run() && {
    for (size_t index = 0; index < tokens_.size(); ++index) {
      if (At(index).kind == TokenKind::kSymbol) {
        VisitSymbol(index);
      } else if (At(index).Is("\"default\"")) {
        result_.may_need_rewriting = true;
      } else if (At(index).kind == TokenKind::kWord) {
        VisitWord(index);
      }
    }
    if (open_escapes_ != 0) {
      CloseEscape(std::ranges::find(groups_, true, &Group::is_escape)->opener, tokens_.size());
    }
    Assemble();
    return std::move(result_);
  }

 private:
  /// An open parenthesis, bracket or brace.
  struct Group {
    size_t opener = 0;
    bool is_escape = false;
    std::optional<size_t> in_keyword;
  };

  /// Outside the text, on either side, there is only its end.
  [[nodiscard]] Token At(size_t index) const { return index < tokens_.size() ? tokens_[index] : Token(); }

  /// Whether the innermost group holds the arguments of `function`.
  [[nodiscard]] bool InCallOf(std::string_view function) const {
    return !groups_.empty() && At(groups_.back().opener).Is("(") && At(groups_.back().opener - 1).Is(function);
  }

  [[nodiscard]] bool FollowsFn(size_t index) const { return At(index - 1).Is("fn") && OpensEscape(index - 2); }

  /// A struct has a colon after its first word, and a map has its keyword before the brace.
  [[nodiscard]] bool OpensEscape(size_t index) const {
    return At(index).Is("{") && Find(kEscapes, At(index + 1).text) && !At(index + 2).Is(":") &&
           !At(index - 1).Is("map");
  }

  void VisitSymbol(size_t index) {
    const char symbol = At(index).text[0];
    if (symbol == '(' || symbol == '[' || symbol == '{') {
      groups_.push_back({index, OpensEscape(index)});
      if (groups_.back().is_escape && ++open_escapes_ > kMaxDialectNesting) {
        throw UserError(ErrorCode::kLimitExceeded, "Escapes are nested more than {} deep. Use a subquery.",
                        kMaxDialectNesting);
      }
    } else if ((symbol == ')' || symbol == ']' || symbol == '}') && !groups_.empty()) {
      if (groups_.back().is_escape) {
        CloseEscape(groups_.back().opener, index);
      }
      groups_.pop_back();
    } else if (symbol == ',') {
      result_.may_need_rewriting |= InCallOf("count");
      if (InCallOf("convert")) {
        RespellConvert(groups_.back().opener - 1, index);
      }
    }
  }

  void CloseEscape(size_t opener, size_t closer) {
    if (!At(closer).Is("}")) {
      const std::string_view before = sql_.substr(0, At(opener).start);
      throw UserError(ErrorCode::kInvalidQuery, "The escape {{{} on line {} has no closing brace.", At(opener + 1).text,
                      std::ranges::count(before, '\n') + 1);
    }
    --open_escapes_;
    const bool is_function = At(opener + 1).Is("fn");
    replacements_[opener] = is_function ? "(" : " ";
    replacements_.emplace(opener + 1, *Find(kEscapes, At(opener + 1).text));
    replacements_[closer] = is_function ? ")" : " ";
  }

  void VisitWord(size_t index) {
    const Token word = At(index);
    const Token next = At(index + 1);
    if (next.Is("(")) {
      VisitCall(index);
    }
    if (At(index - 1).Is(".")) {
      result_.may_need_rewriting |= word.Is("default");
    } else if (word.Is("default") && next.Is(".") && !At(index + 2).IsNumber()) {
      replacements_[index] = QuoteName(word.text);
      result_.may_need_rewriting = true;
    } else if (word.Is("pi") && !next.Is("(")) {
      result_.may_need_rewriting = true;
    } else if (word.Is("to") && (InCallOf("floor") || InCallOf("ceil") || InCallOf("ceiling")) &&
               next.kind == TokenKind::kWord && At(index + 2).Is(")") && !At(index - 1).Is("similar")) {
      replacements_[index] = ",";
      replacements_[index + 1] = QuoteText(next.text);
    } else if (word.Is("operator") && dialect_ == Dialect::kPostgres) {
      RespellOperator(index);
    } else if (word.Is("pg_catalog") && next.Is(".") && dialect_ == Dialect::kPostgres &&
               (At(index - 1).Is(":") || At(index - 1).Is("as") || At(index + 3).Is("("))) {
      Erase(index, index + 2);  // The parser takes no schema before a type or a function that is a keyword.
    } else if (word.Is("interval")) {
      RespellInterval(index);
    } else if (word.Is("rlike") && next.kind == TokenKind::kString && !At(index + 2).Is("|")) {
      replacements_[index] = "SIMILAR TO '(?s:.*)(?:' || ";
      replacements_[index + 1] = fmt::format("{} || ')(?s:.*)'", next.text);
    } else if (InCallOf("position")) {
      RespellPosition(index);
    }
  }

  void VisitCall(size_t name) {
    std::string function = Lower(At(name).text);
    if (const auto other = FollowsFn(name) ? Find(kOdbcFunctions, function) : std::nullopt) {
      replacements_[name] = function = *other;
    }
    result_.may_need_rewriting |= MayExpand(function, dialect_);
  }

  /// CONVERT(x, SQL_BIGINT)
  void RespellConvert(size_t name, size_t comma) {
    std::string_view type = At(comma + 1).text;
    const bool is_odbc_type = Lower(type).starts_with(kOdbcPrefix);
    if (!is_odbc_type && !FollowsFn(name)) {
      return;
    }
    replacements_[name] = "CAST";
    replacements_[comma] = " AS ";
    if (is_odbc_type) {
      type.remove_prefix(kOdbcPrefix.size());
      replacements_[comma + 1] = Find(kOdbcTypes, type).value_or(type);
    }
  }

  /// OPERATOR(pg_catalog.~), whose schema the parser would take for the operator.
  void RespellOperator(size_t keyword) {
    if (!At(keyword + 1).Is("(") || !At(keyword + 2).Is("pg_catalog") || !At(keyword + 3).Is(".")) {
      return;
    }
    size_t closer = keyword + 4;
    while (At(closer).kind == TokenKind::kSymbol && !At(closer).Is(")")) {
      ++closer;
    }
    if (At(closer).Is(")")) {
      Erase(keyword, keyword + 4);
      Erase(closer, closer + 1);
    }
  }

  /// POSITION(a IN b FROM n)
  void RespellPosition(size_t index) {
    Group& call = groups_.back();
    if (At(index).Is("in")) {
      call.in_keyword = index;
    } else if (At(index).Is("from") && call.in_keyword && !At(index - 1).Is("distinct")) {
      replacements_[call.opener - 1] = "locate";
      replacements_[*call.in_keyword] = replacements_[index] = ",";
      result_.may_need_rewriting = true;
    }
  }

  /// Past the (3) or (2, 3) at `index`, if there is one.
  [[nodiscard]] size_t SkipPrecision(size_t index) const {
    const size_t closer = index + (At(index + 2).Is(",") && At(index + 3).IsNumber() ? 4 : 2);
    return At(index).Is("(") && At(index + 1).IsNumber() && At(closer).Is(")") ? closer + 1 : index;
  }

  void Erase(size_t first, size_t end) {
    for (; first < end; ++first) {
      replacements_[first] = " ";
    }
  }

  /// INTERVAL [-] '1' DAY[(3)] [TO SECOND[(6)]]
  void RespellInterval(size_t keyword) {
    constexpr auto kFields =
        std::to_array<std::string_view>({"year", "quarter", "month", "week", "day", "hour", "minute", "second"});
    const bool has_sign = At(keyword + 1).Is("-") || At(keyword + 1).Is("+");
    const size_t value = keyword + (has_sign ? 2 : 1);
    const Token unit = At(value + 1);
    const bool is_text = At(value).kind == TokenKind::kString && At(value).text.starts_with('\'');
    if ((!is_text && (has_sign || !At(value).IsNumber())) ||
        std::ranges::find(kFields, Lower(unit.text)) == kFields.end()) {
      return;
    }
    if (has_sign) {
      replacements_[keyword] = fmt::format(" {} INTERVAL", At(keyword + 1).text);
      Erase(keyword + 1, value);
    }
    const size_t after_unit = SkipPrecision(value + 2);
    Erase(value + 2, after_unit);
    if (is_text && At(after_unit).Is("to")) {
      const std::string_view fields = At(value).text.substr(1, At(value).text.size() - 2);
      if (const auto text = IntervalText(fields, unit.text, At(after_unit + 1).text)) {
        replacements_[value] = QuoteText(*text);
        Erase(value + 1, SkipPrecision(after_unit + 2));
      }
    }
  }

  void Assemble() {
    std::string source(sql_);
    for (size_t index = 0; dialect_ == Dialect::kKylin && index < tokens_.size(); ++index) {
      if (const Token word = At(index); word.kind == TokenKind::kWord && !word.IsNumber()) {
        source.replace(word.start, word.text.size(), Upper(word.text));
      }
    }
    size_t copied = 0;
    for (const auto& [index, replacement] : replacements_) {
      const Token token = At(index);
      result_.text.append(source, copied, token.start - copied);
      result_.edits.push_back(
          {result_.text.size(), result_.text.size() + replacement.size(), token.start, token.end()});
      result_.text += replacement;
      copied = token.end();
    }
    result_.text.append(source, copied);
  }

  std::string_view sql_;
  Dialect dialect_;
  std::vector<Token> tokens_;
  std::vector<Group> groups_;
  size_t open_escapes_ = 0;
  std::map<size_t, std::string> replacements_;  // By the index of the token.
  Respelling result_;
};

}  // namespace

size_t Respelling::SourcePosition(size_t position) const {
  const auto after = std::ranges::upper_bound(edits, position, {}, &Edit::start);
  if (after == edits.begin()) {
    return position;
  }
  const Edit& edit = *std::prev(after);
  return position < edit.end ? edit.source_start : edit.source_end + (position - edit.end);
}

Respelling Respell(std::string_view sql, Dialect dialect) {
  return Respeller(sql, dialect).Run();
}

}  // namespace kyanite::dialect
