#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "catalog/ledger.h"
#include "cubing/write/segment_writer.h"

// No index has the fact rows that an inner join dropped, and a query without that join needs them. Where they are few,
// the ledger keeps a copy, which such a query cubes as it does pending rows.
namespace kyanite::cubing {

/// Whether the ledger has exactly the rows that the segments lack. The segments have all rows of the source otherwise.
[[nodiscard]] bool HasDroppedRows(const catalog::Ledger& ledger, std::span<const catalog::SegmentPointer> segments,
                                  const StarSource& source);

/// A table of which only `select` is set. `all` is not empty. Throws UserError if a file is damaged.
[[nodiscard]] model::Table TableOf(std::span<const catalog::DroppedRows> all, const std::filesystem::path& data_root);

struct DroppedRowsKeeper {
  const StarSource& source;
  SourceReader& reader;
  const std::filesystem::path& data_root;
  std::function<SegmentWriter&()> writer;

  /// What the ledger should have after a build; nothing if it has that. It reads the fact files that it has no copy of.
  [[nodiscard]] std::optional<std::vector<catalog::DroppedRows>> Update(
      const catalog::Ledger& ledger, std::span<const catalog::SegmentPointer> segments) const;
};

}  // namespace kyanite::cubing
