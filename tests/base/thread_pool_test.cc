#include "base/thread_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace rankex {
namespace {

TEST(ThreadPool, DoesEachNumberOnceOnThreadsThatAllCallersShare) {
  constexpr size_t kCallers = 10;
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (size_t i = 0; i < kCallers; ++i) {
    callers.emplace_back([&] {
      for (int round = 0; round < 50; ++round) {
        std::vector<int> calls(16);
        RunInParallel(calls.size(), [&](size_t number) {
          ++calls[number];
          const std::lock_guard lock(mutex);
          threads.insert(std::this_thread::get_id());
        });
        EXPECT_THAT(calls, testing::Each(1));
      }
    });
  }
  callers.clear();
  EXPECT_LE(threads.size(), kCallers + std::thread::hardware_concurrency());
}

TEST(ThreadPool, RunsTwoAtOnce) {
  std::atomic<int> arrived = 0;
  RunInParallel(2, [&](size_t) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}

}  // namespace
}  // namespace rankex
