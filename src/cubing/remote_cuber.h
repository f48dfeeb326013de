#pragma once

#include <span>
#include <vector>

#include "catalog/ledger.h"
#include "cubing/read/period_sorter.h"
#include "cubing/write/segment_writer.h"

namespace kyanite::cubing {

/// Has other machines cube the source.
class RemoteCuber {
 public:
  struct Cubed {
    PeriodMap period_map;
    /// One for each segment of the period map, with all the model's indexes written and synced, but without its
    /// lookups.
    std::vector<catalog::Fragment> segments;
  };

  virtual ~RemoteCuber() = default;

  /// Extends the ledger's global dictionaries. `cardinalities`, by dimension, are the least that the sort orders
  /// assume.
  [[nodiscard]] virtual Cubed Cube(const BuildContext& context, SegmentWriter& writer, const FactInput& fact_input,
                                   std::span<const uint64_t> cardinalities, catalog::Ledger& ledger) = 0;
};

}  // namespace kyanite::cubing
