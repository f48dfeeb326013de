#include "sql/bind/plan_cache.h"

#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/joinref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include <algorithm>
#include <utility>

#include "sql/access/guard.h"
#include "sql/bind/plan_copy.h"
#include "sql/bind/table_catalog.h"
#include "sql/duckdb/expressions.h"

// A literal may vary only where the binder would do the same with any value. The type of a comparison with a string
// does not depend on the string. That with an integer is the other side's, as long as the integer fits it.

namespace kyanite::sql {
namespace {

using Class = dd::ExpressionClass;
using Test = dd::ExpressionType;

constexpr size_t kMaxEntries = 256;
constexpr size_t kMaxQueryBytes = 16 << 10;

/// Finds where the literals start that a WHERE compares as they stand. It looks only where the binder does not compare
/// one expression with another, as it does a select list with GROUP BY.
class ComparedLiterals {
 public:
  explicit ComparedLiterals(std::vector<dd::idx_t>& starts) : starts_(starts) {}

  void Visit(const dd::QueryNode& query) {
    for (const auto& [name, cte] : query.cte_map.map) {
      Visit(*cte->query->node);
    }
    if (query.type == dd::QueryNodeType::SET_OPERATION_NODE) {
      std::ranges::for_each(query.Cast<dd::SetOperationNode>().children, [this](const auto& child) { Visit(*child); });
    } else if (query.type == dd::QueryNodeType::SELECT_NODE) {
      const auto& select = query.Cast<dd::SelectNode>();
      Visit(*select.from_table);
      if (select.where_clause) {
        Visit(*select.where_clause);
      }
    }
  }

 private:
  void Visit(const dd::TableRef& from) {
    if (from.type == dd::TableReferenceType::JOIN) {
      Visit(*from.Cast<dd::JoinRef>().left);
      Visit(*from.Cast<dd::JoinRef>().right);
    } else if (from.type == dd::TableReferenceType::SUBQUERY) {
      Visit(*from.Cast<dd::SubqueryRef>().subquery->node);
    }
  }

  /// Not inside functions, whose binding may read their arguments.
  void Visit(const dd::ParsedExpression& expression) {
    const Class kind = expression.GetExpressionClass();
    const Test test = expression.GetExpressionType();
    if (kind == Class::CONSTANT && expression.GetQueryLocation().IsValid()) {
      starts_.push_back(expression.GetQueryLocation().GetIndex());
    } else if (kind == Class::SUBQUERY) {
      Visit(*expression.Cast<dd::SubqueryExpression>().subquery->node);
    } else if (kind == Class::CONJUNCTION || kind == Class::COMPARISON || kind == Class::BETWEEN ||
               kind == Class::CAST || test == Test::OPERATOR_NOT || test == Test::COMPARE_IN ||
               test == Test::COMPARE_NOT_IN) {
      dd::ParsedExpressionIterator::EnumerateChildren(expression,
                                                      [this](const dd::ParsedExpression& child) { Visit(child); });
    }
  }

  std::vector<dd::idx_t>& starts_;
};

template <typename Visitor>
void ForEachOperator(dd::LogicalOperator& node, const Visitor& visit) {
  visit(node);
  for (const OperatorPointer& child : node.children) {
    ForEachOperator(*child, visit);
  }
}

/// Throws DuckDB's exception for a string that is not UTF-8.
dd::Value ValueOf(const dialect::QueryShape::Literal& literal) {
  return literal.is_string ? dd::Value(literal.value) : dd::Value::INTEGER(std::stoi(literal.value));
}

/// The number of the literal that a constant was written as; past the last if there is none.
size_t LiteralOf(const dd::Expression& constant, const dialect::QueryShape& shape) {
  const dd::optional_idx start = constant.GetQueryLocation();
  return start.IsValid() ? std::ranges::find(shape.literals, start.GetIndex(), &dialect::QueryShape::Literal::start) -
                               shape.literals.begin()
                         : shape.literals.size();
}

/// Whether `comparison` is made in `type` because that is the type of a column, or of a function of columns.
bool TakesIntegerTypeFromColumn(const dd::Expression& comparison, const dd::LogicalType& type) {
  bool found = false;
  dd::ExpressionIterator::EnumerateChildren(comparison, [&](const dd::Expression& operand) {
    found = found ||
            (operand.return_type == type && operand.GetExpressionClass() != Class::BOUND_CAST && !operand.IsFoldable());
  });
  return found && type.IsIntegral();
}

}  // namespace

PlanCache::Entry::Entry(dialect::QueryShape shape, const dd::SQLStatement& statement)
    : shape_(std::move(shape)), variables_(shape_.literals.size()) {
  ComparedLiterals(compared_).Visit(*statement.Cast<dd::SelectStatement>().node);
}

void PlanCache::Entry::FindVariables(const dd::Expression& expression) {
  dd::ExpressionIterator::EnumerateChildren(expression, [&](const dd::Expression& operand) {
    const auto* cast = As<dd::BoundCastExpression>(operand);
    const auto* constant = As<dd::BoundConstantExpression>(cast != nullptr ? *cast->child : operand);
    if (constant == nullptr) {
      FindVariables(operand);
    }
    const size_t number = constant != nullptr ? LiteralOf(*constant, shape_) : variables_.size();
    if (number == variables_.size() || std::ranges::count(compared_, shape_.literals[number].start) != 1) {
      return;
    }
    const dd::Value written = ValueOf(shape_.literals[number]);
    if (constant->value.type() != written.type() || constant->value != written) {
      return;
    }
    const bool is_string = shape_.literals[number].is_string;
    const dd::LogicalType& type = is_string ? written.type() : operand.return_type;
    // COLUMNS(*) compares one literal with several columns.
    if ((is_string || TakesIntegerTypeFromColumn(expression, type)) && variables_[number].value_or(type) == type) {
      variables_[number] = type;
    } else {
      variables_[number].reset();
      std::erase(compared_, shape_.literals[number].start);
    }
  });
}

void PlanCache::Entry::Observe(dd::CatalogEntry& used) {
  is_reusable_ = is_reusable_ && !ChangesOverTime(used);
  if (used.type == dd::CatalogType::VIEW_ENTRY || used.type == dd::CatalogType::MACRO_ENTRY ||
      used.type == dd::CatalogType::TABLE_MACRO_ENTRY || used.type == dd::CatalogType::TABLE_FUNCTION_ENTRY) {
    compared_.clear();  // Its constants have places in another text, and could be taken for the query's.
  }
}

void PlanCache::Entry::Keep(dd::Planner& planner, std::vector<ResultColumn> columns) {
  if (!is_reusable_) {
    return;
  }
  bound_ = {CopyBoundPlan(*planner.plan), planner.binder->GenerateTableIndex(), std::move(columns)};
  if (!bound_.plan) {
    return;
  }
  ForEachOperator(*bound_.plan, [this](const dd::LogicalOperator& node) {
    if (node.type == dd::LogicalOperatorType::LOGICAL_GET) {
      tables_.push_back(ScannedTable(node.Cast<dd::LogicalGet>()));
    } else if (node.type == dd::LogicalOperatorType::LOGICAL_FILTER) {
      std::ranges::for_each(node.expressions, [this](const auto& predicate) { FindVariables(*predicate); });
    }
  });
  is_reusable_ = !tables_.empty();
}

bool PlanCache::Entry::Fits(const dialect::QueryShape& other) const {
  for (size_t number = 0; number < variables_.size(); ++number) {
    const dialect::QueryShape::Literal& literal = other.literals[number];
    const std::optional<dd::LogicalType>& type = variables_[number];
    if (literal.value != shape_.literals[number].value &&
        !(type && (literal.is_string || type->id() == dd::LogicalTypeId::INTEGER ||
                   ValueOf(literal).DefaultTryCastAs(*type)))) {
      return false;
    }
  }
  return true;
}

bool PlanCache::Takes(const dd::SQLStatement& statement) {
  return statement.type == dd::StatementType::SELECT_STATEMENT && statement.named_param_map.empty();
}

std::optional<dialect::QueryShape> PlanCache::ShapeOf(const std::string& sql) {
  std::string stripped;
  return sql.size() > kMaxQueryBytes || dd::Parser::StripUnicodeSpaces(sql, stripped)
             ? std::nullopt
             : std::optional(dialect::QueryShape(sql));
}

// A name may then mean another table or column.
void PlanCache::ClearIfNamesChanged() {
  if (std::shared_ptr<const void> outline = view_.Outline(); outline != outline_) {
    outline_ = std::move(outline);
    Clear();
  }
}

std::optional<PlanCache::Bound> PlanCache::Find(const dialect::QueryShape& shape) {
  ClearIfNamesChanged();
  const auto [first, last] = entries_.equal_range(shape.text);
  const auto found = std::find_if(first, last, [&shape](const auto& one) { return one.second.Fits(shape); });
  if (found == last) {
    return std::nullopt;
  }
  const Entry& entry = found->second;
  if (!std::ranges::all_of(entry.tables_,
                           [this](const model::Table* table) { return view_.FindTable(table->name).get() == table; })) {
    entries_.erase(found);
    return std::nullopt;
  }
  Bound bound{CopyBoundPlan(*entry.bound_.plan), entry.bound_.table_indexes, entry.bound_.columns};
  const auto vary = [&](dd::BoundConstantExpression& constant, ExpressionPointer& /*slot*/) {
    const size_t number = LiteralOf(constant, entry.shape_);
    if (number < entry.variables_.size() && entry.variables_[number]) {
      constant.value = ValueOf(shape.literals[number]);
    }
  };
  ForEachOperator(*bound.plan, [&vary](dd::LogicalOperator& node) {
    for (size_t part = 0; node.type == dd::LogicalOperatorType::LOGICAL_FILTER && part < node.expressions.size();
         ++part) {
      dd::ExpressionIterator::VisitExpressionMutable<dd::BoundConstantExpression>(node.expressions[part], vary);
    }
  });
  return bound;
}

void PlanCache::Add(Entry entry) {
  if (!entry.bound_.plan || !entry.is_reusable_) {
    return;
  }
  ClearIfNamesChanged();
  if (entries_.size() == kMaxEntries) {
    Clear();
  }
  std::string key = entry.shape_.text;
  entries_.emplace(std::move(key), std::move(entry));
}

}  // namespace kyanite::sql
