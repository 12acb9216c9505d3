// Google Benchmark timings of the kernels alone, on data that fits the caches.

#include <benchmark/benchmark.h>

#include <Eigen/Core>
#include <vector>

#include "eval/kernels/kernels.h"

namespace rankex {
namespace {

const KernelsOf<float>& Floats() { return AvailableKernels().front().floats; }

void SetRate(benchmark::State& state, const char* name, size_t count) {
  state.counters[name] = {static_cast<double>(count),
                          benchmark::Counter::kIsIterationInvariantRate};
}

template <typename Pointer>
std::vector<Pointer> RowsOf(std::vector<float>& cells, size_t width) {
  std::vector<Pointer> rows;
  for (size_t start = 0; start < cells.size(); start += width) rows.push_back(&cells[start]);
  return rows;
}

void MatrixProduct(benchmark::State& state) {
  const auto m = static_cast<size_t>(state.range(0));
  const auto k = static_cast<size_t>(state.range(1));
  const auto n = static_cast<size_t>(state.range(2));
  std::vector<float> a(m * k, 0.5F);
  std::vector<float> c(m * n);
  const std::vector<float> b(k * (n + Floats().panel_width), 0.25F);
  const auto a_rows = RowsOf<const float*>(a, k);
  const auto c_rows = RowsOf<float*>(c, n);
  const int64_t offset = 0;
  const Gemm<float> job{a_rows.data(), c_rows.data(), m, n, &offset, 1, k, b.data()};
  for ([[maybe_unused]] const auto iteration : state) Floats().gemm(job);
  SetRate(state, "flops", 2 * m * k * n);
}

// The baseline. Eigen picks its instructions when it is compiled, here for this processor.
void EigenMatrixProduct(benchmark::State& state) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Matrix a = Matrix::Constant(state.range(0), state.range(1), 0.5F);
  const Matrix b = Matrix::Constant(state.range(1), state.range(2), 0.25F);
  Matrix c(a.rows(), b.cols());
  for ([[maybe_unused]] const auto iteration : state) {
    c.noalias() = a * b;
    benchmark::DoNotOptimize(c.data());
  }
  SetRate(state, "flops", 2 * a.size() * b.cols());
}

void ProductSizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({48, 128, 512})
      ->Args({48, 512, 128})
      ->Args({126, 384, 1536})
      ->Args({1, 128, 512})
      ->Args({47, 131, 509});
}

void DotProducts(benchmark::State& state) {
  constexpr size_t kPairs = 64;
  const auto k = static_cast<size_t>(state.range(0));
  std::vector<float> a(kPairs * k, 0.5F);
  std::vector<float> out(kPairs);
  const auto rows = RowsOf<const void*>(a, k);
  const auto dot = Floats().dot[static_cast<size_t>(CellType::kFloat)];
  const std::vector<const float*> query(kPairs, a.data());
  for ([[maybe_unused]] const auto iteration : state) {
    dot(rows.data(), query.data(), kPairs, k, out.data());
  }
  SetRate(state, "flops", 2 * kPairs * k);
}

void StripOperation(benchmark::State& state, ScalarOp op) {
  const std::vector<float> in(512, 0.5F);
  std::vector<float> out(in.size());
  const Strip operands[] = {{in.data()}, {in.data()}, {in.data()}};
  const StripKernel kernel = Floats().apply[static_cast<size_t>(op)];
  if (kernel == nullptr) return state.SkipWithError("this instruction set calls libm");
  for ([[maybe_unused]] const auto iteration : state) kernel(operands, out.data(), in.size());
  SetRate(state, "cells", in.size());
}

BENCHMARK(MatrixProduct)->Apply(ProductSizes);
BENCHMARK(EigenMatrixProduct)->Apply(ProductSizes);
BENCHMARK(DotProducts)->Arg(128)->Arg(384)->Arg(387);
BENCHMARK_CAPTURE(StripOperation, add, ScalarOp::kAdd);
BENCHMARK_CAPTURE(StripOperation, exp, ScalarOp::kExp);
BENCHMARK_CAPTURE(StripOperation, log, ScalarOp::kLog);
BENCHMARK_CAPTURE(StripOperation, erf, ScalarOp::kErf);
BENCHMARK_CAPTURE(StripOperation, tanh, ScalarOp::kTanh);

}  // namespace
}  // namespace rankex

BENCHMARK_MAIN();
