#include "sql/execute/cube_read.h"

#include <duckdb/execution/expression_executor.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "measure/finish.h"
#include "measure/top_list.h"
#include "scan/cell_scan.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/duckdb/expressions.h"
#include "sql/execute/code_predicate.h"

namespace kyanite::sql {
namespace {

Column FinishMeasure(const CubeRead& read, const CubeRead::Finished& finished, std::span<const Column> all) {
  const auto& [function, argument, positions, fractions, field] = finished;
  if (function->is_sketch()) {
    const Column& encoded = all[positions.front()];
    const measure::State& state = read.plan.schema()[read.plan.states[positions.front()]];
    return function == &measure::kEncodedFunction ? encoded.Copy()
                                                  : measure::AnswerEach(state, {function, fractions}, encoded);
  }
  std::vector<const Column*> states(positions.size());
  std::ranges::transform(positions, states.begin(), [all](size_t position) { return &all[position]; });
  return measure::Finish(function, argument, all[0], states);
}

/// Cuts batches of columns into DuckDB's chunks.
class BatchCursor : public CubeCursor {
 public:
  void Next(dd::ClientContext& context, dd::DataChunk& chunk) final {
    while (next_ == batch_->rows) {
      std::optional<ReadBatch> batch = NextBatch(context);
      if (!batch) {
        return;
      }
      batch_ = std::make_shared<ReadBatch>(*std::move(batch));
      next_ = 0;
    }
    chunk.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, batch_->rows - next_));
    for (size_t column = 0; column < batch_->columns.size(); ++column) {
      LendVector(context, {batch_, &batch_->columns[column]}, batch_->columns[column], next_, chunk.size(),
                 chunk.data[column]);
    }
    for (size_t column = batch_->columns.size(); column < chunk.ColumnCount(); ++column) {
      chunk.data[column].Reference(dd::Value(chunk.data[column].GetType()));
    }
    next_ += chunk.size();
  }

 private:
  virtual std::optional<ReadBatch> NextBatch(dd::ClientContext& context) = 0;

  std::shared_ptr<const ReadBatch> batch_ = std::make_shared<ReadBatch>();
  size_t next_ = 0;
};

/// Gives groups or cells that pass the read's `having`, with their measures finished.
class FinishingCursor : public BatchCursor {
 protected:
  explicit FinishingCursor(const CubeRead& read) : read_(read) {}
  [[nodiscard]] const CubeRead& read() const { return read_; }

 private:
  virtual std::optional<scan::GroupBatch> NextGroups(const scan::GroupChooser& choose) = 0;

  std::optional<ReadBatch> NextBatch(dd::ClientContext& context) final {
    std::optional<scan::GroupBatch> groups = NextGroups(
        read_.having ? std::bind_front(&FinishingCursor::Choose, this, std::ref(context)) : scan::GroupChooser());
    // The one group of no rows is an answer, but not a part of one.
    if (!groups || (read_.rows == CubeRead::Rows::kPartial && groups->states[0].values<int64_t>()[0] == 0)) {
      return std::nullopt;
    }
    ReadBatch batch{std::move(groups->dimensions), groups->rows()};
    for (const CubeRead::Finished& measure : read_.measures) {
      batch.columns.push_back(FinishMeasure(read_, measure, groups->states));
    }
    return batch;
  }

  std::vector<uint32_t> Choose(dd::ClientContext& context, std::span<const Column> states) {
    if (!having_) {
      having_.emplace(context, *read_.having);
      measures_.Initialize(context, {read_.types.end() - std::ssize(read_.measures), read_.types.end()});
    }
    std::vector<Column> values(read_.measures.size());
    std::ranges::transform(read_.measures, values.begin(),
                           [&](const CubeRead::Finished& measure) { return FinishMeasure(read_, measure, states); });
    std::vector<uint32_t> chosen;
    dd::SelectionVector passed(STANDARD_VECTOR_SIZE);
    for (size_t first = 0; first < states.front().size(); first += STANDARD_VECTOR_SIZE) {
      measures_.Reset();
      measures_.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, states.front().size() - first));
      for (size_t column = 0; column < values.size(); ++column) {
        FillVector(context, values[column], first, measures_.size(), measures_.data[column]);
      }
      std::ranges::transform(std::span(passed.data(), having_->SelectExpression(measures_, passed)),
                             std::back_inserter(chosen), [first](dd::sel_t row) { return first + row; });
    }
    std::ranges::sort(chosen);
    return chosen;
  }

  const CubeRead& read_;
  std::optional<dd::ExpressionExecutor> having_;
  dd::DataChunk measures_;
};

class GroupCursor final : public FinishingCursor {
 public:
  /// Other cursors may take some of the scan's groups.
  GroupCursor(const CubeRead& read, std::shared_ptr<scan::GroupScan> scan)
      : FinishingCursor(read), scan_(std::move(scan)) {}
  GroupCursor(const CubeRead& read, std::optional<uint32_t> shard, const scan::ScanContext& context)
      : FinishingCursor(read),
        scan_(std::make_shared<scan::GroupScan>(read.plan, shard, context)),
        rows_(scan_->is_whole() && !read.having ? std::optional(scan_->groups()) : std::nullopt) {}

  [[nodiscard]] std::optional<size_t> rows() const override { return rows_; }

  void Rank(size_t column, const scan::Cutoff& cutoff) override {
    constexpr size_t kMinGroupsPerKept = 4;
    const size_t dimensions = read().plan.dimensions.size();
    if (column < dimensions || !read().types[column].IsNumeric() ||
        cutoff.count > scan_->groups() / kMinGroupsPerKept) {
      return;
    }
    if (const CubeRead::Finished& measure = read().measures[column - dimensions]; !measure.function->is_sketch()) {
      std::vector<Column> states(measure.states.size());
      std::ranges::transform(measure.states, states.begin(), [this](size_t state) { return scan_->StateOfAll(state); });
      scan_->Keep(scan::FindContenders(
          measure::Finish(measure.function, measure.argument, scan_->StateOfAll(0), AddressesOf(states)), cutoff));
      rows_ = rows_ ? std::optional(scan_->groups()) : std::nullopt;
    }
  }

 private:
  std::optional<scan::GroupBatch> NextGroups(const scan::GroupChooser& choose) override { return scan_->Next(choose); }

  std::shared_ptr<scan::GroupScan> scan_;
  std::optional<size_t> rows_;
};

class CellCursor final : public FinishingCursor {
 public:
  CellCursor(const CubeRead& read, std::span<const scan::CandidateBlock> blocks, const scan::ScanContext& context)
      : FinishingCursor(read), scan_(read.plan, blocks, context) {}

 private:
  std::optional<scan::GroupBatch> NextGroups(const scan::GroupChooser& choose) override { return scan_.Next(choose); }

  scan::CellScan scan_;
};

/// Gives each cell of a table index as often as the source had its row.
class DetailCursor final : public BatchCursor {
 public:
  DetailCursor(const CubeRead& read, std::span<const scan::CandidateBlock> blocks, const scan::ScanContext& context)
      : scan_(read.plan, blocks, context) {}

 private:
  std::optional<ReadBatch> NextBatch(dd::ClientContext& /*context*/) override {
    if (!cells_ || next_ == cells_->rows()) {
      cells_ = scan_.Next();
      next_ = 0;
    }
    if (!cells_) {
      return std::nullopt;
    }
    std::vector<int64_t>& repeats = cells_->states[0].values<int64_t>();
    if (next_ == 0 && std::ranges::count(repeats, 1) == std::ssize(repeats)) {
      next_ = repeats.size();
      return ReadBatch{std::move(cells_->dimensions), next_};
    }
    std::vector<uint32_t> rows;
    while (next_ < repeats.size() && rows.size() < STANDARD_VECTOR_SIZE) {
      rows.push_back(next_);
      next_ += --repeats[next_] <= 0 ? 1 : 0;
    }
    ReadBatch batch{.rows = rows.size()};
    for (const Column& column : cells_->dimensions) {
      batch.columns.push_back(column.Take(rows));
    }
    return batch;
  }

  scan::CellScan scan_;
  std::optional<scan::GroupBatch> cells_;
  size_t next_ = 0;
};

class LeaderCursor final : public BatchCursor {
 public:
  explicit LeaderCursor(const ReadBatch& leaders) : rows_(leaders.rows), batch_(ReadBatch{.rows = rows_}) {
    std::ranges::transform(leaders.columns, std::back_inserter(batch_->columns), &Column::Copy);
  }

  [[nodiscard]] std::optional<size_t> rows() const override { return rows_; }

 private:
  std::optional<ReadBatch> NextBatch(dd::ClientContext& /*context*/) override {
    return std::exchange(batch_, std::nullopt);
  }

  size_t rows_;
  std::optional<ReadBatch> batch_;
};

double CountPassingCells(const scan::ScanGroup& group) {
  double cells = 0;
  std::ranges::for_each(group.parts, [&cells](const scan::ScanPart& part) { cells += part.rows; });
  return cells * group.PassingShare();
}

/// Whether its dimensions of many values could tell far more cells apart than pass its filters.
bool HardlyRollsUp(const scan::ScanPlan& plan) {
  constexpr double kManyValues = 1000;
  constexpr double kLeastGroupsPerCell = 8;
  return std::ranges::all_of(plan.groups, [&plan](const scan::ScanGroup& group) {
    double groups = 1;
    for (const DimensionId id : plan.dimensions) {
      const double values = plan.HostOf(id) == id ? group.CountCodes(id).first : 1;
      groups *= values >= kManyValues ? values : 1;
    }
    return groups >= kLeastGroupsPerCell * CountPassingCells(group);
  });
}

/// Whether its cells are its groups, or DuckDB rolls them up anyway and they are nearly as few.
bool Streams(const CubeRead& read, const ScanEnvironment& environment) {
  size_t segments = 0;
  for (const scan::ScanPart& part : read.plan.parts()) {
    segments += part.segments.size();
  }
  if (read.rows == CubeRead::Rows::kDetail) {
    return true;
  }
  const double cells = scan::MostCellsPerGroup(read.plan);
  return environment.fast_paths.streaming && !read.plan.dimensions.empty() &&
         (read.rows == CubeRead::Rows::kPartial ? cells <= 2 || HardlyRollsUp(read.plan) : cells <= 1 && segments <= 1);
}

/// Keeps what the cursors of a scan point into.
struct OpenRead {
  std::shared_ptr<const CubeRead> read;
  std::vector<scan::CandidateBlock> blocks;
};

/// Keeps alive what another cursor points into.
class OwningCursor final : public CubeCursor {
 public:
  OwningCursor(std::shared_ptr<const void> owned, std::unique_ptr<CubeCursor> cursor)
      : owned_(std::move(owned)), cursor_(std::move(cursor)) {}

  void Next(dd::ClientContext& context, dd::DataChunk& chunk) override { cursor_->Next(context, chunk); }

 private:
  std::shared_ptr<const void> owned_;
  std::unique_ptr<CubeCursor> cursor_;
};

/// Groups are gathered once, and then threads take turns at them, so that all decode them and do what DuckDB does next.
ScanParts SplitGroups(const std::shared_ptr<const CubeRead>& read, size_t threads, const scan::ScanContext& context) {
  const auto groups = std::make_shared<scan::GroupScan>(read->plan, std::nullopt, context);
  return {threads, [read, groups](size_t /*part*/) {
            return std::make_unique<OwningCursor>(read, std::make_unique<GroupCursor>(*read, groups));
          }};
}

std::shared_ptr<const CubeRead> WithKeys(std::shared_ptr<const CubeRead> read, std::span<const KeyFilter> filters) {
  std::shared_ptr<CubeRead> narrowed;
  for (const auto [column, keys, matches_null] : filters) {
    if (column >= read->plan.dimensions.size()) {
      continue;
    }
    narrowed = narrowed ? narrowed : std::make_shared<CubeRead>(*read);
    for (const DimensionId id = read->plan.dimensions[column]; scan::ScanGroup& group : narrowed->plan.groups) {
      group.condition.Narrow(
          group.Having(id, CodesOfKeys(*keys, matches_null, group.dictionary(id), group.IsDistinct(id))));
      group.ChooseFiles();
    }
  }
  return narrowed ? narrowed : std::move(read);
}

/// Each part has so many blocks.
ScanParts SplitCells(const std::shared_ptr<const CubeRead>& read, size_t most_blocks,
                     const scan::ScanContext& context) {
  const auto open = std::make_shared<OpenRead>(read);
  for (const scan::ScanGroup& group : read->plan.groups) {
    std::ranges::move(scan::FindCandidates(group), std::back_inserter(open->blocks));
  }
  const auto open_part = [open, most_blocks, &context](size_t part) {
    auto blocks = std::span(open->blocks).subspan(part * most_blocks);
    blocks = blocks.first(std::min(blocks.size(), most_blocks));
    if (open->read->rows == CubeRead::Rows::kDetail) {
      return std::make_unique<OwningCursor>(open, std::make_unique<DetailCursor>(*open->read, blocks, context));
    }
    return std::make_unique<OwningCursor>(open, std::make_unique<CellCursor>(*open->read, blocks, context));
  };
  return {open->blocks.empty() ? 1 : ((open->blocks.size() - 1) / most_blocks) + 1, open_part};
}

/// Takes the predicates over final measures into `having`.
void TakeHaving(std::vector<ExpressionPointer>& predicates, CubeRead& read) {
  const size_t dimensions = read.plan.dimensions.size();
  ExpressionList conjuncts;
  std::erase_if(predicates, [&](const ExpressionPointer& predicate) {
    // DuckDB might never run one that fails, since it tests the cheapest first.
    bool is_over_measures = !predicate->IsFoldable() && !IsVolatile(*predicate) && !predicate->CanThrow();
    ForEachColumn(*predicate, [&](const ColumnReference& column) {
      is_over_measures &= column.binding.column_index >= dimensions;
    });
    if (is_over_measures) {
      dd::ExpressionIterator::VisitExpressionMutable<ColumnReference>(
          conjuncts.emplace_back(predicate->Copy()), [&](const ColumnReference& column, ExpressionPointer& node) {
            node = dd::make_uniq<dd::BoundReferenceExpression>(column.return_type,
                                                               column.binding.column_index - dimensions);
          });
    }
    return is_over_measures;
  });
  if (read.having) {
    conjuncts.push_back(read.having->Copy());
  }
  read.having.reset(AllOf(std::move(conjuncts)).release());
}

std::shared_ptr<const CubeRead> Narrowed(dd::ClientContext& context, const CubeRead& whole,
                                         std::vector<ExpressionPointer>& predicates) {
  auto read = std::make_shared<CubeRead>(whole);
  const std::vector<DimensionId>& dimensions = read->plan.dimensions;
  const auto dimension_of = [&dimensions](dd::ColumnBinding column) {
    return column.column_index < dimensions.size() ? std::optional(dimensions[column.column_index]) : std::nullopt;
  };
  PushPredicates(context, predicates, dimension_of, read->plan, read->plan.groups);
  std::ranges::for_each(read->plan.groups, &scan::ScanGroup::ChooseFiles);
  if (read->rows == CubeRead::Rows::kFinal && !read->measures.empty()) {
    TakeHaving(predicates, *read);
  }
  return read;
}

}  // namespace

bool CubeRead::FindLeaders(uint64_t wanted, const scan::ScanContext& context) {
  const size_t position = measures.front().states.front();
  std::vector<Column> columns;  // The dimensions, and last the lists.
  columns.reserve(plan.dimensions.size() + 1);
  scan::GroupScan scan(plan, std::nullopt, context);
  for (const DimensionId id : plan.dimensions) {
    columns.emplace_back(plan.TypeOf(id).storage());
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
    ReadBatch batch{.rows = proven->lists.size()};
    for (size_t column = 0; column < plan.dimensions.size(); ++column) {
      batch.columns.push_back(columns[column].Take(proven->lists));
    }
    for (const Finished& measure : measures) {
      batch.columns.push_back(proven->columns[measure.field].Copy());
    }
    leaders = std::make_shared<ReadBatch>(std::move(batch));
  }
  return proven.has_value();
}

uint64_t CubeRead::EstimateRows() const {
  constexpr double kShareThatATestKeeps = 0.1;
  if (leaders || plan.groups.empty()) {
    return leaders ? leaders->rows : 1;
  }
  double cells = 0;
  double groups = 0;
  for (const scan::ScanGroup& group : plan.groups) {
    cells += CountPassingCells(group) * (plan.tests.empty() ? 1 : kShareThatATestKeeps);
    double combinations = 1;
    for (size_t field = 0; field < plan.dimensions.size(); ++field) {
      const DimensionId host = plan.HostOf(plan.dimensions[field]);
      combinations *= plan.HostField(field) ? 1
                                            : std::min<double>(group.dictionary(plan.dimensions[field]).size(),
                                                               group.CountCodes(host).first);
    }
    groups = std::max(groups, combinations);
  }
  return std::ceil((rows == Rows::kDetail ? cells : std::min(cells, groups)) * (having ? kShareThatATestKeeps : 1));
}

ScanSource SourceOf(const std::shared_ptr<const CubeRead>& read, const ScanEnvironment& environment) {
  ScanSource source{.label = read->name, .types = read->types, .estimated_rows = read->EstimateRows(), .read = read};
  for (const scan::ScanPart& part : read->plan.parts()) {
    source.rows_read += part.RowsToRead();
  }
  for (const scan::ScanGroup& group : read->plan.groups) {
    source.is_filtered = source.is_filtered || group.is_filtered() || read->having || !read->plan.tests.empty();
    source.distinct_values.resize(read->plan.dimensions.size());
    std::ranges::transform(read->plan.dimensions, source.distinct_values, source.distinct_values.begin(),
                           [&group](DimensionId id, uint64_t most) {
                             return group.IsDistinct(id) ? std::max<uint64_t>(most, group.dictionary(id).size()) : most;
                           });
  }
  if (read->leaders) {
    source.open = [read] { return std::make_unique<LeaderCursor>(*read->leaders); };
    return source;
  }
  source.open = [read, &environment] {
    return read->rows == CubeRead::Rows::kDetail ? SplitCells(read, SIZE_MAX, environment.context).open(0)
                                                 : OpenGroups(*read, std::nullopt, environment.context);
  };
  const bool streams = Streams(*read, environment);
  source.most_parts = ((streams ? source.rows_read : source.estimated_rows) / cube::Dictionary::kMaxSmallSize) + 1;
  source.split = [read, streams, threads = source.most_parts, &environment](std::span<const KeyFilter> filters) {
    return streams ? SplitCells(WithKeys(read, filters), 1, environment.context)
                   : SplitGroups(WithKeys(read, filters), threads, environment.context);
  };
  source.narrow = [read, &environment](dd::ClientContext& context, std::vector<ExpressionPointer>& predicates) {
    return SourceOf(Narrowed(context, *read, predicates), environment);
  };
  return source;
}

const CubeRead* ReadOf(const dd::LogicalOperator& node) {
  const ScanSource* source = SourceIn(node);
  return source != nullptr ? source->read.get() : nullptr;
}

std::unique_ptr<CubeCursor> OpenGroups(const CubeRead& read, std::optional<uint32_t> shard,
                                       const scan::ScanContext& context) {
  return std::make_unique<GroupCursor>(read, shard, context);
}

}  // namespace kyanite::sql
