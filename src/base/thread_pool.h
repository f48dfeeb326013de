#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace kyanite {

/// Runs loops on several threads. The threads start at the first loop that needs them.
class ThreadPool {
 public:
  using Body = std::function<void(size_t task, size_t worker)>;

  /// `threads` counts the caller of a loop, which takes part in it.
  explicit ThreadPool(size_t threads) : threads_(threads) {}

  [[nodiscard]] size_t threads() const { return threads_; }

  /// Calls `body` once for each task, starting them in order, and waits for them. Calls that overlap in time have
  /// different `worker` numbers, below threads(). After an exception no task starts, and the first is thrown here.
  /// Loops may nest, and may come from several threads at once.
  void ParallelFor(size_t tasks, const Body& body);

 private:
  struct Loop;

  void Serve(const std::stop_token& stop);
  void TakePart(Loop& loop, std::unique_lock<std::mutex>& lock);

  size_t threads_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Loop*> open_loops_;
  std::vector<std::jthread> helpers_;  // Last, so that they stop first.
};

}  // namespace kyanite
