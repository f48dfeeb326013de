#include "model/column_name.h"

namespace kyanite {
namespace {

std::string_view Unquoted(std::string_view name) {
  return name.size() > 2 && name.front() == '"' && name.back() == '"' ? name.substr(1, name.size() - 2) : name;
}

}  // namespace

// Such a name is not SQL: it may hold spaces and dots of its own, so each dot is tried as the qualifier's end.
Expression ColumnInScope(const Scope& scope, const Located& column,
                         const std::function<Expression(const NamedSql&)>& expand) {
  const std::string_view text = column.text;
  for (size_t start = 0;;) {
    const std::string_view qualifier = Unquoted(text.substr(0, start == 0 ? 0 : start - 1));
    const std::string_view name = Unquoted(text.substr(start));
    if (const NamedSql* computed = scope.FindComputed(qualifier, name)) {
      return expand(*computed);
    }
    if (std::optional<Expression> found = scope.FindColumn(qualifier, name, column.place)) {
      return *std::move(found);
    }
    const size_t dot = text.find('.', start);
    if (dot == std::string_view::npos) {
      throw scope.UnknownColumn(column);
    }
    start = dot + 1;
  }
}

}  // namespace kyanite
