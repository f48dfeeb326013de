#include "route/index_choice.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"

namespace kyanite::route {

bool CanServe(const catalog::StoredIndex& index, const CubeRequest& request) {
  return (index.is_table || !request.detail) && index.shape.Covers(request.shape);
}

const catalog::StoredIndex* ChooseIndex(const catalog::Segment& segment, const CubeRequest& request) {
  const auto cost = [](const catalog::StoredIndex& index) {
    return std::pair(index.rows, index.shape.dimensions.size());
  };
  const catalog::StoredIndex* best = nullptr;
  for (const catalog::StoredIndex& index : segment.manifest().indexes) {
    if ((best == nullptr || cost(index) < cost(*best)) && CanServe(index, request)) {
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
