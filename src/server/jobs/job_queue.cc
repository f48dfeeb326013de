#include "server/jobs/job_queue.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/memory.h"
#include "base/names.h"
#include "base/pause.h"
#include "base/text.h"
#include "server/log.h"
#include "server/lookup.h"

namespace kyanite::server {
namespace {

bool IsDue(const catalog::Schedule& schedule, int64_t after, int64_t until) {
  const auto turn = [&](int64_t time) { return (time - schedule.offset_seconds) / schedule.every_seconds; };
  return schedule.every_seconds != 0 && turn(until) > turn(after);
}

/// A build that is under way, or that has nothing to do, would only lengthen the list of jobs.
bool NeedsBuild(engine::Engine& project, const std::string& model) {
  if (HasActiveJob(project, model)) {
    return false;
  }
  const engine::ModelStatus status = project.Status(model).front();
  return status.cause || status.reads_database;
}

void RefuseWhenFull(size_t waiting) {
  if (waiting >= JobQueue::kMaxWaiting) {
    throw UserError(ErrorCode::kBusy, "{} jobs are waiting already. Try again when some have run.",
                    JobQueue::kMaxWaiting);
  }
}

}  // namespace

JobQueue::JobQueue(const engine::EngineOptions& options, NodeRole role)
    : engine_(options), is_shared_(role != NodeRole::kAll || !options.cluster.catalog.empty()) {
  if (role == NodeRole::kQuery) {
    return;
  }
  worker_ = std::jthread([this](const std::stop_token& stop) { Work(stop); });
  scheduler_ = std::jthread([this](const std::stop_token& stop) { FollowSchedules(stop); });
  const std::chrono::seconds interval = std::max(options.cluster.grace, std::chrono::seconds(1));
  collector_ = std::jthread([this, interval](const std::stop_token& stop) {
    while (PauseUnlessStopped(stop, interval)) {
      engine_.CollectGarbage();
    }
  });
}

JobQueue::~JobQueue() {
  stopping_ = true;
  scheduler_ = {};
  worker_ = {};
  for (const std::unique_ptr<engine::PendingJob>& job : jobs_) {
    try {
      job->Pause();
    } catch (const UserError& error) {
      Log(error.what());
    }
  }
}

uint64_t JobQueue::Submit(const std::string& project, const catalog::JobRequest& request) {
  if (!is_shared_) {
    return Add([&] { return engine_.In(project)->Submit(request, stopping_); });
  }
  RefuseWhenFull(engine_.CountQueued());
  return engine_.In(project)->Enqueue(request);
}

void JobQueue::Resume(const std::string& project, uint64_t job) {
  if (!is_shared_) {
    Add([&] { return engine_.In(project)->Resubmit(job, stopping_); });
    return;
  }
  RefuseWhenFull(engine_.CountQueued());
  engine_.In(project)->Requeue(job);
}

size_t JobQueue::size() const {
  const std::scoped_lock lock(mutex_);
  return jobs_.size();
}

uint64_t JobQueue::Add(const std::function<std::unique_ptr<engine::PendingJob>()>& make) {
  const std::scoped_lock lock(mutex_);
  RefuseWhenFull(jobs_.empty() ? 0 : jobs_.size() - 1);
  jobs_.push_back(make());
  changed_.notify_one();
  return jobs_.back()->id();
}

std::unique_ptr<engine::PendingJob> JobQueue::TakeQueued() {
  try {
    return engine_.TakeQueued(stopping_);
  } catch (const std::exception& error) {
    Log(fmt::format("jobs: {}", error.what()));
    return nullptr;
  }
}

void JobQueue::Work(const std::stop_token& stop) {
  constexpr int kNiceness = 5;  // The threads that a job starts inherit it.
  setpriority(PRIO_PROCESS, gettid(), std::max(kNiceness, getpriority(PRIO_PROCESS, gettid())));
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (!changed_.wait_for(lock, stop, std::chrono::milliseconds(500), [this] { return !jobs_.empty(); })) {
      lock.unlock();
      std::unique_ptr<engine::PendingJob> taken = is_shared_ && !stopping_ ? TakeQueued() : nullptr;
      lock.lock();
      if (taken) {
        jobs_.push_back(std::move(taken));
      }
      continue;
    }
    engine::PendingJob& job = *jobs_.front();
    lock.unlock();
    try {
      const engine::BuildReport report = job.Run();
      Log(fmt::format("job {} of model {} finished in {:.1f} s", job.id(), report.model, report.seconds));
    } catch (const std::exception& error) {
      Log(fmt::format("job {} ended: {}", job.id(), error.what()));
    }
    ReturnFreedMemory();
    lock.lock();
    jobs_.pop_front();
  }
}

void JobQueue::FollowSchedules(const std::stop_token& stop) {
  std::shared_ptr<const catalog::Administration> administration = std::make_shared<catalog::Administration>();
  for (int64_t last = std::time(nullptr); PauseUnlessStopped(stop, std::chrono::milliseconds(500));) {
    const int64_t now = std::time(nullptr);
    LogFailure("schedules", [&] { administration = engine_.Administer(); });
    for (const catalog::Schedule& schedule : administration->schedules) {
      LogFailure("schedule of model " + schedule.model, [&] {
        if (IsDue(schedule, last, now) && NeedsBuild(*engine_.In(schedule.project), schedule.model)) {
          Submit(schedule.project, {.model = schedule.model});
        }
      });
    }
    last = now;
  }
}

}  // namespace kyanite::server
