#pragma once

#include "base/file.h"
#include "model/definition.h"
#include "sql/csv_layout.h"

namespace duckdb {
class FileSystem;
}  // namespace duckdb

namespace kyanite {

/// Reads the whole file, as bytes, for what no sample can rule out, and fills in `layout.untidy`. A tidy file is then
/// read in the fastest way. Throws UserError.
void SurveyLines(const FileStamp& file, const CsvOptions& options, duckdb::FileSystem& files, CsvLayout& layout);

}  // namespace kyanite
