#ifndef RANKEX_PROFILE_RANK_RANKER_POOL_H_
#define RANKEX_PROFILE_RANK_RANKER_POOL_H_

#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "profile/rank/ranker.h"

namespace rankex {

// The rankers of one profile that earlier queries have warmed. Any number of threads may share it.
class RankerPool {
 public:
  // Calls `work` with a ranker that nobody else has.
  absl::Status With(const std::shared_ptr<const CompiledProfile>& profile, int threads,
                    absl::FunctionRef<absl::Status(Ranker&)> work) {
    std::unique_ptr<Ranker> ranker;
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      ranker = std::move(idle_.back());
      idle_.pop_back();
    }
    if (ranker == nullptr) ranker = std::make_unique<Ranker>(profile, threads);
    absl::Status status = work(*ranker);
    // One that ran into a limit would go on holding all that it had taken.
    if (absl::IsResourceExhausted(status)) return status;
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(ranker));
    return status;
  }

  // Frees the working memory of the idle ones.
  void Clear() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Ranker>> idle_;
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_RANKER_POOL_H_
