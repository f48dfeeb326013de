#include "engine/engine.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "engine/admin/grants.h"
#include "engine/commands.h"
#include "engine/data_loss.h"
#include "engine/project_models.h"
#include "model/definition_writer.h"

namespace kyanite::engine {
namespace {

Subject SubjectOf(const catalog::Project& project, const std::string& name, std::optional<Subject> wanted) {
  const bool is_other = project.tables.contains(Lower(name)) || project.models.contains(Lower(name));
  if (wanted == Subject::kConnection || (!wanted && !is_other && project.connections.contains(Lower(name)))) {
    return Subject::kConnection;
  }
  const bool is_table = project.tables.contains(Lower(name)) && wanted != Subject::kModel;
  const bool is_model = project.models.contains(Lower(name)) && wanted != Subject::kTable;
  if (is_table && is_model) {
    throw UserError(ErrorCode::kConflict, "'{}' is both a table and a model. Say which with --table or --model.", name);
  }
  if (!is_table && !is_model) {
    throw UserError(ErrorCode::kNotFound, "Project '{}' has no {} '{}'.", project.name,
                    !wanted                     ? "table or model"
                    : wanted == Subject::kTable ? "table"
                                                : "model",
                    name);
  }
  return is_table ? Subject::kTable : Subject::kModel;
}

void DropConnection(catalog::Project& project, const std::string& name) {
  for (const auto& [key, table] : project.tables) {
    if (table.connection && SameName(table.connection->name.text, name)) {
      throw UserError(ErrorCode::kConflict, "Table '{}' uses connection '{}'. Drop the table first.",
                      table.definition.name.text, name);
    }
  }
  if (project.connections.erase(Lower(name)) == 0) {
    throw UserError(ErrorCode::kNotFound, "Project '{}' has no connection '{}'.", project.name, name);
  }
}

void DropTable(catalog::Project& project, const std::string& name, bool allow_data_loss) {
  for (const auto& [key, table] : project.tables) {
    if (std::ranges::binary_search(catalog::InputKeys(*table.table), Lower(name))) {
      throw UserError(ErrorCode::kConflict, "View '{}' reads table '{}'. Drop the view first.",
                      table.definition.name.text, name);
    }
  }
  for (const auto& [key, model] : project.models) {
    if (std::ranges::binary_search(catalog::TableKeys(model.definition), Lower(name))) {
      throw UserError(ErrorCode::kConflict, "Model '{}' uses table '{}'. Drop the model first.",
                      model.definition.name.text, name);
    }
  }
  if (!allow_data_loss && project.tables.contains(Lower(name))) {
    RefuseLosingMessages(project.tables.at(Lower(name)), "Dropping it");
  }
  DropFormerModels(project, name);
  project.tables.erase(Lower(name));
}

catalog::Project Load(const Home& home) {
  return home.catalog().Load(home.project());
}

class SubmittedJob final : public PendingJob {
 public:
  /// `job` is what JobRun takes.
  template <typename... Which>
  SubmittedJob(const Home& home, const std::atomic<bool>& stop, Which... job)
      : home_(home, home.project()),
        control_{.stop = &stop, .keeps_idle_job = true},
        run_(home_, std::move(job)..., control_) {}

  [[nodiscard]] uint64_t id() const override { return run_.id(); }
  BuildReport Run() override { return RunJob(home_, run_); }
  void Pause() override { HaltJob(home_, id(), catalog::JobState::kStopped); }

 private:
  Home home_;
  JobControl control_;
  JobRun run_;
};

template <typename Stored>
DefinitionReport ReportOf(const Stored& stored) {
  const std::string yaml = catalog::DefinitionText(stored);
  return {stored.definition.name.text, StableDigest(yaml), yaml};
}

}  // namespace

Engine::Engine(EngineOptions options) : home_(std::make_unique<Home>(std::move(options))) {}

Engine::Engine(std::unique_ptr<Home> home) : home_(std::move(home)) {}

Engine::~Engine() = default;

std::unique_ptr<Engine> Engine::In(const std::string& project) const {
  return std::unique_ptr<Engine>(new Engine(std::make_unique<Home>(*home_, project)));
}

std::vector<std::string> Engine::ProjectNames() {
  return home_->catalog().ProjectNames();
}

ProjectSummary Engine::Summarize() {
  const catalog::Project project = Load(*home_);
  ProjectSummary summary{project.name, project.time_zone};
  for (const auto& [key, table] : project.tables) {
    summary.tables.push_back({ReportOf(table), table.table, table.statistics,
                              source::kSourceKindWords.at(Position(source::KindOf(table))),
                              table.connection ? table.connection->name.text : ""});
  }
  std::ranges::copy(project.connections | std::views::values, std::back_inserter(summary.connections));
  for (const auto& [key, model] : project.models) {
    summary.models.push_back({ReportOf(model), model.definition, model.time_zone});
  }
  return summary;
}

ApplyReport Engine::Apply(const std::filesystem::path& file, const ApplyOptions& options) {
  return Apply(ReadDefinitionFile(file), options);
}

ApplyReport Engine::Apply(const DefinitionFile& file, const ApplyOptions& options) {
  return ApplyDefinition(*home_, file, options);
}

std::string Engine::Export(const std::optional<std::string>& model) {
  catalog::Project project = Load(*home_);
  if (model) {
    KeepOnlyModel(project, *model);
  }
  model::Definition definition{
      .time_zone = {project.models.empty() ? project.time_zone : project.models.begin()->second.time_zone}};
  if (home_->options().project) {
    definition.project = {project.name};
  }
  for (const auto& [key, table] : project.tables) {
    definition.tables.push_back(table.definition);
  }
  for (const auto& [key, connection] : project.connections) {
    const auto uses_it = [&key](const model::TableDefinition& table) {
      return table.connection && SameName(table.connection->text, key);
    };
    if (!model || std::ranges::any_of(definition.tables, uses_it)) {
      definition.connections.push_back(connection);
    }
  }
  for (const auto& [key, stored] : project.models) {
    if (stored.time_zone != definition.time_zone.text) {
      throw UserError(ErrorCode::kConflict,
                      "The models are in different time zones, and a file has one. Export them one at a time.");
    }
    definition.models.push_back(stored.definition);
  }
  return model::WriteDefinition(definition);
}

std::vector<std::string> Engine::ModelNames() {
  std::vector<std::string> names;
  for (const auto& [key, model] : Load(*home_).models) {
    names.push_back(model.definition.name.text);
  }
  return names;
}

std::vector<TableReport> Engine::Analyze(const std::optional<std::string>& model, const ProgressListener& progress) {
  return AnalyzeProject(*home_, model, progress);
}

PlanReport Engine::Plan(const std::string& model) {
  return PlanModel(*home_, model);
}

PlanReport Engine::Preview(const DefinitionFile& file) {
  return PreviewModel(*home_, file);
}

BuildReport Engine::Build(const std::string& model, const BuildOptions& options) {
  JobRun job(
      *home_,
      {options.force ? catalog::JobKind::kRefresh : catalog::JobKind::kBuild,
       FindModel(Load(*home_), model).definition.name.text, options.range, options.algorithm, options.allow_data_loss},
      options.control);
  return RunJob(*home_, job);
}

BuildReport Engine::Merge(const std::string& model, model::DayRange range, const JobControl& control) {
  JobRun job(*home_, {catalog::JobKind::kMerge, FindModel(Load(*home_), model).definition.name.text, range}, control);
  return RunJob(*home_, job);
}

BuildReport Engine::Resume(uint64_t job, const JobControl& control) {
  JobRun run(*home_, job, Takeover::kResume, control);
  return RunJob(*home_, run);
}

std::unique_ptr<PendingJob> Engine::Submit(catalog::JobRequest request, const std::atomic<bool>& stop) {
  request.model = FindModel(Load(*home_), request.model).definition.name.text;
  return std::make_unique<SubmittedJob>(*home_, stop, std::move(request));
}

std::unique_ptr<PendingJob> Engine::Resubmit(uint64_t job, const std::atomic<bool>& stop) {
  return std::make_unique<SubmittedJob>(*home_, stop, job, Takeover::kResume);
}

uint64_t Engine::Enqueue(catalog::JobRequest request) {
  request.model = FindModel(Load(*home_), request.model).definition.name.text;
  return EnqueueJob(*home_, std::move(request));
}

void Engine::Requeue(uint64_t job) {
  RequeueJob(*home_, job);
}

size_t Engine::CountQueued() {
  return std::ranges::count_if(home_->catalog().ActiveJobs(),
                               [](const auto& entry) { return entry.second.runner.empty(); });
}

std::unique_ptr<PendingJob> Engine::TakeQueued(const std::atomic<bool>& stop) {
  for (const auto& [project, job] : JobsToTake(*home_)) {
    try {
      return std::make_unique<SubmittedJob>(Home(*home_, project), stop, job, Takeover::kClaim);
    } catch (const UserError& error) {
      if (error.code() != ErrorCode::kConflict) {  // That is another node, which was quicker.
        throw;
      }
    }
  }
  return nullptr;
}

void Engine::RemoveJob(uint64_t job) {
  catalog::Catalog& catalog = home_->catalog();
  catalog.UpdateJob(home_->project(), job, [](catalog::Job& stored) {
    if (stored.is_active()) {
      throw UserError(ErrorCode::kConflict, "Job {} has not ended. Discard it first.", stored.id);
    }
    stored.state = catalog::JobState::kDiscarded;  // So that nothing resumes it meanwhile.
  });
  catalog.RemoveJob(home_->project(), job);
}

std::vector<catalog::Job> Engine::Jobs() {
  return ListJobs(*home_);
}

catalog::Job Engine::Halt(uint64_t job, catalog::JobState state) {
  return HaltJob(*home_, job, state);
}

std::vector<ModelStatus> Engine::Status(const std::optional<std::string>& model) {
  return StatusOf(*home_, model);
}

std::vector<model::DayRange> Engine::EditSegments(const std::string& model, SegmentEdit edit, SegmentChoice choice,
                                                  bool allow_data_loss) {
  return EditModelSegments(*home_, model, edit, choice, allow_data_loss);
}

VerifyReport Engine::Verify(const std::optional<std::string>& model, const ProgressListener& progress) {
  return VerifyFiles(*home_, model, progress);
}

uint64_t Engine::Backup(const std::filesystem::path& folder) {
  return BackUp(*home_, folder);
}

void Engine::ClaimStorage() {
  storage::ClaimStorage(home_->storage());
}

uint64_t Engine::MoveHome() {
  return MoveIntoCluster(*home_);
}

void Engine::CollectGarbage() {
  home_->CollectGarbage();
}

Change Engine::Drop(const std::string& name, std::optional<Subject> subject, bool allow_data_loss) {
  Change change{.subject = SubjectOf(Load(*home_), name, subject), .name = name, .action = Action::kRemoved};
  catalog::Catalog& catalog = home_->catalog();
  catalog.Update(home_->project(), [&](catalog::Project& project) {
    if (change.subject == Subject::kTable) {
      DropTable(project, name, allow_data_loss);
      return;
    }
    if (change.subject == Subject::kConnection) {
      DropConnection(project, name);
      return;
    }
    if (!allow_data_loss) {
      const catalog::ProjectModel& model = FindModel(project, name);
      Fates(*home_, project, model.definition).RefuseLoss(model.segments, "Dropping it");
    }
    project.models.erase(Lower(name));
  });
  home_->DropOrphanedSchedules(home_->project());
  home_->CollectGarbage();
  return change;
}

std::unique_ptr<Session> Engine::Connect() {
  return OpenSession(*home_);
}

std::unique_ptr<RestrictedSession> Engine::ConnectRestricted(const catalog::Access& access,
                                                             const std::string& time_zone) {
  return OpenRestrictedSession(*home_, access, time_zone);
}

sql::QueryStats Engine::ExplainFor(const std::string& user, dialect::Dialect dialect, const std::string& sql) {
  const std::shared_ptr<const catalog::Administration> administration = Administer();
  const auto found = administration->users.find(Lower(user));
  if (found == administration->users.end()) {
    throw UserError(ErrorCode::kNotFound, "There is no user '{}'.", user);
  }
  return ExplainUnder(*home_, found->second.AccessTo(home_->project()), dialect, sql);
}

void Engine::Advance() {
  home_->AdvanceProjects();
}

DataVersion Engine::Version() {
  return home_->Version();
}

std::vector<catalog::Grant> Engine::SettleGrants(const std::vector<catalog::Grant>& held,
                                                 std::vector<catalog::Grant> wanted) {
  return engine::SettleGrants(*home_, held, std::move(wanted));
}

void Engine::PinOldGrants() {
  engine::PinOldGrants(*home_);
}

void Engine::Record(catalog::QueryRecord record) {
  RecordQuery(*home_, std::move(record));
}

std::vector<catalog::QueryRecord> Engine::History(catalog::HistoryFilter filter) {
  if (filter.user && !filter.user_id) {
    const std::shared_ptr<const catalog::Administration> administration = Administer();
    if (const auto found = administration->users.find(Lower(*filter.user)); found != administration->users.end()) {
      filter.user = found->second.name;
    }
  }
  return home_->history().Read(home_->project(), filter);
}

std::shared_ptr<const catalog::Administration> Engine::Administer() {
  return home_->CurrentAdministration();
}

void Engine::Administer(const std::function<void(catalog::Administration&)>& change) {
  home_->catalog().UpdateAdministration(change);
}

}  // namespace kyanite::engine
