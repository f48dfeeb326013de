#include "base/thread_pool.h"

#include <gmock/gmock.h>

#include <array>
#include <chrono>
#include <latch>
#include <thread>

namespace kyanite {
namespace {

TEST(ThreadPool, AWaitingCallerHelpsWithALoopInsideItsOwn) {
  ThreadPool pool(2);
  std::latch outer(2);
  std::latch inner(2);
  std::array<std::thread::id, 2> ran_on;
  pool.ParallelFor(2, [&](size_t task, size_t /*worker*/) {
    outer.arrive_and_wait();
    if (task == 1) {
      pool.ParallelFor(2, [&](size_t nested, size_t /*worker*/) {
        ran_on.at(nested) = std::this_thread::get_id();
        inner.arrive_and_wait();
      });
    }
  });
  EXPECT_EQ(ran_on[1], std::this_thread::get_id());
}

TEST(ThreadPool, AWaitingCallerLeavesAnotherCallersLoopAlone) {
  ThreadPool pool(2);
  std::latch both_started(2);
  std::array<std::thread::id, 2> ran_on;
  const auto other_loop = [&] {
    pool.ParallelFor(2, [&](size_t task, size_t /*worker*/) {
      ran_on.at(task) = std::this_thread::get_id();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));  // A chance to take the second task.
    });
  };
  pool.ParallelFor(2, [&](size_t task, size_t /*worker*/) {
    both_started.arrive_and_wait();
    if (task == 1) {
      std::thread(other_loop).join();
    }
  });
  EXPECT_EQ(ran_on[1], ran_on[0]);
}

}  // namespace
}  // namespace kyanite
