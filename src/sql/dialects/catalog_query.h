#pragma once

#include <functional>
#include <string>
#include <string_view>

// Telling the queries of PostgreSQL's system catalog from those of the project.

namespace kyanite::sql {

/// A quick look at the text. If it says no, ReadsSystemCatalog would.
[[nodiscard]] bool MayReadSystemCatalog(std::string_view sql);

/// Whether a query names a table of the system catalog, or has no table and uses a function or a type of it. A bare
/// name for which `is_own_table` holds is the project's. False for what is no query.
[[nodiscard]] bool ReadsSystemCatalog(std::string_view sql,
                                      const std::function<bool(const std::string&)>& is_own_table);

}  // namespace kyanite::sql
