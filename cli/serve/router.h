// From a request to the endpoint that answers it, and from a failure to that endpoint's error.

#ifndef RANKEX_CLI_SERVE_ROUTER_H_
#define RANKEX_CLI_SERVE_ROUTER_H_

#include "cli/serve/http.h"
#include "cli/serve/metrics.h"
#include "cli/serve/service.h"

namespace rankex::cli::serve {

// Who answers. What is answered at once still is when all workers are busy.
enum class Lane : uint8_t { kAtOnce, kRead, kWrite };

inline Refusal TimedOut() {
  return Refusal(504, "the request was not answered within its time (--timeout)");
}

class Router {
 public:
  explicit Router(Service& service) : service_(service) {}

  // Throws a Refusal, unless the request may go on to the other calls.
  void Screen(const Request& head) const;
  Lane LaneOf(const Request& request) const;
  Response Answer(const Request& request);
  Response Refuse(const Request& request, const Refusal& refusal) const;

  void Count(const Request& request, int status);
  Metrics& metrics() { return metrics_; }

 private:
  Service& service_;
  Metrics metrics_;
};

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_ROUTER_H_
