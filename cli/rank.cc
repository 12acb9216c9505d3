// rankex rank: orders documents by a rank profile, and judges the order.

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "cli/command.h"
#include "cli/workload.h"
#include "profile/listing.h"
#include "profile/ranker.h"
#include "profile/result.h"
#include "tensor/file.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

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

std::string Cell(const Tensor& value) {
  if (value.type().is_scalar()) return absl::StrCat(value.AsDouble());
  const std::string literal = PrintLiteral(value);
  const std::string cells = literal.substr(literal.find("):") + 2);
  return cells.size() <= kMaxCellText ? cells : absl::StrCat("(", value.cell_count(), " cells)");
}

std::string Table(const Ranking& ranking, const BoundProfile& profile, const Documents& documents,
                  const Query& query) {
  std::vector<std::vector<std::string>> rows = {{"rank", "relevance", "id"}};
  for (const auto* list : {&profile.match_features, &profile.summary_features}) {
    for (const NamedNode& feature : *list) rows[0].push_back(feature.name);
  }
  for (const Hit& hit : ranking.hits) {
    rows.push_back({absl::StrCat(query.offset + rows.size()), absl::StrCat(hit.score),
                    Printable(documents.id(hit.row))});
    for (const auto* list : {&hit.match_features, &hit.summary_features}) {
      for (const Tensor& value : *list) rows.back().push_back(Cell(value));
    }
  }
  return FormatTable(rows, "r");
}

// A column of a TREC run can hold no blanks, so they are written as in a URL.
std::string TrecWord(absl::string_view text) {
  std::string word;
  for (const unsigned char c : text) {
    c <= ' ' || c == 0x7F ? void(absl::StrAppendFormat(&word, "%%%02X", c)) : word.push_back(c);
  }
  return word.empty() ? "%00" : word;
}

std::string TrecRun(const Ranking& ranking, const BoundProfile& profile, const Documents& documents,
                    const Query& query) {
  std::string text;
  size_t rank = query.offset;
  for (const Hit& hit : ranking.hits) {
    const std::string id = documents.id(hit.row);
    absl::StrAppend(&text, TrecWord(query.id), " Q0 ", TrecWord(SplitDocumentId(id).key), " ",
                    ++rank, " ", PrintNumber(hit.score), " ", profile.name.profile, "\n");
  }
  return text;
}

class RankRun {
 public:
  RankRun(const RankFlags& flags, Workload workload)
      : flags_(flags), workload_(std::move(workload)) {}

  absl::Status Start() {
    for (size_t i = 0; i < workload_.profiles.size(); ++i) {
      Ranker& ranker = rankers_.emplace_back(workload_.profiles[i], flags_.workload.threads);
      PreparedPhases& prepared = prepared_.emplace_back();
      if (workload_.jobs.size() == 1) continue;
      RANKEX_ASSIGN_OR_RETURN(prepared,
                              ranker.Prepare(workload_.documents, kFirstPhase, kPreparedBytes));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Results() {
    std::string text;
    for (const Workload::Job& job : workload_.jobs) {
      RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, Rank(job.profile, job.query));
      const BoundProfile& profile = workload_.profiles[job.profile]->bound();
      if (flags_.format == "json") {
        absl::StrAppend(&text, ResultJson(ranking, profile, workload_.documents), "\n");
      } else if (flags_.format == "trec") {
        text += TrecRun(ranking, profile, workload_.documents, job.query);
      } else {
        if (workload_.jobs.size() > 1) {
          absl::StrAppend(&text, text.empty() ? "" : "\n", "query ", Printable(job.query.id), "\n");
        }
        text += Table(ranking, profile, workload_.documents, job.query);
      }
    }
    return text;
  }

  absl::StatusOr<std::string> Quality(const Judgments& judgments) {
    // For the queries' own profile and for the rival.
    std::vector<Judgments::Quality> sums(flags_.rival.empty() ? 1 : 2);
    size_t judged = 0;
    for (Workload::Job& job : workload_.jobs) {
      if (!judgments.Covers(job.query.id)) continue;
      ++judged;
      job.query.offset = 0;
      job.query.hits = flags_.depth;
      for (size_t side = 0; side < sums.size(); ++side) {
        RANKEX_ASSIGN_OR_RETURN(const Ranking ranking,
                                Rank(side == 0 ? job.profile : workload_.rival, job.query));
        std::vector<std::string> ids;
        for (const Hit& hit : ranking.hits) ids.push_back(workload_.documents.id(hit.row));
        const Judgments::Quality quality = judgments.Judge(job.query.id, ids, flags_.depth);
        sums[side].ndcg += quality.ndcg;
        sums[side].reciprocal_rank += quality.reciprocal_rank;
      }
    }
    if (judged == 0) {
      return Invalid(flags_.qrels,
                     ": no judgment is for any of the queries, the first of which is ",
                     Quote(workload_.jobs[0].query.id), "; a query's \"id\" names it");
    }
    for (Judgments::Quality& sum : sums) sum = {sum.ndcg / judged, sum.reciprocal_rank / judged};
    return Report(sums, judged);
  }

 private:
  absl::StatusOr<Ranking> Rank(size_t profile, const Query& query) {
    absl::StatusOr<Ranking> ranking = rankers_[profile].Rank(
        {.documents = workload_.documents, .query = query, .prepared = &prepared_[profile]});
    if (workload_.jobs.size() == 1) return ranking;
    progress_.Show("ranking", ++done_, workload_.jobs.size() * (flags_.rival.empty() ? 1 : 2));
    if (ranking.ok()) return ranking;
    return At(absl::StrCat("query ", Printable(query.id)), ranking.status());
  }

  std::string Report(const std::vector<Judgments::Quality>& means, size_t judged) const {
    const size_t own_profiles = workload_.profiles.size() - (means.size() - 1);
    const std::string names[] = {!flags_.workload.expression.empty() ? "(expression)"
                                 : own_profiles > 1                  ? "(several)"
                                                    : workload_.profiles[0]->bound().name.profile,
                                 flags_.rival};
    std::vector<std::vector<std::string>> rows = {
        {""}, {absl::StrCat("nDCG@", flags_.depth)}, {absl::StrCat("MRR@", flags_.depth)}};
    std::string json;
    for (size_t i = 0; i < means.size(); ++i) {
      rows[0].push_back(names[i]);
      rows[1].push_back(absl::StrFormat("%.4f", means[i].ndcg));
      rows[2].push_back(absl::StrFormat("%.4f", means[i].reciprocal_rank));
      absl::StrAppend(&json, i > 0 ? "," : "", "{\"name\":", JsonString(names[i]),
                      ",\"ndcg\":", JsonNumber(means[i].ndcg),
                      ",\"mrr\":", JsonNumber(means[i].reciprocal_rank), "}");
    }
    if (flags_.format == "json") {
      return absl::StrCat("{\"queries\":", judged, ",\"depth\":", flags_.depth, ",\"profiles\":[",
                          json, "]}\n");
    }
    return absl::StrCat(FormatTable(rows, "lrr"), judged, " of ", workload_.jobs.size(),
                        " queries have judgments\n");
  }

  const RankFlags& flags_;
  Workload workload_;
  std::vector<Ranker> rankers_;
  std::vector<PreparedPhases> prepared_;
  Progress progress_;
  size_t done_ = 0;
};

absl::StatusOr<std::string> RankToText(const RankFlags& flags) {
  std::optional<Judgments> judgments;
  if (!flags.qrels.empty()) {
    RANKEX_ASSIGN_OR_RETURN(std::string text, ReadText(flags.qrels));
    RANKEX_ASSIGN_OR_RETURN(judgments,
                            Judgments::Parse(SourceRange::Of(flags.qrels, std::move(text))));
  }
  RANKEX_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(flags.workload, {.rival = flags.rival}));
  RankRun run(flags, std::move(workload));
  RANKEX_RETURN_IF_ERROR(run.Start());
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
  if (!flags.output.empty()) return WriteFile(flags.output, text);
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
