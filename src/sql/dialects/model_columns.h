#pragma once

namespace duckdb {
class ClientContext;
class QueryNode;
}  // namespace duckdb

namespace kyanite::sql {

class ProjectView;

/// Replaces the name of a model's computed column with its expression, in each SELECT that joins the tables which it
/// reads as the model does. A query whose names all mean something already is left alone. Needs a transaction.
void SpellOutModelColumns(duckdb::ClientContext& context, duckdb::QueryNode& query, ProjectView& view);

}  // namespace kyanite::sql
