#include "sql/match/column_match.h"

#include <duckdb/function/function_binder.hpp>
#include <duckdb/parser/keyword_helper.hpp>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "measure/registry.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/functions/sketch_aggregates.h"
#include "sql/match/derived_aggregate.h"
#include "sql/match/sketch_match.h"

namespace kyanite::sql {
namespace {

/// Takes out the casts on functions' arguments that the binder would put back: written out, they may choose other
/// result types.
void DropImplicitCasts(dd::ClientContext& context, dd::Expression& expression) {
  for (int layers = As<dd::BoundFunctionExpression>(expression) != nullptr ? 2 : 0; layers > 0; --layers) {
    auto& call = expression.Cast<dd::BoundFunctionExpression>();
    const auto peeled = [&] {
      dd::vector<ExpressionPointer> arguments;
      for (const ExpressionPointer& child : call.children) {
        const dd::Expression* inner = child.get();
        for (int layer = 0; layer < layers && As<dd::BoundCastExpression>(*inner) != nullptr; ++layer) {
          inner = inner->Cast<dd::BoundCastExpression>().child.get();
        }
        arguments.push_back(inner->Copy());
      }
      return arguments;
    };
    dd::ErrorData error;
    try {
      const ExpressionPointer again = dd::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, call.function.name,
                                                                                     peeled(), error, call.is_operator);
      if (again && again->Equals(call)) {
        call.children = peeled();
        break;
      }
    } catch (const dd::Exception&) {
      continue;  // It needs its casts.
    }
  }
  dd::ExpressionIterator::EnumerateChildren(expression,
                                            [&](dd::Expression& child) { DropImplicitCasts(context, child); });
}

bool TakesLambda(const dd::Expression& expression) {
  const auto* call = As<dd::BoundFunctionExpression>(expression);
  return call != nullptr && call->function.HasBindLambdaCallback();
}

class ColumnMatcher {
 public:
  explicit ColumnMatcher(const MatchScope& scope) : scope_(scope), cells_(scope) {}

  std::variant<ColumnMatch, ColumnMiss> Match() && {
    match_.first_extra = scope_.bound.tables.size();
    match_.predicates = RewriteAll(scope_.star.predicates);
    for (ExpressionPointer& key : CopyAll(scope_.star.matched_keys)) {
      if (ExpressionPointer flag = MakeIsNotNull(key->Copy()); cells_.UseDimension(flag, *flag)) {
        match_.predicates.push_back(Use(std::move(flag)));
      } else if (cells_.RewriteLookupColumn(key)) {
        match_.predicates.push_back(Use(MakeIsNotNull(std::move(key))));
      } else {
        missing_.push_back(std::move(key));
      }
    }
    for (const StarQuery::Input& extra : scope_.star.extras) {
      AddExtra(extra);
    }
    std::vector<std::optional<StoredMeasure>> ranked = scope_.ranks ? MatchTopList(scope_) : decltype(ranked)();
    if (scope_.ranks && ranked.empty()) {
      return ColumnMiss{.obstacle = "no top_n measure ranks these groups"};
    }
    for (const ExpressionPointer& output : scope_.star.outputs) {
      if (scope_.ranks && ranked[match_.outputs.size()]) {
        AddStored(*ranked[match_.outputs.size()]);
      } else if (const auto* call = scope_.detail ? nullptr : As<dd::BoundAggregateExpression>(*output)) {
        AddAggregate(*call);
      } else {
        match_.outputs.emplace_back(Rewrite(*output));
      }
    }
    for (const size_t number : lookups_) {
      match_.lookups.push_back({number, scope_.bound.tables[number], CopyAll(cells_.SnapshotJoin(number))});
    }
    model::IndexShape shape{{dimensions_.begin(), dimensions_.end()}, {states_.begin(), states_.end()}};
    if (missing_.empty() && miss_.needs.measures.empty() && miss_.obstacle.empty()) {
      match_.request = {std::move(shape), scope_.detail};
      return std::move(match_);
    }
    miss_.needs.shape = std::move(shape);
    miss_.needs.detail = scope_.detail;
    std::ranges::for_each(missing_, [this](const ExpressionPointer& value) { NeedDimension(*value); });
    return std::move(miss_);
  }

 private:
  /// Notes what a rewritten expression reads.
  ExpressionPointer Use(ExpressionPointer expression) {
    ForEachColumn(*expression, [this](const ColumnReference& column) {
      const auto [table, position] = column.binding;
      if (table == kDimensionTable) {
        dimensions_.insert(IdAt<DimensionId>(position));
      } else if (table == kPartTable) {
        states_.insert(match_.parts[position].states.begin(), match_.parts[position].states.end());
      } else if (table != 0 && table < match_.first_extra) {
        match_.derives_by_zone = match_.derives_by_zone || scope_.bound.tables[table]->columns[position].zone_dependent;
        if (lookups_.insert(table).second) {
          std::ranges::for_each(CopyAll(cells_.SnapshotJoin(table)),
                                [this](auto& equality) { Use(std::move(equality)); });
        }
      }
    });
    return expression;
  }

  ExpressionPointer Rewrite(const dd::Expression& expression) {
    ExpressionPointer copy = expression.Copy();
    cells_.Rewrite(copy, &missing_);
    return Use(std::move(copy));
  }

  ExpressionList RewriteAll(const ExpressionList& expressions) {
    ExpressionList rewritten(expressions.size());
    std::ranges::transform(expressions, rewritten.begin(),
                           [this](const ExpressionPointer& one) { return Rewrite(*one); });
    return rewritten;
  }

  void AddExtra(const StarQuery::Input& extra) {
    const StarQuery::Input& added = match_.extras.emplace_back(extra.With(RewriteAll(extra.conditions)));
    for (size_t column = 0; column < added.correlated_columns; ++column) {
      if (As<ColumnReference>(*added.conditions[column]) == nullptr) {
        miss_.obstacle = fmt::format("a subquery refers to {}, which is not a plain dimension",
                                     extra.conditions[column]->ToString());
      }
    }
  }

  void AddStored(const StoredMeasure& measure) {
    states_.insert(measure.states.begin(), measure.states.end());
    match_.outputs.emplace_back(measure);
  }

  /// Counting the values of a dimension that the cells are split by anyway is quicker than uniting a sketch for each.
  [[nodiscard]] bool ReadsOnlyUsed(const dd::Expression& rewritten) const {
    size_t used = 0;
    size_t all = 0;
    ForEachColumn(rewritten, [&](const ColumnReference& column) {
      const auto [table, position] = column.binding;
      used += table == kDimensionTable && dimensions_.contains(IdAt<DimensionId>(position)) ? 1 : 0;
      ++all;
    });
    return used != 0 && used == all;
  }

  void AddAggregate(const dd::BoundAggregateExpression& call) {
    if (const std::optional<StoredMeasure> measure = FindStored(scope_, call)) {
      AddStored(*measure);
      return;
    }
    std::optional<SketchMatch> sketch = MatchSketch(scope_, cells_, call, match_.parts);
    ExpressionPointer over_cells = IgnoresRepeats(call) ? cells_.Rewritten(call) : nullptr;
    if (over_cells && sketch && !sketch->approximates && !ReadsOnlyUsed(*over_cells)) {
      over_cells.reset();
    }
    if (sketch && !over_cells) {
      match_.approximates = match_.approximates || sketch->approximates;
      if (const auto* measure = std::get_if<StoredMeasure>(&sketch->output)) {
        AddStored(*measure);
        return;
      }
      over_cells = std::get<ExpressionPointer>(std::move(sketch->output));
    }
    over_cells = over_cells ? std::move(over_cells) : DeriveAggregate(scope_, cells_, call, match_.parts);
    if (over_cells) {
      NoteCellSum(call);
      match_.outputs.emplace_back(Use(std::move(over_cells)));
    } else {
      Need(call);
    }
  }

  void NoteCellSum(const dd::BoundAggregateExpression& call) {
    const measure::MeasureFunction* function = call.filter || call.children.empty() ? nullptr : FunctionOf(call);
    if (function != &measure::kSumFunction && function != &measure::kAverageFunction &&
        function != &measure::kCountFunction) {
      return;
    }
    const dd::Expression& value = Unwidened(*call.children.front());
    const ValueType type = TypeOf(value.return_type);
    const bool is_number = type.kind >= TypeKind::kSigned && type.kind <= TypeKind::kFloat;
    if (ExpressionPointer over_cells =
            is_number && type.storage() != Storage::kInt128 ? cells_.Rewritten(value) : nullptr) {
      match_.cell_sums.push_back(
          {match_.outputs.size(),
           {.function = function, .argument = TypeOf(call.children.front()->return_type), .type = call.return_type},
           Use(std::move(over_cells))});
    }
  }

  void Need(const dd::BoundAggregateExpression& call) {
    const auto sketch = SketchThatWouldServe(scope_, cells_, call);
    const dd::BoundAggregateExpression& measure = sketch ? *sketch : call;
    bool reads_extra = false;
    ForEachColumn(measure, [&](const ColumnReference& column) {
      reads_extra = reads_extra || column.binding.table_index >= match_.first_extra;
    });
    if ((sketch || FunctionOf(call)) && !reads_extra && !ChangesOverTime(measure)) {
      NeedMeasure(measure);
      // What the measure leaves to the cells.
      for (size_t child = measure.children.size(); child < call.children.size(); ++child) {
        std::ignore = Rewrite(*call.children[child]);
      }
      if (sketch && call.filter && (!sketch->filter || !sketch->filter->Equals(*call.filter))) {
        Use(SplitByCells(cells_, *call.filter).over_cells);
      }
    } else if (IgnoresRepeats(call)) {
      std::ignore = Rewrite(call);
    } else {
      const std::optional<SketchCall> asked = AsSketchCall(call);
      miss_.obstacle =
          call.ToString() + (asked && !asked->question.fractions.empty() && asked->is_exact && !scope_.may_approximate
                                 ? " is exact, and a percentile_approx measure answers it only with `approximate: true`"
                                 : " is not one of its measures, and cannot be one");
    }
  }

  [[nodiscard]] const std::string& NameOf(const ColumnReference& column) const {
    return scope_.bound.tables[column.binding.table_index]->columns[column.binding.column_index].name;
  }

  /// As a definition would spell it.
  [[nodiscard]] std::string SqlOf(const dd::Expression& expression) const {
    ExpressionPointer copy = expression.Copy();
    DropImplicitCasts(scope_.context, *copy);
    dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
        copy, [this](ColumnReference& column, ExpressionPointer&) {
          const auto has_name = [&](const model::Table* table) {
            return std::ranges::any_of(
                table->columns, [&](const model::TableColumn& other) { return SameName(other.name, NameOf(column)); });
          };
          const std::string& alias = scope_.cube.schema.star.table(column.binding.table_index).alias;
          const bool ambiguous = std::ranges::count_if(scope_.bound.tables, has_name) > 1;
          column.SetAlias((ambiguous ? dd::KeywordHelper::WriteOptionallyQuoted(alias) + "." : "") +
                          dd::KeywordHelper::WriteOptionallyQuoted(NameOf(column)));
        });
    return copy->ToString();
  }

  void NeedMeasure(const dd::BoundAggregateExpression& call) {
    std::string name = call.function.name;
    ForEachColumn(
        call, [&](const ColumnReference& column) { name += name == call.function.name ? "_" + NameOf(column) : ""; });
    if (AnyPart(call, TakesLambda)) {  // Once bound, it cannot be printed.
      miss_.obstacle = name + " is not one of its measures";
      return;
    }
    std::vector<model::NamedSql>& measures = miss_.needs.measures;
    const std::string sql = SqlOf(call);
    if (std::ranges::none_of(measures, [&sql](const model::NamedSql& measure) { return measure.sql.text == sql; })) {
      measures.push_back({std::move(name), {.text = sql}});
    }
  }

  /// `value` is a column, or its day.
  void NeedDimension(const dd::Expression& value) {
    const auto* day = As<dd::BoundCastExpression>(value);
    const auto& column = (day != nullptr ? *day->child : value).Cast<ColumnReference>();
    const std::string name =
        day != nullptr ? NameOf(column) + "_day"
                       : scope_.cube.schema.star.table(column.binding.table_index).alias + "." + NameOf(column);
    if (TypeOf(column.return_type).kind == TypeKind::kNested) {
      miss_.obstacle = name + " is a nested column, which no index can hold";
    }
    if (std::ranges::find(miss_.needs.columns, name) == miss_.needs.columns.end()) {
      miss_.needs.columns.push_back(name);
      if (day != nullptr) {
        miss_.needs.computed_columns.push_back({name, {.text = SqlOf(value)}});
      }
    }
  }

  const MatchScope& scope_;
  CellRewriter cells_;
  ColumnMatch match_;
  ColumnMiss miss_;
  ExpressionList missing_;
  std::set<DimensionId> dimensions_;
  std::set<StateId> states_{model::kRowsState};
  std::set<size_t> lookups_;
};

}  // namespace

std::variant<ColumnMatch, ColumnMiss> MatchColumns(const MatchScope& scope) {
  return ColumnMatcher(scope).Match();
}

}  // namespace kyanite::sql
