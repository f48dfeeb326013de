#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kyanite::model {
struct Table;
}  // namespace kyanite::model

namespace kyanite::catalog {

enum class Role : uint8_t { kAnalyst, kAdmin };
inline constexpr std::array<std::string_view, 2> kRoleWords = {"analyst", "admin"};

inline constexpr std::string_view kEveryTable = "*";

/// The right to read a table. A grant that names the table overrides one of kEveryTable.
struct Grant {
  std::string project;
  std::string table{kEveryTable};
  std::vector<std::string> hidden_columns;
  std::string row_filter;  ///< A condition on the table's columns, hidden ones too; empty for all rows.
  bool closed = false;     ///< It gives nothing, and keeps the table out of the project's grant.

  // What its limits were set against, so that a renamed table or column does not slip past them. Absent in a grant
  // of the first release, until the tables are next described.
  std::optional<std::vector<std::string>> known;  ///< The project's tables, or the table's columns.
  /// That the filter reads, as TABLE.COLUMN, and again after a `?` if some file may have them under another name.
  std::optional<std::vector<std::string>> filter_columns;

  [[nodiscard]] bool is_partial() const { return closed || !hidden_columns.empty() || !row_filter.empty(); }
  /// Whether the table or column was there when the limits were set.
  [[nodiscard]] bool Knows(std::string_view name) const;
  /// Equal for grants that an admin would write alike.
  [[nodiscard]] std::string Terms() const;
};

/// What one user may read of one project.
struct Access {
  std::vector<Grant> grants;
  std::string login;  ///< What `current_user` is in a row filter; empty unless one may ask.

  /// Null if the table may not be read. Beside a partial grant, the project's covers only the tables that it knows.
  [[nodiscard]] const Grant* Find(std::string_view table) const;
  /// The same; and the project's grant covers a view only if it gives the whole of each table that the view reads.
  [[nodiscard]] const Grant* Find(const model::Table& table) const;
  /// Whether nothing is held back.
  [[nodiscard]] bool is_full() const;
  /// Equal for equal rights.
  [[nodiscard]] std::string Key() const;
};

/// What SCRAM-SHA-256 keeps of a password (RFC 5802). The salt and the keys are in base64.
struct PasswordVerifier {
  std::string salt;
  uint32_t iterations = 0;
  std::string stored_key;
  std::string server_key;
};

/// An API token, or the secret of a browser's session.
struct AccessToken {
  std::string id;
  std::string label;
  std::string digest;  ///< Of the secret.
  std::string created_at;
  int64_t expires_at = 0;  ///< Of a session, in seconds since 1970; 0 for an API token.
};

struct User {
  std::string name;
  Role role = Role::kAnalyst;
  PasswordVerifier password;
  std::vector<Grant> grants;  ///< An admin needs none.
  std::vector<AccessToken> tokens;
  std::string id;  ///< Tells the user from a removed one of the same name. Empty for one of the first release.

  /// Without grants if the project is closed to the user.
  [[nodiscard]] Access AccessTo(const std::string& project) const;
  /// Changes with the role and the grants.
  [[nodiscard]] std::string Revision() const;
};

/// A server builds the model at each moment that lies `offset_seconds` past a multiple of `every_seconds` since 1970.
struct Schedule {
  std::string project;
  std::string model;
  uint32_t every_seconds = 0;
  uint32_t offset_seconds = 0;
};

/// What a home holds for its servers.
struct Administration {
  std::map<std::string, User> users;  ///< By the name in lower case.
  std::vector<Schedule> schedules;
};

}  // namespace kyanite::catalog
