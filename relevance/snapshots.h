// What `rankex test --update` stores beside a file of tests.

#ifndef RANKEX_RELEVANCE_SNAPSHOTS_H_
#define RANKEX_RELEVANCE_SNAPSHOTS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/test_file.h"

namespace rankex {

class Snapshots {
 public:
  // None, if they have never been stored.
  static absl::StatusOr<Snapshots> Read(const std::string& test_path);

  // JSON, or empty. A test has one for each of its queries, which count from 1.
  std::string& Of(const TestCase& test, size_t query);

  // Those that belong to none of `tests` are dropped if `prunes`, and else come last.
  absl::Status Write(const std::vector<TestCase>& tests, bool prunes) const;

 private:
  std::string path_;
  std::map<std::string, std::string> by_name_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_SNAPSHOTS_H_
