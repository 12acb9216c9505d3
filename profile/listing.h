// The programs of a profile, for people to read.

#ifndef RANKEX_PROFILE_LISTING_H_
#define RANKEX_PROFILE_LISTING_H_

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

// Rows as aligned columns. A column whose letter in `alignment` is 'r' is aligned to the right.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows,
                        absl::string_view alignment, absl::string_view indent = "");

// The text itself, or in quotes with escapes if it holds anything that a terminal would act on.
std::string Printable(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_PROFILE_LISTING_H_
