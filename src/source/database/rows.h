#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "base/column.h"

// Rows on their way from a database to Parquet. A field is one byte that is 0 for NULL, and then its value as a Column
// holds it; text comes after its length.

namespace kyanite::source {

class RowWriter {
 public:
  void Clear() { size_ = 0; }
  [[nodiscard]] std::string_view row() const { return {bytes_.data(), size_}; }

  void AddNull() { *Extend(1) = 0; }

  /// `T` is int64_t, Int128 or double.
  template <typename T>
  void Add(T value) {
    char* field = Extend(1 + sizeof(T));
    *field = 1;
    std::memcpy(field + 1, &value, sizeof(T));
  }

  void AddText(std::string_view text) {
    Add(static_cast<uint32_t>(text.size()));
    std::memcpy(Extend(text.size()), text.data(), text.size());
  }

  /// Of a type that is held as an integer of either width.
  void AddInteger(const ValueType& type, Int128 value) {
    type.precision > 18 || (type.kind == TypeKind::kUnsigned && type.bits == 64) ? Add(value)
                                                                                 : Add(static_cast<int64_t>(value));
  }

 private:
  char* Extend(size_t bytes) {
    if (size_ + bytes > bytes_.size()) {
      bytes_.resize(2 * (size_ + bytes));
    }
    return &bytes_[(size_ += bytes) - bytes];
  }

  std::string bytes_;
  size_t size_ = 0;
};

/// Appends whole rows to the columns, which then borrow their text.
void ReadRows(std::string_view rows, std::span<Column> columns);

}  // namespace kyanite::source
