#include "source/kafka/messages.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "base/utf8.h"

namespace kyanite::source {
namespace {

using Json = nlohmann::json;

/// The text of one message's values, by column.
class Values {
 public:
  explicit Values(const model::TableDefinition& table)
      : null_text_((table.format == model::SourceFormat::kCsv ? table.csv : table.json).null_text),
        texts_(table.columns.size()),
        is_set_(texts_.size()) {}

  void Clear() { std::ranges::fill(is_set_, 0); }
  void Unset(size_t column) { is_set_[column] = 0; }
  void Set(size_t column, std::string_view text) {
    texts_[column] = text;
    is_set_[column] = null_text_ != text ? 1 : 0;
  }

  void AppendTo(std::span<Column> columns) const {
    for (size_t column = 0; column < texts_.size(); ++column) {
      Column& own = columns[column];
      own.values<std::string_view>().push_back(is_set_[column] != 0 ? own.Keep(texts_[column]) : std::string_view());
      if (is_set_[column] == 0) {
        own.nulls().resize(own.size());
        own.nulls().back() = 1;
      }
    }
  }

 private:
  std::optional<std::string> null_text_;
  std::vector<std::string> texts_;
  std::vector<uint8_t> is_set_;
};

// NOLINTBEGIN(readability-identifier-naming): the parser calls these by their names.
/// Takes the members of an object. It keeps a number's own digits, which a double would not.
class JsonMessage {
 public:
  JsonMessage(const model::TableDefinition& table, Values& values) : table_(table), values_(values) {
    for (const model::NamedSql& column : table.columns) {
      keeps_json_.push_back(SameName(column.sql.text, "json") ? 1 : 0);
    }
  }

  /// Returns why it has no row.
  std::optional<std::string> Parse(std::string_view text) {
    depth_ = 0;
    column_.reset();
    fault_ = "it is no JSON object";
    return Json::sax_parse(text.begin(), text.end(), this) ? std::nullopt : std::optional(std::move(fault_));
  }

  bool null() { return depth_ == 1 || Add("null"); }
  bool boolean(bool value) { return Add(value ? "true" : "false"); }
  bool number_integer(int64_t value) { return Add(std::string_view(fmt::format_int(value).c_str())); }
  bool number_unsigned(uint64_t value) { return Add(std::string_view(fmt::format_int(value).c_str())); }
  bool number_float(double /*value*/, const std::string& digits) { return Add(digits); }
  bool string(const std::string& text) {
    return column_ && (depth_ > 1 || keeps_json_[*column_] != 0) ? Add(Json(text).dump()) : Add(text);
  }
  bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return Open('{'); }
  bool start_array(size_t /*size*/) { return depth_ != 0 && Open('['); }
  bool end_object() { return Close('}'); }
  bool end_array() { return Close(']'); }

  bool key(const std::string& name) {
    if (depth_ > 1) {
      nested_ += column_ ? Json(name).dump() + ":" : "";
      return true;
    }
    const std::vector<model::NamedSql>& columns = table_.columns;
    const auto found = std::ranges::find_if(columns, [&name](const model::NamedSql& column) {
      return column.name.size() == name.size() && (column.name == name || SameName(column.name, name));
    });
    column_ = found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
    if (column_) {
      values_.Unset(*column_);  // The last of two such keys counts, even if it is null.
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    fault_ = fmt::format("it is no valid JSON at byte {}", position);
    return false;
  }

 private:
  bool Add(std::string_view text) {
    if (column_ && depth_ == 1) {
      values_.Set(*column_, text);
    } else if (column_) {
      nested_.append(text).push_back(',');
    }
    return depth_ != 0;
  }

  bool Open(char bracket) {
    constexpr size_t kMostDepth = 100;
    nested_.resize(++depth_ <= 2 ? 0 : nested_.size());
    nested_ += bracket;
    if (depth_ > kMostDepth) {
      fault_ = fmt::format("it nests more than {} deep", kMostDepth);
    }
    return depth_ <= kMostDepth;
  }

  bool Close(char bracket) {
    if (--depth_ != 0 && column_) {
      nested_.resize(nested_.size() - (nested_.ends_with(',') ? 1 : 0));
      nested_ += bracket;
      depth_ == 1 ? values_.Set(*column_, nested_) : nested_.push_back(',');
    }
    return true;
  }

  const model::TableDefinition& table_;
  Values& values_;
  std::vector<uint8_t> keeps_json_;  // By column.
  size_t depth_ = 0;
  std::optional<size_t> column_;  // Of the member in hand, if it is declared.
  std::string nested_;            // Its text so far.
  std::string fault_;
};
// NOLINTEND(readability-identifier-naming)

/// One line, whose fields are the declared columns in their order. Returns why it has no row.
std::optional<std::string> ParseCsv(const model::TableDefinition& table, std::string_view text, Values& values) {
  const std::string delimiter = table.csv.delimiter.value_or(",");
  const std::string quote = table.csv.quote.value_or("\"");
  if (!IsUtf8(text)) {
    return "it is not UTF-8";
  }
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  size_t fields = 0;
  for (bool has_more = true; has_more; ++fields) {
    const bool is_quoted = !quote.empty() && text.starts_with(quote);
    std::string field;
    while (is_quoted && text.starts_with(quote)) {  // Two in a row stand for one.
      const size_t end = text.find(quote, quote.size());
      if (end == std::string_view::npos) {
        return "it has an unclosed quote";
      }
      field.append(text.substr(quote.size(), end - quote.size()));
      text.remove_prefix(end + quote.size());
      field += text.starts_with(quote) ? quote : "";
    }
    const size_t end = text.find(delimiter);
    const std::string_view rest = text.substr(0, end);
    if ((is_quoted && !rest.empty()) || rest.find('\n') != std::string_view::npos) {
      return is_quoted ? "it has text after a closing quote" : "it has more than one line";
    }
    if (fields < table.columns.size() && (is_quoted || !rest.empty())) {
      values.Set(fields, is_quoted ? field : rest);
    }
    has_more = end != std::string_view::npos;
    text.remove_prefix(has_more ? end + delimiter.size() : 0);
  }
  return fields == table.columns.size()
             ? std::nullopt
             : std::optional(fmt::format("it has {} fields, not {}", fields, table.columns.size()));
}

}  // namespace

ParsedMessages ParseMessages(const model::TableDefinition& table, const MessageBatch& batch, size_t first, size_t end) {
  ParsedMessages parsed;
  for (size_t column = 0; column <= table.columns.size(); ++column) {
    parsed.columns.emplace_back(column < table.columns.size() ? Storage::kText : Storage::kInt64);
  }
  Values values(table);
  JsonMessage json(table, values);
  for (size_t position = first; position < end; ++position) {
    const std::string_view text = batch.TextOf(batch.messages[position]);
    values.Clear();
    if (std::optional<std::string> fault = text.empty()                                ? "it is empty"
                                           : table.format == model::SourceFormat::kCsv ? ParseCsv(table, text, values)
                                                                                       : json.Parse(text)) {
      parsed.faults[position] = *std::move(fault);
      continue;
    }
    values.AppendTo(parsed.columns);
    parsed.columns.back().values<int64_t>().push_back(static_cast<int64_t>(position));
  }
  return parsed;
}

}  // namespace kyanite::source
