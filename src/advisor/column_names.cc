#include "advisor/column_names.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text.h"

namespace kyanite::advisor {
namespace {

using namespace std::string_view_literals;

constexpr std::array kKeyWords = {"id"sv, "key"sv, "code"sv, "no"sv,  "nr"sv, "num"sv,  "number"sv,
                                  "sk"sv, "fk"sv,  "pk"sv,   "ref"sv, "by"sv, "uuid"sv, "sku"sv};
constexpr std::array kLabelWords = {"year"sv,  "quarter"sv,  "month"sv,    "week"sv,      "weekday"sv,  "day"sv,
                                    "hour"sv,  "minute"sv,   "date"sv,     "type"sv,      "status"sv,   "zip"sv,
                                    "class"sv, "category"sv, "flag"sv,     "version"sv,   "phone"sv,    "lat"sv,
                                    "lon"sv,   "lng"sv,      "latitude"sv, "longitude"sv, "postcode"sv, "timestamp"sv};
constexpr std::array kAmountWords = {"amount"sv, "price"sv,  "cost"sv,   "revenue"sv,  "total"sv,   "sales"sv,
                                     "profit"sv, "fee"sv,    "fare"sv,   "quantity"sv, "qty"sv,     "units"sv,
                                     "count"sv,  "weight"sv, "salary"sv, "balance"sv,  "duration"sv};
constexpr std::array kRatioWords = {"rate"sv,   "ratio"sv, "percent"sv, "percentage"sv, "pct"sv,
                                    "factor"sv, "fx"sv,    "avg"sv,     "average"sv,    "rating"sv};
constexpr std::array kOrdinalWords = {"no"sv, "nr"sv, "num"sv, "number"sv};
constexpr std::array kStartWords = {"from"sv, "start"sv, "since"sv, "begin"sv};
constexpr std::array kEndWords = {"to"sv, "end"sv, "until"sv, "through"sv};
constexpr std::array kTableWords = {"dim"sv, "dimension"sv, "lookup"sv, "lkp"sv, "tbl"sv, "table"sv, "ref"sv, "d"sv};

bool IsAmong(std::span<const std::string_view> list, std::string_view word) {
  return std::ranges::find(list, word) != list.end();
}

bool IsWordLetter(char letter) {
  return static_cast<unsigned char>(letter) > 127 || std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

std::string Joined(const Words& words, std::string_view separator = "") {
  return fmt::to_string(fmt::join(words, separator));
}

std::string Singular(std::string word) {
  if (word.ends_with("ies")) {
    word.replace(word.size() - 3, 3, "y");
  } else if (word.ends_with("sses") || word.ends_with("xes") || word.ends_with("ches") || word.ends_with("tuses")) {
    word.resize(word.size() - 2);
  } else if (word.size() > 2 && word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us")) {
    word.pop_back();
  }
  return word;
}

/// Splits "custkey" too.
Words WithoutKeyWord(Words words) {
  if (!words.empty() && IsAmong(kKeyWords, words.back())) {
    words.pop_back();
    return words;
  }
  for (const std::string_view ending : {"key"sv, "code"sv, "number"sv, "id"sv}) {
    constexpr size_t kShortestStem = 4;  // "paid" and "valid" are no ids.
    if (!words.empty() && words.back().ends_with(ending) && words.back().size() >= ending.size() + kShortestStem) {
      words.back().resize(words.back().size() - ending.size());
      break;
    }
  }
  return words;
}

}  // namespace

Words WordsOf(std::string_view name) {
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  Words words;
  for (size_t at = 0; at < name.size(); ++at) {
    if (!IsWordLetter(name[at])) {
      continue;
    }
    if (at == 0 || !IsWordLetter(name[at - 1]) || (is_upper(name[at]) && !is_upper(name[at - 1]))) {
      words.emplace_back();
    }
    words.back() += Lower(name.substr(at, 1));
  }
  return words;
}

Words WordsOf(const model::Table& table, const std::string& column) {
  constexpr size_t kLongestPrefix = 3;
  Words words = WordsOf(column);
  const auto has_prefix = [&words](const model::TableColumn& other) {
    return Lower(other.name).starts_with(words.front() + "_");
  };
  if (words.size() > 1 && words.front().size() <= kLongestPrefix && table.columns.size() > 1 &&
      std::ranges::all_of(table.columns, has_prefix)) {
    words.erase(words.begin());
  }
  return words;
}

std::string SubjectOf(const model::Table& table) {
  Words words = WordsOf(std::string_view(table.name).substr(table.name.find('.') + 1));
  std::erase_if(words, [](const std::string& word) { return IsAmong(kTableWords, word); });
  return words.empty() ? Lower(table.name) : Singular(Joined(words, "_"));
}

bool NamesKey(const Words& column) {
  return WithoutKeyWord(column) != column && !NamesAmount(column);
}

bool NamesLabel(const Words& column) {
  return !column.empty() && (IsAmong(kLabelWords, column.back()) || column.back().ends_with("date"));
}

bool NamesAmount(const Words& column) {
  return !column.empty() && std::ranges::any_of(kAmountWords, [&column](std::string_view word) {
    return word == "count" ? column.back() == word : column.back().ends_with(word);
  });
}

bool NamesRatio(const Words& column) {
  return !column.empty() &&
         (IsAmong(kRatioWords, column.back()) || (IsAmong(kRatioWords, column.front()) && !NamesAmount(column)));
}

bool NamesOrdinal(const Words& column) {
  return !column.empty() && (IsAmong(kOrdinalWords, column.back()) || column.back().ends_with("number"));
}

bool NamesStart(const Words& column) {
  return std::ranges::any_of(column, [](const std::string& word) { return IsAmong(kStartWords, word); });
}

bool NamesEnd(const Words& column) {
  return std::ranges::any_of(column, [](const std::string& word) { return IsAmong(kEndWords, word); });
}

int ReferenceStrength(const Words& column, const model::Table& lookup, const std::string& key) {
  constexpr size_t kShortestAbbreviation = 3;
  const Words key_words = WordsOf(lookup, key);
  const std::string name = Joined(column);
  const std::string stem = Joined(WithoutKeyWord(column));
  const std::string subject = Joined(WordsOf(SubjectOf(lookup)));
  const bool is_telling = !WithoutKeyWord(key_words).empty() && Joined(key_words) != "name";
  if (stem.empty()) {
    return name == "sku" && name == Joined(key_words) ? 2 : 0;
  }
  if (stem == subject || name == subject + Joined(key_words)) {
    return 3;
  }
  if (stem.ends_with(subject) || name.ends_with(subject + Joined(key_words)) ||
      (is_telling && name.ends_with(Joined(key_words)))) {
    return 2;
  }
  const std::string last = WithoutKeyWord(column).back();
  return NamesKey(column) && last.size() >= kShortestAbbreviation &&
                 (subject.starts_with(last) || subject.ends_with(last))
             ? 1
             : 0;
}

std::string RoleName(Words column, const model::Table& lookup) {
  const std::string role = Joined(WithoutKeyWord(std::move(column)), "_");
  const std::string subject = PlainName(SubjectOf(lookup));
  return role.empty() ? subject : role.find(subject) != std::string::npos ? role : role + "_" + subject;
}

std::string PlainName(std::string_view text) {
  std::string name;
  for (const char letter : text) {
    if (IsWordLetter(letter) || letter == '_') {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.size() > 1 && name.back() == '_' && text.back() != '_') {
    name.pop_back();
  }
  return name.empty() ? "_" : name;
}

}  // namespace kyanite::advisor
