// rankex explain: the program that a profile or an expression becomes, or how one score came about.

#include <rankex/relevance.h>
#include <sys/stat.h>

#include <iostream>
#include <set>

#include "api/access.h"
#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/workload.h"
#include "profile/rank/listing.h"
#include "profile/rank/passes.h"

namespace rankex::cli {
namespace {

constexpr int kTimedQueries = 5;

struct ExplainFlags {
  WorkloadFlags workload;
  std::vector<std::string> declarations;
  std::vector<std::string> documents;
  std::string format = "text";
  bool trees = false;
  bool measure = false;
  bool passes = false;
};

// A misspelt "apps/shop" would also parse, as a division.
bool IsExpression(const std::string& argument) {
  struct stat status {};
  const bool has_syntax = argument.find_first_of(" (+*{<>=") != std::string::npos;
  return has_syntax && stat(argument.c_str(), &status) != 0;
}

// Timing each step is for those who work on rankex, and so takes the ranker behind the profile.
absl::Status Measure(Ranker& ranker, Search search, Measurements& measured) {
  const auto has = [&](size_t part) { return ranker.profile().part(part).program != nullptr; };
  const auto run = [&] {
    const bool alone = ranker.profile().options().expression_alone;
    return alone ? ranker.Evaluate(search).status() : ranker.Rank(search).status();
  };
  search.wants_page_only = true;
  for (size_t part = 0; part < kPhaseCount; ++part) ranker.screener(part).set_insistent(true);
  RANKEX_RETURN_IF_ERROR(run());
  for (size_t part = 0; part < kPartCount; ++part) {
    if (has(part)) ranker.scorer(part).set_timing(true);
  }
  for (int i = 0; i < kTimedQueries; ++i) RANKEX_RETURN_IF_ERROR(run());
  for (size_t part = 0; part < kPartCount; ++part) {
    if (has(part)) measured[part].nanoseconds = ranker.scorer(part).step_nanoseconds();
    for (double& time : measured[part].nanoseconds) time /= kTimedQueries;
    if (part < kPhaseCount) measured[part].screening = ranker.screening(static_cast<Phase>(part));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ShowProgram(const ExplainFlags& flags, const api::Profile& profile,
                                        const api::Documents& documents, const api::Query& query) {
  if (flags.passes) return ListPasses(*api::Access::Of(profile).compiled);
  if (!flags.measure && flags.format == "text") return profile.Program();
  Measurements measured;
  if (flags.measure) {
    const auto work = [&](Ranker& ranker, const Search& search) {
      return Measure(ranker, search, measured);
    };
    RANKEX_RETURN_IF_ERROR(api::WithRanker(profile, documents, query, work));
  }
  const auto show = flags.format == "dot" ? DrawPrograms : ListPrograms;
  return show(*api::Access::Of(profile).compiled, measured);
}

absl::StatusOr<std::string> ShowScore(const ExplainFlags& flags, const Workload& workload,
                                      const Workload::Job& job) {
  const api::Profile& profile = workload.profiles[job.profile];
  const api::Documents& documents = workload.documents;
  if (documents.size() == 0) return Invalid(flags.workload.documents, ": there are no documents");
  std::vector<uint32_t> rows;
  for (const std::string& id : flags.documents) {
    const std::optional<uint32_t> row = documents.Find(id);
    if (!row) return Invalid("there is no document ", Quote(id));
    rows.push_back(*row);
  }
  if (rows.empty()) {
    const api::Ranking ranking =
        profile.name().empty() ? api::Ranking() : profile.Rank(documents, job.query).value();
    rows = {ranking.hits.empty() ? 0 : ranking.hits[0].row};
  }
  const api::ScoreAccount account =
      api::ExplainScores(profile, documents, job.query, rows, flags.trees).value();
  const std::string id = documents.id(rows[0]);
  if (flags.format == "text")
    return absl::StrCat(rows.size() == 1 ? Printable(id) + "\n" : "", account.text);
  Json::Members members = {{"id", id}};
  if (rows.size() == 2)
    members.insert(members.end(), {{"other", documents.id(rows[1])}, {"verdict", account.verdict}});
  members.emplace_back("explanation", Json::Verbatim(account.json));
  if (workload.jobs.size() > 1 || !job.query.id().empty()) members.emplace_back("query_id", job.id);
  return Json::Object(members).text() + '\n';
}

absl::Status RunExplain(ExplainFlags flags) {
  WorkloadFlags& given = flags.workload;
  const bool has_documents = !given.documents.empty();
  const bool of_score = has_documents && !flags.measure && flags.format != "dot";
  if (flags.passes && (has_documents || flags.format != "text"))
    return UsageError("--passes shows the graph, as text and without --docs");
  if (!has_documents && flags.measure) return UsageError("--measure needs --docs");
  if (!of_score && (flags.trees || !flags.documents.empty() || flags.format == "json")) {
    return UsageError("--doc, --trees and --format json explain a score, which needs --docs");
  }
  if (flags.documents.size() > 2) return UsageError("--doc names one document, or two to compare");
  const bool alone = given.profile.empty() && IsExpression(given.application);
  if (alone) given.expression = given.application;
  given.compile.supplied.insert(given.compile.supplied.end(), flags.declarations.begin(),
                                flags.declarations.end());
  RANKEX_ASSIGN_OR_RETURN(const Workload workload,
                          LoadWorkload(given, {.explain = of_score, .expression_alone = alone}));
  std::string text;
  std::set<size_t> listed;
  for (const Workload::Job& job : workload.jobs) {
    // A program is the same for every query, unlike its times.
    const bool is_per_query = of_score || flags.measure;
    if (!is_per_query && !listed.insert(job.profile).second) continue;
    const absl::StatusOr<std::string> part =
        of_score
            ? ShowScore(flags, workload, job)
            : ShowProgram(flags, workload.profiles[job.profile], workload.documents, job.query);
    const std::string name = workload.jobs.size() > 1 ? "query " + Printable(job.id) : "";
    if (!part.ok()) return name.empty() ? part.status() : At(name, part.status());
    if (flags.format == "text" && !text.empty()) text += '\n';
    if (flags.format == "text" && is_per_query && !name.empty()) text += name + '\n';
    text += *part;
  }
  std::cout << (flags.format == "json" ? text : EscapeControls(text));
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
          "  rankex explain app --docs docs.jsonl --query query.json --doc 7 --doc 12\n"
          "  rankex explain 'sum(query(q) * attribute(d))' --let 'query(q)=tensor(x[8])' \\\n"
          "      --let 'attribute(d)=tensor(x[8])'",
      .options = {{"APP", &flags->workload.application,
                   "The folder of a Vespa application, or an expression", true},
                  {"--let", &flags->declarations,
                   "FEATURE=TYPE: the type of an expression's feature"},
                  {"--doc", &flags->documents,
                   "With --docs: explain this id instead of the best hit; given twice, why one is "
                   "above the other"},
                  {"--trees", &flags->trees, "With --docs: show the path and leaf in each tree"},
                  {"--passes", &flags->passes, "Show the graph after each pass of the optimizer"},
                  {"--measure", &flags->measure,
                   "With --docs: show the program with measured times"},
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
