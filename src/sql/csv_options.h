#pragma once

#include <span>

#include "base/file.h"
#include "model/definition.h"
#include "sql/database.h"

namespace kyanite {

/// For a CSV table that no definition describes yet: its options, with those added that the files leave no doubt about.
/// These are `skip` for a title that all files have, and whichever `null_text`, separators in numbers and formats of
/// dates the values need. What stays in doubt is left for Database::Describe to refuse. Throws UserError.
[[nodiscard]] CsvOptions SuggestCsvOptions(const Database& database, const TableDefinition& table,
                                           std::span<const FileStamp> files);

}  // namespace kyanite
