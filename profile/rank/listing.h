// The programs of a profile, for people to read.

#ifndef RANKEX_PROFILE_RANK_LISTING_H_
#define RANKEX_PROFILE_RANK_LISTING_H_

#include <array>
#include <string>
#include <vector>

#include "eval/screener.h"
#include "profile/compiled_profile.h"

namespace rankex {

// What one query took in a part of a profile.
struct Measured {
  std::vector<double> nanoseconds;  // For each step, and then each of the screen's; or empty.
  Screening screening;
};
using Measurements = std::array<Measured, kPartCount>;

// What the optimizer did, and then each step by stage, with its type, kernel and cost.
std::string ListPrograms(const CompiledProfile& profile, const Measurements& measured = {});

// The same steps as a Graphviz graph, coloured by stage.
std::string DrawPrograms(const CompiledProfile& profile, const Measurements& measured = {});

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_LISTING_H_
