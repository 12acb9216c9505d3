// rankex query and rankex statistics: what searching makes of a query, and of a collection.

#include <algorithm>
#include <iostream>

#include "base/status.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/workload.h"

namespace rankex::cli {
namespace {

struct StatisticsFlags {
  WorkloadFlags workload;
  std::string schema;
  std::string output;
};

// The application, and those of a workload's options that have these names.
std::vector<Option> OptionsOf(WorkloadFlags& flags, const std::vector<std::string>& names) {
  std::vector<Option> options;
  flags.AddTo(options, true);
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(names, option.name) == 0; });
  options.insert(options.begin(),
                 {"APP", &flags.application, "The folder of a Vespa application", true});
  return options;
}

absl::Status PrintTrees(const WorkloadFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(const Workload workload, LoadWorkload(flags, {.allows_schemas = true}));
  std::string text;
  for (const Workload::Job& job : workload.jobs) {
    for (const size_t i : job.all_profiles) {
      const api::Profile& profile = workload.profiles[i];
      const absl::StatusOr<std::string> tree = Checked(profile.Describe(job.query, flags.stemming));
      if (!tree.ok())
        return workload.jobs.size() > 1 ? At("query " + Printable(job.id), tree.status())
                                        : tree.status();
      absl::StrAppend(&text, job.all_profiles.size() > 1 ? profile.name() + ": " : "",
                      Printable(*tree), "\n");
    }
  }
  std::cout << text;
  return absl::OkStatus();
}

absl::Status WriteStatistics(const StatisticsFlags& flags) {
  const api::Application application = api::Application::Load(flags.workload.application).value();
  std::string text;
  WithReadOptions(flags.workload, [&](api::ReadOptions& options) {
    text = api::Statistics::Collect(application, flags.workload.documents, flags.schema, options)
               .value()
               .ToJson();
  });
  if (!flags.output.empty()) return WriteOutput(flags.output, text);
  std::cout << text;
  return absl::OkStatus();
}

}  // namespace

Command QueryCommand() {
  const auto flags = std::make_shared<WorkloadFlags>();
  return {.name = "query",
          .summary = "Show the operators and terms that a query comes to",
          .examples = "  rankex query app --set 'query=red ponies -rocking'",
          .options = OptionsOf(*flags, {"--query", "--profile", "--set", "--stem"}),
          .run = [flags] { return PrintTrees(*flags); }};
}

Command StatisticsCommand() {
  const auto flags = std::make_shared<StatisticsFlags>();
  Command command = {
      .name = "statistics",
      .summary = "Save a collection's term statistics, to score a few of its documents by",
      .examples =
          "  rankex statistics app --docs all.jsonl --output statistics.json\n"
          "  rankex rank app --docs some.jsonl --statistics statistics.json --set 'query=red "
          "shoes'",
      .options =
          OptionsOf(flags->workload, {"--docs", "--stem", "--skip-bad", "--ignore-unknown-fields"}),
      .run = [flags] { return WriteStatistics(*flags); }};
  command.options.push_back(
      {"--schema", &flags->schema, "Whose documents, if the application has several"});
  command.options.push_back(
      {"--output", &flags->output, "Write to this file instead of standard output"});
  return command;
}

}  // namespace rankex::cli
