// A tensor's cells in another form.

#ifndef RANKEX_TENSOR_CELLS_H_
#define RANKEX_TENSOR_CELLS_H_

#include <string>

#include "absl/status/statusor.h"
#include "tensor/tensor.h"

namespace rankex {

// The value with the cell type of `type`, whose dimensions it must have.
absl::StatusOr<Tensor> ConvertCells(const Tensor& value, const TensorType& type);

// The big-endian bits of a subspace's cells, which ParseHexCells reads.
std::string PrintHexCells(const Tensor& value, size_t subspace);

// Refuses fractions for int8 cells, which would make zeros of a vector that nobody has quantized.
absl::Status CheckWhole(CellType type, absl::Span<const double> numbers);

}  // namespace rankex

#endif  // RANKEX_TENSOR_CELLS_H_
