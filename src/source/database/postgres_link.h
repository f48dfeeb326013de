#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/connection.h"

struct pg_conn;  // NOLINT(readability-identifier-naming): libpq's.

namespace kyanite::source {

/// One connection to PostgreSQL. It takes no password from anywhere but the definition's variable.
class PostgresLink {
 public:
  using Rows = std::vector<std::vector<std::optional<std::string>>>;

  /// `check` is called now and then during a wait, and may throw.
  PostgresLink(const model::ConnectionDefinition& connection, std::function<void()> check);
  PostgresLink(const PostgresLink&) = delete;
  PostgresLink& operator=(const PostgresLink&) = delete;
  ~PostgresLink();

  /// The rows of the last statement, as text.
  Rows Run(const std::string& sql);
  /// Passes on each row of a SELECT in the binary format of COPY.
  void Copy(const std::string& select, const std::function<void(std::string_view row)>& consume);

  [[nodiscard]] std::string Literal(const std::string& text) const;
  [[nodiscard]] int version() const;

 private:
  /// Until more has come from the server.
  void Wait();
  [[nodiscard]] Rows Results();
  [[noreturn]] void Fail() const;

  const model::ConnectionDefinition& definition_;
  std::function<void()> check_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace kyanite::source
