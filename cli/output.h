// What the commands put on the terminal and into files.

#ifndef RANKEX_CLI_OUTPUT_H_
#define RANKEX_CLI_OUTPUT_H_

#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace rankex::cli {

// A line on standard error.
void Remark(absl::string_view label, absl::string_view text);

// Shows each warning once, and of very many only the first.
class Warnings {
 public:
  // False once it shows no more.
  bool Show(const std::string& warning);

 private:
  std::set<std::string> seen_;
};

// Runs `write`, which replaces the file or folder `path` whole or not at all. A signal to stop
// takes effect when it is done, so that no draft stays behind.
absl::Status WriteUninterrupted(const std::string& path, absl::FunctionRef<absl::Status()> write);
// "-" is standard output. Refuses a file that the command has read.
absl::Status WriteOutput(const std::string& path, absl::string_view contents);

// Shows one line of progress if standard error is a terminal, and clears it at the end.
class Progress {
 public:
  ~Progress() { Clear(); }

  void Show(absl::string_view activity, size_t done, size_t total = 0);
  void Clear();

 private:
  double next_second_ = 0;
  bool shown_ = false;
};

}  // namespace rankex::cli

#endif  // RANKEX_CLI_OUTPUT_H_
