#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "cube/aggregator.h"
#include "scan/scan_plan.h"

namespace kyanite::scan {

/// A row group that may hold rows that pass the plan's filters.
struct CandidateBlock {
  const ScanGroup* group;
  const catalog::StoredCopy* copy;
  storage::IndexFile file;
  size_t row_group;
  std::vector<cube::RowRange> ranges;  ///< The rows of the segments that are read.
  bool is_sorted;                      ///< They are of one segment.
};

/// With `shard`, only in the files of that shard.
[[nodiscard]] std::vector<CandidateBlock> FindCandidates(const ScanGroup& group,
                                                         std::optional<uint32_t> shard = std::nullopt);

/// Reads the passing rows of row groups. For one thread; it reuses its buffers.
class BlockScan {
 public:
  /// Gets the codes of the plan's dimensions and the plan's states, valid during the call. A field that has a HostField
  /// has zeros.
  using Consumer = std::function<void(cube::FieldCodes codes, std::span<const Column* const> states, size_t rows)>;

  BlockScan(const ScanPlan& plan, const ScanContext& context);

  void Scan(const CandidateBlock& block, const Consumer& consume);

 private:
  /// Finds the columns of the block's copy.
  void Enter(const CandidateBlock& block);
  /// Fills rows_ with the rows that pass, and returns how many it looked at.
  uint64_t Select(const CandidateBlock& block);
  /// Clears the bits of the rows of `range` that pass none of the alternatives.
  void Choose(const CandidateBlock& block, std::span<const Condition> alternatives, cube::RowRange range,
              std::span<uint64_t> selected);
  [[nodiscard]] const cube::CodeBlock& Codes(const CandidateBlock& block, size_t column);
  /// Of a stored or a derived dimension.
  void GatherCodes(const CandidateBlock& block, DimensionId id, std::span<const uint32_t> rows,
                   std::span<uint32_t> codes);
  [[nodiscard]] Column Evaluate(const CandidateBlock& block, const CellValue& value,
                                const CellValue::Evaluator& evaluate, std::span<const uint32_t> rows);
  /// Drops those of rows_ that fail one of the plan's tests.
  void TestRows(const CandidateBlock& block);

  const ScanPlan& plan_;
  const ScanContext& context_;
  const ScanGroup* group_ = nullptr;
  const catalog::StoredCopy* copy_ = nullptr;
  std::vector<const cube::CodeSet*> filters_;                        // By column, or null.
  std::vector<std::shared_ptr<const cube::CodeBlock>> code_blocks_;  // By column, once the block has needed them.
  std::vector<CellValue::Evaluator> summed_;
  std::vector<CellValue::Evaluator> tests_;
  uint64_t block_bytes_ = 0;
  std::vector<uint32_t> rows_;
  std::vector<uint64_t> selected_;
  std::vector<uint32_t> codes_;
  std::vector<Column> states_;
};

}  // namespace kyanite::scan
