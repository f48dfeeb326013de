#include "advisor/query_cost.h"

#include <algorithm>
#include <utility>

#include "cube/dictionary.h"

namespace kyanite::advisor {
namespace {

constexpr double kMillisecond = 1e6;
constexpr double kRowGroup = cube::Dictionary::kMaxSmallSize;

double PassingShare(const sql::DimensionTest& test, const statistics::SizeModel& sizes) {
  constexpr double kShareInRange = 0.3;
  constexpr double kShareInPeriod = 0.1;
  const bool is_date = sizes.schema()[test.dimension].value.type.kind == TypeKind::kDate;
  return test.values == 0 ? (is_date ? kShareInPeriod : kShareInRange)
                          : std::min(1.0, test.values / sizes.Cardinality(test.dimension));
}

/// The share of each of an index's dimensions that passes the demand's tests.
std::map<DimensionId, double> PassingShares(const Demand& demand, const SizedIndex& index,
                                            const statistics::SizeModel& sizes) {
  std::map<DimensionId, double> shares;
  for (const sql::DimensionTest& test : demand.tests) {
    if (const std::optional<DimensionId> giver = demand.Giver(test.dimension, index.shape.dimensions)) {
      double& share = shares.try_emplace(*giver, 1).first->second;
      share = std::max(share * PassingShare(test, sizes), 1 / sizes.Cardinality(*giver));
    }
  }
  return shares;
}

/// The share of its rows that a scan looks at. A test saves reading where its column is sorted for a whole row group,
/// or lies in long runs. `parts` is the order's branching.
double ShareRead(const std::map<DimensionId, double>& shares, std::span<const DimensionId> order,
                 std::span<const double> parts, double segment_rows) {
  constexpr double kLongRun = 16;
  double share = 1;
  double stretch = segment_rows;  // In which the columns so far are constant.
  bool sorted = true;
  for (size_t position = 0; position < order.size(); ++position) {
    const double passing = shares.contains(order[position]) ? shares.at(order[position]) : 1;
    stretch /= parts[position];
    share *= sorted || stretch >= kLongRun ? passing : 1;
    sorted = sorted && (passing * parts[position] <= 1.01 || stretch >= kRowGroup);
  }
  return share;
}

}  // namespace

bool SizedIndex::Answers(const Demand& demand) const {
  return (demand.IsMetBy(shape) && (is_table || !demand.needs_rows)) || (!is_new() && id == demand.served_by) ||
         (is_table && demand.columns && std::ranges::includes(shape.dimensions, *demand.columns));
}

SizedIndex Sized(model::IndexShape shape, model::IndexLayout layout, statistics::SizeModel& sizes, bool is_table) {
  SizedIndex index{.shape = std::move(shape), .layout = std::move(layout), .is_table = is_table};
  index.order = sizes.OrderOf(index.shape, index.layout);
  index.rows = sizes.Rows(index.shape.dimensions);
  index.bytes = sizes.Bytes(index.shape, index.layout);
  return index;
}

double BytesOf(std::span<const SizedIndex> indexes) {
  double bytes = 0;
  std::ranges::for_each(indexes, [&bytes](const SizedIndex& index) { bytes += index.bytes; });
  return bytes;
}

const SizedIndex* RouteOf(const Demand& demand, std::span<const SizedIndex> indexes) {
  const auto cost = [](const SizedIndex& index) { return std::pair(index.rows, index.shape.dimensions.size()); };
  const SizedIndex* best = nullptr;
  for (const SizedIndex& index : indexes) {
    if ((best == nullptr || cost(index) < cost(*best)) && index.Answers(demand)) {
      best = &index;
    }
  }
  return best;
}

QueryCost::QueryCost(const Demand& demand, const statistics::SizeModel& sizes)
    : demand_(&demand), fact_rows_(sizes.fact_rows()) {
  constexpr double kNanosecondsPerColumn = 1;
  constexpr double kNanosecondsPerSketch = 100;
  for (const DimensionId id : demand.groups) {
    groups_ *= sizes.Cardinality(id);
  }
  for (const sql::DimensionTest& test : demand.tests) {
    passing_ *= PassingShare(test, sizes);
    groups_ *= std::ranges::binary_search(demand.groups, test.dimension) ? PassingShare(test, sizes) : 1;
  }
  nanoseconds_per_row_ = kNanosecondsPerColumn * (1 + demand.groups.size());
  for (const StateId id : demand.shape.states) {
    nanoseconds_per_row_ += sizes.schema()[id].kind->is_sketch() ? kNanosecondsPerSketch : kNanosecondsPerColumn;
  }
}

double QueryCost::OnSource() const {
  constexpr double kStart = 3;
  constexpr double kNanosecondsPerFact = 12;
  return kStart + (fact_rows_ * kNanosecondsPerFact / kMillisecond) + OnRows(fact_rows_);
}

double QueryCost::OnRows(double rows, double share) const {
  constexpr double kPlanning = 0.25;
  constexpr double kNanosecondsPerTest = 0.5;
  constexpr double kNanosecondsPerGroup = 50;
  const double kept = rows * passing_;
  return kPlanning + (((rows * share * kNanosecondsPerTest) + (kept * nanoseconds_per_row_) +
                       (std::min(groups_, fact_rows_ * passing_) * kNanosecondsPerGroup)) /
                      kMillisecond);
}

double QueryCost::Deriving(const SizedIndex& index, const statistics::SizeModel& sizes) const {
  constexpr double kNanosecondsPerKey = 1;
  constexpr double kNanosecondsPerValue = 2;
  double keys = 0;
  for (const sql::DimensionTest& test : demand_->tests) {
    const DimensionId giver = demand_->Giver(test.dimension, index.shape.dimensions).value_or(test.dimension);
    keys += giver != test.dimension ? sizes.Cardinality(giver) : 0;
  }
  const double values = index.is_table ? index.rows * passing_ * demand_->shape.states.size() : 0;
  return ((keys * kNanosecondsPerKey) + (values * kNanosecondsPerValue)) / kMillisecond;
}

double QueryCost::OnUnsorted(const SizedIndex& index, const statistics::SizeModel& sizes) const {
  return OnRows(index.rows) + Deriving(index, sizes);
}

double QueryCost::On(const SizedIndex* index, statistics::SizeModel& sizes) const {
  return index == nullptr
             ? OnSource()
             : Deriving(*index, sizes) +
                   OnRows(index->rows, ShareRead(PassingShares(*demand_, *index, sizes), index->order,
                                                 sizes.Branching(index->order), index->rows / sizes.segments()));
}

std::optional<model::IndexLayout> BetterLayout(const SizedIndex& index, std::span<const Demand* const> demands,
                                               double least_gain, const model::ModelSettings& settings,
                                               statistics::SizeModel& sizes) {
  constexpr size_t kMostSortColumns = 4;
  constexpr double kLeastStep = 1.02;
  constexpr double kLeastShardValues = 1000;
  const double segment_rows = index.rows / sizes.segments();
  const auto time_in = [&](std::span<const DimensionId> order) {
    const std::vector<double> parts = sizes.Branching(order);
    double time = 0;
    for (const Demand* demand : demands) {
      time += demand->weight *
              QueryCost(*demand, sizes)
                  .OnRows(index.rows, ShareRead(PassingShares(*demand, index, sizes), order, parts, segment_rows));
    }
    return time;
  };
  std::vector<DimensionId> tested;
  for (const Demand* demand : demands) {
    for (const auto& [id, share] : PassingShares(*demand, index, sizes)) {
      tested = United(tested, {id});
    }
  }
  model::IndexLayout layout{.reverse_copy = index.layout.reverse_copy};
  double best = time_in({});
  for (bool is_better = true; is_better && layout.sort_by.size() < kMostSortColumns && !tested.empty();) {
    const auto time_with = [&](DimensionId id) {
      std::vector<DimensionId> order = layout.sort_by;
      order.push_back(id);
      return time_in(order);
    };
    const DimensionId next = std::ranges::min(tested, {}, time_with);
    is_better = time_with(next) * kLeastStep < best;
    if (is_better) {
      best = time_with(next);
      layout.sort_by.push_back(next);
      std::erase(tested, next);
    }
  }
  if (layout.sort_by.empty() || time_in(sizes.OrderOf(index.shape, layout)) * least_gain > time_in(index.order)) {
    return std::nullopt;
  }
  const DimensionId first = layout.sort_by.front();
  const bool is_ranged = std::ranges::any_of(demands, [&](const Demand* demand) {
    return std::ranges::any_of(demand->tests, [&](const sql::DimensionTest& test) {
      return demand->Giver(test.dimension, index.shape.dimensions) == first &&
             (test.values == 0 || test.dimension != first);
    });
  });
  const bool has_shards = settings.min_shards > 1 || segment_rows > settings.shard_rows;
  if (has_shards && !is_ranged && sizes.Cardinality(first) >= kLeastShardValues) {
    layout.shard_by = first;
  }
  return layout;
}

}  // namespace kyanite::advisor
