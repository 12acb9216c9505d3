// What the fuzzers feed their bytes to. A target may refuse them. It must not crash, hang or use up
// memory, and it aborts if what it accepted breaks a promise, such as reading back from its own
// text.

#ifndef RANKEX_TESTS_FUZZ_TARGETS_H_
#define RANKEX_TESTS_FUZZ_TARGETS_H_

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace rankex {

struct FuzzTarget {
  absl::string_view name;
  void (*run)(absl::string_view bytes);
};

absl::Span<const FuzzTarget> FuzzTargets();

}  // namespace rankex

#endif  // RANKEX_TESTS_FUZZ_TARGETS_H_
