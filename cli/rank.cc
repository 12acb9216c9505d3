// rankex rank: orders documents by a rank profile, and judges the order.

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/workload.h"
#include "relevance/judgments.h"
#include "search/documents/documents.h"
#include "tensor/cells.h"
#include "tensor/forms/json.h"

namespace rankex::cli {
namespace {

// Preparing pays from the second query on, but must not cost the machine its memory.
constexpr size_t kPreparedBytes = size_t{1} << 30;
constexpr size_t kMaxCellText = 40;

struct RankFlags {
  WorkloadFlags workload;
  std::string format = "table";
  std::string output;
  std::string qrels;
  std::string rival;
  int64_t depth = 10;
};

// Without the schema.
std::string ShortName(const api::Profile& profile) {
  return profile.name().substr(profile.name().find('.') + 1);
}

std::string Cell(const api::Value& value) {
  if (value.type() == "double") return absl::StrCat(value.AsDouble());
  const std::string literal = value.ToString();
  std::string cells = literal.substr(literal.find("):") + 2);
  if (cells.size() <= kMaxCellText) return cells;
  return absl::StrCat("(", value.ToDoubles().size(), " cells)");
}

std::string Table(const api::Ranking& ranking, const api::Profile& profile) {
  const std::vector<std::string> match = profile.match_features();
  const std::vector<std::string> summary = profile.summary_features();
  std::vector<std::vector<std::string>> rows = {{"rank", "relevance", "id"}};
  for (const auto* names : {&match, &summary}) {
    for (const std::string& name : *names) rows[0].push_back(EscapeControls(name));
  }
  for (const api::Hit& hit : ranking.hits) {
    rows.push_back(
        {absl::StrCat(ranking.offset + rows.size()), absl::StrCat(hit.score), Printable(hit.id)});
    for (const std::string& name : match) rows.back().push_back(Cell(hit.match_features.at(name)));
    for (const std::string& name : summary) {
      rows.back().push_back(Cell(hit.summary_features.at(name)));
    }
  }
  return FormatTable(rows, "r");
}

Json Number(double value) { return Json::Verbatim(JsonNumber(value)); }

// Vespa's result, on one line.
std::string Result(const api::Ranking& ranking, const api::Profile& profile) {
  const auto child = [&](const api::Hit& hit) {
    Json::Members fields;
    const auto add = [&](const char* key, const std::vector<std::string>& names,
                         const std::map<std::string, api::Value>& values) {
      const auto member = [&](const std::string& name) {
        return std::pair(name, Json::Verbatim(values.at(name).ToJson()));
      };
      if (!names.empty()) fields.emplace_back(key, Json::Object(names, member));
    };
    add("matchfeatures", profile.match_features(), hit.match_features);
    add("summaryfeatures", profile.summary_features(), hit.summary_features);
    return Json::Object(
        {{"id", hit.id}, {"relevance", Number(hit.score)}, {"fields", Json::Object(fields)}});
  };
  const Json root = Json::Object({{"id", "toplevel"},
                                  {"relevance", Json::Verbatim("1.0")},
                                  {"fields", Json::Object({{"totalCount", ranking.total}})},
                                  {"children", Json::Array(ranking.hits, child)}});
  return Json::Object({{"root", root}}).text() + '\n';
}

// A column of a TREC run can hold no blanks, so they are written as in a URL.
std::string TrecWord(absl::string_view text) {
  std::string word;
  for (const unsigned char c : text) {
    c <= ' ' || c == 0x7F ? void(absl::StrAppendFormat(&word, "%%%02X", c)) : word.push_back(c);
  }
  return word.empty() ? "%00" : EscapeControls(word);
}

std::string TrecRun(const api::Ranking& ranking, const api::Profile& profile,
                    const std::string& query) {
  std::string text;
  size_t rank = ranking.offset;
  for (const api::Hit& hit : ranking.hits) {
    absl::StrAppend(&text, TrecWord(query), " Q0 ", TrecWord(SplitDocumentId(hit.id).key), " ",
                    ++rank, " ", PrintNumber(hit.score), " ", TrecWord(ShortName(profile)), "\n");
  }
  return text;
}

class RankRun {
 public:
  RankRun(const RankFlags& flags, Workload workload)
      : flags_(flags), workload_(std::move(workload)) {}

  absl::Status Prepare() {
    if (workload_.jobs.size() == 1) return absl::OkStatus();
    for (const api::Profile& profile : workload_.profiles) {
      RANKEX_RETURN_IF_ERROR(
          Checked(workload_.documents.PrepareFirstPhase(profile, kPreparedBytes)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Results() {
    std::string text;
    for (const Workload::Job& job : workload_.jobs) {
      const api::Profile& profile = workload_.profiles[job.profile];
      RANKEX_ASSIGN_OR_RETURN(const api::Ranking ranking, Rank(profile, job));
      if (flags_.format == "json") {
        text += Result(ranking, profile);
      } else if (flags_.format == "trec") {
        text += TrecRun(ranking, profile, job.id);
      } else {
        if (workload_.jobs.size() > 1) {
          absl::StrAppend(&text, text.empty() ? "" : "\n", "query ", Printable(job.id), "\n");
        }
        text += Table(ranking, profile);
      }
    }
    return text;
  }

  absl::StatusOr<std::string> Quality(const Judgments& judgments) {
    // For the queries' own profile and for the rival.
    std::vector<Judgments::Quality> sums(flags_.rival.empty() ? 1 : 2);
    size_t judged = 0;
    for (Workload::Job& job : workload_.jobs) {
      if (!judgments.Covers(job.id)) continue;
      ++judged;
      RANKEX_RETURN_IF_ERROR(Checked(job.query.Set("offset", "0")));
      RANKEX_RETURN_IF_ERROR(Checked(job.query.Set("hits", absl::StrCat(flags_.depth))));
      for (size_t side = 0; side < sums.size(); ++side) {
        const auto& profile =
            side == 0 ? workload_.profiles[job.profile] : workload_.profiles.back();
        RANKEX_ASSIGN_OR_RETURN(const api::Ranking ranking, Rank(profile, job));
        std::vector<std::string> ids;
        ids.reserve(ranking.hits.size());
        for (const api::Hit& hit : ranking.hits) ids.push_back(hit.id);
        const Judgments::Quality quality = judgments.Judge(job.id, ids, flags_.depth);
        sums[side].ndcg += quality.ndcg;
        sums[side].reciprocal_rank += quality.reciprocal_rank;
      }
    }
    if (judged == 0) {
      return Invalid(flags_.qrels,
                     ": no judgment is for any of the queries, the first of which is ",
                     Quote(workload_.jobs[0].id), "; a query's \"id\" names it");
    }
    for (Judgments::Quality& sum : sums) sum = {sum.ndcg / judged, sum.reciprocal_rank / judged};
    return Report(sums, judged);
  }

 private:
  absl::StatusOr<api::Ranking> Rank(const api::Profile& profile, const Workload::Job& job) {
    api::Result<api::Ranking> ranking = profile.Rank(workload_.documents, job.query);
    if (workload_.jobs.size() > 1) {
      progress_.Show("ranking", ++done_, workload_.jobs.size() * (flags_.rival.empty() ? 1 : 2));
      RANKEX_RETURN_IF_ERROR(At("query " + Printable(job.id), Checked(ranking.status())));
    }
    return std::move(ranking).value();
  }

  std::string Report(const std::vector<Judgments::Quality>& means, size_t judged) const {
    const size_t own_profiles = workload_.profiles.size() - (means.size() - 1);
    const std::string names[] = {!flags_.workload.expression.empty() ? "(expression)"
                                 : own_profiles > 1                  ? "(several)"
                                                    : ShortName(workload_.profiles[0]),
                                 flags_.rival};
    std::vector<std::vector<std::string>> rows = {
        {""}, {absl::StrCat("nDCG@", flags_.depth)}, {absl::StrCat("MRR@", flags_.depth)}};
    std::vector<Json> profiles;
    for (size_t i = 0; i < means.size(); ++i) {
      rows[0].push_back(names[i]);
      rows[1].push_back(absl::StrFormat("%.4f", means[i].ndcg));
      rows[2].push_back(absl::StrFormat("%.4f", means[i].reciprocal_rank));
      profiles.push_back(Json::Object({{"name", names[i]},
                                       {"ndcg", Number(means[i].ndcg)},
                                       {"mrr", Number(means[i].reciprocal_rank)}}));
    }
    if (flags_.format == "json") {
      return Json::Object({{"queries", judged},
                           {"depth", flags_.depth},
                           {"profiles", Json::Array(profiles)}})
                 .text() +
             '\n';
    }
    return absl::StrCat(FormatTable(rows, "lrr"), judged, " of ", workload_.jobs.size(),
                        " queries have judgments\n");
  }

  const RankFlags& flags_;
  Workload workload_;
  Progress progress_;
  size_t done_ = 0;
};

absl::StatusOr<std::string> RankToText(const RankFlags& flags) {
  std::optional<Judgments> judgments;
  if (!flags.qrels.empty()) {
    RANKEX_ASSIGN_OR_RETURN(judgments, Judgments::Read(flags.qrels));
  }
  RANKEX_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(flags.workload, {.rival = flags.rival}));
  RankRun run(flags, std::move(workload));
  RANKEX_RETURN_IF_ERROR(run.Prepare());
  return judgments ? run.Quality(*judgments) : run.Results();
}

absl::Status Rank(const RankFlags& flags) {
  if (flags.qrels.empty() && !flags.rival.empty()) return UsageError("--compare needs --qrels");
  if (!flags.qrels.empty() && flags.format == "trec") {
    return UsageError("--qrels prints measures instead of hits, so it has no TREC form");
  }
  if (flags.depth < 1) return UsageError("--depth must be at least 1");
  // Nothing is written until every query has succeeded.
  RANKEX_ASSIGN_OR_RETURN(const std::string text, RankToText(flags));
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
