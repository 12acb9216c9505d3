// Products of vectors and of bits. Each sum runs in an order that depends on its length alone.

#include <algorithm>
#include <cstring>

#include "eval/kernels/kernels.h"
#include "eval/kernels/opaque.h"
#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/kernels/product_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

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
template <bool kHasVectorPopcount>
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
    auto more = hn::BitCast(words, x);
    if constexpr (kHasVectorPopcount) {
      asm("vpopcntq %0, %0" : "+v"(more.raw));  // Which Highway's target does not include.
    } else {
      more = hn::SumsOf8(hn::PopulationCount(x));
    }
    counts = hn::Add(counts, more);
  }
  bits = hn::GetLane(hn::SumOfLanes(words, counts));
#endif
  return i;
}

template <bool kHasVectorPopcount>
void Hamming(const void* const* rows, const int8_t* const* b, size_t pairs, size_t bytes,
             float* out) {
  for (size_t p = 0; p < pairs; ++p) {
    const auto* a = static_cast<const int8_t*>(rows[p]);
    int64_t bits = 0;
    size_t i = CountByVectors<kHasVectorPopcount>(a, b[p], bytes, bits);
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

}  // namespace

void AddProductKernels(Kernels* kernels) {
  kernels->floats.lane_product = MultiplyLanes<float>;
  kernels->doubles.lane_product = MultiplyLanes<double>;
  kernels->floats.dot = {nullptr, Dot<float, float>, Dot<BFloat16, float>, Dot<int8_t, float>};
  kernels->doubles.dot = {Dot<double, double>, Dot<float, double>};
  kernels->hamming = Hamming<false>;
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vpopcntdq")) kernels->hamming = Hamming<true>;
#endif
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
