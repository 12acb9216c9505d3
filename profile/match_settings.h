// What a rank profile says about matching.

#ifndef RANKEX_PROFILE_MATCH_SETTINGS_H_
#define RANKEX_PROFILE_MATCH_SETTINGS_H_

#include "profile/bound_profile.h"
#include "search/schema/rank_profile.h"

namespace rankex {

// Sets the profile's `rankings`, and warns of each setting that would change hits or scores in
// Vespa and does not in rankex.
absl::Status ReadMatchSettings(const RankProfile& profile, BoundProfile& bound);

}  // namespace rankex

#endif  // RANKEX_PROFILE_MATCH_SETTINGS_H_
