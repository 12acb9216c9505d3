// Kernels for attention and for quantized products.

#include <algorithm>
#include <cstring>
#include <limits>

#include "eval/kernels/kernels.h"
#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/kernels/transformer_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// For x <= 0 or NaN, as 2^n * P(f) with P fitted to a relative error of 1e-7. A weight below 2^-100
// is 0: its products would not be normal floats, which are slow.
template <class D, class V>
HWY_INLINE V ExpOfNegative(D d, V x) {
  constexpr float kP[] = {1.32647271e-3F, 9.67151265e-3F, 5.55073374e-2F,
                          0.240222421F,   0.693146978F,   1};
  // Adding this leaves n and the exponent's bias in the lowest bits.
  const V rounder = hn::Set(d, 0x1.8p23F + 127);
  const V binary = hn::Mul(x, hn::Set(d, 1.44269504F));
  const V rounded = hn::Add(binary, rounder);
  const V fraction = hn::Sub(binary, hn::Sub(rounded, rounder));
  V p = hn::Set(d, kP[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < 6; ++i) p = hn::MulAdd(p, fraction, hn::Set(d, kP[i]));
  const V power =
      hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), rounded)));
  return hn::IfThenZeroElse(hn::Lt(binary, hn::Set(d, -100)), hn::Mul(p, power));
}

Powers Exponentiate(float* HWY_RESTRICT scores, const float* HWY_RESTRICT bias, size_t count,
                    float scale) {
  const hn::CappedTag<float, kStripPadding> d;
  const size_t lanes = hn::Lanes(d);
  auto highest = hn::Set(d, -std::numeric_limits<float>::infinity());
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i += lanes) {
    const auto score =
        hn::MulAdd(hn::LoadU(d, scores + i), hn::Set(d, scale), hn::LoadU(d, bias + i));
    highest = hn::Max(highest, score);
    hn::StoreU(score, d, scores + i);
  }
  highest = hn::MaxOfLanes(d, highest);
  auto sum = hn::Zero(d);
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i += lanes) {
    const auto power = ExpOfNegative(d, hn::Sub(hn::LoadU(d, scores + i), highest));
    sum = hn::Add(sum, power);
    hn::StoreU(power, d, scores + i);
  }
  return {hn::GetLane(highest), hn::GetLane(hn::SumOfLanes(d, sum))};
}

void NarrowToBytes(const float* values, int8_t* out, size_t count) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> words;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, values + i);
    const auto fitting = hn::IfThenElseZero(hn::Lt(hn::Abs(value), hn::Set(d, 0x1p31F)), value);
    const auto lowest = hn::And(hn::ConvertTo(words, fitting), hn::Set(words, 0xFF));
    hn::StoreU(hn::DemoteTo(bytes, lowest), bytes, reinterpret_cast<uint8_t*>(out + i));
  }
  for (; i < count; ++i) out[i] = NarrowTo<int8_t>(values[i]);
}

// Plain loops of a fixed length, which the compiler vectorizes for the target.
template <typename Cell>
int32_t LoadBytes(const int8_t* HWY_RESTRICT row, size_t count, void* into) {
  constexpr int kOffset = sizeof(Cell) == 1 ? 128 : 0;
  constexpr size_t kGroup = 128;  // Whose sum fits an int16.
  Cell* HWY_RESTRICT out = static_cast<Cell*>(into);
  int32_t sum = 0;
  size_t i = 0;
  for (; i + kGroup <= count; i += kGroup) {
    int16_t part = 0;
    for (size_t j = 0; j < kGroup; ++j) part = static_cast<int16_t>(part + row[i + j]);
    for (size_t j = 0; j < kGroup; ++j) out[i + j] = static_cast<Cell>(row[i + j] + kOffset);
    sum += part;
  }
  for (; i < count; sum += row[i++]) out[i] = static_cast<Cell>(row[i] + kOffset);
  return sum;
}

template <typename T, class D>
HWY_INLINE size_t CentreSome(D d, const Centring row, size_t i, size_t count, T* out) {
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    auto sum = hn::PromoteTo(d, hn::LoadU(hn::Rebind<int32_t, D>(), row.sums + i));
    sum = hn::NegMulAdd(hn::Set(d, row.a_zero), hn::LoadU(d, row.b_sums + i), sum);
    sum = hn::NegMulAdd(hn::Set(d, row.a_sum), hn::LoadU(d, row.b_zeros + i), sum);
    if constexpr (std::is_same_v<T, double>) {
      hn::StoreU(sum, d, out + i);
    } else {
      hn::StoreU(hn::DemoteTo(hn::Rebind<float, D>(), sum), hn::Rebind<float, D>(), out + i);
    }
  }
  return i;
}

template <typename T>
void Centre(const Centring& row, size_t count, void* out) {
  const size_t done = CentreSome(hn::ScalableTag<double>(), row, 0, count, static_cast<T*>(out));
  CentreSome(hn::CappedTag<double, 1>(), row, done, count, static_cast<T*>(out));
}

// Products of int16 cannot overflow in pairs, as those of bytes do in AVX2's own instruction.
constexpr size_t kWords = hn::MaxLanes(hn::ScalableTag<int32_t>());
constexpr size_t kPanelWidth = 2 * kWords;

template <size_t kRows>
HWY_NOINLINE void WordTile(const int16_t* a, const int16_t* b, size_t depth, int32_t* c, size_t n) {
#if HWY_TARGET == HWY_SCALAR
  for (size_t i = 0; i < kRows * kPanelWidth; ++i) {
    const size_t r = i / kPanelWidth;
    const size_t j = i % kPanelWidth;
    int32_t& sum = c[r * n + j] = 0;
    for (size_t k = 0; k < depth; ++k)
      sum += a[r * depth + k] * b[(k / 2 * kPanelWidth + j) * 2 + k % 2];
  }
#else
  const hn::ScalableTag<int32_t> d;
  const hn::Repartition<int16_t, decltype(d)> halves;
  hn::Vec<decltype(d)> sums[2 * kRows];
  hn::Vec<decltype(d)> spare[2 * kRows];  // Used on NEON only.
#pragma GCC unroll 16
  for (size_t i = 0; i < 2 * kRows; ++i) sums[i] = spare[i] = hn::Zero(d);
#pragma GCC unroll 2
  for (size_t k = 0; k < depth; k += 2, b += 2 * kPanelWidth) {
#pragma GCC unroll 16
    for (size_t i = 0; i < 2 * kRows; ++i) {
      int32_t pair = 0;
      std::memcpy(&pair, a + i / 2 * depth + k, sizeof pair);
      sums[i] = hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, hn::Set(d, pair)),
                                              hn::LoadU(halves, b + i % 2 * kPanelWidth), sums[i],
                                              spare[i]);
    }
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < 2 * kRows; ++i)
    hn::StoreU(hn::RearrangeToOddPlusEven(sums[i], spare[i]), d, c + i / 2 * n + i % 2 * kWords);
#endif
}

// Each panel is widened once, and stays in the cache while the rows of a go past it.
void MultiplyWidened(const ByteGemm& job) {
  const hn::ScalableTag<int16_t> d;
  const hn::Rebind<int8_t, decltype(d)> bytes;
  const auto* a = static_cast<const int16_t*>(job.a);
  const size_t depth = job.depth;
  int16_t* const panel = job.panel;
  for (size_t column = 0; column < job.n; column += kPanelWidth) {
    const int8_t* b = job.packed_b + column * depth;
#pragma GCC unroll 4
    for (size_t i = 0; i < depth * kPanelWidth; i += hn::Lanes(d))
      hn::StoreU(hn::PromoteTo(d, hn::LoadU(bytes, b + i)), d, panel + i);
    size_t row = 0;
    for (; row + 6 <= job.m; row += 6)
      WordTile<6>(a + row * depth, panel, depth, job.c + row * job.n + column, job.n);
    for (; row < job.m; row += 2)
      WordTile<2>(a + row * depth, panel, depth, job.c + row * job.n + column, job.n);
  }
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

// Six rows by as many vectors as the registers hold.
constexpr size_t kVnniVectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;

// Written out, since Highway has no VNNI.
template <class V>
HWY_INLINE void AddFours(V& sum, V a, V b) {
#if HWY_TARGET == HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
}

HWY_NOINLINE void VnniTile(const uint8_t* a, const int32_t* b, size_t depth, int32_t* c, size_t n) {
  const hn::ScalableTag<int32_t> d;
  hn::Vec<decltype(d)> sums[6 * kVnniVectors];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(d);
  for (const uint8_t* const end = a + depth; a < end; a += 4, b += kVnniVectors * kWords) {
    hn::Vec<decltype(d)> weights[kVnniVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVnniVectors; ++v) weights[v] = hn::LoadU(d, b + v * kWords);
#pragma GCC unroll 6
    for (size_t r = 0; r < 6; ++r) {
      int32_t four = 0;
      std::memcpy(&four, a + r * depth, sizeof four);
      const auto factors = hn::Set(d, four);
#pragma GCC unroll 4
      for (size_t v = 0; v < kVnniVectors; ++v)
        AddFours(sums[r * kVnniVectors + v], factors, weights[v]);
    }
  }
#pragma GCC unroll 24
  for (size_t i = 0; i < 6 * kVnniVectors; ++i)
    hn::StoreU(sums[i], d, c + i / kVnniVectors * n + i % kVnniVectors * kWords);
}

void MultiplyWithVnni(const ByteGemm& job) {
  for (size_t column = 0; column < job.n; column += kVnniVectors * kWords) {
    for (size_t row = 0; row < job.m; row += 6) {
      VnniTile(static_cast<const uint8_t*>(job.a) + row * job.depth,
               reinterpret_cast<const int32_t*>(job.packed_b + column * job.depth), job.depth,
               job.c + row * job.n + column, job.n);
    }
  }
}

#endif

}  // namespace

void AddTransformerKernels(Kernels* kernels) {
  kernels->exponentiate = Exponentiate;
  kernels->narrow_to_bytes = NarrowToBytes;
  kernels->load_bytes = {LoadBytes<uint8_t>, LoadBytes<int16_t>};
  kernels->widening_bytes = {"int16", MultiplyWidened, 2, kPanelWidth, 2, 4};
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  kernels->vnni_bytes = {"VNNI", MultiplyWithVnni, 1, kVnniVectors * kWords, 6, 4};
#endif
  kernels->centre = {Centre<double>, Centre<float>};
}

}  // namespace rankex::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankex {

HWY_EXPORT(AddTransformerKernels);

void ChooseTransformerKernels(Kernels& kernels) {
  RANKEX_FOR_TARGET(AddTransformerKernels, kernels.target)(&kernels);
}

}  // namespace rankex
#endif
