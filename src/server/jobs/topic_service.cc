#include "server/jobs/topic_service.h"

#include <algorithm>
#include <chrono>

#include "base/pause.h"
#include "server/log.h"
#include "server/lookup.h"

namespace kyanite::server {

using Clock = std::chrono::steady_clock;

TopicService::TopicService(engine::Engine& engine, JobQueue& jobs)
    : engine_(engine), jobs_(jobs), supervisor_([this](const std::stop_token& stop) { Supervise(stop); }) {}

TopicService::~TopicService() {
  stopping_ = true;
}

void TopicService::Supervise(const std::stop_token& stop) {
  uint64_t seen = 0;
  do {
    LogFailure("topics", [&] {
      const bool has_lost =
          std::erase_if(threads_, [](const auto& entry) { return entry.second.has_ended.load(); }) != 0;
      if (const uint64_t version = engine_.Version().catalog; std::exchange(seen, version) == version && !has_lost) {
        return;
      }
      for (const std::string& project : engine_.ProjectNames()) {
        for (const auto& [table, models] : engine_.In(project)->Topics()) {
          if (const auto [entry, is_new] = threads_.try_emplace({project, table}); is_new) {
            entry->second.thread = std::jthread([this, entry](const std::stop_token& own) {
              Follow(entry->first.first, entry->first.second, own);
              entry->second.has_ended = true;
            });
          }
        }
      }
    });
  } while (PauseUnlessStopped(stop, std::chrono::seconds(1)));
}

void TopicService::Follow(const std::string& project, const std::string& table, const std::stop_token& stop) {
  constexpr std::chrono::seconds kBuildEvery(30);
  constexpr std::chrono::seconds kRetryAfter(2);
  const std::unique_ptr<engine::Engine> engine = engine_.In(project);
  Clock::time_point built_at = Clock::now();
  std::string last_fault;  // An outage is logged once.
  do {
    try {
      const std::unique_ptr<engine::TopicFollower> follower = engine->Follow(table, stopping_);
      for (engine::CopyReport report; follower && !stopping_ && follower->Step(report); report = {}) {
        std::ranges::for_each(report.warnings, Log);
        last_fault.clear();
        if (Clock::now() - built_at < kBuildEvery) {
          continue;
        }
        built_at = Clock::now();
        auto topics = engine->Topics();
        for (const std::string& model : topics[table]) {
          LogFailure("model " + model, [&] {
            if (!HasActiveJob(*engine, model) && engine->Status(model).front().cause) {
              jobs_.Submit(project, {.model = model});
            }
          });
        }
      }
      if (!engine->Topics().contains(table)) {
        return;
      }
    } catch (const std::exception& error) {
      if (!stopping_ && std::exchange(last_fault, error.what()) != error.what()) {
        Log(fmt::format("table {}: {}", table, error.what()));
      }
    }
  } while (!stopping_ && PauseUnlessStopped(stop, kRetryAfter));
}

}  // namespace kyanite::server
