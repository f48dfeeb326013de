#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "cube/aggregator.h"
#include "cube/interner.h"
#include "scan/block_scan.h"
#include "scan/group_spill.h"
#include "scan/scan_plan.h"

namespace kyanite::scan {

/// The passing rows of an index, rolled up to the plan's dimensions and handed out in batches. Without dimensions there
/// is always one group, even of no rows. Groups that do not fit in memory are spilled, and then merged one partition at
/// a time. It uses the pool itself.
class GroupScan {
 public:
  /// With `shard`, reads only that shard's files. `plan` and `context` must outlive the scan.
  GroupScan(const ScanPlan& plan, std::optional<uint32_t> shard, const ScanContext& context);

  /// Before Next: whether it holds all the groups. The next three are about those that it holds.
  [[nodiscard]] bool is_whole() const { return waiting_.empty(); }
  [[nodiscard]] size_t groups() const { return slots_.size(); }

  /// One of the plan's states, for every group.
  [[nodiscard]] Column StateOfAll(size_t state) const { return groups_->OneState(state, slots_); }
  /// Before Next: drops all groups but those at these positions, which ascend.
  void Keep(std::span<const uint32_t> groups);

  /// At least one group; nothing at the end. Threads may call it at once.
  [[nodiscard]] std::optional<GroupBatch> Next(const GroupChooser& choose = {});

 private:
  /// The scan's part of the memory that scans share.
  class Share {
   public:
    explicit Share(ScanMemory& memory) : memory_(memory) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { Set(0); }

    [[nodiscard]] uint64_t room() const { return memory_.RoomFor(held_); }
    [[nodiscard]] uint64_t held() const { return held_; }
    /// A decrease wraps around.
    void Add(uint64_t bytes) {
      held_ += bytes;
      memory_.held += bytes;
    }
    void Set(uint64_t bytes) { Add(bytes - held_); }

   private:
    ScanMemory& memory_;
    std::atomic<uint64_t> held_ = 0;
  };

  /// Has `fill` add groups. If they do not fit, they become waiting partitions, and it holds none.
  void Gather(uint32_t level, const std::function<void(GroupSpill&)>& fill);
  /// Until it holds some groups, or no partition is left.
  void MergeWaiting();
  [[nodiscard]] bool Overflows(const GroupSpill& spill) const;
  /// There is at least one block, and all are of one group. It returns the cells that it has not spilled, if any.
  [[nodiscard]] std::optional<cube::Aggregator> Aggregate(std::span<const CandidateBlock> blocks, GroupSpill& spill);
  /// Merges groups into those that are numbered by value.
  void Absorb(const GroupBatch& groups, GroupSpill& spill);
  /// `cells` have the codes of `group`, or without one the numbers of `values_`.
  [[nodiscard]] GroupBatch Decode(const cube::Aggregator& cells, const ScanGroup* group, measure::Slots slots) const;
  void ForEachBatch(const cube::Aggregator& cells, const ScanGroup* group,
                    const std::function<void(const GroupBatch&)>& take) const;
  void SpillHeld(GroupSpill& spill);
  void DropHeld();

  const ScanPlan& plan_;
  const ScanContext& context_;
  bool decodes_;  // Most blocks are not in the cache, so even small ones are worth a thread.
  Share share_;
  cubing::SpillArea spill_area_;
  std::vector<GroupPartition> waiting_;
  // The groups that it holds.
  const ScanGroup* coded_by_ = nullptr;  // The group whose dictionaries the cells' codes are in; or, if there is none,
  std::vector<std::unique_ptr<cube::Interner>> values_;  // by dimension, what they are numbered by.
  std::optional<cube::Aggregator> groups_;
  std::vector<uint32_t> slots_;
  size_t next_ = 0;
  std::mutex mutex_;  // For Next.
};

}  // namespace kyanite::scan
