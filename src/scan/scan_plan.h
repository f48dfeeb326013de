#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <ranges>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "route/file_choice.h"
#include "storage/segment_reader.h"

namespace kyanite::scan {

/// The index of some segments of one pack.
struct ScanPart {
  std::shared_ptr<const storage::SegmentReader> reader;
  const catalog::StoredIndex* index = nullptr;
  std::vector<uint32_t> segments;  ///< Their parts of the pack, ascending. ChooseFiles leaves those that are read.
  uint64_t rows = 0;               ///< That they all have of the index.
  route::FileChoice files;

  /// In `files`.
  [[nodiscard]] uint64_t RowsToRead() const;
};

/// Parts that have the same dictionaries for all that a scan reads, and so the same codes.
struct ScanGroup {
  std::vector<ScanPart> parts;  ///< At least one.
  std::vector<route::DimensionFilter> filters;

  [[nodiscard]] const cube::Dictionary& dictionary(DimensionId id) const {
    return parts.front().reader->dictionary(id);
  }
  /// Sets each part's `files` from its index and the filters.
  void ChooseFiles();
};

/// Which rows and columns of an index to read, in any number of segments.
struct ScanPlan {
  std::shared_ptr<const storage::SegmentReader> example;  ///< Has the schema.
  std::vector<ScanGroup> groups;
  std::vector<DimensionId> dimensions;
  std::vector<StateId> states;  ///< Starts with kRowsState.
  bool counts_rows = true;      ///< When false, the count of rows is not read, and is only above zero.

  [[nodiscard]] const model::CubeSchema& schema() const { return example->segment().schema(); }
  [[nodiscard]] auto parts() const { return groups | std::views::transform(&ScanGroup::parts) | std::views::join; }
  /// Of the index, in all the parts.
  [[nodiscard]] uint64_t rows() const;

  /// Adds a part to the group that has its dictionaries for `used`.
  void Add(ScanPart part, std::span<const DimensionId> used);
};

struct ScanCounters {
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> bytes = 0;
};

/// What the groups of all running scans may take together, before a scan spills its own.
struct ScanMemory {
  uint64_t limit = 0;
  std::filesystem::path spill_folder;
  std::atomic<uint64_t> held = 0;

  /// For a scan that holds `own` bytes. None gets less than an eighth.
  [[nodiscard]] uint64_t RoomFor(uint64_t own) const {
    const uint64_t all = held;
    return std::max(limit / 8, limit - std::min(limit, all - std::min(all, own)));
  }
};

/// What a scan may use.
struct ScanContext {
  ThreadPool& pool;
  ScanMemory& memory;
  const std::atomic<bool>& interrupted;
  ScanCounters& counters;
};

}  // namespace kyanite::scan
