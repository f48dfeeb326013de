#include "source/database/period_files.h"

#include <algorithm>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "source/database/rows.h"
#include "storage/files.h"

namespace kyanite::source {

uint64_t VersionOf(std::span<const model::TableColumn> columns, std::span<const PeriodSpool::Chunk> chunks) {
  std::string names;
  std::ranges::for_each(columns, [&names](const auto& column) { names += QuoteName(column.name) + column.type.name; });
  const uint64_t salt = StableHash(names);
  uint64_t version = 0;
  std::ranges::for_each(chunks, [&](const PeriodSpool::Chunk& chunk) { version += chunk.sum + (chunk.rows * salt); });
  return version;
}

void PeriodFiles::Write(size_t period, std::span<const PeriodSpool::Chunk> chunks) {
  OpenFile& file = open_.try_emplace(period, folder_, columns_).first->second;
  uint64_t rows = 0;
  std::ranges::for_each(chunks, [&rows](const PeriodSpool::Chunk& chunk) { rows += chunk.rows; });
  for (Column& column : file.writer.rows()) {
    column.Visit([rows](auto& values) { values.reserve(rows); });
  }
  for (const PeriodSpool::Chunk& chunk : chunks) {
    ReadRows(chunk.bytes, file.writer.rows());
    file.bytes += chunk.bytes.size();
  }
  file.writer.Flush();
  file.version += VersionOf(columns_, chunks);
  if (file.bytes >= kFileBytes) {
    Close(period);
  }
}

void PeriodFiles::Close(size_t period) {
  const auto own = open_.extract(period);
  catalog::CopiedFile& file = closed_.emplace(period, own.mapped().writer.Finish())->second;
  file.version = own.mapped().version;
  storage::BeginSync(folder_.root() / file.path);
}

std::multimap<size_t, catalog::CopiedFile> PeriodFiles::Finish() {
  while (!open_.empty()) {
    Close(open_.begin()->first);
  }
  return std::exchange(closed_, {});
}

}  // namespace kyanite::source
