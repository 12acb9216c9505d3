#include "tensor/column.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace rankex {
namespace {

size_t SubspaceBytes(const TensorType& type) {
  return type.subspace_size() * CellSize(type.cell_type());
}

// The first subspace of a row, and how many it has.
std::pair<size_t, size_t> Subspaces(const ColumnView& view, size_t row) {
  if (view.offsets == nullptr) return {row, 1};
  return {view.offsets[row], view.offsets[row + 1] - view.offsets[row]};
}

void CopyBytes(const void* from, size_t offset, size_t count, void* to) {
  std::copy_n(static_cast<const char*>(from) + offset, count, static_cast<char*>(to));
}

}  // namespace

Column::Column(TensorType type) : type_(std::move(type)) {
  if (!type_.is_dense()) *offsets_.Extend<uint32_t>(1) = 0;
}

ColumnView Column::view() const {
  return {cells_.data(), offsets_.data<uint32_t>(), labels_.data<LabelId>()};
}

void Column::Append(const Tensor& value) {
  const size_t subspaces = value.subspace_count();
  for (size_t s = 0; s < subspaces; ++s) {
    for (const std::string& label : value.labels(s)) *labels_.Extend<LabelId>(1) = Intern(label);
  }
  CopyBytes(value.cells(), 0, subspaces * SubspaceBytes(type_), AppendUninitialized(subspaces));
}

void Column::Append(double scalar) { *static_cast<double*>(AppendUninitialized()) = scalar; }

void Column::AppendScalars(absl::Span<const double> scalars) {
  std::ranges::copy(scalars, cells_.Extend<double>(scalars.size()));
  rows_ += scalars.size();
}

void Column::Append(const ColumnView& source, size_t row) {
  const auto [first, count] = Subspaces(source, row);
  const size_t mapped = type_.mapped_count();
  const absl::Span<const LabelId> labels(source.labels + first * mapped, count * mapped);
  for (const LabelId label : labels) owner_.Hold(label);
  const size_t bytes = SubspaceBytes(type_);
  CopyBytes(source.cells, first * bytes, count * bytes, AppendUninitialized(count, labels));
}

void* Column::AppendUninitialized(size_t subspaces, absl::Span<const LabelId> labels) {
  if (!type_.is_dense()) {
    const size_t end = offsets_.data<uint32_t>()[rows_] + subspaces;
    if (end > std::numeric_limits<uint32_t>::max()) {
      throw std::length_error("a column holds at most 2^32 subspaces");
    }
    *offsets_.Extend<uint32_t>(1) = end;
    std::copy(labels.begin(), labels.end(), labels_.Extend<LabelId>(labels.size()));
  }
  ++rows_;
  return cells_.Extend(subspaces * SubspaceBytes(type_));
}

void Column::Truncate(size_t rows) {
  rows_ = std::min(rows, rows_);
  size_t subspaces = rows_;
  if (!type_.is_dense()) {
    subspaces = offsets_.data<uint32_t>()[rows_];
    offsets_.Resize((rows_ + 1) * sizeof(uint32_t));
    labels_.Resize(subspaces * type_.mapped_count() * sizeof(LabelId));
  }
  cells_.Resize(subspaces * SubspaceBytes(type_));
  if (rows_ == 0) owner_.Clear();
}

Tensor Column::Get(size_t row) const {
  const auto [first, count] = Subspaces(view(), row);
  const size_t mapped = type_.mapped_count();
  std::vector<std::string> labels(count * mapped);
  const LabelId* ids = labels_.data<LabelId>() + first * mapped;
  std::transform(ids, ids + labels.size(), labels.begin(), LabelText);
  std::shared_ptr<void> cells = AllocateCells(type_.cell_type(), count * type_.subspace_size());
  CopyBytes(cells_.data(), first * SubspaceBytes(type_), count * SubspaceBytes(type_), cells.get());
  return Tensor::Wrap(type_, std::move(cells), std::move(labels));
}

}  // namespace rankex
