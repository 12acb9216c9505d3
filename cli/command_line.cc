#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "absl/strings/cord.h"
#include "cli/output.h"

namespace rankex::cli {
namespace {

constexpr absl::string_view kUsage = "rankex/usage";

void AddOption(CLI::App& app, const Option& option) {
  CLI::Option* added = std::visit(
      [&](auto* target) {
        if constexpr (std::is_same_v<decltype(target), bool*>) {
          return app.add_flag(option.name, *target, option.help);
        } else {
          return app.add_option(option.name, *target, option.help);
        }
      },
      option.target);
  added->required(option.required);
  // A repeated option takes one value each time, so that it cannot swallow a positional one.
  if (option.name[0] == '-') added->allow_extra_args(false);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

absl::Status Run(const Command& command) {
  try {
    absl::Status status = command.run();
    if (!status.ok() || (std::cout.flush() && std::fflush(stdout) == 0)) return status;
    return absl::UnavailableError("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace

absl::Status UsageError(absl::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsage, absl::Cord());
  return status;
}

bool IsUsageError(const absl::Status& status) { return status.GetPayload(kUsage).has_value(); }

int RunCommandLine(const std::vector<Command>& commands, const std::string& version, int argc,
                   const char* const* argv) {
  CLI::App app("Imports models into tensor expressions and ranks documents with them.", "rankex");
  app.set_version_flag("--version", "rankex " + version);
  app.require_subcommand(1);
  app.footer("`rankex COMMAND --help` shows a command's options and examples.");
  for (const Command& command : commands) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
    subcommand.footer(command.examples.empty() ? "" : "Examples:\n" + command.examples);
    for (const Option& option : command.options) AddOption(subcommand, option);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  // A file that outgrows the user's quota is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const std::string chosen = app.get_subcommands().front()->get_name();
  const absl::Status status =
      Run(*std::find_if(commands.begin(), commands.end(),
                        [&](const Command& command) { return command.name == chosen; }));
  if (status.ok()) return 0;
  if (!status.message().empty()) Remark("", status.message());
  return IsUsageError(status) ? 2 : 1;
}

}  // namespace rankex::cli
