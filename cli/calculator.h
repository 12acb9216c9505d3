// Evaluates lone expressions over named values, for `rankex eval`.

#ifndef RANKEX_CLI_CALCULATOR_H_
#define RANKEX_CLI_CALCULATOR_H_

#include <string>

#include "absl/status/statusor.h"
#include "eval/program.h"
#include "expression/binder.h"
#include "expression/reference.h"

namespace rankex::cli {

struct Calculator {
  // Named values are bound as document features, so they take the same path as in `rank`.
  absl::StatusOr<Tensor> Evaluate(const SourceRange& expression) const;

  // `name` is a bare name or a feature, such as query(q) or $q.
  absl::Status Define(const std::string& name, const Tensor& value);

  // In the form that `format` names.
  std::string Format(const Tensor& value) const;

  // The same into a file, unless its name ends in .npy.
  absl::Status Write(const std::string& path, const Tensor& value) const;

  InputValues values;
  bool use_reference = false;
  std::string format = "literal";
  BindOptions bind_options;
  CompileOptions compile_options;
};

// Reads a number, a literal, Vespa's JSON, or 0x and the binary form.
absl::StatusOr<Tensor> ParseValue(absl::string_view text);

// The same, or @ and a file that holds one of those or .npy.
absl::StatusOr<Tensor> ReadValue(absl::string_view text);

// Reads and evaluates lines until the input ends. At a terminal it edits lines and keeps a history.
absl::Status RunRepl(Calculator& calculator);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_CALCULATOR_H_
