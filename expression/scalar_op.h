// The operations on single numbers, and the aggregators that fold many into one. The functions
// here define their meaning; vector kernels must agree with them.

#ifndef RANKEX_EXPRESSION_SCALAR_OP_H_
#define RANKEX_EXPRESSION_SCALAR_OP_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace rankex {

// clang-format off
enum class ScalarOp : uint8_t {
  kNegate, kNot,
  kAdd, kSubtract, kMultiply, kDivide, kModulo, kPower,
  kEqual, kNotEqual, kApproxEqual, kLess, kLessEqual, kGreater, kGreaterEqual, kAnd, kOr,
  kAcos, kAsin, kAtan, kCeil, kCos, kCosh, kElu, kErf, kExp, kFabs, kFloor, kIsNan, kLog, kLog10,
  kRelu, kSigmoid, kSin, kSinh, kSqrt, kTan, kTanh,
  kAtan2, kBit, kHamming, kLdexp, kMax, kMin,
  // The rounding of a cell that a fused lambda no longer stores. Users cannot write these.
  kToFloat, kToBFloat16, kToInt8,
};
// clang-format on

struct ScalarOpInfo {
  ScalarOp op;
  int arity;
  absl::string_view name;                  // As a function; empty if there is only an operator.
  absl::string_view symbol;                // As an operator; empty if there is only a function.
  int precedence;                          // Of the operator. A higher one binds tighter.
  double (*evaluate)(double a, double b);  // A unary operation ignores `b`.
};

inline constexpr int kComparisonPrecedence = 3;
inline constexpr int kUnaryPrecedence = 8;

absl::Span<const ScalarOpInfo> ScalarOps();
inline const ScalarOpInfo& Info(ScalarOp op) { return ScalarOps()[static_cast<size_t>(op)]; }
std::optional<ScalarOp> FindScalarFunction(absl::string_view name);
std::optional<ScalarOp> FindOperator(absl::string_view symbol, int arity);

enum class Aggregator : uint8_t { kAvg, kCount, kProd, kSum, kMax, kMedian, kMin };

absl::string_view AggregatorName(Aggregator aggregator);
std::optional<Aggregator> FindAggregator(absl::string_view name);

// No values give 0 under every aggregator. A NaN among them gives NaN, except under count. May
// reorder `values`.
double Aggregate(Aggregator aggregator, absl::Span<double> values);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_SCALAR_OP_H_
