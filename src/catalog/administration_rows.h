#pragma once

#include "catalog/administration.h"
#include "catalog/sql_store.h"

// Users, their tokens and the schedules as rows of the catalog's tables, within one transaction.

namespace kyanite::catalog {

[[nodiscard]] Administration ReadAdministration(SqlConnection& sql);
/// Touches only the rows that differ.
void WriteAdministration(SqlConnection& sql, const Administration& before, const Administration& after);

}  // namespace kyanite::catalog
