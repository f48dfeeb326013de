#pragma once

#include <string>
#include <string_view>

#include "server/postgres/types.h"

namespace kyanite::postgres {

/// Appends a result's value, given as DuckDB prints it, as PostgreSQL would send it. Throws Fault if the type cannot
/// hold it.
void EncodeValue(const Type& type, Format format, std::string_view text, std::string& out);

}  // namespace kyanite::postgres
