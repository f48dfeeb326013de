#include "report/csv_format.h"

#include <algorithm>

namespace kyanite {
namespace {

bool NeedsQuotes(std::string_view text) {
  return text.empty() || std::ranges::any_of(text, [](char letter) {
           return letter == ',' || letter == '"' || letter == '\n' || letter == '\r';
         });
}

void WriteField(std::string_view text, Output& out) {
  if (!NeedsQuotes(text)) {
    out.Write(text);
    return;
  }
  out.Write('"');
  for (const char letter : text) {
    out.Write(letter, letter == '"' ? 2 : 1);
  }
  out.Write('"');
}

void WriteRecord(std::span<const std::optional<std::string_view>> row, Output& out) {
  std::string_view separator;
  for (const std::optional<std::string_view>& cell : row) {
    out.Write(std::exchange(separator, ","));
    if (cell) {
      WriteField(*cell, out);
    }
  }
  out.Write('\n');
}

}  // namespace

std::vector<std::optional<std::string_view>> HeaderRow(const QueryResult& result) {
  std::vector<std::optional<std::string_view>> header;
  header.reserve(result.columns.size());
  for (const ResultColumn& column : result.columns) {
    header.emplace_back(column.name);
  }
  return header;
}

void WriteCsv(const QueryResult& result, Output& out) {
  if (result.columns.empty()) {
    return;
  }
  WriteRecord(HeaderRow(result), out);
  result.for_each_row([&](auto row) { WriteRecord(row, out); });
}

}  // namespace kyanite
