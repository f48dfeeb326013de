#pragma once

#include <duckdb/parser/statement/select_statement.hpp>

#include <memory>
#include <string>
#include <vector>

#include "sql/duckdb/internal.h"
#include "sql/project_view.h"

namespace kyanite::sql {

/// Lets a query reach a cube whether it names a view or spells it out. A view that a model uses is named where the
/// query has its very SELECT, and any other is spelled out where the query names it.
class ViewSpelling {
 public:
  explicit ViewSpelling(ProjectView& view) : view_(view) {}

  /// Returns whether it has changed the query. That has to be in the views' time zone, under DuckDB's own settings, and
  /// for a user who may read every table.
  bool Respell(dd::SelectStatement& query);

 private:
  /// Null if it cannot be read, or if one of its tables goes by the name of one of a query's WITH queries.
  [[nodiscard]] std::shared_ptr<const model::Table> FindUnhidden(const ViewOutline& view,
                                                                 std::span<const std::string> ctes);

  ProjectView& view_;
  std::shared_ptr<const void> outline_;
  std::vector<dd::unique_ptr<dd::SelectStatement>> parsed_;  // By view.
};

}  // namespace kyanite::sql
