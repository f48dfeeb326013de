#include "advisor/index_selection.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "advisor/index_candidates.h"
#include "advisor/table_indexes.h"
#include "cube/dictionary.h"

namespace kyanite::advisor {
namespace {

using Indexes = std::vector<SizedIndex>;

constexpr double kMargin = 1.1;

bool IsNewAggregate(const SizedIndex& index) {
  return index.is_new() && !index.is_table;
}

bool IsDeclaredTable(const SizedIndex& index) {
  return index.is_table && !index.is_recommended;
}

double TotalCharge(const Indexes& indexes) {
  double bytes = 0;
  std::ranges::for_each(indexes, [&bytes](const SizedIndex& index) { bytes += ChargeOf(index); });
  return bytes;
}

class Selector {
 public:
  Selector(const SelectionTask& task, statistics::SizeModel& sizes)
      : task_(task), sizes_(sizes), tables_(TableIndexes(task.demands, task.budget / kMargin, task.settings, sizes)) {
    for (const Demand& demand : task.demands) {
      costs_.emplace_back(demand, sizes);
      total_weight_ += demand.weight;
      queries_ += demand.queries;
    }
    std::vector<Demand> aggregates;
    std::ranges::remove_copy_if(task.demands, std::back_inserter(aggregates), &Demand::needs_rows);
    all_ = UnionOf(aggregates);
    shapes_ = CandidateIndexes(aggregates, sizes);
    for (const std::vector<StateId>& states : {all_.states, WithoutSketches(all_.states, sizes.schema())}) {
      catch_alls_.push_back(shapes_.emplace_back(WidestOf(aggregates, sizes), states));
    }
    for (const model::IndexShape& shape : SharedIndexes(aggregates, task.budget, sizes)) {
      catch_alls_.push_back(shapes_.emplace_back(shape));
    }
  }

  /// A sample may miss most of the rare cells, so what is chosen is counted, and chosen again if it was far off.
  Indexes Select() && {
    constexpr int kMostCounts = 2;
    constexpr double kTolerance = 1.1;
    Indexes chosen;
    for (int counts = 0;; ++counts) {
      SizeCandidates(counts == kMostCounts);
      chosen = BestOfStarts();
      std::set<std::vector<DimensionId>> uncounted;
      for (const SizedIndex& index : chosen) {
        if (index.is_new() && !sizes_.IsCounted(index.shape.dimensions)) {
          uncounted.insert(index.shape.dimensions);
        }
      }
      if (uncounted.empty() || counts == kMostCounts) {
        break;
      }
      sizes_.CountRows(std::vector(uncounted.begin(), uncounted.end()));
      const double before = TotalCharge(chosen);
      for (SizedIndex& index : chosen) {
        index = index.is_new() ? Sized(index.shape, index.layout, sizes_, index.is_table) : index;
      }
      if (TotalCharge(chosen) <= before * kTolerance) {
        break;
      }
    }
    Finish(chosen);
    return chosen;
  }

 private:
  struct Candidate {
    SizedIndex index;
    std::vector<uint32_t> demands;  // That it answers.
  };

  void SizeCandidates(bool only_counted) {
    candidates_.clear();
    const auto add = [this](SizedIndex index) {
      Candidate& added = candidates_.emplace_back(std::move(index));
      for (uint32_t number = 0; number < task_.demands.size(); ++number) {
        if (added.index.Answers(task_.demands[number])) {
          added.demands.push_back(number);
        }
      }
    };
    std::ranges::for_each(task_.existing, add);
    for (const model::IndexShape& shape : shapes_) {
      if ((!only_counted || sizes_.IsCounted(shape.dimensions)) && !Exists(shape)) {
        add(Sized(shape, {}, sizes_));
      }
    }
    for (SizedIndex& table : tables_) {
      add(table = Sized(table.shape, table.layout, sizes_, true));
    }
  }

  /// Whether the model has an index of these dimensions with these states or more.
  [[nodiscard]] bool Exists(const model::IndexShape& shape) const {
    return std::ranges::any_of(task_.existing, [&shape](const SizedIndex& index) {
      return index.shape.dimensions == shape.dimensions && index.shape.Covers(shape);
    });
  }

  /// Reading the source counts for more than its time, as that grows with the data and slows other queries.
  [[nodiscard]] std::vector<double> Times(const Indexes& indexes) const {
    constexpr double kSourcePenalty = 5;
    std::vector<double> times(costs_.size());
    for (size_t number = 0; number < times.size(); ++number) {
      const SizedIndex* route = RouteOf(task_.demands[number], indexes);
      times[number] =
          route != nullptr ? costs_[number].OnUnsorted(*route, sizes_) : kSourcePenalty * costs_[number].OnSource();
    }
    return times;
  }

  [[nodiscard]] double TotalTime(const Indexes& indexes) const {
    const std::vector<double> times = Times(indexes);
    double total = 0;
    for (size_t number = 0; number < times.size(); ++number) {
      total += times[number] * task_.demands[number].weight;
    }
    return total;
  }

  /// Nothing unless enough queries would notice.
  [[nodiscard]] double Benefit(const Candidate& candidate, const std::vector<double>& times) const {
    constexpr double kLeastGain = 1.25;
    constexpr double kLeastShareOfQueries = 0.001;
    double saved = 0;
    double helped = 0;
    for (const uint32_t number : candidate.demands) {
      if (const double time = costs_[number].OnUnsorted(candidate.index, sizes_); time * kLeastGain < times[number]) {
        saved += (times[number] - time) * task_.demands[number].weight;
        helped += task_.demands[number].weight;
      }
    }
    return helped >= std::max(0.99, total_weight_ * kLeastShareOfQueries) ? saved : 0;
  }

  void AddGreedily(Indexes& chosen) const {
    // Each index also takes time to build, and one of the places. This favours one wide index over several narrow ones.
    const double overhead = std::min(task_.budget, sizes_.fact_rows() * 30) / (4.0 * task_.most_new);
    std::vector<double> times = Times(chosen);
    double room = task_.budget - TotalCharge(chosen);
    ptrdiff_t places = static_cast<ptrdiff_t>(task_.most_new) - std::ranges::count_if(chosen, &SizedIndex::is_new);
    while (true) {
      const Candidate* best = nullptr;
      double best_worth = 0;
      for (const Candidate& candidate : candidates_) {
        const double charge = ChargeOf(candidate.index);
        const bool fits = charge <= room && (places > 0 || !candidate.index.is_new());
        const double worth =
            fits ? Benefit(candidate, times) / (charge + (candidate.index.is_new() ? overhead : 0)) : 0;
        if (worth > best_worth) {
          best = &candidate;
          best_worth = worth;
        }
      }
      if (best == nullptr) {
        return;
      }
      for (const uint32_t number : best->demands) {
        times[number] = std::min(times[number], costs_[number].OnUnsorted(best->index, sizes_));
      }
      room -= ChargeOf(chosen.emplace_back(best->index));
      places -= best->index.is_new() ? 1 : 0;
    }
  }

  [[nodiscard]] std::vector<bool> FindUsed(const Indexes& indexes) const {
    std::vector<bool> used(indexes.size());
    for (const Demand& demand : task_.demands) {
      if (const SizedIndex* route = RouteOf(demand, indexes)) {
        used[route - indexes.data()] = true;
      }
    }
    return used;
  }

  /// A large index keeps only the columns that its demands read.
  void Trim(SizedIndex& index, std::span<const Demand* const> demands) const {
    if (!index.is_new() || index.is_table || index.rows <= kLargeRows || demands.empty()) {
      return;
    }
    model::IndexShape read;
    for (const Demand* demand : demands) {
      read.states = United(read.states, demand->shape.states);
      for (const DimensionId id : demand->shape.dimensions) {
        read.dimensions = United(read.dimensions, {*demand->Giver(id, index.shape.dimensions)});
      }
    }
    if (SizedIndex trimmed = Sized(std::move(read), {}, sizes_);
        trimmed.bytes < index.bytes && trimmed.rows <= index.rows * 1.1) {
      index = std::move(trimmed);
    }
  }

  /// Makes one of the new indexes that have the same dimensions, and drops those that later ones left idle.
  void Tidy(Indexes& chosen) const {
    Indexes merged;
    for (const SizedIndex& index : chosen) {
      const auto same = std::ranges::find_if(merged, [&index](const SizedIndex& other) {
        return IsNewAggregate(index) && IsNewAggregate(other) && other.shape.dimensions == index.shape.dimensions;
      });
      if (same == merged.end()) {
        merged.push_back(index);
      } else {
        *same = Sized(United(same->shape, index.shape), {}, sizes_);
      }
    }
    for (SizedIndex& index : merged) {
      Trim(index, DemandsOf(index, merged, task_.demands));
    }
    for (const SizedIndex& wide : chosen) {  // It has the same rows, so a narrower one saves nothing.
      std::erase_if(merged, [&wide](const SizedIndex& other) {
        return wide.is_table && other.is_table && other.is_new() && wide.shape.Covers(other.shape) &&
               !other.shape.Covers(wide.shape);
      });
    }
    const std::vector<bool> used = FindUsed(merged);
    chosen.clear();
    for (size_t position = 0; position < merged.size(); ++position) {
      if (used[position] || !merged[position].is_new()) {
        chosen.push_back(std::move(merged[position]));
      }
    }
  }

  /// An index that the user declared goes only if a built one that stays answers all that it does.
  [[nodiscard]] Indexes WithoutUnused() const {
    constexpr uint64_t kLeastQueries = 20;
    const Indexes& existing = task_.existing;
    if (!task_.may_remove || queries_ < kLeastQueries) {
      return existing;
    }
    std::vector<bool> stays = FindUsed(existing);
    for (size_t position = 0; position < existing.size(); ++position) {
      stays[position] = stays[position] || IsDeclaredTable(existing[position]);
    }
    Indexes kept;
    for (size_t position = 0; position < existing.size(); ++position) {
      const SizedIndex& index = existing[position];
      const auto stands_in = [&](const SizedIndex& other) {
        return &other != &index && other.is_built && !other.is_table && other.shape.Covers(index.shape) &&
               (!other.is_recommended || stays[&other - existing.data()]);
      };
      if (stays[position] || (!index.is_recommended && std::ranges::none_of(existing, stands_in))) {
        kept.push_back(index);
      }
    }
    return kept;
  }

  /// Greed alone may fill the budget with small indexes, and leave no room for the wide one that answers all the rest.
  /// So it also starts from that, beside the existing indexes or in place of those that it covers.
  [[nodiscard]] Indexes BestOfStarts() const {
    constexpr double kForAWideIndex = 1.05;  // How much better a start has to be than the plainest.
    constexpr double kForReplacing = 1.5;
    Indexes best = WithoutUnused();
    if (task_.may_remove && TotalCharge(best) > task_.budget) {
      std::erase_if(best, std::not_fn(IsDeclaredTable));
    }
    const Indexes kept = best;
    double best_time = std::numeric_limits<double>::infinity();
    const auto weigh = [&](Indexes start, double handicap) {
      if (TotalCharge(start) > task_.budget) {
        return;
      }
      for (int pass = 0; pass < 2; ++pass) {
        AddGreedily(start);
        Tidy(start);
      }
      if (const double time = TotalTime(start) * handicap; time < best_time) {
        best = std::move(start);
        best_time = time;
      }
    };
    weigh(kept, 1);
    for (const model::IndexShape& shape : catch_alls_) {
      if (std::ranges::any_of(kept, [&shape](const SizedIndex& index) { return index.shape.Covers(shape); })) {
        continue;
      }
      Indexes start = kept;
      start.push_back(Sized(shape, {}, sizes_));
      weigh(start, kForAWideIndex);
      const auto is_replaced = [&shape](const SizedIndex& index) {
        return !index.is_new() && !index.is_table && (index.is_recommended || shape.Covers(index.shape));
      };
      if (task_.may_remove && std::erase_if(start, is_replaced) != 0) {
        weigh(start, kForReplacing);
      }
    }
    for (const SizedIndex& table : tables_) {
      Indexes start = kept;
      start.push_back(table);
      weigh(start, kForAWideIndex);
    }
    Indexes declared = kept;  // Earlier advice may hold the budget for queries that have since become rare.
    if (task_.may_remove &&
        std::erase_if(declared, [](const SizedIndex& index) { return index.is_recommended; }) != 0) {
      weigh(declared, kForReplacing);
    }
    return best;
  }

  /// Gives small indexes every plain state and large ones a layout, and makes sure of the budget.
  void Finish(Indexes& chosen) const {
    constexpr double kSmallShareOfBudget = 0.002;
    constexpr double kLeastLayoutGain = 1.15;
    while (TotalCharge(chosen) > task_.budget && std::ranges::any_of(chosen, &SizedIndex::is_new)) {
      chosen.erase(std::ranges::find_if(chosen.rbegin(), chosen.rend(), &SizedIndex::is_new).base() - 1);
    }
    const auto replace = [&](SizedIndex& index, SizedIndex other, double most_growth) {
      const double growth = ChargeOf(other) - ChargeOf(index);
      if (growth <= std::min(most_growth, task_.budget - TotalCharge(chosen))) {
        index = std::move(other);
      }
    };
    const std::vector<StateId> plain = WithoutSketches(all_.states, sizes_.schema());
    for (SizedIndex& index : chosen) {
      if (IsNewAggregate(index)) {
        replace(index, Sized(United(index.shape, {.states = plain}), {}, sizes_),
                std::min(task_.budget * kSmallShareOfBudget, sizes_.fact_rows() / 10 + 10'000));
      }
    }
    Tidy(chosen);
    for (SizedIndex& index : chosen) {
      const std::optional<model::IndexLayout> layout =
          IsNewAggregate(index)
              ? BetterLayout(index, DemandsOf(index, chosen, task_.demands), kLeastLayoutGain, task_.settings, sizes_)
              : std::nullopt;
      if (layout) {
        replace(index, Sized(index.shape, *layout, sizes_), task_.budget);
      }
      // A build sees only the first rows, in which a key that the table is sorted by has few values.
      if (const size_t next = index.layout.sort_by.size();
          IsNewAggregate(index) && next + 1 < index.order.size() &&
          sizes_.Cardinality(index.order[next]) > cube::Dictionary::kMaxSmallSize) {
        index.layout.sort_by.push_back(index.order[next]);
      }
    }
    std::ranges::stable_partition(chosen, std::not_fn(&SizedIndex::is_new));
  }

  const SelectionTask& task_;
  statistics::SizeModel& sizes_;
  Indexes tables_;
  model::IndexShape all_;  // Of the demands that aggregate indexes can serve.
  std::vector<model::IndexShape> shapes_;
  std::vector<model::IndexShape> catch_alls_;
  std::vector<QueryCost> costs_;  // By demand.
  double total_weight_ = 0;
  uint64_t queries_ = 0;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<SizedIndex> SelectIndexes(const SelectionTask& task, statistics::SizeModel& sizes) {
  return task.demands.empty() ? task.existing : Selector(task, sizes).Select();
}

std::vector<const Demand*> DemandsOf(const SizedIndex& index, std::span<const SizedIndex> indexes,
                                     std::span<const Demand> demands) {
  std::vector<const Demand*> routed;
  for (const Demand& demand : demands) {
    if (index.Answers(demand) && RouteOf(demand, indexes) == &index) {
      routed.push_back(&demand);
    }
  }
  return routed;
}

double ChargeOf(const SizedIndex& index) {
  return index.is_built ? index.bytes : index.bytes * kMargin;
}

}  // namespace kyanite::advisor
