#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/column.h"
#include "cube/code_set.h"

namespace kyanite::cube {

/// The distinct values of a dimension in HeldLess order, then NULL if it occurs. A value's code is its position.
/// The values lie in pages that are fetched when needed, so a dictionary may be larger than memory. Threads may
/// share it.
class Dictionary {
 public:
  using Page = std::shared_ptr<const Column>;

  struct Shape {
    Storage storage = Storage::kInt64;
    uint32_t size = 0;
    bool has_null = false;
  };

  /// Dictionaries up to this size always have one page.
  static constexpr uint32_t kMaxSmallSize = 1 << 15;

  explicit Dictionary(Column sorted = Column());
  /// Every page but the last has `page_size` values.
  Dictionary(Shape shape, uint32_t page_size, std::function<Page(size_t page)> fetch);

  struct Sorting {
    std::vector<uint32_t> row_of_code;
    std::vector<uint32_t> code_of_row;
  };

  /// Where the rows of a column, all different, go in their dictionary.
  [[nodiscard]] static Sorting Sort(const Column& distinct);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] uint32_t size() const { return shape_.size; }
  [[nodiscard]] bool is_small() const { return size() <= kMaxSmallSize; }
  /// The number of values besides NULL, which is also NULL's code.
  [[nodiscard]] uint32_t value_count() const { return size() - (shape_.has_null ? 1 : 0); }
  [[nodiscard]] size_t page_count() const { return (size_t{size()} + page_size_ - 1) / page_size_; }
  [[nodiscard]] Page page(size_t number) const { return fetch_(number); }

  /// The value of each code. Fetches each page at most once.
  [[nodiscard]] Column Decode(std::span<const uint32_t> codes) const;

  /// The codes equal to the first row of `value`, which is not NULL. When there is none, the empty range lies where
  /// it would be.
  [[nodiscard]] CodeRange EqualRange(const Column& value) const;

  /// The code of each row, in a small dictionary; false if one is not there.
  [[nodiscard]] bool Encode(const Column& rows, std::span<uint32_t> codes) const;

 private:
  /// Holds one page at a time.
  [[nodiscard]] Column DecodePageByPage(std::span<const uint32_t> codes) const;

  Shape shape_;
  uint32_t page_size_;
  std::function<Page(size_t)> fetch_;
};

}  // namespace kyanite::cube
