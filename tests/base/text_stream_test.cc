#include "base/text_stream.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/unpack.h"

namespace rankex {
namespace {

std::string ReadAll(TextStream& stream) {
  std::string text;
  for (; stream.Has(1); stream.Skip(stream.rest().size())) absl::StrAppend(&text, stream.rest());
  return stream.status().ok() ? text : std::string(stream.status().message());
}

class Compressed : public testing::TestWithParam<const char*> {};

// The file is two that the real tool made, each longer than a chunk even when it is packed.
TEST_P(Compressed, TextIsReadWholeAndAgainOrRefusedIfCutShort) {
  const std::string path = absl::StrCat(testing::TempDir(), "rankex-packed-", getpid());
  std::string text;
  for (uint64_t i = 0; text.size() < 4 * TextStream::kChunkBytes; ++i)
    absl::StrAppend(&text, i * i * 0x9E3779B97F4A7C15, "\n");
  ASSERT_TRUE(WriteFile(path, text).ok());
  const std::string pack = absl::StrCat(GetParam(), " -1 -c < '", path, "' >> '", path, ".z'");
  // NOLINTNEXTLINE(bugprone-command-processor)
  for (int i = 0; i < 2; ++i) ASSERT_EQ(std::system(pack.c_str()), 0);

  const auto stream = TextStream::Open(path + ".z");
  EXPECT_TRUE(ReadAll(**stream) == text + text);
  (*stream)->Rewind();
  EXPECT_TRUE(ReadAll(**stream) == text + text);
  const FileBytes packed = *ReadBytes(path + ".z");
  EXPECT_TRUE(Unpack(packed, SIZE_MAX)->bytes == text + text);
  EXPECT_THAT(std::string(Unpack(packed, text.size()).status().message()),
              testing::HasSubstr("beyond the limit"));

  ASSERT_TRUE(WriteFile(path, packed.bytes.substr(0, packed.bytes.size() - 9)).ok());
  EXPECT_THAT(ReadAll(**TextStream::Open(path)).substr(0, 200),
              testing::HasSubstr("damaged or cut short"));
  unlink(path.c_str());
  unlink((path + ".z").c_str());
}

INSTANTIATE_TEST_SUITE_P(Tools, Compressed, testing::Values("gzip", "lz4", "xz", "zstd"));

}  // namespace
}  // namespace rankex
