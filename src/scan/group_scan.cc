#include "scan/group_scan.h"

#include <algorithm>
#include <utility>

#include "base/activity.h"

namespace kyanite::scan {
namespace {

/// Below this, waking another thread takes longer than the scan.
constexpr uint64_t kMinParallelRows = 400'000;
constexpr uint64_t kMinParallelSketchRows = 1000;
constexpr size_t kBatchGroups = 1 << 12;

struct Worker {
  BlockScan scan;
  cube::Aggregator groups;
  size_t counted_bytes = 0;
};

/// Opens, on all threads, the files that no earlier scan has. Returns how many they are.
size_t OpenNewFiles(const ScanPlan& plan, std::optional<uint32_t> shard, ThreadPool& pool) {
  std::vector<std::pair<const ScanPart*, const catalog::StoredFile*>> files;
  for (const ScanPart& part : plan.parts()) {
    for (const catalog::StoredFile* file : part.files.files) {
      if (shard.value_or(file->shard) == file->shard && !part.reader->HasOpened(*file)) {
        files.emplace_back(&part, file);
      }
    }
  }
  pool.ParallelFor(files.size(), [&files](size_t number, size_t /*worker*/) {
    const auto [part, file] = files[number];
    std::ignore = part->reader->Open(*part->index, *part->files.copy, *file);
  });
  return files.size();
}

}  // namespace

GroupScan::GroupScan(const ScanPlan& plan, std::optional<uint32_t> shard, const ScanContext& context)
    : plan_(plan),
      context_(context),
      decodes_(OpenNewFiles(plan, shard, context.pool) > 1),
      share_(context.memory),
      spill_area_(context.memory.spill_folder, 0) {
  std::vector<std::vector<CandidateBlock>> by_group;
  for (const ScanGroup& group : plan.groups) {
    if (std::vector<CandidateBlock> blocks = FindCandidates(group, shard); !blocks.empty()) {
      by_group.push_back(std::move(blocks));
    }
  }
  Gather(0, [&](GroupSpill& spill) {
    for (const std::vector<CandidateBlock>& blocks : by_group) {
      std::optional<cube::Aggregator> cells = Aggregate(blocks, spill);
      if (cells && by_group.size() == 1) {
        coded_by_ = blocks.front().group;
        share_.Set(groups_.emplace(*std::move(cells)).bytes());
      } else if (cells) {
        ForEachBatch(*cells, blocks.front().group, [&](const GroupBatch& groups) { Absorb(groups, spill); });
      }
    }
  });
  MergeWaiting();
}

void GroupScan::Gather(uint32_t level, const std::function<void(GroupSpill&)>& fill) {
  DropHeld();
  GroupSpill spill(spill_area_, level);
  fill(spill);
  if (!spill.empty()) {
    SpillHeld(spill);
    std::move(spill).MoveTo(waiting_);
  }
  if (!groups_) {
    groups_.emplace(std::vector<uint32_t>(plan_.dimensions.size()), plan_.ListStates(), cube::AggregatorLimits());
  }
  // Without dimensions the cells are an array of one, whose state of no rows is the answer to an empty input.
  slots_ = plan_.dimensions.empty() ? std::vector<uint32_t>{0} : groups_->UsedSlots();
}

void GroupScan::MergeWaiting() {
  while (next_ == slots_.size() && !waiting_.empty()) {
    const GroupPartition partition = std::move(waiting_.back());
    waiting_.pop_back();
    Gather(partition.level, [&](GroupSpill& spill) {
      for (size_t batch = 0; batch < partition.batches.size(); ++batch) {
        CheckStopped();
        Absorb(partition.Read(batch, plan_.dimensions.size()), spill);
      }
    });
  }
}

bool GroupScan::Overflows(const GroupSpill& spill) const {
  return !plan_.dimensions.empty() && spill.level() < GroupSpill::kMostLevels && share_.held() > share_.room();
}

std::optional<cube::Aggregator> GroupScan::Aggregate(std::span<const CandidateBlock> blocks, GroupSpill& spill) {
  const ScanGroup& group = *blocks.front().group;
  uint64_t rows = 0;
  for (const CandidateBlock& block : blocks) {
    rows += block.file.rows(block.row_group);
  }
  std::vector<uint32_t> cardinalities(plan_.dimensions.size());
  for (size_t field = 0; field < cardinalities.size(); ++field) {
    cardinalities[field] = plan_.HostField(field) ? 1 : group.dictionary(plan_.dimensions[field]).size();
  }
  const cube::StateList states = plan_.ListStates();
  const bool has_sketch =
      std::ranges::any_of(states, [](const measure::State* state) { return state->kind->is_sketch(); });
  const bool is_large =
      blocks.size() > 1 && (decodes_ || rows >= (has_sketch ? kMinParallelSketchRows : kMinParallelRows));

  std::vector<std::optional<Worker>> workers(is_large ? context_.pool.threads() : 1);
  const uint64_t held = share_.held();
  const uint64_t room = share_.room() - std::min(share_.room(), held);
  const cube::AggregatorLimits limits{.expected_rows = group.is_filtered() ? 0 : rows / workers.size(),
                                      .max_array_bytes = room / 2 / workers.size()};
  const auto spill_all = [&](std::optional<Worker>& worker) {
    ForEachBatch(worker->groups, &group, [&spill](const GroupBatch& groups) { spill.Add(groups); });
    share_.Add(-worker->counted_bytes);
    worker.reset();
  };
  const auto scan = [&](size_t block, size_t number) {
    std::optional<Worker>& worker = workers[number];
    if (!worker) {
      worker.emplace(BlockScan(plan_, context_), cube::Aggregator(cardinalities, states, limits));
    }
    worker->scan.Scan(blocks[block],
                      [&](auto codes, auto columns, size_t count) { worker->groups.Merge(codes, columns, count); });
    if (const size_t bytes = worker->groups.peak_bytes(); bytes != worker->counted_bytes) {
      share_.Add(bytes - std::exchange(worker->counted_bytes, bytes));
      if (Overflows(spill)) {
        spill_all(worker);
      }
    }
  };
  if (workers.size() > 1) {
    context_.pool.ParallelFor(blocks.size(), scan);
  } else {
    for (size_t block = 0; block < blocks.size(); ++block) {
      scan(block, 0);
    }
  }

  std::optional<cube::Aggregator> all;
  for (std::optional<Worker>& worker : workers) {
    if (worker && !spill.empty()) {
      spill_all(worker);
    } else if (worker && all) {
      all->Absorb(worker->groups);
    } else if (worker) {
      all.emplace(std::move(worker->groups));
    }
    worker.reset();
  }
  share_.Set(held);
  return all;
}

void GroupScan::Absorb(const GroupBatch& groups, GroupSpill& spill) {
  if (!groups_) {
    for (const DimensionId id : plan_.dimensions) {
      values_.push_back(cube::Interner::For(plan_.TypeOf(id).storage()));
    }
    groups_.emplace(std::vector<uint32_t>(values_.size()), plan_.ListStates(),
                    cube::AggregatorLimits{.max_array_bytes = share_.room() / 4});
  }
  std::vector<std::vector<uint32_t>> numbers(values_.size(), std::vector<uint32_t>(groups.rows()));
  std::vector<const uint32_t*> fields(values_.size());
  std::vector<uint32_t> cardinalities(values_.size());
  uint64_t value_bytes = 0;
  for (size_t field = 0; field < values_.size(); ++field) {
    values_[field]->Insert(groups.dimensions[field], numbers[field]);
    fields[field] = numbers[field].data();
    cardinalities[field] = values_[field]->size();
    value_bytes += values_[field]->bytes();
  }
  groups_->Admit(cardinalities);
  groups_->Merge(fields, AddressesOf(groups.states), groups.rows());
  share_.Set(groups_->bytes() + value_bytes);
  if (Overflows(spill)) {
    SpillHeld(spill);
  }
}

GroupBatch GroupScan::Decode(const cube::Aggregator& cells, const ScanGroup* group, measure::Slots slots) const {
  GroupBatch batch{.states = cells.States(slots)};
  const auto codes_of = [&](size_t field) {
    std::vector<uint32_t> codes(slots.size());
    cells.Codes(field, slots, codes);
    return codes;
  };
  if (group != nullptr) {
    batch.dimensions = plan_.Decode(*group, codes_of);
  }
  for (size_t field = 0; group == nullptr && field < plan_.dimensions.size(); ++field) {
    batch.dimensions.push_back(values_[field]->values().Take(codes_of(field)));
  }
  return batch;
}

void GroupScan::ForEachBatch(const cube::Aggregator& cells, const ScanGroup* group,
                             const std::function<void(const GroupBatch&)>& take) const {
  const std::vector<uint32_t> used = cells.UsedSlots();
  for (size_t first = 0; first < used.size(); first += kBatchGroups) {
    take(Decode(cells, group, measure::Slots(used).subspan(first, std::min(kBatchGroups, used.size() - first))));
  }
}

void GroupScan::SpillHeld(GroupSpill& spill) {
  if (groups_) {
    ForEachBatch(*groups_, coded_by_, [&spill](const GroupBatch& groups) { spill.Add(groups); });
  }
  DropHeld();
}

void GroupScan::DropHeld() {
  groups_.reset();
  values_.clear();
  coded_by_ = nullptr;
  next_ = 0;
  share_.Set(0);
}

void GroupScan::Keep(std::span<const uint32_t> groups) {
  std::ranges::transform(groups, slots_.begin(), [this](uint32_t group) { return slots_[group]; });
  slots_.resize(groups.size());
}

std::optional<GroupBatch> GroupScan::Next(const GroupChooser& choose) {
  while (true) {
    std::unique_lock lock(mutex_);
    MergeWaiting();
    if (next_ == slots_.size()) {
      return std::nullopt;
    }
    measure::Slots slots = measure::Slots(slots_).subspan(next_, std::min(kBatchGroups, slots_.size() - next_));
    next_ += slots.size();
    if (waiting_.empty()) {  // The groups that it holds are then the last.
      lock.unlock();
    }
    std::vector<uint32_t> chosen;
    if (choose) {
      chosen = choose(groups_->States(slots));
      std::ranges::for_each(chosen, [slots](uint32_t& group) { group = slots[group]; });
      slots = chosen;
    }
    if (!slots.empty()) {
      return Decode(*groups_, coded_by_, slots);
    }
  }
}

}  // namespace kyanite::scan
