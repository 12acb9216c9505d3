#include "base/buffer.h"

#ifdef __linux__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/memory.h"

namespace rankex {

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Buffer::~Buffer() {
  std::free(block_);
  UncountMemory(capacity_);
}

void Buffer::Grow(size_t bytes) {
  const size_t capacity = std::max(bytes, capacity_ + capacity_ / 2);
  const size_t old_shift = data_ - block_;
  MemoryCharge growth(capacity - capacity_);
  auto* block = static_cast<std::byte*>(std::realloc(block_, capacity + kAlignment));
  if (block == nullptr) throw std::bad_alloc();
  growth.Release();
  const size_t shift = -reinterpret_cast<uintptr_t>(block) % kAlignment;
  if (shift != old_shift) std::memmove(block + shift, block + old_shift, size_);
  block_ = block;
  data_ = block + shift;
  capacity_ = capacity;
#ifdef __linux__
  // Scoring streams through whole columns, and with small pages much of that time is page walks.
  // The advice covers every page of the block, since realloc can remap only an undivided mapping.
  constexpr size_t kHugeFrom = size_t{4} << 20;
  if (capacity >= kHugeFrom) {
    const size_t before = reinterpret_cast<uintptr_t>(block) % getpagesize();
    madvise(block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
  }
#endif
}

}  // namespace rankex
