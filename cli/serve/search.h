// From the keys of a request to what ranks it.

#ifndef RANKEX_CLI_SERVE_SEARCH_H_
#define RANKEX_CLI_SERVE_SEARCH_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "cli/serve/http.h"
#include "cli/serve/snapshot.h"

namespace rankex::cli::serve {

// Those of the body, and then those of the URL, which win.
Pairs KeysOf(const Request& request, const Settings& settings);

// Removes a key, and gives its last value.
std::optional<std::string> Take(Pairs& keys, absl::string_view name);
// The value of a key that must be a whole number, or true or false.
size_t ToCount(absl::string_view name, absl::string_view value);
bool ToFlag(absl::string_view name, absl::string_view value);

struct Search {
  // `profile` is for a query that names none.
  Search(Pairs keys, const Request& request, const Snapshot& snapshot, const Settings& settings,
         const std::string& profile);
  // The same with the first of --profile, if that was given, and with the store's documents.
  static Search InStore(Pairs keys, const Request& request, const Snapshot& snapshot,
                        const Settings& settings);

  std::string expression;
  api::Query query;
  api::Presentation presentation;
  Clock::time_point deadline;
  std::vector<std::string> profiles;  // One for each schema.

  // Only from InStore().
  std::vector<api::Source> sources;
  std::vector<std::shared_ptr<const api::Documents>> documents;
};

// A hit's features, under Vespa's names.
void AddFeatures(const api::Hit& hit, const api::Profile& profile,
                 const api::Presentation& presentation, Json::Members& members);

// Names and JSON, as members of an object.
Json::Members ToMembers(const api::Members& values);

// With a header that says which version answered.
Response ResponseFrom(const Snapshot& snapshot, const Json& body);

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_SEARCH_H_
