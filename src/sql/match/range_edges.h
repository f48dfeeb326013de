#pragma once

#include <optional>
#include <string>

#include "sql/match/bound_schema.h"

namespace kyanite::sql {

/// A range of times that starts or ends inside buckets of a grain. The cube has the buckets between those.
struct RangeEdges {
  ExpressionList predicates;  ///< The query's, with the range widened to whole buckets.
  ExpressionList in_edges;    ///< Those, and one that keeps only the cut buckets.
  ExpressionPointer inside;   ///< Over the grain's dimension: it keeps all other buckets.
  std::string sql;            ///< Keeps the fact rows of the cut buckets that lie in the range.
};

/// Nothing unless some predicate cuts a bucket, of a grain of one of the fact table's timestamps.
[[nodiscard]] std::optional<RangeEdges> FindRangeEdges(dd::ClientContext& context, const ExpressionList& predicates,
                                                       const model::CubeSchema& schema, const BoundSchema& bound,
                                                       const TimeGrain& grain);

/// The predicates with their ranges moved to the edges of buckets, if that passes no time that is a multiple of `step`
/// microseconds. So `<= '23:59:59'` keeps whole days where all times are whole seconds.
[[nodiscard]] std::optional<ExpressionList> RoundToBuckets(dd::ClientContext& context, const ExpressionList& predicates,
                                                           const TimeGrain& grain, int64_t step);

}  // namespace kyanite::sql
