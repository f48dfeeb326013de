#include "sql/dialects/query_walker.h"

#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/recursive_cte_node.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/statement/copy_statement.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/parser/statement/insert_statement.hpp>
#include <duckdb/parser/statement/prepare_statement.hpp>
#include <duckdb/parser/tableref/expressionlistref.hpp>
#include <duckdb/parser/tableref/joinref.hpp>
#include <duckdb/parser/tableref/pivotref.hpp>
#include <duckdb/parser/tableref/showref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

namespace dd = duckdb;

using ParsedPointer = dd::unique_ptr<dd::ParsedExpression>;

void VisitAll(QueryWalker& walker, dd::vector<ParsedPointer>& expressions) {
  for (ParsedPointer& expression : expressions) {
    walker.VisitExpression(expression);
  }
}

dd::SQLStatement* DefiningQuery(dd::CreateInfo& info) {
  switch (info.type) {
    case dd::CatalogType::TABLE_ENTRY:
      return info.Cast<dd::CreateTableInfo>().query.get();
    case dd::CatalogType::VIEW_ENTRY:
      return info.Cast<dd::CreateViewInfo>().query.get();
    case dd::CatalogType::TYPE_ENTRY:  // PIVOT finds its columns with one.
      return info.Cast<dd::CreateTypeInfo>().query.get();
    default:
      return nullptr;
  }
}

}  // namespace

void QueryWalker::VisitQuery(dd::QueryNode& query) {
  for (auto& [name, cte] : query.cte_map.map) {
    VisitQuery(*cte->query->node);
  }
  if (query.type == dd::QueryNodeType::SELECT_NODE) {
    VisitSelect(query.Cast<dd::SelectNode>());
  } else if (query.type == dd::QueryNodeType::SET_OPERATION_NODE) {
    for (const auto& child : query.Cast<dd::SetOperationNode>().children) {
      VisitQuery(*child);
    }
  } else if (query.type == dd::QueryNodeType::RECURSIVE_CTE_NODE) {
    VisitQuery(*query.Cast<dd::RecursiveCTENode>().left);
    VisitQuery(*query.Cast<dd::RecursiveCTENode>().right);
  }
  dd::ParsedExpressionIterator::EnumerateQueryNodeModifiers(query,
                                                            [this](ParsedPointer& part) { VisitExpression(part); });
}

void QueryWalker::VisitSelect(dd::SelectNode& select) {
  VisitTable(*select.from_table);
  for (size_t position = 0; position < select.select_list.size(); ++position) {
    VisitOutput(select, position);
  }
  VisitOptional(select.where_clause);
  VisitAll(*this, select.groups.group_expressions);
  VisitOptional(select.having);
  VisitOptional(select.qualify);
}

void QueryWalker::VisitTable(dd::TableRef& table) {
  using Kind = dd::TableReferenceType;
  if (table.type == Kind::JOIN) {
    auto& join = table.Cast<dd::JoinRef>();
    VisitTable(*join.left);
    VisitTable(*join.right);
    VisitOptional(join.condition);
  } else if (table.type == Kind::SUBQUERY) {
    VisitQuery(*table.Cast<dd::SubqueryRef>().subquery->node);
  } else if (table.type == Kind::EXPRESSION_LIST) {
    for (auto& row : table.Cast<dd::ExpressionListRef>().values) {
      VisitAll(*this, row);
    }
  } else if (table.type == Kind::TABLE_FUNCTION) {
    dd::ParsedExpressionIterator::EnumerateChildren(*table.Cast<dd::TableFunctionRef>().function,
                                                    [this](ParsedPointer& argument) { VisitExpression(argument); });
  } else if (table.type == Kind::SHOW_REF && table.Cast<dd::ShowRef>().query) {
    VisitQuery(*table.Cast<dd::ShowRef>().query);
  } else if (table.type == Kind::PIVOT) {
    auto& pivot = table.Cast<dd::PivotRef>();
    VisitTable(*pivot.source);
    VisitAll(*this, pivot.aggregates);
    for (dd::PivotColumn& column : pivot.pivots) {
      VisitAll(*this, column.pivot_expressions);
      for (dd::PivotColumnEntry& entry : column.entries) {
        if (pivot.aggregates.empty()) {  // Those of PIVOT are values, also where they look like names.
          VisitOptional(entry.expr);
        }
      }
    }
  }
}

void QueryWalker::VisitOutput(dd::SelectNode& select, size_t position) {
  VisitExpression(select.select_list[position]);
}

void QueryWalker::VisitExpression(Slot& expression) {
  dd::ParsedExpressionIterator::EnumerateChildren(*expression,
                                                  [this](ParsedPointer& child) { VisitExpression(child); });
  if (expression->GetExpressionClass() == dd::ExpressionClass::SUBQUERY) {
    VisitQuery(*expression->Cast<dd::SubqueryExpression>().subquery->node);
  }
}

void QueryWalker::VisitOptional(Slot& expression) {
  if (expression) {
    VisitExpression(expression);
  }
}

std::unique_ptr<dd::QueryNode>* QueryOf(dd::SQLStatement& statement) {
  dd::SQLStatement* inner = nullptr;
  switch (statement.type) {
    case dd::StatementType::SELECT_STATEMENT:
      return &statement.Cast<dd::SelectStatement>().node;
    case dd::StatementType::COPY_STATEMENT: {
      auto& query = statement.Cast<dd::CopyStatement>().info->select_statement;
      return query ? &query : nullptr;
    }
    case dd::StatementType::EXPLAIN_STATEMENT:
      inner = statement.Cast<dd::ExplainStatement>().stmt.get();
      break;
    case dd::StatementType::PREPARE_STATEMENT:
      inner = statement.Cast<dd::PrepareStatement>().statement.get();
      break;
    case dd::StatementType::INSERT_STATEMENT:
      inner = statement.Cast<dd::InsertStatement>().select_statement.get();
      break;
    case dd::StatementType::CREATE_STATEMENT:
      inner = DefiningQuery(*statement.Cast<dd::CreateStatement>().info);
      break;
    default:
      break;
  }
  return inner != nullptr ? QueryOf(*inner) : nullptr;
}

}  // namespace kyanite::sql
