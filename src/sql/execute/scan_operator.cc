#include "sql/execute/scan_operator.h"

#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include "sql/duckdb/expressions.h"
#include "sql/duckdb/extensions.h"

namespace kyanite::sql {
namespace {

constexpr const char* kScanName = "kyanite_cube";

class NumberedCursor final : public CubeCursor {
 public:
  explicit NumberedCursor(const std::vector<ScanSource>& sources) : sources_(sources) {}

  void Next(dd::ClientContext& context, dd::DataChunk& chunk) override {
    for (; number_ < sources_.size(); ++number_, current_.reset()) {
      current_ = current_ ? std::move(current_) : sources_[number_].open();
      chunk.Reset();
      current_->Next(context, chunk);
      if (chunk.size() != 0) {
        chunk.data.back().Reference(dd::Value::UBIGINT(number_));
        return;
      }
    }
  }

 private:
  const std::vector<ScanSource>& sources_;
  size_t number_ = 0;
  std::unique_ptr<CubeCursor> current_;
};

struct ScanData final : dd::FunctionData {
  ScanData(std::shared_ptr<const ScanSource> scanned, const ScanEnvironment& shared)
      : source(std::move(scanned)), environment(shared) {}

  [[nodiscard]] dd::unique_ptr<FunctionData> Copy() const override {
    return dd::make_uniq<ScanData>(source, environment);
  }
  [[nodiscard]] bool Equals(const FunctionData& other) const override {
    return source == other.Cast<ScanData>().source;
  }

  /// Whether it may still be narrowed.
  [[nodiscard]] bool is_open_to_filters() const { return !is_handed_over && environment.fast_paths.pushdown; }

  [[nodiscard]] ScanParts Split() const {
    if (handed_over || !source->split) {
      return {1, [this](size_t /*part*/) { return handed_over ? std::move(handed_over) : source->open(); }};
    }
    std::vector<KeyFilter> filters;
    for (const auto& [filter, supply] : offered_keys) {
      if (const cube::Interner* keys = supply()) {
        filters.emplace_back(filter).keys = keys;
      }
    }
    return source->split(filters);
  }

  std::shared_ptr<const ScanSource> source;
  const ScanEnvironment& environment;
  bool is_handed_over = false;
  mutable std::unique_ptr<CubeCursor> handed_over;
  std::vector<std::pair<KeyFilter, KeySupplier>> offered_keys;
};

struct SharedScan final : dd::GlobalTableFunctionState {
  explicit SharedScan(size_t most) : threads(most) {}
  [[nodiscard]] dd::idx_t MaxThreads() const override { return threads; }

  /// Null when all parts are taken. The first call splits the scan, by when the joins above it have their keys.
  std::unique_ptr<CubeCursor> OpenNext(const ScanData& data) {
    const std::scoped_lock lock(mutex);
    if (!parts) {
      parts = data.Split();
    }
    std::unique_ptr<CubeCursor> cursor = next_part < parts->count ? parts->open(next_part++) : nullptr;
    if (next_part == parts->count) {
      parts->open = nullptr;  // What it holds then goes with the last cursor.
    }
    return cursor;
  }

  size_t threads;
  std::mutex mutex;
  std::optional<ScanParts> parts;
  size_t next_part = 0;
};

/// DuckDB's threads have it in turn. The mutex shows that to ThreadSanitizer, which does not see DuckDB's atomics.
struct ScanState final : dd::LocalTableFunctionState {
  ScanState() { const std::scoped_lock lock(mutex); }
  ~ScanState() override {
    const std::scoped_lock lock(mutex);
    cursor.reset();
  }

  std::mutex mutex;
  std::unique_ptr<CubeCursor> cursor;
};

void Scan(dd::ClientContext& context, dd::TableFunctionInput& input, dd::DataChunk& chunk) {
  const auto& data = input.bind_data->Cast<ScanData>();
  auto& shared = input.global_state->Cast<SharedScan>();
  auto& state = input.local_state->Cast<ScanState>();
  const std::scoped_lock lock(state.mutex);
  data.environment.failure.Guard([&] {
    while (state.cursor || (state.cursor = shared.OpenNext(data))) {
      state.cursor->Next(context, chunk);
      if (chunk.size() != 0) {
        return;
      }
      state.cursor.reset();
      chunk.Reset();
    }
  });
}

/// DuckDB runs a correlated subquery for the outer rows' keys alone only if it sees that those rows are filtered. This
/// shows it a filter that keeps all rows.
void ShowFiltering(const ScanSource& source, dd::LogicalGet& scan) {
  if (source.is_filtered && scan.table_filters.filters.empty()) {
    scan.table_filters.PushFilter(
        dd::ColumnIndex(0),
        dd::make_uniq<dd::OptionalFilter>(dd::make_uniq<dd::ExpressionFilter>(MakeConstant(dd::Value::BOOLEAN(true)))));
  }
}

/// They say nothing of the values, so no answer depends on them.
dd::unique_ptr<dd::BaseStatistics> StatisticsOf(dd::ClientContext& /*context*/, const dd::FunctionData* bound,
                                                dd::column_t column) {
  const ScanSource& source = *bound->Cast<ScanData>().source;
  if (column >= source.distinct_values.size() || source.distinct_values[column] == 0) {
    return nullptr;
  }
  dd::BaseStatistics statistics = dd::BaseStatistics::CreateUnknown(source.types[column]);
  statistics.SetDistinctCount(source.distinct_values[column]);
  return statistics.ToUnique();
}

/// The operator gives all of its source's columns, so their indexes in the plan are their positions.
void PushFilters(dd::ClientContext& context, dd::LogicalGet& scan, dd::FunctionData* bound,
                 dd::vector<ExpressionPointer>& filters) {
  auto& data = bound->Cast<ScanData>();
  if (data.source->narrow && data.is_open_to_filters() && !filters.empty()) {
    data.environment.failure.Guard(
        [&] { data.source = std::make_shared<ScanSource>(data.source->narrow(context, filters)); });
  }
  ShowFiltering(*data.source, scan);
}

ScanData& DataOf(dd::LogicalOperator& node) {
  return node.Cast<dd::LogicalGet>().bind_data->Cast<ScanData>();
}

}  // namespace

dd::unique_ptr<dd::LogicalGet> MakeScan(dd::idx_t table_index, ScanSource source, const ScanEnvironment& environment) {
  dd::TableFunction function(kScanName, {}, Scan);
  function.init_global = [](dd::ClientContext&,
                            dd::TableFunctionInitInput& input) -> dd::unique_ptr<dd::GlobalTableFunctionState> {
    return dd::make_uniq<SharedScan>(input.bind_data->Cast<ScanData>().source->most_parts);
  };
  function.init_local = [](dd::ExecutionContext&, dd::TableFunctionInitInput&,
                           dd::GlobalTableFunctionState*) -> dd::unique_ptr<dd::LocalTableFunctionState> {
    return dd::make_uniq<ScanState>();
  };
  function.cardinality = [](dd::ClientContext&, const dd::FunctionData* data) {
    return dd::make_uniq<dd::NodeStatistics>(data->Cast<ScanData>().source->estimated_rows);
  };
  function.to_string = [](dd::TableFunctionToStringInput& input) {
    dd::InsertionOrderPreservingMap<std::string> lines;
    lines["Index"] = input.bind_data->Cast<ScanData>().source->label;
    return lines;
  };
  function.pushdown_complex_filter = PushFilters;
  function.statistics = StatisticsOf;
  RefuseCopies(function);
  // DuckDB has no scan without columns.
  const dd::vector<dd::LogicalType> types =
      source.types.empty() ? dd::vector<dd::LogicalType>{dd::LogicalType::BOOLEAN} : source.types;
  auto data = dd::make_uniq<ScanData>(std::make_shared<ScanSource>(std::move(source)), environment);
  auto scan = dd::make_uniq<dd::LogicalGet>(table_index, std::move(function), std::move(data), types,
                                            dd::vector<std::string>(types.size(), "cube"));
  for (dd::column_t column = 0; column < types.size(); ++column) {
    scan->AddColumnId(column);
  }
  return scan;
}

ScanSource Numbered(std::vector<ScanSource> sources) {
  ScanSource all{.label = sources.front().label, .types = sources.front().types};
  all.types.emplace_back(dd::LogicalType::UBIGINT);
  for (const ScanSource& source : sources) {
    all.estimated_rows += source.estimated_rows;
    all.rows_read += source.rows_read;
  }
  all.open = [sources = std::move(sources)] { return std::make_unique<NumberedCursor>(sources); };
  return all;
}

const ScanSource* SourceIn(const dd::LogicalOperator& node) {
  const bool is_ours =
      node.type == dd::LogicalOperatorType::LOGICAL_GET && node.Cast<dd::LogicalGet>().function.name == kScanName;
  return is_ours ? node.Cast<dd::LogicalGet>().bind_data->Cast<ScanData>().source.get() : nullptr;
}

void HandOver(dd::LogicalOperator& node, std::unique_ptr<CubeCursor> cursor) {
  DataOf(node).handed_over = std::move(cursor);
  DataOf(node).is_handed_over = true;
}

bool OfferKeys(dd::LogicalOperator& node, size_t column, bool matches_null, KeySupplier keys) {
  ScanData& data = DataOf(node);
  if (!data.source->split || !data.is_open_to_filters()) {
    return false;
  }
  data.offered_keys.emplace_back(KeyFilter{column, nullptr, matches_null}, std::move(keys));
  return true;
}

}  // namespace kyanite::sql
