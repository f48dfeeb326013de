#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/segment.h"
#include "route/miss.h"

namespace kyanite::route {

/// How a query joins one of the model's lookups.
enum class JoinUse : uint8_t { kOmitted, kInner, kLeft };

/// What a query needs of a segment, in the ids of its schema.
struct CubeRequest {
  model::IndexShape shape;
  bool detail = false;  ///< It needs the rows themselves, not aggregates.
};

[[nodiscard]] bool CanServe(const catalog::StoredIndex& index, const CubeRequest& request);

/// The index with the fewest rows that holds all the columns that the request needs; ties go to the narrowest. Null if
/// there is none.
[[nodiscard]] const catalog::StoredIndex* ChooseIndex(const catalog::Segment& segment, const CubeRequest& request);

/// A miss if segments with these unmatched rows lack rows that a query with these joins needs. An inner join where the
/// model has a left one is the caller's to mend, with a filter.
[[nodiscard]] std::optional<Miss> FindDroppedRows(const model::Star& star, std::span<const uint64_t> unmatched_rows,
                                                  std::span<const JoinUse> joins);

}  // namespace kyanite::route
