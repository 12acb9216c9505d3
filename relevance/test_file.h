// Files of ranking tests, in YAML. docs/testing.md describes the keys.

#ifndef RANKEX_RELEVANCE_TEST_FILE_H_
#define RANKEX_RELEVANCE_TEST_FILE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/claim.h"
#include "relevance/difference.h"
#include "relevance/quality/metric.h"
#include "relevance/variable.h"

namespace rankex {

// Values are text: a scalar as it was written, and a list or a map as JSON.
using NamedValues = std::vector<std::pair<std::string, std::string>>;

// JSON in the test itself, or else the path of a file that holds it.
struct JsonSource {
  std::shared_ptr<const std::string> json;
  std::string path;

  bool empty() const { return json == nullptr && path.empty(); }
};

// What the queries' mean must reach.
struct Gate {
  std::vector<std::pair<Metric, double>> floors;
  // Other profiles, and what they are compared by.
  std::string not_worse_than;
  std::string better_than;
  std::vector<Metric> metrics;

  bool compares() const { return !not_worse_than.empty() || !better_than.empty(); }
  bool empty() const { return floors.empty() && !compares(); }
};

struct TestCase {
  std::string name;
  int line = 0;

  // What to run. Without an expression it is the whole profile.
  std::string application;  // A path; empty if there is none.
  std::string profile;
  std::string expression;
  NamedValues features;
  JsonSource documents;
  JsonSource query;
  std::string qrels;     // A path.
  std::string document;  // Which of the documents `value` is about.
  std::string stemming;
  bool ranks_all = false;
  // Where each of `features`, and then the query, is written. Tests may share them.
  std::vector<int> feature_places;
  int query_place = 0;

  // What must come out.
  double tolerance = kDefaultTolerance;
  std::optional<std::string> value;
  std::string type;
  std::vector<std::vector<std::string>> orders;      // In each, an id ranks above the next.
  std::vector<std::pair<std::string, size_t>> tops;  // An id, and the last place that it may have.
  std::optional<std::vector<std::string>> hits;
  NamedValues scores;
  std::map<std::string, NamedValues> hit_features;
  std::optional<std::string> error;
  bool snapshot = false;
  Gate gate;

  // What must hold in so many cases of made-up features.
  std::vector<Claim> claims;
  std::map<std::string, Allowed> for_all;
  size_t cases = 1000;

  bool is_about_hits() const {
    return !orders.empty() || !tops.empty() || hits || !scores.empty() || !hit_features.empty();
  }
};

absl::StatusOr<std::vector<TestCase>> ReadTestFile(const std::string& path);

// A file itself, or the *.test.yaml and *.test.yml files under a folder.
absl::StatusOr<std::vector<std::string>> FindTestFiles(const std::string& path);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_TEST_FILE_H_
