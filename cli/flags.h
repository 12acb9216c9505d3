// The flags that several commands share.

#ifndef RANKEX_CLI_FLAGS_H_
#define RANKEX_CLI_FLAGS_H_

#include <rankex/rankex.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "cli/command_line.h"

namespace rankex::cli {

struct LimitFlags {
  void AddTo(std::vector<Option>& options);
  absl::StatusOr<api::Limits> Read() const;

  int64_t cells = Limits().cells;
  int64_t nodes = Limits().nodes;
  int64_t nesting = Limits().nesting;
  int64_t scratch_bytes = Limits().scratch_bytes;
};

struct CompileFlags {
  // With --supply if there are profiles to compile, and not just expressions.
  void AddTo(std::vector<Option>& options, bool for_profiles = true);
  api::Options Read() const;

  std::vector<std::string> supplied;
  LimitFlags limits;
  api::Options direct;  // Those that need no conversion.
};

// Which model to read, and how.
struct ModelFlags {
  // These flags, followed by a command's own.
  std::vector<Option> With(const std::vector<Option>& own);
  absl::StatusOr<api::ModelOptions> Read() const;
  // Prints the model's warnings, and leaves compiling to its first run.
  api::Model Import(api::ModelOptions options) const;

  std::string path;
  std::string tags;
  std::vector<std::string> shapes;
  std::vector<std::string> values;
  LimitFlags limits;
  api::ModelOptions direct;
};

absl::StatusOr<int> ReadThreads(int64_t threads);

// Splits the NAME=VALUE that `flag` was given.
absl::StatusOr<std::pair<std::string, std::string>> SplitAssignment(absl::string_view flag,
                                                                    const std::string& argument);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_FLAGS_H_
