#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cube/dictionary.h"

namespace kyanite::cube {

/// Finds the codes of many values in a dictionary of 64-bit integers, of which it holds a copy. Threads may share it.
class IntegerCodes {
 public:
  explicit IntegerCodes(const Dictionary& dictionary);

  [[nodiscard]] size_t bytes() const { return std::span(values_).size_bytes() + std::span(starts_).size_bytes(); }

  /// The code of each row; false if one is not there.
  [[nodiscard]] bool Encode(const Column& rows, std::span<uint32_t> codes) const;

 private:
  [[nodiscard]] uint64_t OffsetOf(int64_t value) const {
    return static_cast<uint64_t>(value) - static_cast<uint64_t>(values_.front());
  }

  std::vector<int64_t> values_;
  bool has_null_;
  int shift_ = 0;                 // From a value's offset to its bucket.
  std::vector<uint32_t> starts_;  // By bucket, its first code; and then the end of the last.
};

}  // namespace kyanite::cube
