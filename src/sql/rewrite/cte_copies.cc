#include "sql/rewrite/cte_copies.h"

#include <duckdb/optimizer/cte_inlining.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>
#include <duckdb/planner/operator/logical_materialized_cte.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>

#include <utility>

#include "sql/duckdb/expressions.h"
#include "sql/rewrite/plan_analysis.h"

namespace kyanite::sql {
namespace {

using Kind = dd::LogicalOperatorType;

constexpr size_t kMaxOperators = 64;  // Each level of nesting may double a definition.

void CopyToReferences(dd::Binder& binder, dd::idx_t cte_index, CopiedCte& cte, OperatorPointer& node) {
  for (OperatorPointer& child : node->children) {
    CopyToReferences(binder, cte_index, cte, child);
  }
  if (node->type != Kind::LOGICAL_CTE_REF || node->Cast<dd::LogicalCTERef>().cte_index != cte_index) {
    return;
  }
  const auto& reference = node->Cast<dd::LogicalCTERef>();
  cte.types = reference.chunk_types;
  cte.columns = reference.bound_columns;
  cte.projections.insert(reference.table_index);
  OperatorPointer rows = CopyRows(binder, *cte.definition);
  dd::vector<ExpressionPointer> columns;
  for (const auto [table, column] : rows->GetColumnBindings()) {
    columns.push_back(MakeColumn(cte.types[columns.size()], table, column));
  }
  node = dd::make_uniq<dd::LogicalProjection>(reference.table_index, std::move(columns));
  node->AddChild(std::move(rows));
}

/// Returns whether it met any common table expression.
bool CopyCtesOfRows(dd::Binder& binder, dd::LogicalOperator& node, std::vector<CopiedCte>& copied) {
  bool found = node.type == Kind::LOGICAL_MATERIALIZED_CTE;
  if (found && CopySize(*node.children[0]) <= kMaxOperators) {
    const auto& cte = node.Cast<dd::LogicalMaterializedCTE>();
    CopyToReferences(binder, cte.table_index,
                     copied.emplace_back(cte.ctename, cte.materialize, CopyRows(binder, *cte.children[0])),
                     node.children[1]);
  }
  for (const OperatorPointer& child : node.children) {
    found = CopyCtesOfRows(binder, *child, copied) || found;
  }
  return found;
}

/// A copy in which the router has put an aggregate or a read of the cube can be copied no more.
void FindUnroutedCopies(const CopiedCte& cte, OperatorPointer& node, std::vector<OperatorPointer*>& copies) {
  if (node->type == Kind::LOGICAL_PROJECTION &&
      cte.projections.contains(node->Cast<dd::LogicalProjection>().table_index)) {
    if (CopySize(*node->children.front()) <= kMaxOperators) {
      copies.push_back(&node);
    }
    return;
  }
  for (OperatorPointer& child : node->children) {
    FindUnroutedCopies(cte, child, copies);
  }
}

/// The part of a statement's plan that gives rows.
OperatorPointer& QueryOf(OperatorPointer& plan) {
  const bool takes_query = plan->type == Kind::LOGICAL_EXPLAIN || plan->type == Kind::LOGICAL_COPY_TO_FILE ||
                           plan->type == Kind::LOGICAL_CREATE_TABLE || plan->type == Kind::LOGICAL_INSERT;
  return takes_query ? QueryOf(plan->children.front()) : plan;
}

}  // namespace

std::vector<CopiedCte> InlineCtes(dd::Binder& binder, OperatorPointer& plan) {
  std::vector<CopiedCte> copied;
  if (CopyCtesOfRows(binder, *plan, copied)) {  // DuckDB does the rest: those with one reference, or none.
    dd::Optimizer optimizer(binder, binder.context);
    plan = dd::CTEInlining(optimizer).Optimize(std::move(plan));
  }
  return copied;
}

void ShareCopies(dd::Binder& binder, CopiedCte cte, OperatorPointer& plan) {
  std::vector<OperatorPointer*> copies;
  FindUnroutedCopies(cte, plan, copies);
  if (copies.size() < 2) {
    return;
  }
  const dd::idx_t cte_index = binder.GenerateTableIndex();
  for (OperatorPointer* copy : copies) {
    *copy = dd::make_uniq<dd::LogicalCTERef>((*copy)->Cast<dd::LogicalProjection>().table_index, cte_index, cte.types,
                                             cte.columns);
  }
  // With fewer references than the query had, DuckDB may choose to run the joins again for each.
  if (copies.size() < cte.projections.size() && cte.materialize == dd::CTEMaterialize::CTE_MATERIALIZE_DEFAULT) {
    cte.materialize = dd::CTEMaterialize::CTE_MATERIALIZE_ALWAYS;
  }
  OperatorPointer& query = QueryOf(plan);
  query = dd::make_uniq<dd::LogicalMaterializedCTE>(std::move(cte.name), cte_index, cte.types.size(),
                                                    std::move(cte.definition), std::move(query), cte.materialize);
}

}  // namespace kyanite::sql
