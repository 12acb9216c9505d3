// Runs files of ranking tests.

#ifndef RANKEX_RELEVANCE_TEST_RUNNER_H_
#define RANKEX_RELEVANCE_TEST_RUNNER_H_

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/coverage.h"
#include "relevance/junit.h"
#include "relevance/snapshots.h"
#include "relevance/test_feed.h"
#include "relevance/test_file.h"
#include "relevance/unread_values.h"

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

  // One query of a test, and what has come of it.
  struct Trial {
    const TestCase& test;
    Request request;
    std::string& snapshot;
    std::optional<std::map<UnreadValues::Value, std::string>> unread;  // Once it has ranked.
    std::vector<std::string> warnings;
  };

  absl::StatusOr<Loaded*> Load(const std::string& folder);
  TestFeed& FeedOf(const TestCase& test, const Application& application, const Schema& schema);
  // An error in ranking, or else what is wrong with the outcome: nothing if the test passes.
  absl::StatusOr<std::string> Run(Trial& trial);
  // All its queries. `number` is its place among the results.
  TestResult RunTest(const TestCase& test, size_t number, Snapshots& snapshots,
                     UnreadValues& unread);

  TestOptions options_;
  std::map<std::string, Loaded> applications_;  // By real path.
  std::list<TestFeed> feeds_;                   // The latest first.
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_TEST_RUNNER_H_
