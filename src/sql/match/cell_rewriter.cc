#include "sql/match/cell_rewriter.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "sql/duckdb/expressions.h"

namespace kyanite::sql {

CellRewriter::CellRewriter(const MatchScope& scope) : scope_(scope) {
  for (const TimeGrain& grain : scope.bound.grains) {
    // Only a timestamp has so many values that a grain is likely to be in a smaller index.
    const bool base_is_as_good = scope.detail || grain.base->return_type.id() == dd::LogicalTypeId::DATE;
    if (FindDimension(*grain.value) && (!base_is_as_good || !FindDimension(*grain.base))) {
      grains_.emplace_back(grain).magnitude = [&scope, id = grain.dimension] {
        return scope.cube.Magnitude(id).value_or(std::numeric_limits<double>::infinity());
      };
    }
  }
}

std::optional<DimensionId> CellRewriter::FindDimension(const dd::Expression& value) const {
  const std::optional<DimensionId> id = scope_.bound.FindDimension(value);
  return id && scope_.withheld.dimensions.contains(*id) ? std::nullopt : id;
}

bool CellRewriter::UseDimension(ExpressionPointer& node, const dd::Expression& value) const {
  const std::optional<DimensionId> id = FindDimension(value);
  if (id) {
    node = MakeColumn(node->return_type, kDimensionTable, Position(*id));
    node->SetAlias(scope_.cube.schema[*id].name);
  }
  return id.has_value();
}

/// The two sides of a key are equal in the rows that found a match.
bool CellRewriter::UseOtherKey(ExpressionPointer& column) const {
  for (size_t join = 0; join < scope_.bound.joins.size(); ++join) {
    if (scope_.star.joins[join] != route::JoinUse::kInner && scope_.cube.unmatched_rows[join] != 0) {
      continue;
    }
    for (const auto& [foreign, primary] : scope_.bound.joins[join].keys) {
      const dd::Expression* other = column->Equals(*foreign)   ? primary.get()
                                    : column->Equals(*primary) ? foreign.get()
                                                               : nullptr;
      if (other == nullptr || !TypeOf(column->return_type).ComparesAsHeld()) {
        continue;
      }
      // Integers of two widths are equal as numbers, so the narrower always fits.
      const dd::LogicalType type = column->return_type;
      const bool same_values = other->return_type == type || IsWidening(other->return_type, type);
      if (ExpressionPointer value = other->Copy(); same_values && UseDimension(value, *other)) {
        column = dd::BoundCastExpression::AddCastToType(scope_.context, std::move(value), type);
        return true;
      }
    }
  }
  return false;
}

const ExpressionList& CellRewriter::SnapshotJoin(size_t number) {
  const auto [entry, is_new] = snapshot_joins_.try_emplace(number);
  const model::Table& table = *scope_.bound.tables[number];
  if (!is_new) {
    return entry->second;
  }
  ExpressionList equalities = CopyAll(scope_.bound.joins[number - 1].equalities);
  const size_t keys = scope_.bound.joins[number - 1].keys.size();
  for (size_t position = 0; position < equalities.size(); ++position) {
    dd::Expression* condition = equalities[position].get();
    if (As<dd::BoundConjunctionExpression>(*condition) != nullptr) {  // The end of a validity, OR it IS NULL.
      condition = condition->Cast<dd::BoundConjunctionExpression>().children.front().get();
    }
    auto& equality = condition->Cast<dd::BoundComparisonExpression>();
    bool possible = true;
    ForEachColumn(*equality.right, [&](const ColumnReference& column) {
      possible = possible && scope_.cube.CanDerive(table.name, table.columns[column.binding.column_index]);
    });
    if (possible && !Rewrite(equality.left)) {
      // The lookup's own key finds its row as well. It is NULL, and finds none, where the foreign key found none.
      equality.left = equality.right->Copy();
      ExpressionPointer* own = &equality.left;
      while (As<dd::BoundCastExpression>(**own) != nullptr) {
        own = &(*own)->Cast<dd::BoundCastExpression>().child;
      }
      possible = position < keys && As<ColumnReference>(**own) != nullptr && UseDimension(*own, **own);
    }
    if (!possible) {
      return entry->second;
    }
  }
  return entry->second = std::move(equalities);
}

bool CellRewriter::UseSnapshot(const ColumnReference& column) {
  const size_t number = column.binding.table_index;
  const model::Table& table = *scope_.bound.tables[number];
  return number != 0 && !SnapshotJoin(number).empty() &&
         scope_.cube.CanDerive(table.name, table.columns[column.binding.column_index]);
}

bool CellRewriter::RewriteLookupColumn(ExpressionPointer& column) {
  return UseDimension(column, *column) || UseSnapshot(column->Cast<ColumnReference>());
}

ExpressionPointer CellRewriter::DayThatWouldServe(ExpressionPointer& node) const {
  const dd::Expression* time = FindTimestamp(scope_.context, node);
  if (time == nullptr || As<ColumnReference>(*time) == nullptr) {
    return nullptr;
  }
  ExpressionPointer day = dd::BoundCastExpression::AddCastToType(scope_.context, time->Copy(), dd::LogicalType::DATE);
  const TimeGrain grain = *AsTimeGrain(scope_.context, {}, *day, false);
  ExpressionPointer trial = node->Copy();
  return UseTimeGrain(scope_.context, trial, {&grain, 1}) != nullptr ? std::move(day) : nullptr;
}

bool CellRewriter::Rewrite(ExpressionPointer& node, ExpressionList* missing) {
  if (UseDimension(node, *node)) {
    return true;
  }
  if (const auto* column = As<ColumnReference>(*node)) {
    const bool found =
        column->binding.table_index >= scope_.bound.tables.size() || UseOtherKey(node) || UseSnapshot(*column);
    if (!found && missing != nullptr) {
      missing->push_back(node->Copy());
    }
    return found;
  }
  if (ExpressionPointer* grain = grains_.empty() ? nullptr : UseTimeGrain(scope_.context, node, grains_)) {
    return UseDimension(*grain, **grain);
  }
  const size_t missing_before = missing != nullptr ? missing->size() : 0;
  bool found = true;
  dd::ExpressionIterator::EnumerateChildren(
      *node, [&](ExpressionPointer& child) { found = Rewrite(child, missing) && found; });
  if (ExpressionPointer day = !found && missing != nullptr && !scope_.detail ? DayThatWouldServe(node) : nullptr) {
    missing->resize(missing_before);
    missing->push_back(std::move(day));
  }
  return found;
}

ExpressionPointer CellRewriter::Rewritten(const dd::Expression& expression) {
  ExpressionPointer copy = expression.Copy();
  return Rewrite(copy) ? std::move(copy) : nullptr;
}

SplitFilter SplitByCells(CellRewriter& cells, const dd::Expression& condition) {
  ExpressionList conjuncts;
  SplitConjuncts(condition.Copy(), conjuncts);
  ExpressionList own;
  ExpressionList over_cells;
  for (ExpressionPointer& conjunct : conjuncts) {
    if (ExpressionPointer rewritten = cells.Rewritten(*conjunct)) {
      over_cells.push_back(std::move(rewritten));
    } else {
      own.push_back(std::move(conjunct));
    }
  }
  return {AllOf(std::move(own)), AllOf(std::move(over_cells))};
}

ExpressionPointer ChooseByCell(CellRewriter& cells, const dd::BoundCaseExpression& choice,
                               const std::function<ExpressionPointer(const dd::Expression&)>& part_of) {
  dd::vector<dd::BoundCaseCheck> checks;
  for (const auto& [condition, value] : choice.case_checks) {
    dd::BoundCaseCheck& check = checks.emplace_back();
    check.when_expr = cells.Rewritten(*condition);
    check.then_expr = check.when_expr ? part_of(*value) : nullptr;
    if (!check.then_expr) {
      return nullptr;
    }
  }
  ExpressionPointer otherwise = part_of(*choice.else_expr);
  if (!otherwise) {
    return nullptr;
  }
  auto parts = dd::make_uniq<dd::BoundCaseExpression>(otherwise->return_type);
  parts->case_checks = std::move(checks);
  parts->else_expr = std::move(otherwise);
  return parts;
}

}  // namespace kyanite::sql
