// Operations on single elements, reductions and products.

#include <algorithm>
#include <cfloat>

#include "importer/array/linear_algebra.h"
#include "importer/onnx/quantized.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.
using enum ScalarOp;

template <ScalarOp kOp>
Array Unary(const Call& c) {
  return Apply(kOp, c[0]);
}

template <Array (*kFunction)(const Array&)>
Array Unary(const Call& c) {
  return kFunction(c[0]);
}

// Before opset 7, `axis` says where the second operand lines up with the first.
Array SecondOperand(const Call& c) {
  return c.opset < 7 && c.Has("axis") ? Along(c[1], c[0], c.Integer("axis")) : c[1];
}

template <ScalarOp kOp>
Array Binary(const Call& c) {
  return Apply(kOp, c[0], SecondOperand(c));
}

template <ScalarOp kOp>
Array Variadic(const Call& c) {
  Array result = c[0];
  for (size_t i = 1; i < c.inputs.size(); ++i) result = Apply(kOp, result, c[i]);
  return result;
}

Array Power(const Call& c) {
  const Array exponent = SecondOperand(c);
  const bool is_mixed = !IsFloating(c[0].type) && IsFloating(exponent.type);
  const DataType type = is_mixed ? DataType::kDouble : c[0].type;
  return Cast(Apply(kPower, Cast(c[0], type), Cast(exponent, type)), c[0].type);
}

Array Modulo(const Call& c) {
  return c.Flag("fmod") ? Apply(kModulo, c[0], c[1]) : FloorModulo(c[0], c[1]);
}

// PyTorch also emits these for masks of bools.
template <Array (*kFunction)(const Array&, const Array&)>
Array Bitwise(const Call& c) {
  const DataType type = c[0].type == DataType::kBool ? DataType::kInt32 : c[0].type;
  return Cast(kFunction(Cast(c[0], type), Cast(c[1], type)), c[0].type);
}

Array BitShift(const Call& c) {
  const bool is_left = c.Choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
  // A shift by a negative amount, or by the whole width, leaves only what fills in.
  const Array is_within = (c[1] >= 0) & (c[1] < Info(c[0].type).size * 8);
  const Array zero = ScalarLike(c[0], 0);
  if (is_left) return ShiftLeft(Select(is_within, c[0], zero), c[1]);
  const Array sign = Info(c[0].type).kind == 'u' ? zero : -Cast(c[0] < 0, c[0].type);
  return Select(is_within, ShiftRight(c[0], c[1]), sign);
}

Array Clip(const Call& c) {
  Array x = c[0];
  if (c.opset < 11) return Minimum(Maximum(x, c.Number("min", -FLT_MAX)), c.Number("max", FLT_MAX));
  if (c.Optional(1)) x = Maximum(x, c[1]);
  return c.Optional(2) ? Minimum(x, c[2]) : x;
}

Array Celu(const Call& c) {
  const double alpha = c.Number("alpha", 1);
  return Select(c[0] > 0, c[0], Expm1(c[0] / alpha) * alpha);
}

Array PRelu(const Call& c) {
  const bool per_channel = c.opset < 7 && c[1].rank() == 1 && c[0].rank() > 1;
  return Select(c[0] < 0, c[0] * (per_channel ? Along(c[1], c[0], 1) : c[1]), c[0]);
}

Array Shrink(const Call& c) {
  const double limit = c.Number("lambd", 0.5);
  return Select(Abs(c[0]) > limit, c[0] - Sign(c[0]) * c.Number("bias", 0), ScalarLike(c[0], 0));
}

Array IsInfinite(const Call& c) {
  const auto detects = [&](const char* side, double value) {
    return Equal(c[0], value) & c.builder.Scalar(c.Flag(side, true) ? 1 : 0, DataType::kBool);
  };
  return detects("detect_positive", kInfinity) | detects("detect_negative", -kInfinity);
}

Array CastTo(const Array& x, DataType type) {
  if (x.type != type && (x.type == DataType::kString || type == DataType::kString)) {
    Refuse("a cast between strings and numbers is not supported");
  }
  return Cast(x, type);
}

Arrays Dropout(const Call& c) {
  const bool trains = c.Optional(2) && c[2].value() != 0;
  if (trains && (!c.Optional(1) || c[1].value() != 0)) {
    Refuse("the model was exported in training mode; export it for inference");
  }
  return {c[0], c.builder.Full(c[0].shape, 1, c.opset < 10 ? c[0].type : DataType::kBool)};
}

// ---- Reductions.

Axes ReducedAxes(const Call& c) {
  const Axes axes = c.AttributeOrInput("axes", 1);
  return axes.empty() && !c.Flag("noop_with_empty_axes") ? AllAxes(c[0]) : axes;
}

Array Fold(const Call& c, const Array& x, Aggregator aggregator = Aggregator::kSum) {
  return Reduce(x, aggregator, ReducedAxes(c), c.Flag("keepdims", true));
}

template <Aggregator kAggregator>
Array Fold(const Call& c) {
  return Fold(c, c[0], kAggregator);
}

// On whole numbers, a formula is computed in double and then truncated.
Array AsReals(const Array& x, absl::FunctionRef<Array(const Array&)> formula) {
  return Cast(formula(IsFloating(x.type) ? x : Cast(x, DataType::kDouble)), x.type);
}

Array ReduceL2(const Call& c) {
  return AsReals(c[0], [&](const Array& x) { return Sqrt(Fold(c, x * x)); });
}

Array ReduceLogSumExp(const Call& c) {
  return AsReals(
      c[0], [&](const Array& x) { return LogSumExp(x, ReducedAxes(c), c.Flag("keepdims", true)); });
}

template <Aggregator kAggregator>
Array ArgFold(const Call& c) {
  const int axis = c[0].Axis(c.Integer("axis", 0));
  const Array place =
      Cast(ArgReduce(c[0], kAggregator, axis, c.Flag("select_last_index")), DataType::kInt64);
  return c.Flag("keepdims", true) ? ExpandDims(place, axis) : place;
}

template <Aggregator kAggregator>
Array Cumulative(const Call& c) {
  return Scan(c[0], kAggregator, c[1].integer(), c.Flag("exclusive"), c.Flag("reverse"));
}

Array Hardmax(const Array& x, int64_t axis) {
  const Array best = ExpandDims(ArgReduce(x, Aggregator::kMax, axis), axis);
  return Cast(Equal(Positions(x, axis), best), x.type);
}

// Before opset 13 these work on all the axes from `axis` on together.
template <Array (*kFunction)(const Array&, int64_t)>
Array OverAxis(const Call& c) {
  const Array& x = c[0];
  const int axis = x.Axis(c.Integer("axis", c.opset < 13 && x.rank() > 1 ? 1 : -1));
  if (c.opset >= 13 || axis == x.rank() - 1) return kFunction(x, axis);
  return Reshape(kFunction(AsMatrix(x, axis), 1), x.shape);
}

Arrays TopK(const Call& c) {
  const int64_t axis = c.Integer("axis", -1);
  const int64_t k = c.opset < 10 ? c.Integer("k") : c[1].integer();
  const Array places = TopPositions(c[0], axis, k, c.Flag("largest", true));
  return {GatherElements(c[0], places, axis, Outside::kArbitrary), Cast(places, DataType::kInt64)};
}

// ---- Products.

Array Scaled(const Array& x, double factor) { return factor == 1 ? x : x * factor; }

Array Gemm(const Call& c) {
  for (const size_t i : {0, 1}) OfRank(c[i], 2, "an operand");
  Array product = Scaled(MatMulOf(c.input(0), c.input(1), c.Flag("transA"), c.Flag("transB")),
                         c.Number("alpha", 1));
  const double beta = c.Number("beta", 1);
  return c.Optional(2) && beta != 0 ? product + Scaled(c[2], beta) : product;
}

Array FusedGemm(const Call& c) {
  const Array x = Gemm(c);
  const std::string activation = c.Text("activation", "");
  if (activation == "LeakyRelu") return LeakyRelu(x, c.Number("activation_alpha", 0.01F));
  return Apply(
      c.Choice<ScalarOp>("activation", {{"Relu", kRelu}, {"Sigmoid", kSigmoid}, {"Tanh", kTanh}}),
      x);
}

Array FusedMatMul(const Call& c) {
  const auto operand = [&](size_t i, const char* batch_flag, const char* flag) {
    if (c[i].rank() < 2) return c[i];
    const Array x = c.Flag(batch_flag) ? MoveAxis(c[i], 0, -2) : c[i];
    return c.Flag(flag) ? MoveAxis(x, -1, -2) : x;
  };
  return Scaled(MatMul(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB")),
                c.Number("alpha", 1));
}

using C = const Call&;

constexpr Operation kMathOperations[] = {
    {"Abs", Unary<kFabs>},
    {"Acos", Unary<kAcos>},
    {"Acosh", Unary<Acosh>},
    {"Add", Binary<kAdd>},
    {"And", Binary<kAnd>},
    {"ArgMax", ArgFold<Aggregator::kMax>},
    {"ArgMin", ArgFold<Aggregator::kMin>},
    {"Asin", Unary<kAsin>},
    {"Asinh", Unary<Asinh>},
    {"Atan", Unary<kAtan>},
    {"Atanh", Unary<Atanh>},
    {"BitShift", BitShift},
    {"BitwiseAnd", Bitwise<BitwiseAnd>},
    {"BitwiseNot", Unary<BitwiseNot>},
    {"BitwiseOr", Bitwise<BitwiseOr>},
    {"BitwiseXor", Bitwise<BitwiseXor>},
    {"Cast", [](C c) { return CastTo(c[0], OrRefuse(ToDataType(c.Integer("to")))); }},
    {"CastLike", [](C c) { return CastTo(c[0], c[1].type); }},
    {"Ceil", Unary<kCeil>},
    {"Celu", Celu},
    {"Clip", Clip},
    {"Cos", Unary<kCos>},
    {"Cosh", Unary<kCosh>},
    {"CumProd", Cumulative<Aggregator::kProd>},
    {"CumSum", Cumulative<Aggregator::kSum>},
    {"Div", Binary<kDivide>},
    {"Dropout", Dropout},
    {"Det", [](const Call& c) { return Determinant(c[0]); }},
    {"Einsum", [](C c) { return Einsum(c.Text("equation", ""), c.AllInputs()); }},
    {"Elu", [](C c) { return Elu(c[0], c.Number("alpha", 1)); }},
    {"Equal", Binary<kEqual>},
    {"Erf", Unary<kErf>},
    {"Exp", Unary<kExp>},
    {"Floor", Unary<kFloor>},
    {"Gelu",
     [](C c) {
       return Gelu(c[0], c.Choice<bool>("approximate", {{"none", false}, {"tanh", true}}));
     }},
    {"Gemm", Gemm},
    {"Greater", Binary<kGreater>},
    {"GreaterOrEqual", Binary<kGreaterEqual>},
    {"HardSigmoid",
     [](C c) { return HardSigmoid(c[0], c.Number("alpha", 0.2F), c.Number("beta", 0.5)); }},
    {"HardSwish", [](C c) { return c[0] * HardSigmoid(c[0], 1.0F / 6, 0.5); }},
    {"Hardmax", OverAxis<Hardmax>},
    {"IsInf", IsInfinite},
    {"IsNaN", Unary<kIsNan>},
    {"LeakyRelu", [](C c) { return LeakyRelu(c[0], c.Number("alpha", 0.01F)); }},
    {"Less", Binary<kLess>},
    {"LessOrEqual", Binary<kLessEqual>},
    {"Log", Unary<kLog>},
    {"LogSoftmax", OverAxis<LogSoftmax>},
    {"MatMul", [](C c) { return MatMulOf(c.input(0), c.input(1)); }},
    {"Max", Variadic<kMax>},
    {"Mean", [](C c) { return Variadic<kAdd>(c) / static_cast<double>(c.inputs.size()); }},
    {"Min", Variadic<kMin>},
    {"Mish", [](C c) { return c[0] * Tanh(Softplus(c[0])); }},
    {"Mod", Modulo},
    {"Mul", Binary<kMultiply>},
    {"Neg", Unary<kNegate>},
    {"Not", Unary<kNot>},
    {"Or", Binary<kOr>},
    {"PRelu", PRelu},
    {"Pow", Power},
    {"Reciprocal", [](C c) { return 1 / c[0]; }},
    {"ReduceL1", [](C c) { return Fold(c, Abs(c[0])); }},
    {"ReduceL2", ReduceL2},
    {"ReduceLogSum", [](C c) { return AsReals(Fold(c, c[0]), Log); }},
    {"ReduceLogSumExp", ReduceLogSumExp},
    {"ReduceMax", Fold<Aggregator::kMax>},
    {"ReduceMean", Fold<Aggregator::kAvg>},
    {"ReduceMin", Fold<Aggregator::kMin>},
    {"ReduceProd", Fold<Aggregator::kProd>},
    {"ReduceSum", Fold<Aggregator::kSum>},
    {"ReduceSumSquare", [](C c) { return Fold(c, c[0] * c[0]); }},
    {"Relu", Unary<kRelu>},
    {"Round", Unary<Round>},
    {"Selu",
     [](C c) {
       return Selu(c[0], c.Number("alpha", 1.67326319F), c.Number("gamma", 1.05070102F));
     }},
    {"Shrink", Shrink},
    {"Sigmoid", Unary<kSigmoid>},
    {"Sign", Unary<Sign>},
    {"Sin", Unary<kSin>},
    {"Sinh", Unary<kSinh>},
    {"Softmax", OverAxis<Softmax>},
    {"Softplus", Unary<Softplus>},
    {"Softsign", Unary<Softsign>},
    {"Sqrt", Unary<kSqrt>},
    {"Sub", Binary<kSubtract>},
    {"Sum", Variadic<kAdd>},
    {"Swish", [](C c) { return c[0] * Sigmoid(Scaled(c[0], c.Number("alpha", 1))); }},
    {"Tan", Unary<kTan>},
    {"Tanh", Unary<kTanh>},
    {"ThresholdedRelu",
     [](C c) { return Select(c[0] > c.Number("alpha", 1), c[0], ScalarLike(c[0], 0)); }},
    {"TopK", TopK},
    {"Where", [](C c) { return Select(c[0], c[1], c[2]); }},
    {"Xor", Binary<kNotEqual>},
    {"com.microsoft.BiasGelu", [](C c) { return Gelu(c[0] + c[1], false); }},
    {"com.microsoft.FastGelu", [](C c) { return Gelu(c.Optional(1) ? c[0] + c[1] : c[0], true); }},
    {"com.microsoft.FusedGemm", FusedGemm},
    {"com.microsoft.FusedMatMul", FusedMatMul},
    {"com.microsoft.Gelu", [](C c) { return Gelu(c[0], false); }},
    {"com.microsoft.QuickGelu",
     [](C c) { return c[0] * Sigmoid(c[0] * c.Number("alpha", 1.702F)); }},
};

}  // namespace

absl::Span<const Operation> MathOperations() { return kMathOperations; }

}  // namespace rankex::onnx
