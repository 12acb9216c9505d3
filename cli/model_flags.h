// The arguments that say which model to read and how, shared by inspect, import and run.

#ifndef RANKEX_CLI_MODEL_FLAGS_H_
#define RANKEX_CLI_MODEL_FLAGS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command_line.h"
#include "importer/import.h"

namespace rankex::cli {

struct ModelFlags {
  // These flags, followed by a command's own.
  std::vector<Option> With(const std::vector<Option>& own);
  absl::StatusOr<ImportOptions> ToImportOptions() const;

  std::string path;
  std::string tags;
  std::vector<std::string> shapes;
  std::vector<std::string> values;
  int64_t max_cells = Limits().cells;
  int64_t max_nodes = Limits().nodes;
  ImportOptions options;  // Those that need no conversion.
};

// Splits the NAME=VALUE that `flag` was given.
absl::StatusOr<std::pair<std::string, std::string>> SplitAssignment(absl::string_view flag,
                                                                    const std::string& argument);

// To standard error, each on a line that starts with `label`.
void PrintRemarks(absl::string_view label, const std::vector<std::string>& remarks);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_MODEL_FLAGS_H_
