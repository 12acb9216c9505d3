#include "cli/judged_workload.h"

#include <algorithm>
#include <filesystem>

#include "base/status.h"
#include "relevance/quality/metric.h"

namespace rankex::cli {
namespace {

// What other flags give wins, so that a folder's documents may be replaced by richer ones.
absl::Status FindBeirFiles(JudgedFlags& flags) {
  if (flags.beir.empty())
    return flags.split.empty() ? absl::OkStatus() : UsageError("--split needs --beir");
  if (!flags.split.empty() && !flags.qrels.empty())
    return UsageError("give --split or --qrels, not both");
  const auto find = [&](const std::string& name, std::string& path) {
    const std::string plain = std::filesystem::path(flags.beir) / name;
    std::error_code ignored;
    if (path.empty())
      path = std::filesystem::exists(plain + ".gz", ignored) &&
                     !std::filesystem::exists(plain, ignored)
                 ? plain + ".gz"
                 : plain;
  };
  find("corpus.jsonl", flags.workload.documents);
  find("queries.jsonl", flags.workload.queries);
  find(absl::StrCat("qrels/", flags.split.empty() ? "test" : flags.split, ".tsv"), flags.qrels);
  return absl::OkStatus();
}

}  // namespace

std::vector<Option> JudgedFlags::Options(const std::vector<std::string>& except) {
  std::vector<Option> options = {
      {"APP", &workload.application, "The folder of a Vespa application", true},
      {"--qrels", &qrels, "Judgments in TREC's form, or a table with a header"},
      {"--beir", &beir, "A BEIR folder, for --docs, --query and --qrels"},
      {"--split", &split, "Which of that folder's judgments: train, dev or test (test)"}};
  workload.AddTo(options, false);
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(except, option.name) > 0; });
  return options;
}

api::Collection JudgedWorkload::collection() const {
  api::Collection collection = {workload.documents, {}, judgments ? &*judgments : nullptr};
  for (const Workload::Job& job : workload.jobs) collection.queries.push_back(&job.query);
  return collection;
}

api::Contender JudgedWorkload::OwnProfiles() const {
  if (const auto only = OnlyProfile(); only.ok()) return {ShortName(*only), {*only}};
  api::Contender contender = {"(several)"};
  for (const Workload::Job& job : workload.jobs)
    contender.profiles.push_back(workload.profiles[job.profile]);
  return contender;
}

absl::StatusOr<api::Profile> JudgedWorkload::OnlyProfile() const {
  const auto has_first = [](const Workload::Job& job) { return job.profile == 0; };
  if (std::ranges::all_of(workload.jobs, has_first)) return workload.profiles[0];
  return Invalid("the queries name several profiles; choose one with --profile");
}

absl::StatusOr<JudgedWorkload> LoadJudgedWorkload(JudgedFlags flags, LoadOptions options,
                                                  bool needs_judgments) {
  RANKEX_RETURN_IF_ERROR(FindBeirFiles(flags));
  if (flags.workload.documents.empty()) return UsageError("give --docs or --beir");
  if (needs_judgments && flags.qrels.empty()) return UsageError("give --qrels or --beir");
  JudgedWorkload judged;
  if (!flags.qrels.empty()) judged.judgments = api::Judgments::Read(flags.qrels).value();
  options.reviews = false;  // The library does that, for the queries that count.
  RANKEX_ASSIGN_OR_RETURN(judged.workload, LoadWorkload(flags.workload, options));
  RANKEX_RETURN_IF_ERROR(judged.workload.Prepare());
  return judged;
}

absl::Status CheckMetric(const std::string& metric) {
  const absl::Status status = Metric::Parse(metric).status();
  return status.ok() ? status : UsageError(status.message());
}

api::OnProgress ShowOn(Progress& progress, const char* activity) {
  return [&progress, activity](size_t done, size_t total) {
    done < total ? progress.Show(activity, done, total) : progress.Clear();
    return true;
  };
}

void Warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) Remark("warning: ", warning);
}

}  // namespace rankex::cli
