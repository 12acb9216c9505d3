// Vespa imports the file behind `xgboost("f")` and `lightgbm("f")` itself, and more simply. These
// say why it would refuse the file, or else why it would give other scores than training did.

#ifndef RANKEX_IMPORTER_VESPA_TREE_DIFFERENCES_H_
#define RANKEX_IMPORTER_VESPA_TREE_DIFFERENCES_H_

#include <string>
#include <vector>

#include "importer/model_file.h"
#include "importer/trees/ensemble.h"

namespace rankex::vespa {

// True of every XGBoost model, unless its features are floats to begin with.
inline constexpr char kComparesInDouble[] =
    "Vespa compares a feature in double where XGBoost rounds it to float first, so a value at a "
    "threshold can take the other branch";

std::vector<std::string> XgboostDifferences(const ModelFile& file, const trees::Ensemble& ensemble);
std::vector<std::string> LightgbmDifferences(const ModelFile& file,
                                             const trees::Ensemble& ensemble);

}  // namespace rankex::vespa

#endif  // RANKEX_IMPORTER_VESPA_TREE_DIFFERENCES_H_
