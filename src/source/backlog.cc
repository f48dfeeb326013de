#include "source/backlog.h"

#include <algorithm>
#include <unordered_map>

namespace kyanite::source {

Backlog::Backlog(const catalog::ProjectModel& model, const model::Star& star, const FileLister& files,
                 const Verdicts& verdicts)
    : segments_(model.segments), by_segment_(segments_.size()) {
  const std::span<const Piece> facts = files(star.fact.name);
  fact_files_.assign(facts.begin(), facts.end());
  if (star.partition) {
    every_ = star.partition->every;
  }
  trusts_ledger_ = std::ranges::all_of(model.ledger->lookups, [&files](const catalog::LookupVersion& lookup) {
    return std::ranges::equal(lookup.files, files(lookup.table));
  });
  for (size_t number = 0; number < segments_.size(); ++number) {
    JudgeFacts(*segments_[number], by_segment_[number]);
  }
  JudgeLookups(model.definition, files, verdicts);
  for (size_t number = 0; verdicts.is_redone && number < segments_.size(); ++number) {
    if (!by_segment_[number].stale && !segments_[number]->frozen && verdicts.is_redone(*segments_[number])) {
      by_segment_[number].stale = "it is to be built again";
    }
  }
  for (const std::span<const catalog::SegmentPointer> stack : ByRange(segments_)) {
    const std::span<SegmentFreshness> own =
        std::span(by_segment_).subspan(stack.data() - segments_.data(), stack.size());
    if (const auto stale = std::ranges::find_if(own, [](const SegmentFreshness& one) { return one.stale.has_value(); });
        stale != own.end()) {
      std::ranges::for_each(own, [cause = stale->stale](SegmentFreshness& one) { one.stale = cause; });
    }
  }
  FindPending(*model.ledger);
}

void Backlog::JudgeFacts(const catalog::Segment& segment, SegmentFreshness& freshness) const {
  for (const Piece& file : segment.fact_files) {
    if (Contains(fact_files_, file)) {
      continue;
    }
    if (!segment.frozen) {
      freshness.stale = DescribeLoss(file, fact_files_);
      break;
    }
    freshness.archived.push_back(file);
  }
}

void Backlog::JudgeLookups(const model::ModelDefinition& definition, const FileLister& files,
                           const Verdicts& verdicts) {
  std::unordered_map<const catalog::Lookups*, std::vector<std::optional<std::string>>> changes;  // Then by join.
  for (size_t number = 0; number < segments_.size() && !definition.joins.empty(); ++number) {
    const catalog::Segment& segment = *segments_[number];
    SegmentFreshness& freshness = by_segment_[number];
    std::vector<std::optional<std::string>>& own = changes[segment.lookups.get()];
    for (size_t join = own.size(); join < definition.joins.size(); ++join) {
      const std::string& lookup = segment.schema().star.joins[join].table.name;
      own.push_back(segment.lookups->VersionOf(lookup).ChangeTo(files(lookup)));
    }
    for (size_t join = 0; join < own.size(); ++join) {
      if (!own[join] || (verdicts.is_unaffected && verdicts.is_unaffected(segment, join))) {
        continue;
      }
      if (segment.frozen || definition.joins[join].on_change == model::OnChange::kKeep) {
        freshness.kept.resize(own.size());
        freshness.kept[join] = own[join];
      } else if (!freshness.stale) {
        freshness.stale = own[join];
      }
    }
  }
}

void Backlog::FindPending(const catalog::Ledger& ledger) {
  static const std::vector<model::Day> only_period{model::DayRange().first};
  for (const Piece& file : fact_files_) {
    const catalog::FilePeriods* file_periods = trusts_ledger_ ? ledger.Find(file) : nullptr;
    if (every_ && file_periods == nullptr) {
      pending_.push_back({file});
      continue;
    }
    std::vector<model::Day> wanted;
    std::optional<std::string> cause;
    for (const model::Day period : every_ ? file_periods->periods : only_period) {
      if (!Wants(file, period)) {
        continue;
      }
      wanted.push_back(period);
      if (const std::optional<size_t> at = SegmentAt(period);
          at && !by_segment_[*at].behind && !IsFedBy(StackAt(segments_, period), file)) {
        cause = cause ? cause : Cause({file}, std::nullopt);
        by_segment_[*at].behind = cause;
      }
    }
    if (!wanted.empty()) {
      pending_.push_back({file, std::move(wanted)});
    }
  }
}

std::optional<size_t> Backlog::SegmentAt(model::Day day) const {
  const std::span<const catalog::SegmentPointer> stack = StackAt(segments_, day);
  return stack.empty() ? std::nullopt : std::optional<size_t>(stack.data() - segments_.data());
}

model::DayRange Backlog::RangeAt(model::Day day) const {
  const std::optional<size_t> at = SegmentAt(day);
  return at ? segments_[*at]->range : every_ ? model::PeriodOf(day, *every_) : model::DayRange();
}

bool Backlog::Wants(const Piece& file, model::Day period) const {
  const std::optional<size_t> at = SegmentAt(period);
  return !at || by_segment_[*at].stale || !IsFedBy(StackAt(segments_, period), file);
}

std::string Backlog::Cause(const PendingFile& file, std::optional<model::Day> period) const {
  if (period) {
    const std::optional<size_t> at = SegmentAt(*period);
    if (!at) {
      return every_ ? fmt::format("the range {} is not built", RangeAt(*period).Label()) : "it is not built";
    }
    if (by_segment_[*at].stale) {
      return *by_segment_[*at].stale;
    }
  }
  const std::string path(FileOf(file.piece.path));
  if (std::ranges::any_of(segments_,
                          [&file](const catalog::SegmentPointer& segment) { return segment->IsFedBy(file.piece); })) {
    return path + " is built only in part";
  }
  const bool is_known = std::ranges::any_of(segments_, [&file](const catalog::SegmentPointer& segment) {
    return FindPath(segment->fact_files, file.piece.path) != nullptr;
  });
  return is_known ? path + " has changed" : DescribeArrival(file.piece);
}

std::optional<model::Day> AgeOrigin(const model::ModelDefinition& model, const catalog::Ledger& ledger,
                                    std::span<const catalog::SegmentPointer> segments) {
  const model::Day today = model::Today();
  std::optional<model::Day> origin;
  const auto note = [&](model::Day end) { origin = std::max(origin, std::optional(std::min(end, today + 1))); };
  for (const catalog::FilePeriods& file : ledger.files) {
    if (const auto future = std::ranges::upper_bound(file.periods, today); future != file.periods.begin()) {
      note(model::PeriodOf(*std::prev(future), model.partition->every).end);
    }
  }
  for (const catalog::SegmentPointer& segment : segments) {
    if (segment->frozen && segment->range.first <= today) {
      note(segment->range.end);
    }
  }
  return origin;
}

bool IsOlderThan(model::DayRange range, uint32_t days, std::optional<model::Day> origin) {
  return days != 0 && origin && range.is_dated() && range.end <= *origin - static_cast<model::Day>(days);
}

}  // namespace kyanite::source
