#pragma once

#include "report/output.h"
#include "sql/query_result.h"

namespace kyanite {

/// The columns' names as a row, which points into `result`.
[[nodiscard]] std::vector<std::optional<std::string_view>> HeaderRow(const QueryResult& result);

/// RFC 4180 with a header and LF. NULL is empty, and empty text is `""`. A result without columns writes nothing.
void WriteCsv(const QueryResult& result, Output& out);

}  // namespace kyanite
