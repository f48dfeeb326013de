#include "sql/workload_columns.h"

#include <algorithm>

#include "sql/duckdb/expression_parts.h"
#include "sql/match/measure_match.h"

namespace kyanite::sql {
namespace {

const std::string& NameOf(const MatchScope& scope, dd::ColumnBinding column) {
  return scope.bound.tables[column.table_index]->columns[column.column_index].name;
}

/// Named after its last column.
model::NamedSql Computed(const MatchScope& scope, const dd::Expression& value, const std::string& suffix) {
  std::string name;
  const std::string sql = PrintWith(value, [&](dd::ColumnBinding column) {
    name = NameOf(scope, column);
    return SqlName(scope.cube.schema.star.table(column.table_index).alias) + "." + SqlName(name);
  });
  return {name + "_" + suffix, {sql}};
}

/// The columns that the model lacks for an expression over its tables alone. None for any other.
ExpressionList MissingFrom(const MatchScope& scope, const dd::Expression& value) {
  bool is_own = !ChangesOverTime(value);
  ForEachColumn(value, [&](const ColumnReference& column) {
    is_own = is_own && column.binding.table_index < scope.bound.tables.size();
  });
  ExpressionList missing;
  if (ExpressionPointer copy = value.Copy(); is_own) {
    CellRewriter(scope).Rewrite(copy, &missing);
  }
  return missing;
}

bool IsFine(const ExpressionPointer& column) {
  const TypeKind kind = TypeOf(column->return_type).kind;
  return kind == TypeKind::kTimestamp || kind == TypeKind::kInstant || kind == TypeKind::kTime ||
         kind == TypeKind::kFloat || kind == TypeKind::kDecimal;
}

void SuggestConditions(const MatchScope& scope, const dd::Expression& condition, AggregationNeeds& found) {
  if (const auto* conjunction = As<dd::BoundConjunctionExpression>(condition)) {
    std::ranges::for_each(conjunction->children, [&](const auto& part) { SuggestConditions(scope, *part, found); });
    return;
  }
  const ExpressionList missing = MissingFrom(scope, condition);
  const auto* comparison = As<dd::BoundComparisonExpression>(condition);
  const auto* column = missing.size() == 1 ? As<ColumnReference>(*missing.front()) : nullptr;
  const auto is_call = [](const dd::Expression& part) { return As<dd::BoundFunctionExpression>(part) != nullptr; };
  if (comparison != nullptr && !missing.empty() && As<ColumnReference>(Unwidened(*comparison->left)) != nullptr &&
      As<ColumnReference>(Unwidened(*comparison->right)) != nullptr) {
    const auto name_of = [&scope](const ExpressionPointer& side) {
      return NameOf(scope, Unwidened(*side).Cast<ColumnReference>().binding);
    };
    const ExpressionPointer flipped = MakeComparison(dd::FlipComparisonExpression(condition.GetExpressionType()),
                                                     comparison->right->Copy(), comparison->left->Copy());
    const auto& ordered = name_of(comparison->left) <= name_of(comparison->right)
                              ? *comparison
                              : flipped->Cast<dd::BoundComparisonExpression>();
    found.coarser_groups.push_back(
        {name_of(ordered.left) + "_vs_" + name_of(ordered.right), Computed(scope, ordered, "").sql});
  } else if (column != nullptr && column->binding.table_index == 0 &&
             column->return_type.id() == dd::LogicalTypeId::VARCHAR && AnyPart(condition, is_call)) {
    found.patterns.emplace_back(NameOf(scope, column->binding), Computed(scope, condition, "matches"));
  }
}

/// A condition inside an aggregate, such as `shipped - ordered > 30`, has two values where its columns have many.
void SuggestTests(const MatchScope& scope, const dd::Expression& part, AggregationNeeds& found) {
  const auto* comparison = As<dd::BoundComparisonExpression>(part);
  if (comparison != nullptr && comparison->right->IsFoldable() && MissingFrom(scope, part).size() > 1) {
    found.coarser_groups.push_back(Computed(scope, part, "test"));
  } else {
    dd::ExpressionIterator::EnumerateChildren(part,
                                              [&](const dd::Expression& child) { SuggestTests(scope, child, found); });
  }
}

/// Whether the expression needs no more of the grain's base than the grain.
bool MakesDoWith(dd::ClientContext& context, const dd::Expression& value, const TimeGrain& grain) {
  if (value.Equals(*grain.base)) {
    return false;
  }
  if (ExpressionPointer copy = value.Copy(); UseTimeGrain(context, copy, {&grain, 1}) != nullptr) {
    return true;
  }
  bool does = true;
  dd::ExpressionIterator::EnumerateChildren(
      value, [&](const dd::Expression& part) { does = does && MakesDoWith(context, part, grain); });
  return does;
}

}  // namespace

std::string PrintWith(const dd::Expression& expression, const std::function<std::string(dd::ColumnBinding)>& name_of) {
  ExpressionPointer copy = expression.Copy();
  dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
      copy, [&name_of](ColumnReference& column, ExpressionPointer&) { column.SetAlias(name_of(column.binding)); });
  return copy->ToString();
}

void SuggestComputedColumns(const MatchScope& scope, AggregationNeeds& found) {
  for (const ExpressionPointer& output : scope.star.outputs) {
    if (output->IsAggregate()) {
      SuggestTests(scope, *output, found);
    } else if (As<ColumnReference>(*output) == nullptr && std::ranges::any_of(MissingFrom(scope, *output), IsFine)) {
      const auto* call = As<dd::BoundFunctionExpression>(*output);
      found.coarser_groups.push_back(
          Computed(scope, *output, call != nullptr && !call->is_operator ? call->function.name : "group"));
    }
  }
  for (const ExpressionPointer& predicate : scope.star.predicates) {
    SuggestConditions(scope, *predicate, found);
  }
  for (const ExpressionPointer& key : scope.star.matched_keys) {
    found.coarser_groups.push_back(Computed(scope, *MakeIsNotNull(key->Copy()), "found"));
  }
}

void SuggestGrains(const MatchScope& scope, AggregationNeeds& found) {
  for (const DimensionId id : found.needs.shape.dimensions) {
    const dd::Expression& date = *scope.bound.dimensions[Position(id)];
    if (As<ColumnReference>(date) == nullptr || date.return_type.id() != dd::LogicalTypeId::DATE) {
      continue;
    }
    for (const char* unit : {"year", "month"}) {
      const ExpressionPointer start = MakeCall(scope.context, "date_trunc", MakeConstant(dd::Value(unit)), date.Copy());
      const std::optional<TimeGrain> grain = AsTimeGrain(scope.context, id, *start, false);
      const auto all_do = [&](const ExpressionList& values) {
        return std::ranges::all_of(values,
                                   [&](const auto& value) { return MakesDoWith(scope.context, *value, *grain); });
      };
      const auto is_read = [&date](const ExpressionPointer& value) {
        return AnyPart(*value, [&date](const dd::Expression& part) { return part.Equals(date); });
      };
      if (grain && all_do(scope.star.predicates) && all_do(scope.star.outputs) &&
          std::ranges::all_of(scope.star.extras, all_do, &StarQuery::Input::conditions) &&
          (std::ranges::any_of(scope.star.predicates, is_read) || std::ranges::any_of(scope.star.outputs, is_read))) {
        model::NamedSql column = Computed(scope, date, unit);
        column.sql.text = fmt::format("CAST(date_trunc('{}', {}) AS DATE)", unit, column.sql.text);
        found.grains.emplace(id, std::move(column));
        break;
      }
    }
  }
}

}  // namespace kyanite::sql
