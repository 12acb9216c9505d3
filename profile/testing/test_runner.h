// Runs files of ranking tests.

#ifndef RANKEX_PROFILE_TESTING_TEST_RUNNER_H_
#define RANKEX_PROFILE_TESTING_TEST_RUNNER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "profile/testing/coverage.h"
#include "profile/testing/junit.h"
#include "profile/testing/test_file.h"

namespace rankex {

struct TestOptions {
  std::string filter;  // Only tests whose name contains it.
  bool update_snapshots = false;
  bool coverage = false;
  ProfileOptions profile;
  Limits limits;
};

class TestRunner {
 public:
  explicit TestRunner(TestOptions options) : options_(std::move(options)) {}

  // A file that cannot be read gives one failed result.
  std::vector<TestResult> RunFile(const std::string& path);

  // For each application that a test used.
  std::string CoverageReport() const;

 private:
  struct Loaded {
    std::shared_ptr<const Application> application;
    std::optional<Coverage> coverage;
    // By what decides how it is compiled.
    std::map<std::string, std::shared_ptr<const CompiledProfile>> profiles;
  };

  absl::StatusOr<Loaded*> Load(const std::string& folder);
  // An error in ranking, or else what is wrong with the outcome: nothing if the test passes.
  absl::StatusOr<std::string> Run(const TestCase& test, std::string& snapshot);

  TestOptions options_;
  std::map<std::string, Loaded> applications_;  // By real path.
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_TESTING_TEST_RUNNER_H_
