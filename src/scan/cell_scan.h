#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "scan/block_scan.h"
#include "scan/group_spill.h"

namespace kyanite::scan {

/// At most so many of a segment's passing cells have the same values of the plan's dimensions.
[[nodiscard]] double MostCellsPerGroup(const ScanPlan& plan);

/// Streams the passing cells of some blocks as they are, without rolling them up. For one thread.
class CellScan {
 public:
  /// The arguments must outlive the scan.
  CellScan(const ScanPlan& plan, std::span<const CandidateBlock> blocks, const ScanContext& context)
      : plan_(plan), scan_(plan, context), blocks_(blocks) {}

  /// At least one cell; nothing at the end.
  [[nodiscard]] std::optional<GroupBatch> Next(const GroupChooser& choose = {});

 private:
  void Read(const CandidateBlock& block, const GroupChooser& choose);

  const ScanPlan& plan_;
  BlockScan scan_;
  std::span<const CandidateBlock> blocks_;  // That are left.
  std::deque<GroupBatch> read_;
};

}  // namespace kyanite::scan
