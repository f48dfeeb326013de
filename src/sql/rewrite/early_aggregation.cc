#include "sql/rewrite/early_aggregation.h"

#include <duckdb/function/cast_rules.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_filter.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_join.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "measure/registry.h"
#include "sql/bind/table_catalog.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/duckdb/expressions.h"
#include "sql/execute/cube_read.h"
#include "sql/functions/merge_aggregates.h"
#include "sql/match/measure_match.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;
using Role = FactJudge::Role;

bool IsUnionAll(const dd::LogicalOperator& node) {
  return node.type == Kind::LOGICAL_UNION && node.Cast<dd::LogicalSetOperation>().setop_all;
}

/// INVALID for any operator but a join in which each row's fate is its own.
dd::JoinType JoinTypeOf(const dd::LogicalOperator& node) {
  if (node.type == Kind::LOGICAL_COMPARISON_JOIN || node.type == Kind::LOGICAL_ANY_JOIN) {
    return node.Cast<dd::LogicalJoin>().join_type;
  }
  return node.type == Kind::LOGICAL_CROSS_PRODUCT ? dd::JoinType::INNER : dd::JoinType::INVALID;
}

/// An input of a UNION ALL, or a whole side that is none.
struct Branch {
  OperatorPointer* place;
  std::vector<dd::ColumnBinding> columns;  ///< For each of the side's.
};

/// Whether it is a UNION ALL, perhaps under projections that only choose among its columns.
bool IsChoiceFromUnion(const dd::LogicalOperator& node) {
  if (node.type != Kind::LOGICAL_PROJECTION) {
    return IsUnionAll(node);
  }
  return std::ranges::all_of(node.expressions, [](const auto& value) { return As<ColumnReference>(*value); }) &&
         IsChoiceFromUnion(*node.children.front());
}

void AddBranches(Branch whole, std::vector<Branch>& branches) {
  dd::LogicalOperator& node = **whole.place;
  if (!IsChoiceFromUnion(node)) {
    branches.push_back(std::move(whole));
    return;
  }
  for (OperatorPointer& child : node.children) {
    Branch part{&child, whole.columns};
    const dd::vector<dd::ColumnBinding> own = child->GetColumnBindings();
    for (dd::ColumnBinding& column : part.columns) {
      column = IsUnionAll(node) ? own[column.column_index]
                                : node.expressions[column.column_index]->Cast<ColumnReference>().binding;
    }
    AddBranches(std::move(part), branches);
  }
}

/// What a side works out, it does for the rows that the joins drop too. DuckDB takes a time's bucket for a risk.
bool MayFail(const dd::Expression& value) {
  const auto* cast = As<dd::BoundCastExpression>(value);
  const auto* call = As<dd::BoundFunctionExpression>(value);
  if (cast != nullptr && value.return_type.id() == dd::LogicalTypeId::DATE && cast->child->return_type.IsTemporal()) {
    return MayFail(*cast->child);
  }
  return call != nullptr && call->function.name == "date_trunc" && call->children.front()->IsFoldable()
             ? MayFail(*call->children.back())
             : value.CanThrow();
}

/// As RefusesSomeValues, of the function or cast itself.
bool IsPartial(const dd::Expression& part) {
  const auto* cast = As<dd::BoundCastExpression>(part);
  const auto* call = As<dd::BoundFunctionExpression>(part);
  const bool refuses = cast != nullptr
                           ? dd::CastRules::ImplicitCast(cast->child->return_type, part.return_type) < 0
                           : call != nullptr &&
                                 call->function.GetErrorMode() == dd::FunctionErrors::CAN_THROW_RUNTIME_ERROR &&
                                 call->function.name.find_first_not_of("+-*/%") != std::string::npos;
  return refuses && !part.IsFoldable() && MayFail(part);
}

/// An expression of the plan, as it is and as it will be.
struct Term {
  ExpressionPointer* place;  ///< Null for a conjunct of a filter above the joins.
  ExpressionPointer value;
  ExpressionPointer lifted;
};

/// An input of the joins that is to be grouped.
struct Side {
  OperatorPointer* place;
  bool may_lack;  ///< An outer join gives NULLs in place of its rows.
  dd::vector<dd::ColumnBinding> columns;
  std::vector<Term*> conjuncts;  ///< Those that read nothing else, and can be tested before it is grouped.
  dd::idx_t table;               ///< Of its new columns,
  ExpressionList outputs;        ///< which are groups and aggregates over `columns`.

  [[nodiscard]] bool IsAllThatIsRead(const dd::Expression& expression) const {
    size_t own = 0;
    size_t all = 0;
    ForEachColumn(expression, [&](const ColumnReference& column) {
      own += std::ranges::count(columns, column.binding);
      ++all;
    });
    return own != 0 && own == all;
  }

  [[nodiscard]] std::vector<Branch> Branches() const {
    std::vector<Branch> branches;
    AddBranches({place, columns}, branches);
    return branches;
  }

  /// The new column that has this group or aggregate.
  ExpressionPointer Give(ExpressionPointer value) {
    const auto known = std::ranges::find_if(outputs, [&value](const auto& output) { return output->Equals(*value); });
    ExpressionPointer column = MakeColumn(value->return_type, table, known - outputs.begin());
    if (known == outputs.end()) {
      outputs.push_back(std::move(value));
    }
    return column;
  }
};

class EarlyAggregator {
 public:
  EarlyAggregator(dd::Binder& binder, dd::LogicalOperator& root, const FactJudge& judge)
      : binder_(binder), context_(binder.context), root_(root), judge_(judge) {}

  bool Run(bool ignores_repeats) && {
    const bool aggregates = root_.type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY;
    OperatorPointer* joins = &root_.children.front();
    while ((*joins)->type == Kind::LOGICAL_PROJECTION || (*joins)->type == Kind::LOGICAL_FILTER) {
      joins = &(*joins)->children.front();
    }
    if (!IsUnionAll(**joins) && JoinTypeOf(**joins) == dd::JoinType::INVALID) {
      return false;
    }
    InlineDownTo(**joins, *root_.children.front());
    const std::vector<Term*> filters = TermsSoFar();
    dd::LogicalOperatorVisitor::EnumerateExpressions(root_, [this](ExpressionPointer* own) { AddTerm(own, **own); });
    FindSides(*joins, filters, false);
    if (is_refused_ || (!aggregates && !ignores_repeats && !KeepsOnlyUnmatched(**joins, filters))) {
      return false;
    }
    // What the others have to give depends on which sides are grouped.
    while (!sides_.empty() && LiftTerms()) {
      const auto missed = std::ranges::find_if_not(sides_, [this](const Side& side) { return HasRoutes(side); });
      if (missed == sides_.end()) {
        Commit(*joins);
        return true;
      }
      if (RoleOf(**missed->place, judge_) == Role::kFact) {
        break;
      }
      sides_.erase(missed);
    }
    return false;
  }

 private:
  /// A copy over the columns of the joins.
  ExpressionPointer Inline(const dd::Expression& expression) {
    constexpr size_t kMaxParts = 100'000;  // Nested subqueries can double an expression at each level.
    is_refused_ |= IsVolatile(expression) || expression.HasParameter();
    ExpressionPointer copy = expression.Copy();
    dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
        copy, [this](const ColumnReference& column, ExpressionPointer& node) {
          if (const auto found = projected_.find(column.binding); found != projected_.end() && !is_refused_) {
            node = found->second->Copy();
            dd::ExpressionIterator::EnumerateExpression(node, [this](dd::Expression&) { ++parts_; });
            is_refused_ = parts_ > kMaxParts;
          }
        });
    return copy;
  }

  Term& AddTerm(ExpressionPointer* place, const dd::Expression& value) {
    return terms_.emplace_back(place, Inline(value));
  }

  std::vector<Term*> TermsSoFar() {
    std::vector<Term*> all(terms_.size());
    std::ranges::transform(terms_, all.begin(), [](Term& term) { return &term; });
    return all;
  }

  void InlineDownTo(const dd::LogicalOperator& joins, const dd::LogicalOperator& node) {
    if (&node == &joins) {
      return;
    }
    InlineDownTo(joins, *node.children.front());
    for (size_t position = 0; position < node.expressions.size(); ++position) {
      ExpressionPointer value = Inline(*node.expressions[position]);
      if (node.type == Kind::LOGICAL_PROJECTION) {
        projected_[{node.Cast<dd::LogicalProjection>().table_index, position}] = std::move(value);
        continue;
      }
      ExpressionList conjuncts;
      SplitConjuncts(std::move(value), conjuncts);
      std::ranges::for_each(conjuncts,
                            [this](ExpressionPointer& one) { terms_.emplace_back(nullptr, std::move(one)); });
    }
  }

  /// Each row of `node` has to pass the `conjuncts`.
  void FindSides(OperatorPointer& node, std::vector<Term*> conjuncts, bool may_lack) {
    const dd::JoinType join = JoinTypeOf(*node);
    if (node->type == Kind::LOGICAL_FILTER) {
      for (ExpressionPointer& conjunct : node->expressions) {
        conjuncts.push_back(&AddTerm(&conjunct, *conjunct));
      }
      FindSides(node->children.front(), std::move(conjuncts), may_lack);
    } else if (join != dd::JoinType::INVALID) {
      dd::LogicalOperatorVisitor::EnumerateExpressions(*node, [this](ExpressionPointer* own) { AddTerm(own, **own); });
      const bool pairs = join == dd::JoinType::INNER || join == dd::JoinType::LEFT || join == dd::JoinType::RIGHT ||
                         join == dd::JoinType::OUTER;
      for (size_t child = 0; child < (pairs ? 2 : 1); ++child) {  // A subquery is routed on its own.
        const bool lacks =
            join == dd::JoinType::OUTER || join == (child == 0 ? dd::JoinType::RIGHT : dd::JoinType::LEFT);
        FindSides(node->children[child], lacks ? std::vector<Term*>() : conjuncts, may_lack || lacks);
      }
    } else if (RoleOf(*node, judge_) != Role::kOther) {
      Side& side = sides_.emplace_back(&node, may_lack, node->GetColumnBindings());
      side.table = binder_.GenerateTableIndex();
      std::ranges::copy_if(conjuncts, std::back_inserter(side.conjuncts),
                           [&side](const Term* term) { return side.IsAllThatIsRead(*term->value); });
    }
  }

  /// `a LEFT JOIN b ON x = y WHERE y IS NULL`, in which it makes no difference how often `b` has a row.
  [[nodiscard]] bool KeepsOnlyUnmatched(const dd::LogicalOperator& join, std::span<Term* const> filters) const {
    if (join.type != Kind::LOGICAL_COMPARISON_JOIN || JoinTypeOf(join) != dd::JoinType::LEFT || sides_.size() != 1 ||
        RoleOf(*join.children[0], judge_) != Role::kOther) {
      return false;
    }
    return std::ranges::any_of(join.Cast<dd::LogicalComparisonJoin>().conditions, [&](const dd::JoinCondition& key) {
      return key.comparison == dd::ExpressionType::COMPARE_EQUAL && std::ranges::any_of(filters, [&](const Term* term) {
               const auto is_tested = [term](const ColumnReference& column) {
                 return column.Equals(*term->value->Cast<dd::BoundOperatorExpression>().children.front());
               };
               return term->value->GetExpressionType() == dd::ExpressionType::OPERATOR_IS_NULL &&
                      IsNullWith(*key.right, is_tested);
             });
    });
  }

  /// Puts each term over the sides' new columns. False if one cannot be.
  bool LiftTerms() {
    for (Side& side : sides_) {
      side.outputs.clear();
    }
    for (Term& term : terms_) {
      const auto* call = As<dd::BoundAggregateExpression>(*term.value);
      const bool is_tested_early = std::ranges::any_of(
          sides_, [&term](const Side& side) { return std::ranges::count(side.conjuncts, &term) != 0; });
      term.lifted = call != nullptr   ? Merge(*call)
                    : is_tested_early ? MakeConstant(dd::Value::BOOLEAN(true))
                                      : Lifted(*term.value);
      if (!term.lifted || term.lifted->return_type != term.value->return_type) {
        return false;
      }
    }
    return true;
  }

  /// The side in whose rows the value may as well be worked out. Null if there is none.
  Side* HomeOf(const dd::Expression& value) {
    if (RefusesSomeValues(value)) {
      return nullptr;
    }
    const auto side = std::ranges::find_if(sides_, [&value](const Side& one) { return one.IsAllThatIsRead(value); });
    const bool stays_null = side != sides_.end() &&
                            (!side->may_lack || IsNullWith(value, [](const ColumnReference& /*any*/) { return true; }));
    return stays_null ? &*side : nullptr;
  }

  void Lift(ExpressionPointer& node) {
    const bool may_group =
        As<ColumnReference>(*node) != nullptr || (!MayFail(*node) && TypeOf(node->return_type).ComparesAsHeld());
    if (Side* side = may_group ? HomeOf(*node) : nullptr) {
      node = side->Give(std::move(node));
    } else {
      dd::ExpressionIterator::EnumerateChildren(*node, [this](ExpressionPointer& child) { Lift(child); });
    }
  }

  ExpressionPointer Lifted(const dd::Expression& expression) {
    ExpressionPointer copy = expression.Copy();
    Lift(copy);
    return copy;
  }

  /// Null for an aggregate that needs the rows.
  ExpressionPointer Merge(const dd::BoundAggregateExpression& call) {
    const measure::MeasureFunction* function = FunctionOf(call);
    const dd::Expression* value = call.children.empty() ? nullptr : call.children.front().get();
    dd::vector<ExpressionPointer> parts;
    if (IgnoresRepeats(call)) {
      Side* side = function != nullptr ? HomeOf(*value) : nullptr;
      if (side == nullptr) {
        ExpressionPointer copy = call.Copy();
        dd::ExpressionIterator::EnumerateChildren(*copy, [this](ExpressionPointer& child) { Lift(child); });
        return copy;
      }
      parts.push_back(side->Give(Aggregate(call.function.name, value)));
    } else if (function == nullptr) {
      return nullptr;
    } else {
      if (function != &measure::kCountFunction) {
        ExpressionPointer sum = Share(true, value);
        parts.push_back(function == &measure::kSumFunction ? Reinterpret(std::move(sum), call.return_type)
                                                           : std::move(sum));
      }
      if (function != &measure::kSumFunction) {
        parts.push_back(Share(false, value));
      }
    }
    return MergeParts(context_, function, value != nullptr ? TypeOf(value->return_type) : ValueType(), std::move(parts),
                      call.filter ? Lifted(*call.filter) : nullptr);
  }

  /// A product of exact numbers from different inputs is summed factor by factor.
  std::vector<const dd::Expression*> FactorsOf(const dd::Expression& value) {
    const auto* call = HomeOf(value) == nullptr ? As<dd::BoundFunctionExpression>(Unwidened(value)) : nullptr;
    if (call == nullptr || call->function.name != "*") {
      return {&value};
    }
    const ValueType left = TypeOf(call->children[0]->return_type);
    const ValueType right = TypeOf(call->children[1]->return_type);
    const auto is_exact = [](const ValueType& type) {
      return type.kind == TypeKind::kSigned || type.kind == TypeKind::kDecimal;
    };
    if (!is_exact(left) || !is_exact(right) || left.scale + right.scale != TypeOf(value.return_type).scale) {
      return {&value};
    }
    return {call->children[0].get(), call->children[1].get()};
  }

  /// The sum or the count of a value over all the rows that one row of the joins now stands for.
  ExpressionPointer Share(bool sums, const dd::Expression* value) {
    if (const auto* choice =
            value != nullptr && HomeOf(*value) == nullptr ? As<dd::BoundCaseExpression>(*value) : nullptr;
        choice != nullptr && !MayFail(*choice->else_expr) &&
        std::ranges::none_of(choice->case_checks, [](const auto& check) { return MayFail(*check.then_expr); })) {
      ExpressionPointer share = Share(sums, choice->else_expr.get());
      auto by_branch = dd::make_uniq<dd::BoundCaseExpression>(share->return_type);
      by_branch->else_expr = std::move(share);
      for (const auto& [condition, then] : choice->case_checks) {
        by_branch->case_checks.push_back({Lifted(*condition), Share(sums, then.get())});
      }
      return by_branch;
    }
    const auto one = [] { return MakeConstant(dd::Value::BIGINT(1)); };
    ExpressionPointer share;
    const auto multiply = [&](ExpressionPointer factor) {
      factor = sums ? MakeSummand(context_, std::move(factor)) : std::move(factor);
      const dd::LogicalType type = (share ? share : factor)->return_type;
      // A call with a constant NULL is bound as a NULL of no type.
      share = dd::BoundCastExpression::AddCastToType(
          context_, share ? MakeCall(context_, "*", std::move(share), std::move(factor)) : std::move(factor), type);
    };
    std::vector<const Side*> counted;
    for (const dd::Expression* factor : value != nullptr ? FactorsOf(*value) : std::vector<const dd::Expression*>()) {
      if (Side* side = HomeOf(*factor)) {
        counted.push_back(side);
        multiply(side->Give(Aggregate(sums ? "sum" : "count", factor)));
      } else {
        multiply(sums ? Lifted(*factor) : MakeIf(MakeIsNotNull(Lifted(*factor)), one()));
      }
    }
    for (Side& side : sides_) {
      if (std::ranges::count(counted, &side) == 0) {
        multiply(MakeCoalesce(side.Give(Aggregate("count_star", nullptr)), one()));
      }
    }
    return share;
  }

  ExpressionPointer Aggregate(const std::string& name, const dd::Expression* value) {
    dd::vector<ExpressionPointer> arguments;
    if (value != nullptr) {
      arguments.push_back(value->Copy());
    }
    return MakeAggregate(context_, name, std::move(arguments), nullptr);
  }

  /// A projection of the side's outputs, over an aggregate, over a filter that has no child yet.
  OperatorPointer GroupingOf(const Side& side, const Branch& branch, dd::idx_t table) {
    const auto over_branch = [&side, &own = branch.columns](const dd::Expression& value) {
      ExpressionPointer copy = value.Copy();
      Rebind(copy, [&](const ColumnReference& column) {
        return own[std::ranges::find(side.columns, column.binding) - side.columns.begin()];
      });
      return copy;
    };
    auto filter = dd::make_uniq<dd::LogicalFilter>(MakeConstant(dd::Value::BOOLEAN(true)));
    for (const Term* conjunct : side.conjuncts) {
      filter->expressions.push_back(over_branch(*conjunct->value));
    }
    auto grouping = dd::make_uniq<dd::LogicalAggregate>(binder_.GenerateTableIndex(), binder_.GenerateTableIndex(),
                                                        dd::vector<ExpressionPointer>());
    dd::vector<ExpressionPointer> columns;
    for (const ExpressionPointer& output : side.outputs) {
      const bool is_group = As<dd::BoundAggregateExpression>(*output) == nullptr;
      auto& list = is_group ? grouping->groups : grouping->expressions;
      columns.push_back(
          MakeColumn(output->return_type, is_group ? grouping->group_index : grouping->aggregate_index, list.size()));
      list.push_back(over_branch(*output));
    }
    if (grouping->groups.empty()) {  // No rows must give no group.
      grouping->groups.push_back(MakeConstant(dd::Value::BOOLEAN(true)));
    }
    if (columns.empty()) {
      columns.push_back(MakeConstant(dd::Value::BOOLEAN(true)));
    }
    grouping->AddChild(std::move(filter));
    auto projection = dd::make_uniq<dd::LogicalProjection>(table, std::move(columns));
    projection->AddChild(std::move(grouping));
    return projection;
  }

  bool HasRoutes(const Side& side) {
    const auto keeps_values_apart = [](const ExpressionPointer& output) {
      return As<dd::BoundAggregateExpression>(*output) != nullptr || TypeOf(output->return_type).ComparesAsHeld();
    };
    return std::ranges::all_of(side.outputs, keeps_values_apart) &&
           std::ranges::all_of(side.Branches(), [&](const Branch& branch) {
             if (RoleOf(**branch.place, judge_) == Role::kOther) {
               return true;
             }
             const OperatorPointer trial = GroupingOf(side, branch, side.table);
             dd::LogicalOperator& grouping = *trial->children.front();
             OperatorPointer& lent = grouping.children.front()->children.emplace_back(std::move(*branch.place));
             const bool has_route = judge_.has_route(grouping);
             *branch.place = std::move(lent);
             return has_route;
           });
  }

  void Commit(OperatorPointer& joins) {
    for (const Side& side : sides_) {
      const std::vector<Branch> branches = side.Branches();
      dd::vector<OperatorPointer> groupings;
      for (const Branch& branch : branches) {
        groupings.push_back(GroupingOf(side, branch, branches.size() == 1 ? side.table : binder_.GenerateTableIndex()));
        groupings.back()->children.front()->children.front()->AddChild(std::move(*branch.place));
        if (judge_.on_grouping) {
          judge_.on_grouping(groupings.back()->Cast<dd::LogicalProjection>().table_index);
        }
      }
      const size_t width = groupings.front()->expressions.size();
      *side.place = branches.size() == 1 ? std::move(groupings.front())
                                         : dd::make_uniq<dd::LogicalSetOperation>(
                                               side.table, width, std::move(groupings), Kind::LOGICAL_UNION, true);
    }
    auto filter = dd::make_uniq<dd::LogicalFilter>(MakeConstant(dd::Value::BOOLEAN(true)));
    for (Term& term : terms_) {
      (term.place != nullptr ? *term.place : filter->expressions.emplace_back()) = std::move(term.lifted);
    }
    filter->AddChild(std::move(joins));
    root_.children.front() = std::move(filter);
  }

  dd::Binder& binder_;
  dd::ClientContext& context_;
  dd::LogicalOperator& root_;
  const FactJudge& judge_;
  dd::column_binding_map_t<ExpressionPointer> projected_;
  std::deque<Term> terms_;
  std::vector<Side> sides_;
  size_t parts_ = 0;
  bool is_refused_ = false;
};

}  // namespace

bool RefusesSomeValues(const dd::Expression& value) {
  return AnyPart(value, IsPartial);
}

Role RoleOf(const dd::LogicalOperator& node, const FactJudge& judge) {
  if (node.type == Kind::LOGICAL_GET) {
    const model::Table* table = ScannedTable(node.Cast<dd::LogicalGet>());
    return table != nullptr ? judge.role_of(*table) : Role::kOther;
  }
  Role role = Role::kOther;
  if (node.type == Kind::LOGICAL_PROJECTION || node.type == Kind::LOGICAL_FILTER || IsUnionAll(node) ||
      JoinTypeOf(node) != dd::JoinType::INVALID) {
    std::ranges::for_each(node.children,
                          [&](const OperatorPointer& child) { role = std::max(role, RoleOf(*child, judge)); });
  }
  return role;
}

void SkipNeedlessGrouping(dd::LogicalOperator& projection) {
  constexpr uint64_t kManyCells = 100'000;
  dd::LogicalOperator& below = *projection.children.front();
  if (below.type != Kind::LOGICAL_AGGREGATE_AND_GROUP_BY) {
    return;
  }
  const CubeRead* read = ReadOf(*below.children.front());
  auto& grouping = below.Cast<dd::LogicalAggregate>();
  const auto merges = [](const ExpressionPointer& expression) {
    const auto& call = expression->Cast<dd::BoundAggregateExpression>();
    return call.children.size() == 1 && !call.filter && !call.IsDistinct() &&
           call.children[0]->return_type == call.return_type;
  };
  if (read == nullptr || read->rows != CubeRead::Rows::kPartial || read->EstimateRows() < kManyCells ||
      !std::ranges::all_of(grouping.expressions, merges)) {
    return;
  }
  for (ExpressionPointer& column : projection.expressions) {
    if (const auto* reference = As<ColumnReference>(*column)) {
      const auto [table, position] = reference->binding;
      const auto* call =
          table == grouping.group_index ? nullptr : As<dd::BoundAggregateExpression>(*grouping.expressions[position]);
      column = (call != nullptr ? call->children.front() : grouping.groups[position])->Copy();
      if (call != nullptr && call->function.name == "merge_counts") {
        column = MakeCoalesce(std::move(column), MakeConstant(dd::Value::BIGINT(0)));
      }
    }
  }
  projection.children.front() = OperatorPointer(std::move(grouping.children.front()));
}

bool AggregateEarly(dd::Binder& binder, dd::LogicalOperator& root, bool ignores_repeats, const FactJudge& judge) {
  return EarlyAggregator(binder, root, judge).Run(ignores_repeats);
}

}  // namespace kyanite::sql
