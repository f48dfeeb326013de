#include "sql/rewrite/grouping_sets.h"

#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include <algorithm>
#include <memory>
#include <utility>

#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

OperatorPointer ScanSet(dd::Binder& binder, const dd::LogicalAggregate& aggregate, const dd::GroupingSet& set,
                        const CubeRead& whole, std::span<const ExpressionPointer> outputs,
                        const ScanEnvironment& environment) {
  const auto read = std::make_shared<CubeRead>(whole);
  std::vector<DimensionId>& dimensions = read->plan.dimensions;
  dimensions.clear();
  read->types.clear();
  const dd::idx_t table = binder.GenerateTableIndex();
  dd::vector<ExpressionPointer> columns;
  for (const ExpressionPointer& output : outputs) {
    const size_t position = output->Cast<ColumnReference>().binding.column_index;
    if (columns.size() >= aggregate.groups.size()) {  // The measures come in their order.
      columns.push_back(MakeColumn(output->return_type, table, read->types.size()));
      read->types.push_back(whole.types[position]);
    } else if (set.contains(columns.size())) {
      const size_t own = std::ranges::find(dimensions, whole.plan.dimensions[position]) - dimensions.begin();
      if (own == dimensions.size()) {
        dimensions.push_back(whole.plan.dimensions[position]);
        read->types.push_back(whole.types[position]);
      }
      columns.push_back(MakeColumn(output->return_type, table, own));
    } else {
      columns.push_back(MakeConstant(dd::Value(output->return_type)));
    }
  }
  for (const auto& groups : aggregate.grouping_functions) {
    int64_t absent = 0;
    std::ranges::for_each(groups, [&](dd::idx_t group) { absent = (absent * 2) + (set.contains(group) ? 0 : 1); });
    columns.push_back(MakeConstant(dd::Value::BIGINT(absent)));
  }
  auto projection = dd::make_uniq<dd::LogicalProjection>(binder.GenerateTableIndex(), std::move(columns));
  projection->AddChild(MakeScan(table, SourceOf(read, environment), environment));
  return projection;
}

}  // namespace

OperatorPointer ScanEachSet(dd::Binder& binder, const dd::LogicalAggregate& aggregate, const CubeRead& whole,
                            std::span<const ExpressionPointer> outputs, const ScanEnvironment& environment) {
  dd::vector<OperatorPointer> scans;
  for (const dd::GroupingSet& set : aggregate.grouping_sets) {
    scans.push_back(ScanSet(binder, aggregate, set, whole, outputs, environment));
  }
  return dd::make_uniq<dd::LogicalSetOperation>(binder.GenerateTableIndex(),
                                                outputs.size() + aggregate.grouping_functions.size(), std::move(scans),
                                                dd::LogicalOperatorType::LOGICAL_UNION, true);
}

}  // namespace kyanite::sql
