#pragma once

#include <duckdb/common/enums/cte_materialize.hpp>
#include <duckdb/planner/binder.hpp>

#include <set>
#include <string>
#include <vector>

#include "sql/duckdb/internal.h"

namespace kyanite::sql {

/// A common table expression of plain rows, whose references have each become a projection over a copy of it.
struct CopiedCte {
  std::string name;
  dd::CTEMaterialize materialize;
  OperatorPointer definition;
  dd::vector<dd::LogicalType> types;
  dd::vector<std::string> columns;
  std::set<dd::idx_t> projections;  ///< By their tables.
};

/// Puts the definitions of common table expressions in place of their references, where that shows an aggregate its
/// tables.
std::vector<CopiedCte> InlineCtes(dd::Binder& binder, OperatorPointer& plan);

/// Makes references again of the copies that the cube has not replaced, so that the source is read once for them all.
void ShareCopies(dd::Binder& binder, CopiedCte cte, OperatorPointer& plan);

}  // namespace kyanite::sql
