#pragma once

#include <span>
#include <vector>

#include "cubing/read/source_reader.h"
#include "model/table.h"
#include "spark/plan.h"

namespace kyanite::spark {

/// Divides some of a table's files among about `parallelism` tasks, or more where each would read over 512 MB. Only
/// Parquet files are cut into ranges of rows.
[[nodiscard]] std::vector<SourceSplit> SplitSource(const model::Table& table, std::span<const Piece> files,
                                                   uint32_t parallelism, cubing::SourceReader& reader);

}  // namespace kyanite::spark
