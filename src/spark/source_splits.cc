#include "spark/source_splits.h"

#include <algorithm>

#include "base/error.h"

namespace kyanite::spark {
namespace {

constexpr uint64_t kMaxSplitBytes = 512 << 20;

bool CanCutFiles(const model::Table& table) {
  const auto is_parquet = [](const model::FileGroup& group) {
    return group.reader == "read_parquet" && group.filter.empty();
  };
  return table.sql.empty() && std::ranges::all_of(table.groups, is_parquet) &&
         table.FindColumn("file_row_number") == nullptr;
}

}  // namespace

std::vector<SourceSplit> SplitSource(const model::Table& table, std::span<const Piece> files, uint32_t parallelism,
                                     cubing::SourceReader& reader) {
  uint64_t total = 0;
  for (const Piece& file : files) {
    total += file.size;
  }
  const uint64_t wanted = std::min((total / parallelism) + 1, kMaxSplitBytes);
  const bool can_cut = CanCutFiles(table);
  std::vector<SourceSplit> splits;
  uint64_t room = 0;  // In the last split.
  for (const Piece& file : files) {
    const auto position = static_cast<uint32_t>(std::ranges::lower_bound(table.files, file) - table.files.begin());
    KYANITE_CHECK(table.files.at(position) == file);
    uint64_t pieces = can_cut ? (file.size + (wanted / 2)) / wanted : 1;
    uint64_t rows = 0;
    if (pieces > 1) {
      rows =
          reader
              .Fetch(fmt::format("SELECT num_rows FROM parquet_file_metadata({})", model::FileListSql({&file.path, 1})))
              .front()
              .values<int64_t>()
              .front();
      pieces = std::min(pieces, rows);
    }
    if (pieces > 1) {
      for (uint64_t piece = 0; piece < pieces; ++piece) {
        splits.push_back({{position}, rows * piece / pieces, rows * (piece + 1) / pieces});
      }
      room = 0;
      continue;
    }
    if (room <= file.size / 2) {
      splits.emplace_back();
      room = wanted;
    }
    splits.back().files.push_back(position);
    room -= std::min(room, file.size);
  }
  return splits;
}

}  // namespace kyanite::spark
