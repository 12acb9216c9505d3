// A request from its first byte until it is answered. What is to be refused is refused here, before
// its body takes any memory.

#ifndef RANKEX_CLI_SERVE_EXCHANGE_H_
#define RANKEX_CLI_SERVE_EXCHANGE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "cli/serve/http.h"

namespace rankex::cli::serve {

// What all requests share.
struct Intake {
  std::function<void(const Request&)> screen;  // Sees the head, and may throw a Refusal.
  size_t most_body_bytes = 0;
  std::atomic<size_t> held_bytes = 0;
};

class Exchange {
 public:
  explicit Exchange(Intake& intake, int32_t stream = 0) : stream(stream), intake_(intake) {}
  Exchange(const Exchange&) = delete;
  ~Exchange() { intake_.held_bytes -= request.body.size(); }

  void EndHead();
  void AddToBody(absl::string_view bytes);

  const int32_t stream;  // Of HTTP/2.
  Request request;
  std::optional<Refusal> refusal;

 private:
  Intake& intake_;
};

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_EXCHANGE_H_
