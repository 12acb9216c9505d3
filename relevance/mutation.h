// Runs tests again for each small change to the profiles, to find the changes that they miss.

#ifndef RANKEX_RELEVANCE_MUTATION_H_
#define RANKEX_RELEVANCE_MUTATION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/mutants.h"
#include "relevance/quality/sheet.h"
#include "relevance/test_runner.h"

namespace rankex {

struct MutationResult {
  std::string file;
  Mutant mutant;
  std::string noticed_by;  // A test's name; empty if they all pass.
  bool is_run = false;     // Whether any test uses the changed text.
};

struct Mutations {
  // The changes that no test notices, a line for each, and the totals.
  std::string Text() const;
  // All the changes.
  Sheet ToSheet() const;

  std::vector<MutationResult> results;  // Without the changes that do not compile.
  std::vector<std::string> untested_profiles;
};

// The runner must have run its tests with TestOptions::remembers, and they must have passed.
absl::StatusOr<Mutations> RunMutants(TestRunner& runner, const OnProgress& on_progress);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_MUTATION_H_
