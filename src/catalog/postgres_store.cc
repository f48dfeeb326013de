#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include "base/activity.h"
#include "base/error.h"
#include "base/text.h"
#include "catalog/connection_pool.h"
#include "catalog/sql_store.h"

namespace kyanite::catalog {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxConnections = 4;
/// How long work waits for a server that has gone away.
constexpr std::chrono::seconds kPatience(30);

struct ConnectionLost : UserError {
  using UserError::UserError;
};

/// Without the user and the password.
std::string NameOf(const std::string& url) {
  // libpq's own complaint would quote the URL.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconninfoParse(url.c_str(), nullptr),
                                                                               PQconninfoFree);
  const auto value = [&options](std::string_view keyword) -> std::string {
    const PQconninfoOption* option = options.get();
    while (option->keyword != nullptr && option->keyword != keyword) {
      ++option;
    }
    return option->val != nullptr ? option->val : "";
  };
  // A password with a bare @ or / spills into these.
  if (!options || (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) ||
      (value("host") + value("port") + value("dbname")).find('@') != std::string::npos) {
    throw UserError(ErrorCode::kBadRequest,
                    "KYANITE_CATALOG is no URL like postgresql://user@host:5432/database. In a password, write "
                    "characters such as @ and / as %40 and %2F.");
  }
  return fmt::format("postgresql://{}{}{}/{}", value("host"), value("port").empty() ? "" : ":", value("port"),
                     value("dbname"));
}

using Handle = std::unique_ptr<PGconn, void (*)(PGconn*)>;
using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

Handle Connect(const std::string& url) {
  // The URL's own settings override those before it. A standby may lag, and would give revoked rights and old files.
  const std::array keywords = {
      "connect_timeout",      "keepalives_idle", "tcp_user_timeout", "application_name",
      "target_session_attrs", "dbname",          "client_encoding",  static_cast<const char*>(nullptr)};
  const std::array values = {"10",         "10",        "20000", "kyanite",
                             "read-write", url.c_str(), "UTF8",  static_cast<const char*>(nullptr)};
  return {PQconnectdbParams(keywords.data(), values.data(), 1), PQfinish};
}

class PostgresConnection final : public SqlConnection {
 public:
  PostgresConnection(const std::string& url, std::string name, const std::string& schema)
      : name_(std::move(name)),
        schema_name_(schema),
        schema_(QuoteName(schema)),
        connection_(CallInTime([url] { return Connect(url); })) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) {
      Fail();
    }
    PQsetNoticeProcessor(connection_.get(), [](void* /*context*/, const char* /*message*/) {}, nullptr);
    // The server gives up on a client whose machine has gone, and with it on its locks.
    Send(
        "SELECT set_config('search_path', $1, false), set_config('lock_timeout', '120s', false), "
        "set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '5', false), "
        "set_config('tcp_keepalives_count', '3', false)",
        {schema_});
  }

  Rows RunWith(std::string_view sql, std::span<const std::string_view> parameters) override {
    return Send(std::string(sql), {parameters.begin(), parameters.end()});
  }

  bool HasTable(std::string_view name) override {
    // By the schema's name, so that one which the role may not use does not look empty.
    const Rows found =
        Run("SELECT has_schema_privilege(schemaname, 'USAGE') FROM pg_tables WHERE schemaname = $1 AND tablename = $2",
            {schema_name_, name});
    if (!found.empty() && found[0][0] != "t") {
      throw UserError(ErrorCode::kStorage, "Cannot use the catalog {}: its role lacks USAGE on the schema {}.", name_,
                      schema_);
    }
    return !found.empty();
  }

  int FormatVersion() override {
    return HasTable("format") ? static_cast<int>(Number("SELECT version FROM format")) : 0;
  }

  void SetFormatVersion(int version) override {
    if (Run("SELECT 1 FROM pg_namespace WHERE nspname = $1", {schema_name_}).empty()) {
      Run("CREATE SCHEMA " + schema_);
    }
    Run(fmt::format(fmt::runtime(HasTable("format") ? "UPDATE format SET version = {}"
                                                    : "CREATE TABLE format AS SELECT {} AS version"),
                    version));
  }

  void Begin(SqlStore::Access access) {
    if (access == SqlStore::Access::kRead) {
      Start("REPEATABLE READ READ ONLY");
      return;
    }
    Start("READ COMMITTED");
    if (access == SqlStore::Access::kBriefWrite) {  // So that a frozen process does not hold up all others.
      Run("SET LOCAL idle_in_transaction_session_timeout = '30s'");
    }
    Run("SELECT pg_advisory_xact_lock(hashtext($1))", {schema_});
  }

  /// Rolls back what was not committed.
  bool IsReusable() {
    if (PQstatus(connection_.get()) == CONNECTION_OK && PQtransactionStatus(connection_.get()) != PQTRANS_IDLE) {
      if (IsTimed()) {
        return false;  // Closing it rolls back without a wait.
      }
      PQclear(PQexec(connection_.get(), "ROLLBACK"));
    }
    return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE;
  }

 private:
  /// A pooler may have lost the session's search path.
  void Start(std::string_view level) {
    const std::string sql = fmt::format("BEGIN ISOLATION LEVEL {}; SET LOCAL search_path = {}", level, schema_);
    Await(PQsendQuery(connection_.get(), sql.c_str()));
  }

  /// The last result of what was sent. `sent` is libpq's word on that.
  Result Await(int sent) {
    Result last(nullptr, PQclear);
    while (sent != 0) {
      WaitUntilReadable();
      PGresult* const next = PQgetResult(connection_.get());
      if (next == nullptr) {
        break;
      }
      last.reset(next);
    }
    if (const ExecStatusType status = PQresultStatus(last.get());
        status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
      Fail();
    }
    return last;
  }

  /// Without a time limit it leaves the wait to libpq.
  void WaitUntilReadable() {
    while (IsTimed() && PQisBusy(connection_.get()) != 0) {
      pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
      if (poll(&socket, 1, static_cast<int>(kWaitStep.count())) <= 0) {
        CheckStopped();
      } else if (PQconsumeInput(connection_.get()) == 0) {
        return;
      }
    }
  }

  [[noreturn]] void Fail() const {
    const std::string_view message = PQerrorMessage(connection_.get());
    const std::string text = fmt::format("Cannot use the catalog {}: {}", name_, message.substr(0, message.find('\n')));
    if (PQstatus(connection_.get()) != CONNECTION_OK) {
      throw ConnectionLost(ErrorCode::kBusy, "{}", text);
    }
    throw UserError(ErrorCode::kStorage, "{}", text);
  }

  Rows Send(const std::string& sql, const std::vector<std::string>& parameters) {
    std::vector<const char*> values(parameters.size());
    std::ranges::transform(parameters, values.begin(), [](const std::string& text) {
      if (text.find('\0') != std::string::npos) {  // libpq would end the text there.
        throw UserError(ErrorCode::kBadRequest, "A name cannot hold a NUL character.");
      }
      return text.c_str();
    });
    const Result result = Await(PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                                                  nullptr, values.data(), nullptr, nullptr, 0));
    Rows rows(PQntuples(result.get()));
    for (int row = 0; std::cmp_less(row, rows.size()); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        rows[row].emplace_back(PQgetvalue(result.get(), row, column), PQgetlength(result.get(), row, column));
      }
    }
    return rows;
  }

  std::string name_;
  std::string schema_name_;
  std::string schema_;  // Quoted.
  Handle connection_;
};

class PostgresStore final : public SqlStore {
 public:
  PostgresStore(const std::string& url, const std::string& schema)
      : name_(NameOf(url)),
        pool_(kMaxConnections, [=, this] { return std::make_unique<PostgresConnection>(url, name_, schema); }) {}

  [[nodiscard]] std::string Name() const override { return name_; }
  bool Exists() override { return true; }

  /// The same on a standby that has taken over, and by whichever name the server is reached.
  std::string Place(const std::filesystem::path& /*storage*/) override {
    std::string place;
    Use(Access::kStatements, [&place](SqlConnection& sql) {
      const SqlConnection::Rows database = sql.Run(
          "SELECT oid, has_function_privilege('pg_control_system()', 'EXECUTE') FROM pg_database WHERE datname = "
          "current_database()");
      place = database[0][0];
      if (database[0][1] == "t") {
        place += " " + sql.Run("SELECT system_identifier FROM pg_control_system()")[0][0];
      }
    });
    return place;
  }

  void Use(Access access, const std::function<void(SqlConnection&)>& work) override {
    std::optional<Clock::time_point> first_loss;
    for (std::chrono::milliseconds pause(0);; pause = std::min(pause + kPauseStep, 10 * kPauseStep)) {
      bool has_begun = false;
      try {
        const auto connection = pool_.Borrow();
        if (access != Access::kStatements) {
          connection->Begin(access);
        }
        has_begun = true;
        work(*connection);
        if (access != Access::kStatements) {
          connection->Run("COMMIT");
        }
        const std::scoped_lock lock(mutex_);
        has_worked_ = true;
        lost_at_.reset();
        return;
      } catch (const ConnectionLost& error) {
        if (access == Access::kWrite && has_begun) {
          throw UserError(error.code(), "{} The change was stored whole or not at all. Try it again.", error.what());
        }
        first_loss = first_loss.value_or(Clock::now());
        if (!IsWorthWaitingFor() || Clock::now() - *first_loss > kPatience) {
          throw UserError(error);  // Not for an outer Use to take as its own loss.
        }
      }
      CheckStopped();
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  static constexpr std::chrono::milliseconds kPauseStep{50};

  /// Not a server that has never answered, or has been gone for long.
  bool IsWorthWaitingFor() {
    const std::scoped_lock lock(mutex_);
    lost_at_ = lost_at_.value_or(Clock::now());
    return has_worked_ && Clock::now() - *lost_at_ < kPatience;
  }

  std::string name_;
  ConnectionPool<PostgresConnection> pool_;
  std::mutex mutex_;
  bool has_worked_ = false;
  std::optional<Clock::time_point> lost_at_;
};

}  // namespace

std::shared_ptr<SqlStore> OpenPostgres(const std::string& url, const std::string& schema) {
  return std::make_shared<PostgresStore>(url, schema);
}

}  // namespace kyanite::catalog
