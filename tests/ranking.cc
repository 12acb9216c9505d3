#include "tests/ranking.h"

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "profile/rank/ranker.h"
#include "profile/search_needs.h"
#include "tensor/forms/literal.h"

namespace rankex {

absl::StatusOr<LoadedScenario> Load(Scenario scenario) {
  scenario.files["schemas/item.sd"] = "schema item {\n" + scenario.schema + "\n}\n";
  RANKEX_ASSIGN_OR_RETURN(ApplicationFiles files, ApplicationFiles::InMemory(scenario.files));
  RANKEX_ASSIGN_OR_RETURN(const auto application,
                          Application::Load(std::move(files), scenario.limits));
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue body, parser.Parse(scenario.query));
  RANKEX_ASSIGN_OR_RETURN(const Request request, ReadRequest(body));
  RANKEX_ASSIGN_OR_RETURN(Query query, application->MakeQuery(request));
  if (scenario.ranks_all) query.ranks_all = true;
  RANKEX_ASSIGN_OR_RETURN(const ProfileName name, application->FindProfile(query.profile, "item"));
  Feed feed(std::make_unique<JsonStream>("docs", scenario.documents), *application, *name.schema);
  scenario.options.AddFed(feed.Supplied());
  RANKEX_ASSIGN_OR_RETURN(const auto profile,
                          CompiledProfile::Compile(application, name, scenario.options));
  RANKEX_ASSIGN_OR_RETURN(DocumentNeeds needs, SearchNeeds(*profile, query));
  RANKEX_RETURN_IF_ERROR(needs.Add(profile->document_needs()));
  RANKEX_ASSIGN_OR_RETURN(Documents documents, feed.Read(needs, scenario.feed));
  return LoadedScenario{profile, std::move(documents), std::move(query)};
}

namespace {

absl::StatusOr<std::string> Rank(const Scenario& scenario) {
  RANKEX_ASSIGN_OR_RETURN(const LoadedScenario loaded, Load(scenario));
  const auto& [profile, documents, query] = loaded;
  RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, Ranker(profile).Rank({documents, query}));

  const auto show = [](std::string* out, const Tensor& value) {
    *out += value.type().is_scalar() ? absl::StrCat(value.AsDouble()) : PrintLiteral(value);
  };
  std::vector<std::string> hits;
  for (Hit hit : ranking.hits) {
    std::vector<Tensor>& features = hit.match_features;
    features.insert(features.end(), hit.summary_features.begin(), hit.summary_features.end());
    const std::string id = documents.id(hit.row);
    hits.push_back(absl::StrCat(SplitDocumentId(id).key, "=", hit.score));
    if (!features.empty())
      absl::StrAppend(&hits.back(), "[", absl::StrJoin(features, " ", show), "]");
  }
  return absl::StrJoin(hits, " ");
}

}  // namespace

std::string Hits(const Scenario& scenario) {
  const absl::StatusOr<std::string> hits = Rank(scenario);
  return hits.ok() ? *hits : std::string(hits.status().message());
}

}  // namespace rankex
