#include "sql/rewrite/derived_columns.h"

#include <algorithm>

#include "sql/execute/snapshot_read.h"

namespace kyanite::sql {

DerivedColumns::DerivedColumns(ColumnMatch& match, const ScanEnvironment& environment, scan::ScanPlan& plan)
    : plan_(plan) {
  std::erase_if(match.lookups, [&](const DerivedLookup& lookup) {
    const auto fits = [&](const scan::ScanGroup& group) {
      return FitsInMemory(*group.parts.front().reader->segment().lookups->FindSnapshot(lookup.table->name),
                          environment);
    };
    if (!environment.fast_paths.derivation || lookup.equalities.size() != 1 ||
        !std::ranges::all_of(plan.groups, fits)) {
      return false;
    }
    const auto& equality = lookup.equalities.front()->Cast<dd::BoundComparisonExpression>();
    const auto* foreign = As<ColumnReference>(Unwidened(*equality.left));
    const auto* key = As<ColumnReference>(Unwidened(*equality.right));
    if (foreign == nullptr || key == nullptr || key->binding.table_index != lookup.number ||
        (foreign->binding.table_index != kDimensionTable && !links_.contains(foreign->binding.table_index))) {
      return false;
    }
    const ValueType type = TypeOf(key->return_type);
    return type.ComparesAsHeld() && TypeOf(foreign->return_type).storage() == type.storage() &&
           links_.emplace(lookup.number, Link{lookup.table, foreign->binding, key->binding.column_index}).second;
  });
}

DimensionId DerivedColumns::FindSteps(dd::ColumnBinding column, const catalog::Lookups& lookups,
                                      std::vector<scan::LookupStep>& steps) const {
  if (column.table_index == kDimensionTable) {
    return IdAt<DimensionId>(column.column_index);
  }
  const auto& [table, foreign, key] = links_.at(column.table_index);
  const DimensionId host = FindSteps(foreign, lookups, steps);
  const catalog::StoredSnapshot* snapshot = lookups.FindSnapshot(table->name);
  steps.push_back(
      {snapshot, *snapshot->Find(table->columns[key]), *snapshot->Find(table->columns[column.column_index])});
  return host;
}

DimensionId DerivedColumns::Add(dd::ColumnBinding column) {
  const auto [entry, is_new] =
      ids_.try_emplace({column.table_index, column.column_index},
                       IdAt<DimensionId>(plan_.schema().dimensions.size() + plan_.derived.size()));
  if (!is_new) {
    return entry->second;
  }
  dd::ColumnBinding host = column;
  while (host.table_index != kDimensionTable) {
    host = links_.at(host.table_index).foreign;
  }
  plan_.derived.push_back({IdAt<DimensionId>(host.column_index),
                           links_.at(column.table_index).table->columns[column.column_index].type, column.table_index});
  for (scan::ScanGroup& group : plan_.groups) {
    const scan::ReaderPointer& reader = group.parts.front().reader;
    std::vector<scan::LookupStep> steps;
    const DimensionId stored = FindSteps(column, *reader->segment().lookups, steps);
    group.derived.push_back(scan::Derive(reader, stored, steps));
  }
  return entry->second;
}

void DerivedColumns::Rewrite(ExpressionPointer& expression) {
  Rebind(expression, [this](const ColumnReference& column) {
    return links_.contains(column.binding.table_index)
               ? dd::ColumnBinding(kDimensionTable, Position(Add(column.binding)))
               : column.binding;
  });
}

}  // namespace kyanite::sql
