#include "eval/kernels/rough_kernels.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "eval/kernels/kernels.h"
#include "eval/runtime/layout.h"

namespace rankex {
namespace {

// Rows of all sizes. Some are flat, which fills the sums, and some have one cell far above the
// rest.
struct Rounded {
  Rounded(const Kernels& kernels, RoughCell cell, size_t m, size_t depth)
      : depth(depth),
        padded(RoundUp(depth, kRoughDepthUnit)),
        values(m * depth),
        errors(m * padded),
        scales(m),
        reaches(m),
        cells(RoundUp(m, 96) * padded) {
    std::mt19937 random(m + depth);
    std::vector<const float*> rows;
    for (size_t r = 0; r < m; ++r) {
      const float size = std::ldexp(1.0F, static_cast<int>(random() % 100) - 70);
      for (size_t k = 0; k < depth; ++k) {
        const float any = static_cast<float>(random()) / 0x1p31F - 1;
        values[r * depth + k] = size * (r % 3 == 0 ? 1.3F : r % 3 == 1 && k > 0 ? any / 300 : any);
      }
      rows.push_back(&values[r * depth]);
    }
    kernels.rough.round(
        cell, {rows.data(), m, depth, cells.data(), scales.data(), reaches.data(), errors.data()});
  }

  // The product of what two rows became.
  double Dot(size_t row, const Rounded& other, size_t other_row) const {
    double sum = 0;
    for (size_t k = 0; k < depth; ++k) sum += Kept(row, k) * other.Kept(other_row, k);
    return sum;
  }
  double Kept(size_t r, size_t k) const {
    return double{values[r * depth + k]} - errors[r * padded + k];
  }

  size_t depth;
  size_t padded;
  std::vector<float> values;
  std::vector<float> errors;
  std::vector<float> scales;
  std::vector<float> reaches;
  std::vector<int16_t> cells;
};

template <typename Test>
void ForEachSetAndDepth(Test test) {
  for (const Kernels& kernels : AvailableKernels()) {
    for (const size_t depth : {32, 33, 127, 512}) {
      SCOPED_TRACE(kernels.instruction_set + ", depth " + std::to_string(depth));
      if (kernels.rough.round != nullptr) test(kernels, depth);
    }
  }
}

TEST(RoughKernels, AReachBoundsARowAndItsError) {
  ForEachSetAndDepth([](const Kernels& kernels, size_t depth) {
    for (const RoughCell cell : {RoughCell::kInt16, RoughCell::kBFloat16, RoughCell::kInt8}) {
      const Rounded rows(kernels, cell, 30, depth);
      for (size_t r = 0; r < 30; ++r) {
        double squares = 0;
        double lost = 0;
        for (size_t k = 0; k < depth; ++k) {
          squares += std::pow(rows.values[r * depth + k], 2);
          lost += std::pow(rows.errors[r * rows.padded + k], 2);
        }
        ASSERT_LE(std::sqrt(squares), rows.reaches[r]) << r;
        ASSERT_LE(std::sqrt(lost), RoundingShare(cell, depth) * rows.reaches[r]) << r;
      }
    }
  });
}

TEST(RoughKernels, ARowThatCannotBeMeasuredHasNoFiniteReach) {
  ForEachSetAndDepth([](const Kernels& kernels, size_t depth) {
    for (const RoughCell cell : {RoughCell::kInt16, RoughCell::kBFloat16, RoughCell::kInt8}) {
      for (const float last : {NAN, INFINITY, -1e30F}) {
        std::vector<float> row(depth, 1);
        row.back() = last;
        const float* rows = row.data();
        std::vector<int16_t> cells(RoundUp(depth, kRoughDepthUnit));
        float scale = 0;
        float reach = 0;
        kernels.rough.round(cell, {&rows, 1, depth, cells.data(), &scale, &reach});
        EXPECT_FALSE(std::isfinite(reach)) << last;
      }
    }
  });
}

TEST(RoughKernels, MultiplyWhatTheRowsBecame) {
  ForEachSetAndDepth([](const Kernels& kernels, size_t depth) {
    for (const RoughKernel& kernel : RoughKernelsFor(kernels)) {
      constexpr size_t kRows = 37;
      const size_t n = 2 * kernel.panel_width;
      const Rounded a(kernels, kernel.cell, kRows, depth);
      const Rounded b(kernels, kernel.cell, n, depth);
      std::vector<int16_t> packed(n * b.padded);
      for (size_t i = 0; i < packed.size(); ++i) {
        const size_t j = i / b.padded;
        const size_t k = i % b.padded;
        packed[2 * kernel.PlaceOf(k / 2, j, b.padded / 2) + k % 2] = b.cells[i];
      }
      std::vector<float> c(kRows * n);
      std::vector<float*> c_rows(kRows);
      for (size_t r = 0; r < kRows; ++r) c_rows[r] = &c[r * n];
      kernel.multiply({a.cells.data(), a.scales.data(), kRows, a.padded, packed.data(),
                       b.scales.data(), n, c_rows.data()});
      for (size_t i = 0; i < c.size(); ++i) {
        const double size = double{a.reaches[i / n]} * b.reaches[i % n];
        ASSERT_NEAR(c[i], a.Dot(i / n, b, i % n), size * static_cast<double>(depth) * 0x1p-24)
            << kernel.name << " " << i;
      }
    }
  });
}

TEST(RoughKernels, MultiplyBytesByAColumn) {
  ForEachSetAndDepth([](const Kernels& kernels, size_t depth) {
    constexpr size_t kRows = 19;
    const Rounded a(kernels, RoughCell::kInt8, kRows, depth);
    const Rounded b(kernels, RoughCell::kInt16, 3, depth);
    for (size_t j = 0; j < 3; ++j) {
      float out[kRows];
      kernels.rough.byte_dots({reinterpret_cast<const int8_t*>(a.cells.data()), a.scales.data(),
                               kRows, a.padded, &b.cells[j * b.padded], b.scales[j], out});
      for (size_t r = 0; r < kRows; ++r)
        ASSERT_NEAR(out[r], a.Dot(r, b, j), double{a.reaches[r]} * b.reaches[j] * 0x1p-20) << r;
    }
  });
}

}  // namespace
}  // namespace rankex
