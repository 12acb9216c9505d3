// Single cells and labels as text, and a tensor's cells in another type.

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

// The shortest text that reads back as the same cell, such as 0.1, 1e+100, NaN or -Infinity.
std::string PrintNumber(double value, CellType type = CellType::kDouble);

// A label as an address spells it: in quotes unless it is an identifier or a plain integer.
std::string PrintLabel(absl::string_view label);

// Decodes exactly `count` cells from their big-endian bits in hex.
absl::Status ParseHexCells(absl::string_view hex, CellType type, size_t count, void* cells);

// ConvertCells() after that check.
absl::StatusOr<Tensor> ConvertWithoutLoss(const Tensor& value, const TensorType& type);

}  // namespace rankex

#endif  // RANKEX_TENSOR_CELLS_H_
