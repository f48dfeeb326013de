#include "model/connection.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <regex>
#include <vector>

#include "base/number_text.h"
#include "base/text.h"

namespace kyanite::model {
namespace {

struct Scheme {
  std::string_view name;
  ConnectionKind kind;
  uint16_t port;
};

constexpr auto kSchemes = std::to_array<Scheme>({{"postgresql", ConnectionKind::kPostgres, 5432},
                                                 {"postgres", ConnectionKind::kPostgres, 5432},
                                                 {"mysql", ConnectionKind::kMysql, 3306},
                                                 {"hive", ConnectionKind::kHive, 9083},
                                                 {"iceberg+https", ConnectionKind::kIceberg, 443},
                                                 {"iceberg+http", ConnectionKind::kIceberg, 80},
                                                 {"kafka", ConnectionKind::kKafka, 9092}});

const Scheme* SchemeOf(std::string_view url) {
  const size_t end = url.find("://");
  const auto* found = std::ranges::find(kSchemes, url.substr(0, end), &Scheme::name);
  return end == std::string_view::npos || found == kSchemes.end() ? nullptr : found;
}

std::vector<std::string_view> OptionsOf(ConnectionKind kind) {
  switch (kind) {
    case ConnectionKind::kPostgres:
      return {"sslmode", "sslrootcert", "sslcert", "sslkey", "target_session_attrs", "channel_binding"};
    case ConnectionKind::kMysql:
      return {"sslmode", "sslrootcert", "sslcert", "sslkey"};
    case ConnectionKind::kKafka:
      return {"sslmode", "sslrootcert", "sslcert", "sslkey", "mechanism"};
    case ConnectionKind::kIceberg:
      return {"sslrootcert", "warehouse"};
    default:
      return {};
  }
}

UserError Invalid(const ConnectionDefinition& connection, std::string_view fault) {
  return ErrorAt(connection.url.place, ErrorCode::kInvalidDefinition, "Connection '{}' {}", connection.name.text,
                 fault);
}

void ReadOptions(const ConnectionDefinition& connection, const std::string& query, Address& address) {
  const std::vector<std::string_view> known = OptionsOf(address.kind);
  for (const auto part : std::views::split(query, '&')) {
    const std::string_view option(part.begin(), part.end());
    const size_t mark = option.find('=');
    if (mark == std::string_view::npos || std::ranges::count(known, option.substr(0, mark)) == 0) {
      throw Invalid(connection, known.empty() ? "takes no options in its URL."
                                              : fmt::format("has an unknown option in its URL. It takes {}.",
                                                            fmt::join(known, ", ")));
    }
    address.options[std::string(option.substr(0, mark))] = DecodeUrl(option.substr(mark + 1));
  }
  if (address.kind != ConnectionKind::kIceberg &&
      (address.options.contains("sslrootcert") || address.options.contains("sslcert"))) {
    address.options.emplace("sslmode", "verify-full");
  }
  constexpr auto kModes = std::to_array<std::string_view>({"disable", "require", "verify-full", "prefer", "verify-ca"});
  const auto modes = std::span(kModes).first(address.kind == ConnectionKind::kKafka   ? 3
                                             : address.kind == ConnectionKind::kMysql ? 4
                                                                                      : 5);
  if (std::ranges::count(modes, address.Option("sslmode", "disable")) == 0) {
    throw Invalid(connection, fmt::format("has an unknown sslmode. It takes {}.", fmt::join(modes, ", ")));
  }
}

void CheckSecrets(const ConnectionDefinition& connection, const Address& address) {
  static const std::regex kVariable(R"([A-Za-z_]\w{0,200})");
  const bool logs_in = address.is_database() || address.kind == ConnectionKind::kKafka;
  if ((!logs_in && (connection.password_env || !address.user.empty())) ||
      (address.kind != ConnectionKind::kIceberg && connection.token_env)) {
    throw Invalid(connection, logs_in                                    ? "takes `password_env`, not `token_env`."
                              : address.kind == ConnectionKind::kIceberg ? "takes `token_env`, and no user or password."
                                                                         : "takes no user, password or token.");
  }
  if (address.kind == ConnectionKind::kKafka && address.user.empty() == connection.password_env.has_value()) {
    throw Invalid(connection, "needs both a user in its URL and `password_env`, or neither.");
  }
  const std::optional<Located>& variable = connection.password_env ? connection.password_env : connection.token_env;
  if (variable && (variable->text.size() > 200 || !std::regex_match(variable->text, kVariable))) {
    throw Invalid(connection, "needs the name of an environment variable, not the secret itself.");
  }
}

}  // namespace

std::string Address::Option(const std::string& name, const std::string& otherwise) const {
  const auto found = options.find(name);
  return found == options.end() ? otherwise : found->second;
}

bool IsConnectionUrl(std::string_view text) {
  return SchemeOf(text) != nullptr;
}

bool HoldsPassword(std::string_view text) {
  const size_t start = text.find("://");
  const std::string rest = start == std::string_view::npos ? "" : Lower(text.substr(start + 1));
  const size_t colon = rest.find(':');
  return (colon < rest.find('/', 2) && rest.find('@', colon) != std::string::npos) ||
         rest.find("password=") != std::string::npos;
}

Address AddressOf(const ConnectionDefinition& connection) {
  constexpr size_t kMostBytes = 2000;
  static const std::regex kUrl(R"([^:]+://(?:([^:@/?]+)@)?(([\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?)"
                               R"((?:,[\w.:\[\]-]+)*)(?:/([^?@\s]*?))?/?(?:\?([^@\s]+))?)");
  const std::string& url = connection.url.text;
  const Scheme* scheme = SchemeOf(url);
  if (scheme == nullptr) {
    throw Invalid(connection,
                  "needs a URL that starts with postgresql://, mysql://, hive://, iceberg+https:// or kafka://.");
  }
  const size_t at = url.rfind('@');
  if ((at != std::string::npos && url.find(':', scheme->name.size() + 1) < at) ||
      url.find("password=") != std::string::npos) {
    throw Invalid(connection,
                  "has a password in its URL, which would be stored. Put it in an environment variable, and name that "
                  "with `password_env`.");
  }
  std::smatch parts;
  if (url.size() > kMostBytes || url.find("%00") != std::string::npos || !std::regex_match(url, parts, kUrl) ||
      (parts[4].matched && !ParseNumber<uint16_t>(parts[4].str()))) {
    throw Invalid(connection, fmt::format("needs a URL like {}://USER@HOST:PORT/NAME.", scheme->name));
  }
  const std::string host = parts[3];
  Address address{.kind = scheme->kind,
                  .is_https = scheme->name.ends_with("https"),
                  .user = DecodeUrl(parts[1].str()),
                  .hosts = parts[2],
                  .host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
                  .port = ParseNumber<uint16_t>(parts[4].str()).value_or(scheme->port),
                  .path = DecodeUrl(parts[5].str())};
  ReadOptions(connection, parts[6], address);
  CheckSecrets(connection, address);
  return address;
}

void CheckTableOf(const ConnectionDefinition& connection, const TableDefinition& table) {
  const Address address = AddressOf(connection);
  const bool is_kafka = address.kind == ConnectionKind::kKafka;
  if (is_kafka != table.topic.has_value()) {
    throw ErrorAt(table.name.place, ErrorCode::kInvalidDefinition, "Table '{}' needs `{}`, since '{}' is {}Kafka.",
                  table.name.text, is_kafka ? "topic" : "table", connection.name.text, is_kafka ? "" : "not ");
  }
  if (table.changed_at && !address.is_database()) {
    throw ErrorAt(table.changed_at->place, ErrorCode::kInvalidDefinition, "Only a database's table has `changed_at`.");
  }
}

void RefuseUnoffered(const ConnectionDefinition& connection, std::span<const std::string> offered) {
  for (const std::optional<Located>& variable : {connection.password_env, connection.token_env}) {
    if (variable && std::ranges::count(offered, variable->text) == 0) {
      throw UserError(ErrorCode::kForbidden,
                      "Connection '{}' names an environment variable that the server does not offer. Start the server "
                      "with --offer-env NAME, or apply the connection on the command line.",
                      connection.name.text);
    }
  }
}

std::string DecodeUrl(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(&text[at + 1], &text[at + 1] + 2, byte, 16).ptr == &text[at + 1] + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

}  // namespace kyanite::model
