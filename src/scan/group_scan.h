#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cube/aggregator.h"
#include "cube/interner.h"
#include "scan/scan_plan.h"

namespace kyanite {

/// Some groups: the values of the plan's dimensions, and the plan's states, encoded.
struct GroupBatch {
  std::vector<Column> dimensions;
  std::vector<Column> states;

  [[nodiscard]] size_t rows() const { return states.front().size(); }
};

/// The passing rows of an index, rolled up to the plan's dimensions and handed out in batches. Without dimensions there
/// is always one group, even of no rows. For one thread; it uses the pool itself.
class GroupScan {
 public:
  /// With `shard`, reads only that shard's files. `plan` and `context` must outlive the scan.
  GroupScan(const ScanPlan& plan, std::optional<uint32_t> shard, const ScanContext& context);

  [[nodiscard]] size_t groups() const { return slots_.size(); }

  /// One of the plan's states, for every group.
  [[nodiscard]] Column StateOfAll(size_t state) const { return groups_->OneState(state, slots_); }
  /// Before Next: drops all groups but those at these positions, which ascend.
  void Keep(std::span<const uint32_t> groups);

  /// Nothing at the end.
  [[nodiscard]] std::optional<GroupBatch> Next();

 private:
  /// Merges cells that have the codes of `group` into those that are numbered by value.
  void AbsorbByValue(const Aggregator& cells, const ScanGroup& group);

  const ScanPlan& plan_;
  const ScanGroup* coded_by_ = nullptr;  // The group whose dictionaries the cells' codes are in; or, if several
  std::vector<std::unique_ptr<Interner>> values_;  // have rows, by dimension, what they are numbered by.
  std::optional<Aggregator> groups_;
  std::vector<uint32_t> slots_;
  size_t next_ = 0;
};

}  // namespace kyanite
