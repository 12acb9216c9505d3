#include "eval/kernels/rough_kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "eval/kernels/extensions.h"
#include "eval/kernels/kernels.h"
#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/kernels/rough_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

void AddRoughKernels(RoughKernels* /*kernels*/) {}

#else

namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kWords;
constexpr hn::ScalableTag<int16_t> kHalves;
constexpr hn::Rebind<int8_t, hn::ScalableTag<int16_t>> kBytes;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Words = hn::Vec<hn::ScalableTag<int32_t>>;
using Halves = hn::Vec<hn::ScalableTag<int16_t>>;

// No reach is less, so that the products of two are normal floats, and a small share of that covers
// whatever underflows.
constexpr float kLeastReach = 0x1p-40F;

size_t Padded(size_t depth) {
  return (depth + kRoughDepthUnit - 1) / kRoughDepthUnit * kRoughDepthUnit;
}

// Calls `visit` with each two vectors of a row and its padding, and their place.
template <typename Visit>
HWY_INLINE void ForEachTwo(const float* row, size_t depth, Visit visit) {
  const size_t whole = depth / kRoughDepthUnit * kRoughDepthUnit;
  for (size_t k = 0; k < whole; k += 2 * kLanes)
    visit(hn::LoadU(kFloats, row + k), hn::LoadU(kFloats, row + k + kLanes), k);
  if (whole == depth) return;
  HWY_ALIGN float rest[kRoughDepthUnit] = {};
  std::copy(row + whole, row + depth, rest);
  for (size_t k = 0; k < kRoughDepthUnit; k += 2 * kLanes)
    visit(hn::Load(kFloats, rest + k), hn::Load(kFloats, rest + k + kLanes), whole + k);
}

struct Squares {
  HWY_INLINE void Add(Floats first, Floats second) {
    even = hn::MulAdd(first, first, even);
    odd = hn::MulAdd(second, second, odd);
  }
  HWY_INLINE float Sum() const { return hn::GetLane(hn::SumOfLanes(kFloats, hn::Add(even, odd))); }

  Floats even;
  Floats odd;
};

// No less than the norms of rows with these sums of squares, whatever the sums have lost. NaN
// stays.
HWY_INLINE Floats Norms(const float* sums, size_t depth) {
  return hn::Mul(hn::Sqrt(hn::Load(kFloats, sums)),
                 hn::Set(kFloats, 1 + static_cast<float>(depth + 8) * 0x1p-23F));
}

// The larger, or `a` if that is NaN.
HWY_INLINE Floats AtLeast(Floats a, Floats b) { return hn::IfThenElse(hn::Lt(a, b), b, a); }

// Gives the sum of a row's squares, and for bytes also its largest cell.
template <RoughCell kCell>
HWY_INLINE float Measure(const float* row, size_t depth, float& largest_cell) {
  Squares squares = {hn::Zero(kFloats), hn::Zero(kFloats)};
  Floats largest = hn::Set(kFloats, kLeastReach);
  ForEachTwo(row, depth, [&](Floats first, Floats second, size_t /*k*/) HWY_ATTR {
    squares.Add(first, second);
    if (kCell == RoughCell::kInt8)
      largest = hn::Max(largest, hn::Max(hn::Abs(first), hn::Abs(second)));
  });
  if (kCell == RoughCell::kInt8) largest_cell = hn::GetLane(hn::MaxOfLanes(kFloats, largest));
  return squares.Sum();
}

// The nearest cells, in the low halves of the words, and the errors.
template <RoughCell kCell>
HWY_INLINE Words Nearest(Floats values, Floats scale, Floats inverse, Floats& errors) {
  if constexpr (kCell == RoughCell::kBFloat16) {
    const Words cells =
        hn::ShiftRight<16>(hn::Add(hn::BitCast(kWords, values), hn::Set(kWords, 0x8000)));
    errors = hn::Sub(values, hn::BitCast(kFloats, hn::ShiftLeft<16>(cells)));
    return cells;
  } else {
    // Adding this leaves the nearest whole number in the lowest bits.
    const Floats rounder = hn::Set(kFloats, 0x1.8p23F);
    const Floats rounded = hn::MulAdd(values, inverse, rounder);
    errors = hn::NegMulAdd(hn::Sub(rounded, rounder), scale, values);
    return hn::BitCast(kWords, rounded);
  }
}

// Gives the sum of the errors' squares, except for int16, whose worst case is small enough.
template <RoughCell kCell, bool kKeepsErrors>
HWY_INLINE float RoundRow(const Rounding& job, size_t r, Floats scale, Floats inverse) {
  const size_t start = r * Padded(job.depth);
  void* const out = job.cells;
  const auto* next = static_cast<const int16_t*>(job.next != nullptr ? job.next : out) + start;
  Squares lost = {hn::Zero(kFloats), hn::Zero(kFloats)};
  ForEachTwo(job.rows[r], job.depth, [&](Floats first, Floats second, size_t k) HWY_ATTR {
    __builtin_prefetch(next + k, 0, 2);
    const Words low = Nearest<kCell>(first, scale, inverse, first);
    const Words high = hn::ShiftLeft<16>(Nearest<kCell>(second, scale, inverse, second));
    const Halves cells = hn::OddEven(hn::BitCast(kHalves, high), hn::BitCast(kHalves, low));
    if constexpr (kCell == RoughCell::kInt8) {
      hn::StoreU(hn::DemoteTo(kBytes, cells), kBytes, static_cast<int8_t*>(out) + start + k);
    } else {
      hn::StoreU(cells, kHalves, static_cast<int16_t*>(out) + start + k);
    }
    lost.Add(first, second);
    if constexpr (kKeepsErrors) {
      hn::StoreU(first, kFloats, job.errors + start + k);
      hn::StoreU(second, kFloats, job.errors + start + k + kLanes);
    }
  });
  return kCell == RoughCell::kInt16 ? 0 : lost.Sum();
}

// As many rows at a time as a vector has lanes, so that they share a square root and a division.
template <RoughCell kCell, bool kKeepsErrors>
HWY_NOINLINE void RoundRows(const Rounding& given) {
  const Rounding job = given;
  const Floats share = hn::Set(kFloats, static_cast<float>(RoundingShare(kCell, job.depth)));
  const Floats one = hn::Set(kFloats, 1);
  HWY_ALIGN float sums[kLanes] = {};
  HWY_ALIGN float scales[kLanes] = {};
  HWY_ALIGN float inverses[kLanes];
  for (size_t first = 0; first < job.m; first += kLanes) {
    const size_t count = std::min(job.m - first, kLanes);
    for (size_t i = 0; i < count; ++i)
      sums[i] = Measure<kCell>(job.rows[first + i], job.depth, scales[i]);
    const Floats reach = AtLeast(Norms(sums, job.depth), hn::Set(kFloats, kLeastReach));
    // The scale makes the most of the cells.
    Floats scale = one;
    if (kCell == RoughCell::kInt16) scale = hn::Mul(reach, hn::Set(kFloats, 1 / kInt16Norm));
    if (kCell == RoughCell::kInt8)
      scale = hn::Div(hn::Load(kFloats, scales), hn::Set(kFloats, 127));
    hn::Store(scale, kFloats, scales);
    hn::Store(hn::Div(one, scale), kFloats, inverses);
    for (size_t i = 0; i < count; ++i) {
      sums[i] = RoundRow<kCell, kKeepsErrors>(job, first + i, hn::Set(kFloats, scales[i]),
                                              hn::Set(kFloats, inverses[i]));
    }
    hn::SafeCopyN(count, kFloats, scales, job.scales + first);
    hn::Store(AtLeast(reach, hn::Div(Norms(sums, job.depth), share)), kFloats, sums);
    hn::SafeCopyN(count, kFloats, sums, job.reaches + first);
  }
}

template <RoughCell kCell>
void RoundTo(const Rounding& job) {
  job.errors != nullptr ? RoundRows<kCell, true>(job) : RoundRows<kCell, false>(job);
}

void Round(RoughCell cell, const Rounding& job) {
  if (cell == RoughCell::kInt16) return RoundTo<RoughCell::kInt16>(job);
  cell == RoughCell::kInt8 ? RoundTo<RoughCell::kInt8>(job) : RoundTo<RoughCell::kBFloat16>(job);
}

// Memory gives one stream far more than it gives several, so the rows are taken one at a time.
void MultiplyByteRows(const ByteDots& given) {
  constexpr size_t kBytesAhead = 2048;
  const auto [rows, scales, m, depth, b, b_scale, out] = given;
  for (size_t r = 0; r < m; ++r) {
    const int8_t* a = rows + r * depth;
    Words sum = hn::Zero(kWords);
    Words spare = sum;  // Used on NEON only.
#pragma GCC unroll 2
    for (size_t first = 0; first < depth; first += kRoughDepthUnit) {
      __builtin_prefetch(a + first + kBytesAhead);
#pragma GCC unroll 4
      for (size_t k = first; k < first + kRoughDepthUnit; k += 2 * kLanes) {
        sum =
            hn::ReorderWidenMulAccumulate(kWords, hn::PromoteTo(kHalves, hn::LoadU(kBytes, a + k)),
                                          hn::LoadU(kHalves, b + k), sum, spare);
      }
    }
    sum = hn::SumOfLanes(kWords, hn::RearrangeToOddPlusEven(sum, spare));
    out[r] = static_cast<float>(hn::GetLane(sum)) * (scales[r] * b_scale);
  }
}

#if HWY_ARCH_X86_64

constexpr size_t kPanelWidth = 2 * kLanes;

// Fetches an equal part of the job's next memory at each of so many steps.
class Fetcher {
 public:
  Fetcher(const RoughGemm& job, size_t steps)
      : address_(reinterpret_cast<uintptr_t>(job.next != nullptr ? job.next : job.a)),
        step_(std::min<size_t>(64, (job.next_bytes + steps - 1) / std::max<size_t>(steps, 1))) {}

  HWY_INLINE void Step() {
    __builtin_prefetch(reinterpret_cast<const void*>(address_), 0, 2);
    address_ += step_;
  }

 private:
  uintptr_t address_;
  size_t step_;
};

// Written out, since Highway has no VNNI, and GCC would copy each sum at every step.
template <bool kVnni>
HWY_INLINE void AddPairs(Words& sum, Words a, Words b) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kVnni) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return;
  }
#elif HWY_TARGET == HWY_AVX2
  if constexpr (kVnni) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
    return;
  }
#endif
  Words unused = sum;
  sum = hn::ReorderWidenMulAccumulate(kWords, hn::BitCast(kHalves, a), hn::BitCast(kHalves, b), sum,
                                      unused);
  asm("" : "+v"(sum.raw));
}

// VNNI's latency takes 12 sums to hide. Without it a sum waits one cycle, and 8 leave registers for
// the products.
template <bool kVnni>
constexpr size_t kTileRows = kVnni ? 6 : 4;

// With 32 registers, one broadcast brings two pairs of a row, for twice the sums.
constexpr size_t kPairsAbreast = HWY_TARGET == HWY_AVX3 ? 2 : 1;

HWY_INLINE Words Broadcast(const int32_t* pairs) {
  std::conditional_t<kPairsAbreast == 2, int64_t, int32_t> bits = 0;
  std::memcpy(&bits, pairs, sizeof bits);
  return hn::BitCast(kWords, hn::Set(hn::ScalableTag<decltype(bits)>(), bits));
}

// Of vector `i` of a tile's columns.
HWY_INLINE Words Total(const Words* sums, size_t i) {
  if (kPairsAbreast == 1) return sums[i];
  return hn::Add(hn::ConcatEven(kWords, sums[2 * i + 1], sums[2 * i]),
                 hn::ConcatOdd(kWords, sums[2 * i + 1], sums[2 * i]));
}

template <bool kVnni>
HWY_INLINE void MultiplyTile(const RoughGemm& job, size_t row, size_t column, Fetcher& fetcher) {
  constexpr size_t kVectors = 2 * kPairsAbreast;
  const size_t pairs = job.depth / 2;
  const auto* a = reinterpret_cast<const int32_t*>(job.a) + row * pairs;
  const auto* b = reinterpret_cast<const int32_t*>(job.packed_b) + column * pairs;
  Words sums[kTileRows<kVnni> * kVectors];
#pragma GCC unroll 24
  for (Words& sum : sums) sum = hn::Zero(kWords);
  for (const int32_t* const end = a + pairs; a < end; a += 4, b += 4 * kPanelWidth) {
#pragma GCC unroll 4
    for (size_t k = 0; k < 4; k += kPairsAbreast) {
      if (k % 2 == 0) fetcher.Step();
      Words weights[kVectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v)
        weights[v] = hn::LoadU(kWords, b + k * kPanelWidth + v * kLanes);
#pragma GCC unroll 6
      for (size_t r = 0; r < kTileRows<kVnni>; ++r) {
        const Words factors = Broadcast(a + r * pairs + k);
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v)
          AddPairs<kVnni>(sums[r * kVectors + v], factors, weights[v]);
      }
    }
  }
#pragma GCC unroll 12
  for (size_t i = 0; i < 2 * kTileRows<kVnni>; ++i) {
    const size_t r = row + i / 2;
    const size_t j = column + i % 2 * kLanes;
    if (r >= job.m) break;
    const Floats scale =
        hn::Mul(hn::Set(kFloats, job.a_scales[r]), hn::LoadU(kFloats, job.b_scales + j));
    hn::StoreU(hn::Mul(hn::ConvertTo(kFloats, Total(sums, i)), scale), kFloats, job.c_rows[r] + j);
  }
}

// A panel stays in the first-level cache while the rows of a go past it.
template <bool kVnni>
void MultiplyPairs(const RoughGemm& given) {
  const RoughGemm job = given;
  const size_t tiles = (job.m + kTileRows<kVnni> - 1) / kTileRows<kVnni> * (job.n / kPanelWidth);
  Fetcher fetcher(job, tiles * job.depth / 4);
  for (size_t column = 0; column < job.n; column += kPanelWidth) {
    for (size_t row = 0; row < job.m; row += kTileRows<kVnni>)
      MultiplyTile<kVnni>(job, row, column, fetcher);
  }
}

#if HWY_TARGET == HWY_AVX3

// 32 rows by 32 columns of bfloat16, whose scales are all 1.
HWY_INLINE void MultiplyTiles(const RoughGemm& job, size_t row, size_t column, Fetcher& fetcher,
                              float* sums) {
  constexpr size_t kPanelRow = kPanelWidth * sizeof(float);
  const size_t a_row = job.depth * sizeof(int16_t);
  const int16_t* a = job.a + row * job.depth;
  const int16_t* b = job.packed_b + column * job.depth;
  asm volatile("tilezero %%tmm0; tilezero %%tmm1; tilezero %%tmm2; tilezero %%tmm3" : :);
  for (size_t k = 0; k < job.depth; k += 32, b += 32 * kPanelWidth) {
    asm volatile(
        "tileloadd (%0,%2), %%tmm4; tileloadd (%3,%4), %%tmm6; tdpbf16ps %%tmm6, %%tmm4, %%tmm0;"
        "tileloadd 64(%3,%4), %%tmm7; tdpbf16ps %%tmm7, %%tmm4, %%tmm1;"
        "tileloadd (%1,%2), %%tmm5; tdpbf16ps %%tmm6, %%tmm5, %%tmm2;"
        "tdpbf16ps %%tmm7, %%tmm5, %%tmm3"
        :
        : "r"(a + k), "r"(a + 16 * job.depth + k), "r"(a_row), "r"(b), "r"(kPanelRow)
        : "memory");
    for (size_t i = 0; i < 64 && job.next != nullptr; ++i) fetcher.Step();
  }
  asm volatile(
      "tilestored %%tmm0, (%0,%2); tilestored %%tmm1, 64(%0,%2);"
      "tilestored %%tmm2, (%1,%2); tilestored %%tmm3, 64(%1,%2)"
      :
      : "r"(sums), "r"(sums + 16 * kPanelWidth), "r"(kPanelRow)
      : "memory");
}

void MultiplyWithAmx(const RoughGemm& job) {
  HWY_ALIGN float sums[32 * kPanelWidth];
  Fetcher fetcher(job, (job.m + 31) / 32 * (job.n / kPanelWidth) * job.depth * 2);
  asm volatile("ldtilecfg %0" : : "m"(kTileShapes));
  for (size_t column = 0; column < job.n; column += kPanelWidth) {
    for (size_t row = 0; row < job.m; row += 32) {
      MultiplyTiles(job, row, column, fetcher, sums);
      for (size_t r = row; r < std::min(job.m, row + 32); ++r)
        std::memcpy(job.c_rows[r] + column, sums + (r - row) * kPanelWidth, sizeof sums / 32);
    }
  }
  asm volatile("tilerelease");
}

#endif  // HWY_TARGET == HWY_AVX3
#endif  // HWY_ARCH_X86_64

}  // namespace

void AddRoughKernels(RoughKernels* kernels) {
  kernels->round = Round;
  kernels->byte_dots = MultiplyByteRows;
#if HWY_ARCH_X86_64
  constexpr RoughCell kInt16 = RoughCell::kInt16;
  kernels->pairs = {"int16", MultiplyPairs<false>, kInt16, kPanelWidth, kTileRows<false>,
                    1.7,     kPairsAbreast};
#endif
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  kernels->vnni = {"int16 with VNNI", MultiplyPairs<true>, kInt16, kPanelWidth, kTileRows<true>, 2,
                   kPairsAbreast};
#endif
#if HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX3
  kernels->amx = {"bfloat16 with AMX", MultiplyWithAmx, RoughCell::kBFloat16, kPanelWidth, 32, 8};
#endif
}

#endif

}  // namespace rankex::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankex {

HWY_EXPORT(AddRoughKernels);

void ChooseRoughKernels(Kernels& kernels) {
  RANKEX_FOR_TARGET(AddRoughKernels, kernels.target)(&kernels.rough);
}

double RoundingShare(RoughCell cell, size_t depth) {
  // Half a step in each cell, with room for the rounding of the scale and of its inverse. For the
  // others any share is right, since the reach follows from it; these are about the usual.
  if (cell == RoughCell::kInt16) return 0.505 * std::sqrt(depth) / kInt16Norm + 0x1p-22;
  return cell == RoughCell::kBFloat16 ? 0x1.cp-10 : 0x1p-8;
}

const std::vector<RoughKernel>& RoughKernelsFor(const Kernels& kernels) {
  static const auto* const by_target = [] {
    auto* all = new std::map<int64_t, std::vector<RoughKernel>>;
    for (const Kernels& each : AvailableKernels()) {
      std::vector<RoughKernel>& usable = (*all)[each.target];
      const Extensions extensions = ExtensionsOf(each.target);
      if (extensions.amx) usable.push_back(each.rough.amx);
      if (extensions.vnni) usable.push_back(each.rough.vnni);
      if (each.rough.pairs.multiply != nullptr) usable.push_back(each.rough.pairs);
    }
    return all;
  }();
  return by_target->at(kernels.target);
}

}  // namespace rankex
#endif
