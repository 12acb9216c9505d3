// Tries a test's claims on made-up values of the features, and shrinks what breaks one.

#ifndef RANKEX_RELEVANCE_PROPERTY_H_
#define RANKEX_RELEVANCE_PROPERTY_H_

#include <string>

#include "absl/status/statusor.h"
#include "profile/rank/ranker.h"
#include "relevance/coverage.h"
#include "relevance/test_file.h"

namespace rankex {

// Makes inputs of the features and functions that the test names.
void SupplyVariables(const TestCase& test, ProfileOptions& options);

// The smallest counterexample to each claim that has one; empty if none has. The same values are
// tried every time. `coverage`, unless it is null, is told of each.
absl::StatusOr<std::string> CheckClaims(const TestCase& test, Ranker& ranker, const Query& query,
                                        Coverage* coverage);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_PROPERTY_H_
