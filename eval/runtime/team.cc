#include "eval/runtime/team.h"

#include <system_error>

namespace rankex {

Team::Team(size_t size) {
  try {
    for (size_t member = 1; member < size; ++member)
      threads_.emplace_back(&Team::Serve, this, member);
  } catch (const std::system_error&) {
    return;  // Scores do not depend on the number of threads, so those that started will do.
  }
}

Team::~Team() {
  {
    const std::lock_guard lock(mutex_);
    work_ = nullptr;
    ++round_;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Team::Run(absl::FunctionRef<void(size_t)> work) {
  std::unique_lock lock(mutex_);
  work_ = &work;
  busy_ = threads_.size();
  ++round_;
  lock.unlock();
  changed_.notify_all();
  work(0);
  lock.lock();
  changed_.wait(lock, [&] { return busy_ == 0; });
}

void Team::Serve(size_t member) {
  std::unique_lock lock(mutex_);
  for (size_t seen = 0;; ++seen) {
    changed_.wait(lock, [&] { return round_ > seen; });
    if (work_ == nullptr) return;
    lock.unlock();
    (*work_)(member);
    lock.lock();
    if (--busy_ == 0) changed_.notify_all();
  }
}

}  // namespace rankex
