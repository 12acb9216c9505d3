#include "eval/runtime/interrupt.h"

#include <utility>

#include "eval/runtime/machine.h"

namespace rankex {
namespace {

// From a tenth of a millisecond in a matrix product to tenths of a second in libm.
constexpr size_t kOperationsBetweenChecks = 10'000'000;

thread_local InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(const std::function<absl::Status()>& check)
    : check_(check), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

void CountWork(size_t operations) {
  InterruptScope* scope = innermost;
  if (scope == nullptr) return;
  scope->operations_ += operations;
  if (scope->operations_ < kOperationsBetweenChecks) return;
  scope->operations_ = 0;
  if (!scope->check_) return;
  if (absl::Status status = scope->check_(); !status.ok()) throw Halt{std::move(status)};
}

}  // namespace rankex
