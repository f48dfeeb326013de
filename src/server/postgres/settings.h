#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/postgres/fault.h"
#include "sql/query_result.h"

namespace kyanite::server::postgres {

/// Clients choose their catalog queries by it.
[[nodiscard]] Fault UnknownSetting(std::string_view name);

struct Setting {
  std::string name;
  std::string value;
  bool is_reported = false;  ///< The client is told when it changes.
};

/// One connection's settings. Their names ignore letter case. Cheap to copy, for a transaction to go back to.
class Settings {
 public:
  /// Without a value, it goes back to its default. A local one lasts until DropLocal. Throws Fault for a value that
  /// would not be honoured, but does not check the name of a time zone.
  void Set(std::string_view name, const std::optional<std::string>& value, bool is_local = false);
  /// Makes the values as they are now the defaults.
  void KeepAsDefaults();
  void ResetAll();
  void DropLocal();

  [[nodiscard]] std::optional<Setting> Find(std::string_view name) const;
  [[nodiscard]] std::vector<Setting> All() const;

  [[nodiscard]] std::string_view time_zone() const { return Value("timezone"); }
  [[nodiscard]] double timeout_seconds() const;
  [[nodiscard]] sql::RoutePolicy route() const;
  /// Without pg_catalog and "$user".
  [[nodiscard]] std::vector<std::string> SearchPath() const;

 private:
  using Values = std::map<std::string, std::string, std::less<>>;  // By the name in lower case.

  [[nodiscard]] const std::string* Changed(std::string_view key) const;
  [[nodiscard]] std::string_view Value(std::string_view key) const;

  Values defaults_;
  Values session_;
  Values local_;
};

/// The tz database's name for a zone that is given as hours east, as "+2", or in POSIX's way, as "GMT-02:00". Any other
/// text comes back as it is.
[[nodiscard]] std::string ZoneName(std::string_view zone);

}  // namespace kyanite::server::postgres
