#include "eval/instructions/spectral_norm.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace rankex {
namespace {

// The products of each row with each. That squares the singular values.
std::vector<double> Gram(const Kernels& kernels, const std::vector<double>& matrix, size_t rows) {
  const size_t length = matrix.size() / rows;
  std::vector<double> gram(rows * rows);
  std::vector<const void*> earlier;
  std::vector<const double*> own;
  for (size_t r = 0; r < rows; ++r) {
    earlier.push_back(&matrix[r * length]);
    own.assign(r + 1, &matrix[r * length]);
    kernels.doubles.dot[0](earlier.data(), own.data(), r + 1, length, &gram[r * rows]);
    for (size_t c = 0; c < r; ++c) gram[c * rows + r] = gram[r * rows + c];
  }
  return gram;
}

double Frobenius(const std::vector<double>& matrix) {
  return std::sqrt(std::inner_product(matrix.begin(), matrix.end(), matrix.begin(), 0.0));
}

}  // namespace

bool IsSpectralNormAffordable(size_t rows, size_t columns) {
  return rows > 0 && std::min(rows, columns) * rows * columns <= size_t{1} << 28;
}

double BoundSpectralNorm(const Kernels& kernels, const float* cells, size_t rows, size_t columns) {
  std::vector<double> matrix(cells, cells + rows * columns);
  for (size_t i = 0; rows > columns && i < matrix.size(); ++i) {
    matrix[i] = cells[i % rows * columns + i / rows];
  }
  const double whole = Frobenius(matrix);
  if (!std::isnormal(whole)) return whole;
  for (double& cell : matrix) cell /= whole;
  for (int squarings = 0; squarings < 3; ++squarings) {
    matrix = Gram(kernels, matrix, std::min(rows, columns));
  }
  // The margin is many times what these sums in double can lose.
  return whole * std::pow(Frobenius(matrix), 1.0 / 8) * (1 + 1e-6);
}

}  // namespace rankex
