#ifndef RANKEX_BASE_WORD_CACHE_H_
#define RANKEX_BASE_WORD_CACHE_H_

#include <cstdint>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace rankex {

// Remembers the numbers of short words. A word lies in its slot, so looking it up touches one line
// of memory, where a table of strings touches two or three. Reading a feed does little else.
class WordCache {
 public:
  // Calls `find` for a word that is new or long.
  template <typename Finder>
  uint32_t Find(absl::string_view word, Finder find) {
    if (word.empty() || word.size() >= sizeof(Key)) return find();
    const Key key = KeyOf(word.data(), word.size());
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    return numbers_[key] = find();
  }

  void Clear() { numbers_.clear(); }

 private:
  using Key = std::pair<uint64_t, uint64_t>;  // Up to 15 bytes, and how many.

  template <typename Integer>
  static uint64_t Load(const char* bytes) {
    Integer value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  // From loads that overlap. Copying the bytes into a key would stall the processor on reading it.
  static Key KeyOf(const char* word, uint64_t size) {
    if (size >= 8) return {Load<uint64_t>(word), Load<uint64_t>(word + size - 8) >> 8 | size << 56};
    if (size >= 4)
      return {Load<uint32_t>(word) | Load<uint32_t>(word + size - 4) << 32, size << 56};
    return {Load<uint8_t>(word) | Load<uint8_t>(word + size / 2) << 8 |
                Load<uint8_t>(word + size - 1) << 16,
            size << 56};
  }

  absl::flat_hash_map<Key, uint32_t> numbers_;
};

}  // namespace rankex

#endif  // RANKEX_BASE_WORD_CACHE_H_
