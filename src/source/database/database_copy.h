#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/progress.h"
#include "source/copy/copy_writer.h"
#include "source/database/database.h"

namespace kyanite::source {

struct CopyTask {
  const model::TableDefinition& definition;
  const catalog::TableCopy* before = nullptr;
  std::optional<Split> split;
};

struct CopyContext {
  CopyFolder& folder;
  ThreadPool& pool;
  uint64_t memory = 0;
  std::filesystem::path scratch;  ///< Where rows wait to be sorted into periods.
  ProgressListener progress;      ///< It may throw.
  bool reads_all = false;         ///< Whatever the fingerprints say.
};

/// The copy with its origin and its columns, and no rows. Throws UserError, also for a column that cannot be copied.
[[nodiscard]] catalog::TableCopy OutlineCopy(const model::ConnectionDefinition& connection, const CopyTask& task);

/// The tables as of one moment. It reads only the periods whose fingerprints have changed, and keeps the files of those
/// whose rows are the same after all. The new files are not yet synced.
[[nodiscard]] std::vector<catalog::TableCopy> CopyTables(const model::ConnectionDefinition& connection,
                                                         std::span<const CopyTask> tasks, const CopyContext& context);

}  // namespace kyanite::source
