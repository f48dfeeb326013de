#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cube/code_filter.h"
#include "cube/code_set.h"
#include "cube/code_vector.h"

namespace kyanite::cube {

/// Half-open.
struct RowRange {
  uint32_t first = 0;
  uint32_t end = 0;

  bool operator==(const RowRange&) const = default;
};

/// One dimension of a row group, as scans hold it: as runs of one code where those are long, else as narrow codes.
class CodeBlock {
 public:
  CodeBlock(std::span<const uint32_t> codes, uint32_t cardinality);

  [[nodiscard]] size_t bytes() const { return codes_.bytes() + (run_ends_.size() * sizeof(uint32_t)); }
  [[nodiscard]] bool has_runs() const { return !run_ends_.empty(); }

  /// Writes the code of each of `rows`, which ascend, to `out`.
  void Gather(std::span<const uint32_t> rows, uint32_t* out) const;

  /// The parts of `ranges` whose codes are in `set`, found without reading each row. The block must have runs, or its
  /// codes must ascend within each range.
  [[nodiscard]] std::vector<RowRange> Search(const CodeSet& set, std::span<const RowRange> ranges) const;

  /// FilterCodes on the rows of `range`.
  void Filter(const CodeSet& set, RowRange range, std::span<uint64_t> selected) const;

 private:
  CodeVector codes_;  // One for each run, or for each row.
  std::vector<uint32_t> run_ends_;
};

}  // namespace kyanite::cube
