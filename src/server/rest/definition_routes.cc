#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "server/lookup.h"
#include "server/rest/routes.h"

// Tables and models, as they are defined.

namespace kyanite::server::rest {
namespace {

constexpr int64_t kMaxScheduleSeconds = 366 * 86'400;

HttpResponse Export(const Call& call) {
  return Reply({{"yaml", call.OpenProject()->Export(call.fields.Text("model"))}});
}

std::map<std::string, std::string> RevisionsIn(const Fields& fields) {
  std::map<std::string, std::string> revisions;
  for (const std::string& name : fields.Keys()) {
    revisions[name] = fields.NeededText(name);
  }
  return revisions;
}

void CheckProjectName(const std::string& name) {
  constexpr size_t kMaxBytes = 63;  // PostgreSQL's clients cut a longer name of a database.
  if (name.empty() || name.size() > kMaxBytes ||
      std::ranges::any_of(name, [](char letter) { return static_cast<unsigned char>(letter) < ' '; })) {
    throw UserError(ErrorCode::kBadRequest, "A project's name has 1 to {} bytes, and no control character.", kMaxBytes);
  }
}

HttpResponse Apply(const Call& call) {
  const Fields& fields = call.fields;
  const Fields revisions = fields.Object("revisions");
  revisions.RefuseAllBut({"tables", "models"});
  CheckProjectName(call.project());
  const engine::ApplyReport report =
      call.services.engine.In(call.project())
          ->Apply(DefinitionOf(call), {.prune = fields.Flag("prune"),
                                       .dry_run = fields.Flag("dry_run"),
                                       .allow_data_loss = fields.Flag("allow_data_loss"),
                                       .table_revisions = RevisionsIn(revisions.Object("tables")),
                                       .model_revisions = RevisionsIn(revisions.Object("models")),
                                       .offered_variables = call.services.options.offered_variables});
  report::Json changes = report::Json::array();
  for (const engine::Change& change : report.changes) {
    changes.push_back(ChangeJson(change));
  }
  return Reply({{"project", report.project},
                {"changes", std::move(changes)},
                {"models_to_build", report.models_to_build},
                {"warnings", report.warnings}});
}

bool Uses(const model::ModelDefinition& model, const std::string& table) {
  return SameName(model.fact.text, table) ||
         std::ranges::any_of(model.joins, [&table](const auto& join) { return SameName(join.table.text, table); });
}

report::Json TableJson(const engine::ProjectSummary& project, const engine::TableSummary& table) {
  report::Json columns = report::Json::array();
  for (const model::TableColumn& column : table.table->columns) {
    columns.push_back({{"name", column.name}, {"type", column.type.name}, {"computed", !column.sql.empty()}});
  }
  report::Json models = report::Json::array();
  for (const engine::ModelSummary& model : project.models) {
    if (Uses(model.definition, table.name)) {
      models.push_back(model.name);
    }
  }
  uint64_t bytes = 0;
  for (const Piece& file : table.table->files) {
    bytes += file.size;
  }
  return {{"name", table.name},
          {"revision", table.revision},
          {"yaml", table.yaml},
          {"source", table.source},
          {"files", table.table->files.size()},
          {"bytes", bytes},
          {"models", std::move(models)},
          {"columns", std::move(columns)},
          {"statistics", table.statistics ? report::StatisticsJson(table.name, *table.statistics) : report::Json()}};
}

HttpResponse ListTables(const Call& call) {
  const engine::ProjectSummary project = call.OpenProject()->Summarize();
  report::Json tables = report::Json::array();
  for (const engine::TableSummary& table : project.tables) {
    tables.push_back(TableJson(project, table));
  }
  return Reply({{"tables", std::move(tables)}});
}

HttpResponse ShowTable(const Call& call) {
  const engine::ProjectSummary project = call.OpenProject()->Summarize();
  return Reply(TableJson(project, Named(project.tables, call.capture("table"), "table")));
}

HttpResponse DropTable(const Call& call) {
  return Reply(ChangeJson(
      call.OpenProject()->Drop(call.capture("table"), engine::Subject::kTable, call.fields.Flag("allow_data_loss"))));
}

HttpResponse Analyze(const Call& call) {
  return Reply(report::AnalysisJson(call.OpenProject()->Analyze(call.fields.Text("model"), {})));
}

report::Json ScheduleJson(const Call& call, const std::string& model) {
  const std::optional<catalog::Schedule> schedule = FindSchedule(call.services.engine, call.project(), model);
  return schedule
             ? report::Json{{"every_seconds", schedule->every_seconds}, {"offset_seconds", schedule->offset_seconds}}
             : report::Json();
}

/// A model that its tables no longer fit must still be there to be mended.
engine::ModelStatus StatusOrFault(engine::Engine& project, const std::string& model) {
  try {
    return project.Status(model).front();
  } catch (const UserError& error) {
    return {.model = model, .cause = error.what()};
  }
}

report::Json ModelJson(const Call& call, engine::Engine& project, const engine::ModelSummary& model) {
  const engine::ModelStatus status = StatusOrFault(project, model.name);
  engine::SegmentReport total;
  uint64_t built = 0;
  for (const engine::SegmentReport& segment : status.segments) {
    built += segment.built_at ? 1 : 0;
    total.fact_rows += segment.fact_rows;
    total.bytes += segment.bytes;
    total.built_at = std::max(total.built_at, segment.built_at);
  }
  return {{"name", model.name},
          {"revision", model.revision},
          {"yaml", model.yaml},
          {"fact", model.definition.fact.text},
          {"time_zone", model.time_zone},
          {"partitioned", model.definition.partition.has_value()},
          {"stale", status.cause.has_value()},
          {"cause", report::OrNull(status.cause)},
          {"built_segments", built},
          {"fact_rows", total.fact_rows},
          {"bytes", total.bytes},
          {"built_at", report::OrNull(total.built_at)},
          {"schedule", ScheduleJson(call, model.name)}};
}

HttpResponse ListModels(const Call& call) {
  const std::unique_ptr<engine::Engine> project = call.OpenProject();
  report::Json models = report::Json::array();
  for (const engine::ModelSummary& model : project->Summarize().models) {
    models.push_back(ModelJson(call, *project, model));
  }
  return Reply({{"models", std::move(models)}});
}

HttpResponse ShowModel(const Call& call) {
  const std::unique_ptr<engine::Engine> project = call.OpenProject();
  return Reply(ModelJson(call, *project, Named(project->Summarize().models, call.capture("model"), "model")));
}

HttpResponse DropModel(const Call& call) {
  const engine::Change change =
      call.OpenProject()->Drop(call.capture("model"), engine::Subject::kModel, call.fields.Flag("allow_data_loss"));
  return Reply(ChangeJson(change));
}

std::string ModelName(const Call& call) {
  return Named(call.OpenProject()->Summarize().models, call.capture("model"), "model").name;
}

HttpResponse ShowSchedule(const Call& call) {
  return Reply({{"schedule", ScheduleJson(call, ModelName(call))}});
}

HttpResponse PutSchedule(const Call& call) {
  call.fields.Need("every_seconds");
  const int64_t every = *call.fields.Integer("every_seconds", 1, kMaxScheduleSeconds);
  const int64_t offset = call.fields.Integer("offset_seconds", 0, every - 1).value_or(0);
  SetSchedule(call.services.engine,
              {Lower(call.project()), ModelName(call), static_cast<uint32_t>(every), static_cast<uint32_t>(offset)});
  return ShowSchedule(call);
}

HttpResponse DropSchedule(const Call& call) {
  SetSchedule(call.services.engine, {call.project(), ModelName(call)});
  return ShowSchedule(call);
}

}  // namespace

report::Json ChangeJson(const engine::Change& change) {
  constexpr std::array kActions{"added", "changed", "unchanged", "removed"};
  return {{"subject", engine::kSubjectWords.at(Position(change.subject))},
          {"name", change.name},
          {"action", kActions.at(Position(change.action))}};
}

engine::DefinitionFile DefinitionOf(const Call& call) {
  return {call.fields.NeededText("yaml"), "definition",
          (std::filesystem::current_path() / call.fields.Text("folder").value_or("")).lexically_normal()};
}

void AddDefinitionRoutes(Routes& routes) {
  const std::string project = "/projects/{project}";
  routes.Add("GET", project + "/definition", Audience::kAdmin, Export, {"model"});
  routes.Add("POST", project + "/definition", Audience::kAdmin, Apply,
             {"yaml", "folder", "dry_run", "prune", "allow_data_loss", "revisions"});
  routes.Add("POST", project + "/analyze", Audience::kAdmin, Analyze, {"model"});
  routes.Add("GET", project + "/tables", Audience::kAdmin, ListTables);
  routes.Add("GET", project + "/tables/{table}", Audience::kAdmin, ShowTable);
  routes.Add("DELETE", project + "/tables/{table}", Audience::kAdmin, DropTable, {"allow_data_loss"});
  routes.Add("GET", project + "/models", Audience::kAdmin, ListModels);

  const std::string model = project + "/models/{model}";
  routes.Add("GET", model, Audience::kAdmin, ShowModel);
  routes.Add("DELETE", model, Audience::kAdmin, DropModel, {"allow_data_loss"});
  routes.Add("GET", model + "/schedule", Audience::kAdmin, ShowSchedule);
  routes.Add("PUT", model + "/schedule", Audience::kAdmin, PutSchedule, {"every_seconds", "offset_seconds"});
  routes.Add("DELETE", model + "/schedule", Audience::kAdmin, DropSchedule);
}

}  // namespace kyanite::server::rest
