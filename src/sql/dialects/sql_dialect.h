#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "dialect/respelling.h"
#include "sql/dialects/dialect_rewriter.h"
#include "sql/project_view.h"

namespace kyanite::sql {

/// All that makes one dialect's SQL mean the right thing to DuckDB. Threads may share it.
class SqlDialect {
 public:
  using QueryPointer = std::unique_ptr<dd::QueryNode>;

  /// What one statement is rewritten in.
  struct Setting {
    dd::ClientContext& context;  ///< In a transaction.
    ProjectView& view;
    const dialect::Respelling& respelling;
    const dialect::Surroundings* surroundings;  ///< Null except on the PostgreSQL port.
  };

  virtual ~SqlDialect() = default;

  /// Replaces what DuckDB's parser would refuse or misread. Everything else is done on the parsed tree.
  [[nodiscard]] virtual dialect::Respelling Respell(std::string_view sql) const = 0;
  /// If not, Rewrite would change nothing.
  [[nodiscard]] virtual bool MayRewrite(const dialect::Respelling& respelling, ProjectView& view) const = 0;
  /// Throws DuckDB's exceptions or UserError.
  virtual RewriteNotes Rewrite(const Setting& setting, QueryPointer& query) const = 0;
  /// Names the columns of the query's result.
  virtual void Label(const RewriteNotes& notes, std::vector<ResultColumn>& columns) const = 0;
};

[[nodiscard]] const SqlDialect& DuckDbDialect();
[[nodiscard]] const SqlDialect& KylinDialect();
[[nodiscard]] const SqlDialect& PostgresDialect();

}  // namespace kyanite::sql
