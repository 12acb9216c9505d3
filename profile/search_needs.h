// What documents must be read with for queries to search them, besides what their profile reads.

#ifndef RANKEX_PROFILE_SEARCH_NEEDS_H_
#define RANKEX_PROFILE_SEARCH_NEEDS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "profile/compiled_profile.h"

namespace rankex {

// For one query. `are_candidates` says that it will not get to select among the documents.
absl::StatusOr<DocumentNeeds> SearchNeeds(const CompiledProfile& profile, const Query& query,
                                          bool are_candidates = false);
// For queries that are not known yet: every field that one could search, but for vectors that a
// model would have to make, and tensors that are unlikely to be searched.
absl::StatusOr<DocumentNeeds> SearchNeeds(const CompiledProfile& profile);
// The vectors among those, and with `also_derived` the ones that a model makes too.
void AddSearchedVectors(const CompiledProfile& profile, bool also_derived, DocumentNeeds& needs);

// The distance from the vector of a nearestNeighbor on this field, as a first phase.
absl::StatusOr<std::shared_ptr<const CompiledProfile>> CompileDistance(const CompiledProfile& like,
                                                                       const Field& field);

}  // namespace rankex

#endif  // RANKEX_PROFILE_SEARCH_NEEDS_H_
