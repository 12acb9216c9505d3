// A Vespa application package, as far as ranking is concerned. Immutable. Loading reads the
// schemas; expressions, constants and models are read when a profile that uses them is compiled.

#ifndef RANKEX_SEARCH_SCHEMA_APPLICATION_H_
#define RANKEX_SEARCH_SCHEMA_APPLICATION_H_

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "search/query/query_profiles.h"
#include "search/schema/embedders.h"
#include "search/schema/files.h"
#include "search/schema/schema.h"

namespace rankex {

// A rank profile, and the schema that it ranks.
struct ProfileName {
  const Schema* schema = nullptr;
  std::string profile;

  std::string ToString() const;
};

class Application {
 public:
  static absl::StatusOr<std::shared_ptr<const Application>> Load(ApplicationFiles files,
                                                                 const Limits& limits = {});
  static absl::StatusOr<std::shared_ptr<const Application>> Load(const std::string& folder,
                                                                 const Limits& limits = {});
  // One schema without fields, for an expression that stands alone.
  static std::shared_ptr<const Application> Empty(const Limits& limits = {});

  const ApplicationFiles& files() const { return files_; }
  const Schemas& schemas() const { return schemas_; }
  const Limits& limits() const { return limits_; }

  // Those that the schemas declare.
  std::vector<ProfileName> Profiles() const;
  // `profile` may be "schema.profile", or empty for "default". `schema` may be empty where only one
  // has such a profile.
  absl::StatusOr<ProfileName> FindProfile(const std::string& profile,
                                          const std::string& schema = "") const;
  // The one that a query asks for, in each schema that it searches and that has it.
  absl::StatusOr<std::vector<ProfileName>> FindProfiles(const Query& query) const;
  // The same where there must be one.
  absl::StatusOr<ProfileName> FindProfile(const Query& query) const;

  // The inputs that query-profile types declare, by name: "q" for query(q).
  const std::map<std::string, std::string>& input_types() const {
    return query_profiles_.input_types();
  }

  // Whether any profile declares or spells query(name).
  bool MentionsInput(const std::string& name) const;

  bool has_query_profiles() const { return !query_profiles_.empty(); }
  // The request with what its query profile, or else the default one, adds to it.
  absl::StatusOr<Query> MakeQuery(const Request& request) const;

  // Those that `make` gave at the first call. All the profiles share them.
  const Embedders& embedders(absl::FunctionRef<std::shared_ptr<const Embedders>()> make) const {
    std::call_once(has_embedders_, [&] { embedders_ = make(); });
    return *embedders_;
  }

 private:
  absl::StatusOr<const std::vector<Statement>*> Parse(const std::string& path);
  absl::StatusOr<std::vector<std::string>> FindSchemaFiles() const;
  absl::Status LoadSchemas();

  ApplicationFiles files_;
  Limits limits_;
  std::deque<std::vector<Statement>> statements_;
  Schemas schemas_;
  QueryProfiles query_profiles_;
  mutable std::once_flag has_embedders_;
  mutable std::shared_ptr<const Embedders> embedders_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_APPLICATION_H_
