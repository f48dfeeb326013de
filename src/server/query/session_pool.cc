#include "server/query/session_pool.h"

#include <algorithm>
#include <utility>

#include "base/activity.h"
#include "base/pause.h"
#include "base/text.h"
#include "server/log.h"

namespace kyanite::server {
namespace {

using Clock = std::chrono::steady_clock;

/// A session follows the changes, but keeps a little of each version of a table that it has seen.
constexpr uint32_t kMaxVersions = 32;

}  // namespace

std::string Principal::Key() const {
  return QuoteText(Lower(project)) + " " + QuoteText(time_zone) + " " + QuoteText(access.Key());
}

SessionPool::SessionPool(engine::Engine& engine)
    : engine_(engine), sweeper_([this](const std::stop_token& stop) {
        constexpr double kPatienceSeconds = 10;
        while (PauseUnlessStopped(stop, std::chrono::seconds(1))) {
          LogFailure("closing idle sessions", [this] {
            Sweep(RunActivity(
                [this] {
                  engine_.Advance();
                  return engine_.Version();
                },
                kPatienceSeconds));
          });
        }
      }) {}

SessionPool::Entry SessionPool::Take(const Principal& principal, engine::DataVersion version) {
  std::string key = principal.Key();
  std::unique_lock lock(mutex_);
  if (const auto found = std::ranges::find(idle_, key, &Entry::key); found != idle_.end()) {
    Entry entry = std::move(*found);
    idle_.erase(found);
    lock.unlock();
    if (std::exchange(entry.version, version) == version ||
        (++entry.versions <= kMaxVersions && !entry.session->IsOutdated())) {
      return entry;
    }
  } else {
    lock.unlock();
  }
  return {std::move(key), version, 0,
          engine_.In(principal.project)->ConnectRestricted(principal.access, principal.time_zone)};
}

void SessionPool::Return(Entry entry) {
  constexpr size_t kMaxIdle = 128;
  entry.used_at = Clock::now();
  Entry oldest;  // Closed after the lock is let go.
  const std::scoped_lock lock(mutex_);
  idle_.push_front(std::move(entry));
  if (idle_.size() > kMaxIdle) {
    oldest = std::move(idle_.back());
    idle_.pop_back();
  }
}

void SessionPool::Sweep(engine::DataVersion version) {
  constexpr std::chrono::minutes kMaxIdleTime(30);
  std::list<Entry> closing;
  const std::scoped_lock lock(mutex_);
  if (is_memory_short_.exchange(false)) {
    closing.swap(idle_);
  }
  for (auto next = idle_.begin(); next != idle_.end();) {
    if (const auto entry = next++;
        Clock::now() - entry->used_at >
        (entry->version == version ? Clock::duration(kMaxIdleTime) : std::chrono::seconds(1))) {
      closing.splice(closing.end(), idle_, entry);
    }
  }
}

}  // namespace kyanite::server
