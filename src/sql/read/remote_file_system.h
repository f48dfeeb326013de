#pragma once

#include <vector>

#include "base/file.h"

namespace duckdb {
class ClientContext;
}  // namespace duckdb

// A remote file is read by one request after another, so one that is replaced meanwhile gives parts of both versions.

namespace kyanite::sql {

/// From now on the connection notes the remote files that it opens. It forgets the earlier ones.
void RecordOpenedFiles(duckdb::ClientContext& context);
/// Each as it was when it was first opened.
[[nodiscard]] std::vector<FileStamp> OpenedRemoteFiles(duckdb::ClientContext& context);

}  // namespace kyanite::sql
