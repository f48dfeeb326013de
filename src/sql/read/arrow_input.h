#pragma once

#include <memory>
#include <string>

namespace arrow::io {
class RandomAccessFile;
}  // namespace arrow::io
namespace duckdb {
class ClientContext;
}  // namespace duckdb

namespace kyanite::sql {

/// A source file for Arrow's readers, opened as the connection's own readers would open it. It and its reads throw
/// DuckDB's exceptions.
[[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> OpenArrowInput(duckdb::ClientContext& context,
                                                                          const std::string& path);

}  // namespace kyanite::sql
