#include "sql/match/bound_schema.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sql/duckdb/extensions.h"
#include "sql/match/implication.h"

namespace kyanite::sql {
namespace {

/// An expression to bind, where its result goes, and the type that it had at the build, if that is recorded.
struct Wanted {
  std::string sql;
  ExpressionPointer* bound;
  const ValueType* type;
};

std::string SelectSql(const model::Star& star, const std::vector<Wanted>& wanted) {
  std::string sql = "SELECT true";
  for (size_t column = 0; column < wanted.size(); ++column) {
    sql += fmt::format(", {} AS c{}", wanted[column].sql, column);
  }
  for (size_t number = 0; number < star.table_count(); ++number) {
    const auto& [name, alias] = star.table(number);
    const size_t dot = name.find('.');
    sql += fmt::format("{} {}.{}.{} AS {}", number == 0 ? " FROM" : ",", kCatalogName,
                       QuoteName(dot == std::string::npos ? DEFAULT_SCHEMA : name.substr(0, dot)),
                       QuoteName(name.substr(dot + 1)), QuoteName(alias));
  }
  return sql;
}

void IndexDimensions(BoundSchema& bound, const model::Star& star, dd::ClientContext& context) {
  for (size_t dimension = 0; dimension < bound.dimensions.size(); ++dimension) {
    if (!bound.dimensions[dimension]->IsFoldable()) {
      bound.dimension_ids.emplace(*bound.dimensions[dimension], IdAt<DimensionId>(dimension));
      if (const auto grain = AsTimeGrain(context, IdAt<DimensionId>(dimension), *bound.dimensions[dimension],
                                         star.time_zone == "UTC")) {
        bound.grains.push_back(*grain);
      }
    }
  }
  for (size_t dimension = 0; dimension < bound.dimensions.size(); ++dimension) {
    if (ExpressionPointer whole = bound.SpellOut(*bound.dimensions[dimension]); whole && !whole->IsFoldable()) {
      const auto id = IdAt<DimensionId>(dimension);
      bound.dimension_ids.emplace(*bound.spelled_out.emplace_back(std::move(whole)), id);
      if (const auto grain = AsTimeGrain(context, id, *bound.spelled_out.back(), star.time_zone == "UTC")) {
        bound.grains.push_back(*grain);
      }
    }
  }
  std::ranges::stable_sort(bound.grains, std::greater(), &TimeGrain::unit);
}

}  // namespace

std::variant<BoundSchema, route::Miss> BindSchema(const model::CubeSchema& schema, const model::Table& fact,
                                                  dd::ClientContext& context) {
  const model::Star& star = schema.star;
  BoundSchema bound;
  std::vector<Wanted> wanted;
  std::vector<StarColumn> read;
  const auto want = [&](const Expression& expression, ExpressionPointer& target) {
    wanted.push_back({expression.sql, &target, &expression.type});
    read.insert(read.end(), expression.columns.begin(), expression.columns.end());
  };
  ExpressionPointer filter;
  if (star.filter) {
    want(*star.filter, filter);
  }
  if (star.partition) {
    want(star.partition->value, bound.partition);
  }
  bound.joins.resize(star.joins.size());
  for (size_t join = 0; join < star.joins.size(); ++join) {
    const std::vector<model::JoinKey>& keys = star.joins[join].keys;
    const std::optional<model::Validity>& validity = star.joins[join].validity;
    bound.joins[join].equalities.resize(keys.size() + (validity ? 2 : 0));
    for (size_t end = 0; validity && end < 2; ++end) {
      wanted.push_back({validity->Conditions()[end], &bound.joins[join].equalities[keys.size() + end], nullptr});
    }
    bound.joins[join].keys.resize(keys.size());
    for (size_t key = 0; key < keys.size(); ++key) {
      wanted.push_back({fmt::format("({}) = ({})", keys[key].foreign.sql, keys[key].primary.sql),
                        &bound.joins[join].equalities[key], nullptr});
      wanted.push_back({keys[key].foreign.sql, &bound.joins[join].keys[key].foreign, nullptr});
      read.insert(read.end(), keys[key].foreign.columns.begin(), keys[key].foreign.columns.end());
      want(keys[key].primary, bound.joins[join].keys[key].primary);
    }
  }
  bound.dimensions.resize(schema.dimensions.size());
  for (size_t dimension = 0; dimension < schema.dimensions.size(); ++dimension) {
    want(schema.dimensions[dimension].value, bound.dimensions[dimension]);
  }
  bound.states.resize(schema.states.size());
  for (size_t state = 1; state < schema.states.size(); ++state) {
    want(schema.states[state].argument, bound.states[state].argument);
    if (schema.states[state].filter) {
      want(*schema.states[state].filter, bound.states[state].filter);
    }
    bound.states[state].partners.resize(schema.states[state].partners.size());
    for (size_t partner = 0; partner < schema.states[state].partners.size(); ++partner) {
      want(schema.states[state].partners[partner], bound.states[state].partners[partner]);
    }
  }
  for (size_t column = 0; column < fact.columns.size(); ++column) {
    if (const model::TableColumn& own = fact.columns[column]; !own.sql.empty()) {
      wanted.push_back({own.sql, &bound.computed[column], nullptr});
    }
  }

  route::Miss changed{kColumnsChanged};
  std::variant<StarQuery, route::Miss> flattened;
  try {
    const OperatorPointer plan = BindSql(context, SelectSql(star, wanted)).plan;
    context.RunFunctionInTransaction([&] { flattened = FlattenStar(context, *plan); });
  } catch (const dd::Exception&) {
    return changed;
  }
  if (const auto* miss = std::get_if<route::Miss>(&flattened)) {
    return *miss;
  }
  auto& query = std::get<StarQuery>(flattened);
  for (size_t column = 0; column < wanted.size(); ++column) {
    ExpressionPointer& expression = *wanted[column].bound = std::move(query.outputs[column + 1]);
    const dd::LogicalType& type = expression->return_type;
    if (wanted[column].type != nullptr && type.id() != dd::LogicalTypeId::SQLNULL &&
        wanted[column].type->name != type.ToString()) {
      return changed;
    }
  }
  for (const StarQuery::Input& input : query.inputs) {
    bound.tables.push_back(input.table);
  }
  const auto has_same_type = [&bound](const StarColumn& built) {
    const std::vector<model::TableColumn>& columns = bound.tables[built.table]->columns;
    const auto found = std::ranges::find(columns, built.name, &model::TableColumn::name);
    return found != columns.end() && found->Signature() == built.type;
  };
  bound.is_retyped = !std::ranges::all_of(read, has_same_type);
  if (filter) {
    SplitConjuncts(std::move(filter), bound.filter);
  }
  context.RunFunctionInTransaction(
      [&] { IndexDimensions(bound, star, context); });  // Copying a call may bind it again.
  return bound;
}

std::optional<DimensionId> BoundSchema::FindDimension(const dd::Expression& value) const {
  const auto found = dimension_ids.find(const_cast<dd::Expression&>(value));  // DuckDB's map only reads it.
  if (found != dimension_ids.end()) {
    return found->second;
  }
  if (const auto* comparison = As<dd::BoundComparisonExpression>(value);
      comparison != nullptr && !comparison->right->IsFoldable()) {
    const auto same =
        std::ranges::find_if(dimensions, [&value](const auto& one) { return SameCondition(*one, value); });
    return same != dimensions.end() ? std::optional(IdAt<DimensionId>(same - dimensions.begin())) : std::nullopt;
  }
  const ExpressionPointer whole = As<ColumnReference>(value) != nullptr ? SpellOut(value) : nullptr;
  return whole ? FindDimension(*whole) : std::nullopt;
}

ExpressionPointer BoundSchema::SpellOut(const dd::Expression& value) const {
  ExpressionPointer whole = computed.empty() ? nullptr : value.Copy();
  bool changed = false;
  if (whole) {
    dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
        whole, [&](const ColumnReference& column, ExpressionPointer& node) {
          if (const auto found = computed.find(column.binding.column_index);
              column.binding.table_index == 0 && found != computed.end() &&
              found->second->return_type == column.return_type) {
            node = found->second->Copy();
            changed = true;
          }
        });
  }
  return changed ? std::move(whole) : nullptr;
}

bool BoundSchema::Same(const dd::Expression& left, const dd::Expression& right) const {
  const ExpressionPointer whole_left = SpellOut(left);
  const ExpressionPointer whole_right = SpellOut(right);
  return (whole_left ? *whole_left : left).Equals(whole_right ? *whole_right : right);
}

}  // namespace kyanite::sql
