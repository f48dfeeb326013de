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

/// Keeps the values that a vector points into.
class ColumnBuffer final : public dd::VectorBuffer {
 public:
  explicit ColumnBuffer(std::shared_ptr<const Column> column)
      : VectorBuffer(dd::VectorBufferType::OPAQUE_BUFFER), column_(std::move(column)) {}

 private:
  std::shared_ptr<const Column> column_;
};

/// As FillVector for text, without copying it.
void LendText(const std::shared_ptr<const Column>& column, size_t first, size_t rows, dd::Vector& vector) {
  const std::vector<std::string_view>& texts = column->values<std::string_view>();
  for (size_t row = 0; row < rows; ++row) {
    const std::string_view text = texts[first + row];
    dd::FlatVector::GetData<dd::string_t>(vector)[row] = {text.empty() ? "" : text.data(),
                                                          static_cast<uint32_t>(text.size())};
    if (column->IsNull(first + row)) {
      dd::FlatVector::SetNull(vector, row, true);
    }
  }
  dd::StringVector::AddBuffer(vector, dd::make_buffer<ColumnBuffer>(column));
}

class SnapshotCursor final : public CubeCursor {
 public:
  /// `first` is the start of a row group.
  SnapshotCursor(const SnapshotRead& read, uint64_t first, uint64_t end)
      : read_(read), values_(read.columns.size()), next_(first), end_(std::min(end, read.snapshot.rows)) {}

  void Next(dd::ClientContext& context, dd::DataChunk& chunk) override {
    static_assert(storage::kRowGroupRows % STANDARD_VECTOR_SIZE == 0);
    chunk.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, end_ - next_));
    if (values_.empty()) {
      chunk.data[0].Reference(dd::Value(chunk.data[0].GetType()));
    }
    for (size_t column = 0; column < values_.size() && chunk.size() != 0; ++column) {
      if (next_ % storage::kRowGroupRows == 0) {
        values_[column] = read_.reader->Values(read_.snapshot, next_ / storage::kRowGroupRows, read_.columns[column]);
        read_.counters.bytes += values_[column]->bytes();
      }
      if (chunk.data[column].GetType().id() == dd::LogicalTypeId::VARCHAR) {
        LendText(values_[column], next_ % storage::kRowGroupRows, chunk.size(), chunk.data[column]);
      } else {
        FillVector(context, *values_[column], next_ % storage::kRowGroupRows, chunk.size(), chunk.data[column]);
      }
    }
    next_ += chunk.size();
    read_.counters.rows += chunk.size();
  }

 private:
  const SnapshotRead& read_;
  std::vector<std::shared_ptr<const Column>> values_;  // Of the current row group.
  uint64_t next_;
  uint64_t end_;
};

}  // namespace

ScanSource SnapshotSource(std::shared_ptr<const storage::SegmentReader> reader, const model::Table& table,
                          std::span<const size_t> columns, dd::vector<dd::LogicalType> types,
                          const ScanEnvironment& environment) {
  const catalog::StoredSnapshot& snapshot = *reader->segment().lookups->FindSnapshot(table.name);
  std::vector<size_t> stored(columns.size());
  std::ranges::transform(columns, stored.begin(), [&](size_t column) { return *snapshot.Find(table.columns[column]); });
  const SnapshotRead read{std::move(reader), snapshot, std::move(stored), environment.context.counters};
  const auto open = [read] { return std::make_unique<SnapshotCursor>(read, 0, read.snapshot.rows); };
  const auto open_part = [read](size_t part) {
    return std::make_unique<SnapshotCursor>(read, part * storage::kRowGroupRows, (part + 1) * storage::kRowGroupRows);
  };
  return {.label = "snapshot of " + snapshot.table,
          .types = std::move(types),
          .estimated_rows = snapshot.rows,
          .open = open,
          .rows_read = snapshot.rows,
          .parts = std::max<size_t>(1, (snapshot.rows + storage::kRowGroupRows - 1) / storage::kRowGroupRows),
          .open_part = open_part};
}

}  // namespace kyanite::sql
