// Functions of one element that the language lacks, from those that it has.

#include <algorithm>
#include <numbers>

#include "importer/array/ops.h"

namespace rankex::array {
namespace {

Expr Less(const Expr& a, const Expr& b) { return Apply(ScalarOp::kLess, a, b); }
Expr Magnitude(const Expr& x) { return Apply(ScalarOp::kFabs, x); }
Expr Ln(const Expr& x) { return Apply(ScalarOp::kLog, x); }

// Near 0, where log(1 + x) has lost its digits, a few terms of the series have them all.
Expr LnOnePlus(const Expr& x) {
  return rankex::If(Less(Magnitude(x), 1e-4), x * (1 - x * (0.5 - x * (1.0 / 3 - x / 4))),
                    Ln(1 + x));
}

// The asymptotic series below are accurate to about 1e-13 from here on.
constexpr int kShift = 10;

// `formula` holds for x >= 0.5; `reflection` gives the rest from its value at 1 - x.
Array Reflected(const Array& x, absl::FunctionRef<Expr(const Expr&)> formula,
                absl::FunctionRef<Array(const Array& wide, const Array& mirrored)> reflection) {
  const Array wide = Cast(x, DataType::kDouble);
  const Array low = wide < 0.5;
  const Array value = Map(Select(low, 1 - wide, wide), formula);
  return Cast(Select(low, reflection(wide, value), value), x.type);
}

Array PowerOfTwo(DataType type, const Array& shift) {
  const Array exponent =
      Minimum(Maximum(Cast(shift, DataType::kDouble), 0), Info(type).size * 8 - 1);
  return Apply(ScalarOp::kLdexp, ScalarLike(exponent, 1), exponent);
}

std::vector<double> PowersOfTwo(int count) {
  std::vector<double> powers(count);
  for (int bit = 0; bit < count; ++bit) powers[bit] = std::ldexp(1, bit);
  return powers;
}

Array IsWhole(const Array& x) { return Equal(x, Apply(ScalarOp::kFloor, x)); }

// The y for which erf(y) is `size`. `rest` is 1 - size, which keeps the digits that `size` has lost
// near 1. All are doubles.
Array InvertErf(const Array& size, const Array& rest) {
  const Array is_central = size < 0.5;
  // Winitzki's approximation is within 0.2%, and each step of Newton's doubles the digits.
  constexpr double kShape = 0.147;
  const Array logarithm = Select(is_central, Log1p(-size * size), Log(rest * (1 + size)));
  const Array middle = logarithm / 2 + 2 / (std::numbers::pi * kShape);
  Array y = Sqrt(Sqrt(middle * middle - logarithm / kShape) - middle);
  for (int step = 0; step < 4; ++step) {
    // In the tail the steps are on the logarithm of erfc, which is nearly a parabola.
    const Array tail = Erfc(y);
    const Array excess =
        Select(is_central, Apply(ScalarOp::kErf, y) - size, tail * Log(rest / tail));
    y = y - excess * Exp(y * y) / (2 * std::numbers::inv_sqrtpi);
  }
  return Select(Equal(rest, 0), ScalarLike(y, kInfinity), y);
}

}  // namespace

Array Sign(const Array& x) {
  const Array sign = Map(x, [](const Expr& v) {
    return rankex::If(Less(0.0, v), 1.0, rankex::If(Less(v, 0.0), -1.0, v));
  });
  return IsInteger(x.type) ? Bounded(sign, {-1, 1}) : sign;
}

Array Round(const Array& x) {
  if (!IsFloating(x.type)) return x;
  return Map(x, [](const Expr& v) {
    const Expr below = Apply(ScalarOp::kFloor, v);
    const Expr tie = rankex::If(Less(v - below, 0.5), 0.0, Less(0.0, Magnitude(below % 2)));
    return below + rankex::If(Less(0.5, v - below), 1.0, tie);
  });
}

Array Truncate(const Array& x) {
  if (!IsFloating(x.type)) return x;
  return Map(x, [](const Expr& v) {
    return rankex::If(Less(v, 0.0), Apply(ScalarOp::kCeil, v), Apply(ScalarOp::kFloor, v));
  });
}

Array IsInf(const Array& x) { return Equal(Abs(x), kInfinity); }

Array Log1p(const Array& x) { return Map(x, LnOnePlus); }

Array Expm1(const Array& x) {
  return Map(x, [](const Expr& v) {
    return rankex::If(Less(Magnitude(v), 1e-4), v * (1 + v * (0.5 + v * (1.0 / 6 + v / 24))),
                      Apply(ScalarOp::kExp, v) - 1);
  });
}

Array Erfc(const Array& x) {
  // 1 - erf(x) has no digits left in the tail, where the continued fraction converges quickly.
  const bool wide = x.type == DataType::kDouble;
  return Map(x, [&](const Expr& v) {
    Expr fraction = v;
    for (int k = wide ? 28 : 5; k > 0; --k) fraction = v + k / 2.0 / fraction;
    const Expr tail = Apply(ScalarOp::kExp, -(v * v)) * std::numbers::inv_sqrtpi / fraction;
    return rankex::If(Less(wide ? 2.5 : 4.0, v), tail, 1 - Apply(ScalarOp::kErf, v));
  });
}

Array ErfInverse(const Array& x) {
  const Array size = Abs(Cast(x, DataType::kDouble));
  return Sign(x) * Cast(InvertErf(size, 1 - size), x.type);
}

Array NormalQuantile(const Array& p) {
  const Array wide = Cast(p, DataType::kDouble);
  const Array centred = wide * 2 - 1;
  const Array size = InvertErf(Abs(centred), Minimum(wide, 1 - wide) * 2);
  return Cast(Sign(centred) * size * std::numbers::sqrt2, p.type);
}

Array Asinh(const Array& x) {
  return Map(x, [](const Expr& v) {
    const Expr size = Magnitude(v);
    const Expr value = rankex::If(Less(1e8, size), Ln(size) + std::numbers::ln2,
                                  Ln(size + Apply(ScalarOp::kSqrt, v * v + 1)));
    return rankex::If(Less(size, 1e-4), v - v * v * v / 6,
                      value * rankex::If(Less(v, 0.0), -1.0, 1.0));
  });
}

Array Acosh(const Array& x) {
  return Map(x, [](const Expr& v) {
    return Ln(v + Apply(ScalarOp::kSqrt, v - 1) * Apply(ScalarOp::kSqrt, v + 1));
  });
}

Array Atanh(const Array& x) {
  return Map(x, [](const Expr& v) {
    return rankex::If(Less(Magnitude(v), 1e-4), v + v * v * v / 3, Ln((1 + v) / (1 - v)) / 2);
  });
}

Array LogGamma(const Array& x) {
  const auto stirling = [](const Expr& v) {
    const Expr z = v + kShift;
    const Expr r = 1 / (z * z);
    Expr sum = (z - 0.5) * Ln(z) - z + std::log(2 * std::numbers::pi) / 2 +
               (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * (1.0 / 1680 - r / 1188)))) / z;
    for (int k = 0; k < kShift; k += 2) sum = sum - Ln((v + k) * (v + (k + 1)));
    return rankex::If(Less(1e150, v), v * (Ln(v) - 1), sum);
  };
  return Reflected(x, stirling, [](const Array& v, const Array& mirrored) {
    const Array sine = Abs(Apply(ScalarOp::kSin, v * std::numbers::pi));
    return Select(IsWhole(v), ScalarLike(v, kInfinity), Log(std::numbers::pi / sine) - mirrored);
  });
}

Array Digamma(const Array& x) {
  const auto series = [](const Expr& v) {
    const Expr z = v + kShift;
    const Expr r = 1 / (z * z);
    Expr sum = Ln(z) - 0.5 / z -
               r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
    for (int k = 0; k < kShift; ++k) sum = sum - 1 / (v + k);
    return sum;
  };
  return Reflected(x, series, [](const Array& v, const Array& mirrored) {
    const Array at_pole = Select(v < 0, ScalarLike(v, std::nan("")), ScalarLike(v, -kInfinity));
    return Select(IsWhole(v), at_pole,
                  mirrored - std::numbers::pi / Apply(ScalarOp::kTan, v * std::numbers::pi));
  });
}

Array Softplus(const Array& x) { return Relu(x) + Log1p(Exp(-Abs(x))); }

Array Softsign(const Array& x) { return x / (Abs(x) + 1); }

Array LeakyRelu(const Array& x, double alpha) { return Select(x > 0, x, x * alpha); }

Array Elu(const Array& x, double alpha) {
  const Array unit = Apply(ScalarOp::kElu, x);
  return alpha == 1 ? unit : Select(x > 0, x, unit * alpha);
}

Array Selu(const Array& x, double alpha, double scale) { return Elu(x, alpha) * scale; }

Array Gelu(const Array& x, bool approximate) {
  const Array step = approximate
                         ? Tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi))
                         : Apply(ScalarOp::kErf, x * (1 / std::numbers::sqrt2));
  return x * 0.5 * (step + 1);
}

Array HardSigmoid(const Array& x, double alpha, double beta) {
  return Minimum(Maximum(x * alpha + beta, 0), 1);
}

Array BitsOf(const Array& x, int count) {
  const Array divisors = x.builder->Constant(DataType::kDouble, {count}, PowersOfTwo(count));
  const Array shifted =
      Apply(ScalarOp::kFloor, ExpandDims(Cast(x, DataType::kDouble), -1) / divisors);
  // Without a modulo, which has no vector instruction.
  return shifted - Apply(ScalarOp::kFloor, shifted * 0.5) * 2;
}

Array BitwiseAnd(const Array& a, const Array& b) {
  if (!IsInteger(a.type) || !IsInteger(b.type)) Refuse("only whole numbers have bits");
  const Interval both = Hull(a.range, b.range);
  if (both.Within(0, 1)) return a * b;
  // The bits that either needs, and last the sign.
  const int count = std::ilogb(std::clamp(std::max(-both.low, both.high), 1.0, 0x1p52)) + 2;
  std::vector<double> places = PowersOfTwo(count);
  places.back() = -places.back();
  const Array weights = a.builder->Constant(DataType::kDouble, {count}, places);
  const Array sum = Reduce(BitsOf(a, count) * BitsOf(b, count) * weights, Aggregator::kSum, {-1});
  return Cast(Bounded(sum, {both.low < 0 ? places.back() : 0, std::max(both.high, 0.0)}), a.type);
}

Array BitwiseOr(const Array& a, const Array& b) {
  if (Hull(a.range, b.range).Within(0, 1)) return Maximum(a, b);
  return a - BitwiseAnd(a, b) + b;
}

Array BitwiseXor(const Array& a, const Array& b) {
  const Array both = BitwiseAnd(a, b);
  return (a - both) + (b - both);
}

Array BitwiseNot(const Array& x) {
  if (x.type == DataType::kUint64) Refuse("the complement of a uint64 is beyond 2^53");
  return (Info(x.type).kind == 'u' ? Info(x.type).highest : -1) - x;
}

Array ShiftLeft(const Array& x, const Array& shift) {
  return Cast(Cast(x, DataType::kDouble) * PowerOfTwo(x.type, shift), x.type);
}

Array ShiftRight(const Array& x, const Array& shift) {
  return Cast(Apply(ScalarOp::kFloor, Cast(x, DataType::kDouble) / PowerOfTwo(x.type, shift)),
              x.type);
}

}  // namespace rankex::array
