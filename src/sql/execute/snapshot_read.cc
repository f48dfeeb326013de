#include "sql/execute/snapshot_read.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#include "cube/code_filter.h"
#include "sql/execute/code_predicate.h"
#include "storage/index_writer.h"

namespace kyanite::sql {
namespace {

using storage::kRowGroupRows;
using RowBits = std::vector<uint64_t>;

struct SnapshotRead {
  std::shared_ptr<const storage::SegmentReader> reader;
  const catalog::StoredSnapshot& snapshot;
  std::vector<size_t> columns;
  scan::ScanCounters& counters;
  std::shared_ptr<const RowBits> passing;  // Null for all rows.

  [[nodiscard]] size_t row_groups() const { return (snapshot.rows + kRowGroupRows - 1) / kRowGroupRows; }
};

/// The least and the greatest integer of each row group of a snapshot's column, if each ascends and has no NULL.
struct AscendingColumn {
  std::vector<std::pair<int64_t, int64_t>> bounds;

  [[nodiscard]] size_t bytes() const { return std::span(bounds).size_bytes(); }
};

/// The rows that pass the read's own tests and have one of few keys, where their column ascends. Else null.
std::shared_ptr<const RowBits> SearchKeys(const SnapshotRead& read, const KeyFilter& filter) {
  constexpr size_t kLeastRowsPerKey = 64;
  const size_t column = read.columns[filter.column];
  const Column& given = filter.keys->values();
  if (given.storage() != Storage::kInt64 || given.size() * kLeastRowsPerKey > read.snapshot.rows) {
    return nullptr;
  }
  const auto ascending =
      read.reader->Remember<AscendingColumn>(fmt::format("{}\nascends {}", read.snapshot.path, column), [&] {
        auto found = std::make_shared<AscendingColumn>();
        for (size_t row_group = 0; row_group < read.row_groups(); ++row_group) {
          const std::shared_ptr<const Column> values = read.reader->Values(read.snapshot, row_group, column);
          if (std::ranges::count(values->nulls(), 1) != 0 || !std::ranges::is_sorted(values->values<int64_t>())) {
            return std::make_shared<AscendingColumn>();
          }
          found->bounds.emplace_back(values->values<int64_t>().front(), values->values<int64_t>().back());
        }
        return found;
      });
  if (ascending->bounds.empty()) {
    return nullptr;
  }
  const std::vector<int64_t> keys = SortedIntegers(*filter.keys);
  auto rows = std::make_shared<RowBits>((read.snapshot.rows + 63) / 64);
  for (size_t row_group = 0; row_group < read.row_groups(); ++row_group) {
    const auto [least, greatest] = ascending->bounds[row_group];
    const std::span own(std::ranges::lower_bound(keys, least), std::ranges::upper_bound(keys, greatest));
    const auto values = own.empty() ? nullptr : read.reader->Values(read.snapshot, row_group, column);
    for (const int64_t key : own) {
      const auto equal = std::ranges::equal_range(values->values<int64_t>(), key);
      const size_t first = (row_group * kRowGroupRows) + (equal.begin() - values->values<int64_t>().begin());
      cube::SetBits(*rows, first, first + equal.size());
    }
  }
  if (read.passing) {
    std::ranges::transform(*rows, *read.passing, rows->begin(), std::bit_and());
  }
  return rows;
}

class SnapshotCursor final : public CubeCursor {
 public:
  /// Of the row groups from `first` to before `end`.
  SnapshotCursor(SnapshotRead read, std::vector<KeyFilter> filters, size_t first, size_t end)
      : read_(std::move(read)),
        filters_(std::move(filters)),
        values_(read_.columns.size()),
        next_group_(first),
        end_(end) {}

  void Next(dd::ClientContext& context, dd::DataChunk& chunk) override {
    while (next_ == rows_.size()) {
      if (next_group_ == end_) {
        return;
      }
      Enter(next_group_++);
    }
    const auto rows = std::span(rows_).subspan(next_, std::min<size_t>(STANDARD_VECTOR_SIZE, rows_.size() - next_));
    next_ += rows.size();
    chunk.SetCardinality(rows.size());
    if (values_.empty()) {
      chunk.data[0].Reference(dd::Value(chunk.data[0].GetType()));
    }
    const bool has_gaps = rows.back() - rows.front() >= rows.size();
    for (size_t column = 0; column < values_.size(); ++column) {
      const Column& all = ValuesOf(column);
      if (has_gaps) {
        gathered_.Gather(all, rows);
      }
      LendVector(context, values_[column], has_gaps ? gathered_ : all, has_gaps ? 0 : rows.front(), rows.size(),
                 chunk.data[column]);
    }
  }

 private:
  const Column& ValuesOf(size_t column) {
    if (!values_[column]) {
      values_[column] = read_.reader->Values(read_.snapshot, next_group_ - 1, read_.columns[column]);
      read_.counters.bytes += values_[column]->bytes();
    }
    return *values_[column];
  }

  void Enter(size_t row_group) {
    const size_t first = row_group * kRowGroupRows;
    const size_t count = std::min<size_t>(kRowGroupRows, read_.snapshot.rows - first);
    read_.counters.rows += count;
    std::ranges::fill(values_, nullptr);
    next_ = 0;
    rows_.resize(read_.passing ? 0 : count);
    std::iota(rows_.begin(), rows_.end(), 0U);
    if (read_.passing) {
      cube::AppendSelectedRows(std::span(*read_.passing).subspan(first / 64, (count + 63) / 64), 0, rows_);
    }
    std::vector<uint32_t> numbers;
    for (size_t filter = 0; filter < filters_.size() && !rows_.empty(); ++filter) {
      const Column& all = ValuesOf(filters_[filter].column);
      if (rows_.size() != count) {
        gathered_.Gather(all, rows_);
      }
      numbers.resize(rows_.size());
      filters_[filter].keys->Find(rows_.size() != count ? gathered_ : all, numbers);
      size_t kept = 0;
      for (size_t row = 0; row < numbers.size(); ++row) {
        rows_[kept] = rows_[row];
        kept += numbers[row] != cube::kAbsent || (filters_[filter].matches_null && all.IsNull(rows_[row])) ? 1 : 0;
      }
      rows_.resize(kept);
    }
  }

  SnapshotRead read_;
  std::vector<KeyFilter> filters_;
  std::vector<std::shared_ptr<const Column>> values_;  // Of the current row group, once they are needed,
  std::vector<uint32_t> rows_;                         // and its rows that pass.
  Column gathered_;
  size_t next_ = 0;
  size_t next_group_;
  size_t end_;
};

/// Tests the predicates over one column of few values on its dictionary.
SnapshotRead Narrowed(dd::ClientContext& context, SnapshotRead read, std::vector<ExpressionPointer>& predicates) {
  const uint64_t rows = read.snapshot.rows;
  RowBits passing = read.passing ? *read.passing : RowBits((rows + 63) / 64, ~uint64_t{0});
  if (!read.passing && rows % 64 != 0) {
    passing.back() >>= 64 - (rows % 64);
  }
  const size_t settled = std::erase_if(predicates, [&](const ExpressionPointer& predicate) {
    const std::optional<dd::ColumnBinding> only = OnlyColumnOf(*predicate);
    const size_t column = only ? read.columns[only->column_index] : 0;
    const auto coded = only ? scan::CodeColumn(*read.reader, read.snapshot, column) : nullptr;
    std::optional<cube::CodeSet> codes = coded ? PassingCodes(context, *predicate, coded->dictionary,
                                                              read.snapshot.columns[column].type.ComparesAsHeld())
                                               : std::nullopt;
    if (codes) {
      cube::FilterCodes(*codes, coded->codes, 0, rows, passing);
    }
    return codes.has_value();
  });
  if (settled != 0) {
    read.passing = std::make_shared<RowBits>(std::move(passing));
  }
  return read;
}

ScanSource SourceOf(const SnapshotRead& read, const dd::vector<dd::LogicalType>& types, bool may_code) {
  ScanSource source{.label = "snapshot of " + read.snapshot.table,
                    .types = types,
                    .estimated_rows = read.passing ? 0 : read.snapshot.rows,
                    .rows_read = read.snapshot.rows,
                    .is_filtered = read.passing != nullptr,
                    .most_parts = std::max<size_t>(1, read.row_groups())};
  for (const size_t column : read.columns) {
    const auto is_key = [&](const model::Join& join) {
      const Expression& key = join.keys.front().primary;
      return join.table.name == read.snapshot.table && join.keys.size() == 1 && key.is_column &&
             key.columns.front().name == read.snapshot.columns[column].name;
    };
    source.distinct_values.push_back(
        std::ranges::any_of(read.reader->segment().schema().star.joins, is_key) ? read.snapshot.rows : 0);
  }
  for (size_t word = 0; read.passing && word < read.passing->size(); ++word) {
    source.estimated_rows += std::popcount((*read.passing)[word]);
  }
  source.open = [read] {
    return std::make_unique<SnapshotCursor>(read, std::vector<KeyFilter>(), 0, read.row_groups());
  };
  source.split = [read](std::span<const KeyFilter> given) {
    SnapshotRead narrowed = read;
    std::vector<KeyFilter> filters;
    for (const KeyFilter& filter : given) {
      if (std::shared_ptr<const RowBits> rows = SearchKeys(narrowed, filter)) {
        narrowed.passing = std::move(rows);
      } else {
        filters.push_back(filter);
      }
    }
    return ScanParts{read.row_groups(), [narrowed, filters](size_t part) {
                       return std::make_unique<SnapshotCursor>(narrowed, filters, part, part + 1);
                     }};
  };
  if (may_code) {
    source.narrow = [read, types](dd::ClientContext& context, std::vector<ExpressionPointer>& predicates) {
      return SourceOf(Narrowed(context, read, predicates), types, true);
    };
  }
  return source;
}

}  // namespace

bool FitsInMemory(const catalog::StoredSnapshot& snapshot, const ScanEnvironment& environment) {
  constexpr uint64_t kBytesPerKey = 64;
  constexpr uint64_t kGrowthWhenDecoded = 4;
  return (snapshot.rows * kBytesPerKey) + (snapshot.bytes * kGrowthWhenDecoded) <= environment.context.memory.limit;
}

ScanSource SnapshotSource(std::shared_ptr<const storage::SegmentReader> reader, const model::Table& table,
                          std::span<const size_t> columns, const dd::vector<dd::LogicalType>& types,
                          const ScanEnvironment& environment) {
  const catalog::StoredSnapshot& snapshot = *reader->segment().lookups->FindSnapshot(table.name);
  std::vector<size_t> stored(columns.size());
  std::ranges::transform(columns, stored.begin(), [&](size_t column) { return *snapshot.Find(table.columns[column]); });
  return SourceOf({std::move(reader), snapshot, std::move(stored), environment.context.counters}, types,
                  FitsInMemory(snapshot, environment));
}

}  // namespace kyanite::sql
