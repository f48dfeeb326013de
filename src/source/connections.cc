#include "source/connections.h"

#include <algorithm>
#include <cstdlib>

#include "source/database/database.h"
#include "source/hive/hive_source.h"
#include "source/kafka/topic_reader.h"
#include "source/lake/rest_catalog.h"

namespace kyanite::source {
namespace {

const std::optional<model::Located>& VariableOf(const model::ConnectionDefinition& connection) {
  return connection.password_env ? connection.password_env : connection.token_env;
}

}  // namespace

std::string SecretOf(const model::ConnectionDefinition& connection) {
  const std::optional<model::Located>& variable = VariableOf(connection);
  const char* secret = variable ? std::getenv(variable->text.c_str()) : "";
  if (secret == nullptr) {
    throw FaultOf(connection, ErrorCode::kBusy, fmt::format("the environment variable {} is not set.", variable->text));
  }
  return secret;
}

UserError FaultOf(const model::ConnectionDefinition& connection, ErrorCode code, std::string_view cause) {
  constexpr size_t kMostBytes = 1000;
  const std::optional<model::Located>& variable = VariableOf(connection);
  const char* found = variable ? std::getenv(variable->text.c_str()) : nullptr;
  const std::string_view secret = found != nullptr ? found : "";
  std::string text(cause);
  for (size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos; at += 3) {
    text.replace(at, secret.size(), "***");
  }
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  text.resize(text.find_last_not_of(' ') + 1);
  return {code, "Connection '{}' ({}): {:.{}}", connection.name.text, connection.url.text, text, kMostBytes};
}

std::vector<std::string> ListTables(const model::ConnectionDefinition& connection) {
  const model::Address address = model::AddressOf(connection);
  std::vector<std::string> names = address.is_database() ? ConnectDatabase(connection)->ListTables()
                                   : address.kind == model::ConnectionKind::kHive ? ListHiveTables(connection)
                                   : address.kind == model::ConnectionKind::kIceberg
                                       ? ListRestTables(connection)
                                       : TopicReader(connection, "").ListTopics();
  std::ranges::sort(names);
  return names;
}

}  // namespace kyanite::source
