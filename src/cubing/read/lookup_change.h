#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "catalog/segment.h"
#include "cubing/read/source_reader.h"
#include "cubing/read/star_sql.h"

namespace kyanite::cubing {

/// For each segment, whether the lookup as it is now would give it the same cells as the snapshot did. They all have
/// that snapshot. The fact table is read only where the snapshot alone does not tell. Throws UserError if the lookup's
/// key is no longer unique. With `every_column`, a change to a column that no cell depends on counts too.
[[nodiscard]] std::vector<bool> SurviveLookupChange(std::span<const catalog::SegmentPointer> segments,
                                                    const catalog::StoredSnapshot& snapshot, const StarSource& source,
                                                    SourceReader& reader, const std::filesystem::path& data_root,
                                                    bool every_column);

/// What a lookup's change does to a segment.
enum class LookupDrift : uint8_t {
  kNothing,
  kOtherColumns,  ///< Its cells stay right, but not its snapshot.
  kOtherCells,
};

/// Of the lookup of a join, since the segment was built. It reads the lookup and the snapshot, and no fact.
/// With `may_gain`, new rows are harmless: each of the segment's rows found its match.
[[nodiscard]] LookupDrift FindLookupDrift(const catalog::Segment& segment, size_t join, const StarSource& source,
                                          SourceReader& reader, const std::filesystem::path& data_root, bool may_gain);

}  // namespace kyanite::cubing
