#ifndef RANKEX_TENSOR_TENSOR_H_
#define RANKEX_TENSOR_TENSOR_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "tensor/type.h"

namespace rankex {

// One label for each mapped dimension, in the type's order.
using Labels = std::vector<std::string>;

// An immutable scalar or tensor, with cells at their own width. Copies share their storage.
class Tensor {
 public:
  // The scalar 0.
  Tensor() : Tensor(0.0) {}
  explicit Tensor(double value);

  // Zeros if the type is dense; otherwise no subspaces.
  static Tensor Empty(TensorType type);

  // A dense tensor from exactly `type.subspace_size()` row-major values, narrowed to its cells.
  static Tensor Dense(TensorType type, absl::Span<const double> values);

  // Shares `cells`, which must be aligned for the cell type, instead of copying them; an aliasing
  // pointer keeps a mapped file alive. `labels` holds each subspace's labels in turn.
  static Tensor Wrap(TensorType type, std::shared_ptr<const void> cells,
                     std::vector<std::string> labels = {});

  const TensorType& type() const { return storage_->type; }
  size_t subspace_count() const;
  size_t cell_count() const { return subspace_count() * type().subspace_size(); }

  // Cells are numbered through the subspaces in turn.
  double cell(size_t index) const { return LoadCell(type().cell_type(), cells(), index); }
  const void* cells() const { return storage_->cells.get(); }
  const std::shared_ptr<const void>& shared_cells() const { return storage_->cells; }
  absl::Span<const std::string> labels(size_t subspace) const;

  // The sum of the cells, which for a scalar is its value.
  double AsDouble() const;

  // The subspaces' numbers, ordered by their labels.
  std::vector<size_t> SortedSubspaces() const;

  // The same type, labels and cell bits. The order of subspaces does not count.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  struct Storage {
    TensorType type;
    std::shared_ptr<const void> cells;
    std::vector<std::string> labels;
  };

  explicit Tensor(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}

  std::shared_ptr<const Storage> storage_;
};

// Builds a tensor a subspace at a time. Cells that are never set are 0.
//
//   TensorBuilder builder(type);
//   builder.Subspace({"a"})[1] = 2.5;
//   Tensor tensor = builder.Build();
class TensorBuilder {
 public:
  explicit TensorBuilder(TensorType type);

  const TensorType& type() const { return type_; }
  size_t cell_count() const { return cells_.size(); }
  bool Contains(const Labels& labels) const { return subspaces_.contains(labels); }

  // The cells under these labels, added if they are new. Valid until the next call.
  absl::Span<double> Subspace(const Labels& labels);

  Tensor Build() const;

 private:
  TensorType type_;
  absl::flat_hash_map<Labels, size_t> subspaces_;
  std::vector<std::string> labels_;
  std::vector<double> cells_;
};

// Uninitialized memory for cells, to fill and then give to Tensor::Wrap.
std::shared_ptr<void> AllocateCells(CellType type, size_t count);

// The number that stands for a string in an expression: its XXH3 hash, read as a double's bits.
double HashString(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_TENSOR_TENSOR_H_
