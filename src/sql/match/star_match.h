#pragma once

#include <variant>
#include <vector>

#include "catalog/segment.h"
#include "route/index_choice.h"
#include "sql/match/bound_schema.h"
#include "sql/match/star_query.h"

namespace kyanite::sql {

/// A query whose joins and filter are found to be a model's, with its columns bound as the BoundSchema's are.
struct StarMatch {
  std::vector<route::JoinUse> joins;
  ExpressionList predicates;  ///< Besides the joins' and the model's own.
  ExpressionList outputs;
  /// Columns of lookups that the model left-joins and the query inner-joins. It keeps the rows where they are not NULL.
  ExpressionList matched_keys;
  /// The inputs that are not the model's. Their numbers follow those of its tables.
  std::vector<StarQuery::Input> extras;
};

/// Takes the query's table at position `fact` as the model's fact table.
[[nodiscard]] std::variant<StarMatch, route::Miss> MatchStar(dd::ClientContext& context, const StarQuery& query,
                                                             size_t fact, const model::Star& star,
                                                             const BoundSchema& schema);

/// Fills in `matched_keys`, for segments with these unmatched rows.
[[nodiscard]] std::optional<route::Miss> KeepMatchedRows(StarMatch& match, const model::Star& star,
                                                         const BoundSchema& schema,
                                                         std::span<const uint64_t> unmatched_rows);

}  // namespace kyanite::sql
