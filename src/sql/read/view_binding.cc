#include "sql/read/view_binding.h"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/recursive_cte_node.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/joinref.hpp>
#include <duckdb/parser/tableref/pivotref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/operator/logical_join.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/table.h"
#include "sql/dialects/query_walker.h"
#include "sql/duckdb/expressions.h"
#include "sql/duckdb/extensions.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;
using TablePointer = dd::unique_ptr<dd::TableRef>;

/// Names a constant beside a table's columns, which is the table's position.
constexpr std::string_view kTableColumn = "kyanite_table";

class NameFinder final : public QueryWalker {
 public:
  explicit NameFinder(const std::function<void(TablePointer&)>& visit) : visit_(visit) {}

  void VisitQuery(dd::QueryNode& query) override {
    const size_t outer = ctes_.size();
    if (query.type == dd::QueryNodeType::RECURSIVE_CTE_NODE) {
      ctes_.push_back(Lower(query.Cast<dd::RecursiveCTENode>().ctename));
    }
    auto own = std::exchange(query.cte_map.map, {});
    for (auto& [name, cte] : own) {
      VisitQuery(*cte->query->node);
      ctes_.push_back(Lower(name));
    }
    QueryWalker::VisitQuery(query);
    query.cte_map.map = std::move(own);
    ctes_.resize(outer);
  }

  void VisitSelect(dd::SelectNode& select) override {
    QueryWalker::VisitSelect(select);
    Offer(select.from_table);
  }

  void VisitTable(dd::TableRef& table) override {
    QueryWalker::VisitTable(table);
    if (table.type == dd::TableReferenceType::JOIN) {
      Offer(table.Cast<dd::JoinRef>().left);
      Offer(table.Cast<dd::JoinRef>().right);
    } else if (table.type == dd::TableReferenceType::PIVOT) {
      Offer(table.Cast<dd::PivotRef>().source);
    }
  }

 private:
  void Offer(TablePointer& table) {
    if (table->type == dd::TableReferenceType::BASE_TABLE) {
      if (const auto& name = table->Cast<dd::BaseTableRef>();
          !name.schema_name.empty() || std::ranges::count(ctes_, Lower(name.table_name)) == 0) {
        visit_(table);
      }
    }
  }

  const std::function<void(TablePointer&)>& visit_;
  std::vector<std::string> ctes_;
};

/// Among the outputs of the projection that stands for one of the view's tables. Nothing for any other operator.
std::optional<size_t> FindOutput(const dd::LogicalOperator& node, std::string_view name) {
  if (node.type != Kind::LOGICAL_PROJECTION || node.expressions.front()->GetAlias() != kTableColumn) {
    return std::nullopt;
  }
  const auto found =
      std::ranges::find(node.expressions, name, [](const ExpressionPointer& one) { return one->GetAlias(); });
  return found == node.expressions.end() ? std::nullopt : std::optional<size_t>(found - node.expressions.begin());
}

/// The children of which the node treats each row by itself. Of a UNION ALL they count together; else any one will do.
std::vector<size_t> RowWiseChildren(const dd::LogicalOperator& node) {
  using Join = dd::JoinType;
  switch (node.type) {
    case Kind::LOGICAL_PROJECTION:
    case Kind::LOGICAL_FILTER:
    case Kind::LOGICAL_UNNEST:
    case Kind::LOGICAL_ORDER_BY:
      return {0};
    case Kind::LOGICAL_MATERIALIZED_CTE:
      return {1};
    case Kind::LOGICAL_CROSS_PRODUCT:
      return {0, 1};
    case Kind::LOGICAL_COMPARISON_JOIN:
    case Kind::LOGICAL_ANY_JOIN:
    case Kind::LOGICAL_ASOF_JOIN:
    case Kind::LOGICAL_DEPENDENT_JOIN: {
      const Join type = node.Cast<dd::LogicalJoin>().join_type;
      const bool is_plain = node.type == Kind::LOGICAL_COMPARISON_JOIN || node.type == Kind::LOGICAL_ANY_JOIN;
      std::vector<size_t> sides;
      if (type == Join::INNER || type == Join::LEFT || type == Join::SEMI || type == Join::ANTI || type == Join::MARK ||
          type == Join::SINGLE) {
        sides.push_back(0);
      }
      if (is_plain && (type == Join::INNER || type == Join::RIGHT)) {
        sides.push_back(1);
      }
      return sides;
    }
    default:
      return {};
  }
}

/// Makes the kFileColumn of its row sources an output of each operator up to this one.
dd::ColumnBinding PassOnFileColumn(dd::LogicalOperator& node) {
  if (const std::optional<size_t> position = FindOutput(node, model::kFileColumn)) {
    return node.GetColumnBindings()[*position];
  }
  if (node.type == Kind::LOGICAL_UNION) {
    std::ranges::for_each(node.children, [](const OperatorPointer& child) { PassOnFileColumn(*child); });
    auto& all = node.Cast<dd::LogicalSetOperation>();
    return {all.table_index, all.column_count++};
  }
  const std::vector<size_t> children = RowWiseChildren(node);
  const dd::ColumnBinding below = PassOnFileColumn(*node.children[*std::ranges::find_if(
      children, [&node](size_t child) { return !FindRowSources(*node.children[child]).empty(); })]);
  if (node.type != Kind::LOGICAL_PROJECTION) {
    return below;
  }
  node.expressions.push_back(MakeColumn(dd::LogicalType::VARCHAR, below.table_index, below.column_index));
  return node.GetColumnBindings().back();
}

/// Takes the view's SQL, and then the name of each table with the SELECT that reads it. If those give kFileColumn, so
/// does the view.
OperatorPointer BindViewFunction(dd::ClientContext& context, dd::TableFunctionBindInput& input, dd::idx_t table,
                                 dd::vector<std::string>& names) {
  std::vector<std::string> tables;
  std::vector<std::string> selects;
  for (size_t argument = 1; argument + 1 < input.inputs.size(); argument += 2) {
    tables.push_back(input.inputs[argument].ToString());
    selects.push_back(input.inputs[argument + 1].ToString());
  }
  const auto binder = dd::Binder::CreateBinder(context, input.binder, dd::BinderType::VIEW_BINDER);
  dd::BoundStatement view = BindView(*binder, input.inputs.front().ToString(), tables, selects);
  names = view.names;
  const dd::vector<dd::ColumnBinding> bindings = view.plan->GetColumnBindings();
  dd::vector<ExpressionPointer> outputs;
  for (size_t column = 0; column < names.size(); ++column) {
    outputs.push_back(MakeColumn(view.types[column], bindings[column].table_index, bindings[column].column_index));
  }
  if (!FindRowSources(*view.plan).empty()) {
    const dd::ColumnBinding file = PassOnFileColumn(*view.plan);
    outputs.push_back(MakeColumn(dd::LogicalType::VARCHAR, file.table_index, file.column_index));
    names.emplace_back(model::kFileColumn);
  }
  auto projection = dd::make_uniq<dd::LogicalProjection>(table, std::move(outputs));
  projection->AddChild(std::move(view.plan));
  return projection;
}

}  // namespace

dd::unique_ptr<dd::SelectStatement> ParseSelect(const std::string& sql) {
  dd::Parser parser;
  parser.ParseQuery(sql);
  if (parser.statements.size() != 1 || parser.statements.front()->type != dd::StatementType::SELECT_STATEMENT ||
      !parser.statements.front()->named_param_map.empty() || sql.find('\0') != std::string::npos) {
    throw dd::ParserException("it must be one SELECT, without parameters.");
  }
  return dd::unique_ptr_cast<dd::SQLStatement, dd::SelectStatement>(std::move(parser.statements.front()));
}

void ForEachTableName(dd::QueryNode& query, const std::function<void(TablePointer& name)>& visit) {
  NameFinder(visit).VisitQuery(query);
}

std::optional<size_t> FindTableNamed(const dd::BaseTableRef& name, std::span<const std::string> tables) {
  const std::string schema = name.schema_name.empty() ? DEFAULT_SCHEMA : Lower(name.schema_name);
  std::vector<std::string> candidates{schema + "." + name.table_name};
  if (schema == DEFAULT_SCHEMA || schema == "public") {
    candidates.insert(schema == DEFAULT_SCHEMA ? candidates.begin() : candidates.end(), name.table_name);
    candidates.push_back("public." + name.table_name);
  }
  const bool is_ours = (name.catalog_name.empty() || SameName(name.catalog_name, kCatalogName)) && !name.at_clause &&
                       name.table_name.find('.') == std::string::npos;
  for (const std::string& candidate : is_ours ? candidates : std::vector<std::string>()) {
    if (const auto found =
            std::ranges::find_if(tables, [&](const std::string& own) { return SameName(own, candidate); });
        found != tables.end()) {
      return found - tables.begin();
    }
  }
  return std::nullopt;
}

void ReplaceTable(TablePointer& name, dd::unique_ptr<dd::SelectStatement> select) {
  auto subquery = dd::make_uniq<dd::SubqueryRef>(
      std::move(select), name->alias.empty() ? name->Cast<dd::BaseTableRef>().table_name : name->alias);
  subquery->column_name_alias = name->column_name_alias;
  subquery->sample = std::move(name->sample);
  name = std::move(subquery);
}

dd::BoundStatement BindView(dd::Binder& binder, const std::string& sql, std::span<const std::string> tables,
                            std::span<const std::string> selects) {
  const dd::unique_ptr<dd::SelectStatement> view = ParseSelect(sql);
  ForEachTableName(*view->node, [&](TablePointer& name) {
    const std::optional<size_t> table = FindTableNamed(name->Cast<dd::BaseTableRef>(), tables);
    if (!table) {
      throw dd::BinderException("The view has no table %s", name->ToString());
    }
    ReplaceTable(name,
                 ParseSelect(fmt::format(
                     "SELECT COLUMNS(lambda name: name NOT IN ('{0}', '{1}')) FROM (SELECT {2} AS {0}, * FROM ({3}))",
                     kTableColumn, model::kFileColumn, *table, selects[*table])));
  });
  return binder.Bind(static_cast<dd::SQLStatement&>(*view));
}

std::vector<size_t> FindRowSources(const dd::LogicalOperator& plan,
                                   const std::function<uint64_t(size_t table)>& weigh) {
  std::vector<size_t> best;
  if (FindOutput(plan, kTableColumn)) {
    const auto* table = As<dd::BoundConstantExpression>(*plan.expressions.front());
    return table != nullptr && FindOutput(plan, model::kFileColumn)
               ? std::vector<size_t>{table->value.GetValue<uint64_t>()}
               : best;
  }
  if (plan.type == Kind::LOGICAL_UNION && plan.Cast<dd::LogicalSetOperation>().setop_all) {
    for (const OperatorPointer& child : plan.children) {
      const std::vector<size_t> own = FindRowSources(*child, weigh);
      if (own.empty() || (child->type != Kind::LOGICAL_PROJECTION && child->type != Kind::LOGICAL_UNION)) {
        return {};
      }
      best.insert(best.end(), own.begin(), own.end());
    }
    return best;
  }
  const auto weight = [&weigh](const std::vector<size_t>& tables) {
    uint64_t sum = 0;
    std::ranges::for_each(tables, [&](size_t table) { sum += 1 + (weigh ? weigh(table) : 0); });
    return sum;
  };
  for (const size_t child : RowWiseChildren(plan)) {
    best = std::ranges::max(best, FindRowSources(*plan.children[child], weigh), {}, weight);
  }
  return best;
}

void RegisterViewFunction(dd::DatabaseInstance& database) {
  dd::TableFunction view(std::string(model::kViewFunction), {dd::LogicalType::VARCHAR}, nullptr);
  view.varargs = dd::LogicalType::VARCHAR;
  view.bind_operator = BindViewFunction;
  dd::ExtensionLoader(database, kCatalogName).RegisterFunction(std::move(view));
}

}  // namespace kyanite::sql
