#include "sql/match/period_filter.h"

#include <duckdb/execution/expression_executor.hpp>

#include <algorithm>

#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

using Test = dd::ExpressionType;
/// One for each period: whether a row of it may pass, or for a filter that `seeks_failures`, may fail.
using Verdicts = std::vector<bool>;

Verdicts Combine(Verdicts left, const Verdicts& right, bool unites) {
  for (size_t period = 0; period < left.size(); ++period) {
    left[period] = unites ? left[period] || right[period] : left[period] && right[period];
  }
  return left;
}

/// Each function gives nothing for a predicate that any period may pass or fail.
class PeriodFilter {
 public:
  PeriodFilter(dd::ClientContext& context, const BoundSchema& schema, const catalog::Ledger& ledger,
               bool seeks_failures)
      : context_(context), schema_(schema), ledger_(ledger), seeks_failures_(seeks_failures) {}

  template <typename List>
  [[nodiscard]] std::optional<Verdicts> JudgeAll(const List& predicates, bool is_or) {
    const bool unites = is_or != seeks_failures_;
    std::optional<Verdicts> all;
    for (const ExpressionPointer& predicate : predicates) {
      if (std::optional<Verdicts> own = Judge(*predicate)) {
        all = all ? Combine(*std::move(all), *own, unites) : *std::move(own);
      } else if (unites) {
        return std::nullopt;
      }
    }
    return all;
  }

  [[nodiscard]] std::optional<Verdicts> Judge(const dd::Expression& predicate) {
    constexpr size_t kMaxListed = 100;
    const Test test = predicate.GetExpressionType();
    if (const auto* conjunction = As<dd::BoundConjunctionExpression>(predicate)) {
      return JudgeAll(conjunction->children, test == Test::CONJUNCTION_OR);
    }
    if (const auto* comparison = As<dd::BoundComparisonExpression>(predicate)) {
      return Compare(*comparison->left, test, *comparison->right);
    }
    const auto* call = As<dd::BoundOperatorExpression>(predicate);
    if (test == Test::COMPARE_IN && call->children.size() <= kMaxListed && OverBound(*call->children[0])) {
      ExpressionList equalities;
      for (size_t item = 1; item < call->children.size(); ++item) {
        equalities.push_back(
            MakeComparison(Test::COMPARE_EQUAL, call->children[0]->Copy(), call->children[item]->Copy()));
      }
      return JudgeAll(equalities, true);
    }
    if ((test != Test::OPERATOR_IS_NULL && test != Test::OPERATOR_IS_NOT_NULL) ||
        !schema_.Same(*call->children[0], *schema_.partition)) {
      return std::nullopt;
    }
    Verdicts verdicts;
    for (const auto& [period, bounds] : ledger_.bounds) {
      verdicts.push_back((test == Test::OPERATOR_IS_NULL) != seeks_failures_ ? bounds.has_null
                                                                             : bounds.numbers || bounds.texts);
    }
    return verdicts;
  }

 private:
  /// `value` with a bound in place of the partition column. Null unless it never falls as that column rises.
  [[nodiscard]] ExpressionPointer OverBound(const dd::Expression& value) const {
    if (schema_.Same(value, *schema_.partition)) {
      return dd::make_uniq<dd::BoundReferenceExpression>(value.return_type, 0);
    }
    // Where a zone's clocks go back, a later instant has an earlier time.
    const auto is_wall_time = [](const dd::LogicalType& type) {
      const TypeKind kind = TypeOf(type).kind;
      return kind == TypeKind::kDate || kind == TypeKind::kTimestamp;
    };
    ExpressionPointer copy = value.Copy();
    ExpressionPointer* inner = nullptr;
    if (As<dd::BoundCastExpression>(value) != nullptr) {
      ExpressionPointer& child = copy->Cast<dd::BoundCastExpression>().child;
      const dd::LogicalType& from = child->return_type;
      const bool starts_day =
          from.id() == dd::LogicalTypeId::DATE && value.return_type.id() == dd::LogicalTypeId::TIMESTAMP_TZ;
      if (starts_day || IsWidening(from, value.return_type) ||
          (is_wall_time(from) && is_wall_time(value.return_type))) {
        inner = &child;
      }
    } else if (const auto* call = As<dd::BoundFunctionExpression>(value)) {
      const std::string& name = call->function.name;
      const bool rises = name == "year" || (name == "date_trunc" && call->children[0]->IsFoldable());
      if (rises && is_wall_time(call->children.back()->return_type)) {
        inner = &copy->Cast<dd::BoundFunctionExpression>().children.back();
      }
    }
    if (inner == nullptr) {
      return nullptr;
    }
    *inner = OverBound(**inner);
    return *inner ? std::move(copy) : nullptr;
  }

  std::optional<Verdicts> Compare(const dd::Expression& value, Test test, const dd::Expression& constant) {
    const bool is_upper = test == Test::COMPARE_LESSTHAN || test == Test::COMPARE_LESSTHANOREQUALTO;
    const bool is_lower = test == Test::COMPARE_GREATERTHAN || test == Test::COMPARE_GREATERTHANOREQUALTO;
    ExpressionPointer bound =
        (is_upper || is_lower || test == Test::COMPARE_EQUAL) && constant.IsFoldable() ? OverBound(value) : nullptr;
    if (!bound) {
      return std::nullopt;
    }
    if (IsNullConstant(context_, constant)) {
      return Verdicts(ledger_.bounds.size(), seeks_failures_);
    }
    if (test == Test::COMPARE_EQUAL) {
      return Combine(*Compare(value, Test::COMPARE_LESSTHANOREQUALTO, constant),
                     *Compare(value, Test::COMPARE_GREATERTHANOREQUALTO, constant), seeks_failures_);
    }
    const Test sought = seeks_failures_ ? dd::NegateComparisonExpression(test) : test;
    Verdicts verdicts =
        Evaluate(*MakeComparison(sought, std::move(bound), constant.Copy()), Bounds(is_lower != seeks_failures_));
    if (!seeks_failures_) {
      return verdicts;
    }
    // NULL fails too, and so does what is computed from an infinite date at the other end.
    Verdicts nulls = Evaluate(*MakeComparison(sought, OverBound(value), constant.Copy()), Bounds(is_lower));
    for (size_t period = 0; const auto& [first, bounds] : ledger_.bounds) {
      nulls[period] = nulls[period] || bounds.has_null;
      ++period;
    }
    return Combine(std::move(verdicts), nulls, true);
  }

  /// The greatest or the least value of each period; NULL where it has none.
  [[nodiscard]] Column Bounds(bool greatest) const {
    Column column(TypeOf(schema_.partition->return_type).storage());
    for (const auto& [period, bounds] : ledger_.bounds) {
      column.Pad(column.size() + 1, !bounds.numbers && !bounds.texts);
      if (bounds.numbers) {
        column.values<int64_t>().back() = greatest ? bounds.numbers->second : bounds.numbers->first;
      } else if (bounds.texts) {
        column.values<std::string_view>().back() = greatest ? bounds.texts->second : bounds.texts->first;
      }
    }
    return column;
  }

  Verdicts Evaluate(const dd::Expression& predicate, const Column& bounds) {
    dd::ExpressionExecutor executor(context_, predicate);
    dd::DataChunk values;
    values.Initialize(context_, {schema_.partition->return_type});
    Verdicts verdicts;
    for (size_t first = 0; first < bounds.size(); first += STANDARD_VECTOR_SIZE) {
      values.Reset();
      values.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, bounds.size() - first));
      FillHeld(bounds, first, values.size(), values.data[0]);
      dd::Vector result(dd::LogicalType::BOOLEAN);
      executor.ExecuteExpression(values, result);
      Column truths;
      ReadHeld(result, values.size(), truths);
      for (size_t row = 0; row < truths.size(); ++row) {  // The year of an infinite date is NULL.
        verdicts.push_back(truths.IsNull(row) ? !bounds.IsNull(first + row) : truths.values<int64_t>()[row] != 0);
      }
    }
    return verdicts;
  }

  dd::ClientContext& context_;
  const BoundSchema& schema_;
  const catalog::Ledger& ledger_;
  bool seeks_failures_;
};

}  // namespace

std::optional<std::vector<model::Day>> PossiblePeriods(dd::ClientContext& context, const ExpressionList& predicates,
                                                       const BoundSchema& schema, const catalog::Ledger& ledger) {
  std::optional<Verdicts> verdicts;
  try {
    verdicts =
        schema.partition ? PeriodFilter(context, schema, ledger, false).JudgeAll(predicates, false) : std::nullopt;
  } catch (const dd::Exception&) {
    return std::nullopt;  // The value that it failed on may be in no row that the query keeps.
  }
  if (!verdicts) {
    return std::nullopt;
  }
  std::vector<model::Day> periods;
  auto verdict = verdicts->begin();
  for (const auto& [period, bounds] : ledger.bounds) {
    if (*verdict++) {
      periods.push_back(period);
    }
  }
  return periods;
}

bool DropSettledPredicates(dd::ClientContext& context, ExpressionList& predicates, const BoundSchema& schema,
                           const catalog::Ledger& ledger, std::span<const model::Day> periods) {
  const auto is_settled = [&](const ExpressionPointer& predicate) {
    try {
      const std::optional<Verdicts> failures = PeriodFilter(context, schema, ledger, true).Judge(*predicate);
      size_t number = 0;
      return failures && std::ranges::none_of(ledger.bounds, [&](const auto& entry) {
               return (*failures)[number++] && std::ranges::binary_search(periods, entry.first);
             });
    } catch (const dd::Exception&) {
      return false;
    }
  };
  return std::erase_if(predicates, is_settled) != 0;
}

}  // namespace kyanite::sql
