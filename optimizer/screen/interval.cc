#include "optimizer/screen/interval.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "expression/operations.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

using enum ScalarOp;

constexpr ScalarOp kRisingExactly[] = {kRelu, kSqrt, kFloor, kCeil, kToFloat, kToBFloat16};
constexpr ScalarOp kRisingInVectors[] = {kExp, kLog, kSigmoid, kTanh, kElu, kErf};
constexpr ScalarOp kRisingInLibm[] = {kLog10, kAsin, kAtan, kSinh};
constexpr ScalarOp kOthers[] = {kNegate,   kFabs,   kAcos,  kAdd, kSubtract,
                                kMultiply, kDivide, kPower, kMax, kMin};

// Over twice six units in the last place of a float, and what exp(x) - 1 loses near 0.
Interval Widened(const Interval& x) {
  const auto margin = [](Formula end) { return Abs(end) * 0x1p-19 + 0x1p-45; };
  return {x.lowest - margin(x.lowest), x.highest + margin(x.highest)};
}

// For an operation that is monotone in each operand while the other stays.
Interval AtCorners(ScalarOp op, const Interval& a, const Interval& b) {
  const Formula corners[] = {Apply(op, a.lowest, b.lowest), Apply(op, a.highest, b.highest),
                             Apply(op, a.lowest, b.highest), Apply(op, a.highest, b.lowest)};
  const Interval diagonal = {Min(corners[0], corners[1]), Max(corners[0], corners[1])};
  if (a.is_point() || b.is_point()) return diagonal;
  return {Min(diagonal.lowest, Min(corners[2], corners[3])),
          Max(diagonal.highest, Max(corners[2], corners[3]))};
}

Interval ApplyStep(ScalarOp op, const Interval& a, const Interval& b, Watch& watch) {
  const auto rising = [&] {
    return Interval{Apply(op, a.lowest, b.lowest), Apply(op, a.highest, b.highest)};
  };
  const auto falling = [&] { return Interval{Apply(op, a.highest), Apply(op, a.lowest)}; };
  // These hide neither NaN nor an infinity.
  if (op == kAdd || op == kToFloat) return rising();
  if (op == kNegate) return falling();
  if (op == kSubtract) return {a.lowest - b.highest, a.highest - b.lowest};

  watch.Add(a.highest - a.lowest);
  watch.Add(b.highest - b.lowest);
  switch (op) {
    case kDivide:
      if (!b.is_point()) watch.Add(1 / Max(0x1p-999, b.lowest * b.highest));
      return AtCorners(op, a, b);
    case kMultiply:
      return AtCorners(op, a, b);
    case kPower:
      watch.Add(1 / Max(0x1p-999, a.lowest));
      return Widened(AtCorners(op, a, b));
    case kFabs:
      return {Max(0, Max(a.lowest, 0 - a.highest)), Max(0 - a.lowest, a.highest)};
    case kAcos:
      return Widened(falling());
    default:
      const bool is_exact = op == kMax || op == kMin || absl::c_linear_search(kRisingExactly, op);
      return is_exact ? rising() : Widened(rising());
  }
}

}  // namespace

bool IsApproximated(const Node& step) {
  return step.op == Op::kApply && absl::c_linear_search(kRisingInVectors, step.scalar_op);
}

bool TakesInterval(const Node& step, size_t operand) {
  if (step.op == Op::kIf) return operand > 0;
  const auto among = [&](const auto& ops) { return absl::c_linear_search(ops, step.scalar_op); };
  return step.op == Op::kApply && (among(kRisingExactly) || among(kRisingInVectors) ||
                                   among(kRisingInLibm) || among(kOthers));
}

Interval ApplyToIntervals(Graph& graph, NodeId lambda, absl::Span<const Interval> arguments,
                          Watch& watch) {
  absl::flat_hash_map<NodeId, Interval> values;
  for (const NodeId id : graph.Reachable({lambda})) {
    const Node& step = graph[id];
    const auto at = [&](Formula Interval::*end) {
      return Formula(
          graph, Rebuild(graph, id, [&](NodeId part) { return (values[part].*end).In(graph); }));
    };
    const bool is_point = !IsApproximated(step) && absl::c_all_of(step.operands, [&](NodeId part) {
      return values[part].is_point();
    });
    Interval value;
    if (step.op == Op::kArgument) {
      value = arguments[static_cast<size_t>(step.number)];
    } else if (is_point || step.op == Op::kIf) {
      value = {at(&Interval::lowest), at(&Interval::highest)};
    } else {
      const Interval second = step.operands.size() == 2 ? values[step.operands[1]] : Interval();
      value = ApplyStep(step.scalar_op, values[step.operands[0]], second, watch);
    }
    values[id] = value;
  }
  return values[lambda];
}

}  // namespace rankex
