#include "base/memory.h"

#include <atomic>
#include <cstdint>
#include <new>

namespace rankex {
namespace {

std::atomic<size_t> counted = 0;
std::atomic<size_t> refusals = 0;
std::atomic<size_t> wanted = 0;
std::atomic<size_t> limit = SIZE_MAX;

}  // namespace

MemoryUsage CountedMemory() { return {counted, refusals, wanted}; }

void SetMemoryLimit(size_t bytes) { limit = bytes; }

void CountMemory(size_t bytes) {
  if (bytes == 0) return;
  size_t before = counted;
  do {
    if (const size_t most = limit; bytes > most || before > most - bytes) {
      wanted = before + bytes;
      ++refusals;
      throw std::bad_alloc();
    }
  } while (!counted.compare_exchange_weak(before, before + bytes));
}

void UncountMemory(size_t bytes) {
  if (bytes > 0) counted -= bytes;
}

}  // namespace rankex
