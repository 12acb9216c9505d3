// The feature sets that stored models of the OpenSearch LTR plugin bring with them. Each feature is
// a template of a query, which the engine can run.

#ifndef RANKEX_PROFILE_SHARD_FEATURE_SETS_H_
#define RANKEX_PROFILE_SHARD_FEATURE_SETS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "profile/bound_profile.h"

namespace rankex {

struct TemplateFeature {
  std::string json;  // Its entry in the set.
  std::vector<std::string> parameters;
};

// By the names that a profile's functions for them would have.
using TemplateFeatures = std::map<std::string, TemplateFeature>;

class FeatureSets {
 public:
  // Those of the JSON files under models/.
  static absl::StatusOr<FeatureSets> Read(const ApplicationFiles& files);

  // The features for which the profile has no function, and which the engine is to supply.
  absl::StatusOr<std::vector<SuppliedFeature>> Unclaimed(const ProfileName& name) const;
  // Those among them that it reads, from the sets of the models that it uses.
  absl::StatusOr<TemplateFeatures> UsedBy(const BoundProfile& profile) const;

 private:
  std::map<std::string, TemplateFeatures> by_path_;
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_SHARD_FEATURE_SETS_H_
