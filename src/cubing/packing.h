#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "catalog/segment.h"

// Small segments of one calendar year share their files, in which each is a part with rows of its own. So ten years of
// days are ten packs, and any day can still be replaced, frozen or dropped alone.

namespace kyanite::cubing {

/// In cells of the largest index.
struct PackLimits {
  uint64_t part = 0;  ///< A larger segment has a pack to itself.
  uint64_t pack = 0;

  explicit PackLimits(const model::Model& model);
};

struct PackItem {
  model::DayRange range;
  uint64_t cells = 0;
};

/// Divides items, which are in the order of their ranges, among packs. Returns the positions of each pack's.
[[nodiscard]] std::vector<std::vector<size_t>> DivideAmongPacks(std::span<const PackItem> items, PackLimits limits);

/// The calendar year that holds all of the range; nothing if none does.
[[nodiscard]] std::optional<model::DayRange> YearOf(model::DayRange range);

}  // namespace kyanite::cubing
