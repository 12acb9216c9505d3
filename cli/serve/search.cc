#include "cli/serve/search.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"

namespace rankex::cli::serve {

Pairs KeysOf(const Request& request, const Settings& settings) {
  const std::string body = request.Content(settings.max_body_bytes);
  Pairs keys;
  if (!absl::StripAsciiWhitespace(body).empty()) keys = api::KeysOfJson(body).value();
  for (auto& parameter : request.Parameters()) keys.push_back(std::move(parameter));
  return keys;
}

std::optional<std::string> Take(Pairs& keys, absl::string_view name) {
  std::optional<std::string> taken;
  for (auto& [key, value] : keys) {
    if (key == name) taken = std::move(value);
  }
  std::erase_if(keys, [&](const auto& pair) { return pair.first == name; });
  return taken;
}

size_t ToCount(absl::string_view name, absl::string_view value) {
  if (size_t count = 0; absl::SimpleAtoi(value, &count)) return count;
  throw Refusal(400, name, ": expected a whole number that is not negative, but found ",
                Quote(value));
}

bool ToFlag(absl::string_view name, absl::string_view value) {
  if (bool flag = false; absl::SimpleAtob(value, &flag)) return flag;
  throw Refusal(400, name, ": expected true or false, but found ", Quote(value));
}

Search::Search(Pairs keys, const Request& request, const Snapshot& snapshot,
               const Settings& settings, const std::string& profile)
    : expression(Take(keys, "rankex.expression").value_or("")), deadline(request.deadline) {
  if (!expression.empty() && !settings.allows_expressions) {
    throw Refusal(403,
                  "rankex.expression: a server that others can reach compiles no expressions "
                  "of requests, unless it is started with --allow-expressions");
  }
  const api::Application& application = *snapshot.version().application;
  if (!profile.empty()) keys.emplace(keys.begin(), "ranking.profile", profile);
  query = api::QueryOfKeys(keys).value();
  presentation = api::Presentation::Of(application, query).value();
  if (presentation.timeout && *presentation.timeout < settings.timeout)
    deadline =
        request.arrival + std::chrono::microseconds(std::llround(*presentation.timeout * 1e6));
  query.SetDeadline(deadline);
  profiles = application.ProfilesFor(query).value();
}

Search Search::InStore(Pairs keys, const Request& request, const Snapshot& snapshot,
                       const Settings& settings) {
  Search search(std::move(keys), request, snapshot, settings,
                settings.profiles.empty() ? "" : settings.profiles[0]);
  for (const std::string& name : search.profiles) {
    auto [profile, documents] = snapshot.SourceFor(name, search.expression);
    search.sources.push_back({std::move(profile), documents.get()});
    search.documents.push_back(std::move(documents));
  }
  return search;
}

void AddFeatures(const api::Hit& hit, const api::Profile& profile,
                 const api::Presentation& presentation, Json::Members& members) {
  const auto add = [&](const char* key, const std::vector<std::string>& names,
                       const std::map<std::string, api::Value>& values) {
    const auto member = [&](const std::string& name) {
      return std::pair(name, Json::Verbatim(presentation.ToJson(values.at(name))));
    };
    if (!values.empty()) members.emplace_back(key, Json::Object(names, member));
  };
  add("matchfeatures", profile.match_features(), hit.match_features);
  add("summaryfeatures", profile.summary_features(), hit.summary_features);
}

Json::Members ToMembers(const api::Members& values) {
  Json::Members members;
  for (const auto& [name, json] : values) members.emplace_back(name, Json::Verbatim(json));
  return members;
}

Response ResponseFrom(const Snapshot& snapshot, const Json& body) {
  return {.body = body.text(),
          .headers = {{"rankex-generation", absl::StrCat(snapshot.version().generation)}}};
}

}  // namespace rankex::cli::serve
