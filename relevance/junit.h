#ifndef RANKEX_RELEVANCE_JUNIT_H_
#define RANKEX_RELEVANCE_JUNIT_H_

#include <string>
#include <vector>

namespace rankex {

struct TestResult {
  std::string file;
  int line = 0;
  std::string name;
  std::string failure;  // Empty if it passed.
  double seconds = 0;
  std::vector<std::string> warnings;
};

// The report that CI systems read, with a suite for each file.
std::string JunitXml(const std::vector<TestResult>& results);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_JUNIT_H_
