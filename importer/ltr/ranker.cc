#include "importer/ltr/ranker.h"

#include <bit>
#include <cmath>

#include "base/status.h"

namespace rankex::ltr {
namespace {

using trees::Test;
using trees::TreeNode;

// The floats from -infinity to infinity are the numbers from -kInfinityBits to kInfinityBits.
constexpr int64_t kInfinityBits = 0x7f800000;

float NthFloat(int64_t n) {
  const auto size = std::bit_cast<float>(static_cast<uint32_t>(std::abs(n)));
  return n < 0 ? -size : size;
}

void MoveThreshold(const Normalizer& normalizer, TreeNode& node) {
  const bool falls = normalizer.divisor < 0;
  const auto is_past = [&](float x) { return (normalizer(x) < node.number) == falls; };
  int64_t low = -kInfinityBits;
  for (int64_t high = kInfinityBits; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    is_past(NthFloat(middle)) ? high = middle : low = middle + 1;
  }
  node.number = trees::FloatBoundary(NthFloat(low));
  if (!falls) return;
  std::swap(node.yes, node.no);
  node.missing_is_yes = !node.missing_is_yes;
}

Expr Activate(Activation activation, const Expr& x) {
  constexpr double kLeak = 0.01F;
  const Expr v = Name("v");
  switch (activation) {
    case Activation::kRelu:
      return Apply(ScalarOp::kRelu, x);
    case Activation::kLeakyRelu:
      return Map(x, Lambda({"v"}, If(Apply(ScalarOp::kLess, v, 0.0), kLeak * v, v)));
    case Activation::kSigmoid:
      return Apply(ScalarOp::kSigmoid, x);
    case Activation::kTanh:
      return Apply(ScalarOp::kTanh, x);
    default:
      return x;
  }
}

Expr WriteLayers(const std::vector<size_t>& inputs, const std::vector<Normalizer>& normalizers,
                 const std::vector<Layer>& layers, const trees::FormulaScope& scope) {
  const auto type = [](std::vector<Dimension> dimensions) {
    return *TensorType::Make(CellType::kDouble, std::move(dimensions));
  };
  std::vector<CellAddress> addresses(inputs.size());
  std::vector<Expr> cells;
  for (size_t i = 0; i < inputs.size(); ++i) {
    addresses[i].offset = i;
    const Expr given = scope.read(inputs[i]);
    Expr cell = If(Apply(ScalarOp::kIsNan, given), 0.0, given);
    const Normalizer& normalizer = normalizers[inputs[i]];
    if (normalizer.offset != 0) cell = cell - normalizer.offset;
    cells.push_back(normalizer.divisor == 1 ? cell : cell / normalizer.divisor);
  }
  Expr x = scope.define("inputs", Literal(type({{"d1", inputs.size()}}), addresses, cells));
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const Dimension units = {"d0", layer.biases.size()};
    const Dimension sources = {"d1", layer.weights.size() / layer.biases.size()};
    const Expr weights = scope.constant(absl::StrCat("weights_", i),
                                        Tensor::Dense(type({units, sources}), layer.weights));
    const Expr biases =
        scope.constant(absl::StrCat("biases_", i), Tensor::Dense(type({units}), layer.biases));
    const Expr y =
        Activate(layer.activation, Reduce(x * weights, Aggregator::kSum, {"d1"}) + biases);
    x = scope.define(absl::StrCat("layer_", i), Rename(y, {"d0"}, {"d1"}));
  }
  return Reduce(x, Aggregator::kSum);
}

}  // namespace

absl::StatusOr<Normalizer> MakeNormalizer(float offset, float divisor) {
  if (std::isfinite(offset) && std::isfinite(divisor) && divisor != 0)
    return Normalizer{offset, divisor};
  return Invalid("its normalizer would subtract ", offset, " and divide by ", divisor);
}

trees::Ensemble Normalize(Ranker ranker, std::vector<Normalizer> normalizers) {
  trees::Ensemble& ensemble = ranker.ensemble;
  normalizers.resize(ensemble.features.size());
  ensemble.is_float = true;
  ensemble.base_margins.resize(1);
  for (trees::Tree& tree : ensemble.trees) {
    for (TreeNode& node : tree.nodes) {
      if (node.test == Test::kLeaf) continue;
      const Normalizer& normalizer = normalizers[node.feature];
      if (ranker.missing_is_zero) node.missing_is_yes = normalizer(0) < node.number;
      const bool is_identity = normalizer.offset == 0 && normalizer.divisor == 1;
      if (node.test == Test::kLess && !is_identity) MoveThreshold(normalizer, node);
    }
  }
  if (!ranker.layers.empty()) {
    const bool is_linear =
        ranker.layers.size() == 1 && ranker.layers[0].activation == Activation::kIdentity;
    const auto write = [inputs = ranker.inputs, normalizers,
                        layers = ranker.layers](const trees::FormulaScope& scope) {
      return WriteLayers(inputs, normalizers, layers, scope);
    };
    ensemble.score = ensemble.Add({is_linear ? "linear" : "network", ranker.inputs, write});
  }
  return std::move(ensemble);
}

}  // namespace rankex::ltr
