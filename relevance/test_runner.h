// Runs files of ranking tests.

#ifndef RANKEX_RELEVANCE_TEST_RUNNER_H_
#define RANKEX_RELEVANCE_TEST_RUNNER_H_

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "relevance/coverage.h"
#include "relevance/junit.h"
#include "relevance/quality/measurement.h"
#include "relevance/quality/query_file.h"
#include "relevance/snapshots.h"
#include "relevance/test_feed.h"
#include "relevance/test_file.h"
#include "relevance/unread_values.h"

namespace rankex {

struct TestOptions {
  std::string filter;  // Only tests whose name contains it.
  bool update_snapshots = false;
  bool coverage = false;
  bool remembers = false;  // Keeps the tests, for RunAgain().
  ProfileOptions profile;
  Limits limits;
};

// What a test has compiled.
struct TestReach {
  std::set<std::string> profiles;  // Each as "schema.profile".
  std::set<std::string> functions;
};

class TestRunner {
 public:
  explicit TestRunner(TestOptions options) : options_(std::move(options)) {}

  // A file that cannot be read gives one failed result.
  std::vector<TestResult> RunFile(const std::string& path);

  // For each application that a test used.
  std::string CoverageReport() const;
  std::vector<std::pair<std::shared_ptr<const Application>, std::set<std::string>>> TestedProfiles()
      const;

  // Runs the tests that are `affected` with `changed` in the place of one of those applications,
  // until one fails. Gives its name, or "" if none does; an error if a profile does not compile.
  absl::StatusOr<std::string> RunAgain(const Application& original,
                                       std::shared_ptr<const Application> changed,
                                       absl::FunctionRef<bool(const TestReach&)> affected);

 private:
  // By what decides how each is compiled.
  using Profiles = std::map<std::string, std::shared_ptr<const CompiledProfile>>;

  struct Loaded {
    std::shared_ptr<const Application> application;
    std::optional<Coverage> coverage;
    Profiles profiles;
    std::set<std::string> tested;
  };

  // An application that stands in for one that is loaded, whose documents it shares.
  struct StandIn {
    const Application* original = nullptr;
    std::shared_ptr<const Application> application;
    Profiles profiles;
    absl::Status compiles;
  };

  // One run of a test, and what has come of it besides its verdict.
  struct Trial {
    const TestCase& test;
    std::optional<std::map<UnreadValues::Value, std::string>> unread;  // Once it has ranked.
    std::vector<std::string> warnings;
    const Application* application = nullptr;
    TestReach reach;
  };

  // All that it takes to rank for one query of a test.
  struct Subject {
    Coverage* coverage = nullptr;  // If it is to be recorded.
    Query query;
    std::shared_ptr<const CompiledProfile> profile;
    TestFeed* feed = nullptr;
  };

  struct TestFile {
    std::vector<TestCase> tests;
    Snapshots snapshots;
    struct Run {
      size_t test = 0;
      double seconds = 0;
      const Application* application = nullptr;
      TestReach reach;
    };
    std::vector<Run> runs;  // The fastest first.
  };

  absl::StatusOr<Loaded*> Load(const std::string& folder);
  TestFeed& FeedOf(const TestCase& test, const Application& application, const Schema& schema);
  // With `baseline` instead of the test's own profile and expression, if it is not empty.
  absl::StatusOr<Subject> Prepare(Trial& trial, const Request& request,
                                  const std::string& baseline = "");
  // These give an error in ranking, or else what is wrong with the outcome: nothing if it is right.
  absl::StatusOr<std::string> RunQuery(Trial& trial, const Request& request, std::string& snapshot);
  absl::StatusOr<std::string> RunGate(Trial& trial, const std::vector<PlacedRequest>& requests);
  // The failure, over all its queries. `number` is its place among the results.
  std::string RunTest(Trial& trial, size_t number, Snapshots& snapshots, UnreadValues& unread);
  std::string RunFileAgain(TestFile& file, absl::FunctionRef<bool(const TestReach&)> affected);

  TestOptions options_;
  std::map<std::string, Loaded> applications_;  // By real path.
  std::list<TestFeed> feeds_;                   // The latest first.
  std::vector<TestFile> files_;
  StandIn stand_in_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_TEST_RUNNER_H_
