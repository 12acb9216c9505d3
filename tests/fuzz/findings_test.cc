// Each input that a fuzzer once failed on is kept in findings/TARGET/, named after its fault.

#include <gtest/gtest.h>

#include <filesystem>

#include "tensor/file.h"
#include "tests/fuzz/targets.h"

namespace rankex {
namespace {

TEST(FuzzFindings, AreAllSurvived) {
  for (const FuzzTarget& target : FuzzTargets()) {
    std::error_code no_folder;
    const std::string folder = "tests/fuzz/findings/" + std::string(target.name);
    for (const auto& entry : std::filesystem::directory_iterator(folder, no_folder)) {
      const std::string bytes(ReadBytes(entry.path()).value().bytes);
      EXPECT_EXIT((target.run(bytes), std::exit(0)), testing::ExitedWithCode(0), "")
          << entry.path();
    }
  }
}

}  // namespace
}  // namespace rankex
