// DuckDB's sniffer finds a CSV file's quotes and header. Every row is then read strictly, so a malformed one is an
// error and never a reason to guess again.

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/number_text.h"
#include "base/text.h"
#include "sql/duckdb/sql_states.h"
#include "sql/read/csv_encodings.h"
#include "sql/read/csv_layout.h"
#include "sql/read/profiling.h"
#include "sql/read/text_limits.h"

namespace kyanite::sql {
namespace {

std::string_view TextAt(const Column& column, size_t row) {
  return column.values<std::string_view>()[row];
}

bool IsBlank(std::string_view text) {
  return text.find_first_not_of(" \t") == std::string_view::npos;
}

bool IsTotalsLabel(std::string_view text) {
  if (text.size() < 3 || text.size() > 14 || std::string_view("TtGgSs").find(text.front()) == std::string_view::npos) {
    return false;
  }
  const std::string label = FoldName(text.substr(0, text.find(':')));
  return label == "total" || label == "totals" || label == "grandtotal" || label == "subtotal" || label == "sum";
}

/// The arguments of a dialect that drops carriage returns, since DuckDB refuses mixed line ends.
std::string WithoutReturns(const std::string& arguments, const model::CsvOptions& options) {
  const std::string encoding = options.encoding.value_or("utf-8");
  return arguments.substr(0, arguments.rfind(", encoding = ")) +
         ", encoding = " + QuoteText(ReaderEncoding(encoding, true));
}

constexpr std::string_view kEncodingAdvice =
    "Set the csv option `encoding`, as to windows-1252, utf-16 or gbk, or convert the file to UTF-8.";

/// For the kind of error that the reader's table of rejects gives.
std::string_view AdviceFor(std::string_view kind) {
  if (kind == "INVALID ENCODING") {
    return kEncodingAdvice;
  }
  return kind == "UNQUOTED VALUE"
             ? "Mend the row, or set the csv option `quote: \"\"` if quotes are ordinary text."
             : "Mend the row, or check `columns` and the csv options `delimiter`, `quote` and `skip`.";
}

class CsvProfiler {
 public:
  explicit CsvProfiler(const Profiler& profiler) : profiler_(profiler), options_(profiler.options) {}

  std::optional<FileProfile> Sniff(const Piece& file) {
    RefuseLongLinesAtTop(profiler_.database, file);
    layout_ = FindCsvLayout(file, options_, profiler_.named, profiler_.sql, &layout_);
    if (layout_.first_row.empty()) {
      return std::nullopt;
    }
    RefuseManyColumns(file.path, layout_.width);
    FileProfile profile{.skip = static_cast<uint32_t>(layout_.skip),
                        .skips_title = layout_.skips_text,
                        .has_semicolons = layout_.delimiter.starts_with(';'),
                        .is_spaced = layout_.spaced};
    const std::string fixed =
        fmt::format("delim = {}, skip = {}, comment = ''", QuoteText(layout_.delimiter), layout_.skip);
    std::string encoding = ", encoding = " + QuoteText(ReaderEncoding(options_.encoding.value_or("utf-8"), false));
    // Under mixed line ends, the strict reader counts the lines to skip in another way.
    if (const std::string other = WithoutReturns(encoding, options_);
        layout_.skip != 0 && !SkipsToTable(file, encoding) && SkipsToTable(file, other)) {
      encoding = other;
    }
    std::vector<Column> found;
    try {
      found = RunSniffer(file, fixed + encoding);
    } catch (const UserError&) {
      found = RunSniffer(file, WithoutReturns(fixed + encoding, options_));
    }
    // A sample without quotes, or with an unclosed one, does not mean that the file has no quoting.
    const std::string quote =
        options_.quote.value_or(std::string(TextAt(found[0], 0).empty() ? "\"" : TextAt(found[0], 0)));
    const CsvQuoting quoting{layout_.delimiter, quote,
                             std::string(TextAt(found[1], 0).empty() ? quote : TextAt(found[1], 0))};
    // A thread that starts within a quoted field may take its lines for rows, and DuckDB does not always notice.
    const bool is_parallel = !CheckCsvRows(profiler_.database, file, quoting).has_multiline_fields;
    profile.has_header = TextAt(found[2], 0) == "true";
    profile.arguments = fmt::format("auto_detect = false, header = {}, quote = {}, escape = {}, {}{}{}",
                                    profile.has_header, QuoteText(quote), QuoteText(quoting.escape), fixed,
                                    is_parallel ? "" : ", parallel = false", encoding);
    for (size_t row = 0; row < found.front().size(); ++row) {
      profile.columns.push_back({.name = std::string(TextAt(found[3], row)), .type = "VARCHAR", .is_text = true});
    }
    if (!layout_.names_columns) {
      unsure_.emplace(file.path, layout_.doubtful_title);
    }
    if (std::vector<FileColumn> listed = ListedColumns(file); !listed.empty()) {
      profile.columns = std::move(listed);
    }
    return profile;
  }

  /// The files have one dialect.
  void Read(const std::vector<std::string>& paths, const std::vector<FileProfile*>& profiles) {
    std::vector<FileProfile> unread;
    std::ranges::transform(profiles, std::back_inserter(unread), [](const FileProfile* profile) { return *profile; });
    try {
      ReadStrictly(paths, profiles);
      return;
    } catch (const UserError& error) {
      if (error.code() != ErrorCode::kBadSource) {
        throw;
      }
    }
    for (size_t file = 0; file < paths.size(); ++file) {
      *profiles[file] = unread[file];
      if (paths.size() > 1) {
        Read({paths[file]}, {profiles[file]});
      } else {
        AllowUntidyLines(paths[file], *profiles[file]);
        ReadStrictly(paths, profiles);
      }
    }
  }

  /// Once its values are known, refuses a file whose title or header may as well be rows.
  void CheckTop(const std::string& path, const FileProfile& profile) const {
    const auto unsure = unsure_.find(path);
    if (unsure == unsure_.end()) {
      return;
    }
    bool is_typed = false;
    bool header_fits = profile.has_header && !options_.header;
    bool has_only_integers = true;
    for (const FileColumn& column : profile.columns) {
      if (column.text.has_values && column.text.spellings != 0) {
        const TextProfile name = profiler_.spellings.ProfileOf(column.name);
        is_typed = !options_.header;
        header_fits &= name.has_values && (name.spellings & column.text.spellings) != 0;
        has_only_integers &= ParseNumber<int64_t>(column.name).has_value();
      }
    }
    // A header over typed columns, or below a blank line, is evidence enough that what is above it is a title.
    if (profile.skips_title && !profiler_.is_guessing && (!profile.has_header || (unsure->second && !is_typed))) {
      throw UserError(ErrorCode::kBadSource,
                      "In {0}, the lines above line {1} look like a title. Set the csv option `skip: {2}` if they are, "
                      "or `skip: 0` if they belong to the table.",
                      path, profile.skip + 1, profile.skip);
    }
    if (header_fits && !has_only_integers) {
      throw UserError(ErrorCode::kBadSource,
                      "In {}, line {} may be a header or a row. Set the csv option `header` to true or false.", path,
                      profile.skip + 1);
    }
  }

 private:
  [[nodiscard]] bool SkipsToTable(const Piece& file, const std::string& encoding) const {
    try {
      const std::vector<Column> found = profiler_.sql.Fetch(
          fmt::format("SELECT line FROM read_csv({}, auto_detect = false, header = false, columns = {{line: "
                      "'VARCHAR'}}, delim = '', "
                      "quote = '', escape = '', hive_partitioning = false, buffer_size = 2097152, skip = {}{}) LIMIT 1",
                      model::FileListSql({&file.path, 1}), layout_.skip, encoding));
      return !found.front().empty() && TextAt(found.front(), 0) == layout_.first_row;
    } catch (const UserError&) {
      return false;
    }
  }

  [[nodiscard]] std::vector<Column> RunSniffer(const Piece& file, const std::string& arguments) const {
    const std::optional<bool> header = layout_.names_columns ? true : options_.header;
    return profiler_.sql.Fetch(fmt::format(
        "SELECT replace(Quote, '(empty)', ''), replace(Escape, '(empty)', ''), HasHeader::VARCHAR, unnest(Columns, "
        "recursive := true) FROM sniff_csv({}[1], ignore_errors = true, buffer_size = 2097152, {}{}{})",
        model::FileListSql({&file.path, 1}), arguments, header ? fmt::format(", header = {}", *header) : "",
        options_.quote ? ", quote = " + QuoteText(*options_.quote) : ""));
  }

  /// Without a header, `columns` names them in order, but for those that folders give.
  [[nodiscard]] std::vector<FileColumn> ListedColumns(const Piece& file) const {
    std::vector<FileColumn> columns;
    for (const model::NamedSql& column : profiler_.definition.columns) {
      const bool is_key =
          columns.size() >= layout_.width && Lower(file.path).find("/" + Lower(column.name) + "=") != std::string::npos;
      if (options_.header == false && !is_key) {
        columns.push_back({.name = column.name, .type = "VARCHAR", .is_text = true});
      }
    }
    return columns;
  }

  /// What is wrong with the first line that the reader would skip although it is not blank.
  [[nodiscard]] std::optional<std::string> FindRejected(const std::string& path, const FileProfile& profile) const {
    const std::unique_ptr<cubing::SourceReader> sql =
        profiler_.database.MakeSourceReader("UTC");  // It gets tables of rejects.
    model::FileGroup reader = TextReaderOf(model::SourceFormat::kCsv, profile);
    reader.arguments += ", store_rejects = true";
    std::ignore = sql->Fetch(SelectSql(std::move(reader), "count(COLUMNS(*))", {&path, 1}));
    const std::vector<Column> skipped = sql->Fetch(
        "SELECT format('Line: {}\nOriginal Line: {}\n{}', line, trim(csv_line, e'\\r\\n'), error_message), "
        "error_type::VARCHAR FROM reject_errors WHERE trim(csv_line, (SELECT any_value(delimiter) FROM reject_scans) "
        "|| e'\" \\t\\r\\n') <> '' "
        "ORDER BY line LIMIT 1");
    if (skipped.front().empty()) {
      return std::nullopt;
    }
    return fmt::format("CSV Error on {}\nIn file: {}\n{}", TextAt(skipped[0], 0), path,
                       AdviceFor(TextAt(skipped[1], 0)));
  }

  /// For a file that the strict reader refuses. Mixed line ends and blank rows of any width are let pass, and anything
  /// else is an error.
  void AllowUntidyLines(const std::string& path, FileProfile& profile) const {
    std::optional<std::string> fault;
    try {
      fault = FindRejected(path, profile);
    } catch (const UserError&) {
      fault = "";
    }
    if (fault) {
      profile.arguments = WithoutReturns(profile.arguments, options_);
      fault = FindRejected(path, profile);
    }
    if (fault) {
      throw UserError(ErrorCode::kBadSource, "{}", *fault);
    }
    profile.arguments += ", ignore_errors = true";
    profile.has_blank_rows = true;
  }

  void ReadStrictly(const std::vector<std::string>& paths, const std::vector<FileProfile*>& profiles) {
    const std::vector<FileColumn> header = profiles.front()->columns;
    const std::string first_name = header.front().name;
    std::mutex mutex;
    std::vector<uint8_t> repeats_header(paths.size());
    std::vector<uint8_t> has_totals_label(paths.size());
    ProfileValues(profiler_, paths, profiles,
                  [&](std::span<const Column> columns, size_t first, size_t end, size_t file) {
                    for (size_t row = first; row < end && columns.size() > 1; ++row) {
                      const std::string_view label = TextAt(columns.front(), row);
                      const bool is_blank = IsBlank(label) && std::ranges::all_of(columns, [row](const Column& column) {
                                              return IsBlank(TextAt(column, row));
                                            });
                      const bool is_header =
                          label.ends_with(first_name) &&
                          std::ranges::equal(columns, header, [row](const Column& values, const FileColumn& column) {
                            return FoldName(TextAt(values, row)).ends_with(FoldName(column.name));
                          });
                      if (is_blank || is_header || IsTotalsLabel(label)) {
                        const std::scoped_lock lock(mutex);
                        profiles[file]->has_blank_rows |= is_blank;
                        repeats_header[file] |= is_header && profiles[file]->has_header;
                        has_totals_label[file] |= !is_blank && !is_header;
                      }
                    }
                  });
    for (size_t file = 0; file < paths.size(); ++file) {
      if (repeats_header[file] != 0) {  // Files that were joined end to end would turn every column into text.
        const auto is_name = [&](std::string_view value) { return value.ends_with(first_name); };
        throw UserError(ErrorCode::kConflict,
                        "{}, and so repeats the header. Remove that line, or keep the parts as separate files.",
                        *FindValue(profiler_, paths[file], *profiles[file], 0,
                                   ReaderName(model::SourceFormat::kCsv, *profiles[file], 0), is_name));
      }
      profiles[file]->totals_line = has_totals_label[file] != 0 ? FindTotals(paths[file], *profiles[file]) : 0;
    }
  }

  /// The line of a row that has a label such as Total, and is either the last with a field left empty, or holds a
  /// column's sum so far. 0 if there is none.
  [[nodiscard]] uint64_t FindTotals(const std::string& path, const FileProfile& profile) const {
    const std::string select = SelectSql(TextReaderOf(model::SourceFormat::kCsv, profile), "*", {&path, 1});
    std::vector<double> sums(profile.columns.size());
    std::vector<uint64_t> terms(sums.size());
    std::optional<std::pair<size_t, std::string>> found;
    bool is_proven = false;
    size_t number = 0;
    profiler_.sql.StreamInOrder(select, [&](std::span<const Column> columns, size_t rows, size_t /*worker*/) {
      for (size_t row = 0; row < rows && !is_proven; ++row, ++number) {
        const bool has_label = IsTotalsLabel(TextAt(columns.front(), row));
        const auto filled =
            std::ranges::count_if(columns, [row](const Column& column) { return !IsBlank(TextAt(column, row)); });
        for (size_t column = 0; column < sums.size(); ++column) {
          const double value = ParseNumber<double>(TextAt(columns[column], row)).value_or(0);
          is_proven |= has_label && terms[column] > 1 && value != 0 && std::abs(value - sums[column]) < 0.01;
          sums[column] += value;
          terms[column] += value != 0 ? 1 : 0;
        }
        if (has_label && (is_proven || filled < std::ssize(columns))) {
          found.emplace(number, TextAt(columns.front(), row));
        } else if (filled > 1) {
          found.reset();
        }
      }
    });
    const size_t above = profile.skip + (profile.has_header ? 1 : 0) + (found ? found->first : 0);
    return found ? FindLine(path, options_, above, found->second, profiler_.sql).value_or(above + 1) : 0;
  }

  const Profiler& profiler_;
  const model::CsvOptions& options_;
  CsvLayout layout_;  // Of the last file.
  // The files whose first row has no name that the definition uses, and whether text touches it from above.
  std::map<std::string, bool> unsure_;
};

Profiles ProfileAll(const Profiler& profiler, std::span<const Piece> files) {
  CsvProfiler csv(profiler);
  Profiles profiles;
  profiles.reserve(files.size());
  std::map<std::string, std::pair<std::vector<std::string>, std::vector<FileProfile*>>> by_dialect;
  for (const Piece& file : files) {
    if (std::optional<FileProfile>& profile = profiles.emplace_back(csv.Sniff(file))) {
      auto& [paths, alike] = by_dialect[ProfileText(*profile)];
      paths.push_back(file.path);
      alike.push_back(&*profile);
    }
  }
  for (const auto& [dialect, batch] : by_dialect) {
    const auto& [paths, alike] = batch;
    csv.Read(paths, alike);
    for (size_t file = 0; file < paths.size(); ++file) {
      csv.CheckTop(paths[file], *alike[file]);
    }
  }
  return profiles;
}

}  // namespace

Profiles ProfileCsv(const Profiler& profiler, std::span<const Piece> files) {
  try {
    return ProfileAll(profiler, files);
  } catch (const UserError& error) {
    if (error.sql_state() != kBadInputState) {
      throw;
    }
    // DuckDB could not split the text into rows, and gives no code for the cause.
    throw UserError(error.code(), "{}\n{} If it is UTF-8, look for a stray quote or carriage return.", error.what(),
                    kEncodingAdvice);
  }
}

}  // namespace kyanite::sql
