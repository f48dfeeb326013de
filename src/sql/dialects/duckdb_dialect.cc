// DuckDB's own meanings, with the spellings and functions that only Kylin has.

#include <algorithm>

#include "base/text.h"
#include "sql/dialects/sql_dialect.h"

namespace kyanite::sql {
namespace {

bool HasKylinSchema(ProjectView& view) {
  constexpr std::string_view kPrefix = "default.";
  return std::ranges::any_of(
      view.TableNames(), [&](std::string_view table) { return SameName(table.substr(0, kPrefix.size()), kPrefix); });
}

class DuckDb final : public SqlDialect {
 public:
  [[nodiscard]] dialect::Respelling Respell(std::string_view sql) const override {
    return dialect::Respell(sql, dialect::Dialect::kDuckDb);
  }

  [[nodiscard]] bool MayRewrite(const dialect::Respelling& respelling, ProjectView& view) const override {
    return respelling.may_need_rewriting || HasKylinSchema(view);
  }

  RewriteNotes Rewrite(const Setting& setting, QueryPointer& query) const override {
    return RewriteQuery(setting.context, *query, dialect::Dialect::kDuckDb);
  }

  void Label(const RewriteNotes& /*notes*/, std::vector<ResultColumn>& /*columns*/) const override {}
};

}  // namespace

const SqlDialect& DuckDbDialect() {
  static const DuckDb dialect;
  return dialect;
}

}  // namespace kyanite::sql
