#include "sql/execute/snapshot_read.h"

#include <algorithm>
#include <utility>

#include "storage/index_writer.h"

namespace kyanite::sql {
namespace {

struct SnapshotRead {
  std::shared_ptr<const storage::SegmentReader> reader;
  const catalog::StoredSnapshot& snapshot;
  std::vector<size_t> columns;
  scan::ScanCounters& counters;
};

class SnapshotCursor final : public CubeCursor {
 public:
  explicit SnapshotCursor(const SnapshotRead& read) : read_(read), values_(read.columns.size()) {}

  void Next(dd::ClientContext& context, dd::DataChunk& chunk) override {
    static_assert(storage::kRowGroupRows % STANDARD_VECTOR_SIZE == 0);
    chunk.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, read_.snapshot.rows - next_));
    if (values_.empty()) {
      chunk.data[0].Reference(dd::Value(chunk.data[0].GetType()));
    }
    for (size_t column = 0; column < values_.size() && chunk.size() != 0; ++column) {
      if (next_ % storage::kRowGroupRows == 0) {
        values_[column] = read_.reader->Values(read_.snapshot, next_ / storage::kRowGroupRows, read_.columns[column]);
        read_.counters.bytes += values_[column]->bytes();
      }
      FillVector(context, *values_[column], next_ % storage::kRowGroupRows, chunk.size(), chunk.data[column]);
    }
    next_ += chunk.size();
    read_.counters.rows += chunk.size();
  }

 private:
  const SnapshotRead& read_;
  std::vector<std::shared_ptr<const Column>> values_;  // Of the current row group.
  uint64_t next_ = 0;
};

}  // namespace

ScanSource SnapshotSource(std::shared_ptr<const storage::SegmentReader> reader, const model::Table& table,
                          std::span<const size_t> columns, dd::vector<dd::LogicalType> types,
                          const ScanEnvironment& environment) {
  const catalog::StoredSnapshot& snapshot = *reader->segment().lookups->FindSnapshot(table.name);
  std::vector<size_t> stored(columns.size());
  std::ranges::transform(columns, stored.begin(), [&](size_t column) { return *snapshot.Find(table.columns[column]); });
  const auto open = [read =
                         SnapshotRead{std::move(reader), snapshot, std::move(stored), environment.context.counters}] {
    return std::make_unique<SnapshotCursor>(read);
  };
  return {.label = "snapshot of " + snapshot.table,
          .types = std::move(types),
          .estimated_rows = snapshot.rows,
          .open = open,
          .rows_read = snapshot.rows};
}

}  // namespace kyanite::sql
