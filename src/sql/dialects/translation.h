#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "sql/dialects/sql_dialect.h"

namespace kyanite::sql {

/// Takes one text of SQL from its dialect to DuckDB's, and its labels and errors back. The caller parses `text()`, and
/// has each statement rewritten just before it runs.
class Translation {
 public:
  /// `view` must outlive it, and `surroundings` the last Rewrite. Throws UserError.
  Translation(std::string sql, dialect::Dialect dialect, ProjectView& view,
              const dialect::Surroundings* surroundings = nullptr);

  [[nodiscard]] bool is_respelled() const { return !respelling_.edits.empty(); }
  [[nodiscard]] const std::string& text() const { return respelling_.text; }

  /// Throws DuckDB's exceptions or UserError.
  void Rewrite(dd::ClientContext& context, dd::SQLStatement& statement);
  [[nodiscard]] bool reads_surroundings() const { return notes_.reads_surroundings; }

  /// For the result of the statement that was last rewritten.
  void Label(std::vector<ResultColumn>& columns) const { dialect_.Label(notes_, columns); }

  /// The error of a statement of `text()`, pointing into what the user wrote.
  [[nodiscard]] UserError ErrorOf(const dd::ErrorData& error) const;

 private:
  std::string sql_;
  ProjectView& view_;
  const dialect::Surroundings* surroundings_;
  const SqlDialect& dialect_;
  dialect::Respelling respelling_;
  RewriteNotes notes_;
};

}  // namespace kyanite::sql
