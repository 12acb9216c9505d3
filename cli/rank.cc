// rankex rank: orders documents by a rank profile, and judges the order.

#include <algorithm>
#include <iostream>

#include "base/json_writer.h"
#include "base/status.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/judged_workload.h"
#include "relevance/quality/trec_run.h"
#include "search/documents/documents.h"
#include "tensor/forms/json.h"

namespace rankex::cli {
namespace {

constexpr size_t kMaxCellText = 40;

struct RankFlags {
  WorkloadFlags workload;
  std::string format = "table";
  std::string output;
  std::string qrels;
  std::string rival;
  int64_t depth = 10;
};

std::string Cell(const api::Value& value) {
  if (value.type() == "double") return absl::StrCat(value.AsDouble());
  const std::string literal = value.ToString();
  std::string cells = literal.substr(literal.find("):") + 2);
  if (cells.size() <= kMaxCellText) return cells;
  return absl::StrCat("(", value.ToDoubles().size(), " cells)");
}

// Each name once, in the order in which the profiles list them.
std::vector<std::string> NamesIn(const std::vector<api::Source>& sources,
                                 std::vector<std::string> (api::Profile::*list)() const) {
  std::vector<std::string> names;
  for (const api::Source& source : sources) {
    for (std::string& name : (source.profile.*list)()) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  return names;
}

std::string Table(const api::Ranking& ranking, const std::vector<api::Source>& sources) {
  const std::vector<std::string> match = NamesIn(sources, &api::Profile::match_features);
  const std::vector<std::string> summary = NamesIn(sources, &api::Profile::summary_features);
  std::vector<std::vector<std::string>> rows = {{"rank", "relevance", "id"}};
  for (const auto* names : {&match, &summary}) {
    for (const std::string& name : *names) rows[0].push_back(EscapeControls(name));
  }
  for (const api::Hit& hit : ranking.hits) {
    rows.push_back(
        {absl::StrCat(ranking.offset + rows.size()), absl::StrCat(hit.score), Printable(hit.id)});
    for (const auto& [names, values] :
         {std::pair(&match, &hit.match_features), std::pair(&summary, &hit.summary_features)}) {
      for (const std::string& name : *names)
        rows.back().push_back(values->contains(name) ? Cell(values->at(name)) : "");
    }
  }
  size_t size = 0;
  for (const api::Source& source : sources) size += source.documents->size();
  if (ranking.matched == size) return FormatTable(rows, "r");
  return absl::StrCat(FormatTable(rows, "r"), "\n", ranking.matched, " of ", size,
                      size == 1 ? " document" : " documents", " matched\n");
}

Json Number(double value) { return Json::Verbatim(JsonNumber(value)); }

// Vespa's result on one line, with the query's id if it is not empty.
std::string Result(const api::Ranking& ranking, const std::vector<api::Source>& sources,
                   const std::string& query) {
  const auto child = [&](const api::Hit& hit) {
    Json::Members fields;
    const auto add = [&](const char* key, const std::vector<std::string>& names,
                         const std::map<std::string, api::Value>& values) {
      const auto member = [&](const std::string& name) {
        return std::pair(name, Json::Verbatim(values.at(name).ToJson()));
      };
      if (!names.empty()) fields.emplace_back(key, Json::Object(names, member));
    };
    const api::Profile& profile = sources[hit.source].profile;
    add("matchfeatures", profile.match_features(), hit.match_features);
    add("summaryfeatures", profile.summary_features(), hit.summary_features);
    return Json::Object(
        {{"id", hit.id}, {"relevance", Number(hit.score)}, {"fields", Json::Object(fields)}});
  };
  const Json root = Json::Object({{"id", "toplevel"},
                                  {"relevance", Json::Verbatim("1.0")},
                                  {"fields", Json::Object({{"totalCount", ranking.total}})},
                                  {"children", Json::Array(ranking.hits, child)}});
  Json::Members result = {{"root", root}};
  if (!query.empty()) result.emplace_back("query_id", query);
  return Json::Object(result).text() + '\n';
}

std::string TrecRun(const api::Ranking& ranking, const api::Profile& profile,
                    const std::string& query) {
  std::vector<RunHit> hits;
  hits.reserve(ranking.hits.size());
  for (const api::Hit& hit : ranking.hits)
    hits.push_back({std::string(SplitDocumentId(hit.id).key), hit.score});
  return TrecLines(query, hits, ShortName(profile), ranking.offset + 1);
}

absl::StatusOr<std::string> Results(const RankFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(Workload workload,
                          LoadWorkload(flags.workload, {.allows_schemas = true}));
  RANKEX_RETURN_IF_ERROR(workload.Prepare());
  const bool has_many = workload.jobs.size() > 1;
  Progress progress;
  size_t done = 0;
  std::string text;
  for (const Workload::Job& job : workload.jobs) {
    const std::vector<api::Source> sources = workload.SourcesOf(job);
    const api::Result<api::Ranking> result = api::RankTogether(sources, job.query);
    if (has_many) {
      progress.Show("ranking", ++done, workload.jobs.size());
      RANKEX_RETURN_IF_ERROR(At("query " + Printable(job.id), Checked(result.status())));
    }
    const api::Ranking& ranking = result.value();
    if (flags.format == "json") {
      text += Result(ranking, sources, has_many ? job.id : job.query.id());
    } else if (flags.format == "trec") {
      text += TrecRun(ranking, sources[0].profile, job.id);
    } else {
      if (has_many)
        absl::StrAppend(&text, text.empty() ? "" : "\n", "query ", Printable(job.id), "\n");
      text += Table(ranking, sources);
    }
  }
  return text;
}

// A short form of `rankex measure`.
absl::StatusOr<std::string> Quality(const RankFlags& flags) {
  LoadOptions load;
  if (!flags.rival.empty()) load.rivals = {{flags.rival}};
  RANKEX_ASSIGN_OR_RETURN(const JudgedWorkload judged,
                          LoadJudgedWorkload({flags.workload, flags.qrels}, load));
  std::vector<api::Contender> contenders = {judged.OwnProfiles()};
  if (!flags.workload.expression.empty()) contenders[0].name = "(expression)";
  if (!flags.rival.empty()) contenders.push_back({flags.rival, {judged.workload.profiles.back()}});
  Progress progress;
  const api::MeasureOptions options = {
      .metrics = {absl::StrCat("nDCG@", flags.depth), absl::StrCat("MRR@", flags.depth)},
      .on_progress = ShowOn(progress, "ranking")};
  const api::Measurement result = api::Measure(judged.collection(), contenders, options).value();
  Warn(result.warnings);
  if (flags.format != "json") return result.summary;
  std::vector<Json> profiles;
  for (size_t i = 0; i < contenders.size(); ++i) {
    const auto mean = [&](size_t column) {
      return Number(std::get<std::vector<double>>(result.means[column].second)[i]);
    };
    profiles.push_back(
        Json::Object({{"name", contenders[i].name}, {"ndcg", mean(1)}, {"mrr", mean(2)}}));
  }
  const size_t queries =
      std::get<std::vector<std::string>>(result.values[0].second).size() / contenders.size();
  return Json::Object(
             {{"queries", queries}, {"depth", flags.depth}, {"profiles", Json::Array(profiles)}})
             .text() +
         '\n';
}

absl::Status Rank(const RankFlags& flags) {
  if (flags.qrels.empty() && !flags.rival.empty()) return UsageError("--compare needs --qrels");
  if (!flags.qrels.empty() && flags.format == "trec") {
    return UsageError("--qrels prints measures instead of hits, so it has no TREC form");
  }
  if (flags.depth < 1) return UsageError("--depth must be at least 1");
  // Nothing is written until every query has succeeded.
  RANKEX_ASSIGN_OR_RETURN(const std::string text,
                          flags.qrels.empty() ? Results(flags) : Quality(flags));
  if (!flags.output.empty()) return WriteOutput(flags.output, text);
  std::cout << text;
  return absl::OkStatus();
}

}  // namespace

Command RankCommand() {
  const auto flags = std::make_shared<RankFlags>();
  Command command = {
      .name = "rank",
      .summary = "Rank documents with a rank profile",
      .examples =
          "  rankex rank examples/blog --docs examples/blog/docs.jsonl --query "
          "examples/blog/query.json\n"
          "  rankex rank app --docs docs.jsonl --profile hybrid --set 'query=red shoes' --input "
          "'query(q)=[1,0]'\n"
          "  rankex rank app --docs docs.jsonl --query queries.jsonl --qrels qrels.txt --compare "
          "bm25",
      .options = {{"APP", &flags->workload.application, "The folder of a Vespa application", true}},
      .run = [flags] { return Rank(*flags); }};
  flags->workload.AddTo(command.options, true);
  command.options.insert(
      command.options.end(),
      {{"--format",
        &flags->format,
        "json is Vespa's result, a line for each query",
        false,
        {"table", "json", "trec"}},
       {"--output", &flags->output, "Write to this file instead of standard output"},
       {"--qrels", &flags->qrels, "Print nDCG and MRR against these TREC judgments"},
       {"--depth", &flags->depth, "How many hits these measures look at"},
       {"--compare", &flags->rival, "A second profile to measure beside the first"}});
  return command;
}

}  // namespace rankex::cli
