#pragma once

#include <cstdint>
#include <functional>

#include "model/table.h"
#include "sql/duckdb/internal.h"

// An aggregate over an outer join, a join of facts or a UNION ALL is no star. But the rows of each fact table under it
// can be grouped first by what the rest of the query reads of them, and counted. Each such group stands for its rows in
// the joins, the aggregate above weighs it by their number, and the grouping is a star that an index may answer.
namespace kyanite::sql {

struct FactJudge {
  enum class Role : uint8_t {
    kOther,
    kFactAndLookup,  ///< Its snapshot will do where its cube will not.
    kFact,
  };
  std::function<Role(const model::Table&)> role_of;
  std::function<bool(dd::LogicalOperator& aggregate)> has_route;
  std::function<void(dd::idx_t table)> on_grouping;  ///< If set, it learns of the projection above each grouping.
};

/// The greatest of the tables whose rows reach `node` one by one.
[[nodiscard]] FactJudge::Role RoleOf(const dd::LogicalOperator& node, const FactJudge& judge);

/// Whether a function or cast in it refuses some values, as a root does. Overflows aside, arithmetic takes all.
[[nodiscard]] bool RefusesSomeValues(const dd::Expression& value);

/// Puts such groupings under `root`, an aggregate or a projection, if that leaves no fact table to be read row by row.
/// Otherwise it changes nothing and returns false. `ignores_repeats` is as in RouteOptions.
bool AggregateEarly(dd::Binder& binder, dd::LogicalOperator& root, bool ignores_repeats, const FactJudge& judge);

/// Such a grouping need not be complete. Where it only merges the many cells of an index, this takes it out, which lets
/// the joins' keys reach the scan.
void SkipNeedlessGrouping(dd::LogicalOperator& projection);

}  // namespace kyanite::sql
