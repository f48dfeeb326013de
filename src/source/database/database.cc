#include "source/database/database.h"

#include <algorithm>

#include "base/text.h"

namespace kyanite::source {

std::unique_ptr<Database> ConnectDatabase(const model::ConnectionDefinition& connection, std::function<void()> check) {
  return model::AddressOf(connection).kind == model::ConnectionKind::kPostgres
             ? ConnectPostgres(connection, std::move(check))
             : ConnectMysql(connection);
}

Declared DeclarationOf(const model::TableDefinition& table, const std::string& column) {
  const auto named = [](const std::vector<model::NamedSql>& all, const std::string& name) {
    const auto found =
        std::ranges::find_if(all, [&name](const model::NamedSql& one) { return SameName(one.name, name); });
    return found == all.end() ? std::nullopt : std::optional(found->sql.text);
  };
  const std::string type = Lower(named(table.columns, named(table.renamed, column).value_or(column)).value_or(""));
  return type.starts_with("varchar") || type == "text" || type == "string"           ? Declared::kText
         : type.starts_with("double") || type.starts_with("float") || type == "real" ? Declared::kFloat
                                                                                     : Declared::kOther;
}

UserError Misfit(const std::string& table, const DatabaseColumn& column, std::string_view value) {
  return {ErrorCode::kBadSource,
          "Column '{}' of {} has {}, which {} does not hold. Mend the value, or declare the column as {}varchar in the "
          "table's `columns`.",
          column.name,
          table,
          value,
          column.type.name,
          column.type.kind == TypeKind::kDecimal ? "double or " : ""};
}

}  // namespace kyanite::source
