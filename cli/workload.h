// What `rank`, `explain` and `bench` all start from: profiles, documents and queries.

#ifndef RANKEX_CLI_WORKLOAD_H_
#define RANKEX_CLI_WORKLOAD_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command_line.h"
#include "profile/compiled_profile.h"

namespace rankex::cli {

// How to compile; `check` takes these too.
struct CompileFlags {
  std::vector<std::string> supplied;
  std::vector<std::string> disabled_passes;
  std::string instruction_set;
  bool join_to_smaller_size = false;
  int64_t max_cells = Limits().cells;
  int64_t max_nodes = Limits().nodes;
  int64_t max_nesting = Limits().nesting;
  int64_t max_scratch_bytes = Limits().scratch_bytes;

  void AddTo(std::vector<Option>& options);
  absl::StatusOr<ProfileOptions> Read() const;
  Limits limits() const;
};

struct WorkloadFlags {
  std::string application;
  std::string documents;
  std::string queries;
  std::string profile;
  std::string expression;
  std::vector<std::string> inputs;
  std::vector<std::string> parameters;
  std::string stemming;
  int64_t hits = -1;
  int64_t seed = 0;
  int64_t threads = 1;
  bool skip_bad = false;
  bool ignore_unknown_fields = false;
  CompileFlags compile;

  // All but the application, which each command describes in its own way.
  void AddTo(std::vector<Option>& options, bool needs_documents);
};

struct Workload {
  struct Job {
    Query query;
    size_t profile = 0;  // Among `profiles`.
  };

  std::vector<std::shared_ptr<const CompiledProfile>> profiles;
  std::vector<Job> jobs;  // At least one.
  Documents documents;
  size_t rival = 0;  // The profile that LoadOptions::rival names.
};

struct LoadOptions {
  // A further profile to compile and to read the documents for.
  std::string rival;
  bool outline = false;
  // There is no application, and `expression` stands alone.
  bool expression_alone = false;
};

absl::StatusOr<Workload> LoadWorkload(const WorkloadFlags& flags, const LoadOptions& options = {});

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

#endif  // RANKEX_CLI_WORKLOAD_H_
