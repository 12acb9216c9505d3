#ifndef RANKEX_OPTIMIZER_REPORT_H_
#define RANKEX_OPTIMIZER_REPORT_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace rankex {

// What the passes did, as counts under names such as "Replaced reduce->join".
class Report {
 public:
  void Count(absl::string_view metric, int times = 1);

  // 0 if nothing was counted under this name.
  int operator[](absl::string_view metric) const;
  // In the order in which they were first counted.
  const std::vector<std::pair<std::string, int>>& metrics() const { return metrics_; }

 private:
  std::vector<std::pair<std::string, int>> metrics_;
};

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_REPORT_H_
