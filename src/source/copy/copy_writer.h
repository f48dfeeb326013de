#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/table_copy.h"
#include "storage/data_folder.h"
#include "storage/parquet_writer.h"

namespace kyanite::source {

/// A new folder among the data files, which is made when it is first needed. Threads may share it.
class CopyFolder {
 public:
  /// `label` starts its name.
  CopyFolder(const storage::DataFolder& data, std::string label) : data_(data), label_(std::move(label)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return data_.root(); }
  [[nodiscard]] size_t files() const { return count_; }
  /// From the root.
  [[nodiscard]] std::string NewPath();
  /// Returns once the files that were named since the last call are safe. Throws UserError if one is gone.
  void Sync();

 private:
  const storage::DataFolder& data_;
  std::string label_;
  std::mutex mutex_;
  std::optional<storage::DataFolder::BuildFolder> folder_;
  size_t count_ = 0;
  std::vector<std::string> unsynced_;
};

/// Writes rows to one Parquet file.
class CopyWriter {
 public:
  CopyWriter(const std::filesystem::path& root, std::string path, std::span<const model::TableColumn> columns);

  /// The rows that are not yet written, which the caller appends to. Their text must live until then, and their
  /// flags of NULL may end at the last one.
  [[nodiscard]] std::vector<Column>& rows() { return rows_; }
  /// Writes them as a row group.
  void Flush();
  /// Copies rows, and writes them once they are enough.
  void Append(std::span<const Column> columns, size_t count);

  /// Without a version or a period.
  [[nodiscard]] catalog::CopiedFile Finish();

 private:
  std::string path_;
  storage::ParquetWriter parquet_;
  std::vector<Column> rows_;
  uint64_t written_ = 0;
};

}  // namespace kyanite::source
