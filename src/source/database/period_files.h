#pragma once

#include <map>
#include <span>

#include "source/copy/copy_writer.h"
#include "source/database/period_spool.h"

namespace kyanite::source {

/// What some chunks add to their file's version. A period's versions add up alike however its rows are shared out.
[[nodiscard]] uint64_t VersionOf(std::span<const model::TableColumn> columns,
                                 std::span<const PeriodSpool::Chunk> chunks);

/// One thread's Parquet files, of which it keeps one open for each period.
class PeriodFiles {
 public:
  static constexpr uint64_t kFileBytes = 256 << 20;  ///< Before they are compressed.

  PeriodFiles(CopyFolder& folder, std::span<const model::TableColumn> columns) : folder_(folder), columns_(columns) {}

  [[nodiscard]] size_t open_count() const { return open_.size(); }
  [[nodiscard]] bool IsOpen(size_t period) const { return open_.contains(period); }

  /// Adds the chunks, with their bytes, as one row group.
  void Write(size_t period, std::span<const PeriodSpool::Chunk> chunks);

  /// By period, without their labels.
  [[nodiscard]] std::multimap<size_t, catalog::CopiedFile> Finish();

 private:
  struct OpenFile {
    CopyWriter writer;
    uint64_t version = 0;
    uint64_t bytes = 0;

    OpenFile(CopyFolder& folder, std::span<const model::TableColumn> columns)
        : writer(folder.root(), folder.NewPath(), columns) {}
  };

  void Close(size_t period);

  CopyFolder& folder_;
  std::span<const model::TableColumn> columns_;
  std::map<size_t, OpenFile> open_;
  std::multimap<size_t, catalog::CopiedFile> closed_;
};

}  // namespace kyanite::source
