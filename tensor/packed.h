// The form in which a search engine's index holds a tensor. It leaves out the type, which the
// index knows, and keeps the cells as scoring reads them:
//
//   version     one byte: 1
//   subspaces   a varint; only if the type has mapped dimensions
//   labels      for each subspace and mapped dimension, the varint 2 * n + 1 for the decimal
//               number n below 2^31, or else the varint 2 * length and the text
//   cells       the subspaces, back to back, little-endian

#ifndef RANKEX_TENSOR_PACKED_H_
#define RANKEX_TENSOR_PACKED_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensor/column.h"

namespace rankex {

std::string Pack(const Column& column, size_t row);

// A column made of packed tensors, without a second copy of their cells.
class UnpackedColumn {
 public:
  // `rows` lie in ascending order in writable memory from `start`, which is aligned for any cell
  // type. The cells are moved together there, so that memory must outlive the view. An empty row is
  // a tensor that is not set.
  absl::Status Unpack(const TensorType& type, absl::Span<const absl::string_view> rows,
                      void* start);

  ColumnView view() const { return view_; }

 private:
  ColumnView view_;
  Buffer cells_;  // Only where the zeros of unset dense tensors would not fit in place.
  Buffer offsets_;
  Buffer labels_;
  LabelOwner owner_;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_PACKED_H_
