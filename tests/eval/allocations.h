// Counts the calls that ask the heap for memory, by any route and under any sanitizer.

#ifndef RANKEX_TESTS_EVAL_ALLOCATIONS_H_
#define RANKEX_TESTS_EVAL_ALLOCATIONS_H_

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace rankex {

size_t AllocationsOf(absl::FunctionRef<void()> work);

}  // namespace rankex

#endif  // RANKEX_TESTS_EVAL_ALLOCATIONS_H_
