#include "server/lookup.h"

#include <algorithm>

namespace kyanite {
namespace {

auto IsOf(const std::string& project, const std::string& model) {
  return [&](const Schedule& other) { return SameName(other.project, project) && SameName(other.model, model); };
}

}  // namespace

Job FindJob(Engine& project, uint64_t id) {
  std::vector<Job> jobs = project.Jobs();
  const auto found = std::ranges::find(jobs, id, &Job::id);
  if (found == jobs.end()) {
    throw UserError(ErrorCode::kNotFound, "There is no job {}.", id);
  }
  return std::move(*found);
}

bool HasActiveJob(Engine& project, const std::string& model) {
  return std::ranges::any_of(
      project.Jobs(), [&model](const Job& job) { return job.is_active() && SameName(job.request.model, model); });
}

std::optional<Schedule> FindSchedule(Engine& engine, const std::string& project, const std::string& model) {
  const std::shared_ptr<const Administration> administration = engine.Administer();
  const auto found = std::ranges::find_if(administration->schedules, IsOf(project, model));
  return found == administration->schedules.end() ? std::nullopt : std::optional(*found);
}

void SetSchedule(Engine& engine, const Schedule& schedule) {
  engine.Administer([&schedule](Administration& administration) {
    std::erase_if(administration.schedules, IsOf(schedule.project, schedule.model));
    if (schedule.every_seconds != 0) {
      administration.schedules.push_back(schedule);
    }
  });
}

}  // namespace kyanite
