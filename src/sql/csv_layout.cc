#include "sql/csv_layout.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "model/table.h"
#include "sql/csv_encodings.h"

namespace kyanite {
namespace {

constexpr size_t kHeadLines = 100;

struct Row {
  size_t line = 0;  ///< The first one, from 0.
  size_t width = 1;
  size_t filled = 0;  ///< Fields that are not empty.
  bool ends_empty = true;
  bool spaced = true;                   ///< A space follows every delimiter.
  std::vector<std::string> fields{""};  ///< Without quotes and spaces.
};

std::vector<std::string> ReadLines(const FileStamp& file, const CsvOptions& options, size_t skip, size_t count,
                                   SourceReader& sql) {
  // The default buffer would read 32 MB of each file.
  const std::vector<Column> result = sql.Fetch(fmt::format(
      "SELECT line FROM read_csv({}, auto_detect = false, header = false, columns = {{line: 'VARCHAR'}}, delim = '', "
      "quote = '', escape = '', strict_mode = false, hive_partitioning = false, buffer_size = 2097152, skip = {}, "
      "encoding = {}) LIMIT {}",
      FileListSql({&file.path, 1}), skip, QuoteText(ReaderEncoding(options.encoding.value_or("utf-8"), false)), count));
  const auto& lines = result.front().values<std::string_view>();
  return {lines.begin(), lines.end()};
}

std::vector<std::string> ReadHead(const FileStamp& file, const CsvOptions& options, SourceReader& sql) {
  std::vector<std::string> lines = ReadLines(file, options, options.skip.value_or(0), kHeadLines, sql);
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

/// How many rows have the commonest width above 1, and that width. Zeros when the delimiter is only stray text.
std::pair<size_t, size_t> CommonestWidth(std::span<const Row> rows) {
  std::map<size_t, size_t> counts;
  std::pair<size_t, size_t> best;
  size_t total = 0;
  bool splits_first = false;
  for (const Row& row : rows) {
    if (row.filled > 0 && ++total == 1) {
      splits_first = row.width > 1;
    }
    if (row.filled > 0 && row.width > 1 && ++counts[row.width] > best.first) {
      best = {counts[row.width], row.width};
    }
  }
  return splits_first || (best.first > 1 && 2 * best.first >= total) ? best : std::pair<size_t, size_t>();
}

std::string ChooseDelimiter(std::span<const std::string> lines, std::string_view quote) {
  std::string chosen = ",";
  std::pair<size_t, size_t> best;
  for (const char* delimiter : {",", "|", ";", "\t"}) {
    if (const auto score = CommonestWidth(SplitRows(lines, 0, delimiter, quote)); score > best) {
      best = score;
      chosen = delimiter;
    }
  }
  // A space after every delimiter belongs to it.
  const bool spaced = best.first > 1 && std::ranges::all_of(SplitRows(lines, 0, chosen, quote), &Row::spaced);
  return spaced ? chosen + ' ' : chosen;
}

/// The number of blank rows and titles at the top. A title is narrower than the table, or padded to its width.
size_t CountTitleRows(std::span<const Row> rows) {
  const size_t width = CommonestWidth(rows).second;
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

CsvLayout FindCsvLayout(const FileStamp& file, const CsvOptions& options, std::span<const NamedColumn> named,
                        SourceReader& sql) {
  const std::vector<std::string> lines = ReadHead(file, options, sql);
  const std::string quote = options.quote.value_or("\"");
  const bool names_delimiter = !lines.empty() && lines.front().size() == 5 && lines.front().starts_with("sep=");
  CsvLayout layout;
  layout.delimiter =
      options.delimiter.value_or(names_delimiter ? lines.front().substr(4) : ChooseDelimiter(lines, quote));
  if (layout.delimiter == "\\t") {
    layout.delimiter = "\t";
  }
  const std::vector<Row> rows = SplitRows(lines, names_delimiter ? 1 : 0, layout.delimiter, quote);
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
  const auto filled = std::ranges::find_if(std::span(rows).subspan(titles), &Row::filled);
  layout.first_row = lines[filled == std::span(rows).end() ? rows[titles].line : filled->line];
  layout.skips_text = std::ranges::any_of(std::span(rows).first(titles), &Row::filled);
  layout.doubtful_title = titles > 0 && rows[titles - 1].filled > 0;
  return layout;
}

size_t FindLine(const FileStamp& file, const CsvOptions& options, size_t lines_above, std::string_view text,
                SourceReader& sql) {
  constexpr size_t kLinesSearched = 100'000;
  const std::vector<std::string> lines = ReadLines(file, options, 0, lines_above + kLinesSearched, sql);
  for (size_t line = lines_above; line < lines.size(); ++line) {
    if (lines[line].find(text) != std::string::npos) {
      return line + 1;
    }
  }
  return lines_above + 1;
}

}  // namespace kyanite
