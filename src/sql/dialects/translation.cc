#include "sql/dialects/translation.h"

#include <duckdb/parser/query_error_context.hpp>

#include <algorithm>
#include <utility>

#include "sql/dialects/query_walker.h"

namespace kyanite::sql {
namespace {

std::optional<size_t> PositionOf(const dd::ErrorData& error) {
  const auto found = error.ExtraInfo().find("position");
  return found == error.ExtraInfo().end() ? std::nullopt : std::optional<size_t>(std::stoull(found->second));
}

const SqlDialect& ObjectOf(dialect::Dialect dialect) {
  if (dialect == dialect::Dialect::kDuckDb) {
    return DuckDbDialect();
  }
  return dialect == dialect::Dialect::kKylin ? KylinDialect() : PostgresDialect();
}

}  // namespace

Translation::Translation(std::string sql, dialect::Dialect dialect, ProjectView& view,
                         const dialect::Surroundings* surroundings)
    : sql_(std::move(sql)),
      view_(view),
      surroundings_(surroundings),
      dialect_(ObjectOf(dialect)),
      respelling_(dialect_.Respell(sql_)) {
  if (const size_t nul = sql_.find('\0'); nul != std::string::npos) {  // The parser would stop there, silently.
    throw UserError(ErrorCode::kInvalidQuery, "The statement has a NUL at byte {}. SQL must be UTF-8 text.", nul + 1);
  }
}

void Translation::Rewrite(dd::ClientContext& context, dd::SQLStatement& statement) {
  if (auto* query = dialect_.MayRewrite(respelling_, view_) ? QueryOf(statement) : nullptr) {
    context.RunFunctionInTransaction(
        [&] { notes_ = dialect_.Rewrite({context, view_, respelling_, surroundings_}, *query); });
  }
}

UserError Translation::ErrorOf(const dd::ErrorData& error) const {
  std::string message = MessageOf(error);
  if (const std::optional<size_t> position = PositionOf(error)) {
    message.resize(std::min(message.rfind("\n\nLINE "), message.size()));
    message =
        dd::QueryErrorContext::Format(sql_, message, std::min(respelling_.SourcePosition(*position), sql_.size()));
  }
  const bool lacks_memory = error.Type() == dd::ExceptionType::OUT_OF_MEMORY;
  return UserError(lacks_memory ? ErrorCode::kLimitExceeded : ErrorCode::kInvalidQuery, "{}", message)
      .WithSqlState(SqlStateOf(error));
}

}  // namespace kyanite::sql
