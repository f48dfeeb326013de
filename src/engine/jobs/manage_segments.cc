#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "cubing/archive.h"
#include "engine/commands.h"
#include "engine/data_loss.h"
#include "engine/project_models.h"
#include "engine/project_tables.h"

namespace kyanite::engine {
namespace {

/// Freezing says that the segment is the truth about its range, so it has to be that now.
void RefuseFreezing(const catalog::Segment& segment, IndexGaps& gaps, const source::Backlog& backlog, Fates& of_facts) {
  const source::SegmentFreshness& freshness = backlog.by_segment()[*backlog.SegmentAt(segment.range.first)];
  // Files that are gone may have been archived a moment too early, and freezing is how to keep their rows.
  std::set<source::Fate> fates;
  std::ranges::transform(freshness.stale ? segment.fact_files : std::span<const Piece>(),
                         std::inserter(fates, fates.end()), std::bind_front(&Fates::Of, &of_facts));
  const bool is_archived = fates.contains(source::Fate::kGone) && !fates.contains(source::Fate::kChanged);
  std::optional<std::string> cause = freshness.stale && !is_archived ? freshness.stale : freshness.behind;
  // Its rows could be archived before any build has read them. With files gone, a build now would drop theirs.
  const auto unread =
      std::ranges::find_if(backlog.pending(), [](const source::PendingFile& file) { return !file.periods; });
  if (!cause && !is_archived && unread != backlog.pending().end()) {
    cause = backlog.Cause(*unread, std::nullopt);
  }
  if (!cause && !gaps.AreCovered(segment)) {
    throw UserError(ErrorCode::kConflict,
                    "The segment {} lacks an index that only its source files can give. {} `kyanite build` before you "
                    "freeze it.",
                    segment.range.Label(), is_archived ? "Put its files back and run" : "Run");
  }
  if (cause) {
    throw UserError(ErrorCode::kConflict,
                    "The segment {} is not up to date, as {}. Run `kyanite build` before you freeze it.",
                    segment.range.Label(), *cause);
  }
}

/// Has `read` look at the model's fact files as they are now, unless all are archived.
void ReadFacts(Home& home, catalog::Project& project, catalog::ProjectModel& model,
               const std::function<void(const cubing::ArchiveReader&)>& read) {
  catalog::ProjectTable& facts = project.tables.at(Lower(model.definition.fact.text));
  try {
    RefreshTable(home, project, Lower(model.definition.fact.text), home.database());
  } catch (const UserError& error) {
    if (error.code() == ErrorCode::kNotFound) {
      return;
    }
    throw;
  }
  FollowMoves(project, model);
  const model::Star star = Resolve(project, model, *home.database().MakeAnalyzer()).schema.star;
  read({star, *facts.table, *home.database().MakeSourceReader(model.time_zone), home.pool().threads()});
}

/// Takes the digests by which the files of frozen segments are known again.
void DigestFrozen(Home& home, catalog::Project& project, catalog::ProjectModel& model) {
  ReadFacts(home, project, model, [&model](const cubing::ArchiveReader& reader) {
    if (auto ledger = std::make_shared<catalog::Ledger>(*model.ledger); cubing::DigestFiles(model, *ledger, reader)) {
      model.ledger = std::move(ledger);
    }
  });
}

/// A file with the size and the time of one that fed a frozen segment may be that file put back, or have other rows.
void RefuseReplacedFiles(Home& home, catalog::Project& project, catalog::ProjectModel model,
                         std::span<const model::DayRange> ranges) {
  const auto is_chosen = [ranges](model::Day first) {
    return std::ranges::count(ranges, first, &model::DayRange::first) != 0;
  };
  Fates fates(home, project, model.definition);
  const auto is_in_doubt = [&](const catalog::SegmentPointer& segment) {
    return segment->frozen && is_chosen(segment->range.first) &&
           std::ranges::any_of(segment->fact_files,
                               [&fates](const Piece& file) { return fates.Of(file) != source::Fate::kSame; });
  };
  if (std::ranges::none_of(model.segments, is_in_doubt)) {
    return;
  }
  ReadFacts(home, project, model, [&](const cubing::ArchiveReader& reader) {
    for (const auto& [first, conflict] : cubing::RecogniseFiles(model, reader)) {
      if (is_chosen(first)) {
        throw UserError(ErrorCode::kDataLoss, "{}.", conflict);
      }
    }
  });
}

const std::string& IdOfPack(const catalog::SegmentPointer& segment) {
  return segment->pack->summary().id;
}

bool IsChosen(model::DayRange range, SegmentChoice choice, std::optional<model::Day> origin) {
  return choice.range.Holds(range) &&
         (choice.older_than_days == 0 || source::IsOlderThan(range, choice.older_than_days, origin));
}

/// Builds the periods of folded segments apart, so that they can be frozen or dropped one by one. A segment whose files
/// are gone is left to be frozen whole.
void UnfoldChosen(Home& home, const catalog::ProjectModel& model, SegmentEdit edit, SegmentChoice choice,
                  bool allow_data_loss) {
  const catalog::Project project = home.catalog().Load(home.project());
  Fates fates(home, project, model.definition);
  const std::optional<model::Day> origin = source::AgeOrigin(model.definition, *model.ledger, model.segments);
  const auto is_chosen = [&](model::DayRange range) {
    return edit != SegmentEdit::kThaw && IsChosen(range, choice, origin);
  };
  for (const std::span<const catalog::SegmentPointer> stack : catalog::ByRange(model.segments)) {
    const model::DayRange range = stack.front()->range;
    const bool has_chosen = std::ranges::any_of(stack, [&](const catalog::SegmentPointer& level) {
      return level->is_folded() && std::ranges::any_of(level->ShownRanges(), is_chosen);
    });
    if (!has_chosen || (edit == SegmentEdit::kDrop && is_chosen(range))) {
      continue;
    }
    std::vector<Piece> lost;
    for (const catalog::SegmentPointer& level : stack) {
      std::ranges::copy_if(level->fact_files, std::back_inserter(lost),
                           [&fates](const Piece& file) { return fates.Of(file) != source::Fate::kSame; });
    }
    // Reading the year again gives up the rows of lost files, in whichever period they lie.
    const auto needed = std::ranges::find_if(lost, [&](const Piece& file) {
      const catalog::FilePeriods* own = model.ledger->Find(file);
      return !allow_data_loss || own == nullptr || !std::ranges::all_of(own->periods, [&](model::Day period) {
        return !range.Contains(period) ||
               is_chosen(model::PeriodOf(period, stack.front()->schema().star.partition->every));
      });
    });
    if (needed != lost.end() && !is_chosen(range)) {
      throw UserError(ErrorCode::kConflict,
                      "The segments of {} are stored together, and cannot be taken apart while {} is gone or changed. "
                      "Put it back, or choose the whole range.",
                      range.Label(), FileOf(needed->path));
    }
    if (lost.empty() || !is_chosen(range)) {
      const JobControl control;
      JobRun job(
          home,
          {.model = model.definition.name.text, .range = range, .allow_data_loss = allow_data_loss, .unfolds = true},
          control);
      std::ignore = RunJob(home, job);
    }
  }
}

/// Returns the ranges that it has changed.
std::vector<model::DayRange> Edit(Home& home, catalog::Project& project, const std::string& name, SegmentEdit edit,
                                  SegmentChoice choice, bool allow_data_loss) {
  std::vector<model::DayRange> changed;
  const catalog::ProjectModel model = FindModel(project, name);
  if (model.segments.empty()) {
    throw UserError(ErrorCode::kNotFound, "Model '{}' has no segments. `kyanite build` makes them.", name);
  }
  const model::Star& star = model.segments.front()->schema().star;
  if (!star.partition && edit == SegmentEdit::kFreeze) {
    throw UserError(ErrorCode::kNotSupported,
                    "Model '{}' has no `partition`, so freezing it would shut out all new rows. To have it outlive "
                    "its source, set `on_stale: cube`.",
                    name);
  }
  const source::Backlog backlog = CurrentBacklog(home, project, model, star);
  Fates fates(home, project, model.definition);
  const std::optional<model::Model> resolved =
      edit == SegmentEdit::kFreeze ? std::optional(Resolve(project, model, *home.database().MakeAnalyzer()))
                                   : std::nullopt;
  const std::optional<model::Day> origin = source::AgeOrigin(model.definition, *model.ledger, model.segments);
  std::optional<IndexGaps> gaps = resolved ? std::optional(IndexGaps(*resolved)) : std::nullopt;
  project.models.at(Lower(name)).former.reset();
  std::vector<catalog::SegmentPointer>& segments = project.models.at(Lower(name)).segments;
  for (size_t number = 0; number < segments.size(); ++number) {
    const catalog::Segment& segment = *model.segments[number];
    if (!IsChosen(segment.range, choice, origin) ||
        (edit != SegmentEdit::kDrop && segment.frozen == (edit == SegmentEdit::kFreeze))) {
      continue;
    }
    std::ranges::copy(edit == SegmentEdit::kDrop ? segment.ShownRanges() : std::vector{segment.range},
                      std::back_inserter(changed));
    if (edit == SegmentEdit::kFreeze) {
      RefuseFreezing(*backlog.segments()[number], *gaps, backlog, fates);
    } else if (!allow_data_loss) {
      fates.RefuseLoss({&backlog.segments()[number], 1},
                       edit == SegmentEdit::kDrop ? "Dropping these segments" : "The next build after thawing");
    }
    auto edited = std::make_shared<catalog::Segment>(segment);
    edited->frozen = edit == SegmentEdit::kFreeze;
    edited->folded_periods.clear();
    segments[number] = edit == SegmentEdit::kDrop ? nullptr : std::move(edited);
  }
  std::erase(segments, nullptr);
  return changed;
}

}  // namespace

std::vector<model::DayRange> EditModelSegments(Home& home, const std::string& name, SegmentEdit edit,
                                               SegmentChoice choice, bool allow_data_loss) {
  catalog::Catalog& catalog = home.catalog();
  const catalog::ProjectModel folded = FindModel(catalog.Load(home.project()), name);
  UnfoldChosen(home, folded, edit, choice, allow_data_loss);
  const std::unique_ptr<catalog::Lease> lease = LockModel(home, name, [&name] {
    throw UserError(ErrorCode::kConflict, "A job is working on model '{}'. Wait for it, or `kyanite pause` it.", name);
  });
  storage::MarkStorage(home.storage(), allow_data_loss);
  // The files are read outside the transaction. The model's lock keeps builds away meanwhile.
  catalog::Project trial = catalog.Load(home.project());
  const catalog::ProjectModel before = FindModel(trial, name);
  catalog::Project untouched = trial;
  std::vector<model::DayRange> changed = Edit(home, trial, name, edit, choice, allow_data_loss);
  if (edit == SegmentEdit::kFreeze && !changed.empty()) {
    DigestFrozen(home, trial, trial.models.at(Lower(name)));
  } else if (!allow_data_loss) {
    RefuseReplacedFiles(home, untouched, before, changed);
  }
  catalog.Publish(home.project(), name, *lease, [&](catalog::Project& project) {
    const catalog::ProjectModel& now = FindModel(project, name);
    if (catalog::DefinitionText(now) != catalog::DefinitionText(before) ||
        !std::ranges::equal(now.segments, before.segments, {}, IdOfPack, IdOfPack)) {
      throw UserError(ErrorCode::kConflict, "The definition of '{}' changed meanwhile. Try again.", name);
    }
    project.models.at(Lower(name)) = trial.models.at(Lower(name));
  });
  // Unfolding has already dropped the periods whose files are gone.
  const std::optional<model::Day> origin = source::AgeOrigin(folded.definition, *folded.ledger, folded.segments);
  for (const catalog::SegmentPointer& segment : folded.segments) {
    if (edit == SegmentEdit::kDrop && segment->is_folded()) {
      std::ranges::copy_if(segment->ShownRanges(), std::back_inserter(changed),
                           [&](model::DayRange range) { return IsChosen(range, choice, origin); });
    }
  }
  std::ranges::sort(changed, {}, &model::DayRange::first);
  changed.erase(std::ranges::unique(changed).begin(), changed.end());
  home.CollectGarbage();
  return changed;
}

}  // namespace kyanite::engine
