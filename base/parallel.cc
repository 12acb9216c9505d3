#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>

#include "base/thread_pool.h"

namespace rankex {

absl::Status TryInParallel(size_t count, size_t threads,
                           absl::FunctionRef<absl::Status(size_t)> work) {
  const auto attempt = [&](size_t number) {
    try {
      return work(number);
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError("out of memory");
    }
  };
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t first_failed = count;
  absl::Status failure;
  RunInParallel(std::min(count, threads), [&](size_t /*member*/) {
    for (size_t number = next++; number < count; number = next++) {
      absl::Status status = attempt(number);
      if (status.ok()) continue;
      next = count;
      const std::lock_guard lock(mutex);
      if (number < first_failed) failure = std::move(status);
      first_failed = std::min(first_failed, number);
    }
  });
  return failure;
}

size_t CountCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace rankex
