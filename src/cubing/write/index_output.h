#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/thread_pool.h"
#include "catalog/segment.h"
#include "cubing/aggregate/roll_up.h"

namespace kyanite::cubing {

struct OutputContext {
  const RollUpContext& cube;
  const model::ModelSettings& settings;
  const std::filesystem::path& data_root;
  const std::string& folder;  ///< Under the root.
  ThreadPool& pool;
  bool will_sync = true;  ///< Whether the caller syncs the files afterwards.
};

/// Kylin's formula: the mean of the file counts that the size and the rows ask for, within the settings' bounds.
[[nodiscard]] uint32_t FileCount(uint64_t rows, uint64_t bytes, const model::ModelSettings& settings);

/// What decides a cell's shard: its value of `shard_by`, as the stored format says; or else its codes of `dimensions`.
struct Spread {
  std::optional<DimensionId> shard_by;
  std::vector<DimensionId> dimensions;
};

[[nodiscard]] std::vector<Run> SplitIntoShards(const Run& run, const Spread& spread, uint32_t count,
                                               const RollUpContext& context);

struct ShardOfIndex {
  uint32_t number;
  uint32_t count;
};

/// Writes an index's files, with its shards and its reverse copy. With `part`, the run is that one shard and has rows,
/// and the files' names are unique to this call.
[[nodiscard]] catalog::StoredIndex WriteIndex(const model::Index& index, const Run& run, const OutputContext& context,
                                              const std::optional<ShardOfIndex>& part = std::nullopt);

/// The same for several parts, in one file for each copy. A part without rows may have no run, but one has.
[[nodiscard]] catalog::StoredIndex WriteSharedIndex(const model::Index& index, std::span<const RunPointer> parts,
                                                    const OutputContext& context);

}  // namespace kyanite::cubing
