#ifndef RANKEX_EVAL_RUNTIME_TEAM_H_
#define RANKEX_EVAL_RUNTIME_TEAM_H_

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace rankex {

// Threads that wait between calls, so that a query pays neither for starting them nor for a queue.
class Team {
 public:
  // The caller is one of the members. There are fewer if the system has no more threads.
  explicit Team(size_t size);
  ~Team();

  size_t size() const { return threads_.size() + 1; }

  // Calls `work` once on each member, with its number, and returns when all are done.
  void Run(absl::FunctionRef<void(size_t)> work);

 private:
  void Serve(size_t member);

  std::mutex mutex_;
  std::condition_variable changed_;
  const absl::FunctionRef<void(size_t)>* work_ = nullptr;  // Null in the round that ends the team.
  size_t round_ = 0;
  size_t busy_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_RUNTIME_TEAM_H_
