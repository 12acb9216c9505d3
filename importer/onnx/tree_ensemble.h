// The tree ensembles of ai.onnx.ml, through the form that XGBoost and LightGBM share.

#ifndef RANKEX_IMPORTER_ONNX_TREE_ENSEMBLE_H_
#define RANKEX_IMPORTER_ONNX_TREE_ENSEMBLE_H_

#include <cstdint>
#include <string>

#include "importer/onnx/call.h"

namespace rankex::onnx {

// Each gives [rows, outputs] doubles, before base values and the post-transform. `rows` is a
// matrix.

// TreeEnsembleRegressor and TreeEnsembleClassifier, whose leaves' attributes start with `prefix`.
Array ScoreListedTrees(const Call& call, const Array& rows, const std::string& prefix,
                       int64_t outputs);

// TreeEnsemble, which replaced them.
Array ScoreIndexedTrees(const Call& call, const Array& rows);

// An attribute that has a twin, `name`_as_tensor, for doubles.
std::vector<double> PreciseNumbers(const Call& call, const std::string& name);

}  // namespace rankex::onnx

#endif  // RANKEX_IMPORTER_ONNX_TREE_ENSEMBLE_H_
