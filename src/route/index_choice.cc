#include "route/index_choice.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"

namespace kyanite::route {

const catalog::StoredIndex* ChooseIndex(const catalog::Segment& segment, const CubeRequest& request) {
  const auto cost = [](const catalog::StoredIndex& index) {
    return std::pair(index.rows, index.shape.dimensions.size());
  };
  const catalog::StoredIndex* best = nullptr;
  for (const catalog::StoredIndex& index : segment.manifest().indexes) {
    if ((index.is_table || !request.detail) && (best == nullptr || cost(index) < cost(*best)) &&
        index.shape.Covers(request.shape)) {
      best = &index;
    }
  }
  return best;
}

std::optional<Miss> FindDroppedRows(const model::Star& star, std::span<const uint64_t> unmatched_rows,
                                    std::span<const JoinUse> joins) {
  for (size_t join = 0; join < joins.size(); ++join) {
    const model::Join& modelled = star.joins[join];
    if (modelled.type == model::JoinType::kInner && joins[join] != JoinUse::kInner && unmatched_rows[join] != 0) {
      return Miss{
          fmt::format("its inner join to {} dropped rows that this query needs ({} of them); make it `type: left`",
                      modelled.table.alias, FormatCount(unmatched_rows[join]))};
    }
  }
  return std::nullopt;
}

}  // namespace kyanite::route
