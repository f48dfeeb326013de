#include "server/postgres/rows.h"

#include "base/text.h"
#include "server/postgres/fault.h"
#include "server/server_options.h"

namespace kyanite::postgres {

Fields FieldsOf(std::span<const ResultColumn> columns) {
  if (columns.size() > INT16_MAX) {
    throw Fault(sqlstate::kLimitExceeded, "The result has {} columns, and the limit is {}.", columns.size(), INT16_MAX);
  }
  Fields fields;
  for (const ResultColumn& column : columns) {
    // A name may hold a NUL, which would end it in a message.
    fields.push_back({column.name.substr(0, column.name.find('\0')), Type::OfDuckDb(column.type)});
  }
  return fields;
}

Rows::Rows(const QueryResult& result) : fields_(FieldsOf(result.columns)) {
  result.for_each_row([this](std::span<const Cell> row) {
    for (const Cell& cell : row) {
      Add(cell);
    }
  });
}

Rows::Cell Rows::At(size_t row, size_t column) const {
  const size_t cell = row * fields_.size() + column;
  const uint32_t start = cell == 0 ? 0 : ends_[cell - 1] & ~kNull;
  return (ends_[cell] & kNull) != 0 ? Cell() : std::string_view(text_).substr(start, ends_[cell] - start);
}

void Rows::Add(Cell cell) {
  static_assert(kMaxResultBytes < kNull);
  if (bytes() + cell.value_or("").size() > kMaxResultBytes) {
    throw Fault(sqlstate::kLimitExceeded, "The result is larger than the limit of {}.", FormatBytes(kMaxResultBytes));
  }
  text_ += cell.value_or("");
  ends_.push_back(static_cast<uint32_t>(text_.size()) | (cell ? 0 : kNull));
}

}  // namespace kyanite::postgres
