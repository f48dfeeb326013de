#include "sql/read/csv_layout.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "model/table.h"
#include "sql/read/csv_encodings.h"
#include "sql/read/text_limits.h"

namespace kyanite::sql {
namespace {

constexpr size_t kHeadLines = 100;
constexpr size_t kMostTitleLines = 30;

struct Row {
  size_t line = 0;  ///< The first one, from 0.
  size_t width = 1;
  size_t filled = 0;  ///< Fields that are not empty.
  bool ends_empty = true;
  bool spaced = true;                   ///< A space follows every delimiter.
  bool spaced_or_quoted = true;         ///< A space or a quote does.
  std::vector<std::string> fields{""};  ///< Without quotes and spaces.
};

/// The default buffer would read 32 MB of each file.
std::string HeadArguments(const model::CsvOptions& options, bool without_returns) {
  return "buffer_size = 2097152, encoding = " +
         QuoteText(ReaderEncoding(options.encoding.value_or("utf-8"), without_returns));
}

std::vector<std::string> ReadLines(const std::string& path, const model::CsvOptions& options, size_t skip, size_t count,
                                   cubing::SourceReader& sql) {
  const std::vector<Column> result = sql.Fetch(fmt::format(
      "SELECT line FROM read_csv({}, auto_detect = false, header = false, columns = {{line: 'VARCHAR'}}, delim = '', "
      "quote = '', escape = '', strict_mode = false, hive_partitioning = false, skip = {}, {}) LIMIT {}",
      model::FileListSql({&path, 1}), skip, HeadArguments(options, false), count));
  const auto& lines = result.front().values<std::string_view>();
  return {lines.begin(), lines.end()};
}

std::vector<std::string> ReadHead(const Piece& file, const model::CsvOptions& options, cubing::SourceReader& sql) {
  std::vector<std::string> lines = ReadLines(file.path, options, options.skip.value_or(0), kHeadLines, sql);
  // What a byte-order mark becomes in the wrong encoding.
  for (const std::string_view mark : {"\uFFFE", "\u00FF\u00FE", "\u00FE\u00FF", "\u00EF\u00BB\u00BF"}) {
    if (!lines.empty() && lines.front().starts_with(mark)) {
      throw UserError(ErrorCode::kBadSource,
                      "{} starts with the byte-order mark of another `encoding`: utf-8, utf-16 or utf-16be.",
                      file.path);
    }
  }
  return lines;
}

/// The rows from line `first` on.
std::vector<Row> SplitRows(std::span<const std::string> lines, size_t first, std::string_view delimiter,
                           std::string_view quote) {
  std::vector<Row> rows;
  bool quoted = false;
  for (size_t line = first; line < lines.size(); ++line) {
    Row& row = quoted ? rows.back() : rows.emplace_back(Row{.line = line});
    bool may_open = !quoted;
    for (std::string_view rest = lines[line]; !rest.empty();) {
      size_t step = 1;
      if (!quoted && rest.starts_with(delimiter)) {
        ++row.width;
        row.ends_empty = may_open = true;
        step = delimiter.size();
        row.spaced &= rest.substr(step).starts_with(' ');
        row.spaced_or_quoted &= rest.substr(step).starts_with(' ') || rest.substr(step).starts_with('"');
        row.fields.emplace_back();
      } else if (!quote.empty() && rest.starts_with(quote) && (quoted || may_open)) {
        quoted = !quoted;
        may_open = true;
      } else if (rest.front() != ' ') {
        row.filled += std::exchange(row.ends_empty, false) ? 1 : 0;
        row.fields.back() += rest.front();
        may_open = false;
      }
      rest.remove_prefix(step);
    }
  }
  return rows;
}

/// The commonest width above 1. Zero when the delimiter is only stray text.
size_t CommonestWidth(std::span<const Row> rows) {
  std::map<size_t, size_t> counts;
  size_t width = 0;
  size_t most = 0;
  size_t total = 0;
  bool splits_first = false;
  for (const Row& row : rows) {
    if (row.filled > 0 && ++total == 1) {
      splits_first = row.width > 1;
    }
    if (row.filled > 0 && row.width > 1 && ++counts[row.width] > most) {
      most = counts[row.width];
      width = row.width;
    }
  }
  return splits_first || (most > 1 && 2 * most >= total) ? width : 0;
}

/// The delimiter that DuckDB's sniffer gives a file whose header is the line after `skip`. Since it may ignore the rows
/// that do not fit, neither a malformed row nor decimal commas sway it.
std::string SniffDelimiter(const Piece& file, const model::CsvOptions& options, size_t skip,
                           cubing::SourceReader& sql) {
  const auto sniff = [&](bool without_returns) {
    const std::vector<Column> found = sql.Fetch(fmt::format(
        "SELECT Delimiter FROM sniff_csv({}[1], skip = {}, ignore_errors = true, all_varchar = true, comment = '', "
        "sample_size = 1, {}{})",
        model::FileListSql({&file.path, 1}), skip, HeadArguments(options, without_returns),
        options.quote ? ", quote = " + QuoteText(*options.quote) : ""));
    return std::string(found.front().values<std::string_view>().front());
  };
  try {
    return sniff(false);
  } catch (const UserError&) {
    return sniff(true);  // It refuses mixed line ends, and its lenient mode misreads line breaks in quotes.
  }
}

/// Whether the first row has several fields, and so many have the next row and half of the file's `filled_rows`.
bool StartsTable(std::vector<Row> rows, size_t filled_rows) {
  std::erase_if(rows, [](const Row& row) { return row.filled == 0; });
  const auto fits = [&rows](const Row& row) {
    return row.width == rows.front().width || (row.ends_empty && row.width == rows.front().width + 1);
  };
  return rows.size() > 1 && rows.front().width > 1 && fits(rows[1]) &&
         2 * static_cast<size_t>(std::ranges::count_if(rows, fits)) >= filled_rows;
}

/// Asks the sniffer about one line after another, until it is past the titles.
std::string DelimiterBelowTitles(const Piece& file, std::span<const std::string> lines,
                                 const model::CsvOptions& options, cubing::SourceReader& sql) {
  const std::string quote = options.quote.value_or("\"");
  std::optional<std::string> of_first_line;
  for (size_t line = 0; line < std::min(lines.size(), kMostTitleLines); ++line) {
    if (lines[line].find_first_not_of(' ') == std::string::npos) {
      continue;
    }
    for (const char* usual : {",", ";", "\t", "|"}) {  // The sniffer takes time by the square of the width.
      if (lines[line].size() > kMaxFileColumns && !of_first_line) {
        RefuseManyColumns(file.path, SplitRows(lines.first(line + 1), line, usual, quote).front().width);
      }
    }
    const std::string delimiter = SniffDelimiter(file, options, options.skip.value_or(0) + line, sql);
    const std::vector<Row> rows = SplitRows(lines, line, delimiter, quote);
    if (StartsTable(rows, std::ranges::count_if(SplitRows(lines, 0, delimiter, quote), &Row::filled))) {
      return delimiter;
    }
    of_first_line = of_first_line.value_or(rows.front().width > 1 ? delimiter : ",");
  }
  return of_first_line.value_or(",");
}

/// Whether the file has the header of the one before it on the same line, or without headers as many fields.
bool StartsAlike(std::span<const std::string> lines, const model::CsvOptions& options, const CsvLayout* before) {
  if (before == nullptr || before->first_row.empty()) {
    return false;
  }
  const size_t line = before->skip - options.skip.value_or(0);
  if (line >= lines.size()) {
    return false;
  }
  return lines[line] == before->first_row ||
         (options.header == false && before->width > 1 &&
          SplitRows(lines, line, before->delimiter, options.quote.value_or("\"")).front().width == before->width);
}

/// The number of blank rows and titles at the top. A title is narrower than the table, or padded to its width.
size_t CountTitleRows(std::span<const Row> rows) {
  const size_t width = CommonestWidth(rows);
  const size_t most_filled = std::ranges::max(rows, {}, &Row::filled).filled;
  const auto start = std::ranges::find_if(rows, [&](const Row& row) {
    const bool narrow = (row.width == 1 && width > 1) || row.width + 1 < width;
    const bool padded = row.ends_empty && 2 * row.filled <= most_filled;
    return !narrow && !padded;
  });
  return start == rows.end() ? 0 : static_cast<size_t>(start - rows.begin());
}

/// The first row that holds the most of the named columns, among those with only narrow or padded rows above them.
std::optional<size_t> FindNamedHeader(std::span<const Row> rows, std::span<const NamedColumn> named) {
  std::set<std::string> names;
  for (const NamedColumn& column : named) {
    names.insert(FoldName(column.name));
  }
  names.erase("");
  std::optional<size_t> header;
  size_t most = 0;
  size_t widest_above = 0;  // In fields, up to the last that is filled.
  for (size_t position = 0; position < rows.size(); ++position) {
    const std::vector<std::string>& fields = rows[position].fields;
    const size_t width =
        std::ranges::find_if_not(std::views::reverse(fields), &std::string::empty).base() - fields.begin();
    const size_t held =
        std::ranges::count_if(fields, [&names](const std::string& field) { return names.contains(FoldName(field)); });
    if (held > most && width > widest_above) {
      most = held;
      header = position;
    }
    widest_above = std::max(widest_above, width);
  }
  return header;
}

}  // namespace

CsvLayout FindCsvLayout(const Piece& file, const model::CsvOptions& options, std::span<const NamedColumn> named,
                        cubing::SourceReader& sql, const CsvLayout* before) {
  const std::vector<std::string> lines = ReadHead(file, options, sql);
  const bool names_delimiter = !lines.empty() && lines.front().size() == 5 && lines.front().starts_with("sep=");
  CsvLayout layout;
  if (options.delimiter) {
    layout.delimiter = *options.delimiter == "\\t" ? "\t" : *options.delimiter;
  } else if (names_delimiter) {
    layout.delimiter = lines.front().substr(4);
  } else {
    layout.delimiter = StartsAlike(lines, options, before) ? before->delimiter.substr(0, 1)
                                                           : DelimiterBelowTitles(file, lines, options, sql);
  }
  const std::vector<Row> rows =
      SplitRows(lines, names_delimiter ? 1 : 0, layout.delimiter, options.quote.value_or("\""));
  layout.skip = options.skip.value_or(0);
  if (rows.empty()) {
    return layout;
  }
  const std::optional<size_t> header = options.header == false ? std::nullopt : FindNamedHeader(rows, named);
  const size_t titles = options.skip || options.header == false ? 0 : header.value_or(CountTitleRows(rows));
  layout.names_columns = header == titles;
  layout.skip += rows[titles].line;
  layout.width = rows[titles].width;
  layout.first_fields = rows[titles].fields;
  const std::span<const Row> table = std::span(rows).subspan(titles);
  const auto filled = std::ranges::find_if(table, &Row::filled);
  layout.first_row = lines[filled == table.end() ? rows[titles].line : filled->line];
  layout.skips_text = std::ranges::any_of(std::span(rows).first(titles), &Row::filled);
  layout.doubtful_title = titles > 0 && rows[titles - 1].filled > 0;
  // A space after every delimiter belongs to it. Some programs leave it out before a quote.
  if (!options.delimiter && !names_delimiter && layout.width > 1 && table.size() > 1 && table.front().spaced) {
    if (std::ranges::all_of(table, &Row::spaced)) {
      layout.delimiter += ' ';
    } else {
      layout.spaced = std::ranges::all_of(table, &Row::spaced_or_quoted);
    }
  }
  return layout;
}

std::optional<size_t> FindLine(const std::string& path, const model::CsvOptions& options, size_t lines_above,
                               std::string_view text, cubing::SourceReader& sql) {
  constexpr size_t kLinesSearched = 100'000;
  try {
    const std::vector<std::string> lines = ReadLines(path, options, lines_above, kLinesSearched, sql);
    const auto found =
        std::ranges::find_if(lines, [text](const std::string& line) { return line.find(text) != std::string::npos; });
    return found == lines.end() ? std::nullopt : std::optional(lines_above + (found - lines.begin()) + 1);
  } catch (const UserError&) {
    return std::nullopt;  // As for a line of JSON that is too long for this reader.
  }
}

}  // namespace kyanite::sql
