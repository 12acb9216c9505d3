// Operations that make, measure, rearrange and index tensors.

#include <algorithm>

#include "importer/onnx/quantized.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.

Array Constant(const Call& c) {
  NdArray value;
  const auto shape = [&](const char* single, size_t count) {
    if (c.Has(single) && count != 1) Refuse("the attribute ", single, " must be one value");
    return c.Has(single) ? Shape{} : Shape{static_cast<int64_t>(count)};
  };
  const auto either = [&](const char* single, const char* list) {
    return c.Has(single) ? single : c.Has(list) ? list : nullptr;
  };
  if (const char* name = either("value_float", "value_floats")) {
    const std::vector<double> numbers = c.NumberList(name);
    value = NdArray::Of(DataType::kFloat, shape("value_float", numbers.size()), numbers);
  } else if (const char* name = either("value_int", "value_ints")) {
    const auto integers = std::make_shared<Integers>(c.IntegerList(name));
    value = {DataType::kInt64, shape("value_int", integers->size()), {integers, integers->data()}};
  } else if (const char* name = either("value_string", "value_strings")) {
    value = NdArray::OfStrings(shape("value_string", c.TextList(name).size()), c.TextList(name));
  } else {
    value = c.Tensor("value");
  }
  c.builder.AddStrings(value.strings);
  return c.builder.Constant(value);
}

Array ConstantOfShape(const Call& c) {
  const Array value = c.Has("value") ? Reshape(c.builder.Constant(c.Tensor("value")), {})
                                     : c.builder.Scalar(0, DataType::kFloat);
  return BroadcastToSizes(value, c[0]);
}

Array Diagonals(const Call& c) { return DiagonalOffsets(c.builder, {c[0].dim(-2), c[0].dim(-1)}); }

Array EyeLike(const Call& c) {
  return Cast(Equal(Diagonals(c), c.Number("k", 0)), c.Type("dtype", c[0].type));
}

Array Trilu(const Call& c) {
  const Array k = c.Optional(1) ? Reshape(c[1], {}) : c.builder.Scalar(0, DataType::kInt64);
  const Array kept = c.Flag("upper", true) ? Diagonals(c) >= k : Diagonals(c) <= k;
  return Select(kept, c[0], ScalarLike(c[0], Blank(c[0].type)));
}

Array ShapeOp(const Call& c) {
  const int rank = c[0].rank();
  return Slice(ShapeOf(c[0]), {ClampSlice(rank, c.Integer("start", 0), c.Integer("end", rank))});
}

Array ReshapeOp(const Call& c) {
  if (c.opset >= 5 && !c[1].is_known()) return ReshapeToSizes(c[0], c[1]);
  Shape shape = c.AttributeOrInput("shape", 1);
  for (size_t axis = 0; axis < shape.size() && !c.Flag("allowzero"); ++axis) {
    if (shape[axis] != 0) continue;
    shape[axis] = Unvarying(c[0]).dim(static_cast<int64_t>(axis));
  }
  return ReshapeToSizes(c[0], c.builder.Integers(shape));
}

Array Flatten(const Call& c) {
  const int64_t axis = c.Integer("axis", 1);
  return AsMatrix(c[0], axis == c[0].rank() ? c[0].rank() : c[0].Axis(axis));
}

Array Expand(const Call& c) {
  if (!c[1].is_known()) return BroadcastToSizes(c[0], c[1]);
  return BroadcastTo(c[0], BroadcastShapes(c[0].shape, c[1].integers()));
}

Array SqueezeOp(const Call& c) {
  Axes axes = c.AttributeOrInput("axes", 1);
  if (axes.empty()) {
    for (int axis = 0; axis < c[0].rank(); ++axis) {
      if (Unvarying(c[0]).dim(axis) == 1) axes.push_back(axis);
    }
  }
  return axes.empty() ? c[0] : Squeeze(c[0], axes);
}

Array Unsqueeze(const Call& c) {
  Axes axes = c.AttributeOrInput("axes", 1);
  Array x = c[0];
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, x.rank() + static_cast<int>(axes.size()));
  std::ranges::sort(axes);
  for (const int64_t axis : axes) x = ExpandDims(x, axis);
  return x;
}

Array TransposeOp(const Call& c) {
  Axes order = c.IntegerList("perm");
  if (order.empty()) {
    order = AllAxes(c[0]);
    std::ranges::reverse(order);
  }
  return Transpose(c[0], order);
}

// `listed`, or else the first `count` axes.
Axes AxesOrLeading(Axes listed, size_t count) {
  if (listed.empty()) listed = AxisRange(0, static_cast<int64_t>(count));
  if (listed.size() != count) Refuse("there are ", listed.size(), " axes for ", count, " ranges");
  return listed;
}

Array SliceOp(const Call& c) {
  const Array starts = c.opset < 10 ? c.builder.Integers(c.IntegerList("starts")) : c[1];
  const Array ends = c.opset < 10 ? c.builder.Integers(c.IntegerList("ends")) : c[2];
  const size_t count = OfRank(starts, 1, "starts").size();
  const Axes axes = AxesOrLeading(c.AttributeOrInput("axes", 3), count);
  const Integers steps = c.Optional(4) ? c[4].integers() : Integers(count, 1);
  if (ends.shape != starts.shape || steps.size() != count) {
    Refuse("starts, ends and steps differ in length");
  }
  Array x = c[0];
  for (size_t i = 0; i < count; ++i) {
    const Array start = Pick(starts, 0, static_cast<int64_t>(i));
    const Array end = Pick(ends, 0, static_cast<int64_t>(i));
    const bool is_fixed = start.is_known() && end.is_known() && !x.is_padded(x.Axis(axes[i]));
    if (!is_fixed && steps[i] == 1) {
      x = SliceBetween(x, axes[i], start, end);
      continue;
    }
    const int64_t size = x.dim(axes[i]);
    // Unlike Python, ONNX moves a start before the first element onto it.
    const int64_t first = std::max(start.integer(), -size);
    // ONNX Runtime reads the largest integer as "to the end", whichever way the slice runs.
    const bool is_open = end.integer() == INT32_MAX || end.value() >= kMaxExactInteger;
    const Stride stride =
        ClampSlice(size, first, is_open && steps[i] < 0 ? -size - 1 : end.integer(), steps[i]);
    x = Slice(x, axes[i], stride.start, stride.count, stride.step);
  }
  return x;
}

Arrays SplitOp(const Call& c) {
  const int64_t axis = c.Integer("axis", 0);
  Integers sizes = c.AttributeOrInput("split", 1);
  if (sizes.empty()) {
    const int64_t parts = std::ssize(c.node.outputs);
    const int64_t size = (c[0].dim(axis) + parts - 1) / parts;
    sizes.assign(parts, size);
    sizes.back() = c[0].dim(axis) - size * (parts - 1);
  }
  return Split(c[0], axis, sizes);
}

Array PadOp(const Call& c) {
  const Integers pads = c.AttributeOrInput(c.opset < 2 ? "paddings" : "pads", 1);
  const Axes axes = c.Optional(3) ? c[3].integers() : AllAxes(c[0]);
  if (pads.size() != 2 * axes.size())
    Refuse(pads.size(), " pads do not fit ", axes.size(), " axes");
  std::vector<Padding> padding(c[0].rank());
  // What is cropped is gone before the rest is repeated.
  std::vector<Padding> crops(c[0].rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = c[0].Axis(axes[i]);
    const int64_t after = pads[i + axes.size()];
    crops[axis] = {std::min<int64_t>(pads[i], 0), std::min<int64_t>(after, 0)};
    padding[axis] = {std::max<int64_t>(pads[i], 0), std::max<int64_t>(after, 0)};
  }
  const auto mode = c.Choice<PadMode>("mode", {{"constant", PadMode::kConstant},
                                               {"reflect", PadMode::kReflect},
                                               {"edge", PadMode::kEdge},
                                               {"wrap", PadMode::kWrap}});
  const bool has_value = c.Optional(2) && c[2].size() > 0;
  return Pad(Pad(c[0], crops), padding, mode,
             has_value ? c[2] : ScalarLike(c[0], c.Number("value", Blank(c[0].type))));
}

Array TileOp(const Call& c) {
  if (c.opset < 6) Refuse("its form before opset 6 is not supported");
  return Tile(c[0], c[1].integers());
}

Array DepthToSpace(const Call& c) {
  const Shape& s = OfRank(c[0], 4, "the input").shape;
  const int64_t block = c.Positive("blocksize");
  const int64_t depth = s[1] / (block * block);
  const Array spread =
      c.Choice<bool>("mode", {{"DCR", true}, {"CRD", false}})
          ? Transpose(Reshape(c[0], {s[0], block, block, depth, s[2], s[3]}), {0, 3, 4, 1, 5, 2})
          : Transpose(Reshape(c[0], {s[0], depth, block, block, s[2], s[3]}), {0, 1, 4, 2, 5, 3});
  return Reshape(spread, {s[0], depth, s[2] * block, s[3] * block});
}

Array SpaceToDepth(const Call& c) {
  const Shape& s = OfRank(c[0], 4, "the input").shape;
  const int64_t block = c.Positive("blocksize");
  const Array blocks = Reshape(c[0], {s[0], s[1], s[2] / block, block, s[3] / block, block});
  const bool depth_last = c.Choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
  const Axes order = depth_last ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4};
  return Reshape(Transpose(blocks, order), {s[0], kOpen, s[2] / block, s[3] / block});
}

Array OneHotOp(const Call& c) {
  const Array depth = Reshape(Cast(c[1], DataType::kInt64), {});
  Array places = Cast(c[0], DataType::kInt64);
  if (c.opset >= 11) places = Select(places < 0, places + depth, places);
  return OneHot(places, depth.integer(), c.Integer("axis", -1), Pick(c[2], 0, 1), Pick(c[2], 0, 0));
}

std::optional<Aggregator> ScatterReduction(const Call& c) {
  return c.Choice<std::optional<Aggregator>>("reduction", {{"none", std::nullopt},
                                                           {"add", Aggregator::kSum},
                                                           {"mul", Aggregator::kProd},
                                                           {"max", Aggregator::kMax},
                                                           {"min", Aggregator::kMin}});
}

Array ScatterElements(const Call& c) {
  return ScatterInto(c[0], c[2], c[1], c.Integer("axis", 0), ScatterReduction(c),
                     Outside::kFromEnd);
}

Array Compress(const Call& c) {
  const Array x = c.Has("axis") ? c[0] : Reshape(c[0], {kOpen});
  return Gather(x, TruePositions(c[1]), c.Integer("axis", 0));
}

using C = const Call&;

constexpr Operation kLayoutOperations[] = {
    {"Compress", Compress},
    {"Concat", [](C c) { return Concat(c.AllInputs(), c.Integer("axis", 1)); }},
    {"Constant", Constant},
    {"ConstantOfShape", ConstantOfShape},
    {"DepthToSpace", DepthToSpace},
    {"Expand", Expand},
    {"EyeLike", EyeLike},
    {"Flatten", Flatten},
    {"Gather",
     [](C c) {
       return Values{GatherFrom(c.input(0), c[1], c.Integer("axis", 0), Outside::kFromEnd)};
     }},
    {"GatherElements",
     [](C c) { return GatherElements(c[0], c[1], c.Integer("axis", 0), Outside::kFromEnd); }},
    {"GatherND",
     [](C c) { return GatherNd(c[0], c[1], c.Integer("batch_dims", 0), Outside::kFromEnd); }},
    {"NonZero",
     [](C c) {
       return Transpose(NonZero(c[0]), {1, 0});
     }},
    {"OneHot", OneHotOp},
    {"Pad", PadOp},
    {"Range", [](C c) { return Range(Reshape(c[0], {}), Reshape(c[1], {}), Reshape(c[2], {})); }},
    {"Reshape", ReshapeOp},
    {"ReverseSequence",
     [](C c) {
       return ReverseSequence(c[0], c[1], c.Integer("time_axis", 0), c.Integer("batch_axis", 1));
     }},
    {"Scatter", ScatterElements},
    {"ScatterElements", ScatterElements},
    {"ScatterND",
     [](C c) { return ScatterNd(c[0], c[2], c[1], ScatterReduction(c), Outside::kFromEnd); }},
    {"Shape", ShapeOp},
    {"Size", [](C c) { return Reduce(ShapeOf(c[0]), Aggregator::kProd, {0}); }},
    {"Slice", SliceOp},
    {"SpaceToDepth", SpaceToDepth},
    {"Split", SplitOp},
    {"Squeeze", SqueezeOp},
    {"Tile", TileOp},
    {"Transpose", TransposeOp},
    {"Trilu", Trilu},
    {"Unsqueeze", Unsqueeze},
};

}  // namespace

absl::Span<const Operation> LayoutOperations() { return kLayoutOperations; }

}  // namespace rankex::onnx
