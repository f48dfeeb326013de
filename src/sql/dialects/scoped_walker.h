#pragma once

#include <duckdb/catalog/catalog_entry.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>

#include <deque>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sql/dialects/parsed_tree.h"

namespace kyanite::sql {

/// A walker that knows what names may mean where it stands, from the tree and the catalog. It needs a
/// transaction.
class ScopedWalker : public QueryWalker {
 public:
  explicit ScopedWalker(dd::ClientContext& context) : context_(context) {}

  void VisitQuery(dd::QueryNode& query) override;
  void VisitTable(dd::TableRef& table) override;
  void VisitOutput(dd::SelectNode& select, size_t position) override;
  void VisitExpression(Slot& expression) override;

 protected:
  /// Null if there is none. An empty schema stands for those that DuckDB searches.
  [[nodiscard]] dd::optional_ptr<dd::CatalogEntry> Find(dd::CatalogType type, std::string schema,
                                                        const std::string& name, std::string catalog = "") const;
  [[nodiscard]] bool IsWithQuery(const dd::BaseTableRef& table) const;
  /// Whether a column or an alias may have the name. True where that cannot be told.
  [[nodiscard]] bool MayBeInScope(const dd::ColumnRefExpression& column) const;

  [[nodiscard]] dd::ClientContext& context() const { return context_; }

 private:
  struct Names {
    std::set<std::string> known;  // In lower case.
    bool is_open = false;

    void Add(const Names& other);
    void Add(const dd::vector<std::string>& names);
  };
  struct Scope {
    const dd::QueryNode* query;
    std::vector<dd::TableRef*> tables;  // Those visited so far.
    size_t outputs = 0;                 // Likewise.
    // Where the current expression stands.
    std::vector<std::string> calls;
    std::vector<std::string> parameters;  // Of lambdas.
    bool precedes_grouping = false;
  };
  using WithQueries = std::vector<std::pair<std::string, const dd::CommonTableExpressionInfo*>>;

  [[nodiscard]] bool IsAggregate(const std::string& function) const;
  [[nodiscard]] bool HasAggregate(const dd::ParsedExpression& expression) const;
  [[nodiscard]] Names AliasesIn(const Scope& scope) const;
  /// For a view, a table function or the like, whose columns only the binder knows.
  [[nodiscard]] Names BindColumnsOf(dd::TableRef& table) const;
  [[nodiscard]] Names ColumnsOf(dd::TableRef& table, const WithQueries& with) const;
  [[nodiscard]] Names OutputsOf(const dd::QueryNode& query, WithQueries with) const;

  dd::ClientContext& context_;
  std::deque<Scope> scopes_;
  WithQueries with_;
  mutable size_t steps_ = 0;
};

}  // namespace kyanite::sql
