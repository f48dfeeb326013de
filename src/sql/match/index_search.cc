#include "sql/match/index_search.h"

#include <duckdb/main/settings.hpp>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "base/text.h"

namespace kyanite::sql {
namespace {

bool DependsOnZone(const model::CubeSchema& schema, const ColumnMatch& match) {
  const auto depends = [](const std::optional<Expression>& expression) {
    return expression && expression->zone_dependent;
  };
  const auto key_depends = [](const model::JoinKey& key) {
    return key.foreign.zone_dependent || key.primary.zone_dependent;
  };
  const model::IndexShape& shape = match.request.shape;
  return match.derives_by_zone || (schema.star.partition && schema.star.partition->value.zone_dependent) ||
         depends(schema.star.filter) ||
         std::ranges::any_of(
             schema.star.joins,
             [&](const model::Join& join) { return std::ranges::any_of(join.AllKeys(), key_depends); }) ||
         std::ranges::any_of(shape.dimensions, [&](DimensionId id) { return schema[id].value.zone_dependent; }) ||
         std::ranges::any_of(shape.states, [&](StateId id) {
           return schema[id].argument.zone_dependent || depends(schema[id].filter) ||
                  std::ranges::any_of(schema[id].partners, &Expression::zone_dependent);
         });
}

std::string Setting(const dd::ClientContext& context, const std::string& name) {
  dd::Value value;
  return context.TryGetCurrentSetting(name, value) ? value.ToString() : "";
}

/// The first `count` ids, but for those that are `held`.
template <typename Id>
std::set<Id> IdsBut(size_t count, const std::vector<Id>& held) {
  std::set<Id> others;
  for (size_t position = 0; position < count; ++position) {
    others.insert(others.end(), IdAt<Id>(position));
  }
  std::ranges::for_each(held, [&others](Id id) { others.erase(id); });
  return others;
}

/// Matches again and again, each time without some of the dimensions and states.
class Searcher {
 public:
  Searcher(const IndexSearch& search, bool detail)
      : search_(search), cube_(*search.cube), lacking_(&cube_.example->segment()), detail_(detail) {}

  std::optional<Route> Search() {
    Attempt({});
    TrySmallerIndexes();
    if (plainest_ && !best_) {
      TryWithoutEach();
    }
    if (plainest_ && !best_) {
      TryIndexesWithTheRequired();
    }
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Attempt(waiting_.front());
    }
    return std::move(best_);
  }

  /// Of the plainest way, after a search that failed.
  [[nodiscard]] route::Miss Explain() const {
    if (setting_) {
      return *setting_;
    }
    return miss_.obstacle.empty() ? route::DescribeNeeds(search_.model.definition, *lacking_, miss_.needs)
                                  : route::Miss{miss_.obstacle, route::Miss::kFar / 2};
  }

  [[nodiscard]] bool needs_rows() const { return !miss_.obstacle.empty(); }

 private:
  /// An index that lacks some of the plainest way's dimensions may give them through keys or grains, and be smaller.
  /// Where that way has no index at all, one may also give its states through others, or through dimensions.
  void TrySmallerIndexes() {
    constexpr uint64_t kRowsPerAttempt = 100'000;  // What the scan reads in the time of one.
    constexpr size_t kMostAttempts = 16;
    if (!plainest_ || (best_ && best_->Cost() < kRowsPerAttempt)) {
      return;
    }
    const catalog::Segment& newest = *search_.model.segments.back();
    const catalog::StoredIndex* chosen = best_ ? route::ChooseIndex(newest, best_->columns.request) : nullptr;
    const uint64_t before = best_ ? best_->Cost() : UINT64_MAX;
    size_t attempts = std::min<uint64_t>(kMostAttempts, before / kRowsPerAttempt);
    for (const size_t position :
         search_.model.footprint().MightGive(*plainest_, chosen != nullptr ? chosen->rows / 2 : UINT64_MAX)) {
      const catalog::StoredIndex& index = newest.manifest().indexes[position];
      if (!route::CanServe(index, {{.states = best_ ? plainest_->states : std::vector<StateId>()}, detail_})) {
        continue;
      }
      if (const Withheld others = AllBut(index); others != Withheld()) {
        Attempt(others);
      }
      if (--attempts == 0 || (best_ && best_->Cost() < before)) {
        return;
      }
    }
  }

  [[nodiscard]] Withheld AllBut(const catalog::StoredIndex& index) const {
    return {IdsBut(cube_.schema.dimensions.size(), index.shape.dimensions),
            IdsBut(cube_.schema.states.size(), index.shape.states)};
  }

  void TryWithoutEach() {
    const model::IndexShape shape = *plainest_;
    std::ranges::for_each(shape.dimensions, [this](DimensionId id) { Attempt({{id}, {}}); });
    std::ranges::for_each(std::span(shape.states).subspan(1), [this](StateId id) { Attempt({{}, {id}}); });
  }

  /// Matches with nothing but what one index holds, from the smallest index on.
  void TryIndexesWithTheRequired() {
    constexpr size_t kMostAttempts = 512;
    const model::IndexShape required{{required_.dimensions.begin(), required_.dimensions.end()},
                                     {required_.states.begin(), required_.states.end()}};
    std::vector<const catalog::StoredIndex*> indexes;
    for (const catalog::StoredIndex& index : lacking_->manifest().indexes) {
      if (route::CanServe(index, {required, detail_})) {
        indexes.push_back(&index);
      }
    }
    std::ranges::stable_sort(indexes, {}, &catalog::StoredIndex::rows);
    for (size_t position = 0; !best_ && position < std::min(indexes.size(), kMostAttempts); ++position) {
      Attempt(AllBut(*indexes[position]));
    }
  }

  void Attempt(const Withheld& withheld) {
    const bool is_first = withheld == Withheld();
    auto matched = MatchColumns({search_.context, cube_, search_.bound, search_.star, withheld, detail_,
                                 search_.model.definition.settings.approximate, search_.ranks});
    auto* match = std::get_if<ColumnMatch>(&matched);
    if (match == nullptr) {
      if (is_first) {
        miss_ = std::get<ColumnMiss>(std::move(matched));
      } else if (withheld.dimensions.size() + withheld.states.size() == 1) {
        required_.dimensions.insert(withheld.dimensions.begin(), withheld.dimensions.end());
        required_.states.insert(withheld.states.begin(), withheld.states.end());
      }
      return;
    }
    const model::IndexShape& shape = match->request.shape;
    if (is_first) {
      plainest_ = shape;
    }
    std::optional<route::Miss> setting =
        FindSettingInTheWay(search_.context, search_.builder, cube_.schema.star, DependsOnZone(cube_.schema, *match));
    auto chosen = cube_.ChooseIndexes(match->request);
    if (auto* indexes = std::get_if<std::vector<const catalog::StoredIndex*>>(&chosen);
        indexes != nullptr && !setting) {
      TryWithoutRivalGrains(withheld, shape);
      if (Route route{&search_.model, search_.cube, std::move(*indexes), std::move(*match)};
          !best_ || route.Cost() < best_->Cost()) {
        best_ = std::move(route);
      }
      return;
    }
    if (!is_first) {
      return;
    }
    lacking_ = setting ? lacking_ : std::get<const catalog::Segment*>(chosen);
    setting_ = std::move(setting);
    miss_.needs = {shape, detail_};
  }

  /// One of two grains of a time may do alone, and have a smaller index.
  void TryWithoutRivalGrains(const Withheld& withheld, const model::IndexShape& shape) {
    const auto is_used = [&shape](const TimeGrain& grain) {
      return std::ranges::binary_search(shape.dimensions, grain.dimension);
    };
    for (const TimeGrain& grain : search_.bound.grains) {
      const auto is_rival = [&](const TimeGrain& other) {
        return &other != &grain && is_used(other) && other.base->Equals(*grain.base);
      };
      if (is_used(grain) && std::ranges::any_of(search_.bound.grains, is_rival)) {
        Withheld more = withheld;
        more.dimensions.insert(grain.dimension);
        if (seen_.insert(more).second) {
          waiting_.push_back(std::move(more));
        }
      }
    }
  }

  const IndexSearch& search_;
  const scan::Coverage& cube_;
  const catalog::Segment* lacking_;
  bool detail_;
  std::deque<Withheld> waiting_;
  std::set<Withheld> seen_;
  Withheld required_;  // Each is in every match.
  std::optional<model::IndexShape> plainest_;
  std::optional<Route> best_;
  ColumnMiss miss_;
  std::optional<route::Miss> setting_;
};

}  // namespace

uint64_t Route::Cost() const {
  constexpr uint64_t kRowsPerLookup = 50'000;  // What the scan reads in the time that deriving from one takes.
  uint64_t rows = kRowsPerLookup * columns.lookups.size();
  for (size_t pack = 0; pack < indexes.size(); ++pack) {
    rows += cube->packs.empty() ? indexes[pack]->rows : cube->packs[pack].RowsOf(*indexes[pack]);
  }
  return rows;
}

std::variant<Route, route::Miss> SearchIndexes(const IndexSearch& search, bool detail) {
  Searcher asked(search, detail);
  if (std::optional<Route> route = asked.Search()) {
    return *std::move(route);
  }
  route::Miss miss = asked.Explain();
  if (!detail && !search.ranks &&
      (asked.needs_rows() ||
       std::ranges::any_of(search.cube->example->segment().manifest().indexes, &catalog::StoredIndex::is_table))) {
    Searcher rows(search, true);
    if (std::optional<Route> route = rows.Search()) {
      return *std::move(route);
    }
    miss.additions = asked.needs_rows() ? rows.Explain().additions : miss.additions;
  }
  return miss;
}

std::optional<route::Miss> FindSettingInTheWay(const dd::ClientContext& context, const dd::ClientContext& builder,
                                               const model::Star& star, bool depends_on_zone) {
  if (!dd::Settings::Get<dd::DefaultCollationSetting>(context).empty() ||
      !dd::Settings::Get<dd::IeeeFloatingPointOpsSetting>(context)) {
    return route::Miss{
        "it was built under DuckDB's default collation and floating-point rules, and this connection has changed them",
        0};
  }
  if (!depends_on_zone) {
    return std::nullopt;
  }
  const std::string zone = Setting(context, "TimeZone");
  if (zone == Setting(builder, "TimeZone") && SameName(Setting(context, "Calendar"), "gregorian")) {
    return std::nullopt;
  }
  return route::Miss{
      fmt::format("it was built in time zone {} with the Gregorian calendar, and this connection is in {}",
                  star.time_zone, zone),
      0};
}

}  // namespace kyanite::sql
