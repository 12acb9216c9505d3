// Kernels for sums of products. Each sum runs in an order that depends on its length alone.

#include <algorithm>
#include <cstring>
#include <utility>

#include "eval/kernels/kernels.h"
#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/kernels/product_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Six rows by two vectors is 12 sums, which with two loads and a broadcast fill AVX2's 16 registers
// and keep two FMA units busy through their latency of four cycles.
constexpr size_t kTileRows = 6;
constexpr size_t kPanelVectors = 2;

template <typename T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <typename T>
constexpr size_t kPanelWidth = kPanelVectors* kLanes<T>;

// Stores a tile that reaches past the last column of c, with its epilogue.
template <typename T>
HWY_NOINLINE void FinishEdge(const Gemm<T>& job, size_t row, size_t rows, size_t column,
                             size_t width, const T* sums) {
  for (size_t r = row; r < row + rows; ++r, sums += width) {
    for (size_t c = column; c < job.n; ++c) {
      const T sum =
          job.bias_rows != nullptr ? sums[c - column] + job.bias_rows[r][c] : sums[c - column];
      job.c_rows[r][c] = job.relu && sum < 0 ? 0 : sum;
    }
  }
}

template <typename T, size_t kRows, size_t kPanels>
HWY_NOINLINE void Tile(const Gemm<T>& job, size_t row, size_t column) {
  const hn::ScalableTag<T> d;
  constexpr size_t kVectors = kPanels * kPanelVectors;
  constexpr size_t kSums = kRows * kVectors;
  const size_t length = job.run_length;
  const size_t depth = job.runs * length;
  const T* b = job.packed_b + column * depth;
  hn::Vec<decltype(d)> sums[kSums];
#pragma GCC unroll 16
  for (size_t i = 0; i < kSums; ++i) sums[i] = hn::Zero(d);

  for (size_t run = 0; run < job.runs; ++run) {
    const T* a[kRows];
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) a[r] = job.a_rows[row + r] + job.run_offsets[run];
#pragma GCC unroll 2
    for (size_t k = 0; k < length; ++k, b += kPanelWidth<T>) {
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r) {
        const auto factor = hn::Set(d, a[r][k]);
#pragma GCC unroll 8
        for (size_t v = 0; v < kVectors; ++v) {
          const T* panel = b + v / kPanelVectors * depth * kPanelWidth<T>;
          const auto weights = hn::LoadU(d, panel + v % kPanelVectors * kLanes<T>);
          sums[r * kVectors + v] = hn::MulAdd(factor, weights, sums[r * kVectors + v]);
        }
      }
    }
  }

  if (HWY_UNLIKELY(column + kVectors * kLanes < T >> job.n)) {
    HWY_ALIGN T tile[kSums * kLanes<T>];
#pragma GCC unroll 16
    for (size_t i = 0; i < kSums; ++i) hn::Store(sums[i], d, tile + i * kLanes<T>);
    return FinishEdge(job, row, kRows, column, kVectors * kLanes<T>, tile);
  }
  if (job.bias_rows != nullptr) {
#pragma GCC unroll 16
    for (size_t i = 0; i < kSums; ++i) {
      const T* bias = job.bias_rows[row + i / kVectors] + column;
      sums[i] = hn::Add(sums[i], hn::LoadU(d, bias + i % kVectors * kLanes<T>));
    }
  }
  if (job.relu) {
#pragma GCC unroll 16
    for (size_t i = 0; i < kSums; ++i)
      sums[i] = hn::IfThenZeroElse(hn::Lt(sums[i], hn::Zero(d)), sums[i]);
  }
  T* const* c = job.c_rows + row;
#pragma GCC unroll 16
  for (size_t i = 0; i < kSums; ++i)
    hn::StoreU(sums[i], d, c[i / kVectors] + column + i % kVectors * kLanes<T>);
}

// A few rows have too few sums to hide the FMA's latency, so they take several panels at once.
template <typename T, size_t kRows, size_t kPanels>
HWY_INLINE void LastRows(const Gemm<T>& job, size_t row) {
  size_t column = 0;
  for (; column + (kPanels - 1) * kPanelWidth<T> < job.n; column += kPanels * kPanelWidth<T>) {
    Tile<T, kRows, kPanels>(job, row, column);
  }
  for (; column < job.n; column += kPanelWidth<T>) Tile<T, kRows, 1>(job, row, column);
}

// A panel stays in the first-level cache while the rows of a go past it.
template <typename T>
void MultiplyMatrices(const Gemm<T>& job) {
  const size_t left = job.m % kTileRows;
  const size_t fours = left >= 4 ? 1 : left == 2 && job.m > kTileRows ? 2 : 0;
  const size_t sixes_end = job.m - left - (fours == 2 ? kTileRows : 0);
  for (size_t column = 0; column < job.n; column += kPanelWidth<T>) {
    for (size_t row = 0; row < sixes_end; row += kTileRows) Tile<T, kTileRows, 1>(job, row, column);
    for (size_t i = 0; i < fours; ++i) Tile<T, 4, 1>(job, sixes_end + 4 * i, column);
  }
  size_t row = sixes_end + 4 * fours;
  if (job.m - row >= 2) LastRows<T, 2, 2>(job, std::exchange(row, row + 2));
  if (row < job.m) LastRows<T, 1, 4>(job, row);
}

template <typename T, size_t kPairs>
HWY_INLINE void DotSome(const T* const* a, const T* const* b, size_t k, T* out) {
  const hn::ScalableTag<T> d;
  hn::Vec<decltype(d)> sums[2 * kPairs];
#pragma GCC unroll 8
  for (size_t s = 0; s < 2 * kPairs; ++s) sums[s] = hn::Zero(d);
  size_t i = 0;
  for (; i + 2 * kLanes<T> <= k; i += 2 * kLanes<T>) {
#pragma GCC unroll 8
    for (size_t s = 0; s < 2 * kPairs; ++s) {
      const size_t at = i + s % 2 * kLanes<T>;
      sums[s] = hn::MulAdd(hn::LoadU(d, a[s / 2] + at), hn::LoadU(d, b[s / 2] + at), sums[s]);
    }
  }
#pragma GCC unroll 4
  for (size_t p = 0; p < kPairs; ++p) {
    auto sum = hn::Add(sums[2 * p], sums[2 * p + 1]);
    size_t j = i;
    if (j + kLanes<T> <= k) {
      sum = hn::MulAdd(hn::LoadU(d, a[p] + j), hn::LoadU(d, b[p] + j), sum);
      j += kLanes<T>;
    }
    T total = hn::GetLane(hn::SumOfLanes(d, sum));
    for (; j < k; ++j) total += a[p][j] * b[p][j];
    out[p] = total;
  }
}

template <typename T>
void Dot(const T* const* a, const T* const* b, size_t pairs, size_t k, T* out) {
  size_t p = 0;
  for (; p + 4 <= pairs; p += 4) DotSome<T, 4>(a + p, b + p, k, out + p);
  for (; p < pairs; ++p) DotSome<T, 1>(a + p, b + p, k, out + p);
}

template <size_t kVectors, bool kBroadcast, class D, typename T>
HWY_INLINE size_t SomeLanes(D d, const LaneProduct<T>& job, size_t i) {
  const size_t lanes = hn::Lanes(d);
  for (; i + kVectors * lanes <= job.n; i += kVectors * lanes) {
    hn::Vec<D> sums[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
    for (size_t k = 0; k < job.k; ++k) {
      const T* a = job.a + job.a_offsets[k] + i;
      const T* b = job.b + job.b_offsets[k];
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        const auto factor = kBroadcast ? hn::Set(d, *b) : hn::LoadU(d, b + i + v * lanes);
        sums[v] = hn::MulAdd(hn::LoadU(d, a + v * lanes), factor, sums[v]);
      }
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, job.out + i + v * lanes);
  }
  return i;
}

template <bool kBroadcast, typename T>
HWY_INLINE void AllLanes(const LaneProduct<T>& job) {
  size_t i = SomeLanes<4, kBroadcast>(hn::ScalableTag<T>(), job, 0);
  i = SomeLanes<1, kBroadcast>(hn::ScalableTag<T>(), job, i);
  SomeLanes<1, kBroadcast>(hn::CappedTag<T, 1>(), job, i);
}

template <typename T>
void MultiplyLanes(const LaneProduct<T>& job) {
  job.b_is_broadcast ? AllLanes<true>(job) : AllLanes<false>(job);
}

void Hamming(const int8_t* const* a, const int8_t* const* b, size_t pairs, size_t bytes,
             float* out) {
  for (size_t p = 0; p < pairs; ++p) {
    int64_t bits = 0;
    size_t i = 0;
#pragma GCC unroll 4
    for (; i + 8 <= bytes; i += 8) {
      uint64_t x = 0;
      uint64_t y = 0;
      std::memcpy(&x, a[p] + i, 8);
      std::memcpy(&y, b[p] + i, 8);
      bits += __builtin_popcountll(x ^ y);
    }
    for (; i < bytes; ++i) bits += __builtin_popcount(static_cast<uint8_t>(a[p][i] ^ b[p][i]));
    out[p] = static_cast<float>(bits);
  }
}

template <typename T>
void AddKernels(KernelsOf<T>& kernels) {
  kernels.panel_width = kPanelWidth<T>;
  kernels.gemm = MultiplyMatrices<T>;
  kernels.dot = Dot<T>;
  kernels.lane_product = MultiplyLanes<T>;
}

}  // namespace

void AddProductKernels(Kernels* kernels) {
  AddKernels(kernels->floats);
  AddKernels(kernels->doubles);
  kernels->hamming = Hamming;
}

}  // namespace rankex::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankex {

HWY_EXPORT(AddProductKernels);

void ChooseProductKernels(Kernels& kernels) {
  RANKEX_FOR_TARGET(AddProductKernels, kernels.target)(&kernels);
}

}  // namespace rankex
#endif
