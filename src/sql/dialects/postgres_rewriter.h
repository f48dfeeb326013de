#pragma once

#include <string_view>

#include "dialect/respelling.h"
#include "dialect/surroundings.h"
#include "sql/dialects/dialect_rewriter.h"

namespace kyanite::sql {

/// Gives the text to parse.
[[nodiscard]] dialect::Respelling RespellPostgres(std::string_view sql);

struct PostgresQuery {
  std::string_view text;                      ///< That it was parsed from.
  const dialect::Surroundings* surroundings;  ///< Null where there is no connection.
  bool reads_catalog = false;                 ///< It is for the system catalog, and not for the project's tables.
};

/// Gives PostgreSQL's spellings their meaning in DuckDB's expressions. Needs a transaction, and throws DuckDB's
/// exceptions or UserError.
RewriteNotes RewritePostgres(duckdb::ClientContext& context, duckdb::QueryNode& query, const PostgresQuery& source);

/// Whether the type is regclass or one of its like.
[[nodiscard]] bool IsOidAlias(std::string_view type);

}  // namespace kyanite::sql
