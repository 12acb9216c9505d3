// The graph of each part of a profile, as each pass of the optimizer leaves it.

#ifndef RANKEX_PROFILE_RANK_PASSES_H_
#define RANKEX_PROFILE_RANK_PASSES_H_

#include <string>

#include "absl/status/statusor.h"
#include "profile/compiled_profile.h"

namespace rankex {

absl::StatusOr<std::string> ListPasses(const CompiledProfile& profile);

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_PASSES_H_
