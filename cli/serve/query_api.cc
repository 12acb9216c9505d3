// Vespa's /search/.

#include "cli/serve/endpoints.h"
#include "cli/serve/search.h"
#include "tensor/forms/json.h"

namespace rankex::cli::serve {
namespace {

Json Number(double value) { return Json::Verbatim(JsonNumber(value)); }

Json::Members RootOf(size_t total) {
  return {{"id", "toplevel"},
          {"relevance", Json::Verbatim("1.0")},
          {"fields", Json::Object({{"totalCount", total}})}};
}

Json CoverageOf(const std::vector<api::Source>& sources) {
  size_t documents = 0;
  for (const api::Source& source : sources) documents += source.documents->size();
  return Json::Object({{"coverage", 100},
                       {"documents", documents},
                       {"full", true},
                       {"nodes", 1},
                       {"results", sources.size()},
                       {"resultsFull", sources.size()}});
}

Json ChildOf(const api::Hit& hit, const api::Members& summary, const Search& search,
             const Version& version) {
  Json::Members fields = ToMembers(summary);
  AddFeatures(hit, search.sources[hit.source].profile, search.presentation, fields);
  Json::Members child = {{"id", hit.id}, {"relevance", Number(hit.score)}, {"source", "content"}};
  if (!fields.empty()) child.emplace_back("fields", Json::Object(fields));
  if (const auto grade =
          version.judgments ? version.judgments->Grade(search.query.id(), hit.id) : std::nullopt) {
    child.emplace_back("grade", Number(*grade));
  }
  return Json::Object(child);
}

Json Seconds(Clock::duration time) { return Number(std::chrono::duration<double>(time).count()); }

}  // namespace

Response AnswerQuery(const Request& request, Service& service) {
  const Settings& settings = service.settings();
  const std::shared_ptr<const Snapshot> snapshot = service.Current();
  const Search search = Search::InStore(KeysOf(request, settings), request, *snapshot, settings);
  if (search.presentation.hits > static_cast<size_t>(settings.max_candidates)) {
    throw Refusal(413, "the query asks for ", search.presentation.hits, " hits, and the limit is ",
                  settings.max_candidates, " (--max-candidates)");
  }
  api::Ranking ranking = api::RankTogether(search.sources, search.query).value();
  const Clock::time_point ranked = Clock::now();
  const api::Summaries summaries =
      snapshot->store().Summarize(search.sources, ranking, search.presentation).value();

  Json::Members root = RootOf(ranking.total);
  root.emplace_back("coverage", CoverageOf(search.sources));
  std::vector<Json> children;
  children.reserve(ranking.hits.size());
  for (size_t i = 0; i < ranking.hits.size(); ++i)
    children.push_back(ChildOf(ranking.hits[i], summaries.fields[i], search, snapshot->version()));
  if (!children.empty()) root.emplace_back("children", Json::Array(children));

  Json::Members result;
  if (search.presentation.has_timing) {
    const Clock::time_point now = Clock::now();
    result.emplace_back("timing", Json::Object({{"querytime", Seconds(ranked - request.arrival)},
                                                {"summaryfetchtime", Seconds(now - ranked)},
                                                {"searchtime", Seconds(now - request.arrival)}}));
  }
  result.emplace_back("root", Json::Object(root));
  for (const auto* more : {&search.presentation.warnings, &summaries.warnings})
    ranking.warnings.insert(ranking.warnings.end(), more->begin(), more->end());
  if (!ranking.warnings.empty()) result.emplace_back("warnings", Json::Array(ranking.warnings));
  service.Warn(ranking.warnings);
  return ResponseFrom(*snapshot, Json::Object(result));
}

Json QueryError(const Request&, const Refusal& refusal) {
  struct Kind {
    int status;
    int code;
    const char* summary;
  };
  constexpr Kind kKinds[] = {{400, 4, "Invalid query parameter"},
                             {401, 14, "Client not authenticated."},
                             {403, 15, "Forbidden."},
                             {413, 2, "Request too large"},
                             {429, 429, "Too many requests"},
                             {431, 2, "Request too large"},
                             {500, 18, "Internal server error."},
                             {504, 12, "Timed out"}};
  Kind kind = {refusal.status, 17, "Bad request."};
  for (const Kind& known : kKinds) {
    if (known.status == refusal.status) kind = known;
  }
  const Json error =
      Json::Object({{"code", kind.code}, {"summary", kind.summary}, {"message", refusal.what()}});
  Json::Members root = RootOf(0);
  root.emplace_back("errors", Json::Array(std::vector{error}));
  return Json::Object({{"root", Json::Object(root)}});
}

}  // namespace rankex::cli::serve
