#include "sql/dialects/scoped_walker.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/entry_lookup_info.hpp>
#include <duckdb/parser/query_node/recursive_cte_node.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/tableref/joinref.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/binder.hpp>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace kyanite::sql {

void ScopedWalker::Names::Add(const Names& other) {
  known.insert(other.known.begin(), other.known.end());
  is_open = is_open || other.is_open;
}

void ScopedWalker::Names::Add(const dd::vector<std::string>& names) {
  std::ranges::transform(names, std::inserter(known, known.end()), [](const std::string& name) { return Lower(name); });
}

void ScopedWalker::VisitQuery(dd::QueryNode& query) {
  const size_t outer = with_.size();
  for (const auto& [name, with] : query.cte_map.map) {
    with_.emplace_back(Lower(name), with.get());
  }
  scopes_.push_back({&query});
  QueryWalker::VisitQuery(query);
  scopes_.pop_back();
  with_.resize(outer);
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
  const auto* call = As<dd::FunctionExpression>(*expression);
  if (call != nullptr) {
    scopes_.back().calls.push_back(call->function_name);
  }
  QueryWalker::VisitExpression(expression);
  if (call != nullptr) {
    scopes_.back().calls.pop_back();
  }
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

bool ScopedWalker::MayBeInScope(const dd::ColumnRefExpression& column) const {
  const auto is_aggregate = [this](const std::string& function) {
    const auto entry = Find(dd::CatalogType::SCALAR_FUNCTION_ENTRY, "", function);
    return entry && entry->type == dd::CatalogType::AGGREGATE_FUNCTION_ENTRY;
  };
  Names names;
  for (const auto& [query, tables, outputs, calls] : scopes_) {
    for (const dd::TableRef* table : tables) {
      names.Add(ColumnsOf(*table, with_));
    }
    const bool sees_aliases = !column.IsQualified() && std::ranges::none_of(calls, is_aggregate);
    for (size_t position = 0; position < outputs && sees_aliases; ++position) {
      names.known.insert(Lower(query->Cast<dd::SelectNode>().select_list[position]->GetAlias()));
    }
  }
  if (const dd::QueryNode& query = *scopes_.back().query; query.type != dd::QueryNodeType::SELECT_NODE) {
    names.Add(OutputsOf(query, with_));  // For its ORDER BY.
  }
  return names.is_open || names.known.contains(Lower(column.GetColumnName()));
}

ScopedWalker::Names ScopedWalker::ColumnsOf(const dd::TableRef& table, const WithQueries& with) const {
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
      names.is_open = true;
    }
  } else if (table.type == Kind::TABLE_FUNCTION) {
    const std::string& name = table.Cast<dd::TableFunctionRef>().function->Cast<dd::FunctionExpression>().function_name;
    names.is_open = name != "range" && name != "generate_series" && name != "unnest";
  } else {
    names.is_open = table.type != Kind::EMPTY_FROM && table.type != Kind::EXPRESSION_LIST;
  }
  return names;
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
    if (HasStar(*output)) {
      const auto* star = As<dd::StarExpression>(*output);
      names.Add(ColumnsOf(*select.from_table, with));
      names.is_open |= star == nullptr || !star->rename_list.empty() || !star->GetAlias().empty();
    }
  }
  return names;
}

}  // namespace kyanite::sql
