// Each input that a fuzzer once failed on is kept in findings/TARGET/, named after its fault.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "tests/fuzz/targets.h"

namespace rankex {
namespace {

TEST(FuzzFindings, AreAllSurvived) {
  size_t tried = 0;
  for (const auto& folder : std::filesystem::directory_iterator("tests/fuzz/findings")) {
    const auto targets = FuzzTargets();
    const auto target = std::ranges::find_if(targets, [&](const FuzzTarget& one) {
      return folder.path().filename() == std::string(one.name);
    });
    ASSERT_NE(target, targets.end()) << "no target for " << folder.path();
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const std::string bytes(ReadBytes(entry.path()).value().bytes);
      EXPECT_EXIT((target->run(bytes), std::exit(0)), testing::ExitedWithCode(0), "")
          << entry.path();
      ++tried;
    }
  }
  EXPECT_GT(tried, 0);
}

}  // namespace
}  // namespace rankex
