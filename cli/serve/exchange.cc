#include "cli/serve/exchange.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace rankex::cli::serve {
namespace {

// All the bodies in memory may have this much, or else as much as four of the largest.
constexpr size_t kHeldBytes = 256 << 20;

}  // namespace

void Exchange::EndHead() {
  if (refusal) return;
  try {
    intake_.screen(request);
  } catch (const Refusal& reason) {
    refusal = reason;
    return;
  }
  size_t length = 0;
  if (absl::SimpleAtoi(request.Header("content-length"), &length) &&
      length > intake_.most_body_bytes) {
    refusal = BodyTooLarge(intake_.most_body_bytes);
  }
}

void Exchange::AddToBody(absl::string_view bytes) {
  if (refusal) return;
  if (request.body.size() + bytes.size() > intake_.most_body_bytes) {
    refusal = BodyTooLarge(intake_.most_body_bytes);
  } else if (intake_.held_bytes + bytes.size() >
             std::max(kHeldBytes, 4 * intake_.most_body_bytes)) {
    refusal = Refusal(429, "the server holds too many bodies of requests; try again later");
  } else {
    request.body.append(bytes.data(), bytes.size());
    intake_.held_bytes += bytes.size();
  }
}

}  // namespace rankex::cli::serve
