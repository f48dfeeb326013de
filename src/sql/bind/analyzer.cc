#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "model/measure_functions.h"
#include "sql/database.h"
#include "sql/dialects/dialect_rewriter.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/duckdb/expressions.h"
#include "sql/duckdb/internal.h"

namespace kyanite::sql {
namespace {

using ParsedPointer = dd::unique_ptr<dd::ParsedExpression>;

UserError Invalid(const model::Located& sql, std::string_view problem) {
  return model::ErrorAt(sql.place, ErrorCode::kInvalidDefinition, "In `{}`: {}", sql.text, problem);
}

/// Only one expression parses both with and without parentheses around it.
ParsedPointer Parse(const model::Located& sql) {
  try {
    dd::Parser alone;
    alone.ParseQuery("SELECT " + sql.text);
    auto list = dd::Parser::ParseExpressionList("(" + sql.text + "\n)");
    if (list.size() != 1 || alone.statements.size() != 1) {
      throw Invalid(sql, "it must be one expression.");
    }
    return std::move(list.front());
  } catch (const dd::Exception& error) {
    throw Invalid(sql, dd::ErrorData(error).RawMessage());
  }
}

/// DuckDB prints the DOUBLE 1e3 as 1000.0, which reads back as a DECIMAL.
class DoubleLiteral final : public dd::ConstantExpression {
 public:
  using ConstantExpression::ConstantExpression;

  [[nodiscard]] std::string ToString() const override {
    const std::string digits = value.ToSQLString();
    return digits.find_first_not_of("-.0123456789") == std::string::npos ? digits + "e0" : digits;
  }
};

/// Rewrites an expression so that it stands alone: computed columns are expanded, and columns are qualified.
class Qualifier {
 public:
  Qualifier(const model::Scope& scope, const model::Located& sql) : scope_(scope), sql_(&sql) {}

  /// The columns that it reads, by their SQL.
  std::map<std::string, Expression> columns;

  void Visit(ParsedPointer& node, bool in_lambda = false) {
    constexpr size_t kMaxNodes = 100'000;
    if (++nodes_ > kMaxNodes) {
      throw Invalid(*sql_, fmt::format("with its computed columns written out, it has more than {} parts.", kMaxNodes));
    }
    switch (node->GetExpressionClass()) {
      case dd::ExpressionClass::COLUMN_REF:
        VisitColumn(node, in_lambda);
        return;
      case dd::ExpressionClass::CONSTANT:
        if (const dd::Value value = node->Cast<dd::ConstantExpression>().value;
            value.type() == dd::LogicalType::DOUBLE) {
          const std::string alias = node->GetAlias();
          node = dd::make_uniq<DoubleLiteral>(value);
          node->SetAlias(alias);
        }
        return;
      case dd::ExpressionClass::SUBQUERY:
      case dd::ExpressionClass::WINDOW:
      case dd::ExpressionClass::STAR:
      case dd::ExpressionClass::PARAMETER:
      case dd::ExpressionClass::POSITIONAL_REFERENCE:
      case dd::ExpressionClass::COLLATE:
        throw Invalid(*sql_, "a definition cannot use subqueries, windows, *, parameters or COLLATE.");
      default:
        in_lambda = in_lambda || node->GetExpressionClass() == dd::ExpressionClass::LAMBDA;
        dd::ParsedExpressionIterator::EnumerateChildren(*node, [&](ParsedPointer& child) { Visit(child, in_lambda); });
    }
  }

 private:
  /// `a.b.c` may be a table's column or a field of a struct, so the longest qualifier is tried first.
  void VisitColumn(ParsedPointer& node, bool in_lambda) {
    const auto parts = node->Cast<dd::ColumnRefExpression>().column_names;
    const std::string alias = node->GetAlias();
    for (size_t name = std::min<size_t>(parts.size(), 3); name-- > 0;) {
      const std::string qualifier =
          dd::StringUtil::Join(dd::vector<std::string>(parts.begin(), parts.begin() + name), ".");
      const model::NamedSql* computed = scope_.FindComputed(qualifier, parts[name]);
      if (computed != nullptr && name + 1 == parts.size() && !expanding_.contains(computed)) {
        Expand(node, *computed);
        node->SetAlias(alias);
        return;
      }
      if (std::optional<Expression> column = scope_.FindColumn(qualifier, parts[name], sql_->place)) {
        node = Parse({column->sql, sql_->place});
        auto& qualified = node->Cast<dd::ColumnRefExpression>().column_names;
        qualified.insert(qualified.end(), parts.begin() + name + 1, parts.end());
        node->SetAlias(alias);
        columns.emplace(column->sql, *column);
        return;
      }
      if (computed != nullptr && expanding_.contains(computed)) {
        throw Invalid(*sql_, fmt::format("computed column '{}' depends on itself.", computed->name));
      }
    }
    if (Lower(parts.front()).starts_with("current_") || Lower(parts.front()).starts_with("localtime")) {
      throw Invalid(*sql_, "it must give the same value every time, and a column of that name does not exist.");
    }
    if (!in_lambda) {  // Else it is the lambda's parameter, or the binder will refuse it.
      throw scope_.UnknownColumn({dd::StringUtil::Join(parts, "."), sql_->place});
    }
  }

  void Expand(ParsedPointer& node, const model::NamedSql& computed) {
    constexpr size_t kMaxDepth = 100;
    if (expanding_.size() == kMaxDepth) {
      throw Invalid(*sql_, fmt::format("computed columns are nested more than {} deep.", kMaxDepth));
    }
    const model::Located* outer = std::exchange(sql_, &computed.sql);
    expanding_.insert(&computed);
    node = Parse(computed.sql);
    Visit(node);
    expanding_.erase(&computed);
    sql_ = outer;
  }

  const model::Scope& scope_;
  const model::Located* sql_;
  std::set<const model::NamedSql*> expanding_;
  size_t nodes_ = 0;
};

/// Null unless it calls the function of that name.
dd::FunctionExpression* AsCall(dd::ParsedExpression& expression, std::string_view name) {
  auto* call = expression.GetExpressionClass() == dd::ExpressionClass::FUNCTION
                   ? &expression.Cast<dd::FunctionExpression>()
                   : nullptr;
  return call != nullptr && SameName(call->function_name, name) ? call : nullptr;
}

double NumberIn(const dd::ParsedExpression& argument, const model::Located& sql) {
  if (argument.GetExpressionClass() != dd::ExpressionClass::CONSTANT ||
      !argument.Cast<dd::ConstantExpression>().value.type().IsNumeric()) {
    throw Invalid(sql,
                  fmt::format("{} must be a number. Several columns go in a row, as in (a, b).", argument.ToString()));
  }
  return argument.Cast<dd::ConstantExpression>().value.GetValue<double>();
}

/// A FROM clause with the given columns and no rows.
std::string TablesSql(const model::Scope& scope, const std::map<std::string, Expression>& columns) {
  std::map<uint32_t, std::string> lists;
  for (const auto& [sql, column] : columns) {
    const uint32_t table = column.tables.front();
    lists[table] += fmt::format("NULL::{} AS {}, ", column.type.name,
                                sql.substr(QuoteName(scope.tables()[table].alias).size() + 1));
  }
  std::string from;
  for (const auto& [table, list] : lists) {
    from +=
        fmt::format("{} (SELECT {}) AS {}", from.empty() ? "FROM" : ",", list, QuoteName(scope.tables()[table].alias));
  }
  return from;
}

struct JoinParts {
  std::vector<model::JoinKey> keys;
  model::Validity validity;
  size_t starts = 0;
  size_t ends = 0;
};

UserError NotAJoin(const model::Located& sql) {
  return model::ErrorAt(
      sql.place, ErrorCode::kNotSupported,
      "In `{}`: a join's condition must be equalities joined by AND, and perhaps one validity range, as in "
      "`day >= shop.valid_from AND day < shop.valid_to`, whose two ends have one type.",
      sql.text);
}

class DuckDbAnalyzer final : public model::SqlAnalyzer {
 public:
  explicit DuckDbAnalyzer(std::unique_ptr<dd::Connection> connection) : connection_(std::move(connection)) {}

  Expression Scalar(const model::Scope& scope, const model::Located& sql) override {
    return Analyze(scope, Parse(sql), sql).first;
  }

  model::AggregateCall Aggregate(const model::Scope& scope, const model::Located& sql) override {
    const ParsedPointer parsed = Parse(sql);
    if (parsed->GetExpressionClass() != dd::ExpressionClass::FUNCTION ||
        parsed->Cast<dd::FunctionExpression>().is_operator) {
      throw Invalid(sql,
                    "a measure is one aggregate call, such as sum(price). Do arithmetic on aggregates in the query.");
    }
    auto& call = parsed->Cast<dd::FunctionExpression>();
    model::AggregateCall result{.function = Lower(call.function_name), .distinct = call.distinct};
    const measure::MeasureFunction* function = measure::FindMeasureFunction(result.function, call.distinct);
    if (function == nullptr && (result.function != model::kRawFunction || call.distinct)) {
      return result;
    }
    if (call.export_state || !call.order_bys->orders.empty()) {
      throw Invalid(sql, "a measure takes no ORDER BY.");
    }
    if (function == nullptr && (call.children.size() != 1 || call.filter)) {
      throw Invalid(sql, "raw takes one column, and no filter.");
    }
    if (function == &measure::kCountDistinctFunction && call.children.size() > 1) {
      CountCompleteRows(call.children, call.filter);
    }
    if (function != nullptr && !call.children.empty()) {
      TakeOtherArguments(scope, function->kind->call, call, sql, result);
    }
    if (call.children.size() > 1) {
      throw Invalid(sql, "the function has too many arguments.");
    }
    if (!call.children.empty()) {
      result.argument = Analyze(scope, std::move(call.children.front()), sql).first;
    }
    if (call.filter) {
      result.filter = Analyze(scope, std::move(call.filter), sql).first;
      if (result.filter->type.kind != TypeKind::kBoolean) {
        throw Invalid(sql,
                      fmt::format("the filter must be a condition, but its type is {}.", result.filter->type.name));
      }
    }
    return result;
  }

  model::Join JoinCondition(const model::Scope& scope, const model::Located& sql) override {
    JoinParts parts;
    AddConditions(scope, Parse(sql), sql, parts);
    if (parts.keys.empty() || parts.starts > 1 || parts.starts != parts.ends ||
        parts.validity.start.foreign != parts.validity.end.foreign ||
        parts.validity.start.type != parts.validity.end.type) {
      throw NotAJoin(sql);
    }
    return {.keys = std::move(parts.keys),
            .validity = parts.starts == 1 ? std::optional(parts.validity) : std::nullopt};
  }

 private:
  /// Fills in the partners and the parameter, and leaves the state's own argument as the call's first.
  void TakeOtherArguments(const model::Scope& scope, measure::CallForm form, dd::FunctionExpression& call,
                          const model::Located& sql, model::AggregateCall& result) {
    auto& arguments = call.children;
    const auto take_last = [&arguments] {
      ParsedPointer last = std::move(arguments.back());
      arguments.pop_back();
      return last;
    };
    const auto add_partners = [&](const dd::vector<ParsedPointer>& values) {
      for (const ParsedPointer& value : values) {
        result.partners.push_back(Analyze(scope, value->Copy(), sql).first);
      }
    };
    if (form == measure::CallForm::kRanked) {
      dd::FunctionExpression* sum = arguments.size() == 3 ? AsCall(*arguments[1], "sum") : nullptr;
      if (dd::FunctionExpression* count = arguments.size() == 3 ? AsCall(*arguments[1], "count_star") : nullptr) {
        count->children.push_back(dd::make_uniq<dd::ConstantExpression>(dd::Value::INTEGER(1)));
        sum = count;
      }
      if (sum == nullptr || sum->children.size() != 1 || sum->distinct || (sum->filter && call.filter)) {
        throw Invalid(sql, "it must have the form top_n(column, sum(value), 100) or top_n(column, count(*), 100).");
      }
      result.parameter = NumberIn(*take_last(), sql);
      call.filter = std::move(call.filter ? call.filter : sum->filter);
      ParsedPointer value = std::move(sum->children.front());
      arguments.pop_back();
      const dd::FunctionExpression* row = AsCall(*arguments.front(), "row");
      add_partners(row != nullptr ? row->children : arguments);
      arguments.front() = std::move(value);
    } else if (form == measure::CallForm::kPair) {
      if (arguments.size() != 2) {
        throw Invalid(sql, "the function takes two arguments.");
      }
      result.partners.push_back(Analyze(scope, take_last(), sql).first);
    } else if (form == measure::CallForm::kQuantile) {
      if (arguments.size() > 1 && SameName(arguments.back()->GetAlias(), "error")) {
        result.parameter = NumberIn(*take_last(), sql);
      }
      if (arguments.size() > 1) {
        throw Invalid(sql, "one measure serves every fraction, so give only the value, and perhaps `error := 0.001`.");
      }
    } else if (form == measure::CallForm::kCounted) {
      if (arguments.size() == 2) {
        result.parameter = NumberIn(*take_last(), sql);
      }
      if (const dd::FunctionExpression* row = AsCall(*arguments.front(), "row")) {
        add_partners(row->children);
      }
    }
  }

  std::pair<Expression, ExpressionPointer> Analyze(const model::Scope& scope, ParsedPointer parsed,
                                                   const model::Located& sql) {
    Qualifier qualifier(scope, sql);
    qualifier.Visit(parsed);
    if (parsed->GetExpressionClass() == dd::ExpressionClass::COLUMN_REF &&
        parsed->Cast<dd::ColumnRefExpression>().column_names.size() == 2) {
      return {qualifier.columns.begin()->second, nullptr};
    }
    Expression result{.sql = parsed->ToString()};
    OperatorPointer plan;
    try {
      plan =
          BindSql(*connection_->context, fmt::format("SELECT {} {}", result.sql, TablesSql(scope, qualifier.columns)))
              .plan;
    } catch (const dd::Exception& error) {
      const std::string message = dd::ErrorData(error).RawMessage();
      throw Invalid(sql, message.substr(0, message.find("\n\tCandidate functions")));
    }
    const dd::LogicalOperatorType below = plan->children.front()->type;
    if (below == dd::LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY ||
        below == dd::LogicalOperatorType::LOGICAL_UNNEST) {
      throw Invalid(sql, "it must give one value for each row, so it cannot hold an aggregate or unnest.");
    }
    ExpressionPointer bound = std::move(plan->expressions.front());
    if (ChangesOverTime(*bound)) {
      throw Invalid(sql, "it must give the same value every time, which random(), now() and age(x) do not.");
    }
    result.type =
        TypeOf(bound->return_type.id() == dd::LogicalTypeId::SQLNULL ? dd::LogicalType::INTEGER : bound->return_type);
    result.zone_dependent = TouchesTimeZone(*bound);
    std::set<uint32_t> tables;
    for (const auto& [name, column] : qualifier.columns) {
      tables.insert(column.tables.front());
      result.columns.push_back(column.columns.front());
      result.zone_dependent = result.zone_dependent || column.zone_dependent;
    }
    result.tables.assign(tables.begin(), tables.end());
    return {std::move(result), std::move(bound)};
  }

  void AddConditions(const model::Scope& scope, ParsedPointer condition, const model::Located& sql, JoinParts& parts) {
    using Test = dd::ExpressionType;
    const Test test = condition->GetExpressionType();
    if (test == Test::CONJUNCTION_AND) {
      for (ParsedPointer& part : condition->Cast<dd::ConjunctionExpression>().children) {
        AddConditions(scope, std::move(part), sql, parts);
      }
    } else if (test == Test::COMPARE_BETWEEN) {
      auto& between = condition->Cast<dd::BetweenExpression>();
      AddBound(scope,
               dd::make_uniq<dd::ComparisonExpression>(Test::COMPARE_GREATERTHANOREQUALTO, between.input->Copy(),
                                                       std::move(between.lower)),
               sql, parts);
      AddBound(scope,
               dd::make_uniq<dd::ComparisonExpression>(Test::COMPARE_LESSTHANOREQUALTO, between.input->Copy(),
                                                       std::move(between.upper)),
               sql, parts);
    } else if (test == Test::CONJUNCTION_OR) {  // day < valid_to OR valid_to IS NULL
      auto& choices = condition->Cast<dd::ConjunctionExpression>().children;
      const size_t open = choices[0]->GetExpressionType() == Test::OPERATOR_IS_NULL ? 0 : 1;
      if (choices.size() != 2 || choices[open]->GetExpressionType() != Test::OPERATOR_IS_NULL) {
        throw NotAJoin(sql);
      }
      const size_t ends = parts.ends;
      AddBound(scope, std::move(choices[1 - open]), sql, parts);
      if (parts.ends == ends ||
          parts.validity.end.primary !=
              Analyze(scope, std::move(choices[open]->Cast<dd::OperatorExpression>().children[0]), sql).first) {
        throw NotAJoin(sql);
      }
      parts.validity.may_be_open = true;
    } else if (test == Test::COMPARE_EQUAL) {
      parts.keys.push_back(KeyOf(scope, std::move(condition), sql).first);
    } else {
      AddBound(scope, std::move(condition), sql, parts);
    }
  }

  void AddBound(const model::Scope& scope, ParsedPointer condition, const model::Located& sql, JoinParts& parts) {
    using Test = dd::ExpressionType;
    Test test = condition->GetExpressionType();
    if (test < Test::COMPARE_LESSTHAN || test > Test::COMPARE_GREATERTHANOREQUALTO) {
      throw NotAJoin(sql);
    }
    auto [key, flipped] = KeyOf(scope, std::move(condition), sql);
    test = flipped ? dd::FlipComparisonExpression(test) : test;
    model::Validity& validity = parts.validity;
    if (test == Test::COMPARE_GREATERTHAN || test == Test::COMPARE_GREATERTHANOREQUALTO) {
      ++parts.starts;
      validity.start = std::move(key);
      validity.includes_start = test != Test::COMPARE_GREATERTHAN;
    } else {
      ++parts.ends;
      validity.end = std::move(key);
      validity.includes_end = test != Test::COMPARE_LESSTHAN;
    }
  }

  /// The sides of a comparison, and whether the joined table's is on the left.
  std::pair<model::JoinKey, bool> KeyOf(const model::Scope& scope, ParsedPointer condition, const model::Located& sql) {
    const auto& equality = condition->Cast<dd::ComparisonExpression>();
    model::JoinKey key{.foreign = Analyze(scope, equality.left->Copy(), sql).first,
                       .primary = Analyze(scope, equality.right->Copy(), sql).first};
    const std::vector<uint32_t> joined{static_cast<uint32_t>(scope.tables().size() - 1)};
    const bool flipped = key.foreign.tables == joined;
    if (flipped) {
      std::swap(key.foreign, key.primary);
    }
    if (key.primary.tables != joined || key.foreign.tables.empty() || key.foreign.tables.back() == joined.front()) {
      throw Invalid(sql, fmt::format("each comparison must have {} on one side, and earlier tables on the other.",
                                     scope.tables().back().alias));
    }
    const ExpressionPointer bound = Analyze(scope, std::move(condition), sql).second;
    const dd::LogicalType& type = bound->Cast<dd::BoundComparisonExpression>().left->return_type;
    key.type = TypeOf(type);
    if (key.type.kind >= TypeKind::kPrinted && type.id() != dd::LogicalTypeId::UUID &&
        type.id() != dd::LogicalTypeId::ENUM) {
      throw Invalid(sql,
                    fmt::format("a join key cannot be {}. Cast both sides to a number or to text.", key.type.name));
    }
    // Comparing a TIMESTAMP with an instant takes the zone, although neither side does alone.
    key.foreign.zone_dependent = key.foreign.zone_dependent || (key.type.kind == TypeKind::kInstant &&
                                                                key.foreign.type.name != key.primary.type.name);
    return {std::move(key), flipped};
  }

  std::unique_ptr<dd::Connection> connection_;
};

}  // namespace

std::unique_ptr<model::SqlAnalyzer> Database::MakeAnalyzer() const {
  return std::make_unique<DuckDbAnalyzer>(Connect("UTC"));
}

}  // namespace kyanite::sql
