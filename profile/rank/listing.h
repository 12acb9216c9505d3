// The programs of a profile, for people to read.

#ifndef RANKEX_PROFILE_RANK_LISTING_H_
#define RANKEX_PROFILE_RANK_LISTING_H_

#include <array>
#include <string>
#include <vector>

#include "profile/compiled_profile.h"

namespace rankex {

// For each part of a profile, the nanoseconds that each step took in one query; empty if not timed.
using StepTimes = std::array<std::vector<double>, kPartCount>;

// What the optimizer did, and then each step by stage, with its type, kernel and cost.
std::string ListPrograms(const CompiledProfile& profile, const StepTimes& times = {});

// The same steps as a Graphviz graph, coloured by stage.
std::string DrawPrograms(const CompiledProfile& profile, const StepTimes& times = {});

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_LISTING_H_
