// DuckDB's meanings, with PostgreSQL's for the spellings that its clients write.

#include "sql/dialects/postgres_rewriter.h"
#include "sql/dialects/sql_dialect.h"

namespace kyanite::sql {
namespace {

class Postgres final : public SqlDialect {
 public:
  [[nodiscard]] dialect::Respelling Respell(std::string_view sql) const override { return RespellPostgres(sql); }

  [[nodiscard]] bool MayRewrite(const dialect::Respelling& /*respelling*/, ProjectView& /*view*/) const override {
    return true;
  }

  RewriteNotes Rewrite(const Setting& setting, QueryPointer& query) const override {
    return RewritePostgres(setting.context, *query, {setting.respelling.text, setting.surroundings});
  }

  void Label(const RewriteNotes& /*notes*/, std::vector<ResultColumn>& /*columns*/) const override {}
};

}  // namespace

const SqlDialect& PostgresDialect() {
  static const Postgres dialect;
  return dialect;
}

}  // namespace kyanite::sql
