// rankex tune: the values of inputs and rank properties with which a profile measures best.

#include <bit>

#include "base/scalars.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/judged_workload.h"
#include "expression/statement.h"

namespace rankex::cli {
namespace {

struct TuneFlags {
  JudgedFlags judged;
  std::vector<std::string> parameters;
  std::string metric = api::TuneOptions().metric;
  int64_t trials = api::TuneOptions().trials;
  int64_t folds = api::TuneOptions().folds;
  std::string trials_path;
  std::string format = "table";
};

absl::Status Tune(const TuneFlags& flags) {
  if (flags.trials < 1) return UsageError("--trials must be at least 1");
  if (flags.folds < 2) return UsageError("--folds must be at least 2");
  RANKEX_RETURN_IF_ERROR(CheckMetric(flags.metric));
  api::TuneOptions options = {
      .metric = flags.metric,
      .trials = static_cast<size_t>(flags.trials),
      .folds = static_cast<size_t>(flags.folds),
      .seed = std::bit_cast<uint64_t>(ParseNumber(flags.judged.workload.seed).value_or(0))};
  for (const std::string& text : flags.parameters) {
    RANKEX_ASSIGN_OR_RETURN(const auto parameter, SplitAssignment("--vary", text));
    options.parameters.emplace_back(StripQuotes(parameter.first), parameter.second);
  }
  RANKEX_ASSIGN_OR_RETURN(const JudgedWorkload judged, LoadJudgedWorkload(flags.judged, {}));
  RANKEX_ASSIGN_OR_RETURN(const api::Profile profile, judged.OnlyProfile());
  Progress progress;
  options.on_progress = ShowOn(progress, "tuning");
  const api::Tuning tuning = api::Tune(judged.collection(), profile, options).value();
  Warn(tuning.warnings);
  if (!flags.trials_path.empty())
    RANKEX_RETURN_IF_ERROR(WriteOutput(flags.trials_path, api::ToCsv(tuning.trials)));
  if (flags.trials_path == "-") return absl::OkStatus();
  return WriteOutput("-", flags.format == "json" ? tuning.json : tuning.text);
}

}  // namespace

Command TuneCommand() {
  const auto flags = std::make_shared<TuneFlags>();
  Command command = {
      .name = "tune",
      .summary = "Search for the inputs and rank properties that measure best",
      .examples =
          "  rankex tune app --beir scifact --split train --profile hybrid \\\n"
          "      --vary 'query(semantic_weight)=0.1..100 log' --vary 'bm25(text).b=0..1'",
      .options = flags->judged.Options({"--hits"}),
      .run = [flags] { return Tune(*flags); }};
  command.options.insert(
      command.options.begin() + 1,
      {{"--vary", &flags->parameters,
        "NAME=0..10, NAME=0.1..100 log, NAME=1..9 whole or NAME=1,2,5: an input or a rank property",
        true},
       {"--metric", &flags->metric, "What to make the most of (nDCG@10)"},
       {"--trials", &flags->trials, "How many settings to try at most (1000)"},
       {"--folds", &flags->folds, "Into how many parts cross-validation splits the queries (5)"},
       {"--per-trial", &flags->trials_path,
        "Write each trial's setting and mean to this file, as CSV"},
       {"--format", &flags->format, "How to print the outcome", false, {"table", "json"}}});
  return command;
}

}  // namespace rankex::cli
