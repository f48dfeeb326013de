#pragma once

#include <optional>

#include "sql/database.h"

namespace kyanite {

/// One bad value makes a column of numbers read as text. If a column of `now` holds another kind of values than it did
/// `before`, this gives the table with the earlier type, or throws UserError with the column and the value in the way.
/// Nothing if none does. A column may widen, and one of text may become anything.
[[nodiscard]] std::optional<Table> KeepTypes(const Database& database, const TableDefinition& definition,
                                             const Table& before, const Table& now);

}  // namespace kyanite
