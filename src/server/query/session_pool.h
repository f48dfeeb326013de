#pragma once

#include <atomic>
#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/memory.h"
#include "engine/engine.h"

namespace kyanite::server {

/// All that a restricted session is made for.
struct Principal {
  std::string project;
  catalog::Access access;
  std::string time_zone;

  [[nodiscard]] std::string Key() const;
};

/// Sessions hold what they have learnt of a project, so queries with the same rights take turns with a few of them.
/// Threads may share it.
class SessionPool {
 public:
  struct Entry {
    std::string key;
    engine::DataVersion version;  ///< At its last use.
    uint32_t versions = 0;        ///< How many it has met.
    std::unique_ptr<engine::RestrictedSession> session;
    std::chrono::steady_clock::time_point used_at;
  };

  explicit SessionPool(engine::Engine& engine);

  [[nodiscard]] Entry Take(const Principal& principal, engine::DataVersion version);
  /// Not one that was interrupted.
  void Return(Entry entry);

 private:
  /// Closes those that are idle with an earlier version of the data, or long unused, or all when memory is short. That
  /// lets go of the files that they hold.
  void Sweep(engine::DataVersion version);

  engine::Engine& engine_;
  std::mutex mutex_;
  std::list<Entry> idle_;  // The last used first.
  std::atomic<bool> is_memory_short_ = false;
  Reclaimer reclaimer_{Reclaimer::Kind::kCache, [this](uint64_t /*bytes*/) { is_memory_short_ = true; }};
  std::jthread sweeper_;
};

}  // namespace kyanite::server
