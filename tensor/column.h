// Values of one type for many documents, a row for each.

#ifndef RANKEX_TENSOR_COLUMN_H_
#define RANKEX_TENSOR_COLUMN_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "base/buffer.h"
#include "tensor/label.h"
#include "tensor/tensor.h"

namespace rankex {

// A column in memory that somebody else owns. Scalars are doubles.
//
// With a dense type, row r is subspace r, and `offsets` and `labels` are null. Otherwise row r
// holds the subspaces from offsets[r] up to offsets[r + 1], whose labels differ from each other.
struct ColumnView {
  const void* cells = nullptr;        // The subspaces, back to back.
  const uint32_t* offsets = nullptr;  // One more than there are rows.
  const LabelId* labels = nullptr;    // For each subspace, one for each mapped dimension.
};

// A column that owns its memory and its labels.
class Column {
 public:
  explicit Column(TensorType type = {});

  const TensorType& type() const { return type_; }
  size_t size() const { return rows_; }
  size_t bytes() const { return cells_.size() + offsets_.size() + labels_.size(); }
  // Valid until the column changes.
  ColumnView view() const;

  // Adds a row. The value must have the column's type.
  void Append(const Tensor& value);
  void Append(double scalar);
  // Adds a row for each.
  void AppendScalars(absl::Span<const double> scalars);
  // Adds a copy of a row from a column of the same type.
  void Append(const ColumnView& source, size_t row);

  // Adds a row of `subspaces` subspaces (one, if dense) and returns their cells for the caller to
  // fill. `labels` come from Intern().
  void* AppendUninitialized(size_t subspaces = 1, absl::Span<const LabelId> labels = {});
  LabelId Intern(absl::string_view label) { return owner_.Intern(label); }

  // Drops the rows from `rows` on, and keeps their memory for reuse.
  void Truncate(size_t rows);

  Tensor Get(size_t row) const;

 private:
  TensorType type_;
  size_t rows_ = 0;
  Buffer cells_;
  Buffer offsets_;
  Buffer labels_;
  LabelOwner owner_;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_COLUMN_H_
