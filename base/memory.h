// A count of the memory that the process has given to rankex, for hosts that must bound it.
//
// Cells, columns and working memory are counted as they are allocated. Parsers and graphs, which
// allocate in small pieces, count an estimate.

#ifndef RANKEX_BASE_MEMORY_H_
#define RANKEX_BASE_MEMORY_H_

#include <cstddef>

namespace rankex {

// About what a token takes, with its share of the parse tree.
inline constexpr size_t kParsingBytesPerToken = 200;

struct MemoryUsage {
  size_t bytes = 0;
  size_t refusals = 0;  // How often the limit has been hit.
  size_t wanted = 0;    // What the count would have been the last time.
};

MemoryUsage CountedMemory();
// There is none at first.
void SetMemoryLimit(size_t bytes);

// Past the limit this throws std::bad_alloc, as a real shortage would.
void CountMemory(size_t bytes);
void UncountMemory(size_t bytes);

// Bytes that are counted for as long as it lives.
class MemoryCharge {
 public:
  explicit MemoryCharge(size_t bytes = 0) { Add(bytes); }
  MemoryCharge(const MemoryCharge&) = delete;
  ~MemoryCharge() { UncountMemory(bytes_); }

  void Add(size_t bytes) {
    CountMemory(bytes);
    bytes_ += bytes;
  }
  // Counts one of many items, which are numbered from 0. Each count is an atomic operation, so it
  // does so for a batch at a time.
  void AddItem(size_t number, size_t bytes_each) {
    constexpr size_t kBatch = 64;
    if (number % kBatch == 0) Add(kBatch * bytes_each);
  }
  // Leaves the bytes counted, for the caller to uncount.
  void Release() { bytes_ = 0; }

 private:
  size_t bytes_ = 0;
};

}  // namespace rankex

#endif  // RANKEX_BASE_MEMORY_H_
