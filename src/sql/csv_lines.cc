#include "sql/csv_lines.h"

#include <duckdb/common/file_system.hpp>

#include <algorithm>
#include <string>
#include <string_view>

#include "sql/duckdb_internal.h"

namespace kyanite {
namespace {

class LineSurvey {
 public:
  LineSurvey(const CsvLayout& layout, const CsvOptions& options)
      : layout_(layout),
        quote_(options.quote.value_or("\"")),
        filler_(layout.delimiter + quote_ + " \t"),
        has_null_text_(options.null_text) {
    for (size_t field = 1; field < layout.width; ++field) {
      empty_row_ += layout.delimiter;
    }
  }

  /// Returns the bytes that it took: all whole lines, and with `is_last` the rest.
  size_t Add(std::string_view text, bool is_last) {
    constexpr size_t kNone = std::string_view::npos;
    size_t start = 0;
    size_t feed = text.find('\n');
    size_t back = text.find('\r');
    for (size_t end = std::min(feed, back); end != kNone && (is_last || end + 1 < text.size());
         end = std::min(feed, back)) {
      const bool is_pair = back == end && feed == end + 1;
      AddLine(text.substr(start, end - start));
      (is_pair ? has_pair_ : end == feed ? has_feed_ : has_return_) |= !quoted_;
      start = end + (is_pair ? 2 : 1);
      feed = feed < start ? text.find('\n', start) : feed;
      back = back < start ? text.find('\r', start) : back;
    }
    if (is_last) {
      AddLine(text.substr(start));
    }
    return start;
  }

  [[nodiscard]] CsvUntidiness Result() const {
    CsvUntidiness result = found_;
    result.mixed_line_ends = has_pair_ && has_feed_ && !has_return_;
    return result;
  }

 private:
  void AddLine(std::string_view line) {
    if (!quote_.empty() && line.find(quote_.front()) != std::string_view::npos) {
      quoted_ ^= std::ranges::count(line, quote_.front()) % 2 != 0;
    }
    if (++lines_ > layout_.skip && layout_.width > 1 && !line.empty() &&
        line.find_first_not_of(filler_) == std::string_view::npos) {
      std::string bare(line);
      std::erase_if(bare, [this](char letter) { return quote_.starts_with(letter); });
      found_.empty_rows = true;
      found_.ragged_empty_rows |= has_null_text_ || bare != empty_row_;
    }
  }

  const CsvLayout& layout_;
  std::string quote_;
  std::string filler_;
  bool has_null_text_;
  std::string empty_row_;
  size_t lines_ = 0;
  bool quoted_ = false;
  bool has_pair_ = false;
  bool has_feed_ = false;
  bool has_return_ = false;
  CsvUntidiness found_;
};

}  // namespace

void SurveyLines(const FileStamp& file, const CsvOptions& options, dd::FileSystem& files, CsvLayout& layout) {
  constexpr size_t kLongestLine = 4 << 20;  // The reader refuses far less.
  const size_t piece = std::clamp<size_t>(file.size, 4 << 10, 256 << 10);
  const bool is_wide = options.encoding.value_or("").starts_with("utf-16");
  LineSurvey survey(layout, options);
  try {
    const auto handle =
        files.OpenFile(file.path, dd::FileFlags::FILE_FLAGS_READ | dd::FileCompressionType::AUTO_DETECT);
    std::string text;
    for (int64_t added = 1; added > 0 && text.size() < kLongestLine;) {
      const size_t held = text.size();
      text.resize(held + piece);
      added = handle->Read(text.data() + held, piece);
      text.resize(held + added);
      if (is_wide) {
        std::erase(text, '\0');
      }
      text.erase(0, survey.Add(text, added == 0));
    }
  } catch (const dd::Exception& error) {
    throw UserError(ErrorCode::kBadSource, "Cannot read {}: {}", file.path, dd::ErrorData(error).RawMessage());
  }
  layout.untidy = survey.Result();
}

}  // namespace kyanite
