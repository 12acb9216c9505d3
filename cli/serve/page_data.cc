// What the page asks for, besides hits.

#include "base/scalars.h"
#include "cli/serve/endpoints.h"
#include "cli/serve/search.h"

namespace rankex::cli::serve {
namespace {

// By which judgments know it.
std::string IdOf(const std::vector<api::Query>& queries, size_t index) {
  return queries[index].id().empty() ? absl::StrCat(index + 1) : queries[index].id();
}

Json Describe(const Version::Served& served) {
  const auto input = [](const api::ProfileText::Input& one) {
    return Json::Object({{"name", one.name}, {"type", one.type}, {"value", one.value}});
  };
  return Json::Object({{"name", served.profile.name()},
                       {"phases", Json::Object(served.text.phases)},
                       {"functions", Json::Object(served.text.functions)},
                       {"inputs", Json::Array(served.text.inputs, input)}});
}

}  // namespace

Response DescribeVersion(const Request&, Service& service) {
  const std::shared_ptr<const Snapshot> snapshot = service.Current();
  const Version& version = snapshot->version();
  std::vector<Json> queries;
  for (size_t i = 0; version.queries != nullptr && i < version.queries->size(); ++i) {
    queries.push_back(
        Json::Object({{"id", IdOf(*version.queries, i)}, {"text", (*version.queries)[i].text()}}));
  }
  return ResponseFrom(*snapshot,
                      Json::Object({{"searches", service.settings().searches()},
                                    {"allows_expressions", service.settings().allows_expressions},
                                    {"has_judgments", version.judgments.has_value()},
                                    {"failure", service.health().failure},
                                    {"profiles", Json::Array(version.profiles, Describe)},
                                    {"queries", Json::Array(queries)}}));
}

Response DescribeQuery(const Request& request, Service& service) {
  const std::shared_ptr<const Snapshot> snapshot = service.Current();
  const Version& version = snapshot->version();
  const size_t index = ToCount("index", ValueOf(request.Parameters(), "index"));
  if (index >= version.queries->size()) throw Refusal(404, "there is no such query");
  const api::Query& query = (*version.queries)[index];
  const auto profiles = version.application->ProfilesFor(query);
  return ResponseFrom(*snapshot, Json::Object({{"keys", Json::Object(api::KeysOf(query))},
                                               {"profile", profiles.ok() ? (*profiles)[0] : ""}}));
}

Response ExplainHit(const Request& request, Service& service) {
  const std::shared_ptr<const Snapshot> snapshot = service.Current();
  Pairs keys = KeysOf(request, service.settings());
  const std::string id = Take(keys, "rankex.document").value_or("");
  const Search search = Search::InStore(std::move(keys), request, *snapshot, service.settings());
  for (const api::Source& source : search.sources) {
    const std::optional<uint32_t> row = source.documents->Find(id);
    if (!row) continue;
    const api::Explanation explanation =
        source.profile.Explain(*source.documents, search.query, *row).value();
    return ResponseFrom(*snapshot, Json::Verbatim(explanation.json));
  }
  throw Refusal(404, "there is no document ", Quote(id));
}

// The request's keys win over each query's own.
Response MeasureProfile(const Request& request, Service& service) {
  const std::shared_ptr<const Snapshot> snapshot = service.Current();
  const Version& version = snapshot->version();
  if (!version.judgments) throw Refusal(400, "start the server with --query and --qrels");
  Pairs given = KeysOf(request, service.settings());
  const Search search = Search::InStore(given, request, *snapshot, service.settings());
  if (search.sources.size() > 1) throw Refusal(400, "name the profile as SCHEMA.PROFILE");
  Take(given, "rankex.expression");
  std::vector<api::Query> queries;
  for (const api::Query& own : *version.queries) {
    Pairs keys = api::KeysOf(own);
    keys.insert(keys.end(), given.begin(), given.end());
    queries.emplace_back(api::QueryOfKeys(keys).value()).SetDeadline(search.deadline);
  }
  const api::Source& source = search.sources[0];
  const api::Collection collection = {*source.documents, api::AddressesOf(queries),
                                      &*version.judgments};
  const api::Measurement measurement =
      api::Measure(collection, {{source.profile.name(), {source.profile}}},
                   {.metrics = {"nDCG@10"}})
          .value();
  return ResponseFrom(*snapshot, Json::Verbatim(measurement.json));
}

}  // namespace rankex::cli::serve
