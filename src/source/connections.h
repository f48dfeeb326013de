#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/connection.h"

namespace kyanite::source {

/// Its password or token, from the environment; empty if it has none. Throws UserError if the variable is not set.
[[nodiscard]] std::string SecretOf(const model::ConnectionDefinition& connection);

/// Names the connection, and takes its secret out of what the server or a library has said.
[[nodiscard]] UserError FaultOf(const model::ConnectionDefinition& connection, ErrorCode code, std::string_view cause);

/// Its tables or topics, in order.
[[nodiscard]] std::vector<std::string> ListTables(const model::ConnectionDefinition& connection);

}  // namespace kyanite::source
