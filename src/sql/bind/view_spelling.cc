#include "sql/bind/view_spelling.h"

#include <duckdb/parser/common_table_expression_info.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>

#include <algorithm>

#include "base/text.h"
#include "sql/dialects/query_walker.h"
#include "sql/duckdb/extensions.h"
#include "sql/read/view_binding.h"

namespace kyanite::sql {
namespace {

/// Gathers a query's WITH names, and its subqueries that stand for tables, the innermost first.
struct Parts final : QueryWalker {
  void VisitQuery(dd::QueryNode& query) override {
    QueryWalker::VisitQuery(query);
    for (auto& [name, cte] : query.cte_map.map) {
      ctes.push_back(name);
      subqueries.push_back(cte->query.get());
    }
  }

  void VisitTable(dd::TableRef& table) override {
    QueryWalker::VisitTable(table);
    if (table.type == dd::TableReferenceType::SUBQUERY) {
      subqueries.push_back(table.Cast<dd::SubqueryRef>().subquery.get());
    }
  }

  std::vector<std::string> ctes;
  std::vector<dd::SelectStatement*> subqueries;
};

/// DuckDB's own test leaves the aliases out.
bool IsSame(const dd::QueryNode& left, const dd::QueryNode& right) {
  return left.Equals(&right) && Lower(left.ToString()) == Lower(right.ToString());
}

/// A view's rows have no order, though those of its SELECT may.
bool IsOrdered(const dd::QueryNode& query) {
  return std::ranges::any_of(
      query.modifiers, [](const auto& modifier) { return modifier->type == dd::ResultModifierType::ORDER_MODIFIER; });
}

std::string SelectAll(const model::Table& view) {
  std::string columns;
  for (const model::TableColumn& column : view.columns) {
    columns += column.sql.empty() ? QuoteName(column.name) + ", " : "";
  }
  const size_t dot = view.name.find('.');
  return fmt::format("SELECT {} FROM {}.{}.{}", columns, kCatalogName,
                     QuoteName(dot == std::string::npos ? DEFAULT_SCHEMA : view.name.substr(0, dot)),
                     QuoteName(view.name.substr(dot + 1)));
}

}  // namespace

std::shared_ptr<const model::Table> ViewSpelling::FindUnhidden(const ViewOutline& view,
                                                               std::span<const std::string> ctes) {
  const std::shared_ptr<const model::Table> table = view_.FindTable(view.name);
  const auto is_hidden = [ctes](const model::ViewInput& input) {
    const std::string& name = input.table->name;
    return std::ranges::any_of(
        ctes, [&name](const std::string& cte) { return SameName(cte, name.substr(name.find('.') + 1)); });
  };
  return view_.FindFault(view.name) != nullptr || std::ranges::any_of(table->inputs, is_hidden) ? nullptr : table;
}

bool ViewSpelling::Respell(dd::SelectStatement& query) {
  const std::span<const ViewOutline> views = view_.Views();
  if (std::shared_ptr<const void> outline = view_.Outline(); outline != outline_) {
    parsed_.clear();
    std::ranges::transform(views, std::back_inserter(parsed_), ParseSelect, &ViewOutline::sql);
    outline_ = std::move(outline);
  }
  Parts parts;
  parts.VisitQuery(*query.node);
  parts.subqueries.push_back(&query);
  bool has_changed = false;
  for (dd::SelectStatement* subquery : parts.subqueries) {
    for (size_t number = 0; number < views.size(); ++number) {
      const dd::QueryNode& own = *parsed_[number]->node;
      const auto table = views[number].is_modelled && !IsOrdered(own) && IsSame(own, *subquery->node)
                             ? FindUnhidden(views[number], parts.ctes)
                             : nullptr;
      if (table) {
        subquery->node = std::move(ParseSelect(SelectAll(*table))->node);
        has_changed = true;
      }
    }
  }
  const std::vector<std::string> tables = view_.TableNames();
  const std::function<void(dd::unique_ptr<dd::TableRef>&)> spell_out = [&](dd::unique_ptr<dd::TableRef>& name) {
    // Its columns may be qualified by its schema, which a subquery does not have.
    const auto& spelled = name->Cast<dd::BaseTableRef>();
    const std::optional<size_t> position =
        spelled.schema_name.empty() || !spelled.alias.empty() ? FindTableNamed(spelled, tables) : std::nullopt;
    const auto view = position ? std::ranges::find(views, tables[*position], &ViewOutline::name) : views.end();
    const auto table = view != views.end() && !view->is_modelled ? FindUnhidden(*view, parts.ctes) : nullptr;
    if (table && table->columns.back().sql.empty()) {
      dd::unique_ptr<dd::SelectStatement> select = ParseSelect(view->sql);
      Parts own;
      own.VisitQuery(*select->node);
      parts.ctes.insert(parts.ctes.end(), own.ctes.begin(), own.ctes.end());
      ForEachTableName(*select->node, spell_out);
      ReplaceTable(name, std::move(select));
      has_changed = true;
    }
  };
  ForEachTableName(*query.node, spell_out);
  return has_changed;
}

}  // namespace kyanite::sql
