#pragma once

#include <duckdb/planner/planner.hpp>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "dialect/query_shape.h"
#include "sql/duckdb/internal.h"
#include "sql/project_view.h"

namespace kyanite::sql {

/// A session's bound plans, for queries that come again with other constants in their WHERE. It saves parsing and
/// binding only: each use gets the plan that the binder would give, and routes it anew.
class PlanCache {
 public:
  struct Bound {
    OperatorPointer plan;
    dd::idx_t table_indexes = 0;  ///< Those below it are taken.
    std::vector<ResultColumn> columns;
  };

  /// The plan of one query, on its way into the cache.
  class Entry {
   public:
    /// `statement` is one that the cache Takes, and is the shape's query as its dialect has rewritten it.
    Entry(dialect::QueryShape shape, const dd::SQLStatement& statement);

    /// To be shown all that binding the statement looks up.
    void Observe(dd::CatalogEntry& used);
    /// Takes a copy of the statement's plan, if it can be used again.
    void Keep(dd::Planner& planner, std::vector<ResultColumn> columns);

   private:
    friend class PlanCache;

    [[nodiscard]] bool Fits(const dialect::QueryShape& other) const;
    void FindVariables(const dd::Expression& expression);

    dialect::QueryShape shape_;
    bool is_reusable_ = true;
    std::vector<dd::idx_t> compared_;  // Where the literals start that WHERE compares as they stand.
    // By literal: the type that another value must fit, or nothing if no other value will do.
    std::vector<std::optional<dd::LogicalType>> variables_;
    std::vector<const model::Table*> tables_;
    Bound bound_;
  };

  explicit PlanCache(ProjectView& view) : view_(view) {}

  /// A SELECT without parameters.
  [[nodiscard]] static bool Takes(const dd::SQLStatement& statement);
  /// Nothing for a query that is too long, or whose tokens DuckDB may see in other places.
  [[nodiscard]] static std::optional<dialect::QueryShape> ShapeOf(const std::string& sql);

  [[nodiscard]] std::optional<Bound> Find(const dialect::QueryShape& shape);
  void Add(Entry entry);
  /// For when settings, views or macros may have changed.
  void Clear() { entries_.clear(); }

 private:
  void ClearIfNamesChanged();

  ProjectView& view_;
  std::shared_ptr<const void> outline_;
  std::unordered_multimap<std::string, Entry> entries_;  // By the shape's text.
};

}  // namespace kyanite::sql
