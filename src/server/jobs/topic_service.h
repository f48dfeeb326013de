#pragma once

#include <atomic>
#include <map>
#include <string>
#include <thread>
#include <utility>

#include "engine/engine.h"
#include "server/jobs/job_queue.h"

namespace kyanite::server {

/// Follows the topics of all projects, each on a thread of its own, and has their models built now and then. Between
/// builds, queries cube the new messages themselves.
class TopicService {
 public:
  TopicService(engine::Engine& engine, JobQueue& jobs);
  ~TopicService();

 private:
  struct Thread {
    std::atomic<bool> has_ended = false;
    std::jthread thread;
  };

  void Supervise(const std::stop_token& stop);
  /// Until the table is no topic.
  void Follow(const std::string& project, const std::string& table, const std::stop_token& stop);

  engine::Engine& engine_;
  JobQueue& jobs_;
  std::atomic<bool> stopping_ = false;
  std::map<std::pair<std::string, std::string>, Thread> threads_;  // By project and table.
  std::jthread supervisor_;
};

}  // namespace kyanite::server
