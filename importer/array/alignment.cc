#include "importer/array/alignment.h"

#include <algorithm>

#include "importer/array/ops.h"

namespace rankex::array {
namespace {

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

Array WithFixedSize(const Array& x, int axis, int64_t size) {
  x.builder->Require(Equal(x.lengths[axis], size),
                     absl::StrCat("a size that depends on the data is not ", size));
  return WithLength(Resized(x, axis, size), axis, {});
}

Array ShareLength(std::vector<Array>& operands, int axis) {
  std::optional<int64_t> fixed;
  int64_t bound = std::numeric_limits<int64_t>::max();
  for (const Array& operand : operands) {
    if (operand.is_padded(axis)) {
      bound = std::min(bound, operand.shape[axis]);
    } else if (operand.shape[axis] != 1) {
      fixed = operand.shape[axis];
    }
  }
  Array length;
  for (Array& operand : operands) {
    if (!operand.is_padded(axis)) continue;
    if (!fixed) length = Agreed(length, operand.lengths[axis]);
    operand = fixed ? WithFixedSize(operand, axis, *fixed) : Resized(operand, axis, bound);
  }
  return length;
}

Array Align(std::vector<Array>& operands) {
  int rank = 0;
  for (const Array& operand : operands) rank = std::max(rank, operand.rank());
  for (Array& operand : operands) {
    while (operand.rank() < rank) operand = ExpandDims(operand, 0);
  }
  std::vector<Array> lengths(rank);
  for (int axis = 0; axis < rank; ++axis) lengths[axis] = ShareLength(operands, axis);
  Array like{operands[0].builder, operands[0].type};
  for (const Array& operand : operands) like.shape = BroadcastShapes(like.shape, operand.shape);
  for (Array& operand : operands) operand = BroadcastTo(operand, like.shape);
  like.dimensions = SharedDimensions(operands);
  for (int axis = 0; axis < rank; ++axis) like = WithLength(like, axis, lengths[axis]);
  return like;
}

}  // namespace rankex::array
