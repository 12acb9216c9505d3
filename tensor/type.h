#ifndef RANKEX_TENSOR_TYPE_H_
#define RANKEX_TENSOR_TYPE_H_

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensor/cell_type.h"

namespace rankex {

// `x[3]` is indexed; `x{}` is mapped, which means that it is addressed by labels.
struct Dimension {
  static constexpr size_t kMapped = 0;

  std::string name;
  size_t size = kMapped;

  bool is_mapped() const { return size == kMapped; }
  std::string ToString() const;

  friend bool operator==(const Dimension&, const Dimension&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Dimension& dimension) {
    return H::combine(std::move(state), dimension.name, dimension.size);
  }
};

// The type of every value: a cell type and dimensions sorted by name. Without dimensions it is
// the scalar type, `double`.
//
// A tensor is a set of subspaces, one for each combination of labels that it holds. A subspace is
// a row-major array over the indexed dimensions. A type without mapped dimensions is dense: it has
// exactly one subspace.
class TensorType {
 public:
  TensorType() = default;

  // Sorts the dimensions. Fails on a repeated name or a size that cannot be addressed. Without
  // dimensions the result is the scalar type, whatever `cell_type` is.
  static absl::StatusOr<TensorType> Make(CellType cell_type, std::vector<Dimension> dimensions);

  // Reads `double` or `tensor<float>(k{},x[3])`. `written`, if given, receives the dimensions in
  // the order of the text, which is the order in which a short literal nests.
  static absl::StatusOr<TensorType> Parse(absl::string_view text,
                                          std::vector<Dimension>* written = nullptr);

  CellType cell_type() const { return cell_type_; }
  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  std::vector<Dimension> mapped_dimensions() const;
  std::vector<Dimension> indexed_dimensions() const;
  std::vector<std::string> dimension_names() const;

  bool is_scalar() const { return dimensions_.empty(); }
  bool is_dense() const { return mapped_count_ == 0; }
  size_t mapped_count() const { return mapped_count_; }
  size_t subspace_size() const { return subspace_size_; }

  // Null if there is no such dimension.
  const Dimension* Find(absl::string_view name) const;
  // The distance in cells between neighbours along an indexed dimension; 0 for any other name.
  size_t Stride(absl::string_view name) const;

  TensorType WithCellType(CellType cell_type) const;
  // The type of one subspace: the indexed dimensions alone.
  TensorType SubspaceType() const;

  std::string ToString() const;

  friend bool operator==(const TensorType&, const TensorType&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const TensorType& type) {
    return H::combine(std::move(state), type.cell_type_, type.dimensions_);
  }

 private:
  CellType cell_type_ = CellType::kDouble;
  std::vector<Dimension> dimensions_;
  size_t mapped_count_ = 0;
  size_t subspace_size_ = 1;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_TYPE_H_
