#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/postgres/types.h"
#include "sql/query_result.h"

namespace kyanite::postgres {

struct Field {
  std::string name;
  Type type;
};

using Fields = std::vector<Field>;

[[nodiscard]] Fields FieldsOf(std::span<const ResultColumn> columns);

/// A result that can be read in any order. Values are as DuckDB prints them.
class Rows {
 public:
  using Cell = std::optional<std::string_view>;

  explicit Rows(Fields fields) : fields_(std::move(fields)) {}
  explicit Rows(const QueryResult& result);

  [[nodiscard]] const Fields& fields() const { return fields_; }
  [[nodiscard]] int64_t size() const {
    return fields_.empty() ? 0 : static_cast<int64_t>(ends_.size() / fields_.size());
  }
  [[nodiscard]] size_t bytes() const { return text_.size() + ends_.size() * sizeof(uint32_t); }
  [[nodiscard]] Cell At(size_t row, size_t column) const;

  /// Fills the rows from left to right. Throws Fault past kMaxResultBytes.
  void Add(Cell cell);

 private:
  static constexpr uint32_t kNull = 1U << 31;

  Fields fields_;
  std::string text_;
  std::vector<uint32_t> ends_;  // Of each cell in the text, with kNull set for a NULL.
};

}  // namespace kyanite::postgres
