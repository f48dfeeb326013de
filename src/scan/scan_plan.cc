#include "scan/scan_plan.h"

#include <algorithm>

#include "cube/shard.h"

namespace kyanite::scan {

uint64_t ScanPart::RowsToRead() const {
  uint64_t total = 0;
  for (const catalog::StoredFile* file : files.files) {
    for (const uint32_t part : segments) {
      const auto [first, end] = file->RowsOf(part);
      total += end - first;
    }
  }
  return total;
}

void ScanGroup::ChooseFiles() {
  // This many values for each shard leave next to no shard unread.
  constexpr uint32_t kMaxValuesPerShard = 16;
  for (ScanPart& part : parts) {
    const catalog::StoredCopy& copy = part.index->copies.front();
    const route::DimensionFilter* filter =
        copy.shard_by && copy.shards > 1 ? route::FindFilter(filters, *copy.shard_by) : nullptr;
    std::optional<std::vector<uint64_t>> hashes;
    if (filter != nullptr && filter->codes.set().size() / copy.shards <= kMaxValuesPerShard) {
      std::vector<uint32_t> codes;
      for (auto [code, end] : filter->codes.set().ranges()) {
        for (; code < end; ++code) {
          codes.push_back(code);
        }
      }
      hashes = cube::ShardHashes(dictionary(filter->dimension).Decode(codes));
    }
    part.files = route::ChooseFiles(*part.index, filters, hashes);
    if (const catalog::Manifest& manifest = part.reader->segment().manifest(); manifest.parts > 1) {
      route::ChooseParts(manifest, *part.index, filters, part.segments);
      part.files.files.resize(part.segments.empty() ? 0 : part.files.files.size());
    }
  }
}

uint64_t ScanPlan::rows() const {
  uint64_t total = 0;
  for (const ScanPart& part : parts()) {
    total += part.rows;
  }
  return total;
}

void ScanPlan::Add(ScanPart part, std::span<const DimensionId> used) {
  const auto has_same_codes = [&](const ScanGroup& group) {
    return std::ranges::all_of(used, [&](DimensionId id) {
      // Separate builds that met the same values wrote the same bytes.
      const catalog::StoredDictionary& theirs =
          group.parts.front().reader->segment().manifest().dictionaries[Position(id)];
      const catalog::StoredDictionary& own = part.reader->segment().manifest().dictionaries[Position(id)];
      return std::tie(own.checksum, own.bytes, own.size) == std::tie(theirs.checksum, theirs.bytes, theirs.size);
    });
  };
  const auto group = std::ranges::find_if(groups, has_same_codes);
  (group == groups.end() ? groups.emplace_back() : *group).parts.push_back(std::move(part));
}

}  // namespace kyanite::scan
