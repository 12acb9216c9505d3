// Which functions and which branches of `if` the tests of an application have reached.

#ifndef RANKEX_RELEVANCE_COVERAGE_H_
#define RANKEX_RELEVANCE_COVERAGE_H_

#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "absl/status/status.h"
#include "profile/rank/ranker.h"

namespace rankex {

class Coverage {
 public:
  // Finds what there is to reach in all of the application's profiles.
  explicit Coverage(const std::shared_ptr<const Application>& application);

  // Follows each candidate of the ranker's last search through the branches that it took. An `if`
  // inside a lambda or a generator is decided for each cell, and counts as taken both ways.
  absl::Status Record(Ranker& ranker);

  // The totals, and a line for each function or branch that was not reached.
  std::string Report() const;

 private:
  enum class Kind : uint8_t { kFunction, kThen, kElse };
  using Key = std::tuple<std::string, uint32_t, Kind>;  // With the file and the offset in it.
  struct Item {
    std::string description;
    bool reached = false;
  };

  void Add(const SourceRange& range, Kind kind, absl::string_view description);
  void Reach(const SourceRange& range, Kind kind);
  absl::Status RecordPart(Ranker& ranker, size_t part);

  std::map<Key, Item> items_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_COVERAGE_H_
