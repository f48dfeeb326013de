#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/error.h"
#include "source/source.h"

namespace kyanite::source {

/// What a source had at one moment, or why it could not be looked at.
struct Listing {
  Sight seen;
  std::optional<UserError> error;
};

/// The newest listing of one source. Threads may share it.
class Watch {
 public:
  /// `changes`, if it is given, counts the listings that differ from the one before.
  explicit Watch(std::unique_ptr<Source> source, std::atomic<uint64_t>* changes = nullptr)
      : source_(std::move(source)), changes_(changes) {}

  [[nodiscard]] const Source& source() const { return *source_; }
  /// The same object for as long as nothing changes. Null before the first Look.
  [[nodiscard]] std::shared_ptr<const Listing> Latest() const;
  std::shared_ptr<const Listing> Look();

 private:
  std::unique_ptr<Source> source_;
  std::atomic<uint64_t>* changes_;
  std::mutex looking_;  // Keeps an older listing from replacing a newer one.
  mutable std::mutex mutex_;
  std::shared_ptr<const Listing> latest_;
};

/// Looks at sources again and again on a thread of its own, so that queries need not. Threads may share it.
class Watcher {
 public:
  explicit Watcher(std::chrono::milliseconds interval);

  /// From its first Look on, and for as long as the result is held.
  [[nodiscard]] std::shared_ptr<Watch> Follow(std::unique_ptr<Source> source);

  /// Grows whenever a source has changed.
  [[nodiscard]] uint64_t changes() const { return changes_; }

 private:
  void LookAtAll();

  std::atomic<uint64_t> changes_ = 0;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Watch>> watches_;
  std::jthread thread_;
};

}  // namespace kyanite::source
