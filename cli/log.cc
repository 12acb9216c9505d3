// rankex log: the features of each query's best hits, to train a model on.

#include <algorithm>

#include "base/scalars.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/judged_workload.h"
#include "relevance/quality/sheet.h"

namespace rankex::cli {
namespace {

struct LogFlags {
  JudgedFlags judged;
  std::vector<std::string> features;
  int64_t hits = api::LogOptions().hits;
  bool judged_only = false;
  std::string format = "csv";
  std::string output = "-";
};

// A model would learn the category with the apostrophe.
void WarnOfFormulas(const api::Table& table) {
  for (const auto& [name, column] : table) {
    const auto* texts = std::get_if<std::vector<std::string>>(&column);
    if (texts == nullptr) continue;
    const auto risky = std::ranges::find_if(*texts, LooksLikeFormula);
    if (risky == texts->end()) continue;
    Remark("warning: ",
           absl::StrCat(name, ": text such as ", Quote(*risky),
                        " has an apostrophe before it, so that no spreadsheet runs it"));
  }
}

absl::Status Log(const LogFlags& flags) {
  if (flags.hits < 1) return UsageError("--hits must be at least 1");
  std::optional<api::FeatureLogger> logger;
  LoadOptions load;
  load.adapt = [&](const api::Profile& profile) {
    return logger.emplace(api::FeatureLogger::Make(profile, flags.features).value()).profile();
  };
  RANKEX_ASSIGN_OR_RETURN(const JudgedWorkload judged,
                          LoadJudgedWorkload(flags.judged, load, flags.judged_only));
  RANKEX_RETURN_IF_ERROR(judged.OnlyProfile().status());
  Progress progress;
  const api::LogOptions options = {static_cast<size_t>(flags.hits), flags.judged_only,
                                   ShowOn(progress, "ranking")};
  const api::FeatureLog log = logger.value().Log(judged.collection(), options).value();
  Warn(log.warnings);
  if (flags.format == "letor") return WriteOutput(flags.output, log.ToLetor().value());
  WarnOfFormulas(log.table);
  return WriteOutput(flags.output, api::ToCsv(log.table));
}

}  // namespace

Command LogCommand() {
  const auto flags = std::make_shared<LogFlags>();
  Command command = {
      .name = "log",
      .summary = "Write the features of each query's best hits, to train a model on",
      .examples =
          "  rankex log app --beir scifact --split train --profile bm25 --output train.csv\n"
          "  rankex log app --docs docs.jsonl --query topics.tsv --qrels qrels.txt --profile bm25 "
          "\\\n"
          "      --feature 'bm25(title)' --feature 'attribute(price)' --format letor",
      .options = flags->judged.Options({"--hits"}),
      .run = [flags] { return Log(*flags); }};
  command.options.insert(
      command.options.begin() + 1,
      {{"--feature", &flags->features,
        "A feature, function or expression, instead of the profile's match- and summary-features"},
       {"--hits", &flags->hits, "How many of each query's best hits (100)"},
       {"--judged-only", &flags->judged_only,
        "Leave out the hits without a judgment, which otherwise have the grade 0"},
       {"--format",
        &flags->format,
        "letor is what RankLib and SVMlight's readers take",
        false,
        {"csv", "letor"}},
       {"--output", &flags->output, "Write to this file instead of standard output"}});
  return command;
}

}  // namespace rankex::cli
