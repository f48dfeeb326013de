#include "sql/csv_values.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <regex>

#include "base/text.h"
#include "model/calendar.h"

namespace kyanite {
namespace {

using Values = std::vector<std::string_view>;
using Option = std::optional<std::string> CsvOptions::*;

constexpr std::string_view kOrText = "or give the column the type varchar in `columns`";

/// Matches numbers whose digits are in threes, or not grouped at all.
std::regex NumberPattern(std::string_view thousands, std::string_view decimal) {
  return std::regex(fmt::format(R"( *[-+]?(\d*|[1-9]\d{{0,2}}([{}]\d{{3}})+)([{}]\d+)? *)", thousands, decimal));
}

bool Matches(std::string_view value, const std::regex& pattern) {
  constexpr size_t kMaxLength = 64;  // std::regex recurses on each character.
  return value.size() <= kMaxLength && std::regex_match(value.begin(), value.end(), pattern);
}

bool HasDecimalComma(std::string_view value) {
  static const std::regex kPattern = NumberPattern(".", ",");
  return Matches(value, kPattern);
}

bool HasDecimalPoint(std::string_view value) {
  static const std::regex kPattern = NumberPattern(",", ".");
  return Matches(value, kPattern);
}

bool HasSpacedThousands(std::string_view value) {
  static const std::regex kPattern = NumberPattern(" '", ".,");
  return Matches(value, kPattern);
}

bool MeansNull(std::string_view value) {
  constexpr std::array<std::string_view, 8> kMarks = {"na", "n/a", "#n/a", "n.a.", "null", "\\n", "none", "-"};
  return value.size() <= 4 && std::ranges::find(kMarks, Lower(value)) != kMarks.end();
}

/// The usual spellings of a date, with or without a time of day, that the value fits.
std::vector<std::string> FormatsOf(std::string_view value) {
  constexpr std::array kDates{"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y",  "%m/%d/%Y",  "%d-%m-%Y",
                              "%m-%d-%Y", "%d.%m.%Y", "%m.%d.%Y", "%d %b %Y",  "%d-%b-%Y",  "%d-%b-%y",
                              "%b %d %Y", "%d %B %Y", "%B %d %Y", "%b %d, %Y", "%B %d, %Y", "%Y年%m月%d日"};
  constexpr std::array kTimes{"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"};
  constexpr Day kFirstDay = -25'567;  // 1900; what lies far outside is a code.
  constexpr Day kLastDay = 84'006;    // 2200
  std::vector<std::string> formats;
  for (const std::string date : kDates) {
    for (const char* time : kTimes) {
      if (const auto day = ParseDay(std::string(value), date + time); day >= kFirstDay && day <= kLastDay) {
        formats.push_back(date + time);
      }
    }
  }
  return formats;
}

bool IsDate(std::string_view value) {
  return !FormatsOf(value).empty();
}

/// The checks of one column.
class ColumnCheck {
 public:
  ColumnCheck(const CsvFile& file, const CsvColumn& column, const Values& rows, const CsvOptions& options,
              SourceReader& sql)
      : file_(file), column_(column), rows_(rows), values_(rows), options_(options), sql_(sql) {
    std::erase(values_, "");
  }

  void Run() {
    if (column_.type != "VARCHAR") {
      CheckNumbers();
    } else if (!column_.declared && !values_.empty()) {
      RefuseNullMarks();
      RefuseNumbersAsText();
      RefuseDatesAsText();
    }
  }

 private:
  [[nodiscard]] UserError Refusal(std::string_view value, std::string_view advice) const {
    const CsvValue found{column_.name, std::string(value),
                         static_cast<size_t>(std::ranges::find(rows_, value) - rows_.begin())};
    return {ErrorCode::kBadSource, "{}, {}.", DescribeCsvValue(file_, found, options_, sql_), advice};
  }

  /// `settings` would read the value.
  [[noreturn]] void RefuseWithout(std::string_view value, std::string_view advice,
                                  const std::vector<std::pair<Option, std::string>>& settings) const {
    CsvOptions mended = options_;
    for (const auto& [option, setting] : settings) {
      mended.*option = (mended.*option).value_or(setting);
    }
    if (mended == options_) {
      throw Refusal(value, advice);
    }
    throw MissingCsvOptions(Refusal(value, advice), std::move(mended));
  }

  template <typename Test>
  [[nodiscard]] std::optional<std::string_view> FirstWith(std::string_view marks, const Test& test) const {
    const auto found = std::ranges::find_if(values_, [&](std::string_view value) {
      return value.find_first_of(marks) != std::string_view::npos && test(value);
    });
    return found == values_.end() ? std::nullopt : std::optional(*found);
  }

  [[nodiscard]] std::optional<std::string_view> FirstWith(std::string_view marks) const {
    return FirstWith(marks, [](std::string_view) { return true; });
  }

  void RefuseNullMarks() const {
    static const std::regex kCode(R"(0\d+)");
    const auto mark = std::ranges::find_if(values_, MeansNull);
    const auto is_typed = [](std::string_view value) {
      return MeansNull(value) || ((HasDecimalPoint(value) || HasDecimalComma(value)) && !Matches(value, kCode)) ||
             IsDate(value);
    };
    if (mark == values_.end() || std::ranges::all_of(values_, MeansNull) || !std::ranges::all_of(values_, is_typed)) {
      return;
    }
    RefuseWithout(*mark,
                  options_.null_text
                      ? fmt::format("among numbers or dates, and `null_text` is another text. Mend it, {}", kOrText)
                      : fmt::format("among numbers or dates. Set the csv option `null_text: {}` if it means NULL, {}",
                                    QuoteText(*mark), kOrText),
                  {{&CsvOptions::null_text, std::string(*mark)}});
  }

  void RefuseNumbersAsText() const {
    const bool with_comma = std::ranges::all_of(values_, HasDecimalComma);
    const bool with_point = std::ranges::all_of(values_, HasDecimalPoint);
    const std::optional<std::string_view> value = with_comma || with_point ? FirstWith(",") : std::nullopt;
    const auto advise = [](std::string_view options) {
      return fmt::format("which looks like a number. Set the csv {}, {}", options, kOrText);
    };
    if (value && with_comma && with_point) {
      throw Refusal(*value, advise(R"(option `decimal_separator: ","` or `thousands_separator: ","`)"));
    }
    if (value && with_point) {
      RefuseWithout(*value, advise("option `thousands_separator: \",\"`"), {{&CsvOptions::thousands_separator, ","}});
    }
    if (value && FirstWith(".")) {
      RefuseWithout(*value, advise(R"(options `decimal_separator: ","` and `thousands_separator: "."`)"),
                    {{&CsvOptions::decimal_separator, ","}, {&CsvOptions::thousands_separator, "."}});
    }
    if (value) {
      RefuseWithout(*value, advise("option `decimal_separator: \",\"`"), {{&CsvOptions::decimal_separator, ","}});
    }
    // Without decimals, groups of three may as well be a telephone number.
    static const std::regex kGrouped(R"(.*\d[ ']\d.*)");
    const auto grouped = FirstWith(".,") && std::ranges::all_of(values_, HasSpacedThousands)
                             ? FirstWith(" '", [](std::string_view text) { return Matches(text, kGrouped); })
                             : std::nullopt;
    if (grouped) {
      throw Refusal(*grouped, advise("options `thousands_separator` and `decimal_separator`"));
    }
  }

  void RefuseDatesAsText() const {
    std::vector<std::string> common = FormatsOf(values_.front());
    std::optional<std::string_view> stray;
    for (const std::string_view value : values_) {
      std::erase_if(common, [value](const std::string& format) { return !ParseDay(std::string(value), format); });
      if (common.empty() && !IsDate(value)) {
        return;
      }
      stray = common.empty() ? stray.value_or(value) : stray;
    }
    if (stray) {
      throw Refusal(*stray, fmt::format("which is spelled unlike the dates above it, so no `date_format` reads them "
                                        "all. Spell them alike, {}",
                                        kOrText));
    }
    // The C library takes a month's name in either length, and DuckDB only in the one that the format has.
    static const std::regex kLongName(".*[a-zA-Z]{4}.*");
    const bool is_long = std::ranges::any_of(values_, [](std::string_view value) { return Matches(value, kLongName); });
    std::erase_if(common, [is_long](const std::string& format) {
      return format.find(is_long ? "%b" : "%B") != std::string::npos;
    });
    const bool has_time = values_.front().find(':') != std::string_view::npos;
    const Option option = has_time ? &CsvOptions::timestamp_format : &CsvOptions::date_format;
    if (options_.*option || common.empty()) {
      return;  // A file has one format of each kind.
    }
    const std::string advice =
        fmt::format("which looks like a date. Set the csv option `{}` to \"{}\", {}",
                    has_time ? "timestamp_format" : "date_format", fmt::join(common, "\" or \""), kOrText);
    if (common.size() > 1) {
      throw Refusal(values_.front(), advice);
    }
    RefuseWithout(values_.front(), advice, {{option, common.front()}});
  }

  void CheckNumbers() const {
    static const std::regex kWholeWithPoints(R"( *[-+]?(\d{1,3}|[1-9]\d{0,2}(\.\d{3})+) *)");
    static const std::regex kFraction(R"( *[-+]?\d*\.\d*[1-9]\d* *)");
    const auto refuse = [this](std::optional<std::string_view> value, std::string_view advice) {
      if (value) {
        throw Refusal(*value, advice);
      }
    };
    const std::string& type = column_.type;
    const bool whole = type.ends_with("INT") || type.ends_with("INTEGER");
    if (!whole && type != "DOUBLE" && type != "FLOAT" && !type.starts_with("DECIMAL")) {
      return;
    }
    const std::string thousands = options_.thousands_separator.value_or("");
    if (thousands == "," || thousands == ".") {
      // DuckDB drops the separator wherever it stands.
      refuse(FirstWith(thousands, std::not_fn(thousands == "," ? HasDecimalPoint : HasDecimalComma)),
             "whose digits are not in groups of three. Check the csv options `thousands_separator` and "
             "`decimal_separator`");
    } else if (!options_.decimal_separator && file_.layout.delimiter.starts_with(';') &&
               std::ranges::all_of(values_, [](std::string_view value) { return Matches(value, kWholeWithPoints); })) {
      refuse(FirstWith("."),
             "whose point may mark decimals or thousands. Set the csv options `decimal_separator` and "
             "`thousands_separator`");
    }
    if (whole && thousands != ".") {
      refuse(FirstWith(".", [](std::string_view value) { return Matches(value, kFraction); }),
             "which its type would round. Change the type in `columns`, or set the csv option `thousands_separator`");
    }
  }

  const CsvFile& file_;
  const CsvColumn& column_;
  const Values& rows_;
  Values values_;  // Without the empty ones.
  const CsvOptions& options_;
  SourceReader& sql_;
};

/// A value of these columns that fits the sniffed format and another one too, unless some value fits only that format.
std::optional<CsvValue> FindDoubt(const std::string& format, const CsvFile& file, std::span<const Column> sample,
                                  std::string_view type) {
  static const std::regex kDate(R"( *(\d\d?)\D(\d\d?)\D\d.*)");
  std::optional<CsvValue> doubt;
  for (size_t position = 0; !format.empty() && !format.starts_with("%Y") && position < sample.size(); ++position) {
    const Values& values = sample[position].values<std::string_view>();
    for (size_t row = 0; file.columns[position].type.starts_with(type) && row < values.size(); ++row) {
      std::match_results<std::string_view::const_iterator> parts;
      if (!Matches(values[row], kDate) || !std::regex_match(values[row].begin(), values[row].end(), parts, kDate)) {
        continue;
      }
      // Before a two-digit year, a first number above 12 may be the day or the year.
      if (std::stoi(parts[2]) > 12 || (std::stoi(parts[1]) > 12 && format.find("%Y") != std::string::npos)) {
        return std::nullopt;
      }
      doubt = doubt ? doubt : CsvValue{file.columns[position].name, std::string(values[row]), row};
    }
  }
  return doubt;
}

/// Files that were joined end to end would turn every column into text.
void RefuseRepeatedHeader(const CsvFile& file, std::span<const Column> sample, const CsvOptions& options,
                          SourceReader& sql) {
  for (size_t row = 0; file.header && sample.size() > 1 && row < sample.front().size(); ++row) {
    if (std::ranges::equal(sample, file.columns, [&](const Column& values, const CsvColumn& column) {
          return FoldName(values.values<std::string_view>()[row]) == FoldName(column.name);
        })) {
      throw UserError(ErrorCode::kBadSource,
                      "In {}, line {} repeats the header. Remove it, or keep the parts as separate files.",
                      file.stamp.path,
                      FindLine(file.stamp, options, file.layout.skip + 1 + row,
                               sample.front().values<std::string_view>()[row], sql));
    }
  }
}

/// A spreadsheet's last row of totals would double every sum.
void RefuseTotals(const CsvFile& file, std::span<const Column> sample) {
  if (file.has_unseen_rows || sample.front().size() < 2) {
    return;
  }
  const auto last = [](const Column& values) { return values.values<std::string_view>().back(); };
  const CsvColumn& first = file.columns.front();
  const std::string label = Lower(last(sample.front()));
  if (!first.declared && (label == "total" || label == "grand total") &&
      std::ranges::any_of(sample, [&](const Column& values) { return last(values).empty(); })) {
    throw UserError(
        ErrorCode::kBadSource,
        "In {}, the last row looks like totals. Remove it, or keep it by giving '{}' the type varchar in `columns`.",
        file.stamp.path, first.name);
  }
}

}  // namespace

void CheckCsvSample(CsvFile& file, std::span<const Column> sample, const CsvOptions& options, SourceReader& sql) {
  constexpr size_t kDigitsOfDouble = 15;
  RefuseRepeatedHeader(file, sample, options, sql);
  RefuseTotals(file, sample);
  for (size_t position = 0; position < sample.size(); ++position) {
    CsvColumn& column = file.columns[position];
    const Values& values = sample[position].values<std::string_view>();
    column.empty = std::ranges::all_of(values, &std::string_view::empty) && column.type == "VARCHAR";
    column.long_values =
        std::ranges::any_of(values, [](std::string_view value) { return value.size() > kDigitsOfDouble; });
    for (size_t row = 0; row < values.size(); ++row) {
      column.empty_fields |= values[row].empty() && !sample[position].IsNull(row);
    }
    ColumnCheck(file, column, values, options, sql).Run();
  }
  if (!options.date_format) {
    file.dates.doubt = FindDoubt(file.dates.format, file, sample, "DATE");
  }
  if (!options.timestamp_format) {
    file.timestamps.doubt = FindDoubt(file.timestamps.format, file, sample, "TIMESTAMP");
  }
}

std::string DescribeCsvValue(const CsvFile& file, const CsvValue& value, const CsvOptions& options, SourceReader& sql) {
  const size_t lines_above = file.layout.skip + (file.header ? 1 : 0) + value.row;
  return fmt::format("In {}, line {}, column '{}' has the value '{}'", file.stamp.path,
                     FindLine(file.stamp, options, lines_above, value.text, sql), value.column, value.text);
}

}  // namespace kyanite
