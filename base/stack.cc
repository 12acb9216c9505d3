#include "base/stack.h"

#include <pthread.h>

#include <cstdint>

namespace rankex {
namespace {

// Enough to predict a rule, to throw, and for the guard pages that a JVM keeps inside the stack.
constexpr uintptr_t kReserveBytes = 48 << 10;
constexpr uintptr_t kBytesPerBracket = 768;

uintptr_t LowestAddress() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

uintptr_t BytesLeft() {
  thread_local const uintptr_t lowest = LowestAddress();
  const uintptr_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - lowest;
  return left < kReserveBytes ? 0 : left - kReserveBytes;
}

}  // namespace

bool StackRunsLow() { return BytesLeft() == 0; }

size_t BracketsThatFitTheStack() { return BytesLeft() / kBytesPerBracket; }

}  // namespace rankex
