// Axes whose size depends on the data, and the meeting of arrays that may have such axes.

#include <algorithm>

#include "absl/strings/str_join.h"
#include "importer/array/alignment.h"
#include "importer/array/ops.h"

namespace rankex::array {
namespace {

int64_t Product(const Shape& shape, size_t begin, size_t end) {
  return CountElements(absl::MakeSpan(shape).subspan(begin, end - begin)).value_or(0);
}

// Where a padded axis meets a fixed one, it must have that size.
Array Fixed(const Array& x, int axis, int64_t size) {
  x.builder->Require(Equal(x.lengths[axis], size),
                     absl::StrCat("a size that depends on the data is not ", size));
  return WithLength(Resized(x, axis, size), axis, {});
}

// Where two padded axes meet, neither is broadcast. `earlier` may be null.
Array Agreed(const Array& earlier, const Array& length) {
  if (earlier && earlier.definition != length.definition) {
    length.builder->Require(Equal(earlier, length), "two sizes that depend on the data differ");
  }
  return length;
}

}  // namespace

void RequireOneType(const Array& a, const Array& b) {
  const auto kind = [](DataType type) {
    return std::pair(IsInteger(type) ? 'i' : Info(type).kind, Info(type).cell_type);
  };
  if (kind(a.type) != kind(b.type)) {
    Refuse("the operands are ", Info(a.type).name, " and ", Info(b.type).name);
  }
}

Dimensions SharedDimensions(const std::vector<Array>& operands) {
  std::vector<const Array*> order;
  order.reserve(operands.size());
  for (const Array& operand : operands) order.push_back(&operand);
  std::ranges::stable_sort(order, std::greater(), [](const Array* x) {
    return std::pair(!x->definition->value, x->definition->type.subspace_size());
  });
  Dimensions shared(operands[0].rank(), kNoDimension);
  std::vector<bool> wanted(shared.size());
  for (const Array* operand : order) {
    for (size_t axis = 0; axis < shared.size(); ++axis) {
      const int own = operand->dimensions[axis];
      if (own == kNoDimension) continue;
      wanted[axis] = true;
      const bool keeps = operand == order[0] || !operand->definition->value;
      if (keeps && shared[axis] == kNoDimension && std::ranges::count(shared, own) == 0) {
        shared[axis] = own;
      }
    }
  }
  shared = Completed(shared);
  for (size_t axis = 0; axis < shared.size(); ++axis) {
    if (!wanted[axis]) shared[axis] = kNoDimension;
  }
  return shared;
}

Array Align(std::vector<Array>& operands) {
  int rank = 0;
  for (const Array& operand : operands) rank = std::max(rank, operand.rank());
  for (Array& operand : operands) {
    while (operand.rank() < rank) operand = ExpandDims(operand, 0);
  }
  std::vector<Array> lengths(rank);
  for (int axis = 0; axis < rank; ++axis) {
    std::optional<int64_t> fixed;
    int64_t bound = std::numeric_limits<int64_t>::max();
    for (const Array& operand : operands) {
      if (operand.is_padded(axis)) {
        bound = std::min(bound, operand.shape[axis]);
      } else if (operand.shape[axis] != 1) {
        fixed = operand.shape[axis];
      }
    }
    for (Array& operand : operands) {
      if (!operand.is_padded(axis)) continue;
      if (!fixed) lengths[axis] = Agreed(lengths[axis], operand.lengths[axis]);
      operand = fixed ? Fixed(operand, axis, *fixed) : Resized(operand, axis, bound);
    }
  }
  Array like{operands[0].builder, operands[0].type};
  for (const Array& operand : operands) like.shape = BroadcastShapes(like.shape, operand.shape);
  for (Array& operand : operands) operand = BroadcastTo(operand, like.shape);
  like.dimensions = SharedDimensions(operands);
  for (int axis = 0; axis < rank; ++axis) like = WithLength(like, axis, lengths[axis]);
  return like;
}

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

const Array& Unvarying(const Array& x) {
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
  if (sizes.is_known()) return Reshape(x, sizes.integers());
  const std::vector<Array> each = Unstack(Reshape(sizes, {kOpen}), 0);
  const auto is_open = [](const Array& size) {
    return !size.is_known() || size.integer() == kOpen;
  };
  Shape shape;
  if (std::ranges::count_if(each, is_open) == 1) {
    // The one size that is not known can only be what the others leave.
    for (const Array& size : each) shape.push_back(is_open(size) ? kOpen : size.integer());
    return Reshape(x, shape);
  }
  // Otherwise each padded axis must stay as it is.
  for (const Array& size : each) shape.push_back(SizeBound(size));
  Array result = Reshape(WithLengthsOf(x, {}), shape);
  std::vector<bool> kept(each.size());
  for (int from = 0; from < x.rank(); ++from) {
    if (!x.is_padded(from)) continue;
    int to = 0;
    while (to < result.rank() &&
           (kept[to] || !is_open(each[to]) || result.shape[to] != x.shape[from] ||
            Product(result.shape, 0, to) != Product(x.shape, 0, from))) {
      ++to;
    }
    if (to == result.rank()) Unvarying(x);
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
  const auto padded = std::ranges::find_if(x.lengths, [](const Array& a) { return bool{a}; });
  const int from = padded - x.lengths.begin();
  const size_t to = std::ranges::find(shape, kOpen) - shape.begin();
  if (WithLength(x, from, {}).is_padded()) Unvarying(x);
  const int64_t before = Product(x.shape, 0, from);
  const int64_t after = Product(x.shape, from + 1, x.rank());
  if (to == shape.size()) {
    const int64_t size = Product(shape, 0, to) / std::max<int64_t>(before * after, 1);
    return Reshape(Fixed(x, from, size), shape);
  }
  if (Product(shape, 0, to) != before) Unvarying(x);
  const Array result = Reshape(WithLengthsOf(x, {}), shape);
  return WithLength(result, to, *padded * after / Product(shape, to + 1, shape.size()));
}

}  // namespace rankex::array
