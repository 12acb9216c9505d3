#ifndef RANKEX_BASE_WORD_CACHE_H_
#define RANKEX_BASE_WORD_CACHE_H_

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace rankex {

// Remembers the numbers of short words. A word lies in its slot, so looking it up touches one place
// in memory, where a table of strings touches two or three. Reading a feed does little else.
class WordCache {
 public:
  // Calls `find` for a word that is new or long, or that has been crowded out.
  template <typename Finder>
  uint32_t Find(absl::string_view word, Finder find) {
    if (word.empty() || word.size() > kLongest) return find();
    Slot wanted = SlotOf(word.data(), word.size());
    const Slot* slot = Place(wanted);
    if (slot != nullptr && slot->size > 0) return slot->number;
    wanted.number = find();
    Add(wanted);
    return wanted.number;
  }

  // A large vocabulary does not fit the processor's cache. Call this for many words before looking
  // them up, and it waits for all of them at once.
  void Prefetch(absl::string_view word) const {
    if (word.empty() || word.size() > kLongest) return;
    __builtin_prefetch(&slots_[HashOf(SlotOf(word.data(), word.size())) & mask_].tail);
    asm volatile("");  // Or else GCC finds that the function has no effect, and drops its calls.
  }

  void Clear() {
    if (used_ > 0) *this = WordCache();
  }

 private:
  static constexpr size_t kLongest = 16;
  // So words that were chosen to collide cost no more than having no cache.
  static constexpr size_t kMostProbes = 16;

  struct Slot {
    uint64_t head = 0;
    uint64_t tail = 0;
    uint32_t size = 0;  // 0 in a free slot.
    uint32_t number = 0;
  };

  template <typename Integer>
  static uint64_t Load(const char* bytes) {
    Integer value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  // From loads that overlap, since a branch on the length would be mispredicted.
  static Slot SlotOf(const char* word, uint32_t size) {
    const char* const end = word + size;
    if (size < 4) {
      return {Load<uint8_t>(word) | Load<uint8_t>(word + size / 2) << 8, Load<uint8_t>(end - 1),
              size};
    }
    const size_t step = size > 8 ? 4 : 0;
    return {Load<uint32_t>(word) | Load<uint32_t>(end - 4) << 32,
            Load<uint32_t>(word + step) | Load<uint32_t>(end - 4 - step) << 32, size};
  }

  static size_t HashOf(const Slot& word) {
    const __uint128_t product = __uint128_t{word.head ^ 0x9E3779B97F4A7C15} *
                                ((word.tail + word.size) ^ 0xC2B2AE3D27D4EB4F);
    return static_cast<size_t>(product ^ product >> 64);
  }

  // The word's slot, or else a free one for it; null if there is neither nearby.
  Slot* Place(const Slot& word) {
    const size_t hash = HashOf(word);
    for (size_t i = 0; i < kMostProbes; ++i) {
      Slot& slot = slots_[(hash + i) & mask_];
      const uint64_t differs =
          (slot.head ^ word.head) | (slot.tail ^ word.tail) | (slot.size ^ word.size);
      if (differs == 0 || slot.size == 0) return &slot;
    }
    return nullptr;
  }

  void Add(const Slot& word) {
    if (2 * used_ > mask_) {
      mask_ = 2 * mask_ + 1;
      for (const Slot& known : std::exchange(slots_, std::vector<Slot>(mask_ + 1))) {
        if (Slot* free = known.size > 0 ? Place(known) : nullptr) *free = known;
      }
    }
    if (Slot* free = Place(word)) {
      *free = word;
      ++used_;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1);
  size_t mask_ = 0;
  size_t used_ = 0;
};

}  // namespace rankex

#endif  // RANKEX_BASE_WORD_CACHE_H_
