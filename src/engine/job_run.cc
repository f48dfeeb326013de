#include "engine/job_run.h"

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "base/text.h"

namespace kyanite {
namespace {

std::filesystem::path LockPath(const Home& home, const std::string& name) {
  return home.options().home / "locks" / name;
}

std::string LogLine(std::string_view message) {
  return fmt::format("{} {}", NowText(), message);
}

std::string NewRunner() {
  std::random_device random;
  return fmt::format("job-{:08x}{:08x}", random(), random());
}

bool IsAlive(const Home& home, const Job& job) {
  const std::optional<File> lock = File::Open(LockPath(home, job.runner));
  return lock && !lock->TryLockExclusive();
}

void RemoveLock(const Home& home, const std::string& runner) {
  std::error_code ignored;
  std::filesystem::remove(LockPath(home, runner), ignored);
}

void NoticeDeath(const Home& home, Job& job) {
  if (job.is_active() && !IsAlive(home, job)) {
    job.state = JobState::kError;
    job.ended_at = NowText();
    job.log.push_back(LogLine("Its process has died."));
    RemoveLock(home, job.runner);
  }
}

UserError WrongState(const Job& job, std::string_view verb) {
  return {ErrorCode::kConflict, "Job {} is {}, so it cannot be {}.", job.id, kJobStateWords.at(Position(job.state)),
          verb};
}

}  // namespace

File LockModel(const Home& home, const std::string& model, const std::function<void()>& on_wait) {
  File lock = File::OpenOrCreate(
      LockPath(home, "model-" + StableDigest(QuoteName(Lower(home.project())) + QuoteName(Lower(model)))));
  while (!lock.TryLockExclusive()) {
    on_wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return lock;
}

JobRun::JobRun(const Home& home, const JobControl& control)
    : home_(home),
      control_(control),
      catalog_(home.OpenCatalog()),
      runner_(NewRunner()),
      own_lock_(File::OpenOrCreate(LockPath(home, runner_))) {
  own_lock_.LockShared();
}

JobRun::JobRun(const Home& home, JobRequest request, const JobControl& control) : JobRun(home, control) {
  job_ = {.request = std::move(request), .state = JobState::kPending, .runner = runner_, .created_at = NowText()};
  job_.id = catalog_->AddJob(home.project(), job_);
  is_new_ = true;
}

JobRun::JobRun(const Home& home, uint64_t id, const JobControl& control) : JobRun(home, control) {
  job_ = catalog_->UpdateJob(home.project(), id, [&](Job& job) {
    NoticeDeath(home, job);
    if (job.state != JobState::kStopped && job.state != JobState::kError) {
      throw WrongState(job, "resumed");
    }
    job.state = JobState::kPending;
    job.runner = runner_;
    job.ended_at.clear();
    job.steps.clear();
    job.log.push_back(LogLine("Resumed."));
  });
}

JobRun::~JobRun() {
  RemoveLock(home_, runner_);
}

JobState JobRun::Store(JobState state) {
  stored_at_ = Clock::now();
  const Job stored = catalog_->UpdateJob(home_.project(), job_.id, [&](Job& job) {
    if (job.runner != runner_) {
      return;
    }
    job.steps = job_.steps;
    job.log.insert(job.log.end(), unstored_log_.begin(), unstored_log_.end());
    if (job.is_active() || (state == JobState::kFinished && job.state == JobState::kStopped)) {
      job.state = state;
      job.ended_at = job.is_active() || state == JobState::kStopped ? "" : NowText();
    }
  });
  unstored_log_.clear();
  return job_.state = stored.runner == runner_ ? stored.state : JobState::kStopped;
}

void JobRun::StopIfAsked() {
  constexpr std::chrono::milliseconds kStoreEvery(500);
  if (job_.is_active() && control_.stop != nullptr && *control_.stop) {
    Store(JobState::kStopped);
  } else if (job_.is_active() && Clock::now() - stored_at_ >= kStoreEvery) {
    Store(job_.state);
  }
  if (job_.state == JobState::kDiscarded) {
    throw UserError(ErrorCode::kStopped, "Job {} was discarded. The segments that it finished are kept.", job_.id);
  }
  if (!job_.is_active()) {
    throw UserError(ErrorCode::kStopped,
                    "Job {0} is paused. The segments that it finished are kept, and `kyanite resume {0}` goes on.",
                    job_.id);
  }
}

void JobRun::Start() {
  bool has_told = false;
  model_lock_ = LockModel(home_, job_.request.model, [&] {
    if (!std::exchange(has_told, true) && control_.on_wait) {
      control_.on_wait(
          fmt::format("Waiting for another job of model {}; `kyanite jobs` shows it.", job_.request.model));
    }
    StopIfAsked();
  });
  job_.state = JobState::kRunning;
  stored_at_ = {};  // The first step stores it, so a build with nothing to do does not.
  reported_at_ = Clock::now();
}

void JobRun::Report(std::string_view step, double done) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::vector<JobStep>& steps = job_.steps;
  if (step_ < steps.size()) {
    steps[step_].seconds += std::chrono::duration<double>(now - reported_at_).count();
    steps[step_].done = 1;
  }
  reported_at_ = now;
  step_ = std::ranges::find(steps, step, &JobStep::name) - steps.begin();
  (step_ == steps.size() ? steps.emplace_back(std::string(step)) : steps[step_]).done = done;
  StopIfAsked();
  if (control_.progress) {
    control_.progress(step, done);
  }
}

void JobRun::Log(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  unstored_log_.push_back(LogLine(message));
}

void JobRun::Finish(bool did_anything) {
  model_lock_.reset();  // First, so that whoever sees the job ended finds the model free.
  if (is_new_ && !did_anything && !control_.keeps_idle_job) {
    catalog_->RemoveJob(home_.project(), job_.id);
    return;
  }
  for (JobStep& step : job_.steps) {
    step.done = 1;
  }
  Store(JobState::kFinished);
}

void JobRun::Fail(const std::exception& error) noexcept {
  model_lock_.reset();
  try {
    Log(error.what());
    Store(JobState::kError);
  } catch (const std::exception&) {
    return;
  }
}

std::vector<Job> ListJobs(const Home& home, Catalog& catalog) {
  std::vector<Job> jobs = catalog.Jobs(home.project());
  for (Job& job : jobs) {
    if (job.is_active() && !IsAlive(home, job)) {
      try {
        job = catalog.UpdateJob(home.project(), job.id, [&home](Job& stored) { NoticeDeath(home, stored); });
      } catch (const UserError& error) {
        if (error.code() != ErrorCode::kNotFound) {
          throw;
        }
        job.id = 0;  // It has just ended, with nothing to do.
      }
    }
  }
  std::erase_if(jobs, [](const Job& job) { return job.id == 0; });
  return jobs;
}

Job HaltJob(const Home& home, uint64_t id, JobState state) {
  return home.OpenCatalog()->UpdateJob(home.project(), id, [&](Job& job) {
    NoticeDeath(home, job);
    const bool pauses = state == JobState::kStopped;
    if (pauses ? !job.is_active() : job.state == JobState::kFinished || job.state == JobState::kDiscarded) {
      throw WrongState(job, pauses ? "paused" : "discarded");
    }
    job.state = state;
    job.ended_at = pauses ? "" : NowText();
    job.log.push_back(LogLine(pauses ? "Paused." : "Discarded."));
  });
}

}  // namespace kyanite
