#include "base/opened_files.h"
#include "cli/command.h"

int main(int argc, char** argv) {
  using namespace rankex::cli;       // NOLINT(google-build-using-namespace)
  const rankex::OpenedFiles inputs;  // For WriteOutput().
  return RunCommandLine(
      {RankCommand(),       CheckCommand(),   TestCommand(),    ExplainCommand(), QueryCommand(),
       StatisticsCommand(), MeasureCommand(), TuneCommand(),    LogCommand(),     BenchCommand(),
       ServeCommand(),      DeployCommand(),  MappingCommand(), BulkCommand(),    EvalCommand(),
       InspectCommand(),    ImportCommand(),  RunCommand(),     RerankCommand(),  TokenizeCommand(),
       OpsCommand()},
      rankex::api::Version(), argc, argv);
}
