#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "model/definition.h"

namespace kyanite::model {

enum class ConnectionKind : uint8_t { kPostgres, kMysql, kHive, kIceberg, kKafka };

/// The parts of a connection's URL, decoded.
struct Address {
  ConnectionKind kind = ConnectionKind::kPostgres;
  bool is_https = false;
  std::string user;
  std::string hosts;  ///< HOST:PORT; for PostgreSQL and Kafka there may be several, between commas.
  std::string host;   ///< The first of them.
  uint16_t port = 0;
  std::string path;  ///< Without slashes around it.
  std::map<std::string, std::string> options;

  [[nodiscard]] bool is_database() const { return kind == ConnectionKind::kPostgres || kind == ConnectionKind::kMysql; }
  [[nodiscard]] std::string Option(const std::string& name, const std::string& otherwise = "") const;
};

[[nodiscard]] bool IsConnectionUrl(std::string_view text);

/// Whether it is a URL, of any scheme, that no message may quote.
[[nodiscard]] bool HoldsPassword(std::string_view text);

/// Throws UserError, which never quotes the URL, for one that is malformed or holds a password.
[[nodiscard]] Address AddressOf(const ConnectionDefinition& connection);

/// Throws UserError unless the table's keys suit a connection of that kind.
void CheckTableOf(const ConnectionDefinition& connection, const TableDefinition& table);

/// Throws UserError if it names an environment variable that is not among `offered`.
void RefuseUnoffered(const ConnectionDefinition& connection, std::span<const std::string> offered);

/// With %XX as the byte that it stands for.
[[nodiscard]] std::string DecodeUrl(std::string_view text);

}  // namespace kyanite::model
