// What `rank`, `explain` and `bench` all start from: profiles, documents and queries.

#ifndef RANKEX_CLI_WORKLOAD_H_
#define RANKEX_CLI_WORKLOAD_H_

#include <string>
#include <vector>

#include "cli/flags.h"

namespace rankex::cli {

struct WorkloadFlags {
  std::string application;
  std::string documents;
  std::string queries;
  std::string profile;
  std::string expression;
  std::vector<std::string> inputs;
  std::vector<std::string> parameters;
  std::string stemming;
  std::string seed;
  int64_t hits = -1;
  int64_t threads = 1;
  bool skip_bad = false;
  bool ignore_unknown_fields = false;
  CompileFlags compile;

  // All but the application, which each command describes in its own way.
  void AddTo(std::vector<Option>& options, bool needs_documents);
};

struct Workload {
  struct Job {
    api::Query query;
    std::string id;      // The query's own, or else its number.
    size_t profile = 0;  // Among `profiles`.
  };

  std::vector<api::Profile> profiles;
  std::vector<Job> jobs;  // At least one.
  api::Documents documents;
};

struct LoadOptions {
  // A further profile to compile and to read the documents for. It comes last.
  std::string rival;
  bool explain = false;
  // There is no application, and `expression` stands alone.
  bool expression_alone = false;
};

absl::StatusOr<Workload> LoadWorkload(const WorkloadFlags& flags, const LoadOptions& options = {});

}  // namespace rankex::cli

#endif  // RANKEX_CLI_WORKLOAD_H_
