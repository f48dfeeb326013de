#pragma once

#include "catalog/sql_store.h"

namespace kyanite::catalog {

/// Brings a catalog of format 1 to the present one, within one transaction. Its old tables stay, with `format1_` before
/// their names. No data file is touched.
void MigrateFormat1(SqlConnection& sql);

}  // namespace kyanite::catalog
