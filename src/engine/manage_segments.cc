#include <algorithm>

#include "base/text.h"
#include "engine/commands.h"
#include "engine/project_models.h"
#include "storage/files.h"
#include "storage/integrity.h"

namespace kyanite {
namespace {

/// Freezing says that the segment is the truth about its range, so it has to be that now.
void RefuseFreezing(const Segment& segment, const SegmentStanding& standing) {
  // Files that are gone may have been archived a moment too early, and freezing is how to keep their rows.
  const auto is_gone = [](const FileStamp& file) { return !StampOf(file.path); };
  const bool is_archived = std::ranges::any_of(segment.fact_files, is_gone) &&
                           std::ranges::all_of(segment.fact_files, [](const FileStamp& file) {
                             return StampOf(file.path).value_or(file) == file;
                           });
  if ((standing.stale && !is_archived) || standing.behind) {
    throw UserError(ErrorCode::kConflict,
                    "The segment {} is not up to date, as {}. Run `kyanite build` before you freeze it.",
                    segment.range.Label(), standing.stale.value_or(standing.behind.value_or("")));
  }
}

/// What the files' sizes and times show.
std::optional<std::string> FindPlainDamage(const DataFolder& data, const ProjectModel& model) {
  DamageCheck check(data.root());
  for (const DataFile* file : model.Files()) {
    if (const std::optional<std::string> fault = check.Find(*file)) {
      return fmt::format("{} is damaged: {}", (data.root() / file->path).string(), *fault);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<ModelStatus> StatusOf(Home& home, const std::optional<std::string>& only) {
  Project project = home.catalog().Load(home.project());
  const std::string wanted = only ? FindModel(project, *only).definition.name.text : "";
  std::vector<ModelStatus> all;
  const auto analyzer = home.database().MakeAnalyzer();
  for (const auto& [key, stored] : project.models) {
    if (!only || stored.definition.name.text == wanted) {
      const Model model = Resolve(project, stored, *analyzer);
      std::optional<std::string>& cause =
          all.emplace_back(Assess(stored, model, CurrentBacklog(project, stored, model.schema.star))).cause;
      cause = cause ? cause : FindPlainDamage(home.data(), stored);
    }
  }
  return all;
}

std::vector<DayRange> EditModelSegments(Home& home, const std::string& name, SegmentEdit edit, SegmentChoice choice,
                                        bool allow_data_loss) {
  Catalog& catalog = home.catalog();
  std::ignore = FindModel(catalog.Load(home.project()), name);
  const std::unique_ptr<Lease> lease = LockModel(home, name, [&name] {
    throw UserError(ErrorCode::kConflict, "A job is working on model '{}'. Wait for it, or `kyanite pause` it.", name);
  });
  std::vector<DayRange> changed;
  catalog.Update(home.project(), [&](Project& project) {
    const ProjectModel model = FindModel(project, name);
    if (model.segments.empty()) {
      throw UserError(ErrorCode::kNotFound, "Model '{}' has no segments. `kyanite build` makes them.", name);
    }
    const Star& star = model.segments.front()->schema.star;
    if (!star.partition && edit == SegmentEdit::kFreeze) {
      throw UserError(ErrorCode::kNotSupported,
                      "Model '{}' has no `partition`, so freezing it would shut out all new rows. To have it outlive "
                      "its source, set `on_stale: cube`.",
                      name);
    }
    const Backlog backlog = CurrentBacklog(project, model, star);
    const std::optional<Day> origin = AgeOrigin(model.definition, *model.ledger, model.segments);
    std::vector<SegmentPointer>& segments = project.models.at(Lower(name)).segments;
    for (size_t number = 0; number < segments.size(); ++number) {
      const Segment& segment = *model.segments[number];
      if (!choice.range.Holds(segment.range) ||
          (edit != SegmentEdit::kDrop && segment.frozen == (edit == SegmentEdit::kFreeze)) ||
          (choice.older_than_days != 0 && !IsOlderThan(segment.range, choice.older_than_days, origin))) {
        continue;
      }
      changed.push_back(segment.range);
      if (edit == SegmentEdit::kFreeze) {
        RefuseFreezing(segment, backlog.standings()[number]);
      } else if (!allow_data_loss) {
        RefuseDataLoss({&model.segments[number], 1}, name,
                       edit == SegmentEdit::kDrop ? "Dropping these segments" : "The next build after thawing");
      }
      auto edited = std::make_shared<Segment>(segment);
      edited->frozen = edit == SegmentEdit::kFreeze;
      segments[number] = edit == SegmentEdit::kDrop ? nullptr : std::move(edited);
    }
    std::erase(segments, nullptr);
  });
  home.CollectGarbage();
  return changed;
}

}  // namespace kyanite
