// rankex bench: times ranking alone, without reading, compiling or printing.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "absl/strings/str_format.h"
#include "api/access.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/workload.h"

namespace rankex::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMinRounds = 3;

struct BenchFlags {
  WorkloadFlags workload;
  std::string format = "text";
  double seconds = 1;
};

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double Median(std::vector<double> values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

absl::Status Bench(const BenchFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(flags.workload));
  api::Documents& documents = workload.documents;
  if (documents.size() == 0) return Invalid(flags.workload.documents, ": there are no documents");
  if (workload.profiles.size() > 1)
    return UsageError("the queries name several profiles; use --profile");
  const api::Profile& profile = workload.profiles[0];
  RANKEX_RETURN_IF_ERROR(Checked(documents.Prepare(profile)));
  // What was prepared is put aside on every other turn, which no other host has a use for.
  std::vector<PreparedPhases> aside;

  std::vector<double> scores(documents.size());
  std::vector<double> nanoseconds[2];
  const Clock::time_point begin = Clock::now();
  // The two take turns, so that a busy machine slows both. The first round warms up.
  for (size_t round = 0; round <= kMinRounds || SecondsSince(begin) < flags.seconds; ++round) {
    for (const bool is_prepared : {false, true}) {
      aside.swap(api::Access::Of(documents).prepared);
      const Clock::time_point start = Clock::now();
      for (const Workload::Job& job : workload.jobs) {
        // With one phase, scoring is all there is to time. Later phases need the hits in order.
        RANKEX_RETURN_IF_ERROR(Checked(profile.reranks()
                                           ? profile.Rank(documents, job.query).status()
                                           : profile.Score(documents, job.query, scores)));
      }
      const double each = 1e9 * SecondsSince(start) / (documents.size() * workload.jobs.size());
      if (round > 0) nanoseconds[is_prepared ? 1 : 0].push_back(each);
    }
  }
  const double plain = Median(nanoseconds[0]);
  const double ready = Median(nanoseconds[1]);
  if (flags.format == "json") {
    const auto time = [](double value) { return Json::Verbatim(absl::StrFormat("%.3f", value)); };
    const Json report = Json::Object({{"ns_per_document", time(plain)},
                                      {"ns_per_prepared_document", time(ready)},
                                      {"documents", documents.size()},
                                      {"rounds", nanoseconds[0].size()}});
    std::cout << report.text() << "\n";
  } else {
    std::cout << absl::StrFormat(
        "%.1f ns per document\n%.1f ns per prepared document\n(median of %d rounds over %d "
        "documents)\n",
        plain, ready, nanoseconds[0].size(), documents.size());
  }
  return absl::OkStatus();
}

}  // namespace

Command BenchCommand() {
  const auto flags = std::make_shared<BenchFlags>();
  Command command = {
      .name = "bench",
      .summary = "Time scoring, without and with the documents prepared",
      .examples =
          "  rankex bench examples/blog --docs examples/blog/docs.jsonl --query "
          "examples/blog/query.json",
      .options = {{"APP", &flags->workload.application, "The folder of a Vespa application", true},
                  {"--seconds", &flags->seconds, "How long to keep measuring"},
                  {"--format", &flags->format, "How to print", false, {"text", "json"}}},
      .run = [flags] { return Bench(*flags); }};
  flags->workload.AddTo(command.options, true);
  return command;
}

}  // namespace rankex::cli
