#include "cli/command.h"

int main(int argc, char** argv) {
  using namespace rankex::cli;  // NOLINT(google-build-using-namespace)
  return RunCommandLine({EvalCommand()}, RANKEX_VERSION, argc, argv);
}
