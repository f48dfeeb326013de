#include "sql/match/range_edges.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sql/match/cell_rewriter.h"

namespace kyanite::sql {
namespace {

using Test = dd::ExpressionType;
using Id = dd::LogicalTypeId;

/// A comparison by order of the grain's base with a time of its type.
struct Bound {
  Test test;
  dd::Value time;

  [[nodiscard]] bool is_lower() const {
    return test == Test::COMPARE_GREATERTHAN || test == Test::COMPARE_GREATERTHANOREQUALTO;
  }
};

bool IsInUtc(const dd::ClientContext& context) {
  dd::Value zone;
  return context.TryGetCurrentSetting("TimeZone", zone) && zone.ToString() == "UTC";
}

std::optional<Bound> AsBound(dd::ClientContext& context, const dd::Expression& predicate, const dd::Expression& base) {
  const Test test = predicate.GetExpressionType();
  if (test != Test::COMPARE_LESSTHAN && test != Test::COMPARE_LESSTHANOREQUALTO && test != Test::COMPARE_GREATERTHAN &&
      test != Test::COMPARE_GREATERTHANOREQUALTO) {
    return std::nullopt;
  }
  const auto& comparison = predicate.Cast<dd::BoundComparisonExpression>();
  const auto* cast = As<dd::BoundCastExpression>(*comparison.left);
  const bool is_same_time = cast != nullptr && cast->return_type.id() == Id::TIMESTAMP_TZ && IsInUtc(context);
  const std::optional<dd::Value> time =
      (is_same_time ? *cast->child : *comparison.left).Equals(base) ? Fold(context, *comparison.right) : std::nullopt;
  if (!time || time->IsNull()) {
    return std::nullopt;
  }
  constexpr int64_t kFarthest = int64_t{8000} * 365 * 86'400 * 1'000'000;  // A year can still be added to it.
  const auto ticks = time->GetValueUnsafe<int64_t>();
  if (ticks < 0 || ticks > kFarthest) {
    return std::nullopt;
  }
  return Bound{test, base.return_type.id() == Id::TIMESTAMP ? dd::Value::TIMESTAMP(dd::timestamp_t(ticks)) : *time};
}

/// At least as long as any bucket.
int DaysOf(TimeUnit unit) {
  return unit <= TimeUnit::kDay ? 1 : unit <= TimeUnit::kMonth ? 31 : 366;
}

}  // namespace

std::optional<RangeEdges> FindRangeEdges(dd::ClientContext& context, const ExpressionList& predicates,
                                         const model::CubeSchema& schema, const BoundSchema& bound,
                                         const TimeGrain& grain) {
  // Where clocks go back, a later time may lie in an earlier bucket.
  const auto* base = As<ColumnReference>(*grain.base);
  const Id type = grain.base->return_type.id();
  if (base == nullptr || base->binding.table_index != 0 ||
      (type != Id::TIMESTAMP && (type != Id::TIMESTAMP_TZ || !grain.is_utc || !IsInUtc(context)))) {
    return std::nullopt;
  }
  const std::string time_sql = QuoteName(schema.star.fact.alias) + "." +
                               QuoteName(bound.tables.front()->columns[base->binding.column_index].name);
  RangeEdges edges;
  ExpressionList others;
  auto in_any = dd::make_uniq<dd::BoundConjunctionExpression>(Test::CONJUNCTION_OR);
  std::vector<std::string> range_sql;
  std::vector<std::string> bucket_sql;
  std::vector<std::string> near_sql;  // It adds nothing, but lets a reader skip row groups.
  for (const ExpressionPointer& predicate : predicates) {
    ExpressionPointer trial = predicate->Copy();
    const std::optional<Bound> cut = AsBound(context, *predicate, *base);
    if (!cut || UseTimeGrain(context, trial, {&grain, 1}) != nullptr) {
      edges.predicates.push_back(predicate->Copy());
      continue;
    }
    ExpressionPointer start = grain.value->Copy();
    dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
        start, [&cut](const ColumnReference&, ExpressionPointer& node) { node = MakeConstant(cut->time); });
    const std::optional<dd::Value> bucket = Fold(context, *start);
    if (!bucket || bucket->IsNull()) {
      return std::nullopt;
    }
    const auto compare = [&bucket](Test test, ExpressionPointer value) {
      return MakeComparison(test, std::move(value), MakeConstant(*bucket));
    };
    edges.predicates.push_back(compare(
        cut->is_lower() ? Test::COMPARE_GREATERTHANOREQUALTO : Test::COMPARE_LESSTHANOREQUALTO, grain.value->Copy()));
    in_any->children.push_back(compare(Test::COMPARE_EQUAL, grain.value->Copy()));
    others.push_back(compare(Test::COMPARE_NOTEQUAL,
                             MakeColumn(grain.value->return_type, kDimensionTable, Position(grain.dimension))));
    const std::string time = cut->time.ToSQLString();
    range_sql.push_back(fmt::format("{} {} {}", time_sql, dd::ExpressionTypeToOperator(cut->test), time));
    bucket_sql.push_back(fmt::format("({}) = {}", schema[grain.dimension].value.sql, bucket->ToSQLString()));
    near_sql.push_back(fmt::format("{} {} {} {} INTERVAL {} DAY", time_sql, cut->is_lower() ? "<=" : ">=", time,
                                   cut->is_lower() ? "+" : "-", DaysOf(grain.unit)));
  }
  if (others.empty()) {
    return std::nullopt;
  }
  edges.in_edges = CopyAll(edges.predicates);
  edges.in_edges.emplace_back(std::move(in_any));
  edges.inside = AllOf(std::move(others));
  edges.sql = fmt::format("{} AND ({}) AND ({})", fmt::join(range_sql, " AND "), fmt::join(near_sql, " OR "),
                          fmt::join(bucket_sql, " OR "));
  return edges;
}

std::optional<ExpressionList> RoundToBuckets(dd::ClientContext& context, const ExpressionList& predicates,
                                             const TimeGrain& grain, int64_t step) {
  ExpressionList rounded = CopyAll(predicates);
  for (ExpressionPointer& predicate : rounded) {
    if (const std::optional<Bound> cut = AsBound(context, *predicate, *grain.base)) {
      const bool ends_after = cut->test == Test::COMPARE_LESSTHANOREQUALTO || cut->test == Test::COMPARE_GREATERTHAN;
      const int64_t ticks = cut->time.GetValueUnsafe<int64_t>() + (ends_after ? 1 : 0);
      const int64_t edge = (ticks + step - 1) / step * step;
      predicate = MakeComparison(cut->is_lower() ? Test::COMPARE_GREATERTHANOREQUALTO : Test::COMPARE_LESSTHAN,
                                 grain.base->Copy(),
                                 MakeConstant(grain.base->return_type.id() == Id::TIMESTAMP
                                                  ? dd::Value::TIMESTAMP(dd::timestamp_t(edge))
                                                  : dd::Value::TIMESTAMPTZ(dd::timestamp_tz_t(edge))));
      if (UseTimeGrain(context, predicate, {&grain, 1}) == nullptr) {
        return std::nullopt;
      }
    }
  }
  return rounded;
}

}  // namespace kyanite::sql
