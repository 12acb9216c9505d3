// RNN, GRU and LSTM, unrolled over their steps.

#include <algorithm>

#include "absl/strings/match.h"
#include "importer/onnx/call.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.

struct Activation {
  absl::string_view name;
  int parameters;  // How many of alpha and beta it takes from the node's lists.
  double alpha;
  double beta;
  Array (*apply)(const Array& x, double alpha, double beta);
};

using X = const Array&;

constexpr Activation kActivations[] = {
    {"Affine", 2, 1, 0, [](X x, double a, double b) { return x * a + b; }},
    {"Elu", 1, 1, 0, [](X x, double a, double) { return Elu(x, a); }},
    {"HardSigmoid", 2, 0.2F, 0.5, HardSigmoid},
    {"LeakyRelu", 1, 0.01F, 0, [](X x, double a, double) { return LeakyRelu(x, a); }},
    {"Relu", 0, 0, 0, [](X x, double, double) { return Relu(x); }},
    {"ScaledTanh", 2, 1, 1, [](X x, double a, double b) { return Tanh(x * b) * a; }},
    {"Sigmoid", 0, 0, 0, [](X x, double, double) { return Sigmoid(x); }},
    {"Softplus", 0, 0, 0, [](X x, double, double) { return Softplus(x); }},
    {"Softsign", 0, 0, 0, [](X x, double, double) { return Softsign(x); }},
    {"Tanh", 0, 0, 0, [](X x, double, double) { return Tanh(x); }},
    {"ThresholdedRelu", 1, 1, 0,
     [](X x, double a, double) { return Select(x > a, x, ScalarLike(x, 0)); }},
};

// Those of each direction in turn.
std::vector<Activation> ReadActivations(const Call& c, const std::vector<std::string>& defaults,
                                        size_t directions) {
  std::vector<std::string> names = c.TextList("activations");
  if (names.empty()) {
    for (size_t i = 0; i < directions; ++i)
      names.insert(names.end(), defaults.begin(), defaults.end());
  }
  if (names.size() < directions * defaults.size()) Refuse("there are too few activations");
  const std::vector<double> alphas = c.NumberList("activation_alpha");
  const std::vector<double> betas = c.NumberList("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find_if(kActivations, [&](const Activation& activation) {
      return absl::EqualsIgnoreCase(activation.name, name);
    });
    if (found == std::end(kActivations)) Call::RefuseChoice("activation", name);
    Activation& activation = activations.emplace_back(*found);
    if (found->parameters > 0 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (found->parameters > 1 && beta != betas.end()) activation.beta = *beta++;
  }
  return activations;
}

// One direction of a layer.
struct Cell {
  const Call& call;
  int64_t size;
  absl::Span<const Activation> activations;
  Array weights;    // Of the state: [size, gates * size].
  Array bias;       // Of the state's product: [gates * size].
  Array peepholes;  // Null, or [3 * size].

  Array Gates(const Array& all, int64_t first, int64_t count = 1) const {
    return Slice(all, -1, first * size, count * size);
  }

  Array Activate(size_t which, const Array& x) const {
    const Activation& activation = activations[which];
    return activation.apply(x, activation.alpha, activation.beta);
  }

  Array ClipAndActivate(size_t which, const Array& x) const {
    const double clip = call.Number("clip", kInfinity);
    return Activate(which, clip == kInfinity ? x : Minimum(Maximum(x, -clip), clip));
  }
};

// In each step, `x` is already the input's product plus its bias.

Arrays RnnStep(const Cell& cell, const Array& x, const Arrays& state) {
  return {cell.ClipAndActivate(0, x + MatMul(state[0], cell.weights) + cell.bias)};
}

// The gates are update, reset and candidate.
Arrays GruStep(const Cell& cell, const Array& x, const Arrays& state) {
  const Array& h = state[0];
  const auto recurrent = [&](const Array& from, int64_t first, int64_t count) {
    return MatMul(from, cell.Gates(cell.weights, first, count)) +
           cell.Gates(cell.bias, first, count);
  };
  const Array gates = cell.ClipAndActivate(0, cell.Gates(x, 0, 2) + recurrent(h, 0, 2));
  const Array update = cell.Gates(gates, 0);
  const Array reset = cell.Gates(gates, 1);
  const Array kept = cell.call.Flag("linear_before_reset") ? reset * recurrent(h, 2, 1)
                                                           : recurrent(reset * h, 2, 1);
  return {(1 - update) * cell.ClipAndActivate(1, cell.Gates(x, 2) + kept) + update * h};
}

// The gates are input, output, forget and candidate.
Arrays LstmStep(const Cell& cell, const Array& x, const Arrays& state) {
  const Array sums = x + MatMul(state[0], cell.weights) + cell.bias;
  const auto gate = [&](int64_t which, const Array& memory) {
    const Array sum = cell.Gates(sums, which);
    return cell.ClipAndActivate(
        0, cell.peepholes ? sum + cell.Gates(cell.peepholes, which) * memory : sum);
  };
  const Array input = gate(0, state[1]);
  const Array forget = cell.call.Flag("input_forget") ? 1 - input : gate(2, state[1]);
  const Array memory = forget * state[1] + input * cell.ClipAndActivate(1, cell.Gates(sums, 3));
  return {gate(1, memory) * cell.Activate(2, memory), memory};
}

struct Layer {
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;
  Arrays (*step)(const Cell&, const Array&, const Arrays&);
};

// The inputs are X, W, R, B, sequence_lens, the initial states, and for an LSTM the peepholes.
Arrays Unroll(const Call& c, const Layer& layer) {
  const auto [directions, is_reversed] = c.Choice<std::pair<int64_t, bool>>(
      "direction",
      {{"forward", {1, false}}, {"reverse", {1, true}}, {"bidirectional", {2, false}}});
  const bool batch_first = c.Flag("layout");
  const auto swapped = [&](const Array& x) { return batch_first ? MoveAxis(x, 0, 1) : x; };
  const Array x = swapped(OfRank(c[0], 3, "X"));
  const int64_t size = OfRank(c[2], 3, "R").dim(2);
  const int64_t width = layer.gates * size;
  if (c[2].dim(1) != width) Refuse("R has the shape ", PrintShape(c[2].shape));
  const std::vector<Activation> activations = ReadActivations(c, layer.activations, directions);
  const size_t count = layer.activations.size();

  std::vector<Arrays> outputs(1 + layer.states);
  for (int64_t d = 0; d < directions; ++d) {
    const auto matrix = [&](size_t i) { return Transpose(Pick(c[i], 0, d), {1, 0}); };
    const Array biases = c.Optional(3) ? Pick(c[3], 0, d) : c.builder.Full({2 * width}, 0, x.type);
    const Cell cell{.call = c,
                    .size = size,
                    .activations = absl::MakeConstSpan(activations).subspan(d * count, count),
                    .weights = matrix(2),
                    .bias = Slice(biases, 0, width, width),
                    .peepholes = c.Optional(7) ? Pick(c[7], 0, d) : Array()};
    Arrays state;
    for (size_t i = 5; i < 5 + layer.states; ++i) {
      state.push_back(c.Optional(i) ? Pick(swapped(c[i]), 0, d)
                                    : c.builder.Full({x.dim(1), size}, 0, x.type));
    }
    const Recurrence run = Recur(
        MatMul(x, matrix(1)) + Slice(biases, 0, 0, width), state, c.Optional(4),
        is_reversed || d == 1, c.options.most_steps(),
        [&](const Array& input, const Arrays& before) { return layer.step(cell, input, before); });
    outputs[0].push_back(run.history[0]);
    // An empty sequence ends in zeros, and not in its initial state.
    const Array began =
        c.Optional(4) ? ExpandDims(c[4] > 0, -1) : c.builder.Scalar(1, DataType::kBool);
    for (size_t i = 0; i < layer.states; ++i) {
      outputs[1 + i].push_back(Select(began, run.last[i], ScalarLike(x, 0)));
    }
  }
  const Array history = Stack(outputs[0], 1);
  Arrays results = {batch_first ? MoveAxis(history, 2, 0) : history};
  for (size_t i = 1; i < outputs.size(); ++i) results.push_back(swapped(Stack(outputs[i], 0)));
  return results;
}

using C = const Call&;

constexpr Operation kRecurrentOperations[] = {
    {"GRU",
     [](C c) {
       return Unroll(c, {3, 1, {"Sigmoid", "Tanh"}, GruStep});
     }},
    {"LSTM",
     [](C c) {
       return Unroll(c, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, LstmStep});
     }},
    {"RNN",
     [](C c) {
       return Unroll(c, {1, 1, {"Tanh"}, RnnStep});
     }},
};

}  // namespace

absl::Span<const Operation> RecurrentOperations() { return kRecurrentOperations; }

}  // namespace rankex::onnx
