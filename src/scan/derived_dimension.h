#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "cube/code_vector.h"
#include "cube/dictionary.h"
#include "storage/segment_reader.h"

// Lookups' columns as codes, so that a scan filters and groups by them without a join. What takes a pass over a
// snapshot is done once, and kept in the block cache.
namespace kyanite::scan {

/// A column of few distinct values.
struct CodedColumn {
  cube::Dictionary dictionary;  ///< It has NULL.
  cube::CodeVector codes;       ///< By row of the snapshot, and then NULL's.

  [[nodiscard]] size_t bytes() const { return codes.bytes() + dictionary.page(0)->bytes(); }
};

/// Null if the column has too many values for a small dictionary.
[[nodiscard]] std::shared_ptr<const CodedColumn> CodeColumn(const storage::SegmentReader& reader,
                                                            const catalog::StoredSnapshot& snapshot, size_t column);

/// Finds a value among the keys of a snapshot, and takes another column of that row.
struct LookupStep {
  const catalog::StoredSnapshot* snapshot;
  size_t key;
  size_t column;
};

/// A column that follows from a stored dimension, its host. It is NULL where a step finds no row.
struct DerivedDimension {
  DimensionId host;
  cube::Dictionary dictionary;
  /// False for a column of many values. Its dictionary is then the snapshot's rows, unsorted and with repeats.
  bool is_distinct;
  std::shared_ptr<const std::vector<uint32_t>> code_of_host;
  // These two take a pass over the column when they are first asked.
  std::function<cube::CodeSet()> hosts_with_value;  ///< The host's codes that lead to no NULL.
  std::function<bool()> is_unique;                  ///< Each row of the snapshot has its own value, which is not NULL.

  /// The host's codes that lead to these.
  [[nodiscard]] cube::CodeSet HostCodes(const cube::CodeSet& own) const;
};

/// The snapshots are the reader's, and each step's key is held as the value before it is.
[[nodiscard]] DerivedDimension Derive(const std::shared_ptr<const storage::SegmentReader>& reader, DimensionId host,
                                      std::span<const LookupStep> steps);

}  // namespace kyanite::scan
