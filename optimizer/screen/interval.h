// Carries bounds on single numbers through a lambda. Rounding keeps order, so the same operation on
// the ends bounds the rounded result; only functions that are not rounded correctly need a margin.

#ifndef RANKEX_OPTIMIZER_SCREEN_INTERVAL_H_
#define RANKEX_OPTIMIZER_SCREEN_INTERVAL_H_

#include "optimizer/screen/formula.h"

namespace rankex {

struct Interval {
  bool is_point() const { return lowest == highest; }

  Formula lowest;
  Formula highest;
};

// Whether a step of a lambda may have an interval as this operand.
bool TakesInterval(const Node& step, size_t operand);

// The lambda must take an interval wherever it gets one, as those of IsApproximated() are too.
Interval ApplyToIntervals(Graph& graph, NodeId lambda, absl::Span<const Interval> arguments,
                          Watch& watch);

// Whether the executor may compute a step in vectors, a few units in the last place from libm.
bool IsApproximated(const Node& step);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SCREEN_INTERVAL_H_
