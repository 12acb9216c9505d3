// How a subcommand describes itself. CLI11 is slow to compile, so only command_line.cc sees it.

#ifndef RANKEX_CLI_COMMAND_LINE_H_
#define RANKEX_CLI_COMMAND_LINE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"

namespace rankex::cli {

struct Option {
  std::string name;  // "--docs", or "APP" for a positional one.
  // Where the value goes. A bool is a flag; a vector takes an option that may be repeated.
  std::variant<bool*, int64_t*, double*, std::string*, std::vector<std::string>*> target;
  std::string help;
  bool required = false;
  std::vector<std::string> choices;  // If not empty, the only values allowed.
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;  // Shown at the end of --help.
  std::vector<Option> options;
  // Owns what the options point to. An error's message goes to standard error, and the exit status
  // is 1, or 2 for a UsageError. So it is with the api::Error that Result::value() throws.
  std::function<absl::Status()> run;
};

// For arguments that do not fit together, as opposed to bad input.
absl::Status UsageError(absl::string_view message);
bool IsUsageError(const absl::Status& status);

// Runs the command that the arguments choose, and returns the exit status.
int RunCommandLine(const std::vector<Command>& commands, const std::string& version, int argc,
                   const char* const* argv);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_COMMAND_LINE_H_
