// What `measure`, `tune` and `log` start from: a workload, and judgments of its queries.

#ifndef RANKEX_CLI_JUDGED_WORKLOAD_H_
#define RANKEX_CLI_JUDGED_WORKLOAD_H_

#include <rankex/relevance.h>

#include <optional>
#include <string>
#include <vector>

#include "cli/output.h"
#include "cli/workload.h"

namespace rankex::cli {

struct JudgedFlags {
  // With the application. The command has its own meaning for the workload's options in `except`.
  std::vector<Option> Options(const std::vector<std::string>& except);

  WorkloadFlags workload;
  std::string qrels;
  std::string beir;
  std::string split;
};

struct JudgedWorkload {
  api::Collection collection() const;
  // The profiles that the queries name, under a name for them all.
  api::Contender OwnProfiles() const;
  absl::StatusOr<api::Profile> OnlyProfile() const;

  Workload workload;
  std::optional<api::Judgments> judgments;
};

absl::StatusOr<JudgedWorkload> LoadJudgedWorkload(JudgedFlags flags, LoadOptions options,
                                                  bool needs_judgments = true);

// Before the documents are read, which may take long.
absl::Status CheckMetric(const std::string& metric);
api::OnProgress ShowOn(Progress& progress, const char* activity);
void Warn(const std::vector<std::string>& warnings);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_JUDGED_WORKLOAD_H_
