#include "cubing/carry_over.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "cubing/read/star_sql.h"

namespace kyanite::cubing {
namespace {

std::string Meaning(const model::Dimension& dimension) {
  return dimension.value.Meaning();
}

std::string Meaning(const measure::State& state) {
  std::string meaning = state.Identity() + state.argument.Meaning() + (state.filter ? state.filter->Meaning() : "");
  for (const Expression& partner : state.partners) {
    meaning += partner.Meaning();
  }
  return meaning;
}

/// The position in `now` of each entry of `before` that is still there.
template <typename Id, typename Entry>
std::unordered_map<Id, Id> NewIds(const std::vector<Entry>& before, const std::vector<Entry>& now) {
  std::unordered_map<std::string, Id> by_meaning;
  for (size_t position = 0; position < now.size(); ++position) {
    by_meaning.emplace(Meaning(now[position]), IdAt<Id>(position));
  }
  std::unordered_map<Id, Id> ids;
  for (size_t position = 0; position < before.size(); ++position) {
    if (const auto found = by_meaning.find(Meaning(before[position])); found != by_meaning.end()) {
      ids.emplace(IdAt<Id>(position), found->second);
    }
  }
  return ids;
}

class Carrier {
 public:
  Carrier(const model::Model& model, bool keeps_retired) : model_(model), keeps_retired_(keeps_retired) {
    for (const model::Index& index : model.indexes) {
      by_id_.emplace(index.id, &index);
    }
  }

  /// Null if no index is left.
  catalog::PackPointer Carry(const catalog::PackPointer& pack) {
    const catalog::Manifest& built = pack->manifest();
    Learn(pack->schema());
    if (is_same_schema_ && IsSettled(built)) {
      return pack;
    }
    catalog::Manifest kept{.dictionaries = std::vector<catalog::StoredDictionary>(model_.schema.dimensions.size()),
                           .extremes = {std::vector<double>(model_.schema.states.size()),
                                        std::vector<catalog::TimeStep>(model_.schema.dimensions.size())},
                           .parts = built.parts};
    kept.part_bounds.resize(built.part_bounds.empty() ? 0 : kept.dictionaries.size());
    for (const auto [old, now] : states_) {
      kept.extremes.magnitudes[Position(now)] = built.extremes.magnitudes[Position(old)];
    }
    for (const auto [old, now] : dimensions_) {
      kept.dictionaries[Position(now)] = built.dictionaries[Position(old)];
      kept.extremes.time_steps[Position(now)] = built.extremes.time_steps[Position(old)];
      if (!built.part_bounds.empty()) {
        kept.part_bounds[Position(now)] = built.part_bounds[Position(old)];
      }
    }
    for (const catalog::StoredIndex& index : built.indexes) {
      std::optional<catalog::StoredIndex> carried = Carry(index);
      const Standing standing = carried ? carried->standing : Standing::kRetired;
      if (index.standing == Standing::kCurrent && standing != Standing::kCurrent) {
        retired_.insert(index.id);
      }
      // An index that was retired before may since have become the only copy of its rows.
      if (standing == Standing::kRetired &&
          (index.standing != Standing::kRetired || !carried || carried->id != index.id || !keeps_retired_)) {
        losing_.insert(pack.get());
      }
      if (carried && (standing != Standing::kRetired || keeps_retired_)) {
        kept.indexes.push_back(*std::move(carried));
      }
    }
    ArrangeIndexes(kept, model_);
    return kept.indexes.empty() ? nullptr : std::make_shared<catalog::Pack>(schema_, std::move(kept));
  }

  [[nodiscard]] size_t retired_indexes() const { return retired_.size(); }
  [[nodiscard]] bool Loses(const catalog::Pack& pack) const { return losing_.contains(&pack); }

 private:
  using Standing = catalog::Standing;

  void Learn(const catalog::SchemaPointer& built) {
    if (std::exchange(built_, built) == built) {
      return;
    }
    is_same_schema_ = *built == model_.schema;
    schema_ = schema_ ? schema_ : is_same_schema_ ? built : std::make_shared<model::CubeSchema>(model_.schema);
    is_same_star_ = model::Identity(built->star) == model::Identity(model_.schema.star);
    dimensions_ = NewIds<DimensionId>(built->dimensions, model_.schema.dimensions);
    states_ = NewIds<StateId>(built->states, model_.schema.states);
  }

  [[nodiscard]] Standing StandingOf(const catalog::StoredIndex& index) const {
    const auto succeeds = [&index](const model::Index& own) {
      return own.shape.Covers(index.shape) && (own.is_table || !index.is_table);
    };
    return by_id_.contains(index.id)                       ? Standing::kCurrent
           : std::ranges::any_of(model_.indexes, succeeds) ? Standing::kSuperseded
                                                           : Standing::kRetired;
  }

  /// Whether a manifest under the model's schema would stay as it is.
  [[nodiscard]] bool IsSettled(const catalog::Manifest& built) const {
    catalog::Manifest arranged{.dictionaries = built.dictionaries};
    for (const catalog::StoredIndex& index : built.indexes) {
      const bool stays_retired = index.standing == Standing::kRetired && !by_id_.contains(index.id);
      if (stays_retired ? !keeps_retired_ : StandingOf(index) != index.standing) {
        return false;
      }
      arranged.indexes.push_back({.id = index.id});
    }
    ArrangeIndexes(arranged, model_);
    return !built.indexes.empty() && std::ranges::equal(arranged.indexes, built.indexes, {}, &catalog::StoredIndex::id,
                                                        &catalog::StoredIndex::id);
  }

  /// Nothing if the model lacks one of its dimensions.
  [[nodiscard]] std::optional<catalog::StoredIndex> Carry(catalog::StoredIndex index) const {
    if (!is_same_star_ ||
        !std::ranges::all_of(index.shape.dimensions, [this](DimensionId id) { return dimensions_.contains(id); })) {
      return std::nullopt;
    }
    const auto new_dimension = [this](DimensionId& id) { id = dimensions_.at(id); };
    const auto new_state = [this](StateId& id) { id = states_.contains(id) ? states_.at(id) : catalog::kDroppedState; };
    std::ranges::for_each(index.shape.dimensions, new_dimension);
    std::ranges::for_each(index.shape.states, new_state);
    std::ranges::for_each(index.stored_states, new_state);
    std::ranges::sort(index.shape.dimensions);
    std::ranges::sort(index.shape.states);
    for (catalog::StoredCopy& copy : index.copies) {
      std::ranges::for_each(copy.order, new_dimension);
      copy.shard_by = copy.shard_by ? std::optional(dimensions_.at(*copy.shard_by)) : std::nullopt;
    }
    if (std::erase(index.shape.states, catalog::kDroppedState) == 0) {
      index.standing =
          index.standing == Standing::kRetired && !by_id_.contains(index.id) ? Standing::kRetired : StandingOf(index);
      return index;
    }
    index.id = StableDigest(index.id).substr(0, index.id.size());  // It no longer holds what its id stands for.
    index.standing = Standing::kRetired;
    return index;
  }

  const model::Model& model_;
  bool keeps_retired_;
  std::unordered_map<std::string, const model::Index*> by_id_;
  catalog::SchemaPointer schema_;
  std::set<std::string> retired_;
  std::set<const catalog::Pack*> losing_;
  // Of the schema that was last met.
  catalog::SchemaPointer built_;
  bool is_same_schema_ = false;
  bool is_same_star_ = false;
  std::unordered_map<DimensionId, DimensionId> dimensions_;
  std::unordered_map<StateId, StateId> states_;
};

}  // namespace

void ArrangeIndexes(catalog::Manifest& manifest, const model::Model& model) {
  std::unordered_map<std::string_view, size_t> places;
  for (const model::Index& index : model.indexes) {
    places.emplace(index.id, places.size());
  }
  const auto place_of = [&places](const catalog::StoredIndex& index) {
    const auto found = places.find(index.id);
    return found == places.end() ? places.size() : found->second;
  };
  std::vector<catalog::StoredIndex>& indexes = manifest.indexes;
  if (!std::ranges::is_sorted(indexes, {}, place_of)) {
    std::ranges::stable_sort(indexes, {}, place_of);
  }
  if (indexes.size() > places.size() && place_of(indexes[places.size() - 1]) != places.size()) {
    indexes.resize(places.size());
  }
  std::vector<bool> is_used(manifest.dictionaries.size());
  for (const catalog::StoredIndex& index : indexes) {
    std::ranges::for_each(index.shape.dimensions, [&is_used](DimensionId id) { is_used[Position(id)] = true; });
  }
  for (size_t dimension = 0; dimension < is_used.size(); ++dimension) {
    if (!is_used[dimension]) {
      manifest.dictionaries[dimension] = {};
    }
  }
}

Retirement CarryOver(catalog::ProjectModel& stored, const model::Model& model, bool keeps_retired) {
  Carrier carrier(model, keeps_retired);
  std::map<catalog::PackPointer, catalog::PackPointer> carried;
  std::vector<catalog::SegmentPointer> losing;
  for (const catalog::SegmentPointer& built : std::exchange(stored.segments, {})) {
    const auto [entry, is_new] = carried.try_emplace(built->pack);
    const catalog::PackPointer& pack = is_new ? entry->second = carrier.Carry(built->pack) : entry->second;
    if (carrier.Loses(*built->pack)) {
      losing.push_back(built);
    }
    if (pack == built->pack) {
      stored.segments.push_back(built);
    } else if (pack) {
      const auto kept = std::make_shared<catalog::Segment>(*built);
      kept->pack = pack;
      stored.segments.push_back(kept);
    }
  }
  const auto is_unused = [&model](const auto& entry) {
    return std::ranges::none_of(model.schema.states,
                                [&](const measure::State& state) { return DictionaryName(state) == entry.first; });
  };
  if (const std::string basis = StableDigest(model::Identity(model.schema.star)); stored.ledger->basis != basis) {
    stored.ledger = std::make_shared<catalog::Ledger>(basis);
  } else if (std::ranges::any_of(stored.ledger->dictionaries, is_unused)) {
    auto ledger = std::make_shared<catalog::Ledger>(*stored.ledger);
    std::erase_if(ledger->dictionaries, is_unused);
    stored.ledger = std::move(ledger);
  }
  return {carrier.retired_indexes(), std::move(losing)};
}

}  // namespace kyanite::cubing
