#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace kyanite::server {

inline constexpr size_t kMaxSqlBytes = 1 << 20;
inline constexpr size_t kMaxSqlNesting = 200;
/// Of an HTTP request's body, and of a PostgreSQL message.
inline constexpr size_t kMaxMessageBytes = 8 << 20;
/// A client that takes no byte of a reply for this long is dropped.
inline constexpr std::chrono::seconds kStallTime(50);

/// A query node leaves its jobs to others. A job node answers only /health and /metrics.
enum class NodeRole : uint8_t { kAll, kQuery, kJob };

struct ServerOptions {
  NodeRole role = NodeRole::kAll;
  std::string host = "127.0.0.1";
  uint16_t http_port = 7070;  ///< 0 takes any free port.
  uint16_t pg_port = 5433;
  std::string tls_certificate;  ///< PEM files. With them, both ports refuse connections without TLS.
  std::string tls_key;
  bool is_behind_tls_proxy = false;  ///< Only the proxy reaches the ports, and it names each client in X-Forwarded-For.
  std::string metrics_token;         ///< Opens /metrics and nothing else.
  bool shows_password = false;       ///< The first admin's is announced, and not written to a file.
  std::vector<std::string> offered_variables;  ///< Of the environment, which a connection sent over REST may name.

  bool result_cache = true;
  uint32_t max_connections = 500;  ///< On each port.
  uint32_t max_queued = 400;       ///< Quick queries that wait; a quarter as many heavy ones may.
  uint64_t max_rows = 0;           ///< Of a result; 0 is no limit.
  double query_timeout_seconds = 300;
  double slow_query_seconds = 5;
  double freshness_seconds = 1;
  uint64_t auto_recommend_bytes = 0;  ///< Each model's budget; 0 leaves the models alone.
  double auto_recommend_seconds = 3600;

  [[nodiscard]] bool has_tls() const { return !tls_certificate.empty() || is_behind_tls_proxy; }
};

}  // namespace kyanite::server
