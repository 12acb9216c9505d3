// The form in which a search engine's index holds a tensor. It leaves out the type, which the
// index knows, and keeps the cells as scoring reads them:
//
//   version     one byte: 1
//   length      a varint: the bytes of the labels, so that the cells can be found without the type
//   labels      for each subspace and mapped dimension, the varint 2 * n + 1 for the decimal
//               number n below 2^31, or else the varint 2 * length and the text
//   cells       the subspaces, back to back, little-endian

#ifndef RANKEX_TENSOR_FORMS_PACKED_H_
#define RANKEX_TENSOR_FORMS_PACKED_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensor/column.h"

namespace rankex {

std::string Pack(const Column& column, size_t row);

// The bytes before the cells; all of them if they are damaged.
absl::string_view PackedHead(absl::string_view packed);

// A column made of packed tensors, without a copy of their cells.
class UnpackedColumn {
 public:
  // Takes each row's head, empty for a tensor that is not set, and the cells of all back to back.
  // Those must be aligned for their type, and outlive the view.
  absl::Status Unpack(const TensorType& type, absl::Span<const absl::string_view> heads,
                      absl::string_view cells);

  ColumnView view() const { return view_; }

 private:
  ColumnView view_;
  Buffer cells_;  // Only to give dense tensors that are not set their zeros.
  Buffer offsets_;
  Buffer labels_;
  LabelOwner owner_;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_FORMS_PACKED_H_
