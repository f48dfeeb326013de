#include "sql/rewrite/plan_analysis.h"

#include <duckdb/function/aggregate/distributive_functions.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_any_join.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_cross_product.hpp>
#include <duckdb/planner/operator/logical_distinct.hpp>
#include <duckdb/planner/operator/logical_filter.hpp>
#include <duckdb/planner/operator/logical_limit.hpp>
#include <duckdb/planner/operator/logical_order.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "model/measure_functions.h"
#include "sql/bind/table_catalog.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;

template <typename Visitor>
void ForEachExpression(dd::LogicalOperator& node, Visitor visit) {
  dd::LogicalOperatorVisitor::EnumerateExpressions(node,
                                                   [&visit](ExpressionPointer* expression) { visit(*expression); });
}

bool HasVolatile(dd::LogicalOperator& node) {
  bool found = false;
  ForEachExpression(node, [&found](const ExpressionPointer& expression) { found = found || IsVolatile(*expression); });
  return found;
}

bool IsJoin(const dd::LogicalOperator& node) {
  return node.type == Kind::LOGICAL_COMPARISON_JOIN || node.type == Kind::LOGICAL_ANY_JOIN ||
         node.type == Kind::LOGICAL_DELIM_JOIN;
}

bool TestsForMatches(const dd::LogicalOperator& node) {
  const dd::JoinType type = IsJoin(node) ? node.Cast<dd::LogicalJoin>().join_type : dd::JoinType::INVALID;
  return type == dd::JoinType::SEMI || type == dd::JoinType::ANTI || type == dd::JoinType::MARK;
}

bool KeepsOneRow(const dd::LogicalOperator& node) {
  if (node.type != Kind::LOGICAL_LIMIT) {
    return false;
  }
  const auto& limit = node.Cast<dd::LogicalLimit>();
  return limit.limit_val.Type() == dd::LimitNodeType::CONSTANT_VALUE && limit.limit_val.GetConstantValue() == 1 &&
         limit.offset_val.Type() == dd::LimitNodeType::UNSET;
}

/// How an uncorrelated EXISTS is planned: count(*) over LIMIT 1.
bool CountsOneRow(const dd::LogicalOperator& node) {
  if (node.type != Kind::LOGICAL_AGGREGATE_AND_GROUP_BY || !KeepsOneRow(*node.children[0]) ||
      node.expressions.size() != 1) {
    return false;
  }
  const auto& call = node.expressions[0]->Cast<dd::BoundAggregateExpression>();
  return node.Cast<dd::LogicalAggregate>().groups.empty() && call.children.empty() && !call.filter;
}

class RowsCopier {
 public:
  explicit RowsCopier(dd::Binder& binder) : binder_(binder) {}

  OperatorPointer Copy(const dd::LogicalOperator& node) {
    dd::vector<OperatorPointer> children(node.children.size());
    std::ranges::transform(node.children, children.begin(),
                           [this](const OperatorPointer& child) { return Copy(*child); });
    if (node.type == Kind::LOGICAL_CROSS_PRODUCT) {
      return dd::make_uniq<dd::LogicalCrossProduct>(std::move(children[0]), std::move(children[1]));
    }
    OperatorPointer copy = CopyAlone(node);
    copy->children = std::move(children);
    for (const ExpressionPointer& expression : node.expressions) {
      copy->expressions.push_back(expression->Copy());
    }
    ForEachExpression(*copy, [this](ExpressionPointer& expression) {
      Rebind(expression, [this](const ColumnReference& column) {
        return dd::ColumnBinding(numbers_.at(column.binding.table_index), column.binding.column_index);
      });
    });
    return copy;
  }

 private:
  dd::idx_t Renumber(dd::idx_t table) { return numbers_[table] = binder_.GenerateTableIndex(); }

  OperatorPointer CopyAlone(const dd::LogicalOperator& node) {
    if (node.type == Kind::LOGICAL_GET) {
      const auto& scan = node.Cast<dd::LogicalGet>();
      auto copy = dd::make_uniq<dd::LogicalGet>(Renumber(scan.table_index), scan.function, scan.bind_data->Copy(),
                                                scan.returned_types, scan.names);
      copy->GetMutableColumnIds() = scan.GetColumnIds();
      return copy;
    }
    if (node.type == Kind::LOGICAL_PROJECTION) {
      return dd::make_uniq<dd::LogicalProjection>(Renumber(node.Cast<dd::LogicalProjection>().table_index),
                                                  dd::vector<ExpressionPointer>());
    }
    if (node.type == Kind::LOGICAL_FILTER) {
      return dd::make_uniq<dd::LogicalFilter>();
    }
    if (node.type == Kind::LOGICAL_ANY_JOIN) {
      auto copy = dd::make_uniq<dd::LogicalAnyJoin>(node.Cast<dd::LogicalJoin>().join_type);
      copy->condition = node.Cast<dd::LogicalAnyJoin>().condition->Copy();
      return copy;
    }
    const auto& join = node.Cast<dd::LogicalComparisonJoin>();
    auto copy = dd::make_uniq<dd::LogicalComparisonJoin>(join.join_type);
    for (const auto& [left, right, comparison] : join.conditions) {
      dd::JoinCondition& condition = copy->conditions.emplace_back();
      condition.left = left->Copy();
      condition.right = right->Copy();
      condition.comparison = comparison;
    }
    copy->predicate = join.predicate ? join.predicate->Copy() : nullptr;
    return copy;
  }

  dd::Binder& binder_;
  std::map<dd::idx_t, dd::idx_t> numbers_;
};

/// `read` has the columns that the operators above refer to. With `all_read` they also take the rest, by position.
void BlankUnread(dd::ClientContext& context, dd::LogicalOperator& node, bool all_read, dd::column_binding_set_t& read) {
  const bool projects = node.type == Kind::LOGICAL_PROJECTION;
  const bool aggregates = node.type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY;
  for (size_t column = 0; !all_read && (projects || aggregates) && column < node.expressions.size(); ++column) {
    ExpressionPointer& output = node.expressions[column];
    if (projects && !read.contains({node.Cast<dd::LogicalProjection>().table_index, column})) {
      output = MakeConstant(dd::Value(output->return_type));
    } else if (aggregates && !read.contains({node.Cast<dd::LogicalAggregate>().aggregate_index, column})) {
      output = dd::FunctionBinder(context).BindAggregateFunction(dd::CountStarFun::GetFunction(), {});
    }
  }
  ForEachExpression(node, [&read](const ExpressionPointer& expression) {
    ForEachColumn(*expression, [&read](const ColumnReference& column) { read.insert(column.binding); });
  });
  const bool passes_on = IsJoin(node) || node.type == Kind::LOGICAL_CROSS_PRODUCT ||
                         node.type == Kind::LOGICAL_FILTER || node.type == Kind::LOGICAL_ORDER_BY ||
                         node.type == Kind::LOGICAL_LIMIT || node.type == Kind::LOGICAL_WINDOW;
  for (size_t child = 0; child < node.children.size(); ++child) {
    const bool by_name = projects || aggregates || (passes_on && !all_read) || (child == 1 && TestsForMatches(node));
    BlankUnread(context, *node.children[child], !by_name, read);
  }
}

/// Where equal values can look different, the one that is kept depends on the order of the rows.
bool EqualMeansSame(const dd::LogicalType& type) {
  return type.id() != dd::LogicalTypeId::INTERVAL && dd::StringType::GetCollation(type).empty();
}

void DropSorts(OperatorPointer& node) {
  while (node->type == Kind::LOGICAL_ORDER_BY && node->Cast<dd::LogicalOrder>().projection_map.empty()) {
    node = std::move(node->children[0]);
  }
  const bool keeps_rows = node->type == Kind::LOGICAL_PROJECTION || node->type == Kind::LOGICAL_FILTER ||
                          node->type == Kind::LOGICAL_CROSS_PRODUCT || node->type == Kind::LOGICAL_COMPARISON_JOIN;
  if (keeps_rows && !HasVolatile(*node)) {
    std::ranges::for_each(node->children, DropSorts);
  }
}

}  // namespace

size_t CopySize(dd::LogicalOperator& node) {
  constexpr size_t kUncopyable = 1 << 20;
  const bool is_plain_join = IsJoin(node) && node.type != Kind::LOGICAL_DELIM_JOIN && !TestsForMatches(node);
  const bool is_table = node.type == Kind::LOGICAL_GET && ScannedTable(node.Cast<dd::LogicalGet>()) != nullptr;
  const bool can_copy = is_table || is_plain_join || node.type == Kind::LOGICAL_PROJECTION ||
                        node.type == Kind::LOGICAL_FILTER || node.type == Kind::LOGICAL_CROSS_PRODUCT;
  size_t size = can_copy && !HasVolatile(node) ? 1 : kUncopyable;
  for (size_t child = 0; child < node.children.size() && size < kUncopyable; ++child) {
    size += CopySize(*node.children[child]);
  }
  return size;
}

OperatorPointer CopyRows(dd::Binder& binder, const dd::LogicalOperator& node) {
  return RowsCopier(binder).Copy(node);
}

bool IgnoresRepeatsOf(dd::LogicalOperator& node, size_t child, bool ignores_own) {
  switch (node.type) {
    case Kind::LOGICAL_DISTINCT: {
      const auto& targets = node.Cast<dd::LogicalDistinct>().distinct_targets;
      std::set<dd::idx_t> columns;
      for (const ExpressionPointer& target : targets) {
        if (const auto* column = As<ColumnReference>(*target);
            column != nullptr && EqualMeansSame(column->return_type)) {
          columns.insert(column->binding.column_index);
        }
      }
      return columns.size() == node.children[0]->GetColumnBindings().size();
    }
    case Kind::LOGICAL_UNION:
    case Kind::LOGICAL_EXCEPT:
    case Kind::LOGICAL_INTERSECT:
      if (node.Cast<dd::LogicalSetOperation>().setop_all) {
        return ignores_own && node.type == Kind::LOGICAL_UNION;
      }
      node.children[child]->ResolveOperatorTypes();
      return std::ranges::all_of(node.children[child]->types, EqualMeansSame);
    case Kind::LOGICAL_AGGREGATE_AND_GROUP_BY:
      return CountsOneRow(node) || (!HasVolatile(node) && std::ranges::all_of(node.expressions, [](const auto& call) {
               return IgnoresRepeats(call->template Cast<dd::BoundAggregateExpression>());
             }));
    case Kind::LOGICAL_LIMIT:
      return ignores_own && KeepsOneRow(node);
    case Kind::LOGICAL_MATERIALIZED_CTE:
      return ignores_own && child == 1;
    case Kind::LOGICAL_PROJECTION:
    case Kind::LOGICAL_FILTER:
    case Kind::LOGICAL_ORDER_BY:
    case Kind::LOGICAL_CROSS_PRODUCT:
      return ignores_own && !HasVolatile(node);
    default:
      // A scalar subquery fails if it has two rows, even equal ones.
      return IsJoin(node) && !HasVolatile(node) &&
             (child == 0 ? ignores_own
                         : TestsForMatches(node) ||
                               (ignores_own && node.Cast<dd::LogicalJoin>().join_type != dd::JoinType::SINGLE));
  }
}

void BlankUnusedOutputs(dd::ClientContext& context, dd::LogicalOperator& plan) {
  dd::column_binding_set_t read;
  BlankUnread(context, plan, true, read);
}

std::set<size_t> ColumnsRead(dd::LogicalOperator& plan, const dd::LogicalGet& scan) {
  std::set<size_t> columns;
  const auto add = [&](size_t position) { columns.insert(scan.GetColumnIds()[position].GetPrimaryIndex()); };
  ForEachExpression(plan, [&](const ExpressionPointer& expression) {
    ForEachColumn(*expression, [&](const ColumnReference& column) {
      if (column.binding.table_index == scan.table_index) {
        add(column.binding.column_index);
      }
    });
  });
  for (const OperatorPointer& child : plan.children) {
    columns.merge(ColumnsRead(*child, scan));
  }
  return columns;
}

OperatorPointer ProjectColumnsRead(dd::Binder& binder, dd::LogicalOperator& plan, const dd::LogicalGet& scan) {
  const std::set<size_t> read = ColumnsRead(plan, scan);
  OperatorPointer copy = CopyRows(binder, scan);
  dd::vector<ExpressionPointer> columns;
  for (const dd::ColumnIndex& id : scan.GetColumnIds()) {
    const dd::LogicalType& type = scan.GetColumnType(id);
    columns.push_back(read.contains(id.GetPrimaryIndex())
                          ? MakeColumn(type, copy->Cast<dd::LogicalGet>().table_index, columns.size())
                          : MakeConstant(dd::Value(type)));
  }
  if (columns.empty()) {
    columns.push_back(MakeConstant(dd::Value::BOOLEAN(true)));
  }
  auto projection = dd::make_uniq<dd::LogicalProjection>(scan.table_index, std::move(columns));
  projection->AddChild(std::move(copy));
  return projection;
}

void DropNeedlessSorts(dd::LogicalOperator& plan) {
  const auto ignores_order = [](const ExpressionPointer& expression) {
    const auto& call = expression->Cast<dd::BoundAggregateExpression>();
    return measure::FindMeasureFunction(call.function.name) != nullptr;
  };
  if (plan.type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY && !HasVolatile(plan) &&
      std::ranges::all_of(plan.expressions, ignores_order)) {
    DropSorts(plan.children[0]);
  }
  std::ranges::for_each(plan.children, [](const OperatorPointer& child) { DropNeedlessSorts(*child); });
}

std::optional<Ranking> FindRanking(const dd::LogicalOperator& node) {
  if (node.type != Kind::LOGICAL_LIMIT || node.children[0]->type != Kind::LOGICAL_ORDER_BY) {
    return std::nullopt;
  }
  const auto& limit = node.Cast<dd::LogicalLimit>();
  const bool has_offset = limit.offset_val.Type() != dd::LimitNodeType::UNSET;
  const dd::BoundOrderByNode& order = node.children[0]->Cast<dd::LogicalOrder>().orders.front();
  if (limit.limit_val.Type() != dd::LimitNodeType::CONSTANT_VALUE ||
      (has_offset && limit.offset_val.Type() != dd::LimitNodeType::CONSTANT_VALUE) ||
      order.type != dd::OrderType::DESCENDING || order.null_order != dd::OrderByNullType::NULLS_LAST) {
    return std::nullopt;
  }
  const dd::Expression* key = order.expression.get();
  const dd::LogicalOperator* below = node.children[0]->children[0].get();
  for (; below->type == Kind::LOGICAL_PROJECTION && As<ColumnReference>(*key) != nullptr;
       below = below->children[0].get()) {
    key = below->expressions[key->Cast<ColumnReference>().binding.column_index].get();
    // Kylin's dialect gives sums as BIGINT.
    if (const auto* cast = As<dd::BoundCastExpression>(*key);
        cast != nullptr && !cast->try_cast && cast->child->return_type.IsIntegral() && cast->return_type.IsIntegral()) {
      key = cast->child.get();
    }
  }
  const auto* column = As<ColumnReference>(*key);
  if (below->type != Kind::LOGICAL_AGGREGATE_AND_GROUP_BY || below->expressions.size() != 1 || column == nullptr ||
      column->binding.table_index != below->Cast<dd::LogicalAggregate>().aggregate_index) {
    return std::nullopt;
  }
  return Ranking{below, limit.limit_val.GetConstantValue() + (has_offset ? limit.offset_val.GetConstantValue() : 0)};
}

}  // namespace kyanite::sql
