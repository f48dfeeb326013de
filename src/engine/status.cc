#include "engine/status.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cubing/read/fact_pass.h"
#include "cubing/widening.h"
#include "engine/commands.h"
#include "engine/project_models.h"
#include "engine/project_tables.h"
#include "storage/integrity.h"

namespace kyanite::engine {
namespace {

using Reports = std::map<model::Day, SegmentReport>;

/// Each period of a folded segment has a report, with its share of the bytes.
void ReportBuilt(const catalog::ProjectModel& stored, const catalog::Segment& segment, Reports& reports) {
  uint64_t bytes = 0;
  size_t indexes = 0;
  for (const catalog::StoredIndex& index : segment.manifest().indexes) {
    bytes += index.BytesOf(segment.part);
    indexes += index.standing == catalog::Standing::kCurrent ? 1 : 0;
  }
  const auto add = [&](model::DayRange range, uint64_t rows, size_t files) {
    SegmentReport& report = reports.try_emplace(range.first, range).first->second;
    report.fact_rows += rows;
    report.indexes = indexes;
    report.bytes += rows == segment.fact_rows
                        ? bytes
                        : static_cast<uint64_t>(static_cast<double>(bytes) * rows / segment.fact_rows);
    report.files += files;
    report.built_at = std::max(report.built_at, std::optional(segment.built_at));
  };
  if (!segment.is_folded()) {
    add(segment.range, segment.fact_rows, segment.fact_files.size());
  }
  std::map<model::Day, size_t> files;
  for (const Piece& file : segment.is_folded() ? segment.fact_files : std::span<const Piece>()) {
    if (const catalog::FilePeriods* own = stored.ledger->Find(file)) {
      std::ranges::for_each(own->periods, [&files](model::Day period) { ++files[period]; });
    }
  }
  for (const auto [period, rows] : segment.folded_periods) {
    add(model::PeriodOf(period, segment.schema().star.partition->every), rows, files[period]);
  }
}

void JudgeBuilt(const catalog::Segment& segment, const source::SegmentFreshness& freshness, IndexGaps& gaps,
                Reports& reports) {
  const size_t missing = gaps.Missing(segment).size();
  for (auto entry = reports.lower_bound(segment.range.first);
       entry != reports.end() && entry->first < segment.range.end; ++entry) {
    SegmentReport& report = entry->second;
    report.cause = report.cause                             ? report.cause
                   : freshness.stale || segment.is_folded() ? freshness.stale
                                                            : freshness.behind;
    if (!report.cause && missing != 0) {
      report.cause = fmt::format("{} of the model's indexes {} not built", missing, missing == 1 ? "is" : "are");
    }
    report.state = segment.frozen    ? SegmentState::kFrozen
                   : freshness.stale ? SegmentState::kStale
                   : report.cause    ? SegmentState::kBehind
                                     : SegmentState::kFresh;
  }
}

void ReportPending(const catalog::ProjectModel& stored, const model::Model& model, const source::Backlog& backlog,
                   Reports& reports) {
  const std::optional<model::Day> origin = source::AgeOrigin(stored.definition, *stored.ledger, stored.segments);
  for (const source::PendingFile& file : backlog.pending()) {
    for (const model::Day period : file.periods.value_or(std::vector<model::Day>())) {
      const std::optional<size_t> at = backlog.SegmentAt(period);
      if (at && !backlog.segments()[*at]->is_folded()) {
        continue;
      }
      const model::DayRange range =
          at ? model::PeriodOf(period, model.schema.star.partition->every) : backlog.RangeAt(period);
      const bool has_expired = !at && source::IsOlderThan(range, model.settings.retention_days, origin);
      SegmentReport& report =
          reports.try_emplace(range.first, range, has_expired ? SegmentState::kExpired : SegmentState::kMissing)
              .first->second;
      report.cause = report.cause || has_expired ? report.cause : backlog.Cause(file, period);
      report.state = report.state == SegmentState::kFresh ? SegmentState::kBehind : report.state;
      report.files += report.built_at ? 0 : 1;
    }
  }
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

/// The model's status once its tables are described as they are now, and the periods of its new files are known.
/// Nothing if those are too large to be read for that. Throws UserError if they cannot be.
std::optional<ModelStatus> Foresee(Home& home, catalog::Project project, catalog::ProjectModel stored,
                                   const source::Backlog& known) {
  constexpr uint64_t kMostBytes = uint64_t{4} << 30;
  const auto unread = [](const source::Backlog& backlog) {
    std::vector<Piece> files;
    for (const source::PendingFile& file : backlog.pending()) {
      if (!file.periods) {
        files.push_back(file.piece);
      }
    }
    return files;
  };
  uint64_t bytes = 0;
  std::ranges::for_each(unread(known), [&bytes](const Piece& file) { bytes += file.size; });
  if (bytes > kMostBytes) {
    return std::nullopt;
  }
  std::vector<std::string> unfinished;
  for (const std::string& key : catalog::TableKeys(stored.definition)) {
    std::ranges::move(RefreshTable(home, project, key, home.database(), Refreshing::kGlance).contents.unfinished,
                      std::back_inserter(unfinished));
  }
  const model::Model model = Resolve(project, stored, *home.database().MakeAnalyzer());
  const source::FileLister files = [&project](const std::string& table) {
    return std::span(project.tables.at(Lower(table)).table->files);
  };
  FollowMoves(project, stored);
  const source::Backlog before(stored, model.schema.star, files);
  ModelStatus status = Assess(stored, model, before);
  if (before.trusts_ledger() && !status.unread_files.empty()) {
    auto ledger = std::make_shared<catalog::Ledger>(*stored.ledger);
    cubing::MapPeriods(SourceOf(project, model.schema.star), unread(before),
                       *home.database().MakeSourceReader(stored.time_zone), home.pool().threads())
        .AddTo(*ledger);
    stored.ledger = std::move(ledger);
    status.segments = Assess(stored, model, {stored, model.schema.star, files}).segments;
  }
  status.unfinished_files = std::move(unfinished);
  return status;
}

ModelStatus StatusOfModel(Home& home, const catalog::Project& project, const catalog::ProjectModel& stored,
                          model::SqlAnalyzer& analyzer) {
  const model::Model model = Resolve(project, stored, analyzer);
  const source::Backlog backlog = CurrentBacklog(home, project, stored, model.schema.star);
  ModelStatus status = Assess(stored, model, backlog);
  try {
    if (status.cause && !stored.segments.empty()) {
      status = Foresee(home, project, stored, backlog).value_or(status);
    }
  } catch (const UserError& error) {
    const std::string_view fault = error.what();
    status.cause = error.code() == ErrorCode::kBadSource
                       ? fmt::format("{}, and a build would fail: {}", *status.cause, fault.substr(0, fault.find('\n')))
                       : status.cause;
  }
  status.cause = status.cause ? status.cause : FindPlainDamage(home.data(), stored);
  status.reads_database =
      std::ranges::any_of(catalog::SourceKeys(project, stored.definition), [&project](const std::string& key) {
        return source::KindOf(project.tables.at(key)) == source::SourceKind::kDatabase;
      });
  return status;
}

}  // namespace

ModelStatus Assess(const catalog::ProjectModel& stored, const model::Model& model, const source::Backlog& backlog) {
  ModelStatus status{.model = model.name};
  Reports reports;
  IndexGaps gaps(model);
  for (size_t number = 0; number < stored.segments.size(); ++number) {
    const source::SegmentFreshness& freshness = backlog.by_segment()[number];
    status.cause = status.cause ? status.cause : freshness.stale ? freshness.stale : freshness.behind;
    ReportBuilt(stored, *backlog.segments()[number], reports);
    JudgeBuilt(*stored.segments[number], freshness, gaps, reports);
  }
  for (const source::PendingFile& file : backlog.pending()) {
    if (!file.periods) {
      status.unread_files.emplace_back(FileOf(file.piece.path));
      status.cause = status.cause ? status.cause : backlog.Cause(file, std::nullopt);
    }
  }
  status.unread_files.erase(std::ranges::unique(status.unread_files).begin(), status.unread_files.end());
  ReportPending(stored, model, backlog, reports);
  for (auto& [first, report] : reports) {
    status.cause = status.cause || report.state == SegmentState::kFrozen ? status.cause : report.cause;
    status.segments.push_back(std::move(report));
  }
  if (stored.segments.empty()) {
    status.cause = "it is not built";
  } else if (!status.cause && cubing::IsRetyped(stored.segments.front()->schema(), model.schema)) {
    status.cause = "its tables' columns have changed";
  }
  return status;
}

std::vector<ModelStatus> StatusOf(Home& home, const std::optional<std::string>& only) {
  const catalog::Project project = home.catalog().Load(home.project());
  const std::string wanted = only ? FindModel(project, *only).definition.name.text : "";
  std::vector<ModelStatus> all;
  const auto analyzer = home.database().MakeAnalyzer();
  for (const auto& [key, stored] : project.models) {
    if (!only || stored.definition.name.text == wanted) {
      all.push_back(StatusOfModel(home, project, stored, *analyzer));
    }
  }
  return all;
}

}  // namespace kyanite::engine
