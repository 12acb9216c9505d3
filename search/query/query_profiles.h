// An application's query profiles, which give default values to its queries, and their types.

#ifndef RANKEX_SEARCH_QUERY_QUERY_PROFILES_H_
#define RANKEX_SEARCH_QUERY_QUERY_PROFILES_H_

#include <map>
#include <string>
#include <vector>

#include "expression/source.h"
#include "search/query/query.h"

namespace rankex {

class QueryProfiles {
 public:
  // The XML file of a profile or of a type.
  absl::Status Add(const SourceRange& file);

  bool empty() const { return profiles_.empty(); }
  // The inputs that types declare, by name: "q" for query(q).
  const std::map<std::string, std::string>& input_types() const { return input_types_; }

  // The request with what the profile that it names, or else the default one, adds to it.
  absl::StatusOr<Request> Complete(const Request& request) const;

 private:
  struct Field {
    std::string name;
    std::string value;
    bool is_reference = false;  // The value is the id of a profile, whose keys go under `name`.
    bool is_fixed = false;      // A request cannot override it.
  };
  struct Profile {
    std::vector<std::string> parents;
    std::vector<Field> fields;
    std::vector<std::string> dimensions;  // The keys of a request that select variants.
    std::vector<Profile> variants;
    std::vector<std::string> selection;  // Of a variant: a value or "*" for each dimension.
  };
  class Resolver;

  // The newest version that `id` allows; null if there is none.
  const Profile* Find(absl::string_view id) const;

  std::map<std::string, Profile, std::less<>> profiles_;
  std::map<std::string, std::string> input_types_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_QUERY_QUERY_PROFILES_H_
