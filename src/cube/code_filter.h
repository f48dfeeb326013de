#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cube/code_set.h"
#include "cube/code_vector.h"

namespace kyanite::cube {

/// Bit i of `selected` stands for row `first + i`, and is cleared if that row's code is not in the set. Bits from
/// `rows` on must be clear. Uses the best SIMD instructions that the processor has.
void FilterCodes(const CodeSet& set, const CodeVector& codes, size_t first, size_t rows, std::span<uint64_t> selected);

/// The plain twin of FilterCodes, which defines its result.
void FilterCodesPlainly(const CodeSet& set, const CodeVector& codes, size_t first, size_t rows,
                        std::span<uint64_t> selected);

/// Appends `first + i` to `rows` for each bit i that is set.
void AppendSelectedRows(std::span<const uint64_t> selected, uint32_t first, std::vector<uint32_t>& rows);

}  // namespace kyanite::cube
