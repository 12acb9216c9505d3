#ifndef RANKEX_BASE_BUFFER_H_
#define RANKEX_BASE_BUFFER_H_

#include <cstddef>
#include <utility>

namespace rankex {

// Growing, uninitialized memory that starts on a cache line. Unlike std::vector it grows with
// realloc, which remaps a large block, so a column is never resident twice.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  // Keeps the first bytes. Throws std::bad_alloc like any container.
  void Resize(size_t bytes) {
    if (bytes > capacity_) Grow(bytes);
    size_ = bytes;
  }

  // Adds `count` elements at the end and returns the first.
  template <typename T = std::byte>
  T* Extend(size_t count) {
    const size_t end = size_;
    Resize(end + count * sizeof(T));
    return reinterpret_cast<T*>(data_ + end);
  }

  // Room for `count` elements, in place of the old contents.
  template <typename T = std::byte>
  T* Reset(size_t count) {
    size_ = 0;
    return Extend<T>(count);
  }

  template <typename T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }
  size_t size() const { return size_; }

 private:
  void Grow(size_t bytes);

  std::byte* block_ = nullptr;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace rankex

#endif  // RANKEX_BASE_BUFFER_H_
