// Kernels that work cell by cell: operations on strips, conversions and folds.

#include <algorithm>
#include <cstring>

#include "eval/kernels/kernels.h"
#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/kernels/cell_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "eval/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Stands for `if`, which is no ScalarOp.
constexpr auto kSelect = static_cast<ScalarOp>(0xFF);

// As expression/scalar_op.cc defines them. Comparisons are spelt out where an instruction would
// treat NaN differently on different processors.
template <ScalarOp kOp, class D, class V>
HWY_INLINE V Apply(D d, V a, V b, V c) {
  using enum ScalarOp;
  const V zero = hn::Zero(d);
  [[maybe_unused]] const V one = hn::Set(d, 1);
  if constexpr (kOp == kNegate) return hn::Neg(a);
  if constexpr (kOp == kNot) return hn::IfThenElseZero(hn::Eq(a, zero), one);
  if constexpr (kOp == kAdd) return hn::Add(a, b);
  if constexpr (kOp == kSubtract) return hn::Sub(a, b);
  if constexpr (kOp == kMultiply) return hn::Mul(a, b);
  if constexpr (kOp == kDivide) return hn::Div(a, b);
  if constexpr (kOp == kEqual) return hn::IfThenElseZero(hn::Eq(a, b), one);
  if constexpr (kOp == kNotEqual) return hn::IfThenZeroElse(hn::Eq(a, b), one);
  if constexpr (kOp == kLess) return hn::IfThenElseZero(hn::Lt(a, b), one);
  if constexpr (kOp == kLessEqual) return hn::IfThenElseZero(hn::Le(a, b), one);
  if constexpr (kOp == kGreater) return hn::IfThenElseZero(hn::Gt(a, b), one);
  if constexpr (kOp == kGreaterEqual) return hn::IfThenElseZero(hn::Ge(a, b), one);
  if constexpr (kOp == kAnd)
    return hn::IfThenZeroElse(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero)), one);
  if constexpr (kOp == kOr)
    return hn::IfThenZeroElse(hn::And(hn::Eq(a, zero), hn::Eq(b, zero)), one);
  if constexpr (kOp == kCeil) return hn::CopySign(hn::Ceil(a), a);
  if constexpr (kOp == kElu) return math::Elu(d, a);
  if constexpr (kOp == kErf) return math::Erf(d, a);
  if constexpr (kOp == kExp) return math::Exp(d, a);
  if constexpr (kOp == kFabs) return hn::AndNot(hn::SignBit(d), a);
  if constexpr (kOp == kFloor) return hn::CopySign(hn::Floor(a), a);
  if constexpr (kOp == kIsNan) return hn::IfThenElseZero(hn::IsNaN(a), one);
  if constexpr (kOp == kLog) return math::Log(d, a);
  if constexpr (kOp == kRelu) return hn::IfThenZeroElse(hn::Lt(a, zero), a);
  if constexpr (kOp == kSigmoid) return math::Sigmoid(d, a);
  if constexpr (kOp == kSqrt) return hn::Sqrt(a);
  if constexpr (kOp == kTanh) return math::Tanh(d, a);
  if constexpr (kOp == kMax) return hn::IfThenElse(hn::Lt(a, b), b, a);
  if constexpr (kOp == kMin) return hn::IfThenElse(hn::Lt(b, a), b, a);
  return hn::IfThenElse(hn::Eq(a, zero), c, b);
}

// Operands that an operation does not take are never loaded, as nothing uses them. `kThen` is a
// second operation, on the first one's result and the third operand.
template <typename T, ScalarOp kOp, ScalarOp kThen = kSelect>
void ApplyToStrip(const Strip* operands, void* out, size_t count) {
  const hn::ScalableTag<T> d;
  const auto* a = static_cast<const T*>(operands[0].data);
  const auto* b = static_cast<const T*>(operands[1].data);
  const auto* c = static_cast<const T*>(operands[2].data);
  const size_t steps[] = {kStripPadding & operands[0].mask, kStripPadding & operands[1].mask,
                          kStripPadding & operands[2].mask};
  T* to = static_cast<T*>(out);
  for (const T* end = to + count; to < end;
       to += kStripPadding, a += steps[0], b += steps[1], c += steps[2]) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#pragma GCC unroll 4
#endif
    for (size_t i = 0; i < kStripPadding; i += hn::MaxLanes(d)) {
      const auto third = hn::LoadU(d, c + i);
      auto result = Apply<kOp>(d, hn::LoadU(d, a + i), hn::LoadU(d, b + i), third);
      if constexpr (kThen != kSelect) result = Apply<kThen>(d, result, third, third);
      hn::StoreU(result, d, to + i);
    }
  }
}

// Plain loops of a fixed length, which the compiler vectorizes for the target.
template <typename Cell, typename T>
void Convert(const void* cells, T* HWY_RESTRICT out, size_t count) {
  const Cell* HWY_RESTRICT in = static_cast<const Cell*>(cells);
  if constexpr (std::is_same_v<Cell, T>) {
    std::memcpy(out, in, count * sizeof(T));
  } else {
    constexpr size_t kGroup = sizeof(Cell) == 1 ? 32 : 16;
    size_t i = 0;
    for (; i + kGroup <= count; i += kGroup) {
      for (size_t j = 0; j < kGroup; ++j) out[i + j] = static_cast<T>(in[i + j]);
    }
    for (; i < count; ++i) out[i] = static_cast<T>(in[i]);
  }
}

template <Aggregator kAggregator>
constexpr bool kIsExtreme = kAggregator == Aggregator::kMax || kAggregator == Aggregator::kMin;

// A NaN wins under max and min, wherever it stands.
template <Aggregator kAggregator, class V>
HWY_INLINE V Accumulate(V total, V next) {
  if constexpr (kAggregator == Aggregator::kSum) return hn::Add(total, next);
  if constexpr (kAggregator == Aggregator::kProd) return hn::Mul(total, next);
  const auto better = kAggregator == Aggregator::kMax ? hn::Lt(total, next) : hn::Lt(next, total);
  return hn::IfThenElse(hn::Or(better, hn::IsNaN(next)), next, total);
}

template <Aggregator kAggregator, size_t kVectors, class D, typename T>
HWY_INLINE size_t FoldColumns(D d, const T* values, size_t rows, size_t width, size_t column,
                              T* totals) {
  const size_t lanes = hn::Lanes(d);
  for (; column + kVectors * lanes <= width; column += kVectors * lanes) {
    hn::Vec<D> total[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) total[v] = hn::LoadU(d, totals + column + v * lanes);
    const T* next = values + column;
    size_t row = 0;
    // A lone total would wait for each step. Unlike sums, extremes may be taken in groups.
    if constexpr (kVectors == 1 && kIsExtreme<kAggregator>) {
      for (; row + 4 <= rows; row += 4, next += 4 * width) {
        const auto a = Accumulate<kAggregator>(hn::LoadU(d, next), hn::LoadU(d, next + width));
        const auto b =
            Accumulate<kAggregator>(hn::LoadU(d, next + 2 * width), hn::LoadU(d, next + 3 * width));
        total[0] = Accumulate<kAggregator>(total[0], Accumulate<kAggregator>(a, b));
      }
    }
    for (; row < rows; ++row, next += width) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        total[v] = Accumulate<kAggregator>(total[v], hn::LoadU(d, next + v * lanes));
      }
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) hn::StoreU(total[v], d, totals + column + v * lanes);
  }
  return column;
}

template <typename T, Aggregator kAggregator>
void FoldRows(const T* values, size_t rows, size_t width, T* totals) {
  const hn::ScalableTag<T> d;
  size_t column = FoldColumns<kAggregator, 4>(d, values, rows, width, 0, totals);
  column = FoldColumns<kAggregator, 1>(d, values, rows, width, column, totals);
  // An extreme may be taken twice, so a last vector can overlap the one before it.
  if (kIsExtreme<kAggregator> && column > 0 && column < width) {
    column = FoldColumns<kAggregator, 1>(d, values, rows, width, width - hn::Lanes(d), totals);
  }
  column = FoldColumns<kAggregator, 1>(hn::CappedTag<T, 4>(), values, rows, width, column, totals);
  FoldColumns<kAggregator, 1>(hn::CappedTag<T, 1>(), values, rows, width, column, totals);
}

// Folds whole pairs of vectors. Under max and min, NaNs are looked for on the side, which keeps the
// chain from one pair to the next short.
template <Aggregator kAggregator, class D, typename T>
HWY_INLINE T FoldVectors(D d, const T* values, size_t length) {
  const size_t lanes = hn::Lanes(d);
  auto total = hn::Set(d, FoldIdentity<T>(kAggregator));
  auto nans = hn::IsNaN(total);
  for (size_t i = 0; i < length; i += 2 * lanes) {
    const auto a = hn::LoadU(d, values + i);
    const auto b = hn::LoadU(d, values + i + lanes);
    nans = hn::Or(nans, hn::Or(hn::IsNaN(a), hn::IsNaN(b)));
    total = kAggregator == Aggregator::kMax   ? hn::Max(total, hn::Max(a, b))
            : kAggregator == Aggregator::kMin ? hn::Min(total, hn::Min(a, b))
                                              : hn::Add(total, hn::Add(a, b));
  }
  if (kAggregator == Aggregator::kSum) return hn::GetLane(hn::SumOfLanes(d, total));
  if (!hn::AllFalse(d, nans)) return std::numeric_limits<T>::quiet_NaN();
  return hn::GetLane(kAggregator == Aggregator::kMax ? hn::MaxOfLanes(d, total)
                                                     : hn::MinOfLanes(d, total));
}

template <typename T, Aggregator kAggregator>
void FoldRuns(const T* values, size_t count, size_t length, T* totals) {
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 1> one;
  // A product goes in order, since another order could overflow where this one does not.
  const size_t whole = kAggregator == Aggregator::kProd ? 0 : length - length % (2 * hn::Lanes(d));
  for (size_t run = 0; run < count; ++run, values += length) {
    auto total = hn::Set(
        one, whole > 0 ? FoldVectors<kAggregator>(d, values, whole) : FoldIdentity<T>(kAggregator));
    for (size_t i = whole; i < length; ++i)
      total = Accumulate<kAggregator>(total, hn::LoadU(one, values + i));
    totals[run] = hn::GetLane(total);
  }
}

template <typename T, ScalarOp... kOps>
void AddOperations(KernelsOf<T>& kernels) {
  ((kernels.apply[static_cast<size_t>(kOps)] = ApplyToStrip<T, kOps>), ...);
}

template <typename T, ScalarOp kFirst, ScalarOp... kThens>
void AddChains(KernelsOf<T>& kernels) {
  auto& chains = kernels.chain[static_cast<size_t>(kFirst)];
  ((chains[static_cast<size_t>(kThens)] = ApplyToStrip<T, kFirst, kThens>), ...);
}

template <typename T, Aggregator... kAggregators>
void AddFolds(KernelsOf<T>& kernels) {
  ((kernels.fold_rows[static_cast<size_t>(kAggregators)] = FoldRows<T, kAggregators>), ...);
  ((kernels.fold_runs[static_cast<size_t>(kAggregators)] = FoldRuns<T, kAggregators>), ...);
}

template <typename T>
void AddKernels(KernelsOf<T>& kernels) {
  using enum ScalarOp;
  AddOperations<T, kNegate, kNot, kAdd, kSubtract, kMultiply, kDivide, kEqual, kNotEqual, kLess,
                kLessEqual, kGreater, kGreaterEqual, kAnd, kOr, kFabs, kIsNan, kRelu, kMax, kMin>(
      kernels);
  // One lane at a time, libm is both faster and more exact.
  if constexpr (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128) {
    AddOperations<T, kCeil, kFloor, kSqrt, kElu, kExp, kLog, kSigmoid, kTanh>(kernels);
    if constexpr (std::is_same_v<T, float>) AddOperations<T, kErf>(kernels);
    AddChains<T, kAdd, kAdd, kMultiply, kRelu>(kernels);
    AddChains<T, kSubtract, kAdd, kMultiply>(kernels);
    AddChains<T, kMultiply, kAdd, kSubtract, kMultiply>(kernels);
  }
  kernels.select = ApplyToStrip<T, kSelect>;
  kernels.convert = {Convert<double, T>, Convert<float, T>, Convert<BFloat16, T>,
                     Convert<int8_t, T>};
  AddFolds<T, Aggregator::kSum, Aggregator::kProd, Aggregator::kMax, Aggregator::kMin>(kernels);
}

}  // namespace

void AddCellKernels(Kernels* kernels) {
  AddKernels(kernels->floats);
  AddKernels(kernels->doubles);
}

}  // namespace rankex::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankex {

HWY_EXPORT(AddCellKernels);

void ChooseCellKernels(Kernels& kernels) {
  RANKEX_FOR_TARGET(AddCellKernels, kernels.target)(&kernels);
}

}  // namespace rankex
#endif
