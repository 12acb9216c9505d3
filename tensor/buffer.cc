#include "tensor/buffer.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

namespace rankex {

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Buffer::~Buffer() { std::free(block_); }

void Buffer::Grow(size_t bytes) {
  const size_t capacity = std::max(bytes, capacity_ + capacity_ / 2);
  const size_t old_shift = data_ - block_;
  auto* block = static_cast<std::byte*>(std::realloc(block_, capacity + kAlignment));
  if (block == nullptr) throw std::bad_alloc();
  const size_t shift = -reinterpret_cast<uintptr_t>(block) % kAlignment;
  if (shift != old_shift) std::memmove(block + shift, block + old_shift, size_);
  block_ = block;
  data_ = block + shift;
  capacity_ = capacity;
}

}  // namespace rankex
