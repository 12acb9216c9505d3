// Finds the values in a file of tests that nothing reads, such as a misspelt input's. Tests share
// values, from the top of the file or through anchors, so one reader is enough.

#ifndef RANKEX_RELEVANCE_UNREAD_VALUES_H_
#define RANKEX_RELEVANCE_UNREAD_VALUES_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "relevance/test_file.h"

namespace rankex {

class UnreadValues {
 public:
  // A place is an offset in the file.
  struct Value {
    int place = 0;
    std::string key;
    auto operator<=>(const Value&) const = default;
  };

  // One run of a test, which is known by a number: the complaint about each value that it left
  // unread.
  void AddRun(size_t number, const TestCase& test, const std::map<Value, std::string>& unread);
  // A test that did not get so far might have read them all.
  void Excuse(const TestCase& test) { AddRun(0, test, {}); }

  // Each complaint that all runs share, with the first test that has it.
  std::vector<std::pair<size_t, std::string>> Complaints() const;

 private:
  struct Tally {
    size_t test = 0;
    std::string complaint;
    size_t runs = 0;
  };

  std::map<int, size_t> runs_;  // By place.
  std::map<Value, Tally> unread_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_UNREAD_VALUES_H_
