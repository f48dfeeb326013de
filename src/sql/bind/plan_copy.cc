#include "sql/bind/plan_copy.h"

#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_any_join.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_cross_product.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>
#include <duckdb/planner/operator/logical_delim_get.hpp>
#include <duckdb/planner/operator/logical_distinct.hpp>
#include <duckdb/planner/operator/logical_dummy_scan.hpp>
#include <duckdb/planner/operator/logical_filter.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/operator/logical_materialized_cte.hpp>
#include <duckdb/planner/operator/logical_order.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>
#include <duckdb/planner/operator/logical_window.hpp>

#include <optional>
#include <utility>

#include "sql/bind/table_catalog.h"
#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;

std::optional<dd::BoundLimitNode> CopyOf(const dd::BoundLimitNode& bound) {
  if (bound.Type() == dd::LimitNodeType::CONSTANT_VALUE) {
    return dd::BoundLimitNode::ConstantValue(static_cast<int64_t>(bound.GetConstantValue()));
  }
  return bound.Type() == dd::LimitNodeType::UNSET ? std::optional(dd::BoundLimitNode()) : std::nullopt;
}

OperatorPointer CopyOf(const dd::LogicalGet& scan) {
  if (ScannedTable(scan) == nullptr) {
    return nullptr;
  }
  auto copy = dd::make_uniq<dd::LogicalGet>(scan.table_index, scan.function, scan.bind_data->Copy(),
                                            scan.returned_types, scan.names);
  copy->GetMutableColumnIds() = scan.GetColumnIds();
  return copy;
}

OperatorPointer CopyOf(const dd::LogicalComparisonJoin& join) {
  auto copy = dd::make_uniq<dd::LogicalComparisonJoin>(join.join_type, join.type);
  copy->mark_index = join.mark_index;
  copy->mark_types = join.mark_types;
  copy->duplicate_eliminated_columns = CopyAll(join.duplicate_eliminated_columns);
  copy->delim_flipped = join.delim_flipped;
  copy->convert_mark_to_semi = join.convert_mark_to_semi;
  copy->predicate = join.predicate ? join.predicate->Copy() : nullptr;
  for (const dd::JoinCondition& condition : join.conditions) {
    dd::JoinCondition& own = copy->conditions.emplace_back();
    own.left = condition.left->Copy();
    own.right = condition.right->Copy();
    own.comparison = condition.comparison;
  }
  return copy;
}

OperatorPointer CopyOf(const dd::LogicalAnyJoin& join) {
  auto copy = dd::make_uniq<dd::LogicalAnyJoin>(join.join_type);
  copy->mark_index = join.mark_index;
  copy->condition = join.condition->Copy();
  return copy;
}

OperatorPointer CopyOf(const dd::LogicalDistinct& distinct) {
  auto copy = dd::make_uniq<dd::LogicalDistinct>(CopyAll(distinct.distinct_targets), distinct.distinct_type);
  copy->order_by = distinct.order_by ? distinct.order_by->Copy() : nullptr;
  return copy;
}

OperatorPointer CopyOf(const dd::LogicalMaterializedCTE& cte) {
  auto copy = dd::make_uniq<dd::LogicalMaterializedCTE>(cte.ctename, cte.table_index, cte.column_count, nullptr,
                                                        nullptr, cte.materialize);
  copy->correlated_columns = cte.correlated_columns;
  return copy;
}

OperatorPointer CopyOf(const dd::LogicalCTERef& reference) {
  auto copy = dd::make_uniq<dd::LogicalCTERef>(reference.table_index, reference.cte_index, reference.chunk_types,
                                               reference.bound_columns, reference.is_recurring);
  copy->correlated_columns = reference.correlated_columns;
  return copy;
}

OperatorPointer CopyOf(const dd::LogicalAggregate& aggregate) {
  auto copy = dd::make_uniq<dd::LogicalAggregate>(aggregate.group_index, aggregate.aggregate_index, ExpressionList());
  copy->groupings_index = aggregate.groupings_index;
  copy->groups = CopyAll(aggregate.groups);
  copy->grouping_sets = aggregate.grouping_sets;
  copy->grouping_functions = aggregate.grouping_functions;
  return copy;
}

OperatorPointer CopyOf(const dd::LogicalOrder& order) {
  dd::vector<dd::BoundOrderByNode> keys;
  for (const dd::BoundOrderByNode& key : order.orders) {
    keys.push_back(key.Copy());
  }
  return dd::make_uniq<dd::LogicalOrder>(std::move(keys));
}

OperatorPointer CopyOf(const dd::LogicalLimit& limit) {
  std::optional<dd::BoundLimitNode> rows = CopyOf(limit.limit_val);
  std::optional<dd::BoundLimitNode> offset = CopyOf(limit.offset_val);
  return rows && offset ? dd::make_uniq<dd::LogicalLimit>(*std::move(rows), *std::move(offset)) : nullptr;
}

/// Without its `expressions` and its children.
OperatorPointer CopyOperator(const dd::LogicalOperator& node) {
  switch (node.type) {
    case Kind::LOGICAL_GET:
      return CopyOf(node.Cast<dd::LogicalGet>());
    case Kind::LOGICAL_COMPARISON_JOIN:
    case Kind::LOGICAL_DELIM_JOIN:
      return CopyOf(node.Cast<dd::LogicalComparisonJoin>());
    case Kind::LOGICAL_ANY_JOIN:
      return CopyOf(node.Cast<dd::LogicalAnyJoin>());
    case Kind::LOGICAL_DISTINCT:
      return CopyOf(node.Cast<dd::LogicalDistinct>());
    case Kind::LOGICAL_MATERIALIZED_CTE:
      return CopyOf(node.Cast<dd::LogicalMaterializedCTE>());
    case Kind::LOGICAL_CTE_REF:
      return CopyOf(node.Cast<dd::LogicalCTERef>());
    case Kind::LOGICAL_DELIM_GET:
      return dd::make_uniq<dd::LogicalDelimGet>(node.Cast<dd::LogicalDelimGet>().table_index,
                                                node.Cast<dd::LogicalDelimGet>().chunk_types);
    case Kind::LOGICAL_DUMMY_SCAN:
      return dd::make_uniq<dd::LogicalDummyScan>(node.Cast<dd::LogicalDummyScan>().table_index);
    case Kind::LOGICAL_WINDOW:
      return dd::make_uniq<dd::LogicalWindow>(node.Cast<dd::LogicalWindow>().window_index);
    case Kind::LOGICAL_AGGREGATE_AND_GROUP_BY:
      return CopyOf(node.Cast<dd::LogicalAggregate>());
    case Kind::LOGICAL_ORDER_BY:
      return CopyOf(node.Cast<dd::LogicalOrder>());
    case Kind::LOGICAL_LIMIT:
      return CopyOf(node.Cast<dd::LogicalLimit>());
    case Kind::LOGICAL_FILTER:
      return dd::make_uniq<dd::LogicalFilter>();
    case Kind::LOGICAL_PROJECTION:
      return dd::make_uniq<dd::LogicalProjection>(node.Cast<dd::LogicalProjection>().table_index, ExpressionList());
    default:
      return nullptr;
  }
}

}  // namespace

OperatorPointer CopyBoundPlan(const dd::LogicalOperator& plan) {
  dd::vector<OperatorPointer> children;
  for (const OperatorPointer& child : plan.children) {
    if (!children.emplace_back(CopyBoundPlan(*child))) {
      return nullptr;
    }
  }
  if (plan.type == Kind::LOGICAL_CROSS_PRODUCT) {
    return dd::make_uniq<dd::LogicalCrossProduct>(std::move(children[0]), std::move(children[1]));
  }
  if (plan.type == Kind::LOGICAL_UNION || plan.type == Kind::LOGICAL_EXCEPT || plan.type == Kind::LOGICAL_INTERSECT) {
    const auto& operation = plan.Cast<dd::LogicalSetOperation>();
    return dd::make_uniq<dd::LogicalSetOperation>(operation.table_index, operation.column_count, std::move(children),
                                                  plan.type, operation.setop_all, operation.allow_out_of_order);
  }
  OperatorPointer copy = plan.HasProjectionMap() ? nullptr : CopyOperator(plan);
  if (copy) {
    copy->expressions = CopyAll(plan.expressions);
    copy->children = std::move(children);
  }
  return copy;
}

}  // namespace kyanite::sql
