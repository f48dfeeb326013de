#pragma once

#include <optional>
#include <span>
#include <vector>

#include "catalog/ledger.h"
#include "sql/match/bound_schema.h"

namespace kyanite::sql {

/// The periods, ascending, in which the partition column has had values that the predicates may keep. Nothing when they
/// say nothing of it. It looks only at the column's bounds, which cover the rows that joins dropped too.
[[nodiscard]] std::optional<std::vector<model::Day>> PossiblePeriods(dd::ClientContext& context,
                                                                     const ExpressionList& predicates,
                                                                     const BoundSchema& schema,
                                                                     const catalog::Ledger& ledger);

/// Takes out the predicates that all values of the partition column in these periods pass, and says if there were any.
bool DropSettledPredicates(dd::ClientContext& context, ExpressionList& predicates, const BoundSchema& schema,
                           const catalog::Ledger& ledger, std::span<const model::Day> periods);

}  // namespace kyanite::sql
