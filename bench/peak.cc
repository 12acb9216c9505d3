#include "bench/peak.h"

#include <algorithm>
#include <chrono>

#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Returns the number of operations done.
double MultiplyAndAdd(volatile float* sink) {
  constexpr size_t kChains = 12;
  constexpr size_t kRounds = 1'000'000;
  const hn::ScalableTag<float> d;
  const auto factor = hn::Set(d, *sink);
  hn::Vec<decltype(d)> sums[kChains];
#pragma GCC unroll 12
  for (size_t i = 0; i < kChains; ++i) sums[i] = hn::Set(d, static_cast<float>(i));
  for (size_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (size_t i = 0; i < kChains; ++i) sums[i] = hn::MulAdd(sums[i], factor, factor);
  }
#pragma GCC unroll 12
  for (size_t i = 1; i < kChains; ++i) sums[0] = hn::Add(sums[0], sums[i]);
  *sink = hn::GetLane(hn::SumOfLanes(d, sums[0]));
  return 2.0 * kChains * kRounds * static_cast<double>(hn::Lanes(d));
}

}  // namespace rankex::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankex {

HWY_EXPORT(MultiplyAndAdd);

double MeasurePeakGigaflops() {
  double best = 0;
  for (int attempt = 0; attempt < 100; ++attempt) {
    volatile float sink = 0.5F;
    const auto start = std::chrono::steady_clock::now();
    const double operations = HWY_DYNAMIC_DISPATCH(MultiplyAndAdd)(&sink);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, operations / time.count());
  }
  return best;
}

}  // namespace rankex
#endif
