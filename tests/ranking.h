// Ranks an application that is given as text, and tells the outcome as text.

#ifndef RANKEX_TESTS_RANKING_H_
#define RANKEX_TESTS_RANKING_H_

#include <map>
#include <string>

#include "profile/compiled_profile.h"
#include "search/documents/feed.h"

namespace rankex {

struct Scenario {
  std::string schema;  // What stands inside `schema item { }`.
  std::string documents = "{}";
  std::string query = "{}";
  std::map<std::string, std::string> files;  // Further files of the application.
  ProfileOptions options;
  FeedOptions feed;
  Limits limits;
  bool ranks_all = false;
};

struct LoadedScenario {
  std::shared_ptr<const CompiledProfile> profile;
  Documents documents;
  Query query;
};
absl::StatusOr<LoadedScenario> Load(Scenario scenario);

// The hits as "a=2 b=1.5", with their features in brackets; or else the error's message.
std::string Hits(const Scenario& scenario);

}  // namespace rankex

#endif  // RANKEX_TESTS_RANKING_H_
