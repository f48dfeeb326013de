#pragma once

#include <cstdint>

#include "engine/jobs/model_draft.h"

// New rows are written where that is cheapest. These steps then keep what they left few and large, at a cost for each
// row that grows only with the logarithm of the history.

namespace kyanite::engine {

/// Whether new cells are merged into a range's top level at once, rather than stacked on it.
[[nodiscard]] bool IsWorthMerging(uint64_t stored_cells, uint64_t new_cells);

/// Merges the levels of each stack, folds the years that have ended, and packs small segments.
void Compact(ModelDraft& draft);

}  // namespace kyanite::engine
