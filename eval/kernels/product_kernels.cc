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
// With 32 registers, twice the rows halve the loads of a panel.
constexpr size_t kTallTileRows = HWY_TARGET == HWY_AVX3 ? 2 * kTileRows : kTileRows;
// Half of a small second-level cache.
constexpr size_t kCachedBytes = 256 << 10;

template <typename T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <typename T>
constexpr size_t kPanelWidth = kLanes<T>* kPanelVectors;

// Hides where a value came from. Otherwise GCC takes apart addresses that were worked out ahead of
// a loop, and works them out again inside it.
template <typename T>
HWY_INLINE T Opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// Memory to fetch while a tile is computed, a little at each step so that no fetch has to wait.
struct Lookahead {
  uintptr_t address = 0;
  size_t step = 0;
};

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

// As many as fit from `row` to `end`, for one panel. Returns the next row.
template <typename T, size_t kRows>
HWY_INLINE size_t TallTiles(const Gemm<T>& job, size_t row, size_t end, size_t column,
                            Lookahead& ahead) {
  const size_t step = ahead.step * (kRows / kTileRows);
  for (; row + kRows <= end; row += kRows) {
    step > 0 ? Tile<T, kRows, 1, true>(job, row, column, {ahead.address, step})
             : Tile<T, kRows, 1>(job, row, column);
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
  Lookahead ahead;
  if (job.next_rows != nullptr && first < job.n) {
    const size_t panels = (job.n - first + kPanelWidth<T> - 1) / kPanelWidth<T>;
    ahead = {reinterpret_cast<uintptr_t>(job.next_rows),
             (kTileRows * job.next_cell_size + panels - 1) / panels};
  }
  // Otherwise the next panel is worth fetching, if b is too large to have stayed in the cache.
  const size_t depth = job.runs * job.run_length;
  const bool fetches_b =
      ahead.step == 0 && sixes_end > 0 && depth * job.n * sizeof(T) > kCachedBytes;
  if (fetches_b) ahead.step = (kPanelWidth<T> * sizeof(T) * kTileRows + sixes_end - 1) / sixes_end;
  for (size_t column = first; column < job.n; column += kPanelWidth<T>) {
    const size_t next_column = column + kPanelWidth<T>;
    if (fetches_b) ahead.address = reinterpret_cast<uintptr_t>(job.packed_b + next_column * depth);
    const size_t row = TallTiles<T, kTallTileRows>(job, 0, sixes_end, column, ahead);
    TallTiles<T, kTileRows>(job, row, sixes_end, column, ahead);
    for (size_t i = 0; i < fours; ++i) Tile<T, 4, 1>(job, sixes_end + 4 * i, column);
  }
  size_t row = sixes_end + 4 * fours;
  if (job.m - row >= 2) LastRows<T, 2, 2>(job, std::exchange(row, row + 2), first);
  if (row < job.m) LastRows<T, 1, 4>(job, row, first);
}

// After a ReLU about half of a is zero. One row at a time, eight vectors of sums take a load for
// each FMA, which the first-level cache can feed if it holds just this many rows of b.
constexpr size_t kSparseVectors = 8;
constexpr size_t kSparseDepth = 64;
// With more cells than this that are not zero, the dense tile is faster.
constexpr double kSparseDensity = 0.68;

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

template <typename T>
bool IsMostlyZeros(const Gemm<T>& job) {
  if (!job.b_is_finite || job.runs > 1 || job.run_length < kSparseDepth ||
      job.n < kSparseVectors * kLanes<T>)
    return false;
  size_t seen = 0;
  size_t count = 0;
  for (const T* row : {job.a_rows[0], job.a_rows[job.m / 2]}) {
    for (size_t k = 0; k + kSparseDepth <= job.run_length && k < 8 * kSparseDepth;
         k += kSparseDepth) {
      seen += kSparseDepth;
      count += __builtin_popcountll(NonZeros(row + k, kSparseDepth));
    }
  }
  return static_cast<double>(count) < kSparseDensity * static_cast<double>(seen);
}

// Adds the same terms in the same order as Tile, apart from those that are zero, so the sums have
// the same bits. Returns how many columns it has done.
template <typename T>
size_t MultiplySparse(const Gemm<T>& job) {
  const hn::ScalableTag<T> d;
  constexpr size_t kWidth = kSparseVectors * kLanes<T>;
  const size_t depth = job.run_length;
  const size_t columns = job.n / kWidth * kWidth;
  uint64_t masks[kMostGemmRows];
  for (size_t first = 0; first < depth; first += kSparseDepth) {
    for (size_t row = 0; row < job.m; ++row) {
      masks[row] = NonZeros(job.a_rows[row] + job.run_offsets[0] + first, depth - first);
    }
    for (size_t column = 0; column < columns; column += kWidth) {
      const T* panels[kSparseVectors / kPanelVectors];
#pragma GCC unroll 4
      for (size_t p = 0; p < kSparseVectors / kPanelVectors; ++p) {
        panels[p] = Opaque(job.packed_b + column * depth + (p * depth + first) * kPanelWidth<T>);
      }
      for (size_t row = 0; row < job.m; ++row) {
        const T* a = Opaque(job.a_rows[row] + job.run_offsets[0] + first);
        T* c = job.c_rows[row] + column;
        hn::Vec<decltype(d)> sums[kSparseVectors];
#pragma GCC unroll 8
        for (size_t v = 0; v < kSparseVectors; ++v)
          sums[v] = first == 0 ? hn::Zero(d) : hn::LoadU(d, c + v * kLanes<T>);
        for (uint64_t mask = masks[row]; mask != 0; mask &= mask - 1) {
          const size_t k = static_cast<unsigned>(__builtin_ctzll(mask));
          const auto factor = hn::Set(d, a[k]);
#pragma GCC unroll 8
          for (size_t v = 0; v < kSparseVectors; ++v) {
            const T* panel = panels[v / kPanelVectors] + k * kPanelWidth<T>;
            sums[v] =
                hn::MulAdd(factor, hn::LoadU(d, panel + v % kPanelVectors * kLanes<T>), sums[v]);
          }
        }
        if (first + kSparseDepth >= depth) {
          Finish<T, 1, kSparseVectors>(job, row, column, sums);
          continue;
        }
#pragma GCC unroll 8
        for (size_t v = 0; v < kSparseVectors; ++v) hn::StoreU(sums[v], d, c + v * kLanes<T>);
      }
    }
  }
  return columns;
}

template <typename T>
void MultiplyMatrices(const Gemm<T>& job) {
  MultiplyDense(job, IsMostlyZeros(job) ? MultiplySparse(job) : 0);
}

template <class D, typename Cell>
HWY_INLINE hn::Vec<D> LoadWidened(D d, const Cell* cells) {
  if constexpr (std::is_same_v<Cell, hn::TFromD<D>>) {
    return hn::LoadU(d, cells);
  } else if constexpr (std::is_same_v<Cell, BFloat16>) {
    const auto bits = hn::LoadU(hn::Rebind<uint16_t, D>(), &cells->bits);
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
  } else if constexpr (std::is_same_v<Cell, int8_t>) {
    const auto bytes = hn::LoadU(hn::Rebind<int8_t, D>(), cells);
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), bytes));
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Cell, D>(), cells));
  }
}

template <typename Cell, size_t kPairs, typename T>
HWY_INLINE void DotSome(const void* const* rows, const T* const* b, size_t apart, size_t k,
                        T* out) {
  const hn::ScalableTag<T> d;
  const auto a = [=](size_t pair) { return static_cast<const Cell*>(rows[pair * apart]); };
  hn::Vec<decltype(d)> sums[2 * kPairs];
#pragma GCC unroll 8
  for (size_t s = 0; s < 2 * kPairs; ++s) sums[s] = hn::Zero(d);
  size_t i = 0;
  for (; i + 2 * kLanes<T> <= k; i += 2 * kLanes<T>) {
#pragma GCC unroll 8
    for (size_t s = 0; s < 2 * kPairs; ++s) {
      const size_t at = i + s % 2 * kLanes<T>;
      sums[s] =
          hn::MulAdd(LoadWidened(d, a(s / 2) + at), hn::LoadU(d, b[s / 2 * apart] + at), sums[s]);
    }
  }
#pragma GCC unroll 4
  for (size_t p = 0; p < kPairs; ++p) {
    auto sum = hn::Add(sums[2 * p], sums[2 * p + 1]);
    size_t j = i;
    if (j + kLanes<T> <= k) {
      sum = hn::MulAdd(LoadWidened(d, a(p) + j), hn::LoadU(d, b[p * apart] + j), sum);
      j += kLanes<T>;
    }
    T total = hn::GetLane(hn::SumOfLanes(d, sum));
    for (; j < k; ++j) total += static_cast<T>(a(p)[j]) * b[p * apart][j];
    out[p * apart] = total;
  }
}

// Four pairs at a time, a quarter of the rows apart. Rows that share a page and are read side by
// side would look like no stream to the processor, which then fetches nothing ahead.
template <typename Cell, typename T>
void Dot(const void* const* a, const T* const* b, size_t pairs, size_t k, T* out) {
  const size_t quarter = pairs / 4;
  for (size_t p = 0; p < quarter; ++p) DotSome<Cell, 4>(a + p, b + p, quarter, k, out + p);
  for (size_t p = 4 * quarter; p < pairs; ++p) DotSome<Cell, 1>(a + p, b + p, 0, k, out + p);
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

// Counts the differing bits of as many of the bytes as fill vectors, where that is faster than
// counting by words, and returns how many bytes that was.
HWY_INLINE size_t CountByVectors([[maybe_unused]] const int8_t* a, [[maybe_unused]] const int8_t* b,
                                 [[maybe_unused]] size_t bytes, [[maybe_unused]] int64_t& bits) {
  size_t i = 0;
#if HWY_TARGET == HWY_AVX3
  const hn::CappedTag<int8_t, 32> d;
  const hn::RebindToUnsigned<decltype(d)> unsigned_bytes;
  const hn::Repartition<uint64_t, decltype(d)> words;
  auto counts = hn::Zero(words);
  for (; i + hn::Lanes(d) <= bytes; i += hn::Lanes(d)) {
    const auto x = hn::BitCast(unsigned_bytes, hn::Xor(hn::LoadU(d, a + i), hn::LoadU(d, b + i)));
    counts = hn::Add(counts, hn::SumsOf8(hn::PopulationCount(x)));
  }
  bits = hn::GetLane(hn::SumOfLanes(words, counts));
#endif
  return i;
}

void Hamming(const void* const* rows, const int8_t* const* b, size_t pairs, size_t bytes,
             float* out) {
  for (size_t p = 0; p < pairs; ++p) {
    const auto* a = static_cast<const int8_t*>(rows[p]);
    int64_t bits = 0;
    size_t i = CountByVectors(a, b[p], bytes, bits);
#pragma GCC unroll 4
    for (; i + 8 <= bytes; i += 8) {
      uint64_t x = 0;
      uint64_t y = 0;
      std::memcpy(&x, a + i, 8);
      std::memcpy(&y, b[p] + i, 8);
      bits += __builtin_popcountll(x ^ y);
    }
    for (; i < bytes; ++i) bits += __builtin_popcount(static_cast<uint8_t>(a[i] ^ b[p][i]));
    out[p] = static_cast<float>(bits);
  }
}

// 32 sums for eight bytes are 32 KB of the table, most of which stay in the first-level cache while
// the rows go past them. With fewer bytes, storing the sums costs more.
constexpr size_t kBitVectors = std::min<size_t>(4, 32 / kLanes<float>);
constexpr size_t kBitWidth = kBitVectors * kLanes<float>;

// An addition waits for the one before it, so this many rows keep eight vectors of sums going.
constexpr size_t kBitRows = 8 / kBitVectors;

template <size_t kBytes>
HWY_INLINE size_t AddBytes(const BitProduct& job, size_t column, size_t first) {
  const hn::ScalableTag<float> d;
  constexpr size_t kSums = kBitRows * kBitVectors;
  constexpr size_t kEntry = kBitWidth * sizeof(float);
  for (; first + kBytes <= job.bytes; first += kBytes) {
    const float* table = job.sums + (column * job.bytes + first * kBitWidth) * 32;
    const auto entry = [&](size_t offset) {
      return reinterpret_cast<const float*>(reinterpret_cast<const char*>(table) +
                                            Opaque(offset & 15 * kEntry));
    };
    for (size_t row = 0; row < job.m; row += kBitRows) {
      const uint8_t* a[kBitRows];
      float* c[kBitRows];
#pragma GCC unroll 4
      for (size_t r = 0; r < kBitRows; ++r) {
        // The last row stands in for those beyond it, and gets the same sums again.
        a[r] = Opaque(job.a_rows[std::min(row + r, job.m - 1)] + first);
        c[r] = job.c_rows[std::min(row + r, job.m - 1)] + column;
      }
      const auto place = [&](size_t s) {
        return c[s / kBitVectors] + s % kBitVectors * kLanes<float>;
      };
      hn::Vec<decltype(d)> sums[kSums];
#pragma GCC unroll 8
      for (size_t s = 0; s < kSums; ++s)
        sums[s] = first == 0 ? hn::Zero(d) : hn::LoadU(d, place(s));
#pragma GCC unroll 8
      for (size_t i = 0; i < kBytes; ++i) {
#pragma GCC unroll 4
        for (size_t r = 0; r < kBitRows; ++r) {
          const size_t byte = a[r][i];
          const float* low = entry(byte * kEntry) + 32 * i * kBitWidth;
          const float* high = entry(byte * kEntry / 16) + (32 * i + 16) * kBitWidth;
#pragma GCC unroll 4
          for (size_t v = 0; v < kBitVectors; ++v) {
            auto& sum = sums[r * kBitVectors + v];
            sum = hn::Add(sum, hn::LoadU(d, low + v * kLanes<float>));
            sum = hn::Add(sum, hn::LoadU(d, high + v * kLanes<float>));
          }
        }
      }
#pragma GCC unroll 8
      for (size_t s = 0; s < kSums; ++s) hn::StoreU(sums[s], d, place(s));
    }
  }
  return first;
}

void MultiplyBits(const BitProduct& job) {
  for (size_t column = 0; column < job.n; column += kBitWidth) {
    AddBytes<1>(job, column, AddBytes<4>(job, column, AddBytes<8>(job, column, 0)));
  }
}

template <typename T>
void AddKernels(KernelsOf<T>& kernels) {
  kernels.panel_width = kPanelWidth<T>;
  kernels.gemm = MultiplyMatrices<T>;
  kernels.lane_product = MultiplyLanes<T>;
}

}  // namespace

void AddProductKernels(Kernels* kernels) {
  AddKernels(kernels->floats);
  AddKernels(kernels->doubles);
  kernels->floats.dot = {nullptr, Dot<float, float>, Dot<BFloat16, float>, Dot<int8_t, float>};
  kernels->doubles.dot = {Dot<double, double>, Dot<float, double>};
  kernels->hamming = Hamming;
  kernels->bit_product_width = kBitWidth;
  kernels->bit_product = MultiplyBits;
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
