#include "importer/array/linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "absl/functional/function_ref.h"
#include "importer/array/builder.h"
#include "importer/array/ops.h"

namespace rankex::array {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Time grows with the cube of it.
constexpr int64_t kLargestSide = 2048;

// The results in turn, as an array of `shape`.
Array ForEachMatrix(const Array& matrices, DataType type, const Shape& shape,
                    absl::FunctionRef<Matrix(const Matrix&)> work) {
  const int64_t side = matrices.dim(-1);
  if (side != matrices.dim(-2) || side > kLargestSide || !IsFloating(matrices.type)) {
    Refuse("it needs square matrices of floats, with at most ", kLargestSide, " rows");
  }
  const std::vector<double> cells = matrices.values();
  std::vector<double> results;
  for (size_t first = 0; first < cells.size(); first += side * side) {
    const Matrix result = work(Eigen::Map<const Matrix>(&cells[first], side, side));
    results.insert(results.end(), result.data(), result.data() + result.size());
  }
  return matrices.builder->Constant(type, shape, results);
}

Matrix Invert(const Matrix& matrix) {
  const Eigen::PartialPivLU<Matrix> factors(matrix);
  if ((factors.matrixLU().diagonal().array() == 0).any()) Refuse("the matrix has no inverse");
  return factors.inverse();
}

}  // namespace

Array Inverse(const Array& matrices) {
  return ForEachMatrix(matrices, matrices.type, matrices.shape, Invert);
}

Array Cholesky(const Array& matrices) {
  return ForEachMatrix(matrices, matrices.type, matrices.shape, [](const Matrix& matrix) -> Matrix {
    const Eigen::LLT<Matrix> factors(matrix);
    if (factors.info() != Eigen::Success) Refuse("the matrix is not positive definite");
    return factors.matrixL();
  });
}

Array Determinant(const Array& matrices) {
  const Shape shape(matrices.shape.begin(), matrices.shape.begin() + matrices.Axis(-2));
  return ForEachMatrix(matrices, matrices.type, shape, [](const Matrix& matrix) -> Matrix {
    return Matrix::Constant(1, 1, Eigen::PartialPivLU<Matrix>(matrix).determinant());
  });
}

// An inverse in float would lose more than a solver does.
Array Solve(const Array& matrices, const Array& b) {
  const Array inverse = ForEachMatrix(matrices, DataType::kDouble, matrices.shape, Invert);
  return Cast(MatMul(inverse, Cast(b, DataType::kDouble)), b.type);
}

}  // namespace rankex::array
