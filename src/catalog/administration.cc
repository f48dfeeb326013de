#include "catalog/administration.h"

#include <algorithm>

#include "base/text.h"

namespace kyanite {

const Grant* Access::Find(std::string_view table) const {
  for (const std::string_view name : {table, kEveryTable}) {
    const auto found = std::ranges::find_if(grants, [name](const Grant& grant) { return SameName(grant.table, name); });
    if (found != grants.end()) {
      return &*found;
    }
  }
  return nullptr;
}

bool Access::is_full() const {
  return Find(kEveryTable) != nullptr && std::ranges::none_of(grants, &Grant::is_partial);
}

std::string Access::Key() const {
  std::string key;
  for (const Grant& grant : grants) {
    key += QuoteText(Lower(grant.table)) + " " + QuoteText(grant.row_filter);
    for (const std::string& column : grant.hidden_columns) {
      key += " " + QuoteName(column);
    }
    key += ';';
  }
  return key;
}

Access User::AccessTo(const std::string& project) const {
  Access access;
  if (role == Role::kAdmin) {
    access.grants.push_back({.project = project});
  } else {
    std::ranges::copy_if(grants, std::back_inserter(access.grants),
                         [&project](const Grant& grant) { return SameName(grant.project, project); });
  }
  return access;
}

}  // namespace kyanite
