// Rearranging elements. Nearly all of it is a generator of one peek, which the optimizer reads in
// place.

#include <algorithm>

#include "importer/array/alignment.h"
#include "importer/array/ops.h"

namespace rankex::array {
namespace {

// Beyond this many, stacked whole numbers are data and not a shape or a coordinate.
constexpr int64_t kMostParts = 12;
// No model splits a tensor into more.
constexpr int64_t kMostPieces = 1 << 20;

// The array with these of its axes, where -1 is a new one of size 1.
Array WithAxes(const Array& x, const Axes& axes) {
  if (axes.size() > kDimensionCount) Refuse("a tensor has more than ", kDimensionCount, " axes");
  Array result{x.builder, x.type, {}, x.definition, {}, x.range};
  for (const int64_t axis : axes) {
    result.shape.push_back(axis < 0 ? 1 : x.shape[axis]);
    result.dimensions.push_back(axis < 0 ? kNoDimension : x.dimensions[axis]);
    if (x.is_padded()) result.lengths.push_back(axis < 0 ? Array() : x.lengths[axis]);
  }
  return result.lengths.empty() ? result : WithLengthsOf(result, result);
}

// A generator over `x` that adds no values of its own.
Array View(const Array& x, const Shape& shape, absl::FunctionRef<Index(const Index&)> source,
           Dimensions dimensions = {}) {
  Array view = x.builder->Generate(
      x.type, shape, [&](const Index& index) { return At(x, source(index)); },
      std::move(dimensions));
  if (!view.definition->value) view.range = x.range;
  return view;
}

bool IsRowMajor(const Array& x) {
  Dimensions present = x.dimensions;
  std::erase(present, kNoDimension);
  return std::ranges::is_sorted(present) &&
         static_cast<int64_t>(x.definition->type.subspace_size()) == x.size();
}

Axes AxesAboveOne(const Shape& shape) {
  Axes axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

// The position in an array of the shape `from` that has the row-major place of `index` in `to`.
Index Unravel(const Index& index, const Shape& to, const Shape& from) {
  const Axes sources = AxesAboveOne(from);
  const Axes targets = AxesAboveOne(to);
  Index position(from.size(), 0.0);
  // Each round takes the fewest axes of both that have equally many elements.
  for (size_t s = 0, t = 0; s < sources.size();) {
    const size_t first = s;
    int64_t source_size = from[sources[s++]];
    int64_t target_size = 1;
    const size_t first_target = t;
    while (source_size != target_size) {
      if (target_size < source_size) {
        target_size *= to[targets[t++]];
      } else {
        source_size *= from[sources[s++]];
      }
    }
    Expr place;
    for (size_t i = first_target; i < t; ++i) {
      target_size /= to[targets[i]];
      const Expr term = Affine(index[targets[i]], target_size);
      place = place ? place + term : term;
    }
    for (size_t i = first; i < s; ++i) {
      const int64_t size = from[sources[i]];
      source_size /= size;
      const Expr above = source_size == 1 ? place : Apply(ScalarOp::kFloor, place / source_size);
      position[sources[i]] = i == first ? above : above % size;
    }
  }
  return position;
}

// Concat() where a piece is padded along the axis: each starts where the one before really ends.
Array ConcatPadded(std::vector<Array> pieces, int axis) {
  Builder& builder = *pieces[0].builder;
  std::vector<Array> lengths;
  for (Array& piece : pieces) {
    lengths.push_back(Length(piece, axis));
    piece = WithLength(piece, axis, {});
  }
  const Array whole = Concat(pieces, axis);
  const Array place = Iota(builder, {whole.shape[axis]}, 0);
  Array source = place;
  Array end = builder.Scalar(0, DataType::kInt64);
  for (size_t i = 0; i < pieces.size(); ++i) {
    end = end + lengths[i];
    source = source + Cast(place >= end, place.type) * (pieces[i].shape[axis] - lengths[i]);
  }
  return WithLength(Gather(whole, source, axis, 0, Outside::kArbitrary), axis, end);
}

Array Concatenated(const Array& a, const Array& b, int axis, const Dimensions& dimensions) {
  Array like = WithLengthsOf(a, {});
  like.shape[axis] += b.shape[axis];
  like.range = Hull(a.range, b.range);
  for (int other = 0; other < a.rank(); ++other) {
    if (other == axis || a.dimensions[other] != kNoDimension ||
        b.dimensions[other] != kNoDimension) {
      like.dimensions[other] = dimensions[other];
    }
  }
  const auto operand = [&](const Array& x) {
    Dimensions own = dimensions;
    for (int other = 0; other < x.rank(); ++other) {
      if (other != axis && x.dimensions[other] == kNoDimension) own[other] = kNoDimension;
    }
    return Reference(Spread(x, own));
  };
  const bool scalars =
      a.definition->type.is_scalar() && b.definition->type.is_scalar() && like.shape[axis] == 2;
  return a.builder->Define(like,
                           rankex::Concat(operand(a), operand(b), DimensionName(dimensions[axis])),
                           scalars ? CellType::kDouble : Info(a.type).cell_type);
}

Expr PaddedPosition(const Expr& position, int64_t size, PadMode mode) {
  const auto magnitude = [](const Expr& x) { return Apply(ScalarOp::kFabs, x); };
  const double last = size - 1;
  switch (mode) {
    case PadMode::kReflect:
      return last - magnitude(last - magnitude(position));
    case PadMode::kSymmetric:
      return (size - magnitude(size - magnitude(position + 0.5))) - 0.5;
    case PadMode::kEdge:
      return Apply(ScalarOp::kMin, Apply(ScalarOp::kMax, position, 0.0), last);
    case PadMode::kWrap:
      return (position % size + size) % size;
    default:
      return position;
  }
}

}  // namespace

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& other = a.size() >= b.size() ? b : a;
  for (size_t back = 1; back <= other.size(); ++back) {
    int64_t& size = shape[shape.size() - back];
    const int64_t other_size = other[other.size() - back];
    if (size == 1) size = other_size;
    if (other_size != 1 && other_size != size) {
      Refuse("the shapes ", PrintShape(a), " and ", PrintShape(b), " do not broadcast");
    }
  }
  return shape;
}

Array BroadcastTo(const Array& x, const Shape& shape) {
  if (x.shape == shape) return x;
  if (!CountElements(shape) || BroadcastShapes(x.shape, shape) != shape) {
    Refuse("the shape ", PrintShape(x.shape), " does not broadcast to ", PrintShape(shape));
  }
  Array result = WithAxes(x, AxisRange(x.rank() - std::ssize(shape), x.rank()));
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result.shape[axis] != shape[axis]) result = WithLength(result, axis, {});
  }
  result.shape = shape;
  return result;
}

Array Transpose(const Array& x, const Axes& permutation) {
  Axes axes;
  for (const int64_t axis : permutation) axes.push_back(x.Axis(axis));
  if (!std::ranges::is_permutation(axes, AllAxes(x))) {
    Refuse(PrintShape(permutation), " is no order of the axes of ", PrintShape(x.shape));
  }
  return WithAxes(x, axes);
}

Array MoveAxis(const Array& x, int64_t from, int64_t to) {
  Axes axes = AllAxes(x);
  axes.erase(axes.begin() + x.Axis(from));
  axes.insert(axes.begin() + x.Axis(to), x.Axis(from));
  return WithAxes(x, axes);
}

Array ExpandDims(const Array& x, int64_t axis) {
  Axes axes = AllAxes(x);
  axes.insert(axes.begin() + NormalizeAxis(axis, x.rank() + 1), -1);
  return WithAxes(x, axes);
}

Array WithRank(Array x, int rank) {
  while (x.rank() < rank) x = ExpandDims(x, -1);
  return x;
}

Array Squeeze(const Array& x, const Axes& axes) {
  Axes kept = AllAxes(x);
  for (const int64_t axis : axes) {
    if (x.dim(axis) != 1) Refuse("axis ", axis, " of ", PrintShape(x.shape), " is not of size 1");
    x.builder->Require(Equal(Length(x, axis), 1), "an axis that is squeezed is empty");
    std::erase(kept, x.Axis(axis));
  }
  return WithAxes(x, kept);
}

Array Reshape(const Array& x, Shape shape) {
  if (x.shape == shape && !x.is_padded()) return x;
  if (x.is_padded()) return ReshapePadded(x, shape);
  const Shape asked = shape;
  if (const auto open = std::ranges::find(shape, kOpen); open != shape.end()) {
    *open = 1;
    *open = x.size() / std::max<int64_t>(CountElements(shape).value_or(1), 1);
  }
  if (CountElements(shape) != x.size()) {
    Refuse("the shape ", PrintShape(x.shape), " cannot become ", PrintShape(asked));
  }
  if (x.shape == shape) return x;
  if (x.size() == 0) return x.builder->Full(shape, 0, x.type);

  const Axes sources = AxesAboveOne(x.shape);
  const Axes targets = AxesAboveOne(shape);
  if (std::ranges::equal(sources, targets,
                         [&](int64_t s, int64_t t) { return x.shape[s] == shape[t]; })) {
    Axes axes(shape.size(), -1);
    for (size_t i = 0; i < targets.size(); ++i) axes[targets[i]] = sources[i];
    return WithAxes(x, axes);
  }
  if (x.definition->value && IsRowMajor(x)) {
    Array like{x.builder, x.type, shape, nullptr, Dimensions(shape.size(), kNoDimension)};
    for (const int64_t axis : targets) like.dimensions[axis] = axis;
    return x.builder->Define(like, x.definition->value->shared_cells());
  }
  return View(x, shape, [&](const Index& index) { return Unravel(index, shape, x.shape); });
}

Stride ClampSlice(int64_t size, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) Refuse("a slice has the step 0");
  step = std::clamp(step, -size - 1, size + 1);
  const auto clamp = [&](int64_t position) {
    return std::clamp<int64_t>(position < 0 ? position + size : position, step > 0 ? 0 : -1,
                               step > 0 ? size : size - 1);
  };
  const int64_t span = (clamp(stop) - clamp(start)) * (step > 0 ? 1 : -1);
  if (span <= 0) return {};
  return {clamp(start), (span - 1) / std::abs(step) + 1, step};
}

Array Slice(const Array& x, const std::vector<Stride>& strides) {
  if (static_cast<int>(strides.size()) != x.rank()) {
    Refuse("a slice of ", strides.size(), " axes does not fit the shape ", PrintShape(x.shape));
  }
  Array like = WithLengthsOf(x, {});
  std::vector<std::pair<std::string, Expr>> picked;
  bool only_picks = true;
  int cut = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto& [start, count, step] = strides[axis];
    const double last = start + static_cast<double>(count - 1) * step;
    if (count < 0 || (count > 0 && (std::min<double>(start, last) < 0 ||
                                    std::max<double>(start, last) >= x.shape[axis]))) {
      Refuse(count, " elements from position ", start, " on lie outside axis ", axis, " of ",
             PrintShape(x.shape));
    }
    like.shape[axis] = count;
    if (count == x.shape[axis] && step == 1) continue;
    if (x.is_padded(axis) && step != 1) Unvarying(x);
    ++cut;
    if (x.dimensions[axis] == kNoDimension) continue;
    only_picks &= count == 1;
    picked.emplace_back(DimensionName(x.dimensions[axis]), Label(absl::StrCat(start)));
    like.dimensions[axis] = kNoDimension;
  }
  if (cut == 0) return x;
  if (like.size() == 0) return x.builder->Full(like.shape, 0, x.type);
  if (!x.parts.empty() && cut == 1 && like.shape.back() != x.shape.back()) {
    const auto& [start, count, step] = strides.back();
    std::vector<Array> parts;
    parts.reserve(count);
    for (int64_t i = 0; i < count; ++i) parts.push_back(x.parts[start + i * step]);
    return Stack(parts, -1);
  }

  like.parts.clear();
  if (!picked.empty() && only_picks && !x.definition->value) {
    like = x.builder->Define(like, Peek(Reference(x), picked), Info(x.type).cell_type);
  } else if (!picked.empty()) {
    const auto source = [&](Index index) {
      for (int axis = 0; axis < x.rank(); ++axis) {
        index[axis] = Affine(index[axis], strides[axis].step, strides[axis].start);
      }
      return index;
    };
    like = View(x, like.shape, source, Completed(x.dimensions));
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!x.is_padded(axis)) continue;
    const Array rest = Maximum(x.lengths[axis] - strides[axis].start, 0);
    like = WithLength(like, axis, Minimum(rest, like.shape[axis]));
  }
  return like;
}

Array Slice(const Array& x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  std::vector<Stride> strides;
  strides.reserve(x.rank());
  for (const int64_t size : x.shape) strides.push_back({0, size});
  strides[x.Axis(axis)] = {start, count, step};
  return Slice(x, strides);
}

Array Slice(const Array& x, int axis, const Array& start, const Array& count) {
  const int64_t most = std::min<double>(x.shape[axis], std::max(count.range.high, 0.0));
  if (start.is_known()) {
    const int64_t first = std::clamp<int64_t>(start.integer(), 0, x.shape[axis]);
    return WithLength(Slice(x, axis, first, std::min(most, x.shape[axis] - first)), axis, count);
  }
  const Array positions = Iota(*x.builder, {most}, 0) + start;
  return WithLength(Gather(x, positions, axis, 0, Outside::kArbitrary), axis, count);
}

Array SliceBetween(const Array& x, int64_t axis, const Array& start, const Array& stop) {
  const Array size = Length(x, axis);
  const auto clamp = [&](const Array& given) {
    const Array position = Cast(given, DataType::kInt64);
    const Array near = Maximum(Minimum(position, size), -size);
    return Bounded(Select(position < 0, near + size, near), {0, size.range.high});
  };
  const Array first = clamp(start);
  return Slice(x, x.Axis(axis), first, Maximum(clamp(stop) - first, 0));
}

Array Pick(const Array& x, int64_t axis, int64_t position) {
  if (!x.parts.empty() && x.Axis(axis) == x.rank() - 1 && position >= 0 && position < x.dim(-1)) {
    return x.parts[position];
  }
  return Squeeze(Slice(x, axis, position, 1), {axis});
}

Array Reverse(const Array& x, const Axes& axes) {
  Array result = x;
  for (const int64_t axis : axes) result = Slice(result, axis, x.dim(axis) - 1, x.dim(axis), -1);
  return result;
}

std::vector<Array> Split(const Array& x, int64_t axis, const std::vector<int64_t>& sizes) {
  if (x.is_padded(x.Axis(axis))) Unvarying(x);
  std::vector<Array> pieces;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    pieces.push_back(Slice(x, axis, start, size));
    start += size;
  }
  if (start != x.dim(axis)) {
    Refuse("the sizes ", PrintShape(sizes), " do not add up to ", x.dim(axis));
  }
  return pieces;
}

std::vector<Array> Unstack(const Array& x, int64_t axis) {
  if (x.is_padded(x.Axis(axis))) Unvarying(x);
  if (x.dim(axis) > kMostPieces) Refuse("cannot split a tensor into ", x.dim(axis), " pieces");
  std::vector<Array> pieces;
  pieces.reserve(x.dim(axis));
  for (int64_t i = 0; i < x.dim(axis); ++i) pieces.push_back(Pick(x, axis, i));
  return pieces;
}

Array Concat(const std::vector<Array>& pieces, int64_t axis_or_back) {
  if (pieces.empty()) Refuse("there is nothing to concatenate");
  std::vector<Array> level;
  for (const Array& piece : pieces) {
    // An empty vector fits any rank, as in TensorFlow.
    if (piece.shape != Shape{0}) level.push_back(piece);
  }
  if (level.empty()) return pieces[0];
  const int axis = level[0].Axis(axis_or_back);
  const int rank = level[0].rank();
  if (std::ranges::count(level, rank, &Array::rank) == std::ssize(level)) {
    for (int other = 0; other < rank; ++other) {
      if (other != axis) ShareLength(level, other);
    }
  }
  const Array first = level[0];
  for (const Array& piece : level) {
    Shape shape = piece.shape;
    if (piece.rank() == first.rank()) shape[axis] = first.shape[axis];
    RequireOneType(first, piece);
    if (shape != first.shape) {
      Refuse("cannot concatenate the shapes ", PrintShape(first.shape), " and ",
             PrintShape(piece.shape), " along axis ", axis);
    }
  }
  std::erase_if(level, [&](const Array& piece) { return piece.shape[axis] == 0; });
  if (level.size() <= 1) return level.empty() ? first : level[0];
  if (std::ranges::any_of(level, [&](const Array& piece) { return piece.is_padded(axis); })) {
    return ConcatPadded(level, axis);
  }

  int64_t total = 0;
  for (const Array& piece : level) total += piece.shape[axis];
  std::vector<Array> parts;
  if (IsInteger(first.type) && axis == first.rank() - 1 && total <= kMostParts &&
      !std::ranges::all_of(level, &Array::is_known)) {
    for (const Array& piece : level) {
      for (Array& part : Unstack(piece, axis)) parts.push_back(std::move(part));
    }
  }

  // In pairs, so that no element is copied more than log n times.
  const Dimensions dimensions = Completed(SharedDimensions(level));
  while (level.size() > 1) {
    for (size_t i = 0; i < level.size(); i += 2) {
      level[i / 2] =
          i + 1 < level.size() ? Concatenated(level[i], level[i + 1], axis, dimensions) : level[i];
    }
    level.resize((level.size() + 1) / 2);
  }
  Array whole = WithLengthsOf(level[0], first);
  whole.parts = std::move(parts);
  return whole;
}

Array Stack(const std::vector<Array>& pieces, int64_t axis) {
  std::vector<Array> expanded;
  expanded.reserve(pieces.size());
  for (const Array& piece : pieces) expanded.push_back(ExpandDims(piece, axis));
  return Concat(expanded, axis);
}

Array Tile(const Array& x, const std::vector<int64_t>& repeats) {
  if (static_cast<int>(repeats.size()) != x.rank() || !CountElements(repeats)) {
    Refuse("cannot repeat the shape ", PrintShape(x.shape), " by ", PrintShape(repeats));
  }
  Array tiled = x;
  tiled.parts.clear();
  bool copies = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    if (x.is_padded(axis)) Unvarying(x);
    tiled.shape[axis] = CountElements({x.shape[axis], repeats[axis]}).value_or(-1);
    copies |= x.dimensions[axis] != kNoDimension;
  }
  if (tiled.size() == 0) return x.builder->Full(tiled.shape, 0, x.type);
  if (!copies) return tiled;
  const auto source = [&](Index index) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (repeats[axis] > 1) index[axis] = index[axis] % x.shape[axis];
    }
    return index;
  };
  return WithLengthsOf(View(x, tiled.shape, source, Completed(x.dimensions)), x);
}

Array Pad(const Array& x, const std::vector<Padding>& padding, PadMode mode, const Array& value) {
  if (static_cast<int>(padding.size()) != x.rank() || (value && value.size() != 1)) {
    Refuse("the padding does not fit the shape ", PrintShape(x.shape));
  }
  Shape shape = x.shape;
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = padding[axis];
    if (before == 0 && after == 0) continue;
    if (x.is_padded(axis)) Unvarying(x);
    const int64_t most = mode == PadMode::kReflect     ? shape[axis] - 1
                         : mode == PadMode::kSymmetric ? shape[axis]
                                                       : int64_t{1} << 40;
    if (std::max(before, after) > most || std::min(before, after) < -shape[axis]) {
      Refuse("axis ", axis, " of ", PrintShape(x.shape), " is too short for its padding");
    }
    shape[axis] += before + after;
    axes.push_back(axis);
  }
  if (axes.empty()) return x;
  const Array fill = value ? Reshape(value, {}) : ScalarLike(x, Blank(x.type));
  if (x.size() == 0) return BroadcastTo(fill, shape);

  const bool fills_with_zero = fill.is_known() && fill.value() == 0;
  const auto element = [&](Index index) {
    Expr inside;
    for (const int64_t axis : axes) {
      index[axis] =
          PaddedPosition(Affine(index[axis], 1, -padding[axis].before), x.shape[axis], mode);
      if (mode != PadMode::kConstant || (fills_with_zero && x.dimensions[axis] != kNoDimension)) {
        continue;
      }
      const Expr within = Apply(ScalarOp::kAnd, Apply(ScalarOp::kGreaterEqual, index[axis], 0.0),
                                Apply(ScalarOp::kLess, index[axis], x.shape[axis]));
      inside = inside ? Apply(ScalarOp::kAnd, inside, within) : within;
    }
    return inside ? rankex::If(inside, At(x, index), Reference(fill)) : At(x, index);
  };
  const Array padded = x.builder->Generate(x.type, shape, element, Completed(x.dimensions));
  return WithLengthsOf(
      Bounded(padded, mode == PadMode::kConstant ? Hull(x.range, fill.range) : x.range), x);
}

Array Iota(Builder& builder, const Shape& shape, int64_t axis, DataType type) {
  const int which = NormalizeAxis(axis, shape.size());
  const Array iota = builder.Generate(type, shape, [&](const Index& i) { return i[which]; });
  return Bounded(iota, {0, std::max<double>(shape[which] - 1, 0)});
}

Array Positions(const Array& x, int64_t axis) {
  return WithLengthsOf(Iota(*x.builder, x.shape, axis), x);
}

Array DiagonalOffsets(Builder& builder, const Shape& shape) {
  return Iota(builder, shape, -1) - Iota(builder, shape, -2);
}

Array Range(const Array& start, const Array& limit, const Array& delta, DataType precision) {
  if (delta.value() == 0) Refuse("a range has the step 0");
  const auto wide = [&](const Array& x) { return Cast(Reshape(x, {}), precision); };
  const Array quotient = Cast((wide(limit) - wide(start)) / wide(delta), DataType::kDouble);
  Array count = Maximum(Apply(ScalarOp::kCeil, quotient), 0);
  const Array steps = Iota(*start.builder, {SizeBound(count)}, 0, start.type);
  count.type = DataType::kInt64;
  return WithLength(steps, 0, count) * Reshape(delta, {}) + Reshape(start, {});
}

}  // namespace rankex::array
