// Products against Eigen, which shares no code with the kernels or the reference evaluator.

#include <gtest/gtest.h>

#include <Eigen/Core>

#include "absl/strings/str_cat.h"
#include "tests/subject.h"

namespace rankex {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Tensor ToTensor(const Matrix& matrix, const char* rows, const char* columns) {
  const std::string type = absl::StrCat("tensor<float>(", rows, "[", matrix.rows(), "],", columns,
                                        "[", matrix.cols(), "])");
  return Tensor::Dense(*TensorType::Parse(type),
                       {matrix.data(), static_cast<size_t>(matrix.size())});
}

TEST(Products, AgreeWithEigenAroundEveryTileSize) {
  for (const std::string& instruction_set : InstructionSets()) {
    for (const auto& [m, k, n] : {std::array{1, 64, 1},
                                  {1, 128, 33},
                                  {5, 17, 15},
                                  {6, 32, 16},
                                  {7, 131, 65},
                                  {25, 300, 31}}) {
      const Matrix a = Matrix::Random(m, k).cast<float>().cast<double>();
      const Matrix b = Matrix::Random(k, n).cast<float>().cast<double>();
      for (const Stage stage : {Stage::kConstant, Stage::kQuery, Stage::kDocument}) {
        const Subject subject("sum(a * b, y)", {{"a", Stage::kDocument}, {"b", stage}},
                              {{{"a", ToTensor(a, "x", "y")}, {"b", ToTensor(b, "y", "z")}}},
                              {.instruction_set = instruction_set});
        EXPECT_TRUE(Near(subject.Evaluate()[0], ToTensor(a.lazyProduct(b), "x", "z"), 2e-5))
            << m << " x " << k << " x " << n << " on " << instruction_set;
      }
    }
  }
}

}  // namespace
}  // namespace rankex
