#include "sql/read/spellings.h"

#include <duckdb/common/types/date.hpp>
#include <duckdb/common/types/time.hpp>
#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/function/scalar/strftime_format.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "base/text.h"
#include "sql/read/number_spelling.h"

namespace kyanite::sql {
namespace {

namespace dd = duckdb;

/// With the order of the parts that can be mistaken for each other.
constexpr auto kDateFormats = std::to_array<std::pair<const char*, const char*>>(
    {{"%Y.%m.%d", "ymd"}, {"%Y年%m月%d日", "ymd"}, {"%d/%m/%Y", "dmy"},  {"%m/%d/%Y", "mdy"}, {"%d-%m-%Y", "dmy"},
     {"%m-%d-%Y", "mdy"}, {"%d.%m.%Y", "dmy"},     {"%m.%d.%Y", "mdy"},  {"%d/%m/%y", "dmy"}, {"%m/%d/%y", "mdy"},
     {"%y/%m/%d", "ymd"}, {"%d-%m-%y", "dmy"},     {"%m-%d-%y", "mdy"},  {"%y-%m-%d", "ymd"}, {"%d.%m.%y", "dmy"},
     {"%y.%m.%d", "ymd"}, {"%d %b %Y", "dby"},     {"%d %B %Y", "dby"},  {"%d-%b-%Y", "dby"}, {"%d-%b-%y", "dby"},
     {"%b %d %Y", "bdy"}, {"%B %d %Y", "bdy"},     {"%b %d, %Y", "bdy"}, {"%B %d, %Y", "bdy"}});
constexpr std::array kTimeFormats{"", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"};
constexpr uint32_t kNoTime = 1;
constexpr uint32_t kAnyTime = 1U << kTimeFormats.size();

bool IsAnyOf(std::string_view value, std::initializer_list<std::string_view> lower_words) {
  return std::ranges::any_of(lower_words, [value](std::string_view word) { return SameName(word, value); });
}

bool IsNullMark(std::string_view value) {
  return value.size() <= 4 && !IsDigit(value.back()) &&
         IsAnyOf(value, {"na", "n/a", "#n/a", "n.a.", "null", "\\n", "none", "-"});
}

bool IsTime(std::string_view value) {
  dd::idx_t position = 0;
  dd::dtime_t time{};
  return value.find(':') != std::string_view::npos && IsDigit(value.back()) &&
         dd::Time::TryConvertTime(value.data(), value.size(), position, time, true);
}

/// ISO 8601 as SQL reads it, but only with a year of four digits.
bool FitsIso(std::string_view value, TextProfile& profile) {
  const bool has_year =
      value.size() >= 8 && (value[4] == '-' || value[4] == '/') && std::ranges::all_of(value.substr(0, 4), IsDigit);
  if (!has_year) {
    return value == "infinity" || value == "-infinity";
  }
  if (value.size() <= 10 || value.find(':') == std::string_view::npos) {
    dd::idx_t position = 0;
    dd::date_t date{};
    bool special = false;
    if (dd::Date::TryConvertDate(value.data(), value.size(), position, date, special, true) !=
        dd::DateCastResult::SUCCESS) {
      return false;
    }
    profile.times |= kNoTime;
    profile.has_local_times = true;
    return true;
  }
  dd::timestamp_t moment{};
  bool has_offset = false;
  dd::string_t zone(nullptr, 0);
  int32_t nanoseconds = 0;
  if (dd::Timestamp::TryConvertTimestampTZ(value.data(), value.size(), moment, true, has_offset, zone, &nanoseconds) !=
      dd::TimestampCastResult::SUCCESS) {
    return false;
  }
  if (const std::string name = zone.GetString();
      !name.empty() && name != "UTC" && name.find('/') == std::string::npos) {
    return false;
  }
  profile.times |= kAnyTime;
  profile.has_nanoseconds |= nanoseconds != 0;
  (has_offset || !zone.Empty() ? profile.has_offsets : profile.has_local_times) = true;
  return true;
}

dd::StrpTimeFormat Compile(const std::string& text) {
  dd::StrpTimeFormat format;
  format.format_specifier = text;
  if (const std::string fault = dd::StrTimeFormat::ParseFormatSpecifier(text, format); !fault.empty()) {
    throw UserError(ErrorCode::kInvalidDefinition, "'{}' is no format for dates: {}", text, fault);
  }
  return format;
}

bool HasAnyOf(const std::string& format, std::string_view specifiers) {
  return std::ranges::any_of(specifiers, [&format](char letter) {
    return format.find(std::string{'%', letter}) != std::string::npos ||
           format.find(std::string{'%', '-', letter}) != std::string::npos;
  });
}

}  // namespace

struct Spellings::Formats {
  std::vector<std::pair<dd::StrpTimeFormat, uint32_t>> each;  // With its bit of TextProfile::times.
};

void NumberRange::Add(const NumberRange& other) {
  digits = std::max(digits, other.digits);
  scale = std::max(scale, other.scale);
  has_decimal_mark |= other.has_decimal_mark;
  has_groups |= other.has_groups;
  is_float |= other.is_float;
  exceeds_bigint |= other.exceeds_bigint;
  exceeds_double |= other.exceeds_double;
}

void TextProfile::Add(const TextProfile& other) {
  spellings &= other.spellings;
  null_marks.insert(other.null_marks.begin(), other.null_marks.end());
  has_values |= other.has_values;
  has_blanks |= other.has_blanks;
  has_digits |= other.has_digits;
  has_only_dates &= other.has_only_dates;
  has_codes |= other.has_codes;
  has_spaced_groups |= other.has_spaced_groups;
  with_point.Add(other.with_point);
  with_comma.Add(other.with_comma);
  times |= other.times;
  has_offsets |= other.has_offsets;
  has_local_times |= other.has_local_times;
  has_nanoseconds |= other.has_nanoseconds;
}

Spellings::Spellings(const model::CsvOptions& options)
    : null_text_(options.null_text), all_{{SpellingKind::kBoolean}, {SpellingKind::kTime}} {
  AddNumbers(options);
  AddDates(options);
  dates_ = OfKind(SpellingKind::kDate);
}

Spellings::~Spellings() = default;

void Spellings::AddNumbers(const model::CsvOptions& options) {
  const std::optional<std::string>& thousands = options.thousands_separator;
  std::string decimal = options.decimal_separator.value_or(thousands == "." ? "," : thousands == "," ? "." : "");
  if ((!decimal.empty() && decimal != "." && decimal != ",") ||
      (thousands && (thousands->size() > 1 || thousands == decimal) && !thousands->empty())) {
    throw UserError(ErrorCode::kInvalidDefinition,
                    "`decimal_separator` is . or , and `thousands_separator` is one other ASCII character.");
  }
  const bool is_given = !decimal.empty() || thousands;
  if (decimal != ",") {
    all_.push_back({SpellingKind::kNumber, "", "point", !decimal.empty()});
    all_.push_back({SpellingKind::kNumber, "1,250.50", "point", is_given, '.', thousands.value_or(", '")});
  }
  if (decimal != ".") {
    all_.push_back({SpellingKind::kNumber, "1.250,50", "comma", !decimal.empty(), ',', thousands.value_or(". '")});
  }
}

void Spellings::AddDates(const model::CsvOptions& options) {
  const auto add = [this](const std::string& date, const std::string& meaning, bool is_given, bool adds_times) {
    all_.push_back({SpellingKind::kDate, date, meaning, is_given});
    formats_.resize(all_.size());
    if (HasAnyOf(date, "HIcTX")) {
      formats_.back().each.emplace_back(Compile(date), kAnyTime);
      return;
    }
    for (size_t time = 0; time < (adds_times ? kTimeFormats.size() : 1); ++time) {
      formats_.back().each.emplace_back(Compile(date + kTimeFormats.at(time)), 1U << time);
    }
  };
  const bool has_date_format = options.date_format && options.date_format != model::kSerialDates;
  if (has_date_format) {
    add(*options.date_format, "given", true, !options.timestamp_format);
  }
  if (options.timestamp_format) {
    add(*options.timestamp_format, "given", true, false);
  }
  all_.push_back({SpellingKind::kDate, "", "ymd"});
  formats_.resize(all_.size());
  for (const auto& [format, order] : std::span(kDateFormats).first(has_date_format ? 0 : kDateFormats.size())) {
    add(format, order, false, !options.timestamp_format);
  }
}

SpellingSet Spellings::OfKind(SpellingKind kind) const {
  SpellingSet set = 0;
  for (size_t number = 0; number < all_.size(); ++number) {
    set |= SpellingSet{all_[number].kind == kind} << number;
  }
  return set;
}

bool Spellings::Fits(size_t spelling, std::string_view value, TextProfile& profile) const {
  const Spelling& own = all_[spelling];
  switch (own.kind) {
    case SpellingKind::kBoolean:
      return IsAnyOf(value, {"true", "false", "t", "f", "yes", "no"});
    case SpellingKind::kTime:
      return IsTime(value);
    case SpellingKind::kNumber:
      return ObserveNumber(value, own, profile);
    case SpellingKind::kDate:
      break;
  }
  if (own.name.empty()) {
    return FitsIso(value, profile);
  }
  // Short values with points or dashes are more likely versions or codes.
  if (!own.is_given && value.size() < 8 && value.find('/') == std::string_view::npos) {
    return false;
  }
  for (const auto& [format, time] : formats_[spelling].each) {
    dd::StrpTimeFormat::ParseResult parts;
    dd::timestamp_t moment{};
    constexpr int32_t kLeastYear = 1000;  // %Y takes two digits too.
    if (format.Parse(value.data(), value.size(), parts, true) && !parts.is_special && parts.data[0] >= kLeastYear &&
        parts.TryToTimestamp(moment)) {
      profile.times |= time;
      (own.is_given && HasAnyOf(own.name, "zZ") ? profile.has_offsets : profile.has_local_times) = true;
      return true;
    }
  }
  return false;
}

void Spellings::Observe(std::string_view value, TextProfile& profile) const {
  if (profile.spellings == 0 && !profile.has_only_dates) {
    profile.has_digits = profile.has_digits || std::ranges::any_of(value, IsDigit);
    return;
  }
  if (value == null_text_) {
    return;
  }
  if (value.empty() || value.front() == ' ' || value.back() == ' ') {
    value.remove_prefix(std::min(value.find_first_not_of(' '), value.size()));
    value.remove_suffix(value.size() - (value.find_last_not_of(' ') + 1));
    profile.has_blanks = true;
    if (value.empty()) {
      return;
    }
  }
  if (IsNullMark(value)) {
    profile.null_marks.emplace(value);
    return;
  }
  if (!profile.has_values) {
    profile.has_values = true;
    profile.spellings &= (SpellingSet{1} << all_.size()) - 1;
  }
  profile.has_digits = profile.has_digits || std::ranges::any_of(value, IsDigit);
  for (SpellingSet left = profile.spellings; left != 0; left &= left - 1) {
    if (const int spelling = std::countr_zero(left); !Fits(spelling, value, profile)) {
      profile.spellings &= ~(SpellingSet{1} << spelling);
    }
  }
  if (profile.has_only_dates && (profile.spellings & dates_) == 0) {
    TextProfile ignored;
    profile.has_only_dates = false;
    for (SpellingSet left = dates_; left != 0 && !profile.has_only_dates; left &= left - 1) {
      profile.has_only_dates = Fits(std::countr_zero(left), value, ignored);
    }
  }
}

TextProfile Spellings::ProfileOf(std::string_view value) const {
  TextProfile profile;
  Observe(value, profile);
  return profile;
}

std::vector<std::string> Spellings::FormatsOf(const Spelling& spelling, const TextProfile& profile) const {
  std::vector<std::string> formats;
  for (const auto& [format, time] : formats_[&spelling - all_.data()].each) {
    if ((profile.times & time) != 0) {
      formats.push_back(format.format_specifier);
    }
  }
  return formats;
}

std::string Spellings::Respell(const std::string& text, const Spelling& spelling, const TextProfile& profile) const {
  if (spelling.name.empty()) {
    return text;
  }
  if (spelling.kind == SpellingKind::kDate) {
    return fmt::format("strptime(trim({}), [{}])", text,
                       fmt::join(FormatsOf(spelling, profile) | std::views::transform(QuoteText), ", "));
  }
  // translate() drops the characters that it has no replacement for.
  const std::string spaces =
      spelling.groups.find(' ') == std::string::npos ? "" : fmt::to_string(fmt::join(kWideSpaces, ""));
  return fmt::format("translate({}, {}, '.')", text, QuoteText(spelling.decimal + spelling.groups + spaces));
}

}  // namespace kyanite::sql
