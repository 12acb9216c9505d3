// Shapes, slices, joins and padding.

#include <algorithm>

#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {
namespace {

Array ShapeAs(Call& c, size_t i) { return ShapeOf(c[i], c.Type("out_type", DataType::kInt32)); }

std::vector<Array> Scalars(const Array& vector) {
  return Unstack(Cast(Reshape(vector, {kOpen}), DataType::kInt64), 0);
}

Outputs SliceOp(Call& c) {
  Array x = c[0];
  const std::vector<Array> starts = Scalars(c[1]);
  const std::vector<Array> counts = Scalars(c[2]);
  if (static_cast<int>(starts.size()) != x.rank() || counts.size() != starts.size()) {
    Refuse("the slice does not fit the shape ", PrintShape(x.shape));
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Array rest = Length(x, axis) - starts[axis];
    const Array count = Select(Equal(counts[axis], -1), rest, counts[axis]);
    c.builder.Require(
        (starts[axis] >= 0) & (count >= 0) & (count <= rest),
        absl::StrCat("the slice lies outside axis ", axis, " of ", PrintShape(x.shape)));
    x = Slice(x, axis, starts[axis], count);
  }
  return x;
}

Outputs StridedSlice(Call& c) {
  const std::vector<Array> begins = Scalars(c[1]);
  const std::vector<Array> ends = Scalars(c[2]);
  const std::vector<int64_t> steps = c[3].integers();
  const int count = steps.size();
  if (begins.size() != steps.size() || ends.size() != steps.size() || count > 32) {
    Refuse("the slice's begin, end and strides differ in length");
  }
  const auto has = [&](absl::string_view mask, int i) {
    return (c.node.Integer(mask) >> i & 1) != 0;
  };

  // Known ranges are gathered into one slice. The rest is done on the way, except that no axis is
  // removed before the end.
  Array x = c[0];
  std::vector<Stride> strides;
  Axes shrunk;
  const auto keep_axis = [&] { strides.push_back({0, x.dim(strides.size())}); };
  for (int i = 0; i < count; ++i) {
    const int axis = strides.size();
    if (has("ellipsis_mask", i)) {
      int later = 0;
      for (int j = i + 1; j < count; ++j) later += has("new_axis_mask", j) ? 0 : 1;
      while (static_cast<int>(strides.size()) < x.rank() - later) keep_axis();
    } else if (has("new_axis_mask", i)) {
      x = ExpandDims(x, axis);
      keep_axis();
    } else if (has("shrink_axis_mask", i)) {
      shrunk.push_back(axis);
      const int64_t size = x.dim(axis);
      if (begins[i].is_known() && !x.is_padded(axis) && begins[i].range.Within(-size, size - 1)) {
        strides.push_back({(begins[i].integer() + size) % size, 1});
        continue;
      }
      x = ExpandDims(Gather(x, begins[i], axis, 0, Outside::kFromEnd), axis);
      keep_axis();
    } else {
      const double far = steps[i] > 0 ? 0x1p52 : -0x1p52;
      const Array begin = has("begin_mask", i) ? ScalarLike(begins[i], -far) : begins[i];
      const Array end = has("end_mask", i) ? ScalarLike(ends[i], far) : ends[i];
      if (steps[i] != 1 || (begin.is_known() && end.is_known() && !x.is_padded(x.Axis(axis)))) {
        strides.push_back(ClampSlice(x.dim(axis), begin.integer(), end.integer(), steps[i]));
        continue;
      }
      x = SliceBetween(x, axis, begin, end);
      keep_axis();
    }
  }
  while (static_cast<int>(strides.size()) < x.rank()) keep_axis();
  return Squeeze(Slice(x, strides), shrunk);
}

Outputs SqueezeOp(Call& c) {
  const Array x = c[0];
  Axes axes = c.node.List("squeeze_dims").integers;
  for (int axis = axes.empty() ? 0 : x.rank(); axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) axes.push_back(axis);
  }
  return Squeeze(x, axes);
}

Outputs SplitEvenly(Call& c) {
  const int64_t count = c.node.Integer("num_split");
  const int64_t size = c[1].dim(c[0].integer());
  if (count < 1 || count > std::max<int64_t>(size, 1))
    Refuse("cannot split ", size, " into ", count);
  return Split(c[1], c[0].integer(), std::vector<int64_t>(count, size / count));
}

Outputs SplitBySizes(Call& c) {
  std::vector<int64_t> sizes = c[1].integers();
  int64_t rest = c[0].dim(c[2].integer());
  for (const int64_t size : sizes) rest = std::max<int64_t>(rest - std::max<int64_t>(size, 0), -2);
  std::ranges::replace(sizes, kOpen, rest);
  return Split(c[0], c[2].integer(), sizes);
}

// Repeating an axis of size 1 by a number that depends on the data is a broadcast.
Outputs TileOp(Call& c) {
  if (c[1].is_known()) return Tile(c[0], c[1].integers());
  std::vector<Array> sizes = Scalars(c[1]);
  std::vector<int64_t> repeats;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    repeats.push_back(c[0].dim(axis) == 1 ? 1 : sizes[axis].integer());
    sizes[axis] = c.evaluator.Limited(sizes[axis]) * Length(c[0], axis);
  }
  return BroadcastToSizes(Tile(c[0], repeats), Stack(sizes, 0));
}

std::vector<Padding> Paddings(const Array& pairs) {
  const std::vector<int64_t> sizes = pairs.integers();
  std::vector<Padding> padding;
  for (size_t i = 0; i + 1 < sizes.size(); i += 2) {
    if (sizes[i] < 0 || sizes[i + 1] < 0) Refuse("the padding is negative");
    padding.push_back({sizes[i], sizes[i + 1]});
  }
  return padding;
}

Outputs Roll(Call& c) {
  Array x = c[0];
  const std::vector<int64_t> shifts = c[1].integers();
  const Axes axes = c[2].integers();
  if (shifts.size() != axes.size()) Refuse("its shifts and axes differ in number");
  for (size_t i = 0; i < axes.size() && x.size() > 0; ++i) {
    const int64_t size = x.dim(axes[i]);
    const int64_t moved = (shifts[i] % size + size) % size;
    const std::vector<Array> halves = Split(x, axes[i], {size - moved, moved});
    x = Concat({halves[1], halves[0]}, axes[i]);
  }
  return x;
}

// The sizes of a block, one for each spatial axis of `x`, and the padding of all its axes.
std::pair<Shape, std::vector<Padding>> Blocks(const Array& x, const Array& block,
                                              const Array& pairs) {
  const Shape sizes = block.integers();
  std::vector<Padding> padding = Paddings(pairs);
  if (padding.size() != sizes.size() || static_cast<int>(sizes.size()) >= x.rank() ||
      CountElements(sizes).value_or(0) == 0) {
    Refuse("blocks of ", PrintShape(sizes), " do not fit the shape ", PrintShape(x.shape));
  }
  padding.insert(padding.begin(), Padding{});
  padding.resize(x.rank());
  return {sizes, padding};
}

Outputs SpaceToBatch(Call& c) {
  const auto [block, padding] = Blocks(c[0], c[1], c[2]);
  Array x = Pad(c[0], padding);
  Shape result = x.shape;
  // Each axis in turn gives up its position within the block, the last one first.
  for (size_t axis = block.size(); axis > 0; --axis) {
    Shape split = x.shape;
    split[axis] = result[axis] /= block[axis - 1];
    split.insert(split.begin() + axis + 1, block[axis - 1]);
    result[0] *= block[axis - 1];
    x = Reshape(MoveAxis(Reshape(x, split), axis + 1, 0), result);
  }
  return x;
}

Outputs BatchToSpace(Call& c) {
  auto [block, crops] = Blocks(c[0], c[1], c[2]);
  Array x = c[0];
  for (size_t axis = 1; axis <= block.size(); ++axis) {
    Shape result = x.shape;
    result[0] /= block[axis - 1];
    Shape split = result;
    split.insert(split.begin(), block[axis - 1]);
    result[axis] *= block[axis - 1];
    x = Reshape(MoveAxis(Reshape(x, split), 0, axis + 1), result);
    x = Slice(x, axis, crops[axis].before, result[axis] - crops[axis].before - crops[axis].after);
  }
  return x;
}

Outputs MoveDepth(Call& c) {
  const bool channels_first = c.node.String("data_format") == "NCHW";
  const Array x = channels_first ? MoveAxis(c[0], 1, -1) : c[0];
  const int64_t b = c.node.Integer("block_size");
  if (x.rank() != 4 || b < 1 || b > (1 << 20)) Refuse("it needs an image and a block size");
  const int64_t n = x.dim(0);
  const bool to_depth = c.node.op == "SpaceToDepth";
  const int64_t height = to_depth ? x.dim(1) / b : x.dim(1) * b;
  const int64_t width = to_depth ? x.dim(2) / b : x.dim(2) * b;
  const Shape split = to_depth ? Shape{n, height, b, width, b, x.dim(3)}
                               : Shape{n, x.dim(1), x.dim(2), b, b, kOpen};
  const Array y =
      Reshape(Transpose(Reshape(x, split), {0, 1, 3, 2, 4, 5}), {n, height, width, kOpen});
  return channels_first ? MoveAxis(y, -1, 1) : y;
}

// The one diagonal that input `i` names, if the operation has that input.
int64_t Diagonal(Call& c, size_t i) {
  const std::vector<int64_t> band = i < c.inputs.size() ? c[i].integers() : std::vector<int64_t>{0};
  if (band.empty() || band.front() != band.back() || std::abs(band[0]) > (1 << 30)) {
    Refuse("only single diagonals are supported");
  }
  return band[0];
}

// `values` on the diagonal `k` of matrices that are otherwise `rest`.
Array WithDiagonal(const Array& rest, const Array& values, int64_t k) {
  const Array whole = Resized(values, values.Axis(-1), rest.dim(k >= 0 ? -2 : -1));
  const Array spread = ExpandDims(whole, k >= 0 ? -1 : -2);
  return Select(Equal(DiagonalOffsets(*rest.builder, rest.shape), k), spread, rest);
}

Outputs MatrixDiag(Call& c) {
  const bool general = c.inputs.size() > 1;
  const int64_t k = Diagonal(c, 1);
  int64_t rows = general ? c[2].integer() : -1;
  int64_t columns = general ? c[3].integer() : -1;
  const int64_t size = c[0].dim(-1);
  if (rows < 0 && columns < 0) rows = columns = size + std::abs(k);
  Shape shape = c[0].shape;
  shape.back() = rows < 0 ? size + std::max<int64_t>(-k, 0) : rows;
  shape.push_back(columns < 0 ? size + std::max<int64_t>(k, 0) : columns);
  return WithDiagonal(BroadcastTo(general ? c[4] : ScalarLike(c[0], 0), shape), c[0], k);
}

Outputs MatrixDiagPart(Call& c) {
  const int64_t k = Diagonal(c, 1);
  const int64_t row = std::max<int64_t>(-k, 0);
  const int64_t column = std::max<int64_t>(k, 0);
  const int64_t size = std::min(c[0].dim(-2) - row, c[0].dim(-1) - column);
  return Einsum("...ii->...i", {Slice(Slice(c[0], -2, row, size), -1, column, size)});
}

Outputs MatrixBandPart(Call& c) {
  const Array offsets = DiagonalOffsets(c.builder, c[0].shape);
  const Array below = Cast(c[1], offsets.type);
  const Array above = Cast(c[2], offsets.type);
  return Select(((below < 0) | (-offsets <= below)) & ((above < 0) | (offsets <= above)), c[0],
                ScalarLike(c[0], 0));
}

Outputs Filled(Call& c, double value) {
  return WithLengthsOf(c.builder.Full(c[0].shape, value, c[0].type), c[0]);
}

constexpr Op kShapeOps[] = {
    {"Rank", [](Call& c) -> Outputs { return c.builder.Scalar(c[0].rank(), DataType::kInt32); }},
    {"Shape VariableShape", [](Call& c) -> Outputs { return ShapeAs(c, 0); }},
    {"ShapeN",
     [](Call& c) {
       Outputs shapes;
       for (size_t i = 0; i < c.inputs.size(); ++i) shapes.emplace_back(ShapeAs(c, i));
       return shapes;
     }},
    {"Size", [](Call& c) -> Outputs { return Reduce(ShapeAs(c, 0), Aggregator::kProd, {0}); }},
    {"BroadcastArgs",
     [](Call& c) -> Outputs {
       return c.builder.Integers(BroadcastShapes(c[0].integers(), c[1].integers()), c[0].type);
     }},

    {"Fill", [](Call& c) -> Outputs { return BroadcastToSizes(c[1], c[0]); }},
    {"OnesLike", [](Call& c) { return Filled(c, 1); }},
    {"ZerosLike", [](Call& c) { return Filled(c, Blank(c[0].type)); }},
    {"Range",
     [](Call& c) -> Outputs {
       const DataType precision = IsFloating(c[0].type) ? c[0].type : DataType::kDouble;
       return Range(c[0], c.evaluator.Limited(c[1]), c[2], precision);
     }},
    {"LinSpace",
     [](Call& c) -> Outputs {
       const int64_t count = c[2].integer();
       const Array step = (c[1] - c[0]) / std::max<int64_t>(count - 1, 1);
       return Iota(c.builder, {count}, 0, c[0].type) * step + c[0];
     }},

    {"BroadcastTo", [](Call& c) -> Outputs { return BroadcastToSizes(c[0], c[1]); },
     Op::kRearranges},
    {"ExpandDims", [](Call& c) -> Outputs { return ExpandDims(c[0], c[1].integer()); },
     Op::kRearranges},
    {"Reshape", [](Call& c) -> Outputs { return ReshapeToSizes(c[0], c[1]); }, Op::kRearranges},
    {"Squeeze", SqueezeOp, Op::kRearranges},
    {"Tile", TileOp, Op::kRearranges},
    {"Transpose ConjugateTranspose",
     [](Call& c) -> Outputs { return Transpose(c[0], c[1].integers()); }, Op::kRearranges},
    {"ReverseV2", [](Call& c) -> Outputs { return Reverse(c[0], c[1].integers()); },
     Op::kRearranges},
    {"Roll", Roll, Op::kRearranges},
    {"Slice", SliceOp, Op::kRearranges},
    {"StridedSlice", StridedSlice, Op::kRearranges},
    {"Split", SplitEvenly, Op::kRearrangesAllButFirst},
    {"SplitV", SplitBySizes, Op::kRearranges},
    {"Unpack", [](Call& c) -> Outputs { return Unstack(c[0], c.node.Integer("axis")); },
     Op::kRearranges},
    {"Pack",
     [](Call& c) -> Outputs { return Stack(c.Arrays(0, c.inputs.size()), c.node.Integer("axis")); },
     Op::kRearrangesAll},
    {"Concat",
     [](Call& c) -> Outputs { return Concat(c.Arrays(1, c.inputs.size()), c[0].integer()); },
     Op::kRearrangesAllButFirst},
    {"ConcatV2",
     [](Call& c) -> Outputs {
       const int64_t axis = c[c.inputs.size() - 1].integer();
       return Concat(c.Arrays(0, c.inputs.size() - 1), axis);
     },
     Op::kRearrangesAllButLast},

    {"Pad", [](Call& c) -> Outputs { return Pad(c[0], Paddings(c[1])); }},
    {"PadV2",
     [](Call& c) -> Outputs { return Pad(c[0], Paddings(c[1]), PadMode::kConstant, c[2]); }},
    {"MirrorPad",
     [](Call& c) -> Outputs {
       const bool reflects = c.node.String("mode") == "REFLECT";
       return Pad(c[0], Paddings(c[1]), reflects ? PadMode::kReflect : PadMode::kSymmetric);
     }},
    {"BatchToSpaceND", BatchToSpace},
    {"SpaceToBatchND", SpaceToBatch},
    {"DepthToSpace SpaceToDepth", MoveDepth},

    {"Diag",
     [](Call& c) -> Outputs {
       Shape shape = Unvarying(c[0]).shape;
       const Array zeros = c.builder.Full({c[0].size(), c[0].size()}, 0, c[0].type);
       const Shape once = shape;
       shape.insert(shape.end(), once.begin(), once.end());
       return Reshape(WithDiagonal(zeros, Reshape(c[0], {kOpen}), 0), shape);
     }},
    {"DiagPart",
     [](Call& c) -> Outputs {
       Axes labels = AllAxes(c[0]);
       const Axes half(labels.begin(), labels.begin() + labels.size() / 2);
       std::ranges::copy(half, labels.end() - half.size());
       return Contract(c[0], labels, ScalarLike(c[0], 1), {}, half);
     }},
    {"MatrixBandPart", MatrixBandPart},
    {"MatrixDiag MatrixDiagV2 MatrixDiagV3", MatrixDiag},
    {"MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", MatrixDiagPart},
    {"MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3",
     [](Call& c) -> Outputs { return WithDiagonal(c[0], c[1], Diagonal(c, 2)); }},
};

}  // namespace

absl::Span<const Op> ShapeOps() { return kShapeOps; }

}  // namespace rankex::tensorflow
