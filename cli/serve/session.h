// One connection's protocol, from bytes to requests and from responses to bytes. It does no I/O.

#ifndef RANKEX_CLI_SERVE_SESSION_H_
#define RANKEX_CLI_SERVE_SESSION_H_

#include <memory>
#include <string>
#include <vector>

#include "cli/serve/exchange.h"

namespace rankex::cli::serve {

// Of a request's URL and headers together, as in Vespa.
inline constexpr size_t kMostHeadBytes = 1 << 16;

inline Refusal HeadTooLarge() {
  return Refusal(431, "the URL and the headers have more than the limit of ", kMostHeadBytes,
                 " bytes; send the query as the body of a POST");
}

class Session {
 public:
  virtual ~Session() = default;

  virtual void Receive(absl::string_view bytes) = 0;
  // Those that have arrived whole, or are refused. Each is owed one response.
  virtual std::vector<std::shared_ptr<Exchange>> TakeRequests() = 0;
  virtual void Respond(const Exchange& exchange, Response response) = 0;
  virtual std::string TakeOutput() = 0;
  // Tells the client to go once its requests are answered.
  virtual void Dismiss() = 0;

  virtual bool wants_input() const = 0;
  // No request is under way.
  virtual bool is_idle() const = 0;
  // There will be no more requests.
  virtual bool is_over() const = 0;
};

std::unique_ptr<Session> MakeHttp1Session(Intake& intake);
// Without TLS and without an upgrade, as Vespa's feed clients speak it.
std::unique_ptr<Session> MakeHttp2Session(Intake& intake);

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_SESSION_H_
