// Arithmetic, comparisons, activations, reductions and products.

#include <numbers>

#include "importer/array/linear_algebra.h"
#include "importer/tensorflow/ops/text.h"

namespace rankex::tensorflow {
namespace {

template <ScalarOp kOp>
Outputs Unary(Call& c) {
  return Apply(kOp, c[0]);
}

template <ScalarOp kOp>
Outputs Binary(Call& c) {
  return Apply(kOp, c[0], c[1]);
}

Outputs Add(Call& c) {
  // Whole numbers that were made text have no array.
  if (c.Input(0).array ? c[0].type == DataType::kString : c.Input(0).text != nullptr)
    return JoinStrings(c, "");
  return c[0] + c[1];
}

template <Array (*kFunction)(const Array&)>
Outputs Function(Call& c) {
  return kFunction(c[0]);
}

template <Aggregator kAggregator>
Outputs Reduction(Call& c) {
  return Reduce(c[0], kAggregator, c[1].integers(), c.node.Flag("keep_dims"));
}

template <Aggregator kAggregator>
Outputs Arg(Call& c) {
  Array x = c[0];
  // NaN loses to every number.
  if (IsFloating(x.type) && !x.range.is_bounded()) {
    const double loser = Identity(kAggregator, x.type);
    x = Map(x, [&](const Expr& v) { return rankex::If(Apply(ScalarOp::kIsNan, v), loser, v); });
  }
  return Cast(ArgReduce(x, kAggregator, c[1].integer()), c.Type("output_type", DataType::kInt64));
}

// Shapes that do not broadcast may be declared simply unequal.
template <ScalarOp kOp>
Outputs Equality(Call& c) {
  if (!c.node.Flag("incompatible_shape_error", true) &&
      !Attempt([&] { return BroadcastShapes(c[0].shape, c[1].shape); }).ok()) {
    return c.builder.Scalar(kOp == ScalarOp::kNotEqual ? 1 : 0, DataType::kBool);
  }
  return Apply(kOp, c[0], c[1]);
}

Array ZeroWhereZero(const Array& test, const Array& value) {
  return Select(Equal(test, 0), ScalarLike(value, 0), value);
}

Array Swapped(const Array& x, bool swap) { return swap ? MoveAxis(x, -1, -2) : x; }

Outputs CastOp(Call& c) {
  const DataType type = c.Type("DstT");
  Value value = Cast(c[0], type);
  // A widened whole number is spelt as before.
  const bool widens = IsInteger(c[0].type) && IsInteger(type) &&
                      Interval{Info(c[0].type).lowest, Info(c[0].type).highest}.Within(
                          Info(type).lowest, Info(type).highest);
  if (widens) value.text = c.Input(0).text;
  return value;
}

// The condition is a scalar, has the shape of the choices, or picks whole rows.
Outputs SelectRows(Call& c) { return Select(WithRank(c[0], c[1].rank()), c[1], c[2]); }

Outputs BiasAdd(Call& c) {
  return c[0] + (c.node.String("data_format") == "NCHW" ? WithRank(c[1], c[0].rank() - 1) : c[1]);
}

Outputs AddN(Call& c) {
  Array sum = c[0];
  for (size_t i = 1; i < c.inputs.size(); ++i) sum = sum + c[i];
  return sum;
}

Outputs CrossEntropy(const Array& logits, const Array& labels) {
  return {-Reduce(labels * LogSoftmax(logits, -1), Aggregator::kSum, {-1}),
          Softmax(logits, -1) - labels};
}

Outputs FakeQuantize(Call& c, const Array& low, const Array& high) {
  const double first = c.node.Flag("narrow_range") ? 1 : 0;
  const double last = std::ldexp(1, c.node.Integer("num_bits", 8)) - 1;
  const Array scale = (high - low) / (last - first);
  // The range is nudged so that zero is one of its steps.
  const Array zero =
      Minimum(Maximum(Apply(ScalarOp::kFloor, first - low / scale + 0.5), first), last);
  const Array from = (first - zero) * scale;
  const Array shifted = Minimum(Maximum(c[0], from), (last - zero) * scale) - from;
  const Array stepped = Apply(ScalarOp::kFloor, shifted * (1 / scale) + 0.5) * scale + from;
  return ZeroWhereZero(Abs(low) + Abs(high), stepped);
}

constexpr Op kMathOps[] = {
    {"Abs", Unary<ScalarOp::kFabs>},
    {"Acos", Unary<ScalarOp::kAcos>},
    {"Acosh", Function<Acosh>},
    {"Asin", Unary<ScalarOp::kAsin>},
    {"Asinh", Function<Asinh>},
    {"Atan", Unary<ScalarOp::kAtan>},
    {"Atanh", Function<Atanh>},
    {"Ceil", Unary<ScalarOp::kCeil>},
    {"Cos", Unary<ScalarOp::kCos>},
    {"Cosh", Unary<ScalarOp::kCosh>},
    {"Digamma", Function<Digamma>},
    {"Erf", Unary<ScalarOp::kErf>},
    {"Erfc", Function<Erfc>},
    {"Erfinv", Function<ErfInverse>},
    {"Ndtri", Function<NormalQuantile>},
    {"Exp", Unary<ScalarOp::kExp>},
    {"Expm1", Function<Expm1>},
    {"Floor", Unary<ScalarOp::kFloor>},
    {"Inv Reciprocal", [](Call& c) -> Outputs { return 1 / c[0]; }},
    {"IsFinite", [](Call& c) -> Outputs { return Abs(c[0]) < kInfinity; }},
    {"IsInf", Function<IsInf>},
    {"IsNan", Unary<ScalarOp::kIsNan>},
    {"Lgamma", Function<LogGamma>},
    {"Log", Unary<ScalarOp::kLog>},
    {"Log1p", Function<Log1p>},
    {"LogicalNot", Unary<ScalarOp::kNot>},
    {"Neg", Unary<ScalarOp::kNegate>},
    {"Rint Round", Function<Round>},
    {"Rsqrt", [](Call& c) -> Outputs { return 1 / Sqrt(c[0]); }},
    {"Sign", Function<Sign>},
    {"Sin", Unary<ScalarOp::kSin>},
    {"Sinh", Unary<ScalarOp::kSinh>},
    {"Sqrt", Unary<ScalarOp::kSqrt>},
    {"Square", [](Call& c) -> Outputs { return c[0] * c[0]; }},
    {"Tan", Unary<ScalarOp::kTan>},
    {"Cast", CastOp},

    {"Elu", Unary<ScalarOp::kElu>},
    {"LeakyRelu", [](Call& c) -> Outputs { return LeakyRelu(c[0], c.node.Float("alpha", 0.2)); }},
    {"LogSoftmax", [](Call& c) -> Outputs { return LogSoftmax(c[0], -1); }},
    {"Relu", Unary<ScalarOp::kRelu>},
    {"Relu6", [](Call& c) -> Outputs { return Minimum(Relu(c[0]), 6); }},
    {"Selu", [](Call& c) -> Outputs { return Selu(c[0]); }},
    {"Sigmoid", Unary<ScalarOp::kSigmoid>},
    {"Softmax", [](Call& c) -> Outputs { return Softmax(c[0], -1); }},
    {"Softplus", Function<Softplus>},
    {"Softsign", Function<Softsign>},
    {"Tanh", Unary<ScalarOp::kTanh>},

    {"Add AddV2", Add},
    {"AddN AccumulateNV2", AddN},
    {"Atan2", Binary<ScalarOp::kAtan2>},
    {"BiasAdd BiasAddV1", BiasAdd},
    {"ClipByValue", [](Call& c) -> Outputs { return Maximum(Minimum(c[0], c[2]), c[1]); }},
    {"Div RealDiv", Binary<ScalarOp::kDivide>},
    {"DivNoNan", [](Call& c) -> Outputs { return ZeroWhereZero(c[1], c[0] / c[1]); }},
    {"FloorDiv", [](Call& c) -> Outputs { return FloorDivide(c[0], c[1]); }},
    {"FloorMod", [](Call& c) -> Outputs { return FloorModulo(c[0], c[1]); }},
    {"Maximum", Binary<ScalarOp::kMax>},
    {"Minimum", Binary<ScalarOp::kMin>},
    {"Mod TruncateMod", Binary<ScalarOp::kModulo>},
    {"Mul", Binary<ScalarOp::kMultiply>},
    {"MulNoNan", [](Call& c) -> Outputs { return ZeroWhereZero(c[1], c[0] * c[1]); }},
    {"Pow", Binary<ScalarOp::kPower>},
    {"SquaredDifference",
     [](Call& c) -> Outputs {
       const Array difference = c[0] - c[1];
       return difference * difference;
     }},
    {"Sub", Binary<ScalarOp::kSubtract>},
    {"TruncateDiv", [](Call& c) -> Outputs { return Truncate(c[0] / c[1]); }},
    {"Xdivy", [](Call& c) -> Outputs { return ZeroWhereZero(c[0], c[0] / c[1]); }},
    {"Xlog1py", [](Call& c) -> Outputs { return ZeroWhereZero(c[0], c[0] * Log1p(c[1])); }},
    {"Xlogy", [](Call& c) -> Outputs { return ZeroWhereZero(c[0], c[0] * Log(c[1])); }},
    {"FakeQuantWithMinMaxArgs",
     [](Call& c) {
       return FakeQuantize(c, ScalarLike(c[0], c.node.Float("min", -6)),
                           ScalarLike(c[0], c.node.Float("max", 6)));
     }},
    {"FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
     [](Call& c) { return FakeQuantize(c, c[1], c[2]); }},

    {"BitwiseAnd", [](Call& c) -> Outputs { return BitwiseAnd(c[0], c[1]); }},
    {"BitwiseOr", [](Call& c) -> Outputs { return BitwiseOr(c[0], c[1]); }},
    {"BitwiseXor", [](Call& c) -> Outputs { return BitwiseXor(c[0], c[1]); }},
    {"Invert", Function<BitwiseNot>},
    {"LeftShift", [](Call& c) -> Outputs { return ShiftLeft(c[0], c[1]); }},
    {"RightShift", [](Call& c) -> Outputs { return ShiftRight(c[0], c[1]); }},

    {"ApproximateEqual",
     [](Call& c) -> Outputs { return Abs(c[0] - c[1]) < c.node.Float("tolerance", 1e-5); }},
    {"Equal", Equality<ScalarOp::kEqual>},
    {"Greater", Binary<ScalarOp::kGreater>},
    {"GreaterEqual", Binary<ScalarOp::kGreaterEqual>},
    {"Less", Binary<ScalarOp::kLess>},
    {"LessEqual", Binary<ScalarOp::kLessEqual>},
    {"LogicalAnd", Binary<ScalarOp::kAnd>},
    {"LogicalOr", Binary<ScalarOp::kOr>},
    {"NotEqual", Equality<ScalarOp::kNotEqual>},
    {"Select", SelectRows, Op::kRearrangesAllButFirst},
    {"SelectV2", [](Call& c) -> Outputs { return Select(c[0], c[1], c[2]); },
     Op::kRearrangesAllButFirst},

    {"All Min", Reduction<Aggregator::kMin>},
    {"Any Max", Reduction<Aggregator::kMax>},
    {"Mean", Reduction<Aggregator::kAvg>},
    {"Prod", Reduction<Aggregator::kProd>},
    {"Sum", Reduction<Aggregator::kSum>},
    {"ArgMax", Arg<Aggregator::kMax>},
    {"ArgMin", Arg<Aggregator::kMin>},
    {"EuclideanNorm",
     [](Call& c) -> Outputs {
       const Array x = IsFloating(c[0].type) ? c[0] : Cast(c[0], DataType::kDouble);
       return Cast(Sqrt(Reduce(x * x, Aggregator::kSum, c[1].integers(), c.node.Flag("keep_dims"))),
                   c[0].type);
     }},
    {"L2Loss",
     [](Call& c) -> Outputs { return Reduce(c[0] * c[0], Aggregator::kSum, AllAxes(c[0])) / 2; }},
    {"SoftmaxCrossEntropyWithLogits", [](Call& c) { return CrossEntropy(c[0], c[1]); }, Op::kPlain,
     "loss backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits",
     [](Call& c) -> Outputs {
       const Array labels =
           OneHot(c[1], c[0].dim(-1), -1, ScalarLike(c[0], 1), ScalarLike(c[0], 0));
       return {-Gather(LogSoftmax(c[0], -1), c[1], 1, 1), Softmax(c[0], -1) - labels};
     },
     Op::kPlain, "loss backprop"},

    {"BatchMatMul BatchMatMulV2 BatchMatMulV3",
     [](Call& c) -> Outputs {
       const DataType type = c.Type("Tout", c[0].type);
       return MatMul(Swapped(Cast(c[0], type), c.node.Flag("adj_x")),
                     Swapped(Cast(c[1], type), c.node.Flag("adj_y")));
     }},
    {"Einsum",
     [](Call& c) -> Outputs {
       return Einsum(c.node.String("equation"), c.Arrays(0, c.inputs.size()));
     }},
    {"Cholesky", [](Call& c) -> Outputs { return Cholesky(c[0]); }},
    {"MatrixDeterminant", [](Call& c) -> Outputs { return Determinant(c[0]); }},
    {"MatrixInverse",
     [](Call& c) -> Outputs { return Inverse(Swapped(c[0], c.node.Flag("adjoint"))); }},
    {"MatrixSolve",
     [](Call& c) -> Outputs { return Solve(Swapped(c[0], c.node.Flag("adjoint")), c[1]); }},
    {"MatMul SparseMatMul",
     [](Call& c) -> Outputs {
       return MatMul(Swapped(c[0], c.node.Flag("transpose_a")),
                     Swapped(c[1], c.node.Flag("transpose_b")));
     }},
};

}  // namespace

absl::Span<const Op> MathOps() { return kMathOps; }

}  // namespace rankex::tensorflow
