#pragma once

#include <memory>
#include <vector>

#include "catalog/administration.h"
#include "catalog/history.h"
#include "report/json_values.h"
#include "report/output.h"

namespace kyanite {

[[nodiscard]] Json RecordJson(const QueryRecord& record);

// Each of these writes one line that holds one JSON object, with no secret in it.
void WriteUsersJson(const std::vector<std::shared_ptr<const User>>& users, Output& out);
void WriteHistoryJson(const std::vector<QueryRecord>& records, Output& out);

}  // namespace kyanite
