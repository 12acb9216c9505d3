// rankex measure: how good some profiles are on judged queries, and whether they differ.

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/judged_workload.h"

namespace rankex::cli {
namespace {

struct MeasureFlags {
  JudgedFlags judged;
  std::vector<std::string> profiles;
  std::vector<std::string> expressions;
  std::vector<std::string> metrics;
  std::vector<std::string> windows;
  std::vector<std::string> runs;
  std::string values;
  std::string format = "table";
  int64_t hits = -1;
};

absl::StatusOr<api::MeasureOptions> ReadOptions(const MeasureFlags& flags) {
  if (flags.hits == 0 || flags.hits < -1) return UsageError("--hits must be at least 1");
  api::MeasureOptions options = {.hits = static_cast<size_t>(std::max<int64_t>(flags.hits, 0)),
                                 .write_runs = !flags.runs.empty()};
  for (const std::string& metric : flags.metrics) {
    RANKEX_RETURN_IF_ERROR(CheckMetric(metric));
    options.metrics.push_back(metric);
  }
  std::set<size_t> windows;
  for (const std::string& list : flags.windows) {
    for (const absl::string_view text : absl::StrSplit(list, ',')) {
      uint32_t count = 0;
      if (!absl::SimpleAtoi(text, &count) || count == 0)
        return UsageError("--window takes counts of hits, as 50,100");
      windows.insert(count);
    }
  }
  options.windows.assign(windows.begin(), windows.end());
  return options;
}

// trec_eval reads one profile to a file, so run.txt becomes run.PROFILE.txt if there are more.
absl::StatusOr<std::vector<std::string>> RunPaths(const std::vector<std::string>& given,
                                                  const std::vector<api::Contender>& contenders) {
  std::vector<std::string> paths = given;
  if (given.size() == 1 && contenders.size() > 1 && given[0] != "-") {
    paths.clear();
    for (const api::Contender& contender : contenders) {
      std::string name = contender.name;
      std::erase_if(
          name, [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != '-' && c != '.'; });
      std::filesystem::path path = given[0];
      paths.push_back(path.replace_extension(absl::StrCat(".", name, path.extension().string())));
    }
  }
  if (paths.empty() || std::set(paths.begin(), paths.end()).size() == contenders.size())
    return paths;
  return UsageError("give --run one file, or another for each profile");
}

absl::Status Measure(MeasureFlags flags) {
  RANKEX_ASSIGN_OR_RETURN(api::MeasureOptions options, ReadOptions(flags));
  if (std::set(flags.profiles.begin(), flags.profiles.end()).size() < flags.profiles.size()) {
    return UsageError("--profile names one profile twice");
  }
  LoadOptions load;
  if (!flags.profiles.empty()) flags.judged.workload.profile = flags.profiles[0];
  for (size_t i = 1; i < flags.profiles.size(); ++i) load.rivals.push_back({flags.profiles[i]});
  for (const std::string& expression : flags.expressions) load.rivals.push_back({"", expression});
  RANKEX_ASSIGN_OR_RETURN(const JudgedWorkload judged, LoadJudgedWorkload(flags.judged, load));

  std::vector<api::Contender> contenders = {judged.OwnProfiles()};
  if (!flags.profiles.empty()) contenders[0].name = flags.profiles[0];
  const std::vector<api::Profile>& profiles = judged.workload.profiles;
  size_t expressions = 0;
  for (size_t i = 0; i < load.rivals.size(); ++i) {
    const std::string& name = load.rivals[i].profile;
    contenders.push_back({name.empty() ? absl::StrCat("expression-", ++expressions) : name,
                          {profiles[profiles.size() - load.rivals.size() + i]}});
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> run_paths,
                          RunPaths(flags.runs, contenders));

  Progress progress;
  options.on_progress = ShowOn(progress, "ranking");
  const api::Measurement result = api::Measure(judged.collection(), contenders, options).value();
  Warn(result.warnings);
  for (size_t i = 0; i < run_paths.size(); ++i) {
    RANKEX_RETURN_IF_ERROR(WriteOutput(run_paths[i], result.runs[i]));
    if (run_paths != flags.runs) Remark("wrote ", run_paths[i]);
  }
  if (!flags.values.empty())
    RANKEX_RETURN_IF_ERROR(WriteOutput(flags.values, api::ToCsv(result.values)));
  if (flags.values == "-" || std::ranges::count(run_paths, "-") > 0) return absl::OkStatus();
  return WriteOutput("-", flags.format == "json" ? result.json : result.text);
}

}  // namespace

Command MeasureCommand() {
  const auto flags = std::make_shared<MeasureFlags>();
  Command command = {
      .name = "measure",
      .summary = "Measure profiles on judged queries, and test whether they differ",
      .examples =
          "  rankex measure app --beir scifact --profile bm25 --profile hybrid\n"
          "  rankex measure app --docs docs.jsonl --query topics.tsv --qrels qrels.txt \\\n"
          "      --profile hybrid --metric nDCG@10 --metric R@100 --run run.txt",
      .options = flags->judged.Options({"--profile", "--expression", "--hits"}),
      .run = [flags] { return Measure(*flags); }};
  command.options.insert(
      command.options.begin() + 1,
      {{"--profile", &flags->profiles,
        "A profile to measure; the others are compared with the first"},
       {"--expression", &flags->expressions,
        "Also measure the first profile with this first phase"},
       {"--metric", &flags->metrics,
        "Such as nDCG@10, RR@10, AP, P@5, R@100, Success@1 or Judged@10"},
       {"--hits", &flags->hits, "The length of each ranking (1000)"},
       {"--window", &flags->windows, "N,N,...: also the recall with these values of rerank-count"},
       {"--run", &flags->runs, "Write the rankings to this file, in TREC's form"},
       {"--per-query", &flags->values, "Write each query's values to this file, as CSV"},
       {"--format",
        &flags->format,
        "json also has each query's values",
        false,
        {"table", "json"}}});
  return command;
}

}  // namespace rankex::cli
