#include "eval/kernels/byte_kernels.h"

#include <gtest/gtest.h>

#include <random>

#include "eval/kernels/kernels.h"

namespace rankex {
namespace {

// Each kernel that this processor has, with the extremes that overflow a sum of two in 16 bits.
TEST(ByteKernels, AreExact) {
  constexpr size_t kRows = kByteRowUnit;
  constexpr size_t kDepth = 192;
  constexpr size_t kColumns = 64;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed): repeatable.
  std::vector<int8_t> a(kRows * kDepth);
  std::vector<int8_t> b(kDepth * kColumns);
  for (std::vector<int8_t>* cells : {&a, &b}) {
    for (int8_t& cell : *cells)
      cell = static_cast<int8_t>(random() % 2 == 0 ? 127 + random() % 2 : random());
  }
  for (const Kernels& kernels : AvailableKernels()) {
    for (const ByteKernel& kernel : ByteKernelsFor(kernels)) {
      std::vector<int16_t> left(a.size());
      kernels.load_bytes[kernel.left_size - 1](a.data(), a.size(), left.data());
      std::vector<int8_t> packed(b.size());
      for (size_t i = 0; i < b.size(); ++i)
        packed[kernel.PlaceOf(i / kColumns, i % kColumns, kDepth)] = b[i];
      std::vector<int16_t> panel(kDepth * kernel.panel_width);
      std::vector<int32_t> c(kRows * kColumns);
      kernel.multiply(
          {left.data(), kRows, kColumns, kDepth, packed.data(), c.data(), panel.data()});
      for (size_t i = 0; i < c.size(); ++i) {
        int32_t sum = 0;
        for (size_t k = 0; k < kDepth; ++k)
          sum += (a[i / kColumns * kDepth + k] + kernel.left_offset()) *
                 b[k * kColumns + i % kColumns];
        ASSERT_EQ(c[i], sum) << kernels.instruction_set << " " << kernel.name << " " << i;
      }
    }
  }
}

}  // namespace
}  // namespace rankex
