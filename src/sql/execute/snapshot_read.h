#pragma once

#include <span>

#include "sql/execute/scan_operator.h"

namespace kyanite::sql {

/// Whether there is room to index its keys and to turn its columns into codes.
[[nodiscard]] bool FitsInMemory(const catalog::StoredSnapshot& snapshot, const ScanEnvironment& environment);

/// The rows of a segment's snapshot of `table`. `columns` are positions in the table, and the snapshot has them all.
[[nodiscard]] ScanSource SnapshotSource(std::shared_ptr<const storage::SegmentReader> reader, const model::Table& table,
                                        std::span<const size_t> columns, const dd::vector<dd::LogicalType>& types,
                                        const ScanEnvironment& environment);

}  // namespace kyanite::sql
