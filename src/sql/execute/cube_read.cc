#include "sql/execute/cube_read.h"

#include <duckdb/storage/statistics/node_statistics.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "measure/finish.h"
#include "measure/top_list.h"
#include "scan/detail_scan.h"
#include "sql/duckdb/extensions.h"

namespace kyanite::sql {
namespace {

constexpr const char* kScanName = "kyanite_cube";

/// One column for each of the read's types.
std::vector<Column> FinishGroups(const CubeRead& read, scan::GroupBatch groups) {
  std::vector<Column> columns = std::move(groups.dimensions);
  for (const auto& [function, argument, positions, fractions, field] : read.measures) {
    if (function->is_sketch()) {
      const Column& encoded = groups.states[positions.front()];
      const measure::State& state = read.plan.schema()[read.plan.states[positions.front()]];
      columns.push_back(function == &measure::kEncodedFunction
                            ? encoded.Copy()
                            : measure::AnswerEach(state, {function, fractions}, encoded));
      continue;
    }
    std::vector<const Column*> states(positions.size());
    std::ranges::transform(positions, states.begin(), [&groups](size_t position) { return &groups.states[position]; });
    columns.push_back(measure::Finish(function, argument, groups.states[0], states));
  }
  return columns;
}

/// Cuts batches of columns into DuckDB's chunks.
class BatchCursor : public CubeCursor {
 public:
  void Next(dd::ClientContext& context, dd::DataChunk& chunk) final {
    while (next_ == batch_.rows) {
      std::optional<scan::DetailScan::Batch> batch = NextBatch();
      if (!batch) {
        return;
      }
      batch_ = *std::move(batch);
      next_ = 0;
    }
    chunk.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, batch_.rows - next_));
    for (size_t column = 0; column < batch_.columns.size(); ++column) {
      FillVector(context, batch_.columns[column], next_, chunk.size(), chunk.data[column]);
    }
    for (size_t column = batch_.columns.size(); column < chunk.ColumnCount(); ++column) {
      chunk.data[column].Reference(dd::Value(chunk.data[column].GetType()));
    }
    next_ += chunk.size();
  }

 private:
  virtual std::optional<scan::DetailScan::Batch> NextBatch() = 0;

  scan::DetailScan::Batch batch_;
  size_t next_ = 0;
};

class GroupCursor final : public BatchCursor {
 public:
  GroupCursor(const CubeRead& read, std::optional<uint32_t> shard, const scan::ScanContext& context)
      : read_(read),
        scan_(read.plan, shard, context),
        rows_(scan_.is_whole() ? std::optional(scan_.groups()) : std::nullopt) {}

  [[nodiscard]] std::optional<size_t> rows() const override { return rows_; }

  void Rank(size_t column, const scan::Cutoff& cutoff) override {
    constexpr size_t kMinGroupsPerKept = 4;
    const size_t dimensions = read_.plan.dimensions.size();
    if (column < dimensions || !read_.types[column].IsNumeric() || cutoff.count > scan_.groups() / kMinGroupsPerKept) {
      return;
    }
    if (const CubeRead::Finished& measure = read_.measures[column - dimensions]; !measure.function->is_sketch()) {
      std::vector<Column> states(measure.states.size());
      std::ranges::transform(measure.states, states.begin(), [this](size_t state) { return scan_.StateOfAll(state); });
      scan_.Keep(scan::FindContenders(
          measure::Finish(measure.function, measure.argument, scan_.StateOfAll(0), AddressesOf(states)), cutoff));
      rows_ = rows_ ? std::optional(scan_.groups()) : std::nullopt;
    }
  }

 private:
  std::optional<scan::DetailScan::Batch> NextBatch() override {
    std::optional<scan::GroupBatch> groups = scan_.Next();
    // The one group of no rows is an answer, but not a part of one.
    if (!groups || (read_.rows == CubeRead::Rows::kPartial && groups->states[0].values<int64_t>()[0] == 0)) {
      return std::nullopt;
    }
    const size_t count = groups->rows();
    return scan::DetailScan::Batch{FinishGroups(read_, *std::move(groups)), count};
  }

  const CubeRead& read_;
  scan::GroupScan scan_;
  std::optional<size_t> rows_;
};

class LeaderCursor final : public BatchCursor {
 public:
  explicit LeaderCursor(const scan::DetailScan::Batch& leaders)
      : rows_(leaders.rows), batch_(scan::DetailScan::Batch{.rows = rows_}) {
    std::ranges::transform(leaders.columns, std::back_inserter(batch_->columns), &Column::Copy);
  }

  [[nodiscard]] std::optional<size_t> rows() const override { return rows_; }

 private:
  std::optional<scan::DetailScan::Batch> NextBatch() override { return std::exchange(batch_, std::nullopt); }

  size_t rows_;
  std::optional<scan::DetailScan::Batch> batch_;
};

class DetailCursor final : public BatchCursor {
 public:
  DetailCursor(const CubeRead& read, const scan::ScanContext& context) : scan_(read.plan, context) {}

 private:
  std::optional<scan::DetailScan::Batch> NextBatch() override { return scan_.Next(); }

  scan::DetailScan scan_;
};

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
  ScanData(std::shared_ptr<const ScanSource> scanned, FailureSlot& slot) : source(std::move(scanned)), failure(slot) {}

  [[nodiscard]] dd::unique_ptr<FunctionData> Copy() const override { return dd::make_uniq<ScanData>(source, failure); }
  [[nodiscard]] bool Equals(const FunctionData& other) const override {
    return source == other.Cast<ScanData>().source;
  }

  std::shared_ptr<const ScanSource> source;
  FailureSlot& failure;
  mutable std::unique_ptr<CubeCursor> handed_over;
};

struct SharedScan final : dd::GlobalTableFunctionState {
  explicit SharedScan(size_t count) : parts(count) {}
  [[nodiscard]] dd::idx_t MaxThreads() const override { return parts; }

  size_t parts;
  std::atomic<size_t> next_part = 0;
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
  const auto open_next = [&]() -> std::unique_ptr<CubeCursor> {
    const size_t part = shared.next_part++;
    return part >= shared.parts ? nullptr
           : shared.parts > 1   ? data.source->open_part(part)
           : data.handed_over   ? std::move(data.handed_over)
                                : data.source->open();
  };
  data.failure.Guard([&] {
    while (state.cursor || (state.cursor = open_next())) {
      state.cursor->Next(context, chunk);
      if (chunk.size() != 0) {
        return;
      }
      state.cursor.reset();
      chunk.Reset();
    }
  });
}

}  // namespace

bool CubeRead::FindLeaders(uint64_t wanted, const scan::ScanContext& context) {
  const size_t position = measures.front().states.front();
  std::vector<Column> columns;  // The dimensions, and last the lists.
  columns.reserve(plan.dimensions.size() + 1);
  scan::GroupScan scan(plan, std::nullopt, context);
  for (const DimensionId id : plan.dimensions) {
    columns.emplace_back(plan.schema()[id].value.type.storage());
  }
  columns.emplace_back(Storage::kText);
  while (std::optional<scan::GroupBatch> groups = scan.Next()) {
    groups->dimensions.push_back(std::move(groups->states[position]));
    for (size_t column = 0; column < columns.size(); ++column) {
      columns[column].Append(groups->dimensions[column], 0, groups->rows());
    }
  }
  const std::optional<measure::Leaders> proven =
      measure::ProveLeaders(plan.schema()[plan.states[position]], columns.back(), wanted);
  if (proven) {
    leaders.emplace().rows = proven->lists.size();
    for (size_t column = 0; column < plan.dimensions.size(); ++column) {
      leaders->columns.push_back(columns[column].Take(proven->lists));
    }
    for (const Finished& measure : measures) {
      leaders->columns.push_back(proven->columns[measure.field].Copy());
    }
  }
  return proven.has_value();
}

uint64_t CubeRead::EstimateRows() const {
  if (leaders || plan.groups.empty()) {
    return leaders ? leaders->rows : 1;
  }
  const uint64_t all = plan.rows();
  uint64_t estimate = rows == Rows::kDetail ? all : 1;
  for (const DimensionId dimension : plan.dimensions) {
    estimate = std::min(all, estimate * plan.groups.front().dictionary(dimension).size());
  }
  return estimate;
}

dd::unique_ptr<dd::LogicalGet> MakeScan(dd::idx_t table_index, ScanSource source, const ScanEnvironment& environment) {
  dd::TableFunction function(kScanName, {}, Scan);
  function.init_global = [](dd::ClientContext&,
                            dd::TableFunctionInitInput& input) -> dd::unique_ptr<dd::GlobalTableFunctionState> {
    return dd::make_uniq<SharedScan>(input.bind_data->Cast<ScanData>().source->parts);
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
  RefuseCopies(function);
  // DuckDB has no scan without columns.
  const dd::vector<dd::LogicalType> types =
      source.types.empty() ? dd::vector<dd::LogicalType>{dd::LogicalType::BOOLEAN} : source.types;
  auto data = dd::make_uniq<ScanData>(std::make_shared<ScanSource>(std::move(source)), environment.failure);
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

ScanSource SourceOf(const std::shared_ptr<const CubeRead>& read, const ScanEnvironment& environment) {
  const auto open = [read, &environment]() -> std::unique_ptr<CubeCursor> {
    if (read->rows == CubeRead::Rows::kDetail) {
      return std::make_unique<DetailCursor>(*read, environment.context);
    }
    if (read->leaders) {
      return std::make_unique<LeaderCursor>(*read->leaders);
    }
    return OpenGroups(*read, std::nullopt, environment.context);
  };
  uint64_t rows_read = 0;
  for (const scan::ScanPart& part : read->plan.parts()) {
    rows_read += part.RowsToRead();
  }
  return {read->name, read->types, read->EstimateRows(), open, read, rows_read};
}

const ScanSource* SourceIn(const dd::LogicalOperator& node) {
  const bool is_ours =
      node.type == dd::LogicalOperatorType::LOGICAL_GET && node.Cast<dd::LogicalGet>().function.name == kScanName;
  return is_ours ? node.Cast<dd::LogicalGet>().bind_data->Cast<ScanData>().source.get() : nullptr;
}

const CubeRead* ReadOf(const dd::LogicalOperator& node) {
  const ScanSource* source = SourceIn(node);
  return source != nullptr ? source->read.get() : nullptr;
}

void HandOver(dd::LogicalOperator& node, std::unique_ptr<CubeCursor> cursor) {
  node.Cast<dd::LogicalGet>().bind_data->Cast<ScanData>().handed_over = std::move(cursor);
}

std::unique_ptr<CubeCursor> OpenGroups(const CubeRead& read, std::optional<uint32_t> shard,
                                       const scan::ScanContext& context) {
  return std::make_unique<GroupCursor>(read, shard, context);
}

}  // namespace kyanite::sql
