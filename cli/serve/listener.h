// Sockets, threads and signals.

#ifndef RANKEX_CLI_SERVE_LISTENER_H_
#define RANKEX_CLI_SERVE_LISTENER_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "cli/serve/router.h"

namespace rankex::cli::serve {

// Takes the address, calls `load`, and only then accepts connections and gives `on_ready` its URL.
// Returns after SIGTERM or SIGINT, once the requests under way are answered.
absl::Status Listen(const Settings& settings, Router& router, const std::function<void()>& load,
                    const std::function<void(const std::string&)>& on_ready);

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_LISTENER_H_
