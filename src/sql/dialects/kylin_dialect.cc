// Apache Kylin 5's meanings and labels.

#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/planner/planner.hpp>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sql/access/guard.h"
#include "sql/dialects/model_columns.h"
#include "sql/dialects/parsed_tree.h"
#include "sql/dialects/sql_dialect.h"

namespace kyanite::sql {
namespace {

using QueryPointer = SqlDialect::QueryPointer;

/// Makes integers divide to integers, which gives every expression the type that Kylin declares for it.
struct IntegerDivider final : QueryWalker {
  void VisitExpression(Slot& expression) override {
    QueryWalker::VisitExpression(expression);
    if (expression->GetExpressionClass() != dd::ExpressionClass::FUNCTION) {
      return;
    }
    auto& call = expression->Cast<dd::FunctionExpression>();
    if (call.function_name == "/") {
      call.function_name = "//";
    } else if (call.function_name == "kylin_divisor" && call.children.size() == 1) {
      expression = ParsedPointer(std::move(call.children[0]));
    }
  }
};

/// Kylin computes a quotient of integers with its fraction, and drops that from the result's columns only. So the
/// result has the types of `declared`, which is the query after an IntegerDivider.
void TruncateQuotients(dd::ClientContext& context, QueryPointer& query, QueryPointer declared) {
  dd::Planner planner(context);
  Guard::CreatePlan(planner, dd::unique_ptr<dd::SQLStatement>(StatementOf(std::move(declared))));
  if (std::ranges::none_of(planner.types, &dd::LogicalType::IsIntegral)) {
    return;
  }
  auto outer = dd::make_uniq<dd::SelectNode>();
  for (size_t column = 0; column < planner.types.size(); ++column) {
    ParsedPointer value = dd::make_uniq<dd::PositionalReferenceExpression>(column + 1);
    if (planner.types[column].IsIntegral()) {
      value = CallOf("kylin_declared", std::move(value), ConstantOf(dd::Value(planner.types[column])));
    }
    value->SetAlias(planner.names[column]);
    outer->select_list.push_back(std::move(value));
  }
  outer->from_table = dd::make_uniq<dd::SubqueryRef>(StatementOf(std::move(query)));
  query = std::move(outer);
}

class Kylin final : public SqlDialect {
 public:
  [[nodiscard]] dialect::Respelling Respell(std::string_view sql) const override {
    return dialect::Respell(sql, dialect::Dialect::kKylin);
  }

  [[nodiscard]] bool MayRewrite(const dialect::Respelling& /*respelling*/, ProjectView& /*view*/) const override {
    return true;
  }

  RewriteNotes Rewrite(const Setting& setting, QueryPointer& query) const override {
    const auto& [context, view, respelling, surroundings] = setting;
    RewriteNotes notes = RewriteQuery(context, *query, dialect::Dialect::kKylin);
    // A computed column keeps its type, so it is spelled out after the query's own divisions are changed.
    QueryPointer declared = notes.divides ? query->Copy() : nullptr;
    SpellOutModelColumns(context, *query, view);
    if (declared) {
      IntegerDivider().VisitQuery(*declared);
      SpellOutModelColumns(context, *declared, view);
      TruncateQuotients(context, query, std::move(declared));
    }
    return notes;
  }

  void Label(const RewriteNotes& notes, std::vector<ResultColumn>& columns) const override {
    for (size_t position = 0; position < columns.size(); ++position) {
      std::string& name = columns[position].name;
      if (name == kUnnamedOutput) {
        name += std::to_string(position);
      } else if (!notes.written_labels.contains(name)) {
        name = Upper(name);
      }
    }
  }
};

}  // namespace

const SqlDialect& KylinDialect() {
  static const Kylin dialect;
  return dialect;
}

}  // namespace kyanite::sql
