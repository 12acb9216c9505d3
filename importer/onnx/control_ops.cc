// Branches, loops, and the sequences that they carry. A sequence's length is known at import.

#include <algorithm>

#include "importer/onnx/call.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.

Array AsScalar(const Array& x) { return Reshape(x, {}); }

Value Choose(const Array& condition, const Value& a, const Value& b) {
  if (!a.sequence) return {array::If(condition, a.AsArray(), b.AsArray())};
  if (a.sequence->size() != b.AsSequence().size()) {
    Refuse("the length of a sequence depends on the data");
  }
  Arrays chosen;
  for (size_t i = 0; i < a.sequence->size(); ++i) {
    chosen.push_back(array::If(condition, (*a.sequence)[i], (*b.sequence)[i]));
  }
  return {.sequence = chosen};
}

Values RunIf(const Call& c, const Array& condition, const Graph& graph, const Values& inputs) {
  const Builder::Assume assume(c.builder, condition);
  return c.run(graph, inputs);
}

Values IfOp(const Call& c) {
  const Array condition = AsScalar(c[0]);
  const Graph& then_branch = c.Subgraph("then_branch");
  const Graph& else_branch = c.Subgraph("else_branch");
  if (condition.is_known()) return c.run(condition.value() != 0 ? then_branch : else_branch, {});
  Values results = RunIf(c, condition, then_branch, {});
  const Values others = RunIf(c, Not(condition), else_branch, {});
  if (results.size() != others.size()) Refuse("its branches have different numbers of outputs");
  for (size_t i = 0; i < results.size(); ++i) results[i] = Choose(condition, results[i], others[i]);
  return results;
}

// The steps to unroll of a loop whose end depends on the data.
int64_t StepBound(const Call& c, const Array& trips) {
  if (c.options.max_iterations > 0) return c.options.max_iterations;
  if (trips && trips.range.high <= static_cast<double>(c.options.unroll_limit)) {
    return static_cast<int64_t>(std::max(trips.range.high, 0.0));
  }
  Refuse("the loop's end depends on the data; give a bound with --max-iterations");
}

Array StackSteps(const Arrays& steps) {
  if (steps.empty()) Refuse("the loop has no steps, so the shape of what it collects is unknown");
  return Stack(steps, 0);
}

// The body takes (step, condition, carried...) and gives (condition, carried..., collected...).
Values Loop(const Call& c) {
  const Graph& body = c.Subgraph("body");
  if (c.inputs.size() < 2 || body.outputs.size() < c.inputs.size() - 1) {
    Refuse("its body has too few outputs for its inputs");
  }
  const Array trips = c.Optional(0) ? AsScalar(c[0]) : Array();
  const Array yes = c.builder.Scalar(1, DataType::kBool);
  Array active = c.Optional(1) ? AsScalar(c[1]) : yes;
  Values carried(c.inputs.begin() + 2, c.inputs.end());
  std::vector<Arrays> collected(body.outputs.size() - 1 - carried.size());
  Array length = c.builder.Scalar(0, DataType::kInt64);
  for (int64_t step = 0;; ++step) {
    const Array counter = c.builder.Scalar(static_cast<double>(step), DataType::kInt64);
    const Array is_due = trips ? counter < trips : yes;
    if (is_due.is_known() && is_due.value() == 0) break;
    active = active & is_due;
    if (active.is_known() && active.value() == 0) break;
    if (!active.is_known() && step >= StepBound(c, trips)) {
      c.builder.Require(Not(active), absl::StrCat("the loop needs more than ", step,
                                                  " steps; raise --max-iterations"));
      break;
    }
    if (step >= c.options.most_steps()) {
      Refuse("the loop has more than ", step, " steps; raise --max-iterations");
    }
    Values inputs = {{counter}, {yes}};
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    const Values results = RunIf(c, active, body, inputs);
    for (size_t i = 0; i < carried.size(); ++i) {
      carried[i] = active.is_known() ? results[1 + i] : Choose(active, results[1 + i], carried[i]);
    }
    for (size_t i = 0; i < collected.size(); ++i) {
      collected[i].push_back(results[1 + carried.size() + i].AsArray());
    }
    length = length + Cast(active, DataType::kInt64);
    active = active & AsScalar(results[0].AsArray());
  }
  for (const Arrays& steps : collected) {
    carried.push_back({WithLength(StackSteps(steps), 0, length.is_known() ? Array() : length)});
  }
  return carried;
}

// The body takes (state..., slices...) and gives (state..., collected...).
Values ScanOp(const Call& c) {
  if (c.opset < 9) Refuse("its form before opset 9 is not supported");
  const Graph& body = c.Subgraph("body");
  const size_t scanned = c.Positive("num_scan_inputs");
  if (scanned > c.inputs.size() || body.outputs.size() < c.inputs.size() - scanned) {
    Refuse("num_scan_inputs does not fit its inputs and its body");
  }
  const size_t states = c.inputs.size() - scanned;
  const Integers axes = c.IntegerList("scan_input_axes", scanned, 0);
  const Integers backward = c.IntegerList("scan_input_directions", scanned, 0);
  const int64_t steps = c[states].dim(axes[0]);
  if (steps > c.options.most_steps()) {
    Refuse("the loop has ", steps, " steps; raise --max-iterations");
  }
  Values values = c.inputs;
  std::vector<Arrays> collected(body.outputs.size() - states);
  for (int64_t step = 0; step < steps; ++step) {
    values.resize(states);
    for (size_t i = 0; i < scanned; ++i) {
      const int64_t position = backward[i] != 0 ? steps - 1 - step : step;
      values.push_back({Pick(Unvarying(c[states + i]), axes[i], position)});
    }
    values = c.run(body, values);
    for (size_t i = 0; i < collected.size(); ++i)
      collected[i].push_back(values[states + i].AsArray());
  }
  values.resize(states);
  const Integers places = c.IntegerList("scan_output_axes", collected.size(), 0);
  const Integers prepends = c.IntegerList("scan_output_directions", collected.size(), 0);
  for (size_t i = 0; i < collected.size(); ++i) {
    if (prepends[i] != 0) std::ranges::reverse(collected[i]);
    values.push_back({MoveAxis(StackSteps(collected[i]), 0, places[i])});
  }
  return values;
}

Values Sequence(Arrays elements) { return {{.sequence = std::move(elements)}}; }

// Input `i` as a place in the first input, which may be up to `last`; by default that one.
int64_t Place(const Call& c, size_t i, int64_t last) {
  const int64_t size = std::ssize(c.input(0).AsSequence());
  const int64_t given = c.Optional(i) ? c[i].integer() : last;
  const int64_t place = given < 0 ? given + size : given;
  if (place < 0 || place > last) Refuse("position ", given, " is outside a sequence of ", size);
  return place;
}

Array SequenceAt(const Call& c) {
  const Arrays& elements = c.input(0).AsSequence();
  if (c[1].is_known()) return elements[Place(c, 1, std::ssize(elements) - 1)];
  return Gather(Stack(elements, 0), AsScalar(c[1]), 0, 0, Outside::kFromEnd);
}

Values SequenceInsert(const Call& c) {
  Arrays elements = c.input(0).AsSequence();
  elements.insert(elements.begin() + Place(c, 2, std::ssize(elements)), c[1]);
  return Sequence(elements);
}

Values SequenceErase(const Call& c) {
  Arrays elements = c.input(0).AsSequence();
  elements.erase(elements.begin() + Place(c, 1, std::ssize(elements) - 1));
  return Sequence(elements);
}

Array SequenceLength(const Call& c) {
  return c.builder.Scalar(static_cast<double>(c.input(0).AsSequence().size()), DataType::kInt64);
}

Values SplitToSequence(const Call& c) {
  const int64_t axis = c.Integer("axis", 0);
  if (c.Optional(1) && c[1].rank() > 0) return Sequence(Split(c[0], axis, c[1].integers()));
  const int64_t size = c.Optional(1) ? c[1].integer() : 1;
  if (size < 1 || c[0].dim(axis) / size > c.options.unroll_limit) {
    Refuse("cannot split ", c[0].dim(axis), " into pieces of ", size);
  }
  if (!c.Optional(1) && !c.Flag("keepdims", true)) return Sequence(Unstack(c[0], axis));
  Integers sizes(c[0].dim(axis) / size, size);
  if (c[0].dim(axis) % size != 0) sizes.push_back(c[0].dim(axis) % size);
  return Sequence(Split(c[0], axis, sizes));
}

Array ConcatFromSequence(const Call& c) {
  return (c.Flag("new_axis") ? Stack : array::Concat)(c.input(0).AsSequence(), c.Integer("axis"));
}

using C = const Call&;

constexpr Operation kControlOperations[] = {
    {"ConcatFromSequence", ConcatFromSequence},
    {"Identity", [](C c) { return Values{c.input(0)}; }},
    {"If", IfOp},
    {"Loop", Loop},
    {"Scan", ScanOp},
    {"SequenceAt", SequenceAt},
    {"SequenceConstruct", [](C c) { return Sequence(c.AllInputs()); }},
    {"SequenceEmpty", [](C) { return Sequence({}); }},
    {"SequenceErase", SequenceErase},
    {"SequenceInsert", SequenceInsert},
    {"SequenceLength", SequenceLength},
    {"SplitToSequence", SplitToSequence},
};

}  // namespace

absl::Span<const Operation> ControlOperations() { return kControlOperations; }

}  // namespace rankex::onnx
