#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>

#include "base/number_text.h"
#include "model/definition_words.h"
#include "server/lookup.h"
#include "server/rest/history_walk.h"
#include "server/rest/routes.h"

// Indexes, segments and jobs.

namespace kyanite::rest {
namespace {

struct Hits {
  uint64_t count = 0;
  std::optional<std::string> last_at;
};

/// By the index's id.
std::map<std::string, Hits> HitsOf(Engine& project, const std::string& model) {
  const std::string prefix = model + "/";
  std::map<std::string, Hits> all;
  WalkHistory(project, {}, [&](const QueryRecord& record) {
    for (auto name = record.indexes.begin(); name != record.indexes.end(); ++name) {
      if (SameName(name->substr(0, prefix.size()), prefix) && std::find(record.indexes.begin(), name, *name) == name) {
        Hits& hits = all[name->substr(prefix.size())];
        ++hits.count;
        hits.last_at = hits.last_at.value_or(record.at);
      }
    }
    return true;
  });
  return all;
}

HttpResponse PlanReply(PlanReport plan, std::map<std::string, Hits> hits, std::optional<int64_t> limit) {
  const size_t count = plan.indexes.size();
  uint64_t bytes = 0;
  for (const IndexSummary& index : plan.indexes) {
    bytes += index.bytes;
  }
  plan.indexes.resize(std::min<size_t>(count, limit.value_or(count)));

  Json reply = PlanJson(plan);
  auto entry = reply["indexes"].begin();
  for (const IndexSummary& index : plan.indexes) {
    const Hits& its = hits[index.id];
    (*entry)["state"] = index.built ? "built" : index.bytes != 0 ? "partial" : "unbuilt";
    (*entry)["hits"] = its.count;
    (*entry++)["last_hit_at"] = OrNull(its.last_at);
  }
  reply["index_count"] = count;
  reply["bytes"] = bytes;
  reply["source_bytes"] = plan.source_bytes;
  reply["expansion_rate"] =
      bytes == 0 ? Json() : OrNull(ExpansionRate(BuildReport{.bytes = bytes, .source_bytes = plan.source_bytes}));
  reply["estimated_bytes"] = OrNull(plan.estimated_bytes);
  return Reply(reply);
}

HttpResponse Preview(const Call& call) {
  const std::optional<int64_t> limit = call.fields.Integer("limit");
  return PlanReply(call.OpenProject()->Preview(DefinitionOf(call)), {}, limit);
}

HttpResponse ListIndexes(const Call& call) {
  const std::unique_ptr<Engine> project = call.OpenProject();
  PlanReport plan = project->Plan(call.capture("model"));
  std::map<std::string, Hits> hits = HitsOf(*project, plan.model);
  return PlanReply(std::move(plan), std::move(hits), std::nullopt);
}

DayRange RangeOf(const Fields& fields) {
  const std::optional<Day> from = fields.Date("from");
  const std::optional<Day> to = fields.Date("to");
  if (from && to && *to <= *from) {
    throw fields.Invalid("to", "after `from`; the range ends before that day");
  }
  if (!fields.Flag("undated")) {
    return RangeBetween(from, to);
  }
  if (from || to) {
    throw fields.Invalid("undated", "given without `from` and `to`");
  }
  return PeriodOf(kUndated, CalendarUnit::kDay);
}

HttpResponse ListSegments(const Call& call) {
  return Reply(StatusJson(call.OpenProject()->Status(call.capture("model")).front()));
}

HttpResponse EditSegments(SegmentEdit edit, const Call& call) {
  const Fields& fields = call.fields;
  const SegmentChoice choice{RangeOf(fields),
                             static_cast<uint32_t>(fields.Integer("older_than_days", 1, 1'000'000).value_or(0))};
  if (!fields.Flag("all") && choice.range.is_all() && choice.older_than_days == 0) {
    throw UserError(ErrorCode::kBadRequest,
                    "The request needs one of `from`, `to`, `undated`, `older_than_days` and `all`.");
  }
  Json labels = Json::array();
  for (const DayRange range :
       call.OpenProject()->EditSegments(call.capture("model"), edit, choice, fields.Flag("allow_data_loss"))) {
    labels.push_back(range.Label());
  }
  return Reply({{"segments", std::move(labels)}});
}

HttpResponse Submit(JobKind kind, const Call& call) {
  const std::unique_ptr<Engine> project = call.OpenProject();
  const Fields& fields = call.fields;
  const uint64_t id = call.services.jobs.Submit(
      call.project(), {kind, call.capture("model"), RangeOf(fields),
                       fields.Choice<Algorithm>("algorithm", kAlgorithmWords), fields.Flag("allow_data_loss")});
  return Reply(JobJson(FindJob(*project, id)), 202);
}

HttpResponse ListJobs(const Call& call) {
  std::vector<Job> jobs = call.OpenProject()->Jobs();
  if (const std::optional<std::string> model = call.fields.Text("model")) {
    std::erase_if(jobs, [&model](const Job& job) { return !SameName(job.request.model, *model); });
  }
  return Reply(JobsJson(jobs));
}

uint64_t JobId(const Call& call) {
  const std::optional<uint64_t> id = ParseNumber<uint64_t>(call.capture("job"));
  if (!id) {
    throw UserError(ErrorCode::kNotFound, "There is no job '{}'. Jobs have numbers.", call.capture("job"));
  }
  return *id;
}

HttpResponse ShowJob(const Call& call) {
  return Reply(JobJson(FindJob(*call.OpenProject(), JobId(call))));
}

HttpResponse Halt(JobState state, const Call& call) {
  return Reply(JobJson(call.OpenProject()->Halt(JobId(call), state)));
}

HttpResponse Resume(const Call& call) {
  const std::unique_ptr<Engine> project = call.OpenProject();
  call.services.jobs.Resume(call.project(), JobId(call));
  return Reply(JobJson(FindJob(*project, JobId(call))), 202);
}

HttpResponse Verify(const Call& call) {
  return Reply(VerifyJson(call.OpenProject()->Verify(call.fields.Text("model"), {})));
}

HttpResponse BackUp(const Call& call) {
  const std::string folder = call.fields.NeededText("folder");
  if (folder.empty()) {
    throw call.fields.Invalid("folder", "a path");
  }
  const uint64_t files = call.services.engine.Backup(folder);
  return Reply({{"folder", std::filesystem::absolute(folder).string()}, {"files", files}});
}

}  // namespace

void AddBuildRoutes(Routes& routes) {
  const std::string project = "/projects/{project}";
  routes.Add("POST", project + "/plan", Audience::kAdmin, Preview, {"yaml", "limit"});
  routes.Add("POST", project + "/verify", Audience::kAdmin, Verify, {"model"});
  routes.Add("POST", "/backup", Audience::kAdmin, BackUp, {"folder"});

  const std::string model = project + "/models/{model}";
  routes.Add("GET", model + "/indexes", Audience::kAdmin, ListIndexes);
  routes.Add("GET", model + "/segments", Audience::kAdmin, ListSegments);
  for (const auto& [verb, edit] :
       {std::pair("freeze", SegmentEdit::kFreeze), {"thaw", SegmentEdit::kThaw}, {"drop", SegmentEdit::kDrop}}) {
    routes.Add("POST", model + "/segments/" + verb, Audience::kAdmin, std::bind_front(EditSegments, edit),
               {"from", "to", "undated", "all", "older_than_days", "allow_data_loss"});
  }
  const std::vector<std::string> build{"from", "to", "undated", "algorithm", "allow_data_loss"};
  routes.Add("POST", model + "/build", Audience::kAdmin, std::bind_front(Submit, JobKind::kBuild), build);
  routes.Add("POST", model + "/refresh", Audience::kAdmin, std::bind_front(Submit, JobKind::kRefresh), build);
  routes.Add("POST", model + "/merge", Audience::kAdmin, std::bind_front(Submit, JobKind::kMerge), {"from", "to"});

  const std::string job = project + "/jobs/{job}";
  routes.Add("GET", project + "/jobs", Audience::kAdmin, ListJobs, {"model"});
  routes.Add("GET", job, Audience::kAdmin, ShowJob);
  routes.Add("POST", job + "/pause", Audience::kAdmin, std::bind_front(Halt, JobState::kStopped));
  routes.Add("POST", job + "/resume", Audience::kAdmin, Resume);
  routes.Add("POST", job + "/discard", Audience::kAdmin, std::bind_front(Halt, JobState::kDiscarded));
}

}  // namespace kyanite::rest
