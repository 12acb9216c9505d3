// Layers that make one tensor of several. Keras 2 keeps a step that no input masks; Keras 3 keeps
// one that some input has, and leaves masked steps out of products and extremes.

#include <algorithm>

#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

// In one type. Those of lower rank get axes after the batch.
std::vector<Array> Operands(Call& c, bool aligns) {
  std::vector<Array> arrays;
  int rank = 0;
  for (const Value& value : c.Inputs()) {
    arrays.push_back(IsFloating(value.array.type) ? c.Computable(value.array) : value.array);
    rank = std::max(rank, value.array.rank());
  }
  for (Array& x : arrays) {
    while (aligns && x.rank() < rank) x = ExpandDims(x, 1);
  }
  return Promoted(std::move(arrays));
}

Array JointMask(Call& c) {
  Array joint;
  for (const Value& value : c.Inputs()) {
    if (!value.mask && !c.is_keras_2()) return {};
    if (value.mask)
      joint = !joint ? value.mask : c.is_keras_2() ? joint & value.mask : joint | value.mask;
  }
  return joint;
}

// Null unless it has a say in the values. An input that was given more axes has lost its mask.
Array CellMask(Call& c, size_t input, const Array& aligned) {
  const Value& value = c.Inputs()[input];
  return value.mask && !c.is_keras_2() && value.array.rank() == aligned.rank()
             ? ExpandDims(value.mask, -1)
             : Array();
}

template <ScalarOp kOp>
Values Fold(Call& c) {
  const std::vector<Array> operands = Operands(c, true);
  if (kOp == ScalarOp::kSubtract && operands.size() != 2) Refuse("it takes two inputs");
  Array result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) result = Apply(kOp, result, operands[i]);
  return {{result, JointMask(c)}};
}

Values Average(Call& c) {
  Values sum = Fold<ScalarOp::kAdd>(c);
  sum[0].array = c.Computable(sum[0].array) / static_cast<double>(c.Inputs().size());
  return sum;
}

Values Multiply(Call& c) {
  const std::vector<Array> operands = Operands(c, true);
  Array product;
  bool all_have_masks = true;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Array mask = CellMask(c, i, operands[i]);
    const Array factor = mask ? Select(mask, operands[i], ScalarLike(operands[i], 1)) : operands[i];
    product = product ? product * factor : factor;
    all_have_masks = all_have_masks && mask;
  }
  const Array joint = JointMask(c);
  return {
      {all_have_masks ? Select(ExpandDims(joint, -1), product, ScalarLike(product, 0)) : product,
       joint}};
}

template <ScalarOp kOp>
Values Extreme(Call& c) {
  const std::vector<Array> operands = Operands(c, true);
  Array result = operands[0];
  Array is_set = CellMask(c, 0, result);
  for (size_t i = 1; i < operands.size(); ++i) {
    const Array mask = CellMask(c, i, operands[i]);
    const Array x = mask ? Select(mask, operands[i], result) : operands[i];
    result = Apply(kOp, is_set ? Select(is_set, result, x) : result, x);
    is_set = mask && is_set ? is_set | mask : Array();
  }
  return {{result, JointMask(c)}};
}

Values Concatenate(Call& c) {
  const Values& inputs = c.Inputs();
  const int64_t axis = c.layer.Integer("axis", -1);
  Values operands = inputs;
  const std::vector<Array> arrays = Operands(c, false);
  for (size_t i = 0; i < arrays.size(); ++i) operands[i].array = arrays[i];
  Value result =
      Rearranged(operands, [axis](const std::vector<Array>& parts) { return Concat(parts, axis); });
  if (std::ranges::none_of(inputs,
                           [](const Value& value) { return static_cast<bool>(value.mask); }))
    return {result};
  std::vector<Array> masks;
  for (const Value& value : inputs) {
    Shape steps = value.array.shape;
    steps[value.array.Axis(-1)] = 1;
    masks.push_back(value.mask ? BroadcastTo(WithRank(value.mask, value.array.rank()), steps)
                               : c.builder.Full(steps, 1, DataType::kBool));
  }
  result.mask =
      Reduce(Concat(masks, axis), c.is_keras_2() ? Aggregator::kMin : Aggregator::kMax, {-1});
  return {result};
}

Values Dot(Call& c) {
  std::vector<Array> x = Operands(c, false);
  const Axes given = c.layer.Integers("axes");
  if (x.size() != 2 || given.empty() || given.size() > 2)
    Refuse("it takes two inputs, and an axis of each");
  // Label 0 is the batch, 1 is summed, and the others are kept in order.
  Axes labels[2];
  Axes result = {0};
  for (int side = 0; side < 2; ++side) {
    const int summed = x[side].Axis(side == 0 ? given.front() : given.back());
    if (summed == 0) Refuse("it cannot sum over the batch");
    if (c.layer.Flag("normalize"))
      x[side] = UnitLength(c.Computable(x[side]), {summed}, c.is_keras_2());
    for (int axis = 0; axis < x[side].rank(); ++axis) {
      labels[side].push_back(axis == 0        ? 0
                             : axis == summed ? 1
                                              : result.emplace_back(std::ssize(result) + 1));
    }
  }
  return {WithRank(Contract(x[0], labels[0], x[1], labels[1], result), 2)};
}

constexpr Kind kMergingKinds[] = {
    {"Add", Fold<ScalarOp::kAdd>},
    {"Subtract", Fold<ScalarOp::kSubtract>},
    {"Average", Average},
    {"Multiply", Multiply},
    {"Maximum", Extreme<ScalarOp::kMax>},
    {"Minimum", Extreme<ScalarOp::kMin>},
    {"Concatenate", Concatenate},
    {"Dot", Dot},
};

}  // namespace

absl::Span<const Kind> MergingKinds() { return kMergingKinds; }

}  // namespace rankex::keras
