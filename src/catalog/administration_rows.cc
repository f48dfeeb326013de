#include "catalog/administration_rows.h"

#include <algorithm>
#include <set>

#include "catalog/serialization.h"

namespace kyanite::catalog {
namespace {

using Row = std::vector<std::string>;

struct Rows {
  std::set<Row> users;
  std::set<Row> tokens;
  std::set<Row> schedules;

  explicit Rows(const Administration& administration) {
    for (const auto& [name, user] : administration.users) {
      users.insert({name, Serialize(user)});
      for (size_t position = 0; position < user.tokens.size(); ++position) {
        tokens.insert({name, std::to_string(position), Serialize(user.tokens[position])});
      }
    }
    for (const Schedule& one : administration.schedules) {
      schedules.insert({one.project, one.model, std::to_string(one.every_seconds), std::to_string(one.offset_seconds)});
    }
  }
};

/// `remove` takes the first `keys` columns of a row.
void Replace(SqlConnection& sql, const std::set<Row>& before, const std::set<Row>& after, std::string_view remove,
             size_t keys, std::string_view insert) {
  for (const Row& row : before) {
    if (!after.contains(row)) {
      sql.RunWith(remove, std::vector<std::string_view>(row.begin(), row.begin() + keys));
    }
  }
  for (const Row& row : after) {
    if (!before.contains(row)) {
      sql.RunWith(insert, std::vector<std::string_view>(row.begin(), row.end()));
    }
  }
}

}  // namespace

Administration ReadAdministration(SqlConnection& sql) {
  Administration administration;
  for (const Row& row : sql.Run("SELECT name, document FROM users")) {
    administration.users[row[0]] = Deserialize<User>(row[1]);
  }
  for (const Row& row : sql.Run("SELECT owner, document FROM tokens ORDER BY owner, number")) {
    administration.users.at(row[0]).tokens.push_back(Deserialize<AccessToken>(row[1]));
  }
  for (const Row& row :
       sql.Run("SELECT project, model, every_seconds, offset_seconds FROM schedules ORDER BY project, model")) {
    administration.schedules.emplace_back(row[0], row[1], std::stoul(row[2]), std::stoul(row[3]));
  }
  return administration;
}

void WriteAdministration(SqlConnection& sql, const Administration& before, const Administration& after) {
  const Rows old(before);
  const Rows now(after);
  Replace(sql, old.users, now.users, "DELETE FROM users WHERE name = $1", 1, "INSERT INTO users VALUES ($1, $2)");
  Replace(sql, old.tokens, now.tokens, "DELETE FROM tokens WHERE owner = $1 AND number = $2", 2,
          "INSERT INTO tokens VALUES ($1, $2, $3)");
  Replace(sql, old.schedules, now.schedules, "DELETE FROM schedules WHERE project = $1 AND model = $2", 2,
          "INSERT INTO schedules VALUES ($1, $2, $3, $4)");
}

}  // namespace kyanite::catalog
