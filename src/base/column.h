#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/value_type.h"

namespace kyanite {

/// A sequence of values, some of which may be NULL. A NULL row holds zero, or empty text.
class Column {
 public:
  Column() = default;
  explicit Column(Storage storage);

  [[nodiscard]] Storage storage() const { return static_cast<Storage>(values_.index()); }
  [[nodiscard]] size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] size_t bytes() const;

  /// `T` is int64_t, Int128, double or std::string_view, as the storage says. Text put here directly is borrowed;
  /// pass it through Keep to have the column own it.
  template <typename T>
  [[nodiscard]] std::vector<T>& values() {
    return std::get<std::vector<T>>(values_);
  }
  template <typename T>
  [[nodiscard]] const std::vector<T>& values() const {
    return std::get<std::vector<T>>(values_);
  }

  /// Calls `function` with the vector of values.
  template <typename Function>
  decltype(auto) Visit(Function&& function) {
    return std::visit(std::forward<Function>(function), values_);
  }
  template <typename Function>
  decltype(auto) Visit(Function&& function) const {
    return std::visit(std::forward<Function>(function), values_);
  }

  /// One flag for each row, 1 for NULL; or empty, when no row is NULL.
  [[nodiscard]] std::vector<uint8_t>& nulls() { return nulls_; }
  [[nodiscard]] const std::vector<uint8_t>& nulls() const { return nulls_; }
  [[nodiscard]] bool IsNull(size_t row) const { return !nulls_.empty() && nulls_[row] != 0; }
  void SetNull(size_t row);

  /// A copy of `text` that lives as long as the column.
  [[nodiscard]] std::string_view Keep(std::string_view text);

  /// Keeps a column alive whose text this one borrows.
  void Hold(std::shared_ptr<const Column> lender) { lenders_.push_back(std::move(lender)); }

  /// Appends NULLs or zeros up to `rows`.
  void Pad(size_t rows, bool null);
  /// Copies rows of `from`. A column of 64-bit integers and one of 128-bit integers may be mixed: this one widens.
  void Append(const Column& from, size_t first, size_t count);
  /// Makes this column the given rows of `from`, whose text it then borrows.
  void Gather(const Column& from, std::span<const uint32_t> rows);
  /// A column of the given rows that owns its text.
  [[nodiscard]] Column Take(std::span<const uint32_t> rows) const;
  [[nodiscard]] Column Copy() const;
  /// Turns 64-bit integers into 128-bit ones.
  void Widen();

 private:
  std::variant<std::vector<int64_t>, std::vector<Int128>, std::vector<double>, std::vector<std::string_view>> values_;
  std::vector<uint8_t> nulls_;
  std::unique_ptr<std::pmr::monotonic_buffer_resource> text_;
  size_t text_bytes_ = 0;
  std::vector<std::shared_ptr<const Column>> lenders_;
};

[[nodiscard]] size_t BytesOf(std::span<const Column> columns);
[[nodiscard]] std::vector<const Column*> AddressesOf(std::span<const Column> columns);

template <typename T>
inline constexpr Storage kStorageOf = std::is_same_v<T, int64_t>  ? Storage::kInt64
                                      : std::is_same_v<T, Int128> ? Storage::kInt128
                                      : std::is_same_v<T, double> ? Storage::kDouble
                                                                  : Storage::kText;

/// The type of the values in what Column::Visit passes.
template <typename Vector>
using ElementOf = typename std::remove_cvref_t<Vector>::value_type;

/// SQL's order made total: NaN is the greatest double, and doubles that SQL calls equal are ordered by their bits.
struct HeldLess {
  template <typename T>
  bool operator()(const T& left, const T& right) const {
    if constexpr (std::is_same_v<T, double>) {
      if (std::isnan(left) != std::isnan(right)) {
        return std::isnan(right);
      }
      if (std::isnan(left) || left == right) {
        return std::bit_cast<int64_t>(left) < std::bit_cast<int64_t>(right);
      }
    }
    return left < right;
  }
};

}  // namespace kyanite
