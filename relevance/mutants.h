// Small changes to the text of rank profiles, which good tests would notice.

#ifndef RANKEX_RELEVANCE_MUTANTS_H_
#define RANKEX_RELEVANCE_MUTANTS_H_

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/schema/application.h"

namespace rankex {

struct Mutant {
  // The application with this change. No file is written.
  absl::StatusOr<std::shared_ptr<const Application>> ApplyTo(const Application& application) const;

  SourceRange range;
  std::string replacement;
  absl::string_view kind;  // Such as "a sign".
  // Where it can have an effect: in these profiles, and if it is in a function, where that is used.
  std::set<std::string> profiles;
  std::string function;
};

// In the order of the text, for these profiles, each as "schema.profile". Some may not compile.
// What `rankex import` wrote is left alone.
absl::StatusOr<std::vector<Mutant>> FindMutants(
    const std::shared_ptr<const Application>& application, const std::set<std::string>& profiles);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_MUTANTS_H_
