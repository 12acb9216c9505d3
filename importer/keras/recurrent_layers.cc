// Recurrent layers, which are unrolled, and the wrappers that go with them.

#include "absl/strings/match.h"
#include "base/scalars.h"
#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

using State = std::vector<Array>;  // The output comes first.

// From 3.16 on, these layers heed a mask but do not hand it on.
Array OutputMask(const Call& c, const Array& mask) { return c.is_at_least(3, 16) ? Array() : mask; }

// One step of a GRU, an LSTM or a simple one, whose options and weights `c` has.
class Cell {
 public:
  Cell(const Call& c, int64_t width) : c_(c), units_(Size(c.layer.Integer("units"), "units")) {
    const std::string& name = c.layer.class_name;
    gates_ = absl::StartsWith(name, "LSTM") ? 4 : absl::StartsWith(name, "GRU") ? 3 : 1;
    const std::string part = absl::EndsWith(name, "Cell") ? "" : "cell/";
    resets_after_ = gates_ == 3 && c.layer.Flag("reset_after");
    const int64_t all = gates_ * units_;
    kernel_ = c.Weight(part + "kernel", {width, all});
    recurrent_kernel_ = c.Weight(part + "recurrent_kernel", {units_, all});
    bias_ = c.Weight(part + "bias", resets_after_ ? Shape{2, all} : Shape{all});
    if (!bias_ || !resets_after_) return;
    recurrent_bias_ = Pick(bias_, 0, 1);
    bias_ = Pick(bias_, 0, 0);
  }

  State Start(int64_t batch) const {
    return State(gates_ == 4 ? 2 : 1, c_.builder.Full({batch, units_}, 0, kernel_.type));
  }

  // What the inputs add to the gates, for all steps at once.
  Array Project(const Array& x) const {
    return bias_ ? MatMul(x, kernel_) + bias_ : MatMul(x, kernel_);
  }

  State Step(const Array& x, const State& state) const {
    if (gates_ == 3) return {GatedStep(x, state[0])};
    const Array sums = x + MatMul(state[0], recurrent_kernel_);
    if (gates_ == 1) return {Activate(sums)};
    const Array memory =
        Open(Gate(sums, 1)) * state[1] + Open(Gate(sums, 0)) * Activate(Gate(sums, 2));
    return {Open(Gate(sums, 3)) * Activate(memory), memory};
  }

 private:
  Array Gate(const Array& x, int64_t first, int64_t count = 1) const {
    return Slice(x, -1, first * units_, count * units_);
  }
  Array Activate(const Array& x) const { return c_.Activate(x, "activation", "tanh"); }
  Array Open(const Array& x) const { return c_.Activate(x, "recurrent_activation", "sigmoid"); }

  Array GatedStep(const Array& x, const Array& last) const {
    Array inner = MatMul(last, resets_after_ ? recurrent_kernel_ : Gate(recurrent_kernel_, 0, 2));
    if (recurrent_bias_) inner = inner + recurrent_bias_;
    const Array update = Open(Gate(x, 0) + Gate(inner, 0));
    const Array reset = Open(Gate(x, 1) + Gate(inner, 1));
    const Array recalled =
        resets_after_ ? reset * Gate(inner, 2) : MatMul(reset * last, Gate(recurrent_kernel_, 2));
    return update * last + (1 - update) * Activate(Gate(x, 2) + recalled);
  }

  const Call& c_;
  int64_t units_;
  int64_t gates_;
  bool resets_after_;
  Array kernel_, recurrent_kernel_, bias_, recurrent_bias_;
};

WeightNames CellWeights(const Layer& layer) {
  const std::string part = absl::EndsWith(layer.class_name, "Cell") ? "" : "cell/";
  return {part + "kernel", part + "recurrent_kernel",
          layer.Flag("use_bias", true) ? part + "bias" : ""};
}

// Keras 2 has it among the inputs.
Values InitialState(Call& c) {
  if (const Argument* given = c.Find(1, "initial_state")) {
    if (given->json) Refuse("a constant initial_state is not supported");
    return given->tensors;
  }
  return {c.Inputs().begin() + 1, c.Inputs().end()};
}

// Keras 3 passes on the input's mask only to a call with no other tensor.
Array StepMask(Call& c) {
  const bool ignores = !c.is_keras_2() && !c.is_given_mask() && !InitialState(c).empty();
  return ignores ? Array() : c.Inputs()[0].mask;
}

// What a wrapper may decide for its layer.
struct Course {
  bool is_backwards;
  bool zeroes_masked;
  Array mask;
};

// Returns the output, and then the last state.
Values Unroll(const Call& c, const Value& input, const Values& initial, const Course& course) {
  if (!c.layer.problem.empty()) Refuse(c.layer.Place(), ": ", c.layer.problem);
  if (c.layer.Flag("stateful") || c.layer.Flag("time_major"))
    Refuse("stateful and time_major are not supported");
  const Array x = c.Computable(input.array);
  if (x.rank() != 3)
    Refuse("its input has the shape ", PrintShape(x.shape), ", and not three axes");
  if (const int64_t most = c.context.options.most_steps(); x.dim(1) > most || x.dim(1) == 0) {
    Refuse("it has ", x.dim(1), " steps, and not 1 to ", most,
           "; --max-iterations N raises that limit");
  }
  const Layer& owner = c.layer.Part("cell") != nullptr ? *c.layer.Part("cell") : c.layer;
  if (!owner.problem.empty()) Refuse(owner.Place(), ": ", owner.problem);
  if (owner.kind->weights != CellWeights)
    Refuse(owner.Place(), " is not a recurrent layer or cell");
  const Call of_cell{c.context, c.builder, owner};
  const Cell cell(of_cell, x.dim(2));
  State state = cell.Start(x.dim(0));
  Array output = state[0];
  if (!initial.empty() && initial.size() != state.size())
    Refuse("its initial_state has ", initial.size(), " parts, not ", state.size());
  for (size_t i = 0; i < initial.size(); ++i) {
    if (!initial[i].array) Refuse("a part of its initial_state is None");
    state[i] = BroadcastTo(c.Computable(initial[i].array), output.shape);
  }

  const Array projected = cell.Project(x);
  const bool keeps_all = c.layer.Flag("return_sequences");
  std::vector<Array> history;
  for (int64_t n = 0; n < x.dim(1); ++n) {
    const int64_t step = course.is_backwards ? x.dim(1) - 1 - n : n;
    const State next = cell.Step(Pick(projected, 1, step), state);
    const Array counts = course.mask ? WithRank(Pick(course.mask, 1, step), 2)
                                     : c.builder.Scalar(1, DataType::kBool);
    for (size_t i = 0; i < state.size(); ++i) state[i] = Select(counts, next[i], state[i]);
    // Without a state to start from, the last output is the state.
    output = course.zeroes_masked ? Select(counts, next[0], ScalarLike(output, 0))
             : initial.empty()    ? state[0]
                                  : Select(counts, next[0], output);
    if (keeps_all) history.push_back(output);
  }
  Values outputs = {keeps_all ? Value(Stack(history, 1), OutputMask(c, input.mask))
                              : Value(output)};
  if (c.layer.Flag("return_state")) outputs.insert(outputs.end(), state.begin(), state.end());
  RefuseUnreadOptions(owner);
  RefuseUnreadOptions(c.layer);
  return outputs;
}

Course CourseOf(Call& c, const Layer& layer) {
  return {layer.Flag("go_backwards"), layer.Flag("zero_output_for_mask"), StepMask(c)};
}

Values Recurrent(Call& c) {
  return Unroll(c, c.Inputs()[0], InitialState(c), CourseOf(c, c.layer));
}

Values Bidirectional(Call& c) {
  const Values initial = InitialState(c);
  if (c.layer.parts.size() != 2) Refuse("it has no layer");
  Values sides[2];
  for (int side = 0; side < 2; ++side) {
    const Layer& layer = c.layer.parts[side];
    Course course = CourseOf(c, layer);
    course.is_backwards ^= side == 1 && !c.layer.Find("backward_layer");
    course.zeroes_masked = layer.Flag("return_sequences");
    const int64_t half = std::ssize(initial) / 2;
    sides[side] =
        Unroll({c.context, c.builder, layer}, c.Inputs()[0],
               {initial.begin() + side * half, initial.begin() + (side + 1) * half}, course);
  }
  const Array a = sides[0][0].array;
  const Array b =
      sides[1][0].array.rank() == 3 ? Reverse(sides[1][0].array, {1}) : sides[1][0].array;
  const Array mask = sides[0][0].mask;
  const std::string mode = c.layer.Text("merge_mode");
  Values outputs;
  if (mode.empty()) outputs = {{a, mask}, {b, mask}};
  if (mode == "concat") outputs = {{Concat({a, b}, -1), mask}};
  if (mode == "sum") outputs = {{a + b, mask}};
  if (mode == "ave") outputs = {{(a + b) / 2, mask}};
  if (mode == "mul") outputs = {{a * b, mask}};
  if (outputs.empty()) Refuse("its merge_mode ", Quote(mode), " is not known");
  for (const Values& side : sides) outputs.insert(outputs.end(), side.begin() + 1, side.end());
  return outputs;
}

// The steps become rows of the batch.
Values TimeDistributed(Call& c) {
  const Value& input = c.Input();
  const int64_t batch = input.array.dim(0);
  const int64_t steps = input.array.dim(1);
  const auto fold = [](const Array& x) {
    Shape shape(x.shape.begin() + x.Axis(1), x.shape.end());
    shape[0] *= x.dim(0);
    return Reshape(x, shape);
  };
  const auto unfold = [&](const Array& x) {
    Shape shape = x.shape;
    shape[x.Axis(0)] = steps;
    shape.insert(shape.begin(), batch);
    return Reshape(x, shape);
  };
  Value rows = Rearranged(input, fold);
  if (input.mask) rows.mask = fold(input.mask);
  if (c.layer.Part("layer") == nullptr) Refuse("it has no layer");
  const Value result = Invoke(c.context, *c.layer.Part("layer"), Values{rows}).at(0);
  Array mask = input.mask;
  if (c.is_keras_2() && result.mask) {
    mask = unfold(result.mask);
  } else if (c.is_keras_2() && mask) {
    mask = Reduce(mask, Aggregator::kMax, AxisRange(2, mask.rank()));
  }
  return {{unfold(result.array), OutputMask(c, mask)}};
}

constexpr Kind kRecurrentKinds[] = {
    {"GRU LSTM SimpleRNN", Recurrent, Kind::kOwnMask, CellWeights},
    {"GRUCell LSTMCell SimpleRNNCell",
     [](Call&) -> Values { Refuse("a cell is supported only within an RNN layer"); },
     Kind::kOwnMask, CellWeights},
    {"RNN", Recurrent},
    {"Bidirectional", Bidirectional},
    {"TimeDistributed", TimeDistributed},
};

}  // namespace

absl::Span<const Kind> RecurrentKinds() { return kRecurrentKinds; }

}  // namespace rankex::keras
