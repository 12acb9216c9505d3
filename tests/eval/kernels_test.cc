#include "eval/kernels/kernels.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace rankex {
namespace {

// The special values, every magnitude of both signs, and a fine sweep where functions saturate.
template <typename T>
std::vector<T> WholeDomain() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN()};
  const auto add = [&](T value) { values.insert(values.end(), {value, -value}); };
  for (const T value :
       {T{0}, Limits::infinity(), Limits::max(), Limits::min(), Limits::denorm_min()})
    add(value);
  // NOLINTNEXTLINE(bugprone-float-loop-counter): the number of steps does not matter.
  for (T value = Limits::denorm_min() * 16; value < Limits::max(); value *= T{1.13}) add(value);
  for (int i = 1; i < 8000; ++i) add(static_cast<T>(i) / 1000), add(static_cast<T>(i) / 10);
  values.resize(values.size() / kStripPadding * kStripPadding);
  return values;
}

template <typename T>
void Sweep(const Kernels& kernels) {
  const std::vector<T> a = WholeDomain<T>();
  std::vector<T> b = a;
  // The first cells meet each other as well as the rest.
  std::shuffle(b.begin() + 32, b.end(), std::mt19937(1));
  std::rotate(b.begin(), b.begin() + 1, b.begin() + 11);
  std::vector<T> out(a.size());
  for (const ScalarOpInfo& info : ScalarOps()) {
    const StripKernel kernel = kernels.Of<T>().apply[static_cast<size_t>(info.op)];
    if (kernel == nullptr) continue;
    const Strip operands[] = {{a.data()}, {b.data()}, {a.data()}};
    kernel(operands, out.data(), a.size());
    const bool approximate =
        std::string("elu erf exp log sigmoid tanh").find(std::string(info.name)) !=
            std::string::npos &&
        !info.name.empty();
    for (size_t i = 0; i < a.size(); ++i) {
      const auto expected = static_cast<T>(info.evaluate(a[i], b[i]));
      // Elu's definition, exp(x) - 1 in double, is itself only this exact near 0.
      const double floor = info.op == ScalarOp::kElu ? 0x1p-52 : std::numeric_limits<T>::min();
      const double allowed = 6 * std::numeric_limits<T>::epsilon() * std::fabs(expected) + floor;
      const bool right = std::isnan(expected) ? std::isnan(out[i])
                         : approximate && std::isfinite(expected)
                             ? std::fabs(out[i] - expected) <= allowed
                             : out[i] == expected && std::signbit(out[i]) == std::signbit(expected);
      ASSERT_TRUE(right) << info.name << info.symbol << "(" << a[i] << ", " << b[i] << ") is "
                         << out[i] << ", not " << expected << ", in " << sizeof(T) << " bytes on "
                         << kernels.instruction_set;
    }
  }
}

TEST(VectorMaths, FollowsLibmOverTheWholeDomain) {
  for (const Kernels& kernels : AvailableKernels()) {
    Sweep<float>(kernels);
    Sweep<double>(kernels);
  }
}

TEST(InstructionSets, EndWithScalar) {
  EXPECT_EQ(AvailableKernels().back().instruction_set, "scalar");
#ifdef __aarch64__
  EXPECT_EQ(AvailableKernels().front().instruction_set, "neon");
#endif
}

// Small whole numbers, whose sums are exact in any order. About `zeros` of them are 0.
std::vector<float> Whole(size_t count, double zeros = 0) {
  std::mt19937 random(count);
  std::vector<float> cells(count);
  for (float& cell : cells)
    cell =
        static_cast<double>(random()) < zeros * 0x1p32 ? 0 : static_cast<float>(random() % 9) - 4;
  return cells;
}

template <typename Cells>
auto RowsOf(Cells& cells, size_t width) {
  std::vector<decltype(cells.data())> rows;
  for (size_t start = 0; start < cells.size(); start += width) rows.push_back(cells.data() + start);
  return rows;
}

// A matrix of `n` columns as panels, with so many cells of a column side by side.
std::vector<float> Panels(const std::vector<float>& b, size_t n, size_t width, size_t abreast) {
  const size_t depth = b.size() / n;
  std::vector<float> packed((n + width) * depth);
  for (size_t i = 0; i < b.size(); ++i) {
    const size_t k = i / n;
    const size_t j = i % n;
    packed[j / width * width * depth + (k / abreast * width + j % width) * abreast + k % abreast] =
        b[i];
  }
  return packed;
}

TEST(Gemm, MultipliesDenseAndMostlyZeroRowsWithItsEpilogue) {
  constexpr size_t kM = 23;
  constexpr size_t kK = 150;
  constexpr size_t kN = 141;
  const std::vector<float> b = Whole(kK * kN);
  const std::vector<float> bias = Whole(kM * kN);
  for (const Kernels& kernels : AvailableKernels()) {
    const std::vector<float> packed = Panels(b, kN, kernels.floats.panel_width, 1);
    for (const double zeros : {0.0, 0.6, 0.9}) {
      const std::vector<float> a = Whole(kM * kK, zeros);
      std::vector<float> c(kM * kN);
      const int64_t start = 0;
      kernels.floats.gemm({RowsOf(a, kK).data(), RowsOf(c, kN).data(), kM, kN, &start, 1, kK,
                           packed.data(), RowsOf(bias, kN).data(), true, true, a.data()});
      for (size_t i = 0; i < c.size(); ++i) {
        float sum = bias[i];
        for (size_t k = 0; k < kK; ++k) sum += a[i / kN * kK + k] * b[k * kN + i % kN];
        ASSERT_EQ(c[i], std::max(sum, 0.0F)) << i << " on " << kernels.instruction_set;
      }
    }
  }
}

TEST(Gemm, MultipliesInPairs) {
  constexpr size_t kM = 15;
  constexpr size_t kK = 38;
  constexpr size_t kN = 45;
  const std::vector<float> a = Whole(kM * kK);
  const std::vector<float> b = Whole(kK * kN);
  const KernelsOf<float>& best = AvailableKernels()[0].floats;
  if (best.paired_gemm == nullptr) GTEST_SKIP() << "only AVX-512 has this kernel";
  const std::vector<float> packed = Panels(b, kN, best.panel_width, 2);
  std::vector<float> c(kM * kN);
  const int64_t start = 0;
  best.paired_gemm(
      {RowsOf(a, kK).data(), RowsOf(c, kN).data(), kM, kN, &start, 1, kK, packed.data()});
  for (size_t i = 0; i < c.size(); ++i) {
    float sum = 0;
    for (size_t k = 0; k < kK; ++k) sum += a[i / kN * kK + k] * b[k * kN + i % kN];
    ASSERT_EQ(c[i], sum) << i;
  }
}

TEST(Reductions, AgreeWithPlainLoops) {
  constexpr size_t kRows = 5;
  constexpr size_t kWidth = 91;
  std::vector<float> cells = Whole(kRows * kWidth);
  const auto rows = RowsOf(std::as_const(cells), kWidth);
  const std::vector<const float*> first(kRows, cells.data());
  for (const Kernels& kernels : AvailableKernels()) {
    SCOPED_TRACE(kernels.instruction_set);
    float out[kRows];
    for (const CellType type : {CellType::kFloat, CellType::kBFloat16, CellType::kInt8}) {
      std::vector<float> stored(cells.size());
      for (size_t i = 0; i < cells.size(); ++i) StoreCell(type, stored.data(), i, cells[i]);
      const void* starts[kRows];
      for (size_t r = 0; r < kRows; ++r) {
        starts[r] = reinterpret_cast<const char*>(stored.data()) + r * kWidth * CellSize(type);
      }
      kernels.floats.dot[static_cast<size_t>(type)](starts, first.data(), kRows, kWidth, out);
      for (size_t r = 0; r < kRows; ++r)
        EXPECT_EQ(out[r], std::inner_product(rows[r], rows[r] + kWidth, first[0], 0.0F));
    }

    const float kept = std::exchange(cells[kWidth + 3], NAN);
    for (const Aggregator aggregator : {Aggregator::kSum, Aggregator::kMax, Aggregator::kMin}) {
      kernels.floats.fold_runs[static_cast<size_t>(aggregator)](cells.data(), kRows, kWidth, out);
      std::vector<float> totals(kWidth, FoldIdentity<float>(aggregator));
      kernels.floats.fold_rows[static_cast<size_t>(aggregator)](cells.data(), kRows, kWidth,
                                                                totals.data());
      EXPECT_TRUE(std::isnan(out[1]) && std::isnan(totals[3]));
      std::vector<double> row(rows[4], rows[4] + kWidth);
      EXPECT_EQ(out[4], Aggregate(aggregator, absl::MakeSpan(row)));
      std::vector<double> column = {rows[0][90], rows[1][90], rows[2][90], rows[3][90],
                                    rows[4][90]};
      EXPECT_EQ(totals[90], Aggregate(aggregator, absl::MakeSpan(column)));
    }
    cells[kWidth + 3] = kept;
  }
}

TEST(Reductions, FindAnExtremeOrANanInAnyRow) {
  constexpr size_t kSize = 19;
  for (const Kernels& kernels : AvailableKernels()) {
    for (const auto& [aggregator, winner] : {std::pair(Aggregator::kMax, 9.0F),
                                             {Aggregator::kMin, -9.0F},
                                             {Aggregator::kMax, NAN},
                                             {Aggregator::kMin, NAN}}) {
      std::vector<float> cells = Whole(kSize * kSize);
      for (size_t i = 0; i < kSize; ++i) cells[i * kSize + i] = winner;
      std::vector<float> totals(kSize, FoldIdentity<float>(aggregator));
      kernels.floats.fold_rows[static_cast<size_t>(aggregator)](cells.data(), kSize, kSize,
                                                                totals.data());
      EXPECT_THAT(totals, testing::Each(testing::NanSensitiveFloatEq(winner)));
    }
  }
}

}  // namespace
}  // namespace rankex
