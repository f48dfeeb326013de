#include "spark/spark_cuber.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "catalog/serialization.h"
#include "cubing/read/star_encoder.h"
#include "cubing/write/extended_columns.h"
#include "cubing/write/index_output.h"
#include "spark/driver_process.h"
#include "spark/source_splits.h"
#include "statistics/estimates.h"
#include "storage/files.h"
#include "storage/integrity.h"

namespace kyanite::spark {
namespace {

constexpr uint64_t kCellsPerReducer = 10'000'000;
constexpr uint32_t kMaxValueShares = 64;

/// The dictionary's files from all its shares. Each lists the earlier files too, unless it has rewritten them.
void AddShare(catalog::GlobalDictionary& all, const catalog::GlobalDictionary& share) {
  all.size = std::max(all.size, share.size);
  for (const catalog::DictionaryFile& file : share.files) {
    if (std::ranges::find(all.files, file.path, &catalog::DataFile::path) == all.files.end()) {
      all.files.push_back(file);
    }
  }
}

void AddShard(catalog::StoredIndex& index, catalog::StoredIndex shard) {
  if (index.rows == 0) {
    shard.layout = index.layout;
    index = std::move(shard);
    return;
  }
  index.rows += shard.rows;
  for (size_t copy = 0; copy < index.copies.size(); ++copy) {
    std::vector<catalog::StoredFile>& files = index.copies[copy].files;
    catalog::StoredFile& added = shard.copies[copy].files.front();
    const auto place = std::ranges::lower_bound(files, added.shard, {}, &catalog::StoredFile::shard);
    KYANITE_CHECK(place == files.end() || place->shard != added.shard);
    files.insert(place, std::move(added));
  }
}

/// One Spark application.
class SparkPass {
 public:
  SparkPass(const SparkOptions& options, const cubing::BuildContext& context, cubing::SegmentWriter& writer,
            const cubing::FactInput& fact_input)
      : options_(options),
        context_(context),
        model_(context.model),
        writer_(writer),
        fact_input_(fact_input),
        driver_(options.master, "Kyanite " + model_.name),
        // While Spark starts, and so that a fault in a lookup shows here.
        dependencies_(
            cubing::StarEncoder(model_.schema, context.source,
                                {model::UnionOf(cubing::AddressesOf(model_.indexes)).dimensions, {model::kRowsState}},
                                context.reader, cubing::FactSelect(context.source), context.pool)
                .codes()
                .dependencies),
        parallelism_(driver_.Parallelism(ProgressOf("starting Spark"))),
        plan_{.definition = options.definition,
              .root = AbsolutePath(context.data.root()),
              .memory_limit = options.task_memory} {
    for (const model::Table* table : context.source.tables) {
      plan_.tables.push_back(catalog::Serialize(*table));
    }
  }

  cubing::RemoteCuber::Cubed Run(std::span<const uint64_t> cardinalities, catalog::Ledger& ledger) && {
    MakeDictionaries(ledger);
    const std::vector<Piece> files = PlanSegments();
    if (!cubed_.segments.empty()) {
      plan_.ledger = catalog::Serialize(catalog::Ledger{.dictionaries = ledger.dictionaries});
      plan_.dictionaries = catalog::Serialize(catalog::Manifest{.dictionaries = dictionaries_});
      for (size_t dimension = 0; dimension < dictionaries_.size(); ++dimension) {
        plan_.cardinalities.push_back(std::max<uint64_t>(cardinalities[dimension], dictionaries_[dimension].size));
      }
      plan_.splits = SplitSource(facts(), files, parallelism_, context_.reader);
      PlanShards();
      CubeSegments();
    }
    storage::SyncFile(context_.data.root());
    return std::move(cubed_);
  }

 private:
  [[nodiscard]] const model::Table& facts() const { return *context_.source.tables.front(); }

  [[nodiscard]] DriverProcess::Progress ProgressOf(std::string_view step) {
    writer_.Report(step, 0);
    return [this, step](double done) { writer_.Report(step, done); };
  }

  [[nodiscard]] std::vector<TaskReport> RunRound(std::string_view step) {
    std::vector<TaskReport> reports;
    for (const std::string& text : driver_.Run(plan_.Text(), plan_.splits.size(), plan_.reducers, ProgressOf(step))) {
      sent_bytes_ += reports.emplace_back(TaskReport::Parse(text)).sent_bytes;
    }
    return reports;
  }

  void MakeDictionaries(catalog::Ledger& ledger) {
    plan_.ledger = catalog::Serialize(catalog::Ledger{.dictionaries = ledger.dictionaries});
    plan_.splits = SplitSource(facts(), fact_input_.files, parallelism_, context_.reader);
    plan_.reducers = plan_.value_shares = std::clamp<uint32_t>(plan_.splits.size(), 2, kMaxValueShares);
    plan_.shared_folder = writer_.NewFolder();
    dictionaries_.resize(model_.schema.dimensions.size());
    std::map<Piece, std::set<model::Day>> periods;
    std::map<std::string, catalog::GlobalDictionary> numbered;
    for (const TaskReport& report : RunRound("making dictionaries on Spark")) {
      for (const catalog::FilePeriods& file : report.ledger.files) {
        periods[file.piece].insert(file.periods.begin(), file.periods.end());
      }
      for (const auto& [period, bounds] : report.ledger.bounds) {
        cubed_.period_map.bounds[period].Widen(bounds);
      }
      for (const auto& [name, share] : report.ledger.dictionaries) {
        AddShare(numbered[name], share);
      }
      for (const catalog::Fragment& part : report.segments) {
        period_rows_[part.range.first] += part.fact_rows;
        for (size_t dimension = 0; dimension < part.dictionaries.size(); ++dimension) {
          if (!part.dictionaries[dimension].path.empty()) {
            dictionaries_[dimension] = part.dictionaries[dimension];
          }
        }
      }
    }
    for (const auto& [stamp, days] : periods) {
      cubed_.period_map.files.push_back({stamp, {days.begin(), days.end()}});
    }
    for (auto& [name, dictionary] : numbered) {
      dictionary.salt = ledger.dictionaries[name].salt;
      ledger.dictionaries[name] = std::move(dictionary);
    }
  }

  /// Returns the files that feed them.
  std::vector<Piece> PlanSegments() {
    std::map<model::Day, model::DayRange> ranges;
    std::map<uint32_t, std::map<model::Day, model::Day>> targets;
    std::vector<Piece> files;
    for (const auto& [stamp, periods] : cubed_.period_map.files) {
      const auto position =
          static_cast<uint32_t>(std::ranges::lower_bound(facts().files, stamp) - facts().files.begin());
      for (const model::Day period : periods) {
        if (const std::optional<model::DayRange> range = fact_input_.target(stamp, period)) {
          ranges[targets[position][period] = range->first] = *range;
        }
      }
      if (targets.contains(position)) {
        files.push_back(stamp);
      }
    }
    if (!model_.schema.star.partition) {
      ranges[model::DayRange().first] = {};
      files = fact_input_.files;
    }
    for (const auto& [first, range] : ranges) {
      plan_.segments.push_back({range.first, range.end, writer_.NewFolder()});
      cubed_.segments.push_back(
          {{.range = range, .unmatched_rows = std::vector<uint64_t>(model_.schema.star.joins.size())},
           {.dictionaries = dictionaries_,
            .extremes = {std::vector<double>(model_.schema.states.size()),
                         std::vector<catalog::TimeStep>(model_.schema.dimensions.size())}}});
    }
    for (const auto& [position, periods] : targets) {
      for (const auto& [period, first] : periods) {
        plan_.targets[position][period] = NumberOf(first);
      }
    }
    return files;
  }

  [[nodiscard]] uint32_t NumberOf(model::Day first) const {
    return std::ranges::lower_bound(plan_.segments, first, {}, &PlannedSegment::first) - plan_.segments.begin();
  }

  /// It errs on the high side.
  [[nodiscard]] statistics::IndexEstimate Estimate(const model::Index& index, uint64_t fact_rows) const {
    double combinations = 1;
    for (const DimensionId id : dependencies_->KeyOf(index.shape.dimensions)) {
      combinations *= std::ranges::binary_search(index.extended, id) ? 1 : dictionaries_[Position(id)].size;
    }
    auto rows = static_cast<uint64_t>(std::min(combinations, static_cast<double>(fact_rows)));
    if (const std::optional<statistics::IndexEstimate> sampled =
            statistics::EstimateIndex(model_.schema, index, options_.statistics)) {
      rows = std::min(rows, sampled->rows);
    }
    catalog::ModelStatistics assumed{.rows = fact_rows, .index_rows = {{index.id, std::max<uint64_t>(rows, 1)}}};
    for (const DimensionId id : index.shape.dimensions) {
      assumed.cardinalities[model_.schema[id].value.sql] = dictionaries_[Position(id)].size;
    }
    return *statistics::EstimateIndex(model_.schema, index, &assumed);
  }

  /// Counts each index's shards, and deals them out to the reducers, the largest first.
  void PlanShards() {
    const cubing::Batch batch(cubing::AddressesOf(model_.indexes), plan_.cardinalities);
    const cubing::ExtendedColumnCheck extended(model_, batch.targets);
    std::vector<std::tuple<uint64_t, size_t, size_t>> by_size;  // A shard's rows, the segment and the index.
    uint64_t cells = 0;
    uint64_t shards = 0;
    for (size_t number = 0; number < plan_.segments.size(); ++number) {
      PlannedSegment& planned = plan_.segments[number];
      const uint64_t fact_rows =
          std::accumulate(period_rows_.lower_bound(planned.first), period_rows_.lower_bound(planned.end), uint64_t{0},
                          [](uint64_t sum, const auto& period) { return sum + period.second; });
      planned.reducers.resize(batch.targets.size());
      for (size_t target = 0; target < batch.targets.size(); ++target) {
        const auto& [index, order] = batch.targets[target];
        const statistics::IndexEstimate estimate = Estimate(*index, fact_rows);
        model::ModelSettings settings = model_.settings;
        settings.shard_rows = model::ShardRows(model_.schema, *index, settings);
        // All cells of an extended column's host must meet in one shard.
        const std::vector<DimensionId> hosts = extended.HostsIn(target);
        const bool is_whole =
            !hosts.empty() && (hosts.size() > 1 || index->layout.shard_by.value_or(hosts[0]) != hosts[0]);
        const uint32_t count =
            planned.shards.emplace_back(is_whole ? 1 : cubing::FileCount(estimate.rows, estimate.bytes, settings));
        by_size.emplace_back(estimate.rows / count, number, target);
        cells += estimate.rows;
        shards += count;
        cubed_.segments[number].indexes.push_back({.id = index->id,
                                                   .shape = index->shape,
                                                   .is_table = index->is_table,
                                                   .layout = model::LayoutIdentity(model_, *index),
                                                   .copies = {{order, index->layout.shard_by, count}}});
      }
    }
    plan_.reducers = std::min(std::max<uint64_t>(parallelism_, cells / kCellsPerReducer), shards);
    std::ranges::sort(by_size, std::greater());
    for (uint64_t next = 0; const auto& [rows, number, target] : by_size) {
      plan_.segments[number].reducers[target] = next % plan_.reducers;
      next += plan_.segments[number].shards[target];
    }
  }

  void CubeSegments() {
    std::map<std::string, size_t> positions;
    for (const model::Index& index : model_.indexes) {
      positions.emplace(index.id, positions.size());
    }
    for (TaskReport& report : RunRound("cubing on Spark")) {
      for (catalog::Fragment& part : report.segments) {
        catalog::Fragment& segment = cubed_.segments.at(NumberOf(part.range.first));
        if (part.indexes.empty()) {
          segment.AddRowsOf(part);
          segment.extremes.Admit(part.extremes);
        }
        for (catalog::StoredIndex& shard : part.indexes) {
          const size_t position = positions.at(shard.id);
          AddShard(segment.indexes[position], std::move(shard));
        }
      }
    }
    storage::DamageCheck check(context_.data.root());
    uint64_t rows = 0;
    for (const catalog::Fragment& segment : cubed_.segments) {
      for (const catalog::DataFile* file : segment.Files()) {
        if (const std::optional<std::string> damage = check.Find(*file)) {
          throw UserError(ErrorCode::kStorage, "A task on Spark wrote {}, but here {}. All machines must share {}.",
                          file->path, *damage, plan_.root);
        }
      }
      cubed_.period_map.segments.push_back(
          {segment.range,
           segment.fact_rows,
           segment.fact_files,
           {period_rows_.lower_bound(segment.range.first), period_rows_.lower_bound(segment.range.end)}});
      rows += segment.fact_rows;
    }
    options_.note(fmt::format("Spark cubed {} rows in {} splits, and shuffled {} to {} reducers.", FormatCount(rows),
                              plan_.splits.size(), FormatBytes(sent_bytes_), plan_.reducers));
  }

  const SparkOptions& options_;
  const cubing::BuildContext& context_;
  const model::Model& model_;
  cubing::SegmentWriter& writer_;
  const cubing::FactInput& fact_input_;
  DriverProcess driver_;
  std::shared_ptr<const cubing::Dependencies> dependencies_;
  uint32_t parallelism_;
  SparkPlan plan_;
  std::vector<catalog::StoredDictionary> dictionaries_;
  std::map<model::Day, uint64_t> period_rows_;
  uint64_t sent_bytes_ = 0;
  cubing::RemoteCuber::Cubed cubed_;
};

class SparkCuber final : public cubing::RemoteCuber {
 public:
  explicit SparkCuber(SparkOptions options) : options_(std::move(options)) {}

  Cubed Cube(const cubing::BuildContext& context, cubing::SegmentWriter& writer, const cubing::FactInput& fact_input,
             std::span<const uint64_t> cardinalities, catalog::Ledger& ledger) override {
    return SparkPass(options_, context, writer, fact_input).Run(cardinalities, ledger);
  }

 private:
  SparkOptions options_;
};

}  // namespace

std::unique_ptr<cubing::RemoteCuber> MakeSparkCuber(SparkOptions options) {
  return std::make_unique<SparkCuber>(std::move(options));
}

}  // namespace kyanite::spark
