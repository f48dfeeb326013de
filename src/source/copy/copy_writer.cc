#include "source/copy/copy_writer.h"

#include <utility>

#include "storage/files.h"

namespace kyanite::source {
namespace {

std::vector<storage::ParquetColumn> ParquetColumnsOf(std::span<const model::TableColumn> columns) {
  std::vector<storage::ParquetColumn> all;
  for (const model::TableColumn& column : columns) {
    all.push_back({.name = column.name, .type = column.type, .nullable = true});
  }
  return all;
}

}  // namespace

std::string CopyFolder::NewPath() {
  const std::scoped_lock lock(mutex_);
  if (!folder_) {
    folder_ = data_.Create(label_);
  }
  return unsynced_.emplace_back(fmt::format("{}/rows-{}.parquet", folder_->name, ++count_));
}

void CopyFolder::Sync() {
  const std::scoped_lock lock(mutex_);
  if (unsynced_.empty()) {
    return;
  }
  for (const std::string& path : std::exchange(unsynced_, {})) {
    if (!storage::StampOf(root() / path)) {  // On a shared store, only a job keeps its files past the grace time.
      throw UserError(ErrorCode::kConflict, "{} was deleted before it could be published. Raise KYANITE_GRACE_SECONDS.",
                      (root() / path).string());
    }
    storage::SyncFile(root() / path);
  }
  storage::SyncFile(root() / folder_->name);
  storage::SyncFile(root());
}

CopyWriter::CopyWriter(const std::filesystem::path& root, std::string path, std::span<const model::TableColumn> columns)
    : path_(std::move(path)),
      parquet_(root / path_, ParquetColumnsOf(columns), storage::ParquetWriter::Reader::kDuckDb) {
  for (const model::TableColumn& column : columns) {
    rows_.emplace_back(column.type.storage());
  }
}

void CopyWriter::Flush() {
  written_ += rows_.front().size();
  parquet_.BeginRowGroup();
  for (Column& column : rows_) {
    if (!column.nulls().empty()) {
      column.nulls().resize(column.size());
    }
    parquet_.Write(column);
    column = Column(column.storage());
  }
}

void CopyWriter::Append(std::span<const Column> columns, size_t count) {
  constexpr size_t kGroupRows = 120'000;
  constexpr size_t kGroupBytes = 32 << 20;
  for (size_t column = 0; column < rows_.size(); ++column) {
    rows_[column].Append(columns[column], 0, count);
  }
  if (rows_.front().size() >= kGroupRows || BytesOf(rows_) >= kGroupBytes) {
    Flush();
  }
}

catalog::CopiedFile CopyWriter::Finish() {
  if (!rows_.front().empty()) {
    Flush();
  }
  catalog::CopiedFile file{parquet_.Finish(), written_};
  file.path = path_;
  return file;
}

}  // namespace kyanite::source
