#include "sql/csv_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "base/text.h"
#include "model/table.h"
#include "sql/csv_advice.h"
#include "sql/csv_encodings.h"
#include "sql/csv_values.h"

namespace kyanite {
namespace {

std::string Argument(std::string_view name, const std::optional<std::string>& value) {
  return value ? fmt::format(", {} = {}", name, QuoteText(*value)) : "";
}

/// The arguments that are never left to the sniffer. `blanks` mean NULL as well as `null_text` does.
std::string FixedArguments(const CsvLayout& layout, const CsvOptions& options, std::set<std::string> blanks) {
  std::string arguments = fmt::format("delim = {}, skip = {}, comment = ''", QuoteText(layout.delimiter), layout.skip);
  if (options.encoding || layout.untidy.mixed_line_ends) {
    arguments +=
        Argument("encoding", ReaderEncoding(options.encoding.value_or("utf-8"), layout.untidy.mixed_line_ends));
  }
  blanks.insert(options.null_text.value_or(""));
  for (const std::string& blank : layout.spaced ? blanks : std::set<std::string>()) {
    blanks.insert(' ' + blank);
  }
  if (blanks != std::set<std::string>{""}) {
    arguments += fmt::format(", nullstr = [{}]", fmt::join(blanks | std::views::transform(QuoteText), ", "));
  }
  return arguments + Argument("decimal_separator", options.decimal_separator) +
         Argument("thousands", options.thousands_separator);
}

/// What must not make the sniffer take a column for text: empty fields, and the spaces of empty rows.
std::set<std::string> BlanksOf(const CsvLayout& layout) {
  constexpr size_t kMostSpaces = 8;
  const bool has_spaces = layout.untidy.ragged_empty_rows && layout.delimiter.find(' ') == std::string::npos;
  std::set<std::string> blanks;
  for (size_t spaces = 0; spaces <= (has_spaces ? kMostSpaces : 0); ++spaces) {
    blanks.emplace(spaces, ' ');
  }
  return blanks;
}

/// Fills in what DuckDB's sniffer finds within the file's layout.
void RunSniffer(CsvFile& file, const CsvOptions& options, bool strict, SourceReader& sql) {
  const std::optional<bool> header = file.layout.names_columns ? true : options.header;
  const std::vector<Column> found = sql.Fetch(fmt::format(
      "SELECT replace(Quote, '(empty)', ''), replace(Escape, '(empty)', ''), HasHeader::VARCHAR, DateFormat, "
      "TimestampFormat, unnest(Columns, recursive := true) FROM sniff_csv({}, ignore_errors = {}, {}{}{}{}{})",
      FileListSql({&file.stamp.path, 1}) + "[1]", !strict, FixedArguments(file.layout, options, BlanksOf(file.layout)),
      header ? fmt::format(", header = {}", *header) : "", Argument("quote", options.quote),
      Argument("dateformat", options.date_format), Argument("timestampformat", options.timestamp_format)));
  const auto text = [&](size_t column, size_t row) {
    return std::string(found[column].values<std::string_view>().at(row));
  };
  // A sample without quotes, or with an unclosed one, does not mean that the file has no quoting.
  file.quote = options.quote.value_or(text(0, 0).empty() ? "\"" : text(0, 0));
  file.escape = text(1, 0).empty() ? file.quote : text(1, 0);
  file.header = text(2, 0) == "true";
  file.dates.format = options.date_format.value_or(text(3, 0));
  file.timestamps.format = options.timestamp_format.value_or(text(4, 0));
  file.columns.clear();
  for (size_t row = 0; row < found.front().size(); ++row) {
    file.columns.push_back({.name = text(5, row), .type = text(6, row)});
  }
}

/// The first rows as text.
std::vector<Column> ReadSample(CsvFile file, const CsvOptions& options, size_t rows, SourceReader& sql) {
  for (CsvColumn& column : file.columns) {
    column.type = "VARCHAR";
  }
  std::vector<Column> sample = sql.Fetch(
      fmt::format("{} LIMIT {}", CsvReading(file, options).Select(", hive_partitioning = false", false), rows));
  sample.erase(sample.begin() + std::ssize(file.columns), sample.end());  // Replacements bring kFileColumn.
  return sample;
}

void FindColumns(CsvFile& file, const CsvOptions& options, SourceReader& sql) {
  try {
    RunSniffer(file, options, /*strict=*/!file.layout.untidy.ragged_empty_rows, sql);
  } catch (const UserError&) {
    // The sniffer only says that nothing fits; the reader names the line. It also allows a delimiter after some rows.
    file.quote = file.escape = options.quote.value_or("\"");
    for (size_t column = 0; column < file.layout.width; ++column) {
      file.columns.push_back({.name = fmt::format("column{}", column), .type = "VARCHAR"});
    }
    std::ignore = sql.Fetch(fmt::format("SELECT count(column0) FROM ({} LIMIT {})",
                                        CsvReading(file, options).Select("", false), 2 * kCsvSampleRows));
    RunSniffer(file, options, /*strict=*/false, sql);
  }
  // A header over typed columns, or below a blank line, is evidence enough that what is above it is a title.
  const bool typed = !options.header && std::ranges::any_of(file.columns, [](const CsvColumn& column) {
    return column.type != "VARCHAR";
  });
  if (file.layout.skips_text && !file.layout.names_columns &&
      (!file.header || (file.layout.doubtful_title && !typed))) {
    throw UserError(
        ErrorCode::kBadSource,
        "In {0}, the lines above line {1} look like a title. Set the csv option `skip: {2}` if they are, or "
        "`skip: 0` if they belong to the table.",
        file.stamp.path, file.layout.skip + 1, file.layout.skip);
  }
}

/// Gives "Shop ID" the name shop_id, if only that one is expected and the file has no column of it.
void Respell(CsvFile& file, const ExpectedColumns& expected) {
  std::set<std::string> exact;
  std::map<std::string, std::string> spellings;
  for (const NamedColumn& column : expected.named) {
    exact.insert(Lower(column.name));
    spellings.emplace(FoldName(column.name), column.name);
  }
  std::set<std::string> taken;
  for (const CsvColumn& column : file.columns) {
    taken.insert(Lower(column.name));
  }
  for (CsvColumn& column : file.columns) {
    const auto spelling = spellings.find(FoldName(column.name));
    if (spelling != spellings.end() && !exact.contains(Lower(column.name)) &&
        taken.insert(Lower(spelling->second)).second) {
      column.name = spelling->second;
    }
  }
}

void Declare(CsvFile& file, const CsvOptions& options, std::span<const DeclaredColumn> declared) {
  if (options.header == false && !declared.empty()) {
    file.columns.clear();
    for (const DeclaredColumn& column : declared) {
      file.columns.push_back({.name = column.name, .type = column.type, .declared = true});
    }
    return;
  }
  for (const DeclaredColumn& wanted : declared) {
    const auto column =
        std::ranges::find_if(file.columns, [&](const CsvColumn& found) { return SameName(found.name, wanted.name); });
    if (column != file.columns.end()) {
      column->type = wanted.type;
      column->declared = true;
    }
  }
}

/// Text could not be summed anyway, and as a number the column gets an error that names the value in the way. One
/// without any digit is more likely the wrong column, which the definition's own error tells.
void ExpectNumbers(CsvFile& file, std::span<const Column> sample, std::span<const NamedColumn> named) {
  const auto has_digit = [](std::string_view value) {
    return value.find_first_of("0123456789") != std::string_view::npos;
  };
  for (size_t position = 0; position < file.columns.size(); ++position) {
    CsvColumn& column = file.columns[position];
    const auto needs_numbers = [&](const NamedColumn& use) { return use.as_number && SameName(use.name, column.name); };
    if (column.type == "VARCHAR" && !column.declared && std::ranges::any_of(named, needs_numbers) &&
        (column.empty || std::ranges::any_of(sample[position].values<std::string_view>(), has_digit))) {
      column.type = "DOUBLE";
    }
  }
}

}  // namespace

CsvFile SniffCsvFile(const FileStamp& stamp, const CsvLayout& layout, const CsvOptions& options,
                     const ExpectedColumns& expected, SourceReader& sql) {
  constexpr size_t kMaxSampleValues = 2'000'000;
  CsvFile file;
  file.stamp = stamp;
  file.layout = layout;
  FindColumns(file, options, sql);
  Respell(file, expected);
  Declare(file, options, expected.declared);
  const size_t rows = std::min(kCsvSampleRows, kMaxSampleValues / file.columns.size() + 1);
  const std::vector<Column> sample = ReadSample(file, options, rows, sql);
  file.has_unseen_rows = sample.front().size() == rows;
  CheckCsvSample(file, sample, options, sql);
  ExpectNumbers(file, sample, expected.named);
  // Spelled out, the ISO format keeps an unseen time of day from being cut off, but refuses years before 1.
  if (!options.date_format && file.dates.format == "%Y-%m-%d" && !file.has_unseen_rows) {
    file.dates.format.clear();
  }
  return file;
}

FileGroup CsvReading(const CsvFile& file, const CsvOptions& options) {
  std::vector<std::string> types;
  std::vector<std::string> filled;
  std::vector<std::string> unspaced;
  std::set<std::string> blanks;
  for (const CsvColumn& column : file.columns) {
    const bool is_text = column.type == "VARCHAR";
    types.push_back(fmt::format("{}: {}", QuoteText(column.name), QuoteText(column.type)));
    filled.push_back(is_text ? fmt::format("trim({}, e' \\t') <> ''", QuoteName(column.name))
                             : QuoteName(column.name) + " IS NOT NULL");
    if (is_text && file.layout.spaced && &column != &file.columns.front()) {
      unspaced.push_back(fmt::format("ltrim({0}, ' ') AS {0}", QuoteName(column.name)));
    }
    if (!is_text && column.empty_fields) {
      blanks.emplace();
    }
  }
  const CsvUntidiness& untidy = file.layout.untidy;
  return {.reader = "read_csv",
          .arguments = fmt::format(
              "auto_detect = false, header = {}, quote = {}, escape = {}, {}{}{}, columns = {{{}}}{}", file.header,
              QuoteText(file.quote), QuoteText(file.escape), FixedArguments(file.layout, options, std::move(blanks)),
              file.dates.format.empty() ? "" : Argument("dateformat", file.dates.format),
              file.timestamps.format.empty() ? "" : Argument("timestampformat", file.timestamps.format),
              fmt::join(types, ", "), untidy.ragged_empty_rows ? ", ignore_errors = true" : ""),
          .replacements = fmt::format("{}", fmt::join(unspaced, ", ")),
          .filter = untidy.empty_rows ? fmt::format("{}", fmt::join(filled, " OR ")) : "",
          .paths = {file.stamp.path}};
}

void RefuseSkippedRows(const CsvFile& file, const CsvOptions& options, SourceReader& sql) {
  if (!file.layout.untidy.ragged_empty_rows) {
    return;
  }
  std::ignore = sql.Fetch(
      fmt::format("SELECT count(COLUMNS(*)) FROM ({})",
                  CsvReading(file, options).Select(", hive_partitioning = false, store_rejects = true", false)));
  const std::vector<Column> skipped = sql.Fetch(fmt::format(
      "SELECT format('Line: {{}}\nOriginal Line: {{}}\n{{}}', line, trim(csv_line, e'\\r\\n'), error_message) "
      "FROM reject_errors WHERE trim(csv_line, {} || e' \\t\\r\\n') <> '' ORDER BY line LIMIT 1",
      QuoteText(file.layout.delimiter + file.quote)));
  if (!skipped.front().empty()) {
    const std::string_view fault = skipped.front().values<std::string_view>().front();
    throw UserError(ErrorCode::kBadSource, "CSV Error on {}\nIn file: {}{}", fault, file.stamp.path, CsvAdvice(fault));
  }
}

}  // namespace kyanite
