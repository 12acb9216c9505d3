#ifndef RANKEX_IMPORTER_ARRAY_INTERVAL_H_
#define RANKEX_IMPORTER_ARRAY_INTERVAL_H_

#include <cmath>
#include <limits>

#include "expression/scalar_op.h"

namespace rankex::array {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What every element is known to lie within. This finds the bounds of loops and of sizes that
// depend on the data, and spares the checks that cannot fail.
struct Interval {
  double low = -kInfinity;
  double high = kInfinity;

  // Only then is NaN ruled out.
  bool is_bounded() const { return std::isfinite(low) && std::isfinite(high); }
  bool Within(double from, double to) const { return low >= from && high <= to; }
};
Interval Hull(Interval a, Interval b);
// The largest absolute value.
double Magnitude(Interval x);

bool IsComparison(ScalarOp op);
bool GivesBool(ScalarOp op);

// The range of `op` on operands in these ranges. A unary one ignores `b`.
Interval RangeAfter(ScalarOp op, Interval a, Interval b);

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_INTERVAL_H_
