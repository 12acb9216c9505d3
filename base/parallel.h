#ifndef RANKEX_BASE_PARALLEL_H_
#define RANKEX_BASE_PARALLEL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace rankex {

// Calls `work` with each number below `count`, on up to so many of the pool's threads, of which
// whoever is free goes next. Stops at a failure, and returns that of the lowest number.
absl::Status TryInParallel(size_t count, size_t threads,
                           absl::FunctionRef<absl::Status(size_t)> work);

// The processors that this process may run on.
size_t CountCores();

}  // namespace rankex

#endif  // RANKEX_BASE_PARALLEL_H_
