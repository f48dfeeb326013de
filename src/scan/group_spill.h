#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "cubing/spill/block_store.h"

namespace kyanite::scan {

/// Some groups: the values of the plan's dimensions, and the plan's states, encoded.
struct GroupBatch {
  std::vector<Column> dimensions;
  std::vector<Column> states;

  [[nodiscard]] size_t rows() const { return states.front().size(); }
};

/// Given the states of some groups, the positions of those that are worth decoding, ascending.
using GroupChooser = std::function<std::vector<uint32_t>(std::span<const Column> states)>;

/// Spilled groups whose values hash alike. One group may be there many times, and is in no other partition.
struct GroupPartition {
  cubing::BlockStore batches;
  uint32_t level = 0;  ///< How often its groups have been partitioned.

  [[nodiscard]] GroupBatch Read(size_t batch, size_t dimensions) const;
};

/// Deals groups out to partitions by the hash of their values. Threads may share it.
class GroupSpill {
 public:
  /// What is left by then are a few large groups, which no partition makes smaller.
  static constexpr uint32_t kMostLevels = 3;

  /// For groups that have been partitioned `level` times before. `area` must outlive the partitions.
  GroupSpill(cubing::SpillArea& area, uint32_t level) : area_(area), level_(level) {}

  [[nodiscard]] uint32_t level() const { return level_; }
  /// Not while a thread adds.
  [[nodiscard]] bool empty() const { return partitions_.empty(); }

  void Add(const GroupBatch& groups);
  /// Appends those that have groups.
  void MoveTo(std::vector<GroupPartition>& partitions) &&;

 private:
  cubing::SpillArea& area_;
  uint32_t level_;
  std::mutex mutex_;
  std::vector<cubing::BlockStore> partitions_;
};

}  // namespace kyanite::scan
