#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>

namespace rankex {
namespace {

// Null if the system has no threads to spare. It lasts as long as the process.
Eigen::ThreadPool* Pool() {
  static Eigen::ThreadPool* const pool = []() -> Eigen::ThreadPool* {
    try {
      const auto processors = static_cast<int>(std::thread::hardware_concurrency());
      return new Eigen::ThreadPool(std::max(processors - 1, 1), /*allow_spinning=*/false);
    } catch (const std::system_error&) {
      return nullptr;
    }
  }();
  return pool;
}

// A helper may come to it after the caller has returned, and then finds nothing to do.
struct Job {
  Job(size_t count, absl::FunctionRef<void(size_t)> work) : count(count), work(work) {}

  void Help() {
    for (size_t number = next++; number < count; number = next++) {
      work(number);
      const std::lock_guard lock(mutex);
      if (++done == count) finished.notify_one();
    }
  }

  const size_t count;
  const absl::FunctionRef<void(size_t)> work;
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::condition_variable finished;
  size_t done = 0;
};

}  // namespace

void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> work) {
  if (count == 1) return work(0);
  const auto job = std::make_shared<Job>(count, work);
  Eigen::ThreadPool* const pool = Pool();
  const size_t threads = std::min<size_t>(count, pool != nullptr ? pool->NumThreads() + 1 : 1);
  for (size_t helper = 1; helper < threads; ++helper) pool->Schedule([job] { job->Help(); });
  job->Help();
  std::unique_lock lock(job->mutex);
  job->finished.wait(lock, [&] { return job->done == count; });
}

}  // namespace rankex
