#include "engine/jobs/compaction.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/jobs/maintenance.h"

namespace kyanite::engine {
namespace {

using Segments = std::vector<catalog::SegmentPointer>;

bool IsComplete(ModelDraft& draft, const catalog::Segment& segment) {
  return draft.gaps().Missing(segment).empty();
}

bool IsSettled(model::DayRange range, std::optional<model::Day> origin) {
  return origin && cubing::IsSettled(range, *origin);
}

/// Merges as many of the top levels as are not much smaller than what lies under them. A range that gets no more rows
/// as a rule is left with fewer.
void MergeLevels(ModelDraft& draft, const Segments& stack, bool is_settled) {
  constexpr uint64_t kSettledShare = 4;
  uint64_t cells = stack.back()->CountCells();
  size_t first = stack.size() - 1;
  for (; first > 0 && IsComplete(draft, *stack[first]) && IsComplete(draft, *stack[first - 1]) &&
         stack[first - 1]->lookups->Agree(*stack.back()->lookups) &&
         IsWorthMerging(stack[first - 1]->CountCells(), is_settled ? cells * kSettledShare : cells);
       --first) {
    cells += stack[first - 1]->CountCells();
  }
  if (first + 1 == stack.size()) {
    return;
  }
  catalog::Segment merged = draft.builder().packs().Merge(std::span(stack).subspan(first), stack.front()->range);
  merged.level = stack[first]->level;
  draft.Remove(merged.range);
  std::ranges::for_each(std::span(stack).first(first),
                        [&draft](const catalog::SegmentPointer& level) { draft.Put(*level); });
  draft.Put(std::move(merged));
  draft.Publish();
}

double CellsOfAllIndexes(const catalog::Segment& segment) {
  uint64_t cells = 0;
  for (const catalog::StoredIndex& index : segment.manifest().indexes) {
    cells += index.RowsOf(segment.part);
  }
  return static_cast<double>(cells);
}

/// Only merging shows what it saves, so each year is tried once.
void FoldYear(ModelDraft& draft, model::DayRange year, const Segments& segments) {
  const model::CalendarUnit every = draft.model().schema.star.partition->every;
  const auto may_join = [&](const catalog::SegmentPointer& one) {
    return !one->frozen && draft.IsCurrent(one->lookups) &&
           (one->is_folded() || one->range == model::PeriodOf(one->range.first, every));
  };
  double apart = 0;
  std::ranges::for_each(segments, [&apart](const catalog::SegmentPointer& one) { apart += CellsOfAllIndexes(*one); });
  const model::DayRange range{segments.front()->range.first, segments.back()->range.end};
  if (range == segments.front()->range || !cubing::FoldingPays(apart, 0) || !std::ranges::all_of(segments, may_join)) {
    return;
  }
  std::vector<size_t> positions(segments.size());
  std::iota(positions.begin(), positions.end(),
            std::ranges::find(draft.segments(), segments.front()) - draft.segments().begin());
  if (FindMergeObstacle(draft, draft.MakeBacklog(), positions, range)) {
    return;
  }
  catalog::Segment folded = draft.builder().packs().Merge(segments, range);
  folded.level = 0;
  for (const catalog::SegmentPointer& segment : segments) {
    if (!segment->is_folded()) {
      folded.folded_periods[segment->range.first] += segment->fact_rows;
    }
  }
  // A year that is folded in part has shown that it pays.
  if (std::ranges::any_of(segments, &catalog::Segment::is_folded) ||
      cubing::FoldingPays(apart, CellsOfAllIndexes(folded))) {
    draft.Put(std::move(folded));
    draft.Note(fmt::format("Folded the segments of {}.", range.Label()));
  } else {
    draft.EditLedger().unfolded_years.insert(year.first);
  }
  draft.Publish();
}

struct SmallPack {
  Segments segments;
  uint64_t cells = 0;
};

void Repack(ModelDraft& draft, Segments segments) {
  std::ranges::sort(segments, {},
                    [](const catalog::SegmentPointer& one) { return std::pair(one->range.first, one->level); });
  for (catalog::Segment& segment : draft.builder().packs().Repack(segments)) {
    draft.Put(std::move(segment));
  }
  draft.Publish();
}

/// Leaves a year with at most `most` packs that could take more, and with none that is mostly of replaced segments.
void PackYear(ModelDraft& draft, const Segments& year, size_t most) {
  const cubing::PackLimits limits(draft.model());
  std::vector<SmallPack> packs;
  for (Segments& segments : catalog::ByPack(year)) {
    if (!IsComplete(draft, *segments.front())) {
      continue;
    }
    uint64_t cells = 0;
    bool is_small = true;
    for (const catalog::SegmentPointer& segment : segments) {
      const uint64_t own = segment->CountCells();
      cells += std::max<uint64_t>(own, 1);
      is_small = is_small && own < limits.part;
    }
    if (2 * segments.size() <= segments.front()->manifest().parts) {
      Repack(draft, std::move(segments));
    } else if (is_small && 2 * cells <= limits.pack) {
      packs.push_back({std::move(segments), cells});
    }
  }
  std::ranges::sort(packs, std::greater(), &SmallPack::cells);
  while (packs.size() > most) {
    SmallPack merged;
    for (; !packs.empty() && merged.cells + packs.back().cells <= limits.pack &&
           (packs.size() >= most || packs.back().cells <= 2 * merged.cells);
         packs.pop_back()) {
      merged.cells += packs.back().cells;
      std::ranges::move(packs.back().segments, std::back_inserter(merged.segments));
    }
    Repack(draft, std::move(merged.segments));
  }
}

std::map<model::Day, Segments> ByYear(const Segments& segments) {
  std::map<model::Day, Segments> years;
  std::optional<model::DayRange> year;
  for (const catalog::SegmentPointer& segment : segments) {
    if (year = year && year->Holds(segment->range) ? year : cubing::YearOf(segment->range); year) {
      years[year->first].push_back(segment);
    }
  }
  return years;
}

}  // namespace

bool IsWorthMerging(uint64_t stored_cells, uint64_t new_cells) {
  constexpr uint64_t kFewCells = 32'768;
  return stored_cells <= std::max(kFewCells, 2 * new_cells);
}

void Compact(ModelDraft& draft) {
  constexpr size_t kMostOpenPacks = 8;
  constexpr size_t kMostSettledPacks = 2;
  const std::optional<model::Day> origin = draft.origin();
  const Segments before = draft.segments();
  for (const std::span<const catalog::SegmentPointer> stack : catalog::ByRange(before)) {
    if (stack.size() > 1) {
      MergeLevels(draft, {stack.begin(), stack.end()}, IsSettled(stack.front()->range, origin));
    }
  }
  const bool may_fold = cubing::MayFold(draft.stored().definition) && !draft.builder().is_remote();
  for (const auto& [first, segments] : ByYear(may_fold ? draft.segments() : Segments())) {
    if (const model::DayRange year = model::PeriodOf(first, model::CalendarUnit::kYear);
        IsSettled(year, origin) && !draft.ledger().unfolded_years.contains(first)) {
      FoldYear(draft, year, segments);
    }
  }
  for (const auto& [first, segments] : ByYear(draft.segments())) {
    PackYear(
        draft, segments,
        IsSettled(model::PeriodOf(first, model::CalendarUnit::kYear), origin) ? kMostSettledPacks : kMostOpenPacks);
  }
}

}  // namespace kyanite::engine
