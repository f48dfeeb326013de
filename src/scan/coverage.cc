#include "scan/coverage.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace kyanite::scan {
namespace {

bool IsAskedFor(model::DayRange range, const std::optional<std::vector<model::Day>>& periods) {
  if (!periods) {
    return true;
  }
  const auto next = std::ranges::lower_bound(*periods, range.first);
  return next != periods->end() && *next < range.end;
}

}  // namespace

OpenModel::OpenModel(catalog::ProjectModel model, const storage::DataFolder& folder, storage::BlockCache& cache,
                     const std::shared_ptr<const void>& pins)
    : ProjectModel(std::move(model)) {
  std::map<std::pair<const catalog::Pack*, const catalog::Lookups*>, uint32_t> numbers;
  for (const catalog::SegmentPointer& segment : segments) {
    const auto [entry, is_new] = numbers.try_emplace({segment->pack.get(), segment->lookups.get()}, readers.size());
    if (is_new) {
      readers.push_back(std::make_shared<storage::SegmentReader>(segment, folder, cache, pins));
      segment_counts.push_back(0);
    }
    ++segment_counts[reader_numbers.emplace_back(entry->second)];
  }
}

uint64_t OpenModel::CountFiles(const std::string& index) const {
  uint64_t total = 0;
  for (size_t number = 0; number < readers.size(); ++number) {
    const std::map<std::string, uint32_t>& counts = readers[number]->segment().pack->summary().file_counts;
    const auto own = counts.find(index);
    total += uint64_t{segment_counts[number]} * (own == counts.end() ? 1 : own->second);
  }
  return total;
}

ModelFreshness::ModelFreshness(const OpenModel& model, const catalog::ProjectModel& followed,
                               const source::FileLister& files, const source::Backlog::Verdicts& verdicts)
    : backlog(followed, followed.segments.front()->schema().star, files, verdicts),
      origin(backlog.pending().empty() ? std::nullopt
                                       : source::AgeOrigin(model.definition, *model.ledger, model.segments)) {
  std::set<const catalog::Lookups*> seen;
  for (size_t number = 0; number < model.segments.size(); ++number) {
    const catalog::Segment& segment = *model.segments[number];
    if (!seen.insert(segment.lookups.get()).second) {
      continue;
    }
    for (const catalog::StoredSnapshot& snapshot : segment.lookups->snapshots) {
      const auto known =
          std::ranges::find(snapshots, snapshot.table, [](const auto& one) { return one.stored->table; });
      if (known != snapshots.end() && !known->change) {
        continue;
      }
      ServedSnapshot own{model.readers[model.reader_numbers[number]], &snapshot,
                         followed.segments[number]->lookups->VersionOf(snapshot.table).ChangeTo(files(snapshot.table)),
                         segment.built_at};
      if (known == snapshots.end()) {
        snapshots.push_back(std::move(own));
      } else if (!own.change || own.built_at >= known->built_at) {
        *known = std::move(own);
      }
    }
  }
}

uint64_t CoveredPack::RowsOf(const catalog::StoredIndex& index) const {
  if (parts.size() == reader->segment().manifest().parts) {
    return index.rows;
  }
  uint64_t rows = 0;
  std::ranges::for_each(parts, [&](uint32_t part) { rows += index.RowsOf(part); });
  return rows;
}

Coverage::Coverage(const OpenModel& model, const ModelFreshness& own,
                   const std::optional<std::vector<model::Day>>& periods, std::span<const route::JoinUse> joins)
    : freshness(own),
      example(model.readers.back()),
      schema(example->segment().schema()),
      unmatched_rows(schema.star.joins.size()),
      magnitudes(schema.states.size()) {
  AddSegments(model, periods, joins);
  FindPending(model.definition, periods);
}

void Coverage::AddSegments(const OpenModel& model, const std::optional<std::vector<model::Day>>& periods,
                           std::span<const route::JoinUse> joins) {
  const bool answers_as_built = model.definition.on_stale == model::OnStale::kCube;
  std::vector<size_t> places(model.readers.size(), SIZE_MAX);  // In `packs`.
  const std::string* oldest = nullptr;
  size_t number = 0;
  size_t end = model.segments.size();
  if (periods) {
    const auto position = [&model](auto is_before) {
      return std::ranges::partition_point(model.segments,
                                          [&](const catalog::SegmentPointer& one) { return is_before(*one); }) -
             model.segments.begin();
    };
    number = periods->empty()
                 ? end
                 : position([&](const catalog::Segment& one) { return one.range.end <= periods->front(); });
    end = periods->empty() ? end
                           : position([&](const catalog::Segment& one) { return one.range.first <= periods->back(); });
  }
  for (; number < end; ++number) {
    const catalog::Segment& segment = *model.segments[number];
    const source::SegmentFreshness& own = freshness.backlog.by_segment()[number];
    if (!IsAskedFor(segment.range, periods) || (own.stale && !answers_as_built)) {
      continue;
    }
    size_t& place = places[model.reader_numbers[number]];
    if (place == SIZE_MAX) {
      place = packs.size();
      AddPack(model.readers[model.reader_numbers[number]]);
    }
    packs[place].parts.push_back(segment.part);
    AddRowsOf(segment);
    oldest = oldest == nullptr || segment.built_at < *oldest ? &segment.built_at : oldest;
    if (own.stale || !own.kept.empty() || !freshness.conflicts.empty()) {
      NoteOldValues(model.definition, segment, own, joins);
    }
  }
  built_at = oldest != nullptr ? *oldest : example->segment().built_at;
  for (CoveredPack& pack : packs) {
    if (!std::ranges::is_sorted(pack.parts)) {
      std::ranges::sort(pack.parts);
    }
  }
}

void Coverage::NoteOldValues(const model::ModelDefinition& model, const catalog::Segment& segment,
                             const source::SegmentFreshness& own, std::span<const route::JoinUse> joins) {
  const bool answers_as_built = model.on_stale == model::OnStale::kCube;
  Note(own.stale);
  if (const auto conflict = freshness.conflicts.find(segment.range.first);
      conflict != freshness.conflicts.end() && !answers_as_built) {
    obstacle = conflict->second;
  }
  for (size_t join = 0; join < std::min(joins.size(), own.kept.size()); ++join) {
    const std::optional<std::string>& kept = joins[join] != route::JoinUse::kOmitted ? own.kept[join] : std::nullopt;
    Note(kept);
    if (kept && !answers_as_built && model.joins[join].on_change != model::OnChange::kKeep) {
      obstacle = fmt::format(
          "the frozen segment {} has a lookup's old values, as {}. `kyanite build` finds out whether its rows are "
          "touched; if they are, give the join `on_change: keep`, or `kyanite thaw` the segment",
          segment.range.Label(), *kept);
    }
  }
}

void Coverage::FindPending(const model::ModelDefinition& model, const std::optional<std::vector<model::Day>>& periods) {
  const source::Backlog& backlog = freshness.backlog;
  const bool answers_as_built = model.on_stale == model::OnStale::kCube;
  const auto is_read = [&](const source::PendingFile& file, std::optional<model::Day> period) {
    const bool has_expired =
        period && !backlog.SegmentAt(*period) &&
        source::IsOlderThan(backlog.RangeAt(*period), model.settings.retention_days, freshness.origin);
    std::optional<std::string>& cause = answers_as_built && !has_expired ? change : pending_cause;
    if (!cause) {
      is_lasting = is_lasting || has_expired;
      cause = has_expired ? fmt::format("the range {} is past its retention", backlog.RangeAt(*period).Label())
                          : backlog.Cause(file, period);
    }
    return !answers_as_built || has_expired;
  };
  for (source::PendingFile file : backlog.pending()) {
    if (file.periods) {
      std::erase_if(*file.periods, [&](model::Day period) {
        return !IsAskedFor({period, period + 1}, periods) || !is_read(file, period);
      });
    }
    if (file.periods ? !file.periods->empty() : is_read(file, std::nullopt)) {
      pending.push_back(std::move(file));
    }
  }
}

void Coverage::AddPack(const ReaderPointer& reader) {
  packs.push_back({reader});
  std::ranges::transform(magnitudes, reader->segment().manifest().extremes.magnitudes, magnitudes.begin(),
                         std::ranges::max);
}

void Coverage::AddRowsOf(const catalog::Segment& segment) {
  fact_rows += segment.fact_rows;
  std::ranges::transform(unmatched_rows, segment.unmatched_rows, unmatched_rows.begin(), std::plus());
}

void Coverage::AddPending(const ReaderPointer& reader) {
  AddPack(pending_rows = reader);
  packs.back().parts = {0};
  AddRowsOf(reader->segment());
}

std::vector<const catalog::Segment*> Coverage::SegmentsOrExample() const {
  std::vector<const catalog::Segment*> segments(std::max<size_t>(packs.size(), 1), &example->segment());
  std::ranges::transform(packs, segments.begin(), [](const CoveredPack& pack) { return &pack.reader->segment(); });
  return segments;
}

bool Coverage::CanDerive(const std::string& table, const model::TableColumn& column) const {
  return std::ranges::all_of(SegmentsOrExample(), [&](const catalog::Segment* segment) {
    const catalog::StoredSnapshot* snapshot = segment->lookups->FindSnapshot(table);
    return snapshot != nullptr && snapshot->Find(column) && !freshness.outdated_snapshots.contains(snapshot->path);
  });
}

std::variant<std::vector<const catalog::StoredIndex*>, const catalog::Segment*> Coverage::ChooseIndexes(
    const route::CubeRequest& request) const {
  std::vector<const catalog::StoredIndex*> indexes;
  size_t position = 0;
  for (const catalog::Segment* segment : SegmentsOrExample()) {
    // Packs mostly have the same indexes, and what is smallest in one is about that in the next.
    const std::vector<catalog::StoredIndex>& own = segment->manifest().indexes;
    const bool has_same = !indexes.empty() && position < own.size() && own[position].id == indexes.back()->id;
    const catalog::StoredIndex* index = has_same ? &own[position] : route::ChooseIndex(*segment, request);
    if (index == nullptr) {
      return segment;
    }
    position = index - own.data();
    indexes.push_back(index);
  }
  return indexes;
}

std::optional<double> Coverage::Magnitude(DimensionId dimension) const {
  double largest = 0;
  for (const auto& [reader, parts] : packs) {
    const cube::Dictionary& dictionary = reader->dictionary(dimension);
    if (reader->segment().manifest().dictionaries[Position(dimension)].path.empty()) {
      return std::nullopt;
    }
    if (dictionary.value_count() != 0) {
      Column ends = dictionary.Decode(std::array{0U, dictionary.value_count() - 1});
      ends.Widen();
      for (const Int128 end : ends.values<Int128>()) {
        largest = std::max(largest, std::abs(static_cast<double>(end)));
      }
    }
  }
  return largest;
}

int64_t Coverage::TimeStepOf(DimensionId dimension) const {
  int64_t micros = 1'000'000;
  for (const CoveredPack& pack : packs) {
    const catalog::TimeStep step = pack.reader->segment().manifest().extremes.time_steps[Position(dimension)];
    if (step != catalog::TimeStep::kSecond) {
      micros = std::min<int64_t>(micros, step == catalog::TimeStep::kMillisecond ? 1000 : 1);
    }
  }
  return micros;
}

bool Coverage::IsAlwaysZero(StateId state) const {
  const auto shows_it = [state](const catalog::StoredIndex& index) {
    return !index.is_table && std::ranges::binary_search(index.shape.states, state) &&
           std::ranges::find(index.stored_states, state) == index.stored_states.end();
  };
  return std::ranges::all_of(SegmentsOrExample(), [&](const catalog::Segment* segment) {
    return std::ranges::any_of(segment->manifest().indexes, shows_it);
  });
}

std::string DescribePending(const Coverage& cube) {
  const std::string& cause = *cube.pending_cause;
  return cube.is_lasting ? cause : fmt::format("it is stale, as {}; run `kyanite build`", cause);
}

}  // namespace kyanite::scan
