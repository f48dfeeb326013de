#pragma once

#include <memory>
#include <vector>

#include "catalog/administration.h"
#include "catalog/history.h"
#include "report/output.h"

// Each function writes one line that holds one JSON object, with no secret in it.

namespace kyanite {

void WriteUsersJson(const std::vector<std::shared_ptr<const User>>& users, Output& out);
void WriteHistoryJson(const std::vector<QueryRecord>& records, Output& out);

}  // namespace kyanite
