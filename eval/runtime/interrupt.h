// Stopping in the middle of an instruction, which with a large model or an unlucky expression can
// take as long as a whole query may.

#ifndef RANKEX_EVAL_RUNTIME_INTERRUPT_H_
#define RANKEX_EVAL_RUNTIME_INTERRUPT_H_

#include <cstddef>
#include <functional>

#include "absl/status/status.h"

namespace rankex {

// While it lives, the instructions that this thread runs call `check` now and then, those of the
// constant stage of a compilation too. An error from it ends their work. `check` may be empty.
class InterruptScope {
 public:
  explicit InterruptScope(const std::function<absl::Status()>& check);
  InterruptScope(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void CountWork(size_t operations);

  const std::function<absl::Status()>& check_;
  InterruptScope* outer_;
  size_t operations_ = 0;  // Since the last check.
};

// For instructions and their outer loops. May throw Halt.
void CountWork(size_t operations);

}  // namespace rankex

#endif  // RANKEX_EVAL_RUNTIME_INTERRUPT_H_
