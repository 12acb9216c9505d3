#include "tests/eval/allocations.h"

#include <atomic>
#include <cerrno>

#include "absl/base/config.h"

namespace {
std::atomic<size_t> allocations;
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
extern "C" void __sanitizer_malloc_hook(const volatile void*, size_t) { ++allocations; }
#else
// `new` ends in one of these too.
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* memory, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
void* calloc(size_t count, size_t bytes) noexcept {
  ++allocations;
  return __libc_calloc(count, bytes);
}
void* realloc(void* memory, size_t bytes) noexcept {
  ++allocations;
  return __libc_realloc(memory, bytes);
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}
int posix_memalign(void** memory, size_t alignment, size_t bytes) noexcept {
  *memory = aligned_alloc(alignment, bytes);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
#endif
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

size_t rankex::AllocationsOf(absl::FunctionRef<void()> work) {
  const size_t before = allocations;
  work();
  return allocations - before;
}
