// The subcommands, each in a file of its own.

#ifndef RANKEX_CLI_COMMAND_H_
#define RANKEX_CLI_COMMAND_H_

#include "cli/command_line.h"

namespace rankex::cli {

Command BenchCommand();
Command CheckCommand();
Command EvalCommand();
Command ExplainCommand();
Command ImportCommand();
Command InspectCommand();
Command OpsCommand();
Command RankCommand();
Command RunCommand();
Command TestCommand();

}  // namespace rankex::cli

#endif  // RANKEX_CLI_COMMAND_H_
