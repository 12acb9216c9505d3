#ifndef RANKEX_TENSOR_WORD_CACHE_H_
#define RANKEX_TENSOR_WORD_CACHE_H_

#include <array>
#include <cstdint>
#include <cstring>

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
    Key key = {};
    if (word.empty() || word.size() >= sizeof key) return find();
    std::memcpy(key.data(), word.data(), word.size());
    key.back() |= static_cast<uint32_t>(word.size()) << 24;
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    return numbers_[key] = find();
  }

  void Clear() { numbers_.clear(); }

 private:
  using Key = std::array<uint32_t, 3>;  // Up to 11 bytes, and then how many.

  absl::flat_hash_map<Key, uint32_t> numbers_;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_WORD_CACHE_H_
