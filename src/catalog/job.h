#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/definition.h"

namespace kyanite::catalog {

enum class JobKind : uint8_t { kBuild, kRefresh, kMerge };
/// Kylin's states. A paused job is kStopped.
enum class JobState : uint8_t { kNew, kPending, kRunning, kFinished, kError, kDiscarded, kStopped };

inline constexpr std::array<std::string_view, 3> kJobKindWords = {"build", "refresh", "merge"};
inline constexpr std::array<std::string_view, 7> kJobStateWords = {"NEW",   "PENDING",   "RUNNING", "FINISHED",
                                                                   "ERROR", "DISCARDED", "STOPPED"};

/// All that it takes to run a job, or to run it again.
struct JobRequest {
  JobKind kind = JobKind::kBuild;
  std::string model;
  model::DayRange range;
  std::optional<model::Algorithm> algorithm;  ///< Overrides the model's setting.
  bool allow_data_loss = false;
  bool unfolds = false;  ///< The folded segments that the range touches are built again period by period.
};

struct JobStep {
  std::string name;
  double done = 0;  ///< From 0 to 1.
  double seconds = 0;
};

struct Job {
  uint64_t id = 0;
  JobRequest request;
  JobState state = JobState::kNew;
  std::string runner;           ///< Names the lease of its process. Empty while it waits for any job node to take it.
  uint32_t spare_attempts = 0;  ///< How often it goes back to waiting when its process dies.
  std::string created_at;
  std::string ended_at;
  std::vector<JobStep> steps;
  std::vector<std::string> log;  ///< Each line starts with its time.

  [[nodiscard]] bool is_active() const { return state == JobState::kPending || state == JobState::kRunning; }
};

}  // namespace kyanite::catalog
