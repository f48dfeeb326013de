#pragma once

#include <variant>
#include <vector>

#include "model/table.h"
#include "route/miss.h"
#include "sql/duckdb/expressions.h"

namespace kyanite::sql {

/// The scans, joins, filters and projections under an operator, flattened: its inputs are joined in order, and then
/// filtered. In its expressions a column's binding is (position in `inputs`, position in that input's columns).
struct StarQuery {
  /// How an input is joined to those before it.
  enum class Link : uint8_t {
    kCross,
    kLeft,      ///< `conditions` are the conjuncts of ON. No predicate plainly drops the rows without a match.
    kSubquery,  ///< `place` holds the join itself, and `conditions` are its expressions, in DuckDB's order.
  };

  struct Input {
    const model::Table* table = nullptr;  ///< Null when the rows come from any other operator.
    OperatorPointer* place = nullptr;
    Link link = Link::kCross;
    ExpressionList conditions;
    size_t correlated_columns = 0;           ///< So many of the first conditions must stay plain columns.
    dd::vector<dd::ColumnBinding> bindings;  ///< Of its columns in the plan, unless it is a table.

    [[nodiscard]] dd::ColumnBinding BindingOf(size_t column) const;
    [[nodiscard]] Input With(ExpressionList other_conditions) const {
      return {table, place, link, std::move(other_conditions), correlated_columns, bindings};
    }
  };

  std::vector<Input> inputs;
  ExpressionList predicates;  ///< The conjuncts of WHERE and of inner joins.
  ExpressionList outputs;     ///< The operator's own: an aggregate's groups, then its aggregates.
};

/// `root` is an aggregate or a projection, and is not changed. It is a miss unless some input is a table. The miss has
/// no reason if `root` reads groups, whose own miss says more.
[[nodiscard]] std::variant<StarQuery, route::Miss> FlattenStar(dd::ClientContext& context, dd::LogicalOperator& root);

}  // namespace kyanite::sql
