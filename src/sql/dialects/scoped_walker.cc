#include "sql/dialects/scoped_walker.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/entry_lookup_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/recursive_cte_node.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/tableref/joinref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/planner.hpp>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "sql/access/guard.h"

namespace kyanite::sql {
namespace {

/// What a query calls the table. Empty if it has no name.
std::string NameOf(const dd::TableRef& table) {
  const bool is_named = table.alias.empty() && table.type == dd::TableReferenceType::BASE_TABLE;
  return Lower(is_named ? table.Cast<dd::BaseTableRef>().table_name : table.alias);
}

bool IsWhereOrGroup(const dd::QueryNode& query, const dd::ParsedExpression* expression) {
  const auto* select = query.type == dd::QueryNodeType::SELECT_NODE ? &query.Cast<dd::SelectNode>() : nullptr;
  return select != nullptr && (select->where_clause.get() == expression ||
                               std::ranges::any_of(select->groups.group_expressions, [expression](const auto& group) {
                                 return group.get() == expression;
                               }));
}

}  // namespace

void ScopedWalker::Names::Add(const Names& other) {
  known.insert(other.known.begin(), other.known.end());
  is_open = is_open || other.is_open;
}

void ScopedWalker::Names::Add(const dd::vector<std::string>& names) {
  std::ranges::transform(names, std::inserter(known, known.end()), [](const std::string& name) { return Lower(name); });
}

void ScopedWalker::VisitQuery(dd::QueryNode& query) {
  std::optional<WithQueries::value_type> own;  // If it is the body of a WITH query.
  if (!scopes_.empty()) {
    for (const auto& [name, with] : scopes_.back().query->cte_map.map) {
      own = with->query->node.get() == &query ? std::pair(Lower(name), with.get()) : own;
    }
  }
  const size_t outer = with_.size();
  if (own && query.type == dd::QueryNodeType::RECURSIVE_CTE_NODE) {
    with_.push_back(*own);
  }
  scopes_.push_back({&query});
  QueryWalker::VisitQuery(query);
  scopes_.pop_back();
  with_.resize(outer);
  if (own) {
    with_.push_back(*own);
  }
}

void ScopedWalker::VisitTable(dd::TableRef& table) {
  QueryWalker::VisitTable(table);
  if (table.type != dd::TableReferenceType::JOIN) {
    scopes_.back().tables.push_back(&table);
  }
}

void ScopedWalker::VisitOutput(dd::SelectNode& select, size_t position) {
  QueryWalker::VisitOutput(select, position);
  scopes_.back().outputs = position + 1;
}

void ScopedWalker::VisitExpression(Slot& expression) {
  Scope& scope = scopes_.back();
  const size_t calls = scope.calls.size();
  const size_t parameters = scope.parameters.size();
  const bool preceded_grouping = scope.precedes_grouping;
  if (const auto* call = As<dd::FunctionExpression>(*expression)) {
    scope.calls.push_back(call->function_name);
  } else if (expression->GetExpressionClass() == dd::ExpressionClass::LAMBDA) {
    dd::ParsedExpressionIterator::VisitExpression<dd::ColumnRefExpression>(
        *expression->Cast<dd::LambdaExpression>().lhs,
        [&scope](const dd::ColumnRefExpression& parameter) { scope.parameters.push_back(parameter.GetColumnName()); });
  }
  scope.precedes_grouping = preceded_grouping || (calls == 0 && IsWhereOrGroup(*scope.query, expression.get()));
  QueryWalker::VisitExpression(expression);
  scope.calls.resize(calls);
  scope.parameters.resize(parameters);
  scope.precedes_grouping = preceded_grouping;
}

dd::optional_ptr<dd::CatalogEntry> ScopedWalker::Find(dd::CatalogType type, std::string schema, const std::string& name,
                                                      std::string catalog) const {
  dd::Binder::BindSchemaOrCatalog(context_, catalog, schema);
  return dd::Catalog::GetEntry(context_, catalog, schema, dd::EntryLookupInfo(type, name),
                               dd::OnEntryNotFound::RETURN_NULL);
}

bool ScopedWalker::IsWithQuery(const dd::BaseTableRef& table) const {
  return table.schema_name.empty() && std::ranges::count(std::views::keys(with_), Lower(table.table_name)) != 0;
}

bool ScopedWalker::IsAggregate(const std::string& function) const {
  const auto entry = Find(dd::CatalogType::SCALAR_FUNCTION_ENTRY, "", function);
  return entry && entry->type == dd::CatalogType::AGGREGATE_FUNCTION_ENTRY;
}

bool ScopedWalker::HasAggregate(const dd::ParsedExpression& expression) const {
  bool found = expression.GetExpressionClass() == dd::ExpressionClass::FUNCTION &&
               IsAggregate(expression.Cast<dd::FunctionExpression>().function_name);
  dd::ParsedExpressionIterator::EnumerateChildren(
      expression, [&](const dd::ParsedExpression& child) { found = found || HasAggregate(child); });
  return found;
}

ScopedWalker::Names ScopedWalker::AliasesIn(const Scope& scope) const {
  Names names;
  const bool is_in_aggregate =
      std::ranges::any_of(scope.calls, [this](const std::string& call) { return IsAggregate(call); });
  for (size_t position = 0; position < scope.outputs && !is_in_aggregate; ++position) {
    const dd::ParsedExpression& output = *scope.query->Cast<dd::SelectNode>().select_list[position];
    if (!scope.precedes_grouping || !HasAggregate(output)) {
      names.known.insert(Lower(output.GetAlias()));
    }
  }
  return names;
}

bool ScopedWalker::MayBeInScope(const dd::ColumnRefExpression& column) const {
  const std::string qualifier = column.IsQualified() ? Lower(column.column_names.rbegin()[1]) : "";
  Names names;
  for (const Scope& scope : scopes_) {
    for (dd::TableRef* table : scope.tables) {
      if (qualifier.empty() || qualifier == NameOf(*table)) {
        names.Add(ColumnsOf(*table, with_));
        names.known.insert(NameOf(*table));  // It stands for the row.
      }
    }
    if (qualifier.empty()) {
      names.Add(AliasesIn(scope));
      names.Add(dd::vector<std::string>(scope.parameters.begin(), scope.parameters.end()));
    }
  }
  if (const dd::QueryNode& query = *scopes_.back().query; query.type != dd::QueryNodeType::SELECT_NODE) {
    names.Add(OutputsOf(query, with_));  // For its ORDER BY.
  }
  return names.is_open || names.known.contains(Lower(column.GetColumnName()));
}

ScopedWalker::Names ScopedWalker::BindColumnsOf(dd::TableRef& table) const {
  auto all = dd::make_uniq<dd::SelectNode>();
  all->select_list.push_back(dd::make_uniq<dd::StarExpression>());
  all->from_table = table.Copy();
  dd::Planner planner(context_);
  Names names;
  try {
    Guard::CreatePlan(planner, dd::unique_ptr<dd::SQLStatement>(StatementOf(std::move(all))));
    names.Add(planner.names);
  } catch (const dd::Exception&) {
    names.is_open = true;  // It reads the tables beside it, or has a fault that binding the query reports.
  }
  return names;
}

ScopedWalker::Names ScopedWalker::ColumnsOf(dd::TableRef& table, const WithQueries& with) const {
  using Kind = dd::TableReferenceType;
  constexpr size_t kMaxSteps = 1'000'000;  // WITH queries that read each other twice double them.
  if (++steps_ > kMaxSteps) {
    throw UserError(ErrorCode::kLimitExceeded, "Finding the query's names takes more than {} steps. Simplify it.",
                    FormatCount(kMaxSteps));
  }
  Names names;
  names.Add(table.column_name_alias);
  if (table.type == Kind::JOIN) {
    names.Add(ColumnsOf(*table.Cast<dd::JoinRef>().left, with));
    names.Add(ColumnsOf(*table.Cast<dd::JoinRef>().right, with));
  } else if (table.type == Kind::SUBQUERY) {
    names.Add(OutputsOf(*table.Cast<dd::SubqueryRef>().subquery->node, with));
  } else if (table.type == Kind::BASE_TABLE) {
    const auto& named = table.Cast<dd::BaseTableRef>();
    const auto own =
        std::ranges::find(with.rbegin(), with.rend(), Lower(named.table_name), &WithQueries::value_type::first);
    if (own != with.rend() && named.schema_name.empty()) {
      names.Add(own->second->aliases);
      names.Add(OutputsOf(*own->second->query->node, {with.begin(), std::prev(own.base())}));
    } else if (auto entry = Find(dd::CatalogType::TABLE_ENTRY, named.schema_name, named.table_name, named.catalog_name);
               entry && entry->type == dd::CatalogType::TABLE_ENTRY) {
      names.Add(entry->Cast<dd::TableCatalogEntry>().GetColumns().GetColumnNames());
    } else {
      return BindColumnsOf(table);
    }
  } else if (table.type == Kind::TABLE_FUNCTION) {
    const std::string& name = table.Cast<dd::TableFunctionRef>().function->Cast<dd::FunctionExpression>().function_name;
    if (name != "range" && name != "generate_series" && name != "unnest") {
      return BindColumnsOf(table);
    }
  } else {
    names.is_open = table.type != Kind::EMPTY_FROM && table.type != Kind::EXPRESSION_LIST;
  }
  return names.is_open && with.empty() ? BindColumnsOf(table) : names;
}

ScopedWalker::Names ScopedWalker::OutputsOf(const dd::QueryNode& query, WithQueries with) const {
  for (const auto& [name, own] : query.cte_map.map) {
    with.emplace_back(Lower(name), own.get());
  }
  Names names;
  if (query.type == dd::QueryNodeType::RECURSIVE_CTE_NODE) {
    return OutputsOf(*query.Cast<dd::RecursiveCTENode>().left, with);
  }
  if (query.type == dd::QueryNodeType::SET_OPERATION_NODE) {
    for (const auto& child : query.Cast<dd::SetOperationNode>().children) {
      names.Add(OutputsOf(*child, with));
    }
    return names;
  }
  const auto& select = query.Cast<dd::SelectNode>();
  for (const ParsedPointer& output : select.select_list) {
    names.known.insert(Lower(LabelOf(*output)));
    const auto* call = As<dd::FunctionExpression>(*output);
    names.is_open |= call != nullptr && call->function_name == "unnest";  // A struct gives its fields.
    if (HasStar(*output)) {
      const auto* star = As<dd::StarExpression>(*output);
      names.Add(ColumnsOf(*select.from_table, with));
      names.is_open |= star == nullptr || !star->rename_list.empty() || !star->GetAlias().empty();
    }
  }
  return names;
}

}  // namespace kyanite::sql
