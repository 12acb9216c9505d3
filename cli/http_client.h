// The one request that `deploy` makes.

#ifndef RANKEX_CLI_HTTP_CLIENT_H_
#define RANKEX_CLI_HTTP_CLIENT_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace rankex::cli {

struct Server {
  std::string url;
  std::string user;  // USER:PASSWORD, or a user whose password is in RANKEX_PASSWORD.
  std::string authorities;
  std::string certificate;
  std::string key;
  bool insecure = false;
  bool allows_plain_password = false;
  int64_t patience_seconds = 300;  // For a server that neither reads nor answers.
};

struct Answer {
  long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
  std::string body;
  std::string location;  // Of a redirection, which is not followed.
};

// Refuses a URL that is none, and a password that would cross the network unencrypted.
absl::Status CheckServer(const Server& server);

// Puts CBOR at `folder` under the server's URL, as `name`, which may be any text.
absl::StatusOr<Answer> Put(const Server& server, const std::string& folder, const std::string& name,
                           absl::Span<const uint8_t> cbor);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_HTTP_CLIENT_H_
