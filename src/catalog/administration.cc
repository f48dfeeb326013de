#include "catalog/administration.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "model/table.h"

namespace kyanite::catalog {

bool Grant::Knows(std::string_view name) const {
  return !known || std::ranges::any_of(*known, [name](const std::string& one) { return SameName(one, name); });
}

std::string Grant::Terms() const {
  return fmt::format("{:?} {:?} {:?} {} {}", Lower(project), Lower(table), row_filter, hidden_columns, closed);
}

const Grant* Access::Find(std::string_view table) const {
  const auto own = std::ranges::find_if(grants, [table](const Grant& grant) { return SameName(grant.table, table); });
  if (own != grants.end()) {
    return own->closed ? nullptr : &*own;
  }
  const auto all = std::ranges::find(grants, kEveryTable, &Grant::table);
  return all != grants.end() && (all->Knows(table) || is_full()) ? &*all : nullptr;
}

const Grant* Access::Find(const model::Table& table) const {
  const auto is_open = [this](const model::ViewInput& input) {
    const Grant* grant = Find(*input.table);
    return grant != nullptr && !grant->is_partial();
  };
  const Grant* grant = Find(table.name);
  return grant != nullptr && (grant->table != kEveryTable || std::ranges::all_of(table.inputs, is_open)) ? grant
                                                                                                         : nullptr;
}

bool Access::is_full() const {
  return std::ranges::count(grants, kEveryTable, &Grant::table) != 0 &&
         std::ranges::none_of(grants, &Grant::is_partial);
}

std::string Access::Key() const {
  const std::vector<std::string> none;
  std::string key = QuoteText(login);
  for (const Grant& grant : grants) {
    key += fmt::format("{} {} {};", grant.Terms(), grant.known.value_or(none), grant.filter_columns.value_or(none));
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
  // Users with the same rights share sessions and cached results, unless a filter tells them apart.
  const auto may_ask = [](const Grant& grant) {
    const std::string filter = Lower(grant.row_filter);
    return filter.find("user") != std::string::npos || filter.find("current_role") != std::string::npos;
  };
  access.login = std::ranges::any_of(access.grants, may_ask) ? name : "";
  return access;
}

std::string User::Revision() const {
  std::string text = fmt::format("{} {}", id, static_cast<int>(role));
  for (const Grant& grant : grants) {
    text += "\n" + grant.Terms();
  }
  return StableDigest(text);
}

}  // namespace kyanite::catalog
