#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "cubing/aggregate/split.h"
#include "cubing/read/period_sorter.h"
#include "cubing/read/source_reader.h"

namespace kyanite::cubing {

struct SourcePass {
  const model::CubeSchema& schema;
  const StarEncoder& encoder;
  PeriodSorter& sorter;
  std::span<const Target> targets;
  std::span<const size_t> roots;
  std::span<const StateId> states;  ///< Of all the targets.
  uint64_t memory_limit;            ///< For all the splits being filled.
  /// Called on each split as it is finished.
  std::function<void(CubedSplit&)> finish_split;
  /// Called once the source is read, while the last splits are finished. It may use the reader.
  std::function<void()> after_reading;
};

struct CubedSource {
  std::vector<CubedSplit> splits;        ///< At least one.
  std::vector<uint64_t> unmatched_rows;  ///< As in JoinedBatch.
  catalog::RowExtremes extremes;         ///< Zero for the states and dimensions that were not read.
};

/// Streams the fact table once and feeds every root from it. A split ends when it reaches its share of the memory.
[[nodiscard]] CubedSource CubeSource(const SourcePass& pass, SourceReader& reader, SpillArea& area, ThreadPool& pool,
                                     const SourceReader::Progress& progress);

}  // namespace kyanite::cubing
