// Figures for Prometheus. Only the listener's strand touches them.

#ifndef RANKEX_CLI_SERVE_METRICS_H_
#define RANKEX_CLI_SERVE_METRICS_H_

#include <array>
#include <map>
#include <string>

#include "cli/serve/service.h"

namespace rankex::cli::serve {

class Metrics {
 public:
  void Count(const std::string& route, int status, double seconds);
  std::string Print(const Service::Health& health) const;

  size_t connections = 0;
  size_t in_progress = 0;

 private:
  static constexpr std::array kBounds = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                         0.25,   0.5,   1.0,    2.5,   5.0,  10.0,  30.0};

  struct Tally {
    std::map<int, size_t> by_status;
    std::array<size_t, kBounds.size()> within = {};
    size_t count = 0;
    double seconds = 0;
  };

  std::map<std::string, Tally> routes_;
};

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_METRICS_H_
