// The functions that an option can name, and those that several layers share.

#include <algorithm>

#include "absl/strings/str_split.h"
#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

Array Relu6(const Array& x) { return Minimum(Relu(x), 6); }

struct Activation {
  absl::string_view names;
  Array (*apply)(const Array&);
};

constexpr Activation kActivations[] = {
    {"linear", [](const Array& x) { return x; }},
    {"relu", [](const Array& x) { return Relu(x); }},
    {"relu6", Relu6},
    {"sigmoid", [](const Array& x) { return Sigmoid(x); }},
    {"tanh", [](const Array& x) { return Tanh(x); }},
    {"softmax softmax_v2", [](const Array& x) { return Softmax(x, -1); }},
    {"log_softmax log_softmax_v2", [](const Array& x) { return LogSoftmax(x, -1); }},
    {"softplus", [](const Array& x) { return Softplus(x); }},
    {"softsign", [](const Array& x) { return Softsign(x); }},
    {"elu celu", [](const Array& x) { return Elu(x); }},
    {"selu", [](const Array& x) { return Selu(x); }},
    {"gelu", [](const Array& x) { return Gelu(x, false); }},
    {"leaky_relu", [](const Array& x) { return LeakyRelu(x, 0.2); }},
    {"silu swish", [](const Array& x) { return x * Sigmoid(x); }},
    {"mish", [](const Array& x) { return x * Tanh(Softplus(x)); }},
    {"exponential", [](const Array& x) { return Exp(x); }},
    {"log_sigmoid", [](const Array& x) { return -Softplus(-x); }},
    {"hard_sigmoid", [](const Array& x) { return Relu6(x + 3) / 6; }},
    {"hard_silu hard_swish", [](const Array& x) { return x * Relu6(x + 3) / 6; }},
    {"hard_tanh", [](const Array& x) { return Minimum(Maximum(x, -1), 1); }},
    {"tanh_shrink", [](const Array& x) { return x - Tanh(x); }},
    {"squareplus", [](const Array& x) { return (x + Sqrt(x * x + 4)) / 2; }},
    {"glu",
     [](const Array& x) {
       const std::vector<Array> halves = Split(x, -1, {x.dim(-1) / 2, x.dim(-1) / 2});
       return halves[0] * Sigmoid(halves[1]);
     }},
};

}  // namespace

Array ApplyActivation(absl::string_view name, const Array& x, bool is_keras_2) {
  if (name == "hard_sigmoid" && is_keras_2) return HardSigmoid(x, 0.2, 0.5);
  for (const Activation& activation : kActivations) {
    const std::vector<absl::string_view> names = absl::StrSplit(activation.names, ' ');
    if (std::ranges::count(names, name) > 0) return activation.apply(x);
  }
  return {};
}

Array MaskedSoftmax(const Array& x, const Axes& axes, const Array& mask, bool zeroes_masked) {
  const Array scores = mask ? Select(mask, x, ScalarLike(x, -1e9)) : x;
  Array weights;
  if (axes.size() == 1) {
    weights = Softmax(scores, axes[0]);
  } else {
    weights = Exp(scores - LogSumExp(scores, axes, true));
  }
  return mask && zeroes_masked ? Select(mask, weights, ScalarLike(x, 0)) : weights;
}

Array UnitLength(const Array& x, const Axes& axes, bool is_keras_2) {
  return x / Sqrt(Maximum(Reduce(x * x, Aggregator::kSum, axes, true), is_keras_2 ? 1e-12 : 1e-14));
}

}  // namespace rankex::keras
