#pragma once

#include <filesystem>
#include <optional>

#include "catalog/segment.h"
#include "cubing/read/source_reader.h"

namespace kyanite::cubing {

/// False if all its columns are nested.
[[nodiscard]] bool HasSnapshot(const model::Table& table);
/// Whether the snapshot has all such columns as they now are.
[[nodiscard]] bool HasColumnsOf(const catalog::StoredSnapshot& snapshot, const model::Table& table);

/// Copies a lookup to a Parquet file, and fills in all but the path. Nothing unless it HasSnapshot. Without a path
/// the bytes are only counted.
[[nodiscard]] std::optional<catalog::StoredSnapshot> WriteSnapshot(const std::optional<std::filesystem::path>& path,
                                                                   const model::Table& table, SourceReader& reader);

}  // namespace kyanite::cubing
