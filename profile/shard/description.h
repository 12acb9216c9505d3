// Tells a search engine what it must give a profile.

#ifndef RANKEX_PROFILE_SHARD_DESCRIPTION_H_
#define RANKEX_PROFILE_SHARD_DESCRIPTION_H_

#include <string>

#include "absl/status/statusor.h"
#include "profile/shard/feature_sets.h"
#include "profile/shard/window.h"

namespace rankex {

// As JSON; see <rankex/shard.h>.
absl::StatusOr<std::string> DescribeShardProfile(const BoundProfile& profile,
                                                 const WindowInputs& inputs,
                                                 const TemplateFeatures& templates);

}  // namespace rankex

#endif  // RANKEX_PROFILE_SHARD_DESCRIPTION_H_
