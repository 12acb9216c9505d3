#include "importer/array/array.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "importer/array/builder.h"

namespace rankex::array {

void Throw(std::string message) { throw Refusal{std::move(message)}; }

std::string DimensionName(int dimension) {
  if (dimension >= kDimensionCount) Refuse("a tensor has more than ", kDimensionCount, " axes");
  return {'d', static_cast<char>(dimension < 10 ? '0' + dimension : 'a' + dimension - 10)};
}

int NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) Refuse("a tensor of rank ", rank, " has no axis ", axis);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int64_t Array::size() const {
  const std::optional<int64_t> count = CountElements(shape);
  if (!count) Refuse("no tensor can have the shape ", PrintShape(shape));
  return *count;
}

int Array::Axis(int64_t axis) const { return NormalizeAxis(axis, rank()); }

bool Array::is_known() const { return definition->value && !is_padded(); }

std::vector<double> Array::values() const {
  if (!definition->value || is_padded()) {
    const std::vector<std::string> inputs = builder->InputsOf(*this);
    if (inputs.empty()) Refuse("an operand that must be known at import is too large to work out");
    Refuse("an operand that must be known at import depends on ", absl::StrJoin(inputs, ", "),
           "; if that is always the same, fix it with --value ", inputs.front(), "=V");
  }
  const Tensor& cells = *definition->value;
  const int64_t count = size();
  if (count > std::max<int64_t>(cells.cell_count(), 1 << 24)) {
    Refuse("an operand of the shape ", PrintShape(shape), " is too large to work out at import");
  }
  std::vector<size_t> strides;
  strides.reserve(dimensions.size());
  for (const int dimension : dimensions) {
    strides.push_back(dimension == kNoDimension ? 0
                                                : cells.type().Stride(DimensionName(dimension)));
  }
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) {
    size_t offset = 0;
    for (int64_t axis = rank() - 1, rest = i; axis >= 0; rest /= shape[axis--]) {
      offset += rest % shape[axis] * strides[axis];
    }
    values[i] = cells.cell(offset);
  }
  return values;
}

std::vector<int64_t> Array::integers() const {
  std::vector<int64_t> integers;
  for (const double value : values()) {
    integers.push_back(std::isnan(value) ? 0 : std::clamp(value, -0x1p62, 0x1p62));
  }
  return integers;
}

double Array::value() const {
  if (size() != 1) Refuse("expected one number, but got the shape ", PrintShape(shape));
  return values().front();
}

int64_t Array::integer() const {
  if (size() != 1) Refuse("expected one number, but got the shape ", PrintShape(shape));
  return integers().front();
}

}  // namespace rankex::array
