#pragma once

#include <string>
#include <variant>
#include <vector>

#include "sql/match/measure_match.h"

namespace kyanite::sql {

/// A lookup's snapshot, left-joined to the cells for the columns that are not dimensions.
struct DerivedLookup {
  size_t number;  ///< In the star.
  const model::Table* table;
  ExpressionList equalities;
};

/// A sum, average or count of a number that is the same in all of a cell's rows.
struct CellSum {
  size_t output;          ///< That gives it from the cells' values.
  StoredMeasure measure;  ///< Without states.
  ExpressionPointer value;
};

/// A query in terms of a cube's cells. They are joined to the lookups and then to the extra inputs, and filtered.
struct ColumnMatch {
  route::CubeRequest request;
  std::vector<DerivedLookup> lookups;
  std::vector<StarQuery::Input> extras;
  size_t first_extra = 0;  ///< The table number of `extras[0]`.
  ExpressionList predicates;
  std::vector<std::variant<ExpressionPointer, StoredMeasure>> outputs;  ///< For each of the query's.
  std::vector<StoredMeasure> parts;
  std::vector<CellSum> cell_sums;  ///< The scan may work these out itself.
  bool derives_by_zone = false;    ///< It reads a snapshot's column that depends on the time zone.
  /// Over one dimension: what the cells of built segments have to pass besides, and those of pending rows need not.
  ExpressionPointer built_only;
  bool approximates = false;  ///< A sketch stands in for an exact function.
};

/// Why a schema cannot express a query.
struct ColumnMiss {
  route::Needs needs;
  std::string obstacle;  ///< Set when no dimension or measure would help.
};

/// For a table index, every output is taken as an expression over the rows, aggregates too.
[[nodiscard]] std::variant<ColumnMatch, ColumnMiss> MatchColumns(const MatchScope& scope);

}  // namespace kyanite::sql
