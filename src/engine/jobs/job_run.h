#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "engine/engine.h"
#include "engine/home.h"

namespace kyanite::engine {

/// The right to change a model's segments, which one process has at a time. `on_wait` is called again and again until
/// it is free, and may throw.
[[nodiscard]] std::unique_ptr<catalog::Lease> LockModel(const Home& home, const std::string& model,
                                                        const std::function<void()>& on_wait);

enum class Takeover : uint8_t {
  kResume,  ///< Of a job that is paused or has failed.
  kClaim,   ///< Of one that waits for a job node.
};

/// This process's hold on a job, whose entry in the catalog it keeps up to date. Threads may share it.
class JobRun {
 public:
  /// Adds a job, as pending.
  JobRun(const Home& home, catalog::JobRequest request, const JobControl& control);
  /// Throws UserError, with kConflict, for a job in any other state.
  JobRun(const Home& home, uint64_t id, Takeover takeover, const JobControl& control);

  [[nodiscard]] uint64_t id() const { return job_.id; }
  [[nodiscard]] bool is_resumed() const { return !is_new_; }
  [[nodiscard]] const catalog::JobRequest& request() const { return job_.request; }
  [[nodiscard]] const JobControl& control() const { return control_; }
  /// On the model, once it has started.
  [[nodiscard]] const catalog::Lease& lease() const { return *model_lease_; }

  /// Waits for the model, and marks the job as running.
  void Start();
  /// Throws UserError, with kStopped, once the job is paused or discarded.
  void Report(std::string_view step, double done);
  void Log(std::string_view message);

  void Finish(bool did_anything);
  /// Does not throw: the catalog may be what failed, and the job is then noticed as dead.
  void Fail(const std::exception& error) noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  JobRun(const Home& home, const JobControl& control);
  /// Stores the steps, the log and the state, unless another process has changed the state; that it returns.
  catalog::JobState Store(catalog::JobState state);
  void StopIfAsked();

  const Home& home_;
  const JobControl& control_;
  catalog::Catalog& catalog_;
  std::string runner_;
  std::unique_ptr<catalog::Lease> own_lease_;
  std::unique_ptr<catalog::Lease> model_lease_;
  std::mutex mutex_;
  catalog::Job job_;
  std::vector<std::string> unstored_log_;
  bool is_new_ = false;
  size_t step_ = 0;
  Clock::time_point reported_at_ = Clock::now();
  Clock::time_point stored_at_ = Clock::now();
};

/// Oldest first. Those whose process has died are marked as failed, or go back to waiting.
[[nodiscard]] std::vector<catalog::Job> ListJobs(const Home& home);

/// These two leave a job for any job node to take.
uint64_t EnqueueJob(const Home& home, catalog::JobRequest request);
void RequeueJob(const Home& home, uint64_t id);
/// Those of all projects that wait for a job node and whose model is free, oldest first, each after its project.
[[nodiscard]] std::vector<std::pair<std::string, uint64_t>> JobsToTake(const Home& home);

catalog::Job HaltJob(const Home& home, uint64_t id, catalog::JobState state);

}  // namespace kyanite::engine
