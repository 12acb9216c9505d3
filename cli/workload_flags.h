// The flags that say which documents to rank, and for which queries.

#ifndef RANKEX_CLI_WORKLOAD_FLAGS_H_
#define RANKEX_CLI_WORKLOAD_FLAGS_H_

#include <functional>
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
  std::string statistics;
  std::string seed;
  int64_t hits = -1;
  int64_t threads = 1;
  bool ranks_all = false;
  bool skip_bad = false;
  bool ignore_unknown_fields = false;
  CompileFlags compile;

  // All but the application, which each command describes in its own way.
  void AddTo(std::vector<Option>& options, bool needs_documents);
};

// What the flags say wins over what the query says.
absl::Status Override(const WorkloadFlags& flags, api::Query& query);

// Reads with `options`, showing progress and what was skipped.
void WithReadOptions(const WorkloadFlags& flags,
                     const std::function<void(api::ReadOptions&)>& read);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_WORKLOAD_FLAGS_H_
