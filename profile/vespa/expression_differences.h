// The spellings whose value Vespa changes when it deploys them. An imported model has none: see
// importer/vespa/deployment.h.

#ifndef RANKEX_PROFILE_VESPA_EXPRESSION_DIFFERENCES_H_
#define RANKEX_PROFILE_VESPA_EXPRESSION_DIFFERENCES_H_

#include <vector>

#include "profile/vespa/differences.h"

namespace rankex {

// `text` is a function or a phase of the profile, as it was parsed.
void AddExpressionDifferences(const Expr& text, const BoundProfile& profile,
                              std::vector<VespaDifference>& differences);

}  // namespace rankex

#endif  // RANKEX_PROFILE_VESPA_EXPRESSION_DIFFERENCES_H_
