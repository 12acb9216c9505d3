#include "base/word_cache.h"

#include <gtest/gtest.h>

#include <set>
#include <string>

namespace rankex {
namespace {

TEST(WordCache, TellsApartWordsThatDifferInOneByteOrInLength) {
  std::set<std::string> words;
  for (size_t size = 1; size <= 16; ++size) {
    for (size_t place = 0; place < size; ++place) {
      for (const char letter : {'\0', 'a', 'b', '\xFF'}) {
        words.insert(std::string(size, 'a').replace(place, 1, 1, letter));
        words.insert(std::string(size, '\0').replace(place, 1, 1, letter));
      }
    }
  }
  WordCache cache;
  size_t misses = 0;
  for (int round = 0; round < 2; ++round) {
    uint32_t number = 0;
    for (const std::string& word : words) {
      const auto find = [&] {
        ++misses;
        return number;
      };
      EXPECT_EQ(cache.Find(word, find), number);
      ++number;
    }
  }
  EXPECT_LT(misses, words.size() * 1.02);
  cache.Clear();
  EXPECT_EQ(cache.Find("a", [] { return 77777; }), 77777);
}

}  // namespace
}  // namespace rankex
