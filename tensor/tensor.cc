#include "tensor/tensor.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>

#include "base/buffer.h"
#include "base/memory.h"

namespace rankex {
namespace {

std::shared_ptr<const void> NarrowCells(CellType type, absl::Span<const double> values) {
  const std::shared_ptr<void> cells = AllocateCells(type, values.size());
  VisitCellType(type, [&](auto cell) {
    using Cell = decltype(cell);
    std::transform(values.begin(), values.end(), static_cast<Cell*>(cells.get()), NarrowTo<Cell>);
  });
  return cells;
}

}  // namespace

Tensor::Tensor(double value) : Tensor(Wrap({}, std::make_shared<const double>(value))) {}

Tensor Tensor::Empty(TensorType type) {
  const size_t count = type.is_dense() ? type.subspace_size() : 0;
  std::shared_ptr<void> cells = AllocateCells(type.cell_type(), count);
  std::memset(cells.get(), 0, count * CellSize(type.cell_type()));
  return Wrap(std::move(type), std::move(cells));
}

Tensor Tensor::Dense(TensorType type, absl::Span<const double> values) {
  std::shared_ptr<const void> cells = NarrowCells(type.cell_type(), values);
  return Wrap(std::move(type), std::move(cells));
}

Tensor Tensor::Wrap(TensorType type, std::shared_ptr<const void> cells,
                    std::vector<std::string> labels) {
  return Tensor(std::make_shared<const Storage>(
      Storage{std::move(type), std::move(cells), std::move(labels)}));
}

size_t Tensor::subspace_count() const {
  return type().is_dense() ? 1 : storage_->labels.size() / type().mapped_count();
}

absl::Span<const std::string> Tensor::labels(size_t subspace) const {
  const size_t count = type().mapped_count();
  return absl::MakeConstSpan(storage_->labels).subspan(subspace * count, count);
}

double Tensor::AsDouble() const {
  if (type().is_scalar()) return cell(0);
  double sum = 0;
  for (size_t i = 0, count = cell_count(); i < count; ++i) sum += cell(i);
  return sum;
}

std::vector<size_t> Tensor::SortedSubspaces() const {
  std::vector<size_t> order(subspace_count());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return labels(a) < labels(b); });
  return order;
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.storage_ == b.storage_) return true;
  if (a.type() != b.type() || a.subspace_count() != b.subspace_count()) return false;
  if (a.type().is_dense() && a.cells() == b.cells()) return true;
  const size_t bytes = a.type().subspace_size() * CellSize(a.type().cell_type());
  const std::vector<size_t> a_order = a.SortedSubspaces();
  const std::vector<size_t> b_order = b.SortedSubspaces();
  return std::equal(a_order.begin(), a_order.end(), b_order.begin(), [&](size_t i, size_t j) {
    return a.labels(i) == b.labels(j) &&
           std::memcmp(static_cast<const char*>(a.cells()) + i * bytes,
                       static_cast<const char*>(b.cells()) + j * bytes, bytes) == 0;
  });
}

TensorBuilder::TensorBuilder(TensorType type) : type_(std::move(type)) {
  if (type_.is_dense()) Subspace({});
}

absl::Span<double> TensorBuilder::Subspace(const Labels& labels) {
  const size_t size = type_.subspace_size();
  const auto [entry, added] = subspaces_.try_emplace(labels, subspaces_.size());
  if (added) {
    labels_.insert(labels_.end(), labels.begin(), labels.end());
    cells_.resize(cells_.size() + size);
  }
  return absl::MakeSpan(cells_).subspan(entry->second * size, size);
}

Tensor TensorBuilder::Build() const {
  return Tensor::Wrap(type_, NarrowCells(type_.cell_type(), cells_), labels_);
}

std::shared_ptr<void> AllocateCells(CellType type, size_t count) {
  static constexpr std::align_val_t kAlignment{Buffer::kAlignment};
  const size_t bytes = count * CellSize(type);
  MemoryCharge charge(bytes);
  void* allocated = ::operator new(bytes, kAlignment);
  charge.Release();
  const auto release = [bytes](void* cells) {
    ::operator delete(cells, kAlignment);
    UncountMemory(bytes);
  };
  return {allocated, release};
}

double HashString(absl::string_view text) {
  constexpr uint64_t kExponent = uint64_t{0x7FF} << 52;
  uint64_t bits = XXH3_64bits(text.data(), text.size());
  // A NaN would not equal itself.
  if ((bits & kExponent) == kExponent) bits &= ~(uint64_t{1} << 52);
  return std::bit_cast<double>(bits);
}

}  // namespace rankex
