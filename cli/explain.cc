// rankex explain: the program that a profile or an expression becomes, or how one score came about.

#include <sys/stat.h>

#include <iostream>

#include "cli/command.h"
#include "cli/workload.h"
#include "profile/explanation.h"
#include "profile/listing.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex::cli {
namespace {

constexpr int kTimedQueries = 5;

struct ExplainFlags {
  WorkloadFlags workload;
  std::vector<std::string> declarations;
  std::string document;
  std::string format = "text";
  bool trees = false;
  bool measure = false;
};

// A misspelt "apps/shop" would also parse, as a division.
bool IsExpression(const std::string& argument) {
  struct stat status {};
  const bool has_syntax = argument.find_first_of(" (+*{<>=") != std::string::npos;
  return has_syntax && stat(argument.c_str(), &status) != 0;
}

absl::Status RunQuery(Ranker& ranker, const Search& search) {
  if (ranker.profile().options().expression_alone) return ranker.Evaluate(search).status();
  return ranker.Rank(search).status();
}

absl::StatusOr<StepTimes> Measure(Ranker& ranker, const Search& search) {
  const auto has = [&](size_t part) { return ranker.profile().part(part).program != nullptr; };
  RANKEX_RETURN_IF_ERROR(RunQuery(ranker, search));
  for (size_t part = 0; part < kPartCount; ++part) {
    if (has(part)) ranker.scorer(part).set_timing(true);
  }
  for (int i = 0; i < kTimedQueries; ++i) RANKEX_RETURN_IF_ERROR(RunQuery(ranker, search));
  StepTimes times;
  for (size_t part = 0; part < kPartCount; ++part) {
    if (has(part)) times[part] = ranker.scorer(part).step_nanoseconds();
    for (double& time : times[part]) time /= kTimedQueries;
  }
  return times;
}

absl::StatusOr<std::string> ExplainScore(const ExplainFlags& flags, Ranker& ranker,
                                         const Search& search) {
  const Documents& documents = search.documents;
  if (documents.size() == 0) return Invalid(flags.workload.documents, ": there are no documents");
  std::optional<size_t> row = flags.document.empty() ? 0 : documents.FindRow(flags.document);
  if (!row) return Invalid("there is no document ", Quote(flags.document));
  RANKEX_RETURN_IF_ERROR(RunQuery(ranker, search));
  if (flags.document.empty() && !ranker.profile().options().expression_alone) {
    RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, ranker.Rank(search));
    if (!ranking.hits.empty()) row = ranking.hits[0].row;
  }
  RANKEX_ASSIGN_OR_RETURN(const Explanation explanation, Explain(ranker, *row, flags.trees));
  if (flags.format == "text") {
    return absl::StrCat(Printable(documents.id(*row)), "\n", explanation.ToText());
  }
  return absl::StrCat("{\"id\":", JsonString(documents.id(*row)),
                      ",\"explanation\":", explanation.ToJson(), "}\n");
}

absl::Status RunExplain(ExplainFlags flags) {
  WorkloadFlags& given = flags.workload;
  const bool has_documents = !given.documents.empty();
  const bool of_score = has_documents && !flags.measure && flags.format != "dot";
  if (!has_documents && flags.measure) return UsageError("--measure needs --docs");
  if (!of_score && (flags.trees || !flags.document.empty() || flags.format == "json")) {
    return UsageError("--doc, --trees and --format json explain a score, which needs --docs");
  }
  const bool alone = given.profile.empty() && IsExpression(given.application);
  if (alone) given.expression = given.application;
  given.compile.supplied.insert(given.compile.supplied.end(), flags.declarations.begin(),
                                flags.declarations.end());
  RANKEX_ASSIGN_OR_RETURN(const Workload workload,
                          LoadWorkload(given, {.outline = of_score, .expression_alone = alone}));
  const Workload::Job& job = workload.jobs[0];
  Ranker ranker(workload.profiles[job.profile], given.threads);
  const Search search = {workload.documents, job.query};
  if (of_score) {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, ExplainScore(flags, ranker, search));
    std::cout << text;
    return absl::OkStatus();
  }
  StepTimes times;
  if (flags.measure) {
    RANKEX_ASSIGN_OR_RETURN(times, Measure(ranker, search));
  }
  std::cout << (flags.format == "dot" ? DrawPrograms : ListPrograms)(ranker.profile(), times);
  return absl::OkStatus();
}

}  // namespace

Command ExplainCommand() {
  const auto flags = std::make_shared<ExplainFlags>();
  Command command = {
      .name = "explain",
      .summary = "Show the program of a profile or an expression, or how a score came about",
      .examples =
          "  rankex explain examples/blog --query examples/blog/query.json\n"
          "  rankex explain app --profile hybrid --format dot | dot -Tsvg > hybrid.svg\n"
          "  rankex explain app --docs docs.jsonl --query query.json --doc id:shop:item::7\n"
          "  rankex explain 'sum(query(q) * attribute(d))' --let 'query(q)=tensor(x[8])' \\\n"
          "      --let 'attribute(d)=tensor(x[8])'",
      .options =
          {{"APP", &flags->workload.application,
            "The folder of a Vespa application, or an expression", true},
           {"--let", &flags->declarations, "FEATURE=TYPE: the type of an expression's feature"},
           {"--doc", &flags->document, "With --docs: explain this id instead of the best hit"},
           {"--trees", &flags->trees, "With --docs: show the path and leaf in each tree"},
           {"--measure", &flags->measure, "With --docs: show the program with measured times"},
           {"--format",
            &flags->format,
            "dot is a Graphviz picture of the program",
            false,
            {"text", "dot", "json"}}},
      .run = [flags] { return RunExplain(*flags); }};
  flags->workload.AddTo(command.options, false);
  return command;
}

}  // namespace rankex::cli
