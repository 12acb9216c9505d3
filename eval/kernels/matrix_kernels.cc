// Products of matrices. Each sum runs in an order that depends on its length alone.

#include <algorithm>
#include <cstring>
#include <utility>

#include "eval/kernels/kernels.h"
#include "eval/kernels/opaque.h"
#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/kernels/matrix_kernels.cc"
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
// With 32 registers a tile has twice the sums, since some processors load only one vector of 512
// bits in the time of two FMAs. Two panels wide it takes 10 loads for 24 FMAs, and twice as
// tall 14.
constexpr size_t kTileScale = HWY_TARGET == HWY_AVX3 ? 2 : 1;
// Half of a small second-level cache.
constexpr size_t kCachedBytes = 256 << 10;

template <typename T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <typename T>
constexpr size_t kPanelWidth = kLanes<T>* kPanelVectors;

// Memory to fetch while a tile is computed, a little at each step so that no fetch has to wait.
struct Lookahead {
  uintptr_t address = 0;
  size_t step = 0;
};

// The next call's rows, spread over the steps of all tiles of one panel's width from column
// `first`.
template <typename T>
HWY_INLINE Lookahead NextRows(const Gemm<T>& job, size_t first) {
  if (job.next_rows == nullptr || first >= job.n) return {reinterpret_cast<uintptr_t>(&job), 0};
  const size_t panels = (job.n - first + kPanelWidth<T> - 1) / kPanelWidth<T>;
  return {reinterpret_cast<uintptr_t>(job.next_rows),
          (kTileRows * job.next_cell_size + panels - 1) / panels};
}

// Stores a tile that reaches past the last column of c, with its epilogue. Where the columns are no
// whole number of vectors, the last vector overlaps the one before it.
template <typename T, size_t kMostLanes = kLanes<T>>
HWY_NOINLINE void FinishEdge(const Gemm<T>& job, size_t row, size_t rows, size_t column,
                             size_t width, const T* sums) {
  const hn::CappedTag<T, kMostLanes> d;
  const size_t count = job.n - column;
  if constexpr (kMostLanes > 1) {
    constexpr size_t kFewer = kMostLanes > 4 ? 4 : 1;
    if (count < kMostLanes) return FinishEdge<T, kFewer>(job, row, rows, column, width, sums);
  }
  for (size_t r = row; r < row + rows; ++r, sums += width) {
    for (size_t next = 0; next < count; next += kMostLanes) {
      const size_t i = std::min(next, count - kMostLanes);
      auto sum = hn::Add(hn::LoadU(d, sums + i), hn::Zero(d));
      if (job.bias_rows != nullptr) sum = hn::Add(sum, hn::LoadU(d, job.bias_rows[r] + column + i));
      if (job.relu) sum = hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(d)), sum);
      hn::StoreU(sum, d, job.c_rows[r] + column + i);
    }
  }
}

// Stores a tile with its epilogue. Adding 0 turns -0 into 0, which is the only trace that skipped
// zeros could leave.
template <typename T, size_t kRows, size_t kVectors, class V>
HWY_INLINE void Finish(const Gemm<T>& job, size_t row, size_t column, V* sums) {
  const hn::ScalableTag<T> d;
  constexpr size_t kSums = kRows * kVectors;
  if (HWY_UNLIKELY(job.n < column + kLanes<T> * kVectors)) {
    HWY_ALIGN T tile[kSums * kLanes<T>];
#pragma GCC unroll 24
    for (size_t i = 0; i < kSums; ++i) hn::Store(sums[i], d, tile + i * kLanes<T>);
    return FinishEdge(job, row, kRows, column, kVectors * kLanes<T>, tile);
  }
#pragma GCC unroll 24
  for (size_t i = 0; i < kSums; ++i) sums[i] = hn::Add(sums[i], hn::Zero(d));
  if (job.bias_rows != nullptr) {
#pragma GCC unroll 24
    for (size_t i = 0; i < kSums; ++i) {
      const T* bias = job.bias_rows[row + i / kVectors] + column;
      sums[i] = hn::Add(sums[i], hn::LoadU(d, bias + i % kVectors * kLanes<T>));
    }
  }
  if (job.relu) {
#pragma GCC unroll 24
    for (size_t i = 0; i < kSums; ++i)
      sums[i] = hn::IfThenZeroElse(hn::Lt(sums[i], hn::Zero(d)), sums[i]);
  }
  T* const* c = job.c_rows + row;
#pragma GCC unroll 24
  for (size_t i = 0; i < kSums; ++i)
    hn::StoreU(sums[i], d, c[i / kVectors] + column + i % kVectors * kLanes<T>);
}

template <typename T, size_t kRows, size_t kPanels, bool kFetches = false>
HWY_NOINLINE void Tile(const Gemm<T>& job, size_t row, size_t column, Lookahead ahead = {}) {
  const hn::ScalableTag<T> d;
  constexpr size_t kVectors = kPanels * kPanelVectors;
  constexpr size_t kSums = kRows * kVectors;
  const size_t length = job.run_length;
  const size_t depth = job.runs * length;
  const T* b = job.packed_b + column * depth;
  hn::Vec<decltype(d)> sums[kSums];
#pragma GCC unroll 24
  for (size_t i = 0; i < kSums; ++i) sums[i] = hn::Zero(d);

  for (size_t run = 0; run < job.runs; ++run) {
    const T* a[kRows];
#pragma GCC unroll 12
    for (size_t r = 0; r < kRows; ++r) a[r] = job.a_rows[row + r] + job.run_offsets[run];
#pragma GCC unroll 2
    for (size_t k = 0; k < length; ++k, b += kPanelWidth<T>) {
      if (kFetches)
        __builtin_prefetch(reinterpret_cast<const void*>(ahead.address += ahead.step), 0, 2);
#pragma GCC unroll 12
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

  Finish<T, kRows, kVectors>(job, row, column, sums);
}

// A few rows have too few sums to hide the FMA's latency, so they take several panels at once.
template <typename T, size_t kRows, size_t kPanels>
HWY_INLINE void LastRows(const Gemm<T>& job, size_t row, size_t column) {
  for (; column + (kPanels - 1) * kPanelWidth<T> < job.n; column += kPanels * kPanelWidth<T>) {
    Tile<T, kRows, kPanels>(job, row, column);
  }
  for (; column < job.n; column += kPanelWidth<T>) Tile<T, kRows, 1>(job, row, column);
}

// As many as fit from `row` to `end`, one below the other. Returns the next row.
template <typename T, size_t kRows, size_t kPanels>
HWY_INLINE size_t Tiles(const Gemm<T>& job, size_t row, size_t end, size_t column,
                        Lookahead& ahead) {
  const size_t step = ahead.step * (kRows / kTileRows) * kPanels;
  for (; row + kRows <= end; row += kRows) {
    step > 0 ? Tile<T, kRows, kPanels, true>(job, row, column, {ahead.address, step})
             : Tile<T, kRows, kPanels>(job, row, column);
    ahead.address += step * job.runs * job.run_length;
  }
  return row;
}

// From column `first` on. A panel stays in the first-level cache while the rows of a go past it.
template <typename T>
void MultiplyDense(const Gemm<T>& job, size_t first) {
  const size_t left = job.m % kTileRows;
  const size_t fours = left >= 4 ? 1 : left == 2 && job.m > kTileRows ? 2 : 0;
  const size_t sixes_end = job.m - left - (fours == 2 ? kTileRows : 0);
  Lookahead ahead = NextRows(job, first);
  // Otherwise the next panel is worth fetching, if b is too large to have stayed in the cache.
  const size_t depth = job.runs * job.run_length;
  const bool fetches_b =
      ahead.step == 0 && sixes_end > 0 && depth * job.n * sizeof(T) > kCachedBytes;
  if (fetches_b) ahead.step = (kPanelWidth<T> * sizeof(T) * kTileRows + sixes_end - 1) / sixes_end;
  // Two panels must stay in the second-level cache while the rows go past them.
  const bool two_fit = depth * kPanelWidth<T> * sizeof(T) <= kCachedBytes;
  for (size_t column = first, next = 0; column < job.n; column = next) {
    const bool is_wide = kTileScale == 1 || (two_fit && column + kPanelWidth<T> < job.n);
    next = column + (is_wide ? kTileScale : 1) * kPanelWidth<T>;
    if (fetches_b) ahead.address = reinterpret_cast<uintptr_t>(job.packed_b + next * depth);
    if (is_wide) {
      Tiles<T, kTileRows, kTileScale>(job, 0, sixes_end, column, ahead);
      for (size_t i = 0; i < fours; ++i) Tile<T, 4, kTileScale>(job, sixes_end + 4 * i, column);
      continue;
    }
    const size_t row = Tiles<T, kTileScale * kTileRows, 1>(job, 0, sixes_end, column, ahead);
    Tiles<T, kTileRows, 1>(job, row, sixes_end, column, ahead);
    for (size_t i = 0; i < fours; ++i) Tile<T, 4, 1>(job, sixes_end + 4 * i, column);
  }
  size_t row = sixes_end + 4 * fours;
  if (job.m - row >= 2) LastRows<T, 2, 2>(job, std::exchange(row, row + 2), first);
  if (row < job.m) LastRows<T, 1, 4>(job, row, first);
}

#if HWY_TARGET == HWY_AVX3

// One broadcast brings two cells of a row, so a single panel has the loads of two. The even lanes
// sum the even cells, and the odd lanes the odd ones.
template <size_t kRows>
HWY_NOINLINE void PairedTile(const Gemm<float>& job, size_t row, size_t column, Lookahead ahead) {
  const hn::ScalableTag<float> d;
  constexpr size_t kVectors = 2 * kPanelVectors;
  const size_t depth = job.run_length;
  const float* b = job.packed_b + column * depth;
  hn::Vec<decltype(d)> sums[kRows * kVectors];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(d);
  const float* a[kRows];
#pragma GCC unroll 6
  for (size_t r = 0; r < kRows; ++r) a[r] = job.a_rows[row + r] + job.run_offsets[0];
#pragma GCC unroll 2
  for (size_t k = 0; k < depth; k += 2, b += 2 * kPanelWidth<float>) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead.address += ahead.step), 0, 2);
#pragma GCC unroll 6
    for (size_t r = 0; r < kRows; ++r) {
      double pair = 0;
      std::memcpy(&pair, a[r] + k, sizeof pair);
      const auto factors = hn::BitCast(d, hn::Set(hn::ScalableTag<double>(), pair));
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        auto& sum = sums[r * kVectors + v];
        sum = hn::MulAdd(factors, hn::LoadU(d, b + v * kLanes<float>), sum);
      }
    }
  }
#pragma GCC unroll 12
  for (size_t i = 0; i < kRows * kPanelVectors; ++i) {
    sums[i] = hn::Add(hn::ConcatEven(d, sums[2 * i + 1], sums[2 * i]),
                      hn::ConcatOdd(d, sums[2 * i + 1], sums[2 * i]));
  }
  Finish<float, kRows, kPanelVectors>(job, row, column, sums);
}

void MultiplyPaired(const Gemm<float>& job) {
  Lookahead ahead = NextRows(job, 0);
  ahead.step *= 2;
  for (size_t column = 0; column < job.n; column += kPanelWidth<float>) {
    size_t row = 0;
    for (; row + kTileRows <= job.m; row += kTileRows) {
      PairedTile<kTileRows>(job, row, column, ahead);
      ahead.address += ahead.step * job.run_length / 2;
    }
    for (; row + 2 <= job.m; row += 2) PairedTile<2>(job, row, column, ahead);
    if (row < job.m) PairedTile<1>(job, row, column, ahead);
  }
}

#endif

// After a ReLU about half of a is zero. A row's eight vectors of sums take a load for each FMA,
// which the first-level cache can feed if it holds just this many rows of b.
constexpr size_t kSparseVectors = 8;
constexpr size_t kSparseDepth = 64;

// Where loads are the limit, so many rows share them, and skip only what is zero in all.
constexpr size_t kSharingRows = HWY_TARGET == HWY_AVX3 ? 2 : 1;

bool AreLoadsTheLimit() {
#if HWY_TARGET == HWY_AVX3
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

// A bit for each of up to 64 cells that is not zero.
template <typename T>
HWY_INLINE uint64_t NonZeros(const T* cells, size_t count) {
  const hn::ScalableTag<T> d;
  uint64_t zeros = 0;
  if (count < kSparseDepth) {
    for (size_t i = 0; i < kSparseDepth; ++i) zeros |= uint64_t{i >= count || cells[i] == 0} << i;
    return ~zeros;
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kSparseDepth; i += kLanes<T>) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, cells + i), hn::Zero(d)), bytes);
    zeros |= uint64_t(kLanes<T> > 8 ? bytes[0] | bytes[1] << 8 : bytes[0]) << i;
  }
  return ~zeros;
}

// Where any of these rows is not zero, among up to 64 cells from `first` on.
template <size_t kRows, typename T>
HWY_INLINE uint64_t AnyNonZeros(const Gemm<T>& job, size_t row, size_t first) {
  uint64_t mask = 0;
  for (size_t r = row; r < row + kRows; ++r)
    mask |= NonZeros(job.a_rows[r] + job.run_offsets[0] + first, job.run_length - first);
  return mask;
}

template <size_t kRows, typename T>
bool IsWorthSkipping(const Gemm<T>& job) {
  // With more than this share of the steps left, the dense tile is faster.
  constexpr double kDensity = kRows == 1 ? 0.68 : 0.8;
  if (!job.b_is_finite || job.runs > 1 || job.run_length < kSparseDepth ||
      job.n < kSparseVectors * kLanes<T>)
    return false;
  size_t seen = 0;
  size_t count = 0;
  for (const size_t row : {size_t{0}, job.m - kRows}) {
    for (size_t k = 0; k + kSparseDepth <= job.run_length && k < 8 * kSparseDepth;
         k += kSparseDepth) {
      seen += kSparseDepth;
      count += __builtin_popcountll(AnyNonZeros<kRows>(job, row, k));
    }
  }
  return static_cast<double>(count) < kDensity * static_cast<double>(seen);
}

// Adds the terms of `mask`, from cell `first` of the rows on, to the sums that wait in c.
template <size_t kRows, typename T>
HWY_INLINE void SparseTile(const Gemm<T>& job, size_t row, size_t column, size_t first,
                           const T* const* panels, uint64_t mask) {
  const hn::ScalableTag<T> d;
  constexpr size_t kSums = kRows * kSparseVectors;
  const T* a[kRows];
  T* c[kRows];
#pragma GCC unroll 4
  for (size_t r = 0; r < kRows; ++r) {
    a[r] = Opaque(job.a_rows[row + r] + job.run_offsets[0] + first);
    c[r] = job.c_rows[row + r] + column;
  }
  const auto place = [&](size_t s) {
    return c[s / kSparseVectors] + s % kSparseVectors * kLanes<T>;
  };
  hn::Vec<decltype(d)> sums[kSums];
#pragma GCC unroll 24
  for (size_t s = 0; s < kSums; ++s) sums[s] = first == 0 ? hn::Zero(d) : hn::LoadU(d, place(s));
  for (; mask != 0; mask &= mask - 1) {
    const size_t k = static_cast<unsigned>(__builtin_ctzll(mask));
#pragma GCC unroll 8
    for (size_t v = 0; v < kSparseVectors; ++v) {
      const T* panel = panels[v / kPanelVectors] + k * kPanelWidth<T>;
      auto weights = hn::LoadU(d, panel + v % kPanelVectors * kLanes<T>);
#if HWY_TARGET == HWY_AVX3
      if (kRows > 1) asm("" : "+v"(weights.raw));  // Or GCC loads them again for each row.
#endif
#pragma GCC unroll 4
      for (size_t r = 0; r < kRows; ++r) {
        auto& sum = sums[r * kSparseVectors + v];
        sum = hn::MulAdd(hn::Set(d, a[r][k]), weights, sum);
      }
    }
  }
  if (first + kSparseDepth >= job.run_length)
    return Finish<T, kRows, kSparseVectors>(job, row, column, sums);
#pragma GCC unroll 24
  for (size_t s = 0; s < kSums; ++s) hn::StoreU(sums[s], d, place(s));
}

// Adds the same terms in the same order as Tile, apart from some that are zero, so the sums have
// the same bits. Returns how many columns it has done.
template <size_t kRows, typename T>
size_t MultiplySparse(const Gemm<T>& job) {
  if (!IsWorthSkipping<kRows>(job)) return 0;
  constexpr size_t kWidth = kSparseVectors * kLanes<T>;
  const size_t depth = job.run_length;
  const size_t columns = job.n / kWidth * kWidth;
  const size_t shared_end = job.m / kRows * kRows;
  uint64_t masks[kMostGemmRows];
  for (size_t first = 0; first < depth; first += kSparseDepth) {
    for (size_t row = 0; row < shared_end; row += kRows)
      masks[row] = AnyNonZeros<kRows>(job, row, first);
    for (size_t row = shared_end; row < job.m; ++row) masks[row] = AnyNonZeros<1>(job, row, first);
    for (size_t column = 0; column < columns; column += kWidth) {
      const T* panels[kSparseVectors / kPanelVectors];
#pragma GCC unroll 4
      for (size_t p = 0; p < kSparseVectors / kPanelVectors; ++p) {
        panels[p] = Opaque(job.packed_b + column * depth + (p * depth + first) * kPanelWidth<T>);
      }
      for (size_t row = 0; row < shared_end; row += kRows)
        SparseTile<kRows>(job, row, column, first, panels, masks[row]);
      for (size_t row = shared_end; row < job.m; ++row)
        SparseTile<1>(job, row, column, first, panels, masks[row]);
    }
  }
  return columns;
}

template <typename T>
void MultiplyMatrices(const Gemm<T>& job) {
  const bool shares = job.m >= kSharingRows && AreLoadsTheLimit();
  MultiplyDense(job, shares ? MultiplySparse<kSharingRows>(job) : MultiplySparse<1>(job));
}

}  // namespace

void AddMatrixKernels(Kernels* kernels) {
  kernels->floats.panel_width = kPanelWidth<float>;
  kernels->doubles.panel_width = kPanelWidth<double>;
  kernels->floats.gemm = MultiplyMatrices<float>;
  kernels->doubles.gemm = MultiplyMatrices<double>;
#if HWY_TARGET == HWY_AVX3
  kernels->floats.paired_gemm = MultiplyPaired;
#endif
}

}  // namespace rankex::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankex {

HWY_EXPORT(AddMatrixKernels);

void ChooseMatrixKernels(Kernels& kernels) {
  RANKEX_FOR_TARGET(AddMatrixKernels, kernels.target)(&kernels);
}

}  // namespace rankex
#endif
