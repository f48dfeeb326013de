#pragma once

#include "report/output.h"
#include "sql/query_result.h"

namespace kyanite {

/// RFC 4180 with a header and LF. NULL is empty, and empty text is `""`. A result without columns writes nothing.
void WriteCsv(const QueryResult& result, Output& out);

}  // namespace kyanite
