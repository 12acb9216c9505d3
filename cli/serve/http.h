// Requests and responses, whichever version of HTTP carries them.

#ifndef RANKEX_CLI_SERVE_HTTP_H_
#define RANKEX_CLI_SERVE_HTTP_H_

#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace rankex::cli::serve {

using Clock = std::chrono::steady_clock;
using Pairs = std::vector<std::pair<std::string, std::string>>;

// Ends a request with an error. The router catches it, as it does api::Error.
class Refusal : public std::runtime_error {
 public:
  template <typename... Pieces>
  explicit Refusal(int status, const Pieces&... pieces)
      : std::runtime_error(absl::StrCat(pieces...)), status(status) {}

  int status;
};

Refusal BodyTooLarge(size_t limit);

struct Request {
  absl::string_view path() const { return absl::string_view(target).substr(0, target.find('?')); }
  absl::string_view Header(absl::string_view name) const;
  // Those of the URL.
  Pairs Parameters() const;
  // The body, expanded if it is compressed.
  std::string Content(size_t most_bytes) const;

  std::string method;
  std::string target;
  Pairs headers;  // With names in lower case.
  std::string body;
  Clock::time_point arrival;  // Of its last byte.
  Clock::time_point deadline;
};

struct Response {
  std::string body;
  int status = 200;
  std::string type = "application/json; charset=utf-8";
  Pairs headers;  // With names in lower case.
};

// The value of the last pair with this name; empty if there is none.
absl::string_view ValueOf(const Pairs& pairs, absl::string_view name);

// Undoes %HH. What comes of it must be UTF-8.
std::string Unescape(absl::string_view text);
// "a=1&b=x+y".
Pairs ParseForm(absl::string_view text);

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_HTTP_H_
