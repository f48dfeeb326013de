#include "sql/match/star_query.h"

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_any_join.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "sql/bind/table_catalog.h"
#include "sql/duckdb/expression_parts.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;
using Link = StarQuery::Link;

/// How a join treats its sides. The other side is the one that it links to the kept one.
struct JoinShape {
  Link link;
  size_t kept_side = 0;
};

/// Nothing for an operator that is no join, or in which a row's fate depends on the other rows of its side.
std::optional<JoinShape> ShapeOf(const dd::LogicalOperator& node) {
  if (node.type == Kind::LOGICAL_CROSS_PRODUCT) {
    return JoinShape{Link::kCross};
  }
  const bool correlated = node.type == Kind::LOGICAL_DELIM_JOIN;
  if (!correlated && node.type != Kind::LOGICAL_COMPARISON_JOIN && node.type != Kind::LOGICAL_ANY_JOIN) {
    return std::nullopt;
  }
  switch (node.Cast<dd::LogicalJoin>().join_type) {
    case dd::JoinType::INNER:
      return JoinShape{correlated ? Link::kSubquery : Link::kCross};
    case dd::JoinType::LEFT:
      return JoinShape{correlated ? Link::kSubquery : Link::kLeft};
    case dd::JoinType::RIGHT:
      return correlated ? std::nullopt : std::optional(JoinShape{Link::kLeft, 1});
    case dd::JoinType::SEMI:
    case dd::JoinType::ANTI:
    case dd::JoinType::MARK:
    case dd::JoinType::SINGLE:
      return JoinShape{Link::kSubquery};
    default:
      return std::nullopt;
  }
}

bool IsTable(const dd::LogicalOperator& node) {
  return node.type == Kind::LOGICAL_GET && ScannedTable(node.Cast<dd::LogicalGet>()) != nullptr;
}

/// Only this can be flattened on the right of a left join: a filter there would not drop rows, and an expression there
/// would be NULL for rows without a match.
bool IsBareTable(const dd::LogicalOperator& node) {
  if (node.type != Kind::LOGICAL_PROJECTION) {
    return IsTable(node);
  }
  return std::ranges::all_of(node.expressions, [](const auto& value) { return As<ColumnReference>(*value); }) &&
         IsBareTable(*node.children[0]);
}

/// The first operator that hides its rows, unless a table is in sight.
const dd::LogicalOperator* FindObstacle(const dd::LogicalOperator& node) {
  if (node.type == Kind::LOGICAL_PROJECTION || node.type == Kind::LOGICAL_FILTER) {
    return FindObstacle(*node.children[0]);
  }
  if (const std::optional<JoinShape> join = ShapeOf(node)) {
    const dd::LogicalOperator* obstacle = FindObstacle(*node.children[join->kept_side]);
    return obstacle != nullptr && join->link == Link::kCross && FindObstacle(*node.children[1]) == nullptr ? nullptr
                                                                                                           : obstacle;
  }
  return IsTable(node) ? nullptr : &node;
}

class Flattener {
 public:
  explicit Flattener(dd::ClientContext& context) : context_(context) {}

  std::variant<StarQuery, route::Miss> Flatten(dd::LogicalOperator& root) && {
    Visit(root.children.front());
    if (root.type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY) {
      for (const auto& group : root.Cast<dd::LogicalAggregate>().groups) {
        star_.outputs.push_back(Inline(*group));
      }
    }
    for (const auto& output : root.expressions) {
      star_.outputs.push_back(Inline(*output));
    }
    if (miss_) {
      return *std::move(miss_);
    }
    TightenJoins();
    std::erase_if(star_.predicates, [this](const ExpressionPointer& predicate) {
      const std::optional<dd::Value> value = Fold(context_, *predicate);
      return value && !value->IsNull() && dd::BooleanValue::Get(*value);
    });
    return std::move(star_);
  }

 private:
  /// Makes each left join an inner one if a predicate drops the rows without a match. Its conditions are then
  /// predicates, which may do the same for the joins before it.
  void TightenJoins() {
    for (size_t position = star_.inputs.size(); position-- > 0;) {
      const auto drops_unmatched = [position](const ExpressionPointer& predicate) {
        return RejectsNulls(
            *predicate, [position](const ColumnReference& column) { return column.binding.table_index == position; });
      };
      if (StarQuery::Input& input = star_.inputs[position];
          input.link == Link::kLeft && std::ranges::any_of(star_.predicates, drops_unmatched)) {
        input.link = Link::kCross;
        std::ranges::move(input.conditions, std::back_inserter(star_.predicates));
        input.conditions.clear();
      }
    }
  }

  void Refuse(std::string reason) {
    if (!miss_) {
      miss_ = route::Miss{std::move(reason)};
    }
  }

  /// A table is in sight under `node`.
  void Visit(OperatorPointer& node) {
    if (node->type == Kind::LOGICAL_GET) {
      AddTable(node);
    } else if (node->type == Kind::LOGICAL_PROJECTION) {
      Visit(node->children[0]);
      for (size_t position = 0; position < node->expressions.size(); ++position) {
        columns_[{node->Cast<dd::LogicalProjection>().table_index, position}] = Inline(*node->expressions[position]);
      }
    } else if (node->type == Kind::LOGICAL_FILTER) {
      Visit(node->children[0]);
      for (const auto& predicate : node->expressions) {
        SplitConjuncts(Inline(*predicate), star_.predicates);
      }
    } else {
      VisitJoin(node, *ShapeOf(*node));
    }
  }

  void VisitSide(OperatorPointer& side, bool flattens) {
    if (flattens) {
      Visit(side);
    } else {
      AddOperator(side, side->GetColumnBindings());
    }
  }

  void AddTable(OperatorPointer& node) {
    const auto& scan = node->Cast<dd::LogicalGet>();
    const auto& ids = scan.GetColumnIds();
    for (size_t position = 0; position < ids.size(); ++position) {
      const dd::idx_t column = ids[position].GetPrimaryIndex();
      columns_[{scan.table_index, position}] = dd::make_uniq<ColumnReference>(
          scan.names[column], scan.returned_types[column], dd::ColumnBinding(star_.inputs.size(), column));
    }
    star_.inputs.push_back({.table = ScannedTable(scan), .place = &node});
  }

  /// Its columns get their types from the references to them.
  void AddOperator(OperatorPointer& node, dd::vector<dd::ColumnBinding> bindings) {
    for (size_t column = 0; column < bindings.size(); ++column) {
      columns_[bindings[column]] = MakeColumn(dd::LogicalType::SQLNULL, star_.inputs.size(), column);
    }
    star_.inputs.push_back({.place = &node, .bindings = std::move(bindings)});
  }

  void VisitJoin(OperatorPointer& node, JoinShape shape) {
    OperatorPointer& kept = node->children[shape.kept_side];
    OperatorPointer& other = node->children[1 - shape.kept_side];
    VisitSide(kept, FindObstacle(*kept) == nullptr);
    if (shape.link == Link::kSubquery) {
      AddSubquery(node);
      return;
    }
    VisitSide(other, shape.link == Link::kLeft ? IsBareTable(*other) : FindObstacle(*other) == nullptr);
    if (shape.link == Link::kLeft) {
      star_.inputs.back().link = Link::kLeft;
    }
    ExpressionList& conjuncts = shape.link == Link::kLeft ? star_.inputs.back().conditions : star_.predicates;
    if (node->type == Kind::LOGICAL_ANY_JOIN) {
      SplitConjuncts(Inline(*node->Cast<dd::LogicalAnyJoin>().condition), conjuncts);
    } else if (node->type == Kind::LOGICAL_COMPARISON_JOIN) {
      const auto& join = node->Cast<dd::LogicalComparisonJoin>();
      for (const auto& [left, right, comparison] : join.conditions) {
        conjuncts.push_back(MakeComparison(comparison, Inline(*left), Inline(*right)));
      }
      if (join.predicate) {
        SplitConjuncts(Inline(*join.predicate), conjuncts);
      }
    }
  }

  void AddSubquery(OperatorPointer& node) {
    dd::vector<dd::ColumnBinding> bindings = node->children[1]->GetColumnBindings();
    if (const auto& join = node->Cast<dd::LogicalJoin>(); join.join_type == dd::JoinType::MARK) {
      bindings.emplace_back(join.mark_index, 0);
    }
    AddOperator(node, std::move(bindings));
    StarQuery::Input& input = star_.inputs.back();
    input.link = Link::kSubquery;
    if (node->type == Kind::LOGICAL_DELIM_JOIN) {
      input.correlated_columns = node->Cast<dd::LogicalComparisonJoin>().duplicate_eliminated_columns.size();
    }
    dd::LogicalOperatorVisitor::EnumerateExpressions(
        *node, [&](ExpressionPointer* expression) { input.conditions.push_back(Inline(**expression)); });
  }

  /// A copy of `expression` over the inputs' columns.
  ExpressionPointer Inline(const dd::Expression& expression) {
    if (IsVolatile(expression) || expression.HasParameter()) {
      Refuse(fmt::format("{} may differ from row to row", expression.ToString()));
    }
    ExpressionPointer copy = expression.Copy();
    Substitute(copy);
    Normalize(context_, copy);
    return copy;
  }

  void Substitute(ExpressionPointer& node) {
    constexpr size_t kMaxParts = 100'000;  // Nested subqueries can double an expression at each level.
    if (miss_) {
      return;
    }
    const auto* column = As<ColumnReference>(*node);
    if (column == nullptr) {
      node->ClearAlias();
      dd::ExpressionIterator::EnumerateChildren(*node, [this](ExpressionPointer& child) { Substitute(child); });
      return;
    }
    const auto found = columns_.find(column->binding);
    if (column->depth != 0 || found == columns_.end()) {
      Refuse(fmt::format("{} is computed outside the subquery", column->ToString()));
      return;
    }
    const ExpressionPointer reference = std::exchange(node, found->second->Copy());
    if (As<ColumnReference>(*node) != nullptr) {
      node->return_type = reference->return_type;  // With its collation.
      node->SetAlias(node->HasAlias() ? node->GetAlias() : reference->GetAlias());
    }
    dd::ExpressionIterator::EnumerateExpression(node, [this](dd::Expression&) { ++parts_; });
    if (parts_ > kMaxParts) {
      Refuse("its expressions are too large to compare");
    }
  }

  dd::ClientContext& context_;
  StarQuery star_;
  dd::column_binding_map_t<ExpressionPointer> columns_;
  std::optional<route::Miss> miss_;
  size_t parts_ = 0;
};

}  // namespace

dd::ColumnBinding StarQuery::Input::BindingOf(size_t column) const {
  if (table == nullptr) {
    return bindings[column];
  }
  const auto& scan = (*place)->Cast<dd::LogicalGet>();
  const auto& ids = scan.GetColumnIds();
  return {scan.table_index,
          static_cast<size_t>(std::ranges::find(ids, column, &dd::ColumnIndex::GetPrimaryIndex) - ids.begin())};
}

std::variant<StarQuery, route::Miss> FlattenStar(dd::ClientContext& context, dd::LogicalOperator& root) {
  const dd::LogicalOperator* obstacle = FindObstacle(*root.children.front());
  if (obstacle == nullptr) {
    return Flattener(context).Flatten(root);
  }
  if (obstacle->type == Kind::LOGICAL_COMPARISON_JOIN || obstacle->type == Kind::LOGICAL_ANY_JOIN) {
    return route::Miss{"it has a full join"};
  }
  if (obstacle->type == Kind::LOGICAL_AGGREGATE_AND_GROUP_BY || obstacle->type == Kind::LOGICAL_DISTINCT) {
    return route::Miss();
  }
  if (obstacle->children.empty()) {
    return route::Miss{"it keeps the rows of something that is not a table of the project"};
  }
  return route::Miss{fmt::format("the rows pass through {} before they are aggregated",
                                 Lower(dd::LogicalOperatorToString(obstacle->type)))};
}

}  // namespace kyanite::sql
