// The interactive form of `rankex eval`.

#ifndef RANKEX_CLI_REPL_H_
#define RANKEX_CLI_REPL_H_

#include <rankex/rankex.h>

#include <string>

#include "absl/status/status.h"

namespace rankex::cli {

// Reads and evaluates lines until the input ends. At a terminal it edits lines and keeps a history.
absl::Status RunRepl(api::Calculator& calculator, const std::string& format);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_REPL_H_
