// How much each feature adds to the margin of an ensemble for one row: the Shapley values that
// XGBoost's pred_contribs and LightGBM's pred_contrib give (path-dependent TreeSHAP).

#ifndef RANKEX_IMPORTER_TREES_CONTRIBUTIONS_H_
#define RANKEX_IMPORTER_TREES_CONTRIBUTIONS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "importer/trees/ensemble.h"

namespace rankex::trees {

// `row` has a number or a category code for each feature, and NaN for a missing one. The result has
// a share for each feature and then the margin's mean over the training data; they add up to the
// margin. Fails for a model that has none, and says why.
absl::StatusOr<std::vector<double>> Contributions(const Ensemble& ensemble,
                                                  absl::Span<const double> row);

}  // namespace rankex::trees

#endif  // RANKEX_IMPORTER_TREES_CONTRIBUTIONS_H_
