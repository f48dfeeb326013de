#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "catalog/segment.h"

namespace kyanite::route {

/// Columns of tables, hashed: it may seem to hold one that was not added.
class ColumnSet {
 public:
  void Add(std::string_view table, std::string_view column);
  void Add(const ColumnSet& other) { bits_ |= other.bits_; }
  [[nodiscard]] bool Holds(const ColumnSet& other) const { return (other.bits_ & ~bits_).none(); }

 private:
  std::bitset<512> bits_;
};

/// Which source columns each index of a segment knows anything of. It ranks models without matching a query to each,
/// and never decides whether one can answer.
class Footprint {
 public:
  Footprint() = default;
  explicit Footprint(const catalog::Segment& segment);

  /// The rows of the smallest index that might answer a query over these columns; UINT64_MAX if none seems to.
  [[nodiscard]] uint64_t LeastRows(const ColumnSet& columns) const;
  /// The positions in the manifest of the indexes that might give these columns in some way, smallest first.
  [[nodiscard]] std::vector<size_t> MightGive(const model::IndexShape& shape, uint64_t below_rows) const;

 private:
  struct Entry {
    uint64_t rows;
    size_t position;
    ColumnSet columns;
  };

  ColumnSet required_;
  ColumnSet all_;
  std::vector<ColumnSet> dimensions_;
  std::vector<ColumnSet> states_;
  std::vector<Entry> indexes_;  // Smallest first.
};

}  // namespace kyanite::route
