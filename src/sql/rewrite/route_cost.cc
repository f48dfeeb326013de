#include "sql/rewrite/route_cost.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>

#include "base/names.h"
#include "scan/block_scan.h"
#include "sql/bind/table_catalog.h"

namespace kyanite::sql {
namespace {

// On one thread.
constexpr double kNanosecondsPerCode = 7;
constexpr double kNanosecondsPerScatteredValue = 15;  // In a large dictionary.
constexpr double kNanosecondsPerSnapshotValue = 12;
constexpr double kNanosecondsPerParquetByte = 2;
constexpr double kNanosecondsPerOtherByte = 10;
constexpr double kNanosecondsPerRow = 10;
constexpr double kNanosecondsPerValue = 2;
constexpr double kNanosecondsPerFile = 200'000;
constexpr double kMillisecond = 1e6;

/// Whether the model answers only what the source would.
bool FollowsSource(const ServedModel* model) {
  const model::ModelDefinition& definition = model->definition;
  return !model->has_frozen && definition.on_stale == model::OnStale::kSource &&
         std::ranges::none_of(definition.joins,
                              [](const auto& join) { return join.on_change == model::OnChange::kKeep; });
}

void AddDimensions(const scan::Condition& condition, std::set<DimensionId>& dimensions) {
  std::ranges::for_each(condition.filters, [&dimensions](const auto& filter) { dimensions.insert(filter.dimension); });
  for (const scan::Condition& alternative : std::views::join(condition.choices)) {
    AddDimensions(alternative, dimensions);
  }
}

/// The stored ones, of a plan that has groups.
std::set<DimensionId> DimensionsRead(const scan::ScanPlan& plan) {
  std::set<DimensionId> dimensions;
  const auto add = [&](std::span<const DimensionId> ids) {
    std::ranges::for_each(ids, [&](DimensionId id) { dimensions.insert(plan.HostOf(id)); });
  };
  add(plan.dimensions);
  std::ranges::for_each(plan.tests, add, &scan::CellValue::dimensions);
  std::ranges::for_each(plan.summed, [&add](const auto& one) { add(one->value.dimensions); });
  AddDimensions(plan.groups.front().condition, dimensions);
  return dimensions;
}

}  // namespace

RouteCost::RouteCost(ProjectView& view, const dd::LogicalOperator& plan, size_t threads, bool is_only_query)
    : view_(&view), threads_(threads), is_only_query_(is_only_query) {
  FindScans(plan);
}

void RouteCost::FindScans(const dd::LogicalOperator& node) {
  std::ranges::for_each(node.children, [this](const OperatorPointer& child) { FindScans(*child); });
  if (node.type == dd::LogicalOperatorType::LOGICAL_GET) {
    const auto& scan = node.Cast<dd::LogicalGet>();
    if (const model::Table* table = ScannedTable(scan)) {
      scans_.emplace_back(table, scan.GetColumnIds().size());
    }
  }
}

double RouteCost::SourceMilliseconds() const {
  constexpr double kStart = 10;
  double time = 0;
  for (const auto& [table, columns] : scans_) {
    if (view_->FindFault(table->name) != nullptr ||
        !std::ranges::all_of(view_->ModelsOfFact(table->name), FollowsSource) ||
        !std::ranges::all_of(view_->ModelsOfLookup(table->name), FollowsSource) ||
        std::ranges::any_of(table->files, [](const Piece& file) { return IsRemote(file.path); })) {
      return std::numeric_limits<double>::infinity();
    }
    const bool is_parquet =
        std::ranges::all_of(table->groups, [](const auto& group) { return group.reader == "read_parquet"; });
    const double per_byte =
        is_parquet ? kNanosecondsPerParquetByte * columns / table->columns.size() : kNanosecondsPerOtherByte;
    double bytes = 0;
    std::ranges::for_each(table->files, [&bytes](const Piece& file) { bytes += file.size; });
    double rows = 0;  // Known of a fact table. Few bytes may hold many.
    for (const ServedModel* model : view_->ModelsOfFact(table->name) | std::views::take(1)) {
      std::ranges::for_each(model->segments, [&rows](const auto& segment) { rows += segment->fact_rows; });
    }
    time += (kNanosecondsPerFile * table->files.size()) +
            std::max(per_byte * bytes, rows * (kNanosecondsPerRow + (kNanosecondsPerValue * columns)));
  }
  return kStart + (time / kMillisecond / threads_);
}

void RouteCost::AddNanoseconds(double time) {
  constexpr double kAlwaysQuickEnough = 20;
  constexpr double kLeastGain = 1.5;
  cube_milliseconds_ += time / kMillisecond;
  if (cube_milliseconds_ < kAlwaysQuickEnough) {
    return;
  }
  if (const double source = SourceMilliseconds(); source * kLeastGain < cube_milliseconds_) {
    throw SourceIsQuicker(fmt::format(
        "the cube could answer, but the source is estimated to be quicker ({:.0f} ms against at least {:.0f}), since "
        "{}",
        source, cube_milliseconds_,
        is_only_query_ ? "the cube would be decoded for this one query" : "the index does not fit in memory"));
  }
}

void RouteCost::AddLookups(const Route& route) {
  constexpr double kColumnsPerLookup = 3;
  for (size_t number = 0; is_only_query_ && number < route.columns.lookups.size(); ++number) {
    const catalog::StoredSnapshot* snapshot =
        route.cube->example->segment().lookups->FindSnapshot(route.columns.lookups[number].table->name);
    AddNanoseconds(snapshot != nullptr ? snapshot->rows * kColumnsPerLookup * kNanosecondsPerSnapshotValue : 0);
  }
}

void RouteCost::Add(const CubeRead& read) {
  constexpr uint64_t kBytesPerCode = 2;
  constexpr uint64_t kFewCodes = 1 << 22;
  const scan::ScanPlan& plan = read.plan;
  if (plan.groups.empty() || (!is_only_query_ && plan.rows() * plan.schema().dimensions.size() < kFewCodes)) {
    return;
  }
  const std::set<DimensionId> dimensions = DimensionsRead(plan);
  const size_t columns = dimensions.size() + plan.states.size() - (plan.counts_rows ? 0 : 1) - (2 * plan.summed.size());
  const auto stays_cached = [&](uint64_t rows) {
    return !is_only_query_ && rows * columns * kBytesPerCode <= plan.example->cache_capacity();
  };
  if (stays_cached(plan.rows())) {
    return;
  }
  uint64_t rows = 0;
  for (const scan::ScanGroup& group : plan.groups) {
    std::ranges::for_each(scan::FindCandidates(group),
                          [&rows](const auto& block) { rows += block.file.rows(block.row_group); });
  }
  double time = rows * columns * kNanosecondsPerCode;
  const scan::ScanGroup& group = plan.groups.front();
  for (const DimensionId id : dimensions) {
    if (const cube::Dictionary& dictionary = group.dictionary(id);
        !dictionary.is_small() && id != group.parts.front().files.copy->order.front()) {
      time += (rows + std::min<uint64_t>(rows, dictionary.size())) * kNanosecondsPerScatteredValue;
    }
  }
  AddNanoseconds(stays_cached(rows) ? 0 : time / threads_);
}

void RouteCost::Add(const SnapshotRoute& route, size_t columns) {
  AddNanoseconds(is_only_query_ ? route.snapshot.stored->rows * columns * kNanosecondsPerSnapshotValue / threads_ : 0);
}

}  // namespace kyanite::sql
