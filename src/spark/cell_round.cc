// The second round's tasks. A record is labelled with a segment, an index and a shard, and holds blocks of a run.

#include <algorithm>
#include <map>
#include <utility>

#include "catalog/serialization.h"
#include "cubing/aggregate/merge_splits.h"
#include "cubing/read/stored_cells.h"
#include "cubing/write/extended_columns.h"
#include "cubing/write/index_output.h"
#include "spark/task_context.h"
#include "storage/files.h"

namespace kyanite::spark {
namespace {

catalog::SegmentPointer SegmentWithDictionaries(const TaskContext& task) {
  auto segment = std::make_shared<catalog::Segment>();
  segment->pack = std::make_shared<catalog::Pack>(std::make_shared<model::CubeSchema>(task.model.schema),
                                                  catalog::Deserialize<catalog::Manifest>(task.plan.dictionaries));
  return segment;
}

/// The first round's dictionaries, read from their files.
class SharedCodes {
 public:
  explicit SharedCodes(const TaskContext& task)
      : folder_(task.plan.root),
        cache_(task.plan.memory_limit / 10),
        reader_(SegmentWithDictionaries(task), folder_, cache_),
        codes_(cubing::CodesOf(reader_)) {}

  [[nodiscard]] const cubing::CodeSpace& codes() const { return codes_; }

 private:
  storage::DataFolder folder_;
  storage::BlockCache cache_;
  storage::SegmentReader reader_;
  cubing::CodeSpace codes_;
};

cubing::CubedSplit Recode(cubing::CubedSplit cubed, const cubing::CodeSpace& shared, const TaskContext& task) {
  const auto dependencies = cubed.codes.dependencies;
  std::vector<cubing::CubedSplit> both;
  both.push_back(std::move(cubed));
  both.push_back({shared});
  cubing::CubedSplit recoded = cubing::MergeSplits(std::move(both), task.model.schema, task.area, task.pool);
  for (size_t dimension = 0; dimension < shared.dictionaries.size(); ++dimension) {
    if (shared.dictionaries[dimension] &&
        recoded.codes.dictionaries[dimension]->size() != shared.dictionaries[dimension]->size()) {
      throw UserError(ErrorCode::kConflict, "The source changed during the build: {} has new values. Build again.",
                      task.model.schema.dimensions[dimension].name);
    }
  }
  recoded.codes.dependencies = dependencies;  // Every task has read the same lookups, so those have kept their codes.
  return recoded;
}

void SendRun(const cubing::Run& run, const std::vector<int64_t>& label, uint32_t reducer, RecordWriter& output) {
  for (size_t number = 0; number < run.blocks();) {
    std::string record = RecordWriter::Begin(label);
    while (number < run.blocks() && record.size() < kRecordBytes) {
      cubing::Flatten(run.block(number++).columns(), record);
    }
    output.Send(reducer, record);
  }
}

cubing::RunPointer RunOf(std::vector<Column> columns, cubing::RunShape shape, cubing::SpillArea& area) {
  const size_t states = shape.states.size();
  auto run = std::make_shared<cubing::Run>(std::move(shape), area);
  for (auto first = columns.begin(); first != columns.end(); first += states + 1) {
    const std::vector<int64_t>& keys = first[states].values<int64_t>();
    run->Append({reinterpret_cast<const uint64_t*>(keys.data()), keys.size()},
                {std::make_move_iterator(first), std::make_move_iterator(first + states)});
  }
  return run;
}

}  // namespace

TaskReport SendCells(const TaskContext& task) {
  const SparkPlan& plan = task.plan;
  const cubing::FactInput fact_input{
      task.SplitFiles(), [&](const Piece& file, model::Day period) -> std::optional<model::DayRange> {
        const std::vector<Piece>& all = task.facts().files;
        const auto& periods = plan.targets.at(std::ranges::lower_bound(all, file) - all.begin());
        const auto found = periods.find(period);
        if (found == periods.end()) {
          return std::nullopt;
        }
        return model::DayRange{plan.segments[found->second].first, plan.segments[found->second].end};
      }};
  const cubing::Batch batch(cubing::AddressesOf(task.model.indexes), plan.cardinalities);
  const cubing::ExtendedColumnCheck extended(task.model, batch.targets);
  const SharedCodes shared(task);
  cubing::CubedFacts facts = task.CubeSplit(fact_input, batch);
  facts.cubed = Recode(std::move(facts.cubed), shared.codes(), task);
  const cubing::RollUpContext context{task.model.schema, facts.cubed.codes, task.area,
                                      task.cell_limit / task.pool.threads()};

  TaskReport report;
  for (uint32_t number = 0; number < facts.period_map.segments.size(); ++number) {
    facts.Describe(number, report.segments.emplace_back());
    report.segments.back().extremes = facts.extremes;
    const auto planned = std::ranges::find(plan.segments, report.segments.back().range.first, &PlannedSegment::first);
    const auto send = [&](size_t target, const cubing::RunPointer& run) {
      const auto send_shard = [&](const cubing::Run& cells, uint32_t shard) {
        SendRun(cells, {planned - plan.segments.begin(), static_cast<int64_t>(target), shard},
                (planned->reducers[target] + shard) % plan.reducers, task.output);
      };
      if (planned->shards[target] == 1) {
        send_shard(*run, 0);
        return;
      }
      // Whether a host determines its extended column shows only where all its cells meet.
      const std::vector<DimensionId> hosts = extended.HostsIn(target);
      const cubing::Spread spread{batch.targets[target].index->layout.shard_by,
                                  hosts.empty() ? run->shape().order : hosts};
      for (uint32_t shard = 0;
           const cubing::Run& cells : cubing::SplitIntoShards(*run, spread, planned->shards[target], context)) {
        send_shard(cells, shard++);
      }
    };
    if (cubing::CubedSplit own = facts.Take(number); !own.runs.empty()) {
      cubing::CubeByLayers(batch.targets, batch.layers, std::move(own.runs[0]), context, task.pool, send);
    }
  }
  return report;
}

TaskReport WriteShards(const TaskContext& task) {
  const SparkPlan& plan = task.plan;
  const std::filesystem::path root = plan.root;
  const cubing::Batch batch(cubing::AddressesOf(task.model.indexes), plan.cardinalities);
  const SharedCodes shared(task);
  std::map<std::vector<int64_t>, std::vector<cubing::RunPointer>> runs;
  while (std::optional<Record> record = ReadRecord()) {
    const auto& [index, order] = batch.targets.at(record->label[1]);
    runs[record->label].push_back(
        RunOf(std::move(record->columns), shared.codes().ShapeOf(order, index->shape.states), task.area));
  }

  const cubing::RollUpContext context{task.model.schema, shared.codes(), task.area,
                                      task.cell_limit / task.pool.threads()};
  cubing::ExtendedColumnCheck extended(task.model, batch.targets);
  std::map<int64_t, catalog::Fragment> written;
  for (auto& [label, parts] : runs) {
    const PlannedSegment& planned = plan.segments[label[0]];
    const cubing::RunPointer run = cubing::MergeRuns(std::move(parts), task.model.schema, task.area);
    extended.Inspect(label[1], *run, shared.codes());
    extended.Conclude(task.source, task.reader);
    written[label[0]].range = {planned.first, planned.end};
    written[label[0]].indexes.push_back(cubing::WriteIndex(
        *batch.targets[label[1]].index, *run, {context, task.model.settings, root, planned.folder, task.pool},
        cubing::ShardOfIndex{static_cast<uint32_t>(label[2]), planned.shards[label[1]]}));
  }
  TaskReport report;
  for (auto& [number, segment] : written) {
    for (const catalog::DataFile* file : segment.Files()) {
      storage::SyncFile(root / file->path);
    }
    storage::SyncFile(root / plan.segments[number].folder);
    report.segments.push_back(std::move(segment));
  }
  return report;
}

}  // namespace kyanite::spark
