#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "cubing/dropped_rows.h"
#include "engine/admin/grants.h"
#include "engine/commands.h"
#include "engine/jobs/compaction.h"
#include "engine/jobs/follow_source.h"
#include "engine/jobs/maintenance.h"
#include "engine/project_models.h"
#include "engine/sources/topic_copy.h"
#include "storage/files.h"

namespace kyanite::engine {
namespace {

/// But for archived ones, of which another model may ask which periods they had.
void ForgetOldFiles(ModelDraft& draft) {
  const auto is_old = [&draft, &present = draft.source().tables.front()->files](const catalog::FilePeriods& file) {
    const auto is_archived = [&](model::Day period) {
      const std::span<const catalog::SegmentPointer> stack = catalog::StackAt(draft.segments(), period);
      return !stack.empty() && stack.front()->frozen && catalog::IsFedBy(stack, file.piece);
    };
    return !Contains(present, file.piece) && std::ranges::none_of(file.periods, is_archived);
  };
  if (std::ranges::any_of(draft.ledger().files, is_old)) {
    std::erase_if(draft.EditLedger().files, is_old);
  }
}

/// Which periods a file has rows in depends on the lookups that the model's filter reads.
void ReviewPeriodMap(ModelDraft& draft) {
  const model::Star& star = draft.model().schema.star;
  std::vector<catalog::LookupVersion> lookups;
  for (const uint32_t table : star.filter&& star.partition ? star.filter->tables : std::vector<uint32_t>()) {
    if (table != 0) {
      lookups.push_back({star.table(table).name, draft.source().tables[table]->files});
    }
  }
  if (!std::ranges::equal(lookups, draft.ledger().lookups, {}, &catalog::LookupVersion::files,
                          &catalog::LookupVersion::files)) {
    draft.EditLedger().lookups = std::move(lookups);
    draft.EditLedger().files.clear();
  }
}

std::error_code FaultOfFolder(const std::filesystem::path& folder) {
  std::error_code error;
  if (!IsRemote(folder.native())) {
    std::ignore = std::filesystem::directory_iterator(folder, error);
  } else if (!storage::FolderExists(folder)) {
    error = std::make_error_code(std::errc::no_such_file_or_directory);
  }
  return error;
}

/// Reads the rows that the cube lacks in the job's range, in one pass.
class Ingester {
 public:
  explicit Ingester(ModelDraft& draft) : draft_(draft), before_(draft.segments()), backlog_(draft.MakeBacklog()) {
    for (size_t number = 0; number < before_.size(); ++number) {
      if (backlog_.by_segment()[number].stale && before_[number]->range.Overlaps(draft.request().range)) {
        stale_.push_back(before_[number]);
      }
    }
  }

  /// A file that is gone takes its rows with it. A folder that is gone is more likely a mishap.
  void GuardLoss() const {
    if (draft_.request().allow_data_loss) {
      return;
    }
    if (draft_.stored().definition.on_stale == model::OnStale::kCube) {
      draft_.fates().RefuseLoss(stale_, "Building again");  // Such a model is meant to outlive its source.
    }
    std::set<std::filesystem::path> folders;
    for (const catalog::SegmentPointer& segment : stale_) {
      for (const Piece& file : segment->fact_files) {
        const std::filesystem::path folder = std::filesystem::path(FileOf(file.path)).parent_path();
        if (const std::error_code error =
                !file.is_listed && folders.insert(folder).second ? FaultOfFolder(folder) : std::error_code()) {
          throw UserError(
              ErrorCode::kDataLoss,
              "The folder {} fed the segment {} of model '{}', and cannot be read: {}. Put it back, or pass "
              "--allow-data-loss to drop its rows.",
              folder.string(), segment->range.Label(), draft_.model().name, error.message());
        }
      }
    }
  }

  void Ingest() {
    cubing::FactInput fact_input{
        .target = [this](const Piece& file, model::Day period) { return Target(file, period); }};
    for (const source::PendingFile& file : backlog_.pending()) {
      const auto has_target = [&](model::Day period) { return Target(file.piece, period).has_value(); };
      if (!file.periods || std::ranges::any_of(*file.periods, has_target)) {
        fact_input.files.push_back(file.piece);
      }
    }
    if (fact_input.files.empty()) {
      DropEmptied({});
      return;
    }
    draft_.report().files_read += fact_input.files.size();
    std::optional<cubing::FoldRules> folding = FoldRulesFor(fact_input.files);
    const bool plans_folds = folding.has_value();
    draft_.builder().Ingest(
        {.fact_input = std::move(fact_input),
         .built = before_,
         .on_period_map = [this](const cubing::PeriodMap& period_map) { TakePeriodMap(period_map); },
         .is_wanted = [this](model::DayRange range) { return !HasExpired(range); },
         .base = [this](model::DayRange range, uint64_t cells) { return ChooseBase(range, cells); },
         .is_folded = [this](model::DayRange range) { return IsFolded(range); },
         .folding = std::move(folding),
         .receive = [this](cubing::Segments segments) { Receive(std::move(segments)); }});
    if (plans_folds) {
      NoteUnfoldedYears();
    }
  }

 private:
  [[nodiscard]] bool HasExpired(model::DayRange range) const {
    const std::span<const catalog::SegmentPointer> stack = catalog::StackAt(before_, range.first);
    return (stack.empty() || !stack.front()->frozen) &&
           source::IsOlderThan(range, draft_.model().settings.retention_days, origin_);
  }

  [[nodiscard]] std::optional<model::DayRange> Target(const Piece& file, model::Day period) const {
    const model::DayRange range = backlog_.RangeAt(period);
    if (draft_.IsUnfolding(range)) {
      return model::PeriodOf(period, draft_.model().schema.star.partition->every);
    }
    return backlog_.Wants(file, period) && range.Overlaps(draft_.request().range) && !HasExpired(range)
               ? std::optional(range)
               : std::nullopt;
  }

  [[nodiscard]] bool IsFolded(model::DayRange range) const {
    const std::optional<size_t> at = backlog_.SegmentAt(range.first);
    return at && before_[*at]->is_folded() && before_[*at]->range == range;
  }

  /// Planning takes a further look at the files, which pays only where they are most of the table.
  [[nodiscard]] std::optional<cubing::FoldRules> FoldRulesFor(std::span<const Piece> files) {
    constexpr uint64_t kLeastBytes = 4 << 20;
    const auto bytes = [](std::span<const Piece> all) {
      return std::transform_reduce(all.begin(), all.end(), uint64_t{0}, std::plus(), std::mem_fn(&Piece::size));
    };
    if (!cubing::MayFold(draft_.stored().definition) || draft_.request().unfolds || draft_.builder().is_remote() ||
        draft_.request().kind == catalog::JobKind::kMerge ||
        bytes(files) < std::max(kLeastBytes, bytes(draft_.source().tables.front()->files) / 2)) {
      return std::nullopt;
    }
    const model::CalendarUnit every = draft_.model().schema.star.partition->every;
    const auto is_free = [this, every](model::DayRange range) {
      for (size_t number = 0; number < before_.size(); ++number) {
        const catalog::Segment& own = *before_[number];
        const bool is_merged = !own.is_folded() && own.range != model::PeriodOf(own.range.first, every);
        if (own.range.Overlaps(range) &&
            (!backlog_.by_segment()[number].stale || is_merged || !range.Holds(own.range))) {
          return false;
        }
      }
      return draft_.request().range.Holds(range);
    };
    const auto unit_of = [this, is_free](model::Day period) {
      return is_free(backlog_.RangeAt(period)) ? std::optional(backlog_.RangeAt(period)) : std::nullopt;
    };
    return cubing::FoldRules{unit_of, is_free, origin_};
  }

  /// Those that were planned whole and left apart, so that they are not tried again.
  void NoteUnfoldedYears() {
    for (const model::DayRange range : received_) {
      if (const std::optional<model::DayRange> year = cubing::YearOf(range);
          year && origin_ && cubing::IsSettled(*year, *origin_)) {
        draft_.EditLedger().unfolded_years.insert(year->first);
      }
    }
  }

  /// The top level of a range that is not stale; else null.
  [[nodiscard]] catalog::SegmentPointer TopOf(model::DayRange range) const {
    const std::optional<size_t> at = backlog_.SegmentAt(range.first);
    return at && !backlog_.by_segment()[*at].stale ? catalog::StackAt(before_, range.first).back() : nullptr;
  }

  /// New rows make a level of their own above one that is large, has other values of a lookup, or lacks indexes.
  [[nodiscard]] catalog::SegmentPointer ChooseBase(model::DayRange range, uint64_t cells) {
    catalog::SegmentPointer top = TopOf(range);
    if (!top || !draft_.IsCurrent(top->lookups) || !draft_.gaps().Missing(*top).empty() ||
        !IsWorthMerging(top->CountCells(), cells)) {
      return nullptr;
    }
    merged_.insert(range.first);
    return top;
  }

  void Receive(cubing::Segments segments) {
    for (catalog::Segment& segment : segments) {
      const catalog::SegmentPointer top = TopOf(segment.range);
      if (top) {
        segment.frozen = top->frozen;
        segment.level = top->level + (merged_.contains(segment.range.first) ? 0 : 1);
      } else {
        draft_.Remove(segment.range);
      }
      segment.job = top ? top->job : draft_.job_id();
      if (!top && !segment.is_folded()) {
        received_.push_back(segment.range);
      }
    }
    draft_.PutBuilt(std::move(segments));
  }

  /// The stale segments that get no rows, and the empty one that stood in while there were none.
  void DropEmptied(const cubing::PeriodMap& period_map) {
    std::map<model::Day, model::DayRange> fed;  // By their ends.
    for (const cubing::PeriodMap::Fed& segment : period_map.segments) {
      fed[segment.range.end] = segment.range;
    }
    const auto is_fed = [&fed](const catalog::SegmentPointer& segment) {
      const auto next = fed.upper_bound(segment->range.first);
      return next != fed.end() && next->second.Overlaps(segment->range);
    };
    for (const catalog::SegmentPointer& segment : before_) {
      if (segment->fact_files.empty() && !fed.empty() && !is_fed(segment)) {
        draft_.Remove(segment->range);
      }
    }
    for (const catalog::SegmentPointer& segment : stale_) {
      if (!is_fed(segment)) {
        draft_.Remove(segment->range);
        if (!segment->fact_files.empty()) {
          draft_.Note(
              fmt::format("Dropped the segment {}, whose rows the source no longer has.", segment->range.Label()));
        }
      }
    }
  }

  void TakePeriodMap(const cubing::PeriodMap& period_map) {
    std::ignore = draft_.EditLedger();  // The pass has added to it.
    origin_ = draft_.origin();
    DropEmptied(period_map);
  }

  ModelDraft& draft_;
  std::vector<catalog::SegmentPointer> before_;
  source::Backlog backlog_;
  std::optional<model::Day> origin_ = draft_.origin();
  std::vector<catalog::SegmentPointer> stale_;  // In the job's range.
  std::set<model::Day> merged_;                 // The ranges whose new rows go into their top level.
  std::vector<model::DayRange> received_;       // That were built anew, and not folded.
};

/// Has the folded segments for which `is_chosen` holds built again by period, where the source can give them.
void Unfold(ModelDraft& draft, const std::function<bool(model::DayRange)>& is_chosen) {
  for (const catalog::SegmentPointer& segment : draft.segments()) {
    if (segment->is_folded() && segment->level == 0 && is_chosen(segment->range) &&
        (draft.request().unfolds || draft.CanReadAgain(*segment))) {
      draft.Unfold(segment->range);
    }
  }
}

void Merge(ModelDraft& draft) {
  const model::DayRange range = draft.request().range;
  const auto is_cut = [range](model::DayRange folded) { return range.Overlaps(folded) && !range.Holds(folded); };
  if (std::ranges::any_of(draft.segments(), [&](const auto& one) { return one->is_folded() && is_cut(one->range); })) {
    for (const source::Backlog backlog = draft.MakeBacklog();
         const source::SegmentFreshness& one : backlog.by_segment()) {
      if (one.stale) {
        throw UserError(ErrorCode::kConflict, "Model '{}' is stale, as {}. Run `kyanite build` before you merge.",
                        draft.model().name, *one.stale);
      }
    }
    Unfold(draft, is_cut);
    Ingester(draft).Ingest();
  }
  MergeRange(draft, range);
}

/// Finding them takes a pass on this machine, which a table that needs Spark is too large for.
void KeepDroppedRows(ModelDraft& draft, const Home& home) {
  const cubing::DroppedRowsKeeper keeper{draft.source(), draft.reader(), draft.data_root(),
                                         [&draft]() -> cubing::SegmentWriter& { return draft.builder().writer(); }};
  if (auto dropped = home.options().cluster.spark_master.empty() ? keeper.Update(draft.ledger(), draft.segments())
                                                                 : std::nullopt) {
    draft.EditLedger().dropped = *std::move(dropped);
  }
}

void Build(ModelDraft& draft) {
  SetAsideDamage(draft);
  ForgetOldFiles(draft);
  DropExpired(draft);
  Ingester(draft).GuardLoss();
  ReviewLookups(draft);
  ReviewPeriodMap(draft);
  const bool unfolds = draft.request().unfolds || !cubing::MayFold(draft.stored().definition);
  Unfold(draft, [&](model::DayRange folded) { return unfolds && folded.Overlaps(draft.request().range); });
  CompleteSegments(draft);
  Ingester(draft).Ingest();
  DropExpired(draft);
  AgeSegments(draft);
  if (draft.segments().empty()) {  // Queries take the schema from a segment.
    draft.PutBuilt({draft.builder().Empty(model::PeriodOf(model::kUndated, model::CalendarUnit::kDay))});
  }
  if (draft.request().range.is_all()) {
    draft.DropFormer();
  }
  if (!draft.report().was_fresh) {
    Compact(draft);
  }
}

/// Those of the model's tables that have a copy.
std::vector<std::string> CopiedTables(Home& home, const std::string& name) {
  const std::shared_ptr<const catalog::Snapshot> project = home.catalog().Current(home.project());
  const auto model = project->models.find(Lower(name));
  std::vector<std::string> keys = model != project->models.end()
                                      ? catalog::SourceKeys(*project, model->second->definition)
                                      : std::vector<std::string>();
  std::erase_if(keys, [&project](const std::string& key) { return !project->tables.at(key)->copy; });
  return keys;
}

CopyReport CopyFirst(Home& home, JobRun& job, std::vector<std::string> keys) {
  const catalog::JobRequest& request = job.request();
  const bool reads_all = request.kind == catalog::JobKind::kRefresh && request.range.is_all();
  std::erase_if(keys, [&](const std::string& key) {
    return request.kind == catalog::JobKind::kMerge || request.unfolds ||
           (job.control().copied.contains(key) && !reads_all);
  });
  CopyReport report;
  UpdateCopies(home, keys, {request.model, std::bind_front(&JobRun::Report, &job), request.allow_data_loss, reads_all},
               report);
  if (!report.errors.empty()) {
    throw UserError(ErrorCode::kBadSource, "{}", fmt::join(report.errors, "\n"));
  }
  return report;
}

BuildReport RunAndPublish(Home& home, JobRun& job) {
  job.Start();
  storage::MarkStorage(home.storage(), job.request().allow_data_loss);
  PinOldGrants(home);
  const std::vector<std::string> copied = CopiedTables(home, job.request().model);
  const CopyReport copying = CopyFirst(home, job, copied);
  ModelDraft draft(home, job);
  std::ranges::for_each(copying.warnings, std::bind_front(&ModelDraft::Warn, &draft));
  try {
    FollowSource(draft);
    if (job.request().kind == catalog::JobKind::kMerge) {
      Merge(draft);
    } else {
      Build(draft);
      KeepDroppedRows(draft, home);
    }
  } catch (const UserError& error) {
    throw draft.Explained(error);
  }
  draft.TakeDigests();
  draft.Publish();
  if (!copied.empty()) {
    MergeTopicFiles(home, copied);
  }
  return std::move(draft).Summarize();
}

}  // namespace

BuildReport RunJob(Home& home, JobRun& job) {
  const auto start = std::chrono::steady_clock::now();
  BuildReport report;
  try {
    report = RunActivity([&] { return RunAndPublish(home, job); });
  } catch (const std::exception& error) {
    job.Fail(error);
    home.CollectGarbage(job.request().model);
    throw;
  }
  job.Finish(!report.was_fresh);
  home.CollectGarbage(job.request().model);
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

}  // namespace kyanite::engine
