#include "eval/runtime/layout.h"

#include <algorithm>

#include "absl/strings/str_join.h"

namespace rankex {

int64_t Cells::Stride(const std::string& dimension) const {
  for (const auto& [name, stride] : strides) {
    if (name == dimension) return stride;
  }
  return 0;
}

Axes Cells::Collapse(const Dimensions& shape) const {
  Axes axes;
  for (const Dimension& dimension : shape) {
    if (dimension.size == 1) continue;
    const Axis next{dimension.size, Stride(dimension.name)};
    if (!axes.empty() && axes.back().stride == next.stride * static_cast<int64_t>(next.size)) {
      axes.back() = {axes.back().size * next.size, next.stride};
    } else {
      axes.push_back(next);
    }
  }
  if (axes.empty()) axes.push_back({1, 1});
  return axes;
}

Dimensions Cells::Varying(Dimensions shape) const {
  std::erase_if(shape, [&](const Dimension& d) { return Stride(d.name) == 0; });
  return shape;
}

Dimensions Cells::OutermostFirst(Dimensions shape) const {
  std::stable_sort(shape.begin(), shape.end(), [&](const Dimension& x, const Dimension& y) {
    return std::abs(Stride(x.name)) > std::abs(Stride(y.name));
  });
  return shape;
}

bool Cells::IsContiguous(const Dimensions& shape) const {
  const Axes axes = Collapse(shape);
  return axes.size() == 1 && axes[0].stride == 1;
}

void Cells::LayOutRowMajor(const Dimensions& shape) {
  strides.clear();
  size_t stride = CellsOf(shape);
  for (const Dimension& dimension : shape) {
    stride /= dimension.size;
    if (dimension.size > 1) strides.emplace_back(dimension.name, stride);
  }
}

std::vector<uint32_t> Index::Columns(const std::vector<std::string>& dimensions) const {
  std::vector<uint32_t> columns;
  columns.reserve(dimensions.size());
  for (const std::string& name : dimensions) {
    columns.push_back(std::find(names.begin(), names.end(), name) - names.begin());
  }
  return columns;
}

std::vector<uint32_t> Index::SortedColumns() const {
  std::vector<std::string> sorted = names;
  std::sort(sorted.begin(), sorted.end());
  return Columns(sorted);
}

Walk::Walk(absl::Span<const Axis> axes, size_t position) : axes_(axes) {
  for (size_t d = axes.size(); d-- > 0; position /= axes[d].size) {
    indexes_[d] = position % axes[d].size;
    offset_ += static_cast<int64_t>(indexes_[d]) * axes[d].stride;
  }
}

std::vector<int64_t> OffsetsOf(absl::Span<const Axis> axes) {
  Walk walk(axes);
  std::vector<int64_t> offsets = {0};
  while (walk.Next()) offsets.push_back(walk.offset());
  return offsets;
}

Dimensions Chain(Dimensions first, const Dimensions& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string ShapeText(const Dimensions& shape) {
  return absl::StrJoin(shape, ",", [](std::string* out, const Dimension& dimension) {
    out->append(dimension.ToString());
  });
}

}  // namespace rankex
