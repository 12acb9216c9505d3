#include "expression/scalar_op.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include "tensor/cell_type.h"

namespace rankex {
namespace {

// Equal to within one step of float precision.
double ApproxEqual(double a, double b) {
  if (a == b) return 1;
  if (std::fabs(a) > 1) {
    b /= a;
    a = 1;
  }
  const auto target = static_cast<float>(b);
  return std::nextafter(static_cast<float>(a), target) == target;
}

// Toward zero and then modulo 256, as a cast through int does.
uint8_t LowByte(double value) {
  return value > -0x1p31 && value < 0x1p31 ? static_cast<uint8_t>(static_cast<int32_t>(value)) : 0;
}

double Bit(double byte, double index) {
  return index > -1 && index < 8 ? (LowByte(byte) >> static_cast<int>(index)) & 1 : 0;
}

double Hamming(double a, double b) {
  return std::popcount(static_cast<uint8_t>(LowByte(a) ^ LowByte(b)));
}

double Ldexp(double a, double exponent) {
  if (std::isnan(exponent)) return exponent;
  return std::ldexp(a, static_cast<int>(std::clamp(exponent, -1e6, 1e6)));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RANKEX_ROW(op, arity, name, symbol, precedence, value)              \
  ScalarOpInfo {                                                            \
    ScalarOp::op, arity, name, symbol, precedence,                          \
        [](double a, [[maybe_unused]] double b) -> double { return value; } \
  }
// NOLINTEND(bugprone-macro-parentheses)

constexpr std::array kScalarOps = {
    RANKEX_ROW(kNegate, 1, "", "-", kUnaryPrecedence, -a),
    RANKEX_ROW(kNot, 1, "", "!", kUnaryPrecedence, a == 0),
    RANKEX_ROW(kAdd, 2, "", "+", 4, a + b),
    RANKEX_ROW(kSubtract, 2, "", "-", 4, a - b),
    RANKEX_ROW(kMultiply, 2, "", "*", 5, (a * b)),
    RANKEX_ROW(kDivide, 2, "", "/", 5, a / b),
    RANKEX_ROW(kModulo, 2, "fmod", "%", 5, std::fmod(a, b)),
    RANKEX_ROW(kPower, 2, "pow", "^", 6, std::pow(a, b)),
    RANKEX_ROW(kEqual, 2, "", "==", kComparisonPrecedence, a == b),
    RANKEX_ROW(kNotEqual, 2, "", "!=", kComparisonPrecedence, a != b),
    RANKEX_ROW(kApproxEqual, 2, "", "~=", kComparisonPrecedence, ApproxEqual(a, b)),
    RANKEX_ROW(kLess, 2, "", "<", kComparisonPrecedence, a < b),
    RANKEX_ROW(kLessEqual, 2, "", "<=", kComparisonPrecedence, a <= b),
    RANKEX_ROW(kGreater, 2, "", ">", kComparisonPrecedence, a > b),
    RANKEX_ROW(kGreaterEqual, 2, "", ">=", kComparisonPrecedence, a >= b),
    RANKEX_ROW(kAnd, 2, "", "&&", 2, a != 0 && b != 0),
    RANKEX_ROW(kOr, 2, "", "||", 1, a != 0 || b != 0),
    RANKEX_ROW(kAcos, 1, "acos", "", 0, std::acos(a)),
    RANKEX_ROW(kAsin, 1, "asin", "", 0, std::asin(a)),
    RANKEX_ROW(kAtan, 1, "atan", "", 0, std::atan(a)),
    RANKEX_ROW(kCeil, 1, "ceil", "", 0, std::ceil(a)),
    RANKEX_ROW(kCos, 1, "cos", "", 0, std::cos(a)),
    RANKEX_ROW(kCosh, 1, "cosh", "", 0, std::cosh(a)),
    RANKEX_ROW(kElu, 1, "elu", "", 0, a < 0 ? std::exp(a) - 1 : a),
    RANKEX_ROW(kErf, 1, "erf", "", 0, std::erf(a)),
    RANKEX_ROW(kExp, 1, "exp", "", 0, std::exp(a)),
    RANKEX_ROW(kFabs, 1, "fabs", "", 0, std::fabs(a)),
    RANKEX_ROW(kFloor, 1, "floor", "", 0, std::floor(a)),
    RANKEX_ROW(kIsNan, 1, "isNan", "", 0, std::isnan(a)),
    RANKEX_ROW(kLog, 1, "log", "", 0, std::log(a)),
    RANKEX_ROW(kLog10, 1, "log10", "", 0, std::log10(a)),
    RANKEX_ROW(kRelu, 1, "relu", "", 0, a < 0 ? 0 : a),
    RANKEX_ROW(kSigmoid, 1, "sigmoid", "", 0, 1 / (1 + std::exp(-a))),
    RANKEX_ROW(kSin, 1, "sin", "", 0, std::sin(a)),
    RANKEX_ROW(kSinh, 1, "sinh", "", 0, std::sinh(a)),
    RANKEX_ROW(kSqrt, 1, "sqrt", "", 0, std::sqrt(a)),
    RANKEX_ROW(kTan, 1, "tan", "", 0, std::tan(a)),
    RANKEX_ROW(kTanh, 1, "tanh", "", 0, std::tanh(a)),
    RANKEX_ROW(kAtan2, 2, "atan2", "", 0, std::atan2(a, b)),
    RANKEX_ROW(kBit, 2, "bit", "", 0, Bit(a, b)),
    RANKEX_ROW(kHamming, 2, "hamming", "", 0, Hamming(a, b)),
    RANKEX_ROW(kLdexp, 2, "ldexp", "", 0, Ldexp(a, b)),
    RANKEX_ROW(kMax, 2, "max", "", 0, a < b ? b : a),
    RANKEX_ROW(kMin, 2, "min", "", 0, b < a ? b : a),
    RANKEX_ROW(kToFloat, 1, "float", "", 0, Narrow(CellType::kFloat, a)),
    RANKEX_ROW(kToBFloat16, 1, "bfloat16", "", 0, Narrow(CellType::kBFloat16, a)),
    RANKEX_ROW(kToInt8, 1, "int8", "", 0, Narrow(CellType::kInt8, a)),
};

#undef RANKEX_ROW

static_assert([] {
  for (size_t i = 0; i < kScalarOps.size(); ++i) {
    if (static_cast<size_t>(kScalarOps[i].op) != i) return false;
  }
  return kScalarOps.back().op == ScalarOp::kToInt8;
}());

constexpr std::array<absl::string_view, 7> kAggregatorNames = {"avg", "count",  "prod", "sum",
                                                               "max", "median", "min"};

double Median(absl::Span<double> values) {
  double* middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return (*std::max_element(values.begin(), middle) + *middle) / 2;
}

}  // namespace

absl::Span<const ScalarOpInfo> ScalarOps() { return kScalarOps; }

std::optional<ScalarOp> FindScalarFunction(absl::string_view name) {
  for (const ScalarOpInfo& info : kScalarOps) {
    if (info.name == name && !name.empty() && info.op < ScalarOp::kToFloat) return info.op;
  }
  return std::nullopt;
}

std::optional<ScalarOp> FindOperator(absl::string_view symbol, int arity) {
  for (const ScalarOpInfo& info : kScalarOps) {
    if (info.symbol == symbol && info.arity == arity) return info.op;
  }
  return std::nullopt;
}

absl::string_view AggregatorName(Aggregator aggregator) {
  return kAggregatorNames[static_cast<size_t>(aggregator)];
}

std::optional<Aggregator> FindAggregator(absl::string_view name) {
  const auto* found = std::find(kAggregatorNames.begin(), kAggregatorNames.end(), name);
  if (found == kAggregatorNames.end()) return std::nullopt;
  return static_cast<Aggregator>(found - kAggregatorNames.begin());
}

double Aggregate(Aggregator aggregator, absl::Span<double> values) {
  const auto count = static_cast<double>(values.size());
  if (values.empty() || aggregator == Aggregator::kCount) return count;
  if (std::any_of(values.begin(), values.end(), [](double v) { return std::isnan(v); })) return NAN;
  switch (aggregator) {
    case Aggregator::kMax:
      return *std::max_element(values.begin(), values.end());
    case Aggregator::kMin:
      return *std::min_element(values.begin(), values.end());
    case Aggregator::kMedian:
      return Median(values);
    case Aggregator::kProd:
      return std::accumulate(values.begin(), values.end(), 1.0, std::multiplies<>());
    default:
      const double sum = std::accumulate(values.begin(), values.end(), 0.0);
      return aggregator == Aggregator::kAvg ? sum / count : sum;
  }
}

}  // namespace rankex
