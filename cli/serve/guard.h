// Who may send requests. A browser lets any page that it shows send them to its own machine, so
// listening on loopback alone keeps nobody out.

#ifndef RANKEX_CLI_SERVE_GUARD_H_
#define RANKEX_CLI_SERVE_GUARD_H_

#include <optional>
#include <string>

#include "cli/serve/http.h"
#include "cli/serve/settings.h"

namespace rankex::cli::serve {

// Nothing if this is no IP address.
std::optional<bool> IsLoopback(const std::string& address);

// Each throws a Refusal.
void CheckSite(const Request& head, const Settings& settings);
void CheckKey(const Request& head, const Settings& settings);

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_GUARD_H_
