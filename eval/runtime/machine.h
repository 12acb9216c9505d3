#ifndef RANKEX_EVAL_RUNTIME_MACHINE_H_
#define RANKEX_EVAL_RUNTIME_MACHINE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "base/buffer.h"

namespace rankex {

// Names an array that one instruction writes and others read.
using Slot = uint32_t;
inline constexpr Slot kNoSlot = ~Slot{0};

// What a slot holds while a program runs.
struct Array {
  const void* data = nullptr;
  size_t count = 0;  // For most slots unused; for some, the number of a frame's rows.
};

// Thrown by an instruction that cannot go on, and caught where the program was started.
struct Halt {
  absl::Status status;
};

// The memory of one thread that runs instructions. Slots whose lives do not overlap share a buffer,
// and buffers keep their size, so a warm machine allocates nothing.
class Machine {
 public:
  Machine(const std::vector<uint32_t>& buffer_of_slot, size_t buffer_count, size_t byte_limit);

  std::vector<Array>& arrays() { return arrays_; }

  // Null for kNoSlot.
  template <typename T>
  const T* Read(Slot slot) const {
    return slot == kNoSlot ? nullptr : static_cast<const T*>(arrays_[slot].data);
  }
  size_t Count(Slot slot) const { return arrays_[slot].count; }
  void SetCount(Slot slot, size_t count);
  // Points the slot at memory that outlives the block.
  void Lend(Slot slot, const void* data) { arrays_[slot].data = data; }

  // Room for `rows * per_row` elements and a strip's padding. Calling it again keeps the contents.
  template <typename T = std::byte>
  T* Write(Slot slot, size_t rows, size_t per_row = 1) {
    void* data = Reserve(buffers_[(*buffer_of_slot_)[slot]], rows, per_row * sizeof(T));
    arrays_[slot].data = data;
    return static_cast<T*>(data);
  }

  // Memory that lasts for one instruction. Cell programs use the first two.
  enum Temporary { kStrips, kStripTable, kFirst, kSecond, kThird, kTemporaryCount };
  template <typename T>
  T* Borrow(Temporary which, size_t rows, size_t per_row = 1) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): arrays of pointers are meant.
    return static_cast<T*>(Reserve(temporaries_[which], rows, per_row * sizeof(T)));
  }

  // Gives away the memory behind a slot.
  Buffer Release(Slot slot) { return std::move(buffers_[(*buffer_of_slot_)[slot]]); }

 private:
  void* Reserve(Buffer& buffer, size_t rows, size_t row_bytes);

  const std::vector<uint32_t>* buffer_of_slot_;
  std::vector<Array> arrays_;
  std::vector<Buffer> buffers_;
  std::array<Buffer, kTemporaryCount> temporaries_;
  size_t bytes_ = 0;
  size_t byte_limit_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_RUNTIME_MACHINE_H_
