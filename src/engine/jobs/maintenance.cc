#include "engine/jobs/maintenance.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "engine/project_models.h"

namespace kyanite::engine {
namespace {

/// Segments that share their dictionaries and lack the same indexes take one pass over the source.
void AddFromSource(ModelDraft& draft, std::span<const catalog::SegmentPointer> segments,
                   const cubing::SegmentBuilder::Receiver& receive) {
  // A pass fills one level of each range.
  using Pass = std::tuple<uint32_t, cubing::IndexList, std::vector<std::string>>;
  std::map<Pass, std::vector<catalog::SegmentPointer>> passes;
  for (const catalog::SegmentPointer& segment : segments) {
    std::vector<std::string> dictionaries(segment->manifest().dictionaries.size());
    std::ranges::transform(segment->manifest().dictionaries, dictionaries.begin(), &catalog::DataFile::path);
    const bool is_rebuilt = draft.builder().is_remote();  // All such segments take one pass.
    passes[is_rebuilt ? Pass(segment->level, {}, {})
                      : Pass(segment->level, draft.gaps().Missing(*segment), std::move(dictionaries))]
        .push_back(segment);
  }
  for (const auto& [key, lacking] : passes) {
    draft.report().files_read +=
        draft.builder().AddFromSource(lacking, std::get<cubing::IndexList>(key), [&](cubing::Segments built) {
          std::ignore = draft.EditLedger();  // Its global dictionaries may have grown.
          receive(std::move(built));
        });
  }
}

/// Those in the job's range, or without any index, that lack some of the model's and are not stale.
std::vector<catalog::SegmentPointer> FindIncomplete(ModelDraft& draft) {
  std::vector<catalog::SegmentPointer> incomplete;
  std::optional<source::Backlog> backlog;
  for (size_t number = 0; number < draft.segments().size(); ++number) {
    const catalog::SegmentPointer& segment = draft.segments()[number];
    if (!draft.gaps().Missing(*segment).empty() &&
        (segment->range.Overlaps(draft.request().range) || segment->manifest().indexes.empty()) &&
        !(backlog ? *backlog : backlog.emplace(draft.MakeBacklog())).by_segment()[number].stale) {
      incomplete.push_back(segment);
    }
  }
  return incomplete;
}

/// The positions of the segments that lie wholly in the range.
std::vector<size_t> SegmentsWithin(const ModelDraft& draft, model::DayRange range) {
  std::vector<size_t> positions;
  for (size_t number = 0; number < draft.segments().size(); ++number) {
    if (const model::DayRange own = draft.segments()[number]->range; own.is_dated() && range.Holds(own)) {
      positions.push_back(number);
    }
  }
  return positions;
}

size_t CountRanges(const ModelDraft& draft, std::span<const size_t> positions) {
  return positions.empty()
             ? 0
             : catalog::ByRange(std::span(draft.segments()).subspan(positions.front(), positions.size())).size();
}

/// Those that were joined to the same versions of the lookups, which makes each group one level. That of today's is
/// last.
std::vector<std::vector<catalog::SegmentPointer>> GroupByLookups(const ModelDraft& draft,
                                                                 std::span<const catalog::SegmentPointer> segments) {
  std::map<std::string, std::vector<catalog::SegmentPointer>, std::greater<>> by_snapshots;
  for (const catalog::SegmentPointer& segment : segments) {
    std::string old;
    for (const catalog::LookupVersion& lookup : segment->lookups->versions) {
      const catalog::StoredSnapshot* snapshot = segment->lookups->FindSnapshot(lookup.table);
      old += lookup.files == draft.TableNamed(lookup.table).files
                 ? ""
                 : lookup.table + (snapshot != nullptr ? snapshot->path : "");
    }
    by_snapshots[old].push_back(segment);
  }
  std::vector<std::vector<catalog::SegmentPointer>> groups;
  std::ranges::move(std::views::values(by_snapshots), std::back_inserter(groups));
  return groups;
}

/// Returns why it did not.
std::optional<std::string> TryMerging(ModelDraft& draft, model::DayRange within) {
  const std::vector<size_t> positions = SegmentsWithin(draft, within);
  if (CountRanges(draft, positions) < 2 && (positions.empty() || !draft.segments()[positions.front()]->is_folded())) {
    return "fewer than two lie wholly in the range";
  }
  const std::vector<catalog::SegmentPointer> segments(draft.segments().begin() + positions.front(),
                                                      draft.segments().begin() + positions.back() + 1);
  const model::DayRange range{segments.front()->range.first, segments.back()->range.end};
  std::optional<std::string> obstacle = FindMergeObstacle(draft, draft.MakeBacklog(), positions, range);
  if (!obstacle) {
    std::vector<catalog::Segment> stack;
    for (const std::vector<catalog::SegmentPointer>& group : GroupByLookups(draft, segments)) {
      stack.push_back(draft.builder().packs().Merge(group, range));
      stack.back().folded_periods.clear();
      stack.back().level = stack.size() - 1;
    }
    for (catalog::Segment& level : stack) {
      &level == &stack.back() ? draft.PutBuilt({std::move(level)}) : draft.Put(std::move(level));
    }
    draft.Note(fmt::format("Merged {} segments into {}.", catalog::ByRange(segments).size(), range.Label()));
  }
  return obstacle;
}

}  // namespace

void CompleteSegments(ModelDraft& draft) {
  for (const std::vector<catalog::SegmentPointer>& segments : catalog::ByPack(FindIncomplete(draft))) {
    cubing::IndexList covered = draft.gaps().Missing(*segments.front());
    std::erase_if(covered, [&segments](const model::Index* index) {
      return cubing::SmallestCover(segments.front()->manifest(), index->shape) == nullptr;
    });
    if (!covered.empty()) {
      draft.PutBuilt(draft.builder().packs().AddFromParents(segments, covered));
    }
  }
  std::vector<catalog::SegmentPointer> readable = FindIncomplete(draft);
  std::vector<catalog::SegmentPointer> others;
  std::erase_if(readable, [&](const catalog::SegmentPointer& segment) {
    return !draft.CanReadAgain(*segment) && others.emplace_back(segment);
  });
  if (!others.empty()) {
    draft.Warn(
        fmt::format("The segment {}{} lacks {} of the model's indexes, and keeps rows or lookup values that the source "
                    "no longer has. Those indexes cannot answer for its range.",
                    others.front()->range.Label(),
                    others.size() == 1 ? "" : fmt::format(", like {} more,", FormatCount(others.size() - 1)),
                    draft.gaps().Missing(*others.front()).size()));
  }
  AddFromSource(draft, readable, [&draft](cubing::Segments built) { draft.PutBuilt(std::move(built)); });
}

void FillEmptied(ModelDraft& draft) {
  std::vector<catalog::SegmentPointer> emptied = draft.segments();
  std::erase_if(emptied, [&draft](const catalog::SegmentPointer& segment) {
    return !segment->manifest().indexes.empty() || !draft.CanReadAgain(*segment);
  });
  AddFromSource(draft, emptied, [&draft](cubing::Segments built) {
    for (catalog::Segment& segment : built) {
      draft.report().built.push_back(segment.range.Label());
      draft.Put(std::move(segment));
    }
  });
}

// A merged segment says that it has all the rows of its files in its range, so none may be lacking.
std::optional<std::string> FindMergeObstacle(ModelDraft& draft, const source::Backlog& backlog,
                                             std::span<const size_t> positions, model::DayRange range) {
  for (const size_t number : positions) {
    const catalog::Segment& segment = *draft.segments()[number];
    const source::SegmentFreshness& freshness = backlog.by_segment()[number];
    if (freshness.stale || freshness.behind || !draft.gaps().AreCovered(segment)) {
      return fmt::format("{} is not up to date: {}", segment.range.Label(),
                         freshness.stale.value_or(freshness.behind.value_or("it lacks indexes")));
    }
    if (segment.frozen != draft.segments()[positions.front()]->frozen) {
      return "only some of them are frozen";
    }
  }
  for (const source::PendingFile& file : backlog.pending()) {
    if (!backlog.trusts_ledger()) {
      return "a lookup that the model's filter reads has changed";
    }
    for (const model::Day period : file.periods.value_or(std::vector<model::Day>())) {
      if (range.Contains(period)) {
        return backlog.Cause(file, period);
      }
    }
  }
  return std::nullopt;
}

void MergeRange(ModelDraft& draft, model::DayRange range) {
  if (const std::vector<size_t> within = SegmentsWithin(draft, range);
      draft.is_resumed() && CountRanges(draft, within) == 1 && !draft.segments()[within.front()]->is_folded()) {
    return;  // It died after it had published.
  }
  if (const std::optional<std::string> obstacle = TryMerging(draft, range)) {
    throw UserError(ErrorCode::kConflict,
                    "Cannot merge these segments of model '{}': {}. `kyanite segments` lists them.", draft.model().name,
                    *obstacle);
  }
}

void DropExpired(ModelDraft& draft) {
  if (draft.model().settings.retention_days == 0) {
    return;
  }
  const std::optional<model::Day> origin = draft.origin();
  for (const catalog::SegmentPointer& segment : std::vector(draft.segments())) {
    if (!segment->frozen && source::IsOlderThan(segment->range, draft.model().settings.retention_days, origin)) {
      draft.Remove(segment->range);
      draft.Note(fmt::format("Dropped the segment {}, which is past its retention.", segment->range.Label()));
    }
  }
}

void AgeSegments(ModelDraft& draft) {
  const model::ModelSettings& settings = draft.model().settings;
  const std::optional<model::Day> origin = draft.origin();
  if (!origin) {
    return;
  }
  for (const model::CalendarUnit unit : std::views::reverse(settings.auto_merge)) {
    std::set<model::Day> periods;
    for (const catalog::SegmentPointer& segment : draft.segments()) {
      periods.insert(model::PeriodOf(segment->range.first, unit).first);
    }
    for (const model::Day first : periods) {
      if (const model::DayRange period = model::PeriodOf(first, unit);
          period.end <= *origin - static_cast<model::Day>(settings.volatile_days)) {
        std::ignore = TryMerging(draft, period);
      }
    }
  }
  if (settings.freeze_after_days == 0) {
    return;
  }
  const source::Backlog backlog = draft.MakeBacklog();
  for (size_t number = 0; number < draft.segments().size(); ++number) {
    const catalog::Segment& segment = *draft.segments()[number];
    const source::SegmentFreshness& freshness = backlog.by_segment()[*backlog.SegmentAt(segment.range.first)];
    if (!segment.frozen && !freshness.stale && !freshness.behind && draft.gaps().AreCovered(segment) &&
        source::IsOlderThan(segment.range, settings.freeze_after_days, origin)) {
      draft.Note(fmt::format("Froze the segment {}.", segment.range.Label()));
      catalog::Segment frozen = segment;
      frozen.frozen = true;
      frozen.folded_periods.clear();
      draft.Put(std::move(frozen));
    }
  }
}

}  // namespace kyanite::engine
