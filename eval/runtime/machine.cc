#include "eval/runtime/machine.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "eval/kernels/kernels.h"

namespace rankex {

Machine::Machine(const std::vector<uint32_t>& buffer_of_slot, size_t buffer_count,
                 size_t byte_limit)
    : buffer_of_slot_(&buffer_of_slot),
      arrays_(buffer_of_slot.size()),
      buffers_(buffer_count),
      byte_limit_(byte_limit) {}

void Machine::SetCount(Slot slot, size_t count) {
  if (count >= std::numeric_limits<uint32_t>::max()) {
    throw Halt{absl::ResourceExhaustedError("the expression has too many cells or subspaces")};
  }
  arrays_[slot].count = count;
}

void* Machine::Reserve(Buffer& buffer, size_t rows, size_t row_bytes) {
  size_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(rows, row_bytes, &bytes) || bytes > byte_limit_;
  bytes += kStripPadding * sizeof(double);
  if (overflows || bytes > buffer.size()) {
    if (overflows || bytes_ + bytes - buffer.size() > byte_limit_) {
      throw Halt{
          absl::ResourceExhaustedError(absl::StrCat("the expression needs more than the limit of ",
                                                    byte_limit_, " bytes of working memory"))};
    }
    const size_t before = buffer.size();
    buffer.Resize(bytes);
    bytes_ += bytes - before;
  }
  return buffer.data();
}

}  // namespace rankex
