#include "eval/instructions/cell_reader.h"

#include <algorithm>

namespace rankex {
namespace {

// Shorter runs are not worth a call to a vector kernel.
constexpr size_t kLongRun = 12;

template <typename T>
constexpr CellType kCellTypeOf = std::is_same_v<T, float> ? CellType::kFloat : CellType::kDouble;

// In groups of a fixed size, which the compiler turns into vector stores.
template <typename T>
void Fill(T* out, size_t count, T value) {
  size_t i = 0;
  for (; i + kStripPadding <= count; i += kStripPadding) {
    for (size_t j = 0; j < kStripPadding; ++j) out[i + j] = value;
  }
  for (; i < count; ++i) out[i] = value;
}

}  // namespace

CellReader::CellReader(Cells cells, const Dimensions& shape, const Kernels& kernels)
    : cells_(std::move(cells)),
      outer_(cells_.Collapse(shape)),
      inner_(outer_.back()),
      row_size_(CellsOf(shape)),
      kernels_(&kernels) {
  outer_.pop_back();
  if (row_size_ == 1) inner_.stride = static_cast<int64_t>(cells_.row_stride);
  const auto span = inner_.stride * static_cast<int64_t>(row_size_);
  run_length_ = outer_.empty() && span == static_cast<int64_t>(cells_.row_stride) ? 0 : inner_.size;
}

template <typename Cell, typename T>
void CellReader::CopyRuns(const Rows& rows, size_t position, size_t count, T* out) const {
  const auto convert = kernels_->Of<T>().convert[static_cast<size_t>(cells_.cell_type)];
  const int64_t stride = inner_.stride;
  const auto copy = [&](const Cell* from, size_t length) {
    if (stride == 1 && length >= kLongRun) {
      convert(from, out, length);
    } else if (stride == 0) {
      Fill(out, length, static_cast<T>(*from));
    } else {
      for (size_t i = 0; i < length; ++i, from += stride) out[i] = static_cast<T>(*from);
    }
    out += length;
  };
  if (run_length() == 0 && !rows.is_mapped()) {
    return copy(rows.At<Cell>(0) + static_cast<int64_t>(position) * stride, count);
  }
  if (row_size_ == 1) {
    for (size_t i = 0; i < count; ++i) out[i] = static_cast<T>(*rows.At<Cell>(position + i));
    return;
  }
  size_t row = position / row_size_;
  size_t skipped = position % inner_.size;
  for (Walk walk(outer_, position % row_size_ / inner_.size); count > 0; skipped = 0) {
    const size_t length = std::min(count, inner_.size - skipped);
    copy(rows.At<Cell>(row) + walk.offset() + static_cast<int64_t>(skipped) * stride, length);
    count -= length;
    if (!walk.Next()) ++row;
  }
}

template <typename T>
void CellReader::Copy(const Machine& machine, size_t position, size_t count, T* out) const {
  VisitCellType(cells_.cell_type, [&](auto cell) {
    CopyRuns<decltype(cell)>(Rows(machine, cells_), position, count, out);
  });
}

template <typename T>
Strip CellReader::Read(const Machine& machine, size_t position, size_t count, T* buffer) const {
  const Rows rows(machine, cells_);
  const bool one_run = run_length() == 0 && !rows.is_mapped();
  if (one_run || (count <= inner_.size && position % inner_.size + count <= inner_.size)) {
    if (inner_.stride == 0) {
      Copy(machine, position, 1, buffer);
      std::fill_n(buffer, kStripPadding, buffer[0]);
      return {buffer, 0};
    }
    // A host's memory may end with the last cell, so a strip that needs padding is copied.
    if (inner_.stride == 1 && cells_.cell_type == kCellTypeOf<T> && count % kStripPadding == 0) {
      if (one_run) return {rows.At<T>(0) + position};
      const int64_t offset = Walk(outer_, position % row_size_ / inner_.size).offset();
      return {rows.At<T>(position / row_size_) + offset + position % inner_.size};
    }
  }
  // Any ordinary number will do for padding; leftovers might be slow denormals.
  if (count % kStripPadding != 0)
    std::fill_n(buffer + count / kStripPadding * kStripPadding, kStripPadding, 1);
  Copy(machine, position, count, buffer);
  return {buffer};
}

template void CellReader::Copy(const Machine&, size_t, size_t, float*) const;
template void CellReader::Copy(const Machine&, size_t, size_t, double*) const;
template Strip CellReader::Read(const Machine&, size_t, size_t, float*) const;
template Strip CellReader::Read(const Machine&, size_t, size_t, double*) const;

}  // namespace rankex
