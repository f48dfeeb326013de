#include "source/database/postgres_link.h"

#include <libpq-fe.h>
#include <poll.h>

#include <ranges>
#include <utility>

#include "base/activity.h"
#include "source/connections.h"

namespace kyanite::source {
namespace {

/// What it leaves out, libpq would take from the process's environment and files, which may be the catalog's.
std::string SettingsOf(const model::ConnectionDefinition& connection) {
  const model::Address address = model::AddressOf(connection);
  std::map<std::string, std::string> settings = address.options;
  for (const auto part : std::views::split(address.hosts, ',')) {
    const std::string_view own(part.begin(), part.end());
    const size_t colon = own.find(':', own.starts_with('[') ? own.find(']') : 0);
    const std::string_view host = own.substr(0, colon);
    const std::string_view comma = settings.contains("port") ? "," : "";
    settings["host"] += fmt::format("{}{}", comma, host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
    settings["port"] += fmt::format("{}{}", comma, colon == std::string_view::npos ? "5432" : own.substr(colon + 1));
  }
  settings.insert({{"user", address.user},
                   {"dbname", address.path},
                   {"password", SecretOf(connection)},
                   {"passfile", "/dev/null/none"},
                   {"hostaddr", ""},
                   {"options", ""},
                   {"sslcertmode", settings.contains("sslcert") ? "allow" : "disable"},
                   {"client_encoding", "UTF8"},
                   {"application_name", "kyanite"},
                   {"connect_timeout", "10"},
                   {"keepalives_idle", "10"},
                   {"keepalives_interval", "5"},
                   {"tcp_user_timeout", "30000"}});
  if (address.Option("sslmode") == "verify-full") {
    settings.emplace("sslrootcert", "system");
  }
  std::string text;
  for (const auto& [key, value] : settings) {
    text += key + "='";
    for (const char letter : value) {
      text += letter == '\'' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    }
    text += "' ";
  }
  return text;
}

}  // namespace

PostgresLink::PostgresLink(const model::ConnectionDefinition& connection, std::function<void()> check)
    : definition_(connection),
      check_(std::move(check)),
      connection_(PQconnectdb(SettingsOf(connection).c_str()), PQfinish) {
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    Fail();
  }
  PQsetNoticeProcessor(connection_.get(), [](void* /*context*/, const char* /*message*/) {}, nullptr);
}

PostgresLink::~PostgresLink() {
  if (PQtransactionStatus(connection_.get()) == PQTRANS_ACTIVE) {  // The server would go on with the statement.
    PGcancelConn* cancel = PQcancelCreate(connection_.get());
    PQcancelBlocking(cancel);
    PQcancelFinish(cancel);
  }
}

void PostgresLink::Fail() const {
  throw FaultOf(definition_, PQstatus(connection_.get()) == CONNECTION_OK ? ErrorCode::kBadSource : ErrorCode::kBusy,
                PQerrorMessage(connection_.get()));
}

void PostgresLink::Wait() {
  constexpr int kStepMilliseconds = 200;
  for (pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN}; poll(&socket, 1, kStepMilliseconds) <= 0;) {
    CheckStopped();
    if (check_) {
      check_();
    }
  }
  if (PQconsumeInput(connection_.get()) == 0) {
    Fail();
  }
}

PostgresLink::Rows PostgresLink::Results() {
  Rows rows;
  while (true) {
    while (PQisBusy(connection_.get()) != 0) {
      Wait();
    }
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQgetResult(connection_.get()), PQclear);
    if (!result || PQresultStatus(result.get()) == PGRES_COPY_OUT) {
      return rows;
    }
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
      const char* message = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
      throw FaultOf(definition_, ErrorCode::kBadSource,
                    message != nullptr ? message : PQresultErrorMessage(result.get()));
    }
    rows.assign(PQntuples(result.get()), {});
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        rows[row].push_back(PQgetisnull(result.get(), row, column) != 0
                                ? std::nullopt
                                : std::optional<std::string>(PQgetvalue(result.get(), row, column)));
      }
    }
  }
}

PostgresLink::Rows PostgresLink::Run(const std::string& sql) {
  if (PQsendQuery(connection_.get(), sql.c_str()) == 0) {
    Fail();
  }
  return Results();
}

void PostgresLink::Copy(const std::string& select, const std::function<void(std::string_view row)>& consume) {
  constexpr size_t kHeaderBytes = 19;
  Run(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select));
  for (size_t skipped = kHeaderBytes;;) {
    char* bytes = nullptr;
    const int size = PQgetCopyData(connection_.get(), &bytes, 1);
    if (size < 0) {
      break;
    }
    if (size == 0) {
      Wait();
      continue;
    }
    const std::unique_ptr<char, void (*)(void*)> owner(bytes, PQfreemem);
    if (const std::string_view row = std::string_view(bytes, size).substr(std::exchange(skipped, 0));
        row != "\xff\xff") {
      consume(row);
    }
  }
  std::ignore = Results();
}

std::string PostgresLink::Literal(const std::string& text) const {
  const std::unique_ptr<char, void (*)(void*)> quoted(PQescapeLiteral(connection_.get(), text.data(), text.size()),
                                                      PQfreemem);
  if (!quoted) {
    Fail();
  }
  return quoted.get();
}

int PostgresLink::version() const {
  return PQserverVersion(connection_.get());
}

}  // namespace kyanite::source
