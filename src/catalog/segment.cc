#include "catalog/segment.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"

namespace kyanite::catalog {

std::optional<size_t> StoredSnapshot::Find(const model::TableColumn& column) const {
  const auto found = std::ranges::find(columns, column.name, &model::TableColumn::name);
  return found == columns.end() || found->Signature() != column.Signature()
             ? std::nullopt
             : std::optional<size_t>(found - columns.begin());
}

const StoredSnapshot* Lookups::FindSnapshot(const std::string& table) const {
  const auto found =
      std::ranges::find_if(snapshots, [&table](const auto& snapshot) { return SameName(snapshot.table, table); });
  return found == snapshots.end() ? nullptr : &*found;
}

std::optional<std::string> LookupVersion::ChangeTo(std::span<const Piece> now) const {
  return files.empty() ? "table " + table + " has changed" : DescribeChange(files, now);
}

const LookupVersion& Lookups::VersionOf(const std::string& lookup) const {
  const auto found = std::ranges::find_if(
      versions, [&lookup](const LookupVersion& version) { return SameName(version.table, lookup); });
  KYANITE_CHECK(found != versions.end());
  return *found;
}

bool Lookups::Agree(const Lookups& other) const {
  return std::ranges::all_of(versions, [&](const LookupVersion& own) {
    return !own.files.empty() && (this == &other || own.files == other.VersionOf(own.table).files);
  });
}

const LookupsPointer& NoLookups() {
  static const LookupsPointer none = std::make_shared<Lookups>();
  return none;
}

void SegmentRows::AddRowsOf(const SegmentRows& other) {
  std::vector<Piece> files;
  std::ranges::set_union(fact_files, other.fact_files, std::back_inserter(files));
  fact_files = std::move(files);
  fact_rows += other.fact_rows;
  std::ranges::transform(unmatched_rows, other.unmatched_rows, unmatched_rows.begin(), std::plus());
  for (const auto [period, rows] : other.folded_periods) {
    folded_periods[period] += rows;
  }
}

std::vector<model::DayRange> Segment::ShownRanges() const {
  std::vector<model::DayRange> ranges(is_folded() ? 0 : 1, range);
  for (const auto [period, rows] : folded_periods) {
    ranges.push_back(model::PeriodOf(period, schema().star.partition->every));
  }
  return ranges;
}

uint64_t Segment::CountCells() const {
  uint64_t most = 0;
  for (const StoredIndex& index : manifest().indexes) {
    most = std::max(most, index.RowsOf(part));
  }
  return most;
}

std::span<const SegmentPointer> StackAt(std::span<const SegmentPointer> segments, model::Day day) {
  const auto first =
      std::ranges::upper_bound(segments, day, {}, [](const SegmentPointer& segment) { return segment->range.end; });
  return {first, std::find_if_not(first, segments.end(),
                                  [day](const SegmentPointer& one) { return one->range.Contains(day); })};
}

std::vector<std::span<const SegmentPointer>> ByRange(std::span<const SegmentPointer> segments) {
  std::vector<std::span<const SegmentPointer>> ranges;
  while (!segments.empty()) {
    const auto end = std::ranges::find_if(
        segments, [&](const SegmentPointer& one) { return one->range != segments.front()->range; });
    segments = segments.subspan(ranges.emplace_back(segments.begin(), end).size());
  }
  return ranges;
}

bool IsFedBy(std::span<const SegmentPointer> stack, const Piece& file) {
  return std::ranges::any_of(stack, [&file](const SegmentPointer& level) { return level->IsFedBy(file); });
}

std::vector<std::vector<SegmentPointer>> ByPack(std::span<const SegmentPointer> segments) {
  std::vector<std::vector<SegmentPointer>> packs;
  std::unordered_map<const Pack*, size_t> numbers;
  for (const SegmentPointer& segment : segments) {
    const auto [entry, is_new] = numbers.try_emplace(segment->pack.get(), packs.size());
    (is_new ? packs.emplace_back() : packs[entry->second]).push_back(segment);
  }
  return packs;
}

std::vector<const DataFile*> FilesOf(std::span<const SegmentPointer> segments) {
  std::vector<const DataFile*> files;
  std::unordered_set<const void*> owners;
  for (const SegmentPointer& segment : segments) {
    if (owners.insert(segment->pack.get()).second) {
      std::ranges::copy(segment->manifest().Files(), std::back_inserter(files));
    }
    if (owners.insert(segment->lookups.get()).second) {
      std::ranges::transform(segment->lookups->snapshots, std::back_inserter(files),
                             [](const StoredSnapshot& snapshot) { return &snapshot; });
    }
  }
  std::unordered_set<std::string_view> paths;
  std::erase_if(files, [&paths](const DataFile* file) { return !paths.insert(file->path).second; });
  return files;
}

uint64_t BytesOf(std::span<const SegmentPointer> segments) {
  uint64_t total = 0;
  for (const DataFile* file : FilesOf(segments)) {
    total += file->bytes;
  }
  return total;
}

}  // namespace kyanite::catalog
