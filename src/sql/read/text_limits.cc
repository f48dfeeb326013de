#include "sql/read/text_limits.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>

#include "base/names.h"
#include "base/text.h"
#include "sql/read/text_stream.h"

namespace kyanite::sql {
namespace {

bool IsBreak(char letter) {
  return letter == '\n' || letter == '\r';
}

// A gauge takes a file's text piece by piece, and returns how much of the piece is within its limit.

struct LineGauge {
  size_t length = 0;
  uint64_t total = 0;

  /// A piece is shorter than the limit, so only the line that it continues can pass that.
  size_t Take(std::string_view piece) {
    total += piece.size();
    const size_t first = std::ranges::find_if(piece, IsBreak) - piece.begin();
    if (length += first; length > kMaxCsvLineBytes) {
      return 0;
    }
    if (first != piece.size()) {
      length = std::ranges::find_if(piece.rbegin(), piece.rend(), IsBreak) - piece.rbegin();
    }
    return piece.size();
  }
};

/// Measures quoted fields, which may hold line breaks. A quote within a field that is not quoted is text.
class QuoteGauge {
 public:
  explicit QuoteGauge(const CsvQuoting& quoting)
      : quote_(quoting.quote),
        escape_(quoting.escape == quoting.quote ? "" : quoting.escape),
        field_starts_("\n\r" + quoting.delimiter) {}

  /// The line breaks in the field that has passed the limit.
  [[nodiscard]] std::optional<uint64_t> excess() const {
    return is_open_ && length_ > kMaxCsvLineBytes ? std::optional(breaks_) : std::nullopt;
  }

  [[nodiscard]] bool has_breaks() const { return has_breaks_; }

  size_t Take(std::string_view piece) {
    if (excess()) {
      return 0;
    }
    size_t start = 0;  // Of the last field, within the piece.
    size_t from = 0;
    for (size_t at = 0; !quote_.empty() && (at = piece.find(quote_.front(), from)) != std::string_view::npos;) {
      Pass(piece.substr(from, at - from));
      from = at + 1;
      if (is_open_) {
        is_open_ = is_escaped_;
      } else if (follows_field_) {  // The quote is doubled.
        is_open_ = true;
      } else if (is_at_start_) {
        is_open_ = true;
        start = at;
        length_ = breaks_ = 0;
      } else {
        continue;
      }
      follows_field_ = !is_open_;
      is_at_start_ = is_escaped_ = false;
    }
    Pass(piece.substr(from));
    if (is_open_ || follows_field_) {
      length_ += piece.size() - start;
      breaks_ += std::ranges::count(piece.substr(start), '\n');
    }
    return piece.size();
  }

 private:
  /// Text without quotes. The zeros are those of UTF-16.
  void Pass(std::string_view text) {
    text = text.substr(0, text.find_last_not_of('\0') + 1);
    if (text.empty()) {
      return;
    }
    follows_field_ = false;
    has_breaks_ = has_breaks_ || (is_open_ && std::ranges::any_of(text, IsBreak));
    if (const size_t last = text.find_last_not_of(std::string_view(" \0", 2)); last != std::string_view::npos) {
      is_at_start_ = field_starts_.find(text[last]) != std::string::npos;
    }
    is_at_start_ |= text.back() == ' ' && field_starts_ == "\n\r ";
    const size_t escapes = escape_.empty() ? 0 : text.size() - (text.find_last_not_of(escape_) + 1);
    is_escaped_ = (escapes % 2 != 0) != (escapes == text.size() && is_escaped_);
  }

  std::string quote_;
  std::string escape_;
  std::string field_starts_;
  bool is_open_ = false;
  bool is_at_start_ = true;
  bool follows_field_ = false;  // The last letter was a closing quote.
  bool is_escaped_ = false;
  bool has_breaks_ = false;
  size_t length_ = 0;
  uint64_t breaks_ = 0;
};

struct DepthGauge {
  size_t depth = 0;
  size_t keys = 0;  // Of the current record.
  char outermost = 0;
  bool in_string = false;
  bool is_escaped = false;

  [[nodiscard]] size_t record_depth() const { return outermost == '[' ? 2 : 1; }

  size_t Take(std::string_view piece) {
    for (size_t position = 0; position < piece.size(); ++position) {
      const char letter = piece[position];
      if (in_string) {
        in_string = is_escaped || letter != '"';
        is_escaped = !is_escaped && letter == '\\';
      } else if (letter == '"') {
        in_string = true;
      } else if (letter == '[' || letter == '{') {
        outermost = depth == 0 ? letter : outermost;
        if (++depth > kMaxJsonDepth) {
          return position;
        }
        keys = depth == record_depth() ? 0 : keys;
      } else if (letter == ':' && depth == record_depth() && ++keys > kMaxFileColumns) {
        return position;
      } else if ((letter == ']' || letter == '}') && depth != 0) {
        --depth;
      }
    }
    return piece.size();
  }
};

/// The line on which the file passes a gauge's limit.
std::optional<uint64_t> FindExcess(const Database& database, const std::string& path,
                                   const std::function<size_t(std::string_view)>& take,
                                   uint64_t last_line = UINT64_MAX) {
  uint64_t line = 1;
  bool is_within = true;
  StreamText(database, path, kMaxCsvLineBytes / 8, [&](std::string_view piece) {
    const size_t taken = take(piece);
    line += std::ranges::count(piece.substr(0, taken), '\n');
    is_within = taken == piece.size();
    return is_within && line <= last_line;
  });
  return is_within ? std::nullopt : std::optional(line);
}

CsvRows MeasureCsv(const Database& database, const Piece& file, const CsvQuoting& quoting, uint64_t last_line) {
  if (file.size <= kMaxCsvLineBytes && !IsCompressed(file.path)) {
    return {};
  }
  LineGauge lines;
  QuoteGauge fields(quoting);
  const std::optional<uint64_t> line = FindExcess(
      database, file.path, [&](std::string_view piece) { return lines.Take(piece) == 0 ? 0 : fields.Take(piece); },
      last_line);
  if (const std::optional<uint64_t> breaks = fields.excess(); line && breaks) {
    throw UserError(ErrorCode::kBadSource,
                    "In {}, line {} opens a quote that is not closed within the limit of {} bytes. Mend the row, or "
                    "set the csv option `quote: \"\"` if quotes are ordinary text.",
                    file.path, *line - *breaks, FormatCount(kMaxCsvLineBytes));
  }
  if (line) {
    throw UserError(ErrorCode::kBadSource, "In {}, line {} is longer than the limit of {} bytes.", file.path, *line,
                    FormatCount(kMaxCsvLineBytes));
  }
  return {.has_multiline_fields = fields.has_breaks() && lines.total > kMaxCsvLineBytes};
}

}  // namespace

void RefuseLongLinesAtTop(const Database& database, const Piece& file) {
  constexpr uint64_t kSampledLines = 30'000;
  MeasureCsv(database, file, {}, kSampledLines);
}

CsvRows CheckCsvRows(const Database& database, const Piece& file, const CsvQuoting& quoting) {
  return MeasureCsv(database, file, quoting, UINT64_MAX);
}

void CheckJsonRecords(const Database& database, const Piece& file) {
  DepthGauge gauge;
  if (const auto line = FindExcess(database, file.path, [&](std::string_view piece) { return gauge.Take(piece); })) {
    if (gauge.keys > kMaxFileColumns) {
      throw UserError(ErrorCode::kBadSource, "In {}, line {} has a record of more keys than the limit of {} columns.",
                      file.path, *line, FormatCount(kMaxFileColumns));
    }
    throw UserError(ErrorCode::kBadSource, "In {}, line {} nests arrays and objects deeper than the limit of {}.",
                    file.path, *line, kMaxJsonDepth);
  }
  if (gauge.depth == 1 && gauge.outermost == '[' && !gauge.in_string) {  // After a comma, DuckDB would not notice.
    throw UserError(ErrorCode::kBadSource, "{} is cut short: its array has no end.", file.path);
  }
}

void RefuseManyColumns(const std::string& path, size_t columns) {
  if (columns > kMaxFileColumns) {
    throw UserError(ErrorCode::kBadSource, "{} has {} columns, and the limit is {}.", path, FormatCount(columns),
                    FormatCount(kMaxFileColumns));
  }
}

}  // namespace kyanite::sql
