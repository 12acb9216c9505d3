// Axes whose size depends on the data.

#include <algorithm>

#include "absl/strings/str_join.h"
#include "importer/array/alignment.h"
#include "importer/array/ops.h"

namespace rankex::array {
namespace {

constexpr char kLosesElements[] = "a reshape changes the number of elements";

int64_t Product(const Shape& shape, size_t begin, size_t end) {
  return CountElements(absl::MakeSpan(shape).subspan(begin, end - begin)).value_or(0);
}

// Makes one axis of all up to the last padded one, with the real elements first.
Array Packed(const Array& x) {
  int last = x.rank() - 1;
  while (last > 0 && !x.is_padded(last)) --last;
  if (last <= 0) return x;
  std::vector<Array> coordinates(last + 1);
  Array place = Iota(*x.builder, {Product(x.shape, 0, last + 1)}, 0);
  Array count = Length(x, 0);
  for (int axis = last; axis > 0; --axis) {
    const Array size = Maximum(Length(x, axis), 1);
    coordinates[axis] = FloorModulo(place, size);
    place = place / size;
    count = count * Length(x, axis);
  }
  coordinates[0] = place;
  const Array rows = GatherNd(WithLengthsOf(x, {}), Stack(coordinates, 1), 0, Outside::kArbitrary);
  return WithLength(rows, 0, count);
}

bool IsOpen(const Array& size) { return size.is_known() && size.integer() == kOpen; }

// Any reshape, by working out where each element comes from.
Array Regathered(const Array& x, const Array& given) {
  Builder& builder = *x.builder;
  std::vector<Array> sizes = Unstack(Cast(given, DataType::kInt64), 0);
  const Array total = Reduce(ShapeOf(x), Aggregator::kProd, {0});
  Array rest = total;
  for (const Array& size : sizes) rest = rest / Maximum(size, 1);
  Shape shape;
  Array count = ScalarLike(total, 1);
  for (Array& size : sizes) {
    size = Select(Equal(size, kOpen), rest, size);
    const bool is_bounded = size.range.high < kLargestSizeBound;
    shape.push_back(is_bounded ? SizeBound(size) : x.size());
    const Interval allowed = {0, static_cast<double>(shape.back())};
    builder.Require((size >= 0) & (size <= allowed.high), "a reshape has an impossible size");
    size = Bounded(size, allowed);
    count = count * size;
  }
  builder.Require(Equal(count, total), kLosesElements);
  Array place = builder.Full(shape, 0, DataType::kInt64);
  for (int axis = 0; axis < place.rank(); ++axis) {
    place = place * sizes[axis] + Iota(builder, shape, axis);
  }
  const Array flat = Reshape(WithLengthsOf(Packed(x), {}), {kOpen});
  Array result = Gather(flat, place, 0, 0, Outside::kArbitrary);
  for (int axis = 0; axis < result.rank(); ++axis) result = WithLength(result, axis, sizes[axis]);
  return result;
}

// The reshape of an array with at most one padded axis, whose length the open size takes over.
// Null if elements would have to move.
Array InPlace(const Array& x, const Shape& shape) {
  if (!x.is_padded()) return Reshape(x, shape);
  const auto padded = std::ranges::find_if(x.lengths, [](const Array& a) { return bool{a}; });
  const int from = padded - x.lengths.begin();
  const size_t to = std::ranges::find(shape, kOpen) - shape.begin();
  if (WithLength(x, from, {}).is_padded()) return {};
  const int64_t before = Product(x.shape, 0, from);
  const int64_t after = Product(x.shape, from + 1, x.rank());
  if (to == shape.size()) {
    const int64_t size = Product(shape, 0, to) / std::max<int64_t>(before * after, 1);
    return Reshape(WithFixedSize(x, from, size), shape);
  }
  const int64_t row = Product(shape, to + 1, shape.size());
  if (Product(shape, 0, to) != before || row == 0 || x.shape[from] * after % row != 0) return {};
  if (after % row != 0) {
    x.builder->Require(Equal(Apply(ScalarOp::kModulo, *padded * after, row), 0), kLosesElements);
  }
  return WithLength(Reshape(WithLengthsOf(x, {}), shape), to, *padded * after / row);
}

// For sizes that are all real ones.
Array ReshapeExactly(const Array& x, const Shape& shape) {
  Array result = InPlace(x, shape);
  if (!result && !shape.empty() && shape[0] == kOpen) result = InPlace(Packed(x), shape);
  return result ? result : Regathered(x, x.builder->Integers(shape));
}

}  // namespace

Array Length(const Array& x, int64_t axis) {
  const int which = x.Axis(axis);
  return x.is_padded(which) ? x.lengths[which]
                            : x.builder->Scalar(x.shape[which], DataType::kInt64);
}

Array ShapeOf(const Array& x, DataType type) {
  if (!x.is_padded()) return x.builder->Integers(x.shape, type);
  std::vector<Array> sizes;
  sizes.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) sizes.push_back(Cast(Length(x, axis), type));
  return Stack(sizes, 0);
}

Array WithLength(Array x, int axis, const Array& length) {
  if (!length && !x.is_padded()) return x;
  x.lengths.resize(x.rank());
  x.lengths[axis] = {};
  if (length && length.range.low < x.shape[axis]) {
    x.lengths[axis] = Bounded(Cast(Reshape(length, {}), DataType::kInt64),
                              {0, static_cast<double>(x.shape[axis])});
  }
  if (std::ranges::none_of(x.lengths, [](const Array& a) { return static_cast<bool>(a); })) {
    x.lengths.clear();
  }
  if (axis + 1 == x.rank()) x.parts.clear();
  for (Array& part : x.parts) part = WithLength(part, axis, length);
  return x;
}

Array WithLengthsOf(Array x, const Array& from) {
  if (!x.is_padded() && !from.is_padded()) return x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    x = WithLength(std::move(x), axis, from.is_padded() ? from.lengths[axis] : Array());
  }
  return x;
}

Array Unpadded(const Array& x, double fill) {
  Array whole = WithLengthsOf(x, {});
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!x.is_padded(axis)) continue;
    whole = Select(Iota(*x.builder, x.shape, axis) < x.lengths[axis], whole, ScalarLike(x, fill));
  }
  return whole;
}

Array Resized(const Array& x, int axis, int64_t size) {
  if (size == x.shape[axis]) return x;
  std::vector<Padding> padding(x.rank());
  padding[axis].after = size - x.shape[axis];
  // Repeating the edge keeps the range.
  const Array whole = WithLengthsOf(x, {});
  return WithLengthsOf(Pad(whole, padding, x.size() == 0 ? PadMode::kConstant : PadMode::kEdge), x);
}

Array Unvarying(const Array& x) {
  if (x.is_padded()) Refuse("this is not supported on a tensor whose size depends on the data");
  return x;
}

int64_t SizeBound(const Array& size) {
  if (size.is_known()) return size.integer();
  if (size.range.high < kLargestSizeBound) return std::max<int64_t>(size.range.high, 0);
  const std::vector<std::string> inputs = size.builder->InputsOf(size);
  Refuse("a size has no bound, and depends on ", absl::StrJoin(inputs, ", "),
         "; if that is always the same, fix it with --value ",
         inputs.empty() ? "NAME" : inputs.front(), "=V");
}

Array BroadcastToSizes(const Array& x, const Array& sizes) {
  if (sizes.is_known()) return BroadcastTo(x, sizes.integers());
  const std::vector<Array> each = Unstack(Reshape(sizes, {kOpen}), 0);
  Shape shape;
  for (const Array& size : each) shape.push_back(SizeBound(size));
  Array frame = x.builder->Full(shape, 0, x.type);
  for (int axis = 0; axis < frame.rank(); ++axis) frame = WithLength(frame, axis, each[axis]);
  std::vector<Array> operands = {x, frame};
  const Array like = Align(operands);
  return WithLengthsOf(operands[0], like);
}

Array ReshapeToSizes(const Array& x, const Array& sizes) {
  if (sizes.is_known()) return ReshapeExactly(x, sizes.integers());
  const std::vector<Array> each = Unstack(Reshape(sizes, {kOpen}), 0);
  const auto is_open = [](const Array& size) { return !size.is_known() || IsOpen(size); };
  Shape shape;
  if (std::ranges::count_if(each, is_open) == 1) {
    // The one size that is not known can only be what the others leave.
    for (const Array& size : each) shape.push_back(is_open(size) ? kOpen : size.integer());
    return ReshapeExactly(x, shape);
  }
  // Nothing moves if each padded axis stays as it is, which the bounds suggest and checks confirm.
  const absl::StatusOr<Array> unmoved = Attempt([&] {
    for (const Array& size : each) shape.push_back(SizeBound(size));
    return Reshape(WithLengthsOf(x, {}), shape);
  });
  if (!unmoved.ok()) return Regathered(x, Stack(each, 0));
  Array result = *unmoved;
  std::vector<bool> kept(each.size());
  for (int from = 0; from < x.rank(); ++from) {
    if (!x.is_padded(from)) continue;
    int to = 0;
    while (to < result.rank() &&
           (kept[to] || !is_open(each[to]) || result.shape[to] != x.shape[from] ||
            Product(result.shape, 0, to) != Product(x.shape, 0, from))) {
      ++to;
    }
    if (to == result.rank()) return Regathered(x, Stack(each, 0));
    kept[to] = true;
    result = WithLength(result, to, x.lengths[from]);
  }
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (each[axis].is_known()) continue;
    x.builder->Require(Equal(Cast(each[axis], DataType::kInt64), Length(result, axis)),
                       "a reshape moves elements across an axis whose size depends on the data");
  }
  return result;
}

Array ReshapePadded(const Array& x, const Shape& shape) {
  // Any other size may be a bound that the caller took for the real one, so nothing may move.
  const Array result = InPlace(shape == Shape{kOpen} ? Packed(x) : x, shape);
  return result ? result : Unvarying(x);
}

}  // namespace rankex::array
