// What rankex accepts in a profile, and Vespa would refuse or score differently.

#ifndef RANKEX_PROFILE_VESPA_DIFFERENCES_H_
#define RANKEX_PROFILE_VESPA_DIFFERENCES_H_

#include <string>
#include <vector>

#include "profile/bound_profile.h"

namespace rankex {

struct VespaDifference {
  std::string place;
  std::string cause;
  std::string remedy;
};

std::vector<VespaDifference> FindVespaDifferences(const BoundProfile& profile);

}  // namespace rankex

#endif  // RANKEX_PROFILE_VESPA_DIFFERENCES_H_
