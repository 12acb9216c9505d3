// What `rank`, `explain` and `bench` all start from: profiles, documents and queries.

#ifndef RANKEX_CLI_WORKLOAD_H_
#define RANKEX_CLI_WORKLOAD_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/workload_flags.h"

namespace rankex::cli {

// For all profiles together. Preparing pays from the second query on, but must not cost the machine
// its memory.
inline constexpr size_t kPreparedBytes = size_t{1} << 30;

struct Workload {
  struct Job {
    api::Query query;
    std::string id;                          // The query's own, or else its number.
    size_t profile = 0;                      // Among `profiles`.
    std::vector<size_t> all_profiles = {0};  // That one, and one for each further schema.
  };

  // Does the first phases' work that needs no query, if that pays.
  absl::Status Prepare();
  api::Documents& DocumentsFor(const api::Profile& profile);
  std::vector<api::Source> SourcesOf(const Job& job);

  std::vector<api::Profile> profiles;
  std::vector<Job> jobs;                                  // At least one.
  api::Documents documents;                               // Of the first profile's schema.
  std::map<std::string, api::Documents> other_documents;  // By schema.
};

struct LoadOptions {
  struct Rival {
    std::string profile;  // By default the first query's.
    std::string expression;
  };

  // Further profiles to compile and to read the documents for. They come last.
  std::vector<Rival> rivals;
  bool explain = false;
  // There is no application, and `expression` stands alone.
  bool expression_alone = false;
  bool allows_schemas = false;  // Whether there may be several.
  bool reviews = true;          // Whether to warn about the queries.
  // If set, gives the profile to use in the place of each, before the documents are read.
  std::function<api::Profile(const api::Profile&)> adapt;
};

absl::StatusOr<Workload> LoadWorkload(const WorkloadFlags& flags, const LoadOptions& options = {});

// Of a name such as "schema.profile".
inline std::string SchemaOf(const std::string& name) { return name.substr(0, name.find('.')); }
// Without the schema.
std::string ShortName(const api::Profile& profile);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_WORKLOAD_H_
