// Finds the documents of a window that can reach the second phase or the page, so that only theirs
// are gathered whole. The first phase runs on a few documents at a time, whose values then go from
// the index to the kernels without leaving the processor's cache.
//
// Ranking the shortlist gives what ranking the window would, since no score depends on its
// neighbours.

#ifndef RANKEX_PROFILE_SHARD_SHORTLIST_H_
#define RANKEX_PROFILE_SHARD_SHORTLIST_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "profile/rank/ranker.h"
#include "profile/shard/window.h"

namespace rankex {

struct Shortlist {
  std::vector<uint32_t> rows;  // Ascending.
  size_t dropped = 0;          // Among the others, by the first phase's limit.
};

// It has all the rows where choosing would not pay.
absl::StatusOr<Shortlist> MakeShortlist(const WindowInputs& inputs, const Window& window,
                                        const Query& query,
                                        const std::function<absl::Status()>& interrupt,
                                        Ranker& ranker);

}  // namespace rankex

#endif  // RANKEX_PROFILE_SHARD_SHORTLIST_H_
