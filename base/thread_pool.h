// The one pool of threads in the process.

#ifndef RANKEX_BASE_THREAD_POOL_H_
#define RANKEX_BASE_THREAD_POOL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace rankex {

// Calls `work` once with each number below `count`, and returns when all are done. The caller takes
// part, and does whatever no other thread is free for. `work` must not throw.
void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> work);

}  // namespace rankex

#endif  // RANKEX_BASE_THREAD_POOL_H_
