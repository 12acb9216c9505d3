#include "search/documents/chunks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace rankex {
namespace {

using ::testing::ElementsAre;

TEST(Chunks, EndAfterASentencesLastMark) {
  EXPECT_THAT(ChunkBySentence("...Oak?! Tea。。 x"), ElementsAre("...Oak?!", " Tea。。", " x"));
  EXPECT_THAT(ChunkBySentence(""), ElementsAre());
}

TEST(Chunks, ShareOutTheTextAndEndBetweenWordsWhereTheyCan) {
  EXPECT_THAT(ChunkByLength("abcdefghijkl", 10), ElementsAre("abcdefg", "hijkl"));
  EXPECT_THAT(ChunkByLength("åbcde ghijkl", 10), ElementsAre("åbcde ", "ghijkl"));
  EXPECT_THAT(ChunkByLength("short", 1000), ElementsAre("short"));
  EXPECT_THAT(ChunkByLength("", 10), ElementsAre());
}

}  // namespace
}  // namespace rankex
