// The file "MODEL-features.txt" beside "MODEL.json", which names a model's columns in order.

#ifndef RANKEX_IMPORTER_TREES_FEATURE_LIST_H_
#define RANKEX_IMPORTER_TREES_FEATURE_LIST_H_

#include <optional>
#include <string>
#include <vector>

#include "importer/trees/ensemble.h"

namespace rankex::trees {

struct FeatureList {
  std::string path;
  std::vector<std::string> names;
};

// Nothing if there is no such file.
absl::StatusOr<std::optional<FeatureList>> FindFeatureList(const std::string& model);

// Gives the features these names or, if their order is not known, this order.
absl::Status NameFeatures(const std::vector<std::string>& names, Ensemble& ensemble);

// Both steps.
absl::Status ApplyFeatureList(const std::string& model, Ensemble& ensemble);

// A feature under `name`, whose alias has "_" for whatever a function's name cannot hold.
TreeFeature NamedFeature(const std::string& name);

}  // namespace rankex::trees

#endif  // RANKEX_IMPORTER_TREES_FEATURE_LIST_H_
