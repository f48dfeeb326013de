#include "sql/dialects/catalog_query.h"

#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "sql/dialects/parsed_tree.h"
#include "sql/dialects/postgres_rewriter.h"

namespace kyanite::sql {
namespace {

bool IsCatalogFunction(std::string_view name) {
  return name.starts_with("pg_") || name.starts_with("to_reg") || name.ends_with("_privilege") ||
         name.ends_with("_description") || name == "format_type" || name == "current_schemas";
}

struct CatalogSearch final : QueryWalker {
  std::set<std::string> with_queries;
  std::set<std::string> bare_tables;
  bool has_catalog_table = false;
  bool has_other_table = false;
  bool has_catalog_call = false;

  void VisitQuery(dd::QueryNode& query) override {
    for (const auto& [name, with] : query.cte_map.map) {
      with_queries.insert(Lower(name));
    }
    QueryWalker::VisitQuery(query);
  }

  void VisitTable(dd::TableRef& table) override {
    if (table.type == dd::TableReferenceType::BASE_TABLE) {
      const std::string schema = Lower(table.Cast<dd::BaseTableRef>().schema_name);
      const std::string name = Lower(table.Cast<dd::BaseTableRef>().table_name);
      if (!schema.empty()) {
        (schema == "pg_catalog" || schema == "information_schema" ? has_catalog_table : has_other_table) = true;
      } else if (!with_queries.contains(name)) {
        bare_tables.insert(name);
      }
    } else if (table.type == dd::TableReferenceType::TABLE_FUNCTION) {
      Note(table.Cast<dd::TableFunctionRef>().function->Cast<dd::FunctionExpression>());
    }
    QueryWalker::VisitTable(table);
  }

  void VisitExpression(Slot& expression) override {
    if (const auto* call = As<dd::FunctionExpression>(*expression)) {
      Note(*call);
    } else if (const auto* cast = As<dd::CastExpression>(*expression);
               cast != nullptr && WrittenType(*cast) != nullptr) {
      has_catalog_call |= IsOidAlias(Lower(WrittenType(*cast)->GetTypeName()));
    }
    QueryWalker::VisitExpression(expression);
  }

  void Note(const dd::FunctionExpression& call) {
    has_catalog_call |= IsCatalogFunction(call.function_name) || SameName(call.schema, "information_schema");
  }
};

}  // namespace

bool MayReadSystemCatalog(std::string_view sql) {
  constexpr auto kSigns =
      std::to_array<std::string_view>({"pg_", "information_schema", "regclass", "regnamespace", "regproc", "regtype",
                                       "_privilege", "_description", "format_type", "current_schemas"});
  const std::string text = Lower(sql);
  return std::ranges::any_of(kSigns, [&text](std::string_view sign) { return text.find(sign) != std::string::npos; });
}

bool ReadsSystemCatalog(std::string_view sql, const std::function<bool(const std::string&)>& is_own_table) {
  dd::Parser parser;
  try {
    parser.ParseQuery(RespellPostgres(sql).text);
  } catch (const dd::Exception&) {
    return false;  // The session meets the fault too, and reports it with its place.
  }
  CatalogSearch search;
  if (auto* query = parser.statements.size() == 1 ? QueryOf(*parser.statements.front()) : nullptr) {
    search.VisitQuery(**query);
  }
  const auto is_of_catalog = [&](const std::string& table) { return table.starts_with("pg_") && !is_own_table(table); };
  return search.has_catalog_table || std::ranges::any_of(search.bare_tables, is_of_catalog) ||
         (search.has_catalog_call && !search.has_other_table && search.bare_tables.empty());
}

}  // namespace kyanite::sql
