#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/column.h"
#include "source/kafka/topic_reader.h"

namespace kyanite::source {

struct ParsedMessages {
  /// The text of each declared column, and then the message's position in its batch.
  std::vector<Column> columns;
  std::map<size_t, std::string> faults;  ///< By position, why a message has no row.
};

/// Splits the JSON objects or CSV lines of a batch, from `first` to before `end`.
[[nodiscard]] ParsedMessages ParseMessages(const model::TableDefinition& table, const MessageBatch& batch, size_t first,
                                           size_t end);

}  // namespace kyanite::source
