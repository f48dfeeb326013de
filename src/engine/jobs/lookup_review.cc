#include <algorithm>
#include <map>

#include "base/text.h"
#include "cubing/read/lookup_change.h"
#include "cubing/write/snapshot.h"
#include "engine/jobs/maintenance.h"
#include "source/source.h"

namespace kyanite::engine {
namespace {

class LookupReview {
 public:
  LookupReview(ModelDraft& draft, const model::Table& lookup) : draft_(draft), lookup_(lookup) {}

  void Run() && {
    std::map<catalog::LookupsPointer, std::vector<catalog::SegmentPointer>> by_lookups;
    for (const catalog::SegmentPointer& segment : draft_.segments()) {
      by_lookups[segment->lookups].push_back(segment);
    }
    std::map<std::string, std::vector<catalog::SegmentPointer>> by_snapshot;
    for (const auto& [lookups, segments] : by_lookups) {
      const std::vector<Piece>& version = lookups->VersionOf(lookup_.name).files;
      const catalog::StoredSnapshot* snapshot = lookups->FindSnapshot(lookup_.name);
      if (version != lookup_.files && snapshot != nullptr && !version.empty()) {
        std::ranges::copy_if(segments, std::back_inserter(by_snapshot[snapshot->path]),
                             [this](const catalog::SegmentPointer& segment) { return !IsRedone(*segment); });
      } else if (version == lookup_.files &&
                 (snapshot == nullptr ? cubing::HasSnapshot(lookup_) : !cubing::HasColumnsOf(*snapshot, lookup_))) {
        // It was damaged, or the definition has given the lookup other columns.
        std::ranges::for_each(segments, [this](const catalog::SegmentPointer& segment) { GiveSnapshot(*segment); });
      }
    }
    size_t refreshed = 0;
    for (const auto& [path, segments] : by_snapshot) {
      refreshed += segments.empty() ? 0 : Compare(segments);
    }
    if (refreshed != 0) {
      source::RefuseChanges(lookup_.FilesBehind(lookup_.files));
      draft_.Note(
          fmt::format("The change to {} leaves the cells of {} segment{} as they are; only the snapshot is new.",
                      lookup_.name, refreshed, refreshed == 1 ? "" : "s"));
    }
  }

 private:
  [[nodiscard]] bool IsRedone(const catalog::Segment& segment) const {
    const catalog::JobRequest& request = draft_.request();
    return request.kind == catalog::JobKind::kRefresh && !segment.frozen && segment.range.Overlaps(request.range);
  }

  /// The segments have one snapshot. Returns how many get the new one.
  size_t Compare(const std::vector<catalog::SegmentPointer>& segments) {
    const bool keeps = std::ranges::all_of(draft_.stored().definition.joins, [this](const model::JoinDefinition& join) {
      return !SameName(join.table.text, lookup_.name) || join.on_change == model::OnChange::kKeep;
    });
    draft_.builder().writer().Report("comparing lookups", 0);
    const std::vector<bool> survives =
        cubing::SurviveLookupChange(segments, *segments.front()->lookups->FindSnapshot(lookup_.name), draft_.source(),
                                    draft_.reader(), draft_.data_root(), keeps);
    for (size_t number = 0; number < segments.size(); ++number) {
      const catalog::Segment& segment = *segments[number];
      if (survives[number]) {
        GiveSnapshot(segment);
      } else if (keeps) {  // So that it is not compared at every build.
        Edit(segment, kept_, [this](catalog::Lookups& lookups) { FilesIn(lookups).clear(); });
      } else if (segment.frozen) {
        draft_.Warn(
            fmt::format("The frozen segment {} may have old values of {}, so it answers no query with that join. "
                        "Give the join `on_change: keep`, or `kyanite thaw` the segment.",
                        segment.range.Label(), lookup_.name));
      }
    }
    return std::ranges::count(survives, true);
  }

  [[nodiscard]] std::vector<Piece>& FilesIn(catalog::Lookups& lookups) const {
    return std::ranges::find(lookups.versions, lookup_.name, &catalog::LookupVersion::table)->files;
  }

  void GiveSnapshot(const catalog::Segment& segment) {
    Edit(segment, refreshed_, [this](catalog::Lookups& lookups) {
      std::erase_if(lookups.snapshots,
                    [this](const catalog::StoredSnapshot& one) { return one.table == lookup_.name; });
      if (std::optional<catalog::StoredSnapshot> snapshot = draft_.builder().writer().SnapshotOf(lookup_)) {
        lookups.snapshots.push_back(*std::move(snapshot));
      }
      FilesIn(lookups) = lookup_.files;
    });
  }

  using Edits = std::map<catalog::LookupsPointer, catalog::LookupsPointer>;

  /// Segments that shared their lookups go on doing so, and all that are now current share the builder's.
  void Edit(catalog::Segment segment, Edits& done, const std::function<void(catalog::Lookups&)>& change) {
    catalog::LookupsPointer& edited = done[segment.lookups];
    if (!edited) {
      auto lookups = std::make_shared<catalog::Lookups>(*segment.lookups);
      change(*lookups);
      edited = draft_.IsCurrent(lookups) ? draft_.builder().CurrentLookups() : lookups;
    }
    segment.lookups = edited;
    draft_.Put(std::move(segment));
  }

  ModelDraft& draft_;
  const model::Table& lookup_;
  Edits refreshed_;
  Edits kept_;
};

}  // namespace

void ReviewLookups(ModelDraft& draft) {
  const auto lookups = std::span(draft.source().tables).subspan(1);
  for (auto lookup = lookups.begin(); lookup != lookups.end(); ++lookup) {
    if (std::find(lookups.begin(), lookup, *lookup) == lookup) {
      LookupReview(draft, **lookup).Run();
    }
  }
}

}  // namespace kyanite::engine
