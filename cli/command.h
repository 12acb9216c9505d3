// The subcommands, each in a file of its own. They are hosts of the library like any other.

#ifndef RANKEX_CLI_COMMAND_H_
#define RANKEX_CLI_COMMAND_H_

#include <rankex/rankex.h>

#include "absl/status/statusor.h"
#include "cli/command_line.h"

namespace rankex::cli {

Command BenchCommand();
Command BulkCommand();
Command CheckCommand();
Command DeployCommand();
Command EvalCommand();
Command ExplainCommand();
Command ImportCommand();
Command InspectCommand();
Command LogCommand();
Command MappingCommand();
Command MeasureCommand();
Command OpsCommand();
Command QueryCommand();
Command RankCommand();
Command RerankCommand();
Command RunCommand();
Command ServeCommand();
Command StatisticsCommand();
Command TestCommand();
Command TokenizeCommand();
Command TuneCommand();

// What the library returned, for a command that has more to say or to do about a failure.
inline absl::Status Checked(const api::Status& status) {
  return status.ok() ? absl::OkStatus() : absl::InvalidArgumentError(status.message);
}
template <typename T>
absl::StatusOr<T> Checked(api::Result<T> result) {
  if (!result.ok()) return Checked(result.status());
  return std::move(*result);
}

}  // namespace rankex::cli

#endif  // RANKEX_CLI_COMMAND_H_
