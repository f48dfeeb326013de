#include "scan/group_spill.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "cube/shard.h"

namespace kyanite::scan {
namespace {

constexpr uint32_t kBitsPerLevel = 5;
constexpr size_t kPartitions = 1 << kBitsPerLevel;

}  // namespace

GroupBatch GroupPartition::Read(size_t batch, size_t dimensions) const {
  GroupBatch groups;
  for (const auto block = batches.Get(batch); const Column& column : *block) {
    (groups.dimensions.size() < dimensions ? groups.dimensions : groups.states).push_back(column.Copy());
  }
  return groups;
}

void GroupSpill::Add(const GroupBatch& groups) {
  std::vector<uint64_t> hashes(groups.rows());
  for (const Column& values : groups.dimensions) {
    std::ranges::transform(hashes, cube::ShardHashes(values), hashes.begin(),
                           [](uint64_t before, uint64_t own) { return std::rotl(before, 23) + own; });
  }
  std::array<std::vector<uint32_t>, kPartitions> rows;
  for (uint32_t row = 0; row < hashes.size(); ++row) {  // From the top, since the low bits have chosen the shard.
    rows[std::rotl(hashes[row], static_cast<int>(kBitsPerLevel * (level_ + 1))) % kPartitions].push_back(row);
  }
  for (size_t number = 0; number < kPartitions; ++number) {
    if (rows[number].empty()) {
      continue;
    }
    cubing::BlockStore::Block block;
    const auto take = [&](const Column& column) { return column.empty() ? Column() : column.Take(rows[number]); };
    std::ranges::transform(groups.dimensions, std::back_inserter(block), take);
    std::ranges::transform(groups.states, std::back_inserter(block), take);
    const std::scoped_lock lock(mutex_);
    while (partitions_.size() < kPartitions) {
      partitions_.emplace_back(area_);
    }
    partitions_[number].Append(std::move(block));
  }
}

void GroupSpill::MoveTo(std::vector<GroupPartition>& partitions) && {
  for (cubing::BlockStore& batches : partitions_) {
    if (batches.size() != 0) {
      partitions.push_back({std::move(batches), level_ + 1});
    }
  }
}

}  // namespace kyanite::scan
