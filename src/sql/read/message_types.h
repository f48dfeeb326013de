#pragma once

#include <span>
#include <string>
#include <vector>

#include "sql/database.h"

// The values of a topic's messages, from text to their declared types.

namespace kyanite::sql {

/// Throws UserError for a type that is unknown or nested.
[[nodiscard]] std::vector<model::TableColumn> MessageColumns(const Database& database,
                                                             const model::TableDefinition& table);

/// Over Parquet files of source::ParsedMessages, whose columns are named by their positions.
struct MessageSql {
  std::string rows;    ///< Those whose values all fit.
  std::string faults;  ///< The position of each other message, and why it does not.
};

[[nodiscard]] MessageSql TypeMessages(const model::TableDefinition& table, std::span<const model::TableColumn> columns,
                                      const std::string& time_zone, std::span<const std::string> paths);

}  // namespace kyanite::sql
