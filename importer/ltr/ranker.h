// A model before the normalizers of its features have been applied to it.

#ifndef RANKEX_IMPORTER_LTR_RANKER_H_
#define RANKEX_IMPORTER_LTR_RANKER_H_

#include <vector>

#include "importer/trees/ensemble.h"

namespace rankex::ltr {

// (x - offset) / divisor, in float.
struct Normalizer {
  float offset = 0;
  float divisor = 1;

  float operator()(float x) const { return (x - offset) / divisor; }
};

// Fails unless both are finite and the divisor is not 0.
absl::StatusOr<Normalizer> MakeNormalizer(float offset, float divisor);

enum class Activation : uint8_t { kIdentity, kRelu, kLeakyRelu, kSigmoid, kTanh };

struct Layer {
  std::vector<double> weights;  // A row for each bias.
  std::vector<double> biases;
  Activation activation = Activation::kIdentity;
};

struct Ranker {
  // Its splits are made by AtMostFloat(), or else are kLess with a FloatBoundary().
  trees::Ensemble ensemble;
  // Otherwise each split says where a missing value goes.
  bool missing_is_zero = true;
  // In place of trees: the features that the first layer reads, and layers down to one number.
  std::vector<size_t> inputs;
  std::vector<Layer> layers;
};

// `normalizers` are by feature, and may be too few. A split's threshold is moved to the very float
// at which the normalized value crosses it, so trees cost no more than without them.
trees::Ensemble Normalize(Ranker ranker, std::vector<Normalizer> normalizers);

// Whether a text starts with the line that names one of RankLib's algorithms.
bool IsRanklib(absl::string_view text);
absl::StatusOr<Ranker> ReadRanklib(absl::string_view text);

}  // namespace rankex::ltr

#endif  // RANKEX_IMPORTER_LTR_RANKER_H_
