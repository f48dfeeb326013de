#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dialect/surroundings.h"
#include "server/postgres/replies.h"
#include "server/postgres/system_catalog.h"
#include "server/services.h"

namespace kyanite::server::postgres {

/// Who is at the other end of a connection.
struct Client {
  UserPointer user;
  std::string project;
  uint32_t process = 0;
  std::function<bool()> is_abandoned;  ///< The client has gone, or has cancelled its statement.
};

/// Takes a connection's queries to the project, or to the system catalog. Faults are UserErrors or Faults.
class QueryRunner {
 public:
  /// The references must outlive it.
  QueryRunner(const Services& services, SystemCatalogs& catalogs, Client client, const Settings& settings);

  [[nodiscard]] const Client& client() const { return client_; }

  /// Looks the user up again, and returns whether their rights have changed. Throws kUnauthenticated if they are gone,
  /// or have another password.
  bool RefreshUser();

  /// Warns through `replies` if the answer is stale.
  [[nodiscard]] std::shared_ptr<Rows> Run(std::string_view sql, Replies& replies, bool scrolls = false);
  /// Fills in those of `parameters` that are 0.
  [[nodiscard]] Fields Describe(std::string_view sql, std::vector<Oid>& parameters);
  /// The proper name of a zone, or of the project's if it is empty.
  [[nodiscard]] std::string TimeZone(std::string_view zone);

 private:
  /// Forgets the last query. Returns whether this one is for the system catalog.
  [[nodiscard]] bool Begin(std::string_view sql);
  [[nodiscard]] const std::vector<Relation>& Relations();
  [[nodiscard]] QueryRequest RequestOf(std::string_view sql) const;
  [[nodiscard]] sql::ScratchDatabase::Query CatalogQueryOf(std::string_view sql);
  [[nodiscard]] sql::QueryDescription DescribeOnce(std::string_view sql);

  const Services& services_;
  SystemCatalogs& catalogs_;
  Client client_;
  const Settings& settings_;
  // For the current query.
  dialect::Surroundings surroundings_;
  std::optional<std::vector<Relation>> relations_;
};

}  // namespace kyanite::server::postgres
