#include "advisor/recommend.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "advisor/index_candidates.h"
#include "advisor/index_selection.h"
#include "advisor/proposals.h"
#include "base/ids.h"
#include "base/text.h"
#include "sql/query_result.h"

namespace kyanite::advisor {
namespace {

dialect::Dialect DialectOf(const catalog::QueryRecord& record) {
  const auto* word = std::ranges::find(dialect::kDialectWords, record.dialect);
  return word == dialect::kDialectWords.end() ? dialect::Dialect::kDuckDb
                                              : IdAt<dialect::Dialect>(word - dialect::kDialectWords.begin());
}

/// The history's statements, each once, as aggregations.
std::vector<Sighting> ReadHistory(const AdviceRequest& request, sql::Workload& workload) {
  std::map<std::pair<std::string_view, std::string_view>, std::pair<size_t, size_t>> spans;
  std::vector<Sighting> sightings;
  const std::string prefix = request.model.name + "/";
  for (const catalog::QueryRecord& record : request.history) {
    const auto is_own = [&prefix](const std::string& index) { return index.starts_with(prefix); };
    const bool is_cube = record.route == sql::kServedByWords[Position(sql::ServedBy::kCube)] && !record.is_full_scan();
    if (record.route == "error" || (is_cube && std::ranges::none_of(record.indexes, is_own))) {
      continue;
    }
    const auto [entry, is_new] = spans.try_emplace({record.dialect, record.sql}, sightings.size(), 0);
    auto& [first, count] = entry->second;
    if (is_new) {
      try {
        count = workload.Add(record.sql, DialectOf(record));
      } catch (const UserError&) {
        continue;  // Its tables have changed since, or its text was cut.
      }
      const bool is_plain = is_cube && count == 1 && record.indexes.size() == 1;
      sightings.resize(first + count, {0, is_plain ? record.indexes.front().substr(prefix.size()) : ""});
    }
    for (Sighting& sighting : std::span(sightings).subspan(first, count)) {
      ++sighting.count;
    }
  }
  return sightings;
}

sql::ImaginedCube AsBuilt(const catalog::ProjectModel& stored, const model::Model& model) {
  sql::ImaginedCube cube{stored.definition, model.schema};
  cube.keeps_dropped_rows = !stored.segments.empty() && !stored.ledger->dropped.empty();
  for (const model::Join& join : model.schema.star.joins) {
    cube.unmatched_rows.push_back(stored.segments.empty() && join.type == model::JoinType::kLeft ? 1 : 0);
  }
  for (const catalog::SegmentPointer& segment : stored.segments) {
    std::ranges::transform(cube.unmatched_rows, segment->unmatched_rows, cube.unmatched_rows.begin(), std::plus());
    cube.magnitudes.resize(std::min(segment->manifest().extremes.magnitudes.size(), model.schema.states.size()));
    std::ranges::transform(cube.magnitudes, segment->manifest().extremes.magnitudes, cube.magnitudes.begin(),
                           std::ranges::max);
  }
  return cube;
}

/// With the figures of those that every segment has.
std::vector<SizedIndex> ExistingIndexes(const catalog::ProjectModel& stored, const model::Model& model) {
  std::vector<SizedIndex> indexes;
  for (const model::Index& index : model.indexes) {
    SizedIndex& sized = indexes.emplace_back(SizedIndex{.shape = index.shape,
                                                        .layout = index.layout,
                                                        .id = index.id,
                                                        .is_built = !stored.segments.empty(),
                                                        .is_recommended = index.is_recommended,
                                                        .is_table = index.is_table});
    for (const catalog::SegmentPointer& segment : stored.segments) {
      const catalog::StoredIndex* built = segment->manifest().FindIndex(index.id);
      sized.is_built = sized.is_built && built != nullptr && built->layout == model::LayoutIdentity(model, index);
      if (sized.is_built) {
        sized.rows += built->RowsOf(segment->part);
        sized.bytes += built->BytesOf(segment->part);
        sized.order = built->copies.front().order;
      }
    }
  }
  return indexes;
}

void EstimateUnbuilt(std::vector<SizedIndex>& indexes, statistics::SizeModel& sizes) {
  constexpr size_t kMostCounted = 200;
  std::set<std::vector<DimensionId>> uncounted;
  for (const SizedIndex& index : indexes) {
    if (!index.is_built && !sizes.IsCounted(index.shape.dimensions)) {
      uncounted.insert(index.shape.dimensions);
    }
  }
  if (!uncounted.empty() && uncounted.size() <= kMostCounted) {
    sizes.CountRows(std::vector(uncounted.begin(), uncounted.end()));
  }
  for (SizedIndex& index : indexes) {
    if (!index.is_built) {
      const SizedIndex estimate = Sized(index.shape, index.layout, sizes);
      std::tie(index.order, index.rows, index.bytes) = std::tie(estimate.order, estimate.rows, estimate.bytes);
    }
  }
}

/// Of the dictionaries and the snapshots.
double BytesBesideIndexes(const AdviceRequest& request) {
  const std::vector<catalog::SegmentPointer>& segments = request.stored.segments;
  if (segments.empty()) {
    return static_cast<double>(statistics::SourceBytes(std::span(request.source.tables).subspan(1)));
  }
  uint64_t bytes = BytesOf(segments);
  for (const std::vector<catalog::SegmentPointer>& pack : catalog::ByPack(segments)) {
    std::ranges::for_each(pack.front()->manifest().indexes,
                          [&bytes](const catalog::StoredIndex& index) { bytes -= std::min(bytes, index.bytes()); });
  }
  std::ranges::for_each(request.stored.ledger->Files(),
                        [&bytes](const catalog::DataFile* file) { bytes += file->bytes; });
  return static_cast<double>(bytes);
}

uint64_t DefaultBudget(const AdviceRequest& request, std::span<const SizedIndex> existing, double beside) {
  double declared = beside;
  double all = beside;
  for (const SizedIndex& index : existing) {
    declared += index.is_recommended ? 0 : ChargeOf(index);
    all += ChargeOf(index);
  }
  return std::max(kLeastDefaultBudget,
                  static_cast<uint64_t>(std::max(declared + statistics::SourceBytes(request.source.tables), all)) + 1);
}

void NoteObstacles(const WideModel& wide, std::span<const Sighting> sightings, Advice& advice) {
  constexpr size_t kMostNotes = 5;
  std::map<std::string, uint64_t> counts;
  for (const auto& [aggregation, obstacle] : wide.obstacles()) {
    counts[obstacle] += sightings[aggregation].count;
    advice.queries += sightings[aggregation].count;
  }
  std::vector<std::pair<std::string, uint64_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, uint64_t>::second);
  ranked.resize(std::min(ranked.size(), kMostNotes));
  for (const auto& [obstacle, count] : ranked) {
    advice.notes.push_back(fmt::format("No index would serve {} of the queries: {}.", count, obstacle));
  }
}

uint64_t CountServed(std::span<const Demand> demands, std::span<const SizedIndex> indexes) {
  uint64_t served = 0;
  for (const Demand& demand : demands) {
    served += RouteOf(demand, indexes) != nullptr ? demand.queries : 0;
  }
  return served;
}

/// Replaces the layouts of the existing indexes that their queries would read much less of.
void ImproveLayouts(std::vector<SizedIndex>& indexes, const SelectionTask& task, statistics::SizeModel& sizes) {
  constexpr double kLeastGain = 1.5;
  double room = task.budget;
  std::ranges::for_each(indexes, [&room](const SizedIndex& index) { room -= ChargeOf(index); });
  for (SizedIndex& index : indexes) {
    const std::vector<const Demand*> demands = DemandsOf(index, indexes, task.demands);
    if (index.is_new() || index.is_table || index.layout.reverse_copy ||
        std::ranges::none_of(demands, [](const Demand* demand) { return demand->queries != 0; })) {
      continue;
    }
    if (const auto layout = BetterLayout(index, demands, kLeastGain, task.settings, sizes)) {
      SizedIndex sorted = index;
      sorted.layout = *layout;
      sorted.order = sizes.OrderOf(index.shape, *layout);
      sorted.bytes *= sizes.Bytes(index.shape, *layout) / sizes.Bytes(index.shape, index.layout);
      sorted.is_built = false;
      if (const double growth = ChargeOf(sorted) - ChargeOf(index); growth <= room) {
        room -= growth;
        index = std::move(sorted);
      }
    }
  }
}

}  // namespace

Advice Advise(const AdviceRequest& request) {
  constexpr size_t kMostRecommendedIndexes = 100;
  const auto& [database, tables, stored, model, source, resolve, history, budget_bytes, sampler] = request;
  Advice advice{.model = model.name, .basis = catalog::DefinitionText(stored)};
  std::ignore = sampler.For("reading the history");
  sql::Workload workload(database, tables, stored.time_zone);
  workload.SetRoles([&star = model.schema.star](const std::string& table) {
    const auto is_joined = [&table](const model::Join& join) { return SameName(join.table.name, table); };
    return sql::Workload::Role{SameName(star.fact.name, table), std::ranges::any_of(star.joins, is_joined)};
  });
  const std::vector<Sighting> sightings = ReadHistory(request, workload);
  const WideModel wide(workload, sightings, AsBuilt(stored, model), resolve, source, sampler);
  NoteObstacles(wide, sightings, advice);

  std::vector<Demand> demands = wide.demands();
  std::ranges::for_each(demands, [&advice](const Demand& demand) { advice.queries += demand.queries; });
  AddForeseenDemands(demands);
  const bool is_frozen = std::ranges::any_of(stored.segments, &catalog::Segment::frozen);
  SelectionTask task{.demands = demands,
                     .existing = ExistingIndexes(stored, model),
                     .may_remove = !is_frozen,
                     .settings = model.settings};
  model::IndexShape used = WithStandIns(demands);
  for (const SizedIndex& index : task.existing) {
    const bool is_read = std::ranges::any_of(demands, [&index](const Demand& one) { return index.Answers(one); });
    used = is_read || !index.is_built ? United(used, index.shape) : used;
  }
  std::optional<statistics::SizeModel> sizes;
  if (!demands.empty() || !std::ranges::all_of(task.existing, &SizedIndex::is_built)) {
    EstimateUnbuilt(task.existing, sizes.emplace(wide.model().schema, source, used, sampler));
  }
  const double beside = BytesBesideIndexes(request);
  advice.expected_bytes = advice.current_bytes = static_cast<uint64_t>(beside + BytesOf(task.existing));
  advice.budget_bytes = budget_bytes.value_or(DefaultBudget(request, task.existing, beside));
  if (demands.empty()) {
    advice.notes.push_back(fmt::format("The history has no query that an index of model {} could serve.", model.name));
    return advice;
  }

  task.budget = advice.budget_bytes - beside;
  for (const DimensionId id : WidestOf(demands, *sizes)) {
    task.budget -= Position(id) >= model.schema.dimensions.size() ? sizes->DictionaryBytes(id) : 0;
  }
  const size_t recommended = std::ranges::count_if(task.existing, &SizedIndex::is_recommended);
  task.most_new =
      std::max(kMostRecommendedIndexes / 5, kMostRecommendedIndexes - std::min(kMostRecommendedIndexes, recommended));
  std::vector<SizedIndex> chosen = SelectIndexes(task, *sizes);
  if (chosen.empty()) {
    chosen = {std::ranges::min(task.existing, {}, &SizedIndex::bytes)};
  }
  if (!is_frozen) {
    ImproveLayouts(chosen, task, *sizes);
  }
  advice.recommendations = Propose({model, wide, demands, task.existing, chosen, *sizes});
  advice.served_now = CountServed(demands, task.existing);
  advice.served_then = CountServed(demands, chosen);
  for (const Recommendation& recommendation : advice.recommendations) {
    advice.expected_bytes += recommendation.expected_bytes;
  }
  if (advice.expected_bytes > advice.budget_bytes) {
    advice.notes.push_back(fmt::format("The cube cannot be brought within {}.", FormatBytes(advice.budget_bytes)));
  }
  if (is_frozen) {
    advice.notes.emplace_back("The model has frozen segments. They lose no index, and gain no dimension or measure.");
  }
  return advice;
}

model::RecommendedDefinition ChangesOf(const Advice& advice, const std::optional<std::vector<std::string>>& ids) {
  for (const std::string& id : ids.value_or(std::vector<std::string>())) {
    if (std::ranges::find(advice.recommendations, id, &Recommendation::id) == advice.recommendations.end()) {
      throw UserError(ErrorCode::kConflict,
                      "'{}' is not recommended for model {} now. The history, the model or the budget may have "
                      "changed; ask for the recommendations again.",
                      id, advice.model);
    }
  }
  model::RecommendedDefinition all;
  for (const Recommendation& one : advice.recommendations) {
    if (!ids || std::ranges::find(*ids, one.id) != ids->end()) {
      std::ranges::copy(one.change.computed_columns, std::back_inserter(all.computed_columns));
      std::ranges::copy(one.change.measures, std::back_inserter(all.measures));
      std::ranges::copy(one.change.table_indexes, std::back_inserter(all.table_indexes));
      std::ranges::copy(one.change.removed, std::back_inserter(all.removed));
      if (ids || (one.kind != RecommendationKind::kDimension && one.kind != RecommendationKind::kMeasure)) {
        std::ranges::copy(one.change.indexes, std::back_inserter(all.indexes));
      }
    }
  }
  return all;
}

}  // namespace kyanite::advisor
