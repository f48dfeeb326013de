#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "server/auth/accounts.h"
#include "server/server_options.h"

namespace kyanite::server {

class Metrics;

enum class Channel : uint8_t { kRest, kKylin, kPostgres };

struct QueryRequest {
  UserPointer user;
  std::string project;
  std::string sql;  ///< One query, with its parameters bound (dialect/parameters.h).
  Channel channel = Channel::kRest;
  dialect::Dialect dialect = dialect::Dialect::kDuckDb;
  const dialect::Surroundings* surroundings = nullptr;  ///< Used only during the call.
  sql::RoutePolicy route = sql::RoutePolicy::kAuto;
  std::string time_zone;       ///< Empty for the project's.
  uint64_t row_limit = 0;      ///< Unless 0, further rows are left out. Passing the server's own limit is an error.
  double timeout_seconds = 0;  ///< Unless 0; the server's own limit holds too.
  /// Asked about 50 times a second, from any one thread at a time, while rows are computed. True ends it with kStopped.
  std::function<bool()> is_abandoned;
};

/// Throws kLimitExceeded for SQL that is too long, or too deep, to be parsed.
void CheckSqlSize(std::string_view sql);

/// Runs the queries of all protocols: within the user's rights and the server's limits, through the result cache, and
/// into the history. Threads may share it. Faults are UserErrors.
/// Each call throws kNotFound if the project is closed to the user, just as if it did not exist.
class QueryService {
 public:
  QueryService(engine::Engine& engine, const ServerOptions& options, size_t threads, uint64_t cache_bytes,
               Metrics& metrics);
  ~QueryService();

  /// The result must not outlive the service.
  [[nodiscard]] sql::QueryResult Run(const QueryRequest& request);
  [[nodiscard]] sql::QueryStats Explain(const QueryRequest& request);
  /// Its SQL may still hold $1, $2 and so on.
  [[nodiscard]] sql::QueryDescription Describe(const QueryRequest& request);

  /// Those that are open to the user. An admin always has `default`.
  [[nodiscard]] std::vector<std::string> Projects(const catalog::User& user);
  void CheckProject(const catalog::User& user, const std::string& project);
  [[nodiscard]] std::vector<sql::VisibleTable> Tables(const catalog::User& user, const std::string& project);
  /// The proper name of `time_zone`, or of the project's if it is empty. Throws if there is no such zone.
  [[nodiscard]] std::string TimeZone(const catalog::User& user, const std::string& project,
                                     const std::string& time_zone);

  /// Ends the queries that run or wait, and refuses further ones.
  void Stop();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::server
