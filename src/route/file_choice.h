#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "catalog/segment.h"
#include "cube/code_set.h"

namespace kyanite::route {

/// Keeps the rows whose code in one dimension passes. A query has at most one for each dimension.
struct DimensionFilter {
  DimensionId dimension;
  cube::CodeSet codes;
};

struct FileChoice {
  const catalog::StoredCopy* copy = nullptr;
  std::vector<const catalog::StoredFile*> files;
};

/// The copy of the index in which the filters leave least to read, and those of its files that may hold a passing row.
/// `shard_hashes`, where known, are the hashes of all the passing values of the index's shard column.
[[nodiscard]] FileChoice ChooseFiles(const catalog::StoredIndex& index, std::span<const DimensionFilter> filters,
                                     const std::optional<std::vector<uint64_t>>& shard_hashes);

/// Leaves, of some parts of a pack that has several, those that have rows of the index and may have a passing one.
void ChooseParts(const catalog::Manifest& manifest, const catalog::StoredIndex& index,
                 std::span<const DimensionFilter> filters, std::vector<uint32_t>& parts);

[[nodiscard]] const DimensionFilter* FindFilter(std::span<const DimensionFilter> filters, DimensionId dimension);

}  // namespace kyanite::route
