#include <algorithm>

#include "base/text.h"
#include "cubing/archive.h"
#include "engine/commands.h"
#include "engine/project_models.h"
#include "storage/files.h"
#include "storage/integrity.h"

namespace kyanite::engine {
namespace {

/// Freezing says that the segment is the truth about its range, so it has to be that now.
void RefuseFreezing(const catalog::Segment& segment, const model::Model& model, const catalog::Backlog& backlog) {
  const catalog::SegmentFreshness& freshness = backlog.by_segment()[*backlog.SegmentAt(segment.range.first)];
  // Files that are gone may have been archived a moment too early, and freezing is how to keep their rows.
  const auto is_gone = [](const FileStamp& file) { return !storage::StampOf(file.path); };
  const bool is_archived = std::ranges::any_of(segment.fact_files, is_gone) &&
                           std::ranges::all_of(segment.fact_files, [](const FileStamp& file) {
                             return storage::StampOf(file.path).value_or(file) == file;
                           });
  std::optional<std::string> cause = freshness.stale && !is_archived ? freshness.stale : freshness.behind;
  // Its rows could be archived before any build has read them. With files gone, a build now would drop theirs.
  const auto unread =
      std::ranges::find_if(backlog.pending(), [](const catalog::PendingFile& file) { return !file.periods; });
  if (!cause && !is_archived && unread != backlog.pending().end()) {
    cause = backlog.Cause(*unread, std::nullopt);
  }
  if (!cause && !CoversAll(segment, model)) {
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
void ReadFacts(Home& home, catalog::Project& project, const catalog::ProjectModel& model,
               const std::function<void(const cubing::ArchiveReader&)>& read) {
  catalog::ProjectTable& facts = project.tables.at(Lower(model.definition.fact.text));
  try {
    RefreshTable(project, facts, home.database());
  } catch (const UserError& error) {
    if (error.code() == ErrorCode::kNotFound) {
      return;
    }
    throw;
  }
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
void RefuseReplacedFiles(Home& home, const std::string& name, std::span<const model::DayRange> ranges) {
  catalog::Project project = home.catalog().Load(home.project());
  catalog::ProjectModel model = FindModel(project, name);
  const auto is_chosen = [ranges](model::Day first) {
    return std::ranges::count(ranges, first, &model::DayRange::first) != 0;
  };
  const auto is_in_doubt = [&](const catalog::SegmentPointer& segment) {
    return segment->frozen && is_chosen(segment->range.first) &&
           std::ranges::any_of(segment->fact_files,
                               [](const FileStamp& file) { return storage::StampOf(file.path) != file; });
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

/// What the files' sizes and times show.
std::optional<std::string> FindPlainDamage(const storage::DataFolder& data, const catalog::ProjectModel& model) {
  storage::DamageCheck check(data.root());
  for (const catalog::DataFile* file : model.Files()) {
    if (const std::optional<std::string> fault = check.Find(*file)) {
      return fmt::format("{} is damaged: {}", (data.root() / file->path).string(), *fault);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<ModelStatus> StatusOf(Home& home, const std::optional<std::string>& only) {
  catalog::Project project = home.catalog().Load(home.project());
  const std::string wanted = only ? FindModel(project, *only).definition.name.text : "";
  std::vector<ModelStatus> all;
  const auto analyzer = home.database().MakeAnalyzer();
  for (const auto& [key, stored] : project.models) {
    if (!only || stored.definition.name.text == wanted) {
      const model::Model model = Resolve(project, stored, *analyzer);
      std::optional<std::string>& cause =
          all.emplace_back(Assess(stored, model, CurrentBacklog(project, stored, model.schema.star))).cause;
      cause = cause ? cause : FindPlainDamage(home.data(), stored);
    }
  }
  return all;
}

std::vector<model::DayRange> EditModelSegments(Home& home, const std::string& name, SegmentEdit edit,
                                               SegmentChoice choice, bool allow_data_loss) {
  catalog::Catalog& catalog = home.catalog();
  std::ignore = FindModel(catalog.Load(home.project()), name);
  const std::unique_ptr<catalog::Lease> lease = LockModel(home, name, [&name] {
    throw UserError(ErrorCode::kConflict, "A job is working on model '{}'. Wait for it, or `kyanite pause` it.", name);
  });
  storage::MarkStorage(home.storage(), allow_data_loss);
  std::vector<model::DayRange> changed;
  const auto change = [&](catalog::Project& project) {
    changed.clear();
    const catalog::ProjectModel model = FindModel(project, name);
    if (model.segments.empty()) {
      throw UserError(ErrorCode::kNotFound, "Model '{}' has no segments. `kyanite build` makes them.", name);
    }
    const model::Star& star = model.segments.front()->schema.star;
    if (!star.partition && edit == SegmentEdit::kFreeze) {
      throw UserError(ErrorCode::kNotSupported,
                      "Model '{}' has no `partition`, so freezing it would shut out all new rows. To have it outlive "
                      "its source, set `on_stale: cube`.",
                      name);
    }
    const catalog::Backlog backlog = CurrentBacklog(project, model, star);
    const std::optional<model::Model> resolved =
        edit == SegmentEdit::kFreeze ? std::optional(Resolve(project, model, *home.database().MakeAnalyzer()))
                                     : std::nullopt;
    const std::optional<model::Day> origin = catalog::AgeOrigin(model.definition, *model.ledger, model.segments);
    std::vector<catalog::SegmentPointer>& segments = project.models.at(Lower(name)).segments;
    for (size_t number = 0; number < segments.size(); ++number) {
      const catalog::Segment& segment = *model.segments[number];
      if (!choice.range.Holds(segment.range) ||
          (edit != SegmentEdit::kDrop && segment.frozen == (edit == SegmentEdit::kFreeze)) ||
          (choice.older_than_days != 0 && !catalog::IsOlderThan(segment.range, choice.older_than_days, origin))) {
        continue;
      }
      changed.push_back(segment.range);
      if (edit == SegmentEdit::kFreeze) {
        RefuseFreezing(segment, *resolved, backlog);
      } else if (!allow_data_loss) {
        RefuseDataLoss({&model.segments[number], 1}, name,
                       edit == SegmentEdit::kDrop ? "Dropping these segments" : "The next build after thawing");
      }
      auto edited = std::make_shared<catalog::Segment>(segment);
      edited->frozen = edit == SegmentEdit::kFreeze;
      segments[number] = edit == SegmentEdit::kDrop ? nullptr : std::move(edited);
    }
    std::erase(segments, nullptr);
  };
  // The files are read outside the transaction. The model's lock keeps builds away meanwhile.
  catalog::Project trial = catalog.Load(home.project());
  const std::shared_ptr<const catalog::Ledger> ledger = FindModel(trial, name).ledger;
  change(trial);
  if (edit == SegmentEdit::kFreeze && !changed.empty()) {
    DigestFrozen(home, trial, trial.models.at(Lower(name)));
  } else if (!allow_data_loss) {
    RefuseReplacedFiles(home, name, changed);
  }
  catalog.Publish(home.project(), *lease, [&](catalog::Project& project) {
    change(project);
    if (catalog::ProjectModel& model = project.models.at(Lower(name)); model.ledger == ledger) {
      model.ledger = trial.models.at(Lower(name)).ledger;
    }
  });
  changed.erase(std::ranges::unique(changed).begin(), changed.end());
  home.CollectGarbage();
  return changed;
}

}  // namespace kyanite::engine
