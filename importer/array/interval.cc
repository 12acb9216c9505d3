#include "importer/array/interval.h"

#include <algorithm>

namespace rankex::array {

Interval Hull(Interval a, Interval b) {
  if (!a.is_bounded() || !b.is_bounded()) return {};
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

bool IsComparison(ScalarOp op) { return op >= ScalarOp::kEqual && op <= ScalarOp::kGreaterEqual; }

bool GivesBool(ScalarOp op) {
  return IsComparison(op) || op == ScalarOp::kAnd || op == ScalarOp::kOr || op == ScalarOp::kNot ||
         op == ScalarOp::kIsNan;
}

double Magnitude(Interval x) { return std::max(-x.low, x.high); }

Interval RangeAfter(ScalarOp op, Interval a, Interval b) {
  const Interval unknown = GivesBool(op) ? Interval{0, 1} : Interval{};
  if (!a.is_bounded() || !b.is_bounded()) return unknown;
  const bool divides_by_zero = b.low <= 0 && b.high >= 0;
  switch (op) {
    case ScalarOp::kEqual:
    case ScalarOp::kNotEqual: {
      const double apart = op == ScalarOp::kNotEqual ? 1 : 0;
      return a.high < b.low || b.high < a.low ? Interval{apart, apart} : unknown;
    }
    case ScalarOp::kFabs:
      return {std::max({a.low, -a.high, 0.0}), Magnitude(a)};
    case ScalarOp::kModulo: {
      const double size = std::min(Magnitude(a), Magnitude(b));
      return divides_by_zero ? unknown : Interval{a.low < 0 ? -size : 0, a.high > 0 ? size : 0};
    }
    case ScalarOp::kDivide:
      if (divides_by_zero) return unknown;
      break;
    case ScalarOp::kNegate:
    case ScalarOp::kNot:
    case ScalarOp::kAdd:
    case ScalarOp::kSubtract:
    case ScalarOp::kMultiply:
    case ScalarOp::kLess:
    case ScalarOp::kLessEqual:
    case ScalarOp::kGreater:
    case ScalarOp::kGreaterEqual:
    case ScalarOp::kAnd:
    case ScalarOp::kOr:
    case ScalarOp::kCeil:
    case ScalarOp::kFloor:
    case ScalarOp::kRelu:
    case ScalarOp::kMax:
    case ScalarOp::kMin:
      break;
    default:
      return unknown;
  }
  // These are monotonic in each operand, so the extremes are at the corners.
  const auto evaluate = Info(op).evaluate;
  const auto [low, high] = std::minmax({evaluate(a.low, b.low), evaluate(a.low, b.high),
                                        evaluate(a.high, b.low), evaluate(a.high, b.high)});
  return {low, high};
}

}  // namespace rankex::array
