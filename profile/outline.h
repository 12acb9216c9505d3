#ifndef RANKEX_PROFILE_OUTLINE_H_
#define RANKEX_PROFILE_OUTLINE_H_

#include <vector>

#include "profile/bound_profile.h"
#include "profile/features/scope.h"

namespace rankex {

// The parts of an expression that `scope` has bound, from depth 1: the terms of a sum, or else the
// functions and features that it reads; and theirs in turn. A function is opened only once.
std::vector<OutlineLine> Outline(const Expr& expression, FeatureScope& scope);

}  // namespace rankex

#endif  // RANKEX_PROFILE_OUTLINE_H_
