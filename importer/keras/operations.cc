// What a functional model holds beside its layers: keras.ops and operators in Keras 3, where masks
// are spelt with them too, and TensorFlow's functions in Keras 2.

#include <algorithm>

#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

// The arguments from `first` on that have these names. A plain number takes the type of the
// tensors.
std::vector<Array> Operands(Call& c, int first, std::initializer_list<const char*> names) {
  std::vector<const Argument*> arguments;
  std::vector<Array> tensors;
  for (const char* name : names) {
    const Argument* argument = arguments.emplace_back(c.Find(first++, name));
    if (argument == nullptr ||
        (!argument->json && (argument->tensors.size() != 1 || !argument->tensors[0].array))) {
      Refuse("its operand ", arguments.size(), " is missing or is not one tensor");
    }
    if (!argument->json) tensors.push_back(argument->tensors[0].array);
  }
  const DataType type = tensors.empty() ? DataType::kFloat : Promoted(tensors)[0].type;
  std::vector<Array> operands;
  for (const Argument* argument : arguments) {
    if (!argument->json) {
      operands.push_back(argument->tensors[0].array);
    } else if (type == DataType::kString) {
      operands.push_back(c.builder.Constant(NdArray::OfStrings({}, {argument->json->ToText()})));
    } else {
      const Array exact = ToConstant(c.builder, *argument->json, DataType::kDouble);
      const std::string text = argument->json->ToJson();
      const bool is_whole =
          text.find_first_of(".eE") == std::string::npos || text == "true" || text == "false";
      operands.push_back(Cast(exact, IsFloating(type)          ? type
                                     : !is_whole               ? DataType::kFloat
                                     : type == DataType::kBool ? DataType::kInt32
                                                               : type));
    }
  }
  return Promoted(std::move(operands));
}

std::vector<Array> Pair(Call& c) { return Operands(c, 0, {"x1 x a", "x2 y b"}); }

Array Real(const Array& x) { return IsFloating(x.type) ? x : Cast(x, DataType::kFloat); }
Array Truth(const Array& x) { return Cast(x, DataType::kBool); }
Array X(Call& c) { return c.Input().array; }

Axes Integers(Call& c, int position, const char* names, Axes otherwise) {
  const std::optional<JsonValue> json = c.Parameter(position, names);
  if (!json) return otherwise;
  Axes integers;
  for (const JsonValue& element : Elements(*json))
    integers.push_back(element.is_null() ? kOpen : ToInteger(element, names));
  return integers;
}

int64_t OneAxis(Call& c, int64_t otherwise) {
  const Axes axes = Integers(c, 1, "axis", {otherwise});
  if (axes.size() != 1) Refuse("it takes one axis");
  return axes[0];
}

bool IsSet(Call& c, const char* name) {
  const std::optional<JsonValue> flag = c.Parameter(-1, name);
  return flag && ToNumber(*flag, name) != 0;
}

template <ScalarOp kOp>
Values Binary(Call& c) {
  const std::vector<Array> x = Pair(c);
  if (kOp == ScalarOp::kAnd || kOp == ScalarOp::kOr) return {Apply(kOp, Truth(x[0]), Truth(x[1]))};
  return {kOp == ScalarOp::kDivide ? Real(x[0]) / Real(x[1]) : Apply(kOp, x[0], x[1])};
}

template <ScalarOp kOp>
Values OfReal(Call& c) {
  return {Apply(kOp, Real(X(c)))};
}

template <Aggregator kAggregator, bool kIsLogical = false>
Values Reduction(Call& c) {
  Array x = kIsLogical ? Truth(X(c)) : kAggregator == Aggregator::kAvg ? Real(X(c)) : X(c);
  if (!kIsLogical && x.type == DataType::kBool) x = Cast(x, DataType::kInt32);
  return {Reduce(x, kAggregator, Integers(c, 1, "axis", AllAxes(x)), IsSet(c, "keepdims"))};
}

template <Array (*kJoin)(const std::vector<Array>&, int64_t)>
Values Join(Call& c) {
  const int64_t axis = OneAxis(c, 0);
  return {Rearranged(c.Inputs(), [axis](const std::vector<Array>& parts) {
    return kJoin(Promoted(parts), axis);
  })};
}

// The type that the option or argument `dtype` names, or else `otherwise`.
DataType TypeOf(Call& c, DataType otherwise) {
  const std::optional<JsonValue> name =
      c.is_keras_2() && c.Find(1, "dtype") == nullptr ? std::nullopt : c.Parameter(1, "dtype");
  return name ? ToDataType(name->ToText()) : otherwise;
}

// One index of x[...], which applies to `axis` and moves that on.
Array Subscripted(const Array& x, JsonValue index, int& axis, int after) {
  if (index.is_null()) return ExpandDims(x, axis++);
  if (!index.is_object()) {
    const int64_t place = ToInteger(index, "an index");
    if (place < -x.dim(axis) || place >= x.dim(axis))
      Refuse("the index ", place, " is beyond its axis");
    return Pick(x, axis, place < 0 ? place + x.dim(axis) : place);
  }
  const JsonValue slice = index.Find("config").value_or(index);
  if (!slice.Find("start")) {
    if (index.Find("class_name").value_or(index).ToText() != "__ellipsis__")
      Refuse("the index ", index.Excerpt(), " is not supported");
    axis = std::max(axis, x.rank() - after);
    return x;
  }
  const auto part = [&](const char* name, int64_t otherwise) {
    const std::optional<JsonValue> given = slice.Find(name);
    return given && !given->is_null() ? ToInteger(*given, name) : otherwise;
  };
  const int64_t step = part("step", 1);
  const int64_t size = x.dim(axis);
  const Stride stride = ClampSlice(size, part("start", step > 0 ? 0 : -1),
                                   part("stop", step > 0 ? size : -size - 1), step);
  return Slice(x, axis++, stride.start, stride.count, stride.step);
}

Values GetItem(Call& c) {
  const std::optional<JsonValue> key = c.Parameter(1, "key slice_spec");
  if (!key) Refuse("it has no index");
  return {Rearranged(c.Input(), [indexes = Elements(*key)](Array x) {
    int axis = 0;
    auto after = static_cast<int>(std::ranges::count(indexes, false, &JsonValue::is_null));
    for (const JsonValue& index : indexes) {
      if (!index.is_null()) --after;
      x = Subscripted(x, index, axis, after);
    }
    return x;
  })};
}

Values SqueezeAxes(Call& c) {
  const Shape shape = X(c).shape;
  Axes ones;
  // The batch has size 1 only here.
  for (int axis = 1; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) ones.push_back(axis);
  }
  return {Rearranged(c.Input(), [axes = Integers(c, 1, "axis", ones)](const Array& x) {
    return Squeeze(x, axes);
  })};
}

Values TransposeAxes(Call& c) {
  Axes reversed = AllAxes(X(c));
  std::ranges::reverse(reversed);
  return {Rearranged(c.Input(), [order = Integers(c, 1, "axes perm", reversed)](const Array& x) {
    return Transpose(x, order);
  })};
}

Values Broadcast(Call& c) {
  Shape shape = Integers(c, 1, "shape", {});
  const Array x = X(c);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] < 0) shape[axis] = x.dim(axis - std::ssize(shape));
  }
  return {BroadcastTo(x, shape)};
}

Values MatrixProduct(Call& c) {
  const std::vector<Array> x = Pair(c);
  return {MatMul(IsSet(c, "transpose_a") ? MoveAxis(x[0], -1, -2) : x[0],
                 IsSet(c, "transpose_b") ? MoveAxis(x[1], -1, -2) : x[1])};
}

Values EinsteinSum(Call& c) {
  std::vector<Array> operands;
  for (int i = 0; const Array operand = c.Tensor(i, "").array; ++i) operands.push_back(operand);
  return {Einsum(c.layer.Text("subscripts"), Promoted(operands))};
}

Values Clip(Call& c) {
  const auto bound = [&](int position, const char* names) {
    const std::optional<JsonValue> json = c.Parameter(position, names);
    if (!json) Refuse("it lacks a bound");
    return ToConstant(c.builder, *json, X(c).type);
  };
  return {
      Minimum(Maximum(X(c), bound(1, "x_min clip_value_min")), bound(2, "x_max clip_value_max"))};
}

constexpr Kind kOperationsKinds[] = {
    {"Add tf.__operators__.add tf.math.add", Binary<ScalarOp::kAdd>},
    {"Subtract tf.math.subtract", Binary<ScalarOp::kSubtract>},
    {"Multiply tf.math.multiply", Binary<ScalarOp::kMultiply>},
    {"Divide TrueDivide tf.math.divide tf.math.truediv", Binary<ScalarOp::kDivide>},
    {"Power tf.math.pow", Binary<ScalarOp::kPower>},
    {"Maximum tf.math.maximum", Binary<ScalarOp::kMax>},
    {"Minimum tf.math.minimum", Binary<ScalarOp::kMin>},
    {"Equal tf.math.equal", Binary<ScalarOp::kEqual>},
    {"NotEqual tf.math.not_equal", Binary<ScalarOp::kNotEqual>},
    {"Less tf.math.less", Binary<ScalarOp::kLess>},
    {"LessEqual tf.math.less_equal", Binary<ScalarOp::kLessEqual>},
    {"Greater tf.math.greater", Binary<ScalarOp::kGreater>},
    {"GreaterEqual tf.math.greater_equal", Binary<ScalarOp::kGreaterEqual>},
    {"LogicalAnd tf.math.logical_and", Binary<ScalarOp::kAnd>},
    {"LogicalOr tf.math.logical_or", Binary<ScalarOp::kOr>},
    {"Matmul tf.linalg.matmul", MatrixProduct},
    {"Einsum", EinsteinSum},
    {"Where tf.where",
     [](Call& c) -> Values {
       const std::vector<Array> x = Operands(c, 1, {"x1 x", "x2 y"});
       return {Select(Truth(Operands(c, 0, {"condition"})[0]), x[0], x[1])};
     }},
    {"Clip tf.clip_by_value", Clip},

    {"Exp tf.math.exp", OfReal<ScalarOp::kExp>},
    {"Log tf.math.log", OfReal<ScalarOp::kLog>},
    {"Sqrt tf.math.sqrt", OfReal<ScalarOp::kSqrt>},
    {"Tanh tf.math.tanh", OfReal<ScalarOp::kTanh>},
    {"Sigmoid tf.math.sigmoid", OfReal<ScalarOp::kSigmoid>},
    {"Relu tf.nn.relu", OfReal<ScalarOp::kRelu>},
    {"Log1p tf.math.log1p", [](Call& c) -> Values { return {Log1p(Real(X(c)))}; }},
    {"Softplus tf.math.softplus", [](Call& c) -> Values { return {Softplus(Real(X(c)))}; }},
    {"Softmax tf.nn.softmax",
     [](Call& c) -> Values { return {Softmax(Real(X(c)), OneAxis(c, -1))}; }},
    {"Negative tf.math.negative", [](Call& c) -> Values { return {-X(c)}; }},
    {"Abs Absolute tf.math.abs", [](Call& c) -> Values { return {Abs(X(c))}; }},
    {"Square tf.math.square", [](Call& c) -> Values { return {X(c) * X(c)}; }},
    {"Sign tf.math.sign", [](Call& c) -> Values { return {Sign(X(c))}; }},
    {"Isnan tf.math.is_nan",
     [](Call& c) -> Values { return {Apply(ScalarOp::kIsNan, Real(X(c)))}; }},
    {"LogicalNot tf.math.logical_not", [](Call& c) -> Values { return {Not(Truth(X(c)))}; }},
    {"StopGradient tf.stop_gradient tf.identity", [](Call& c) -> Values { return {X(c)}; }},
    {"Cast tf.cast", [](Call& c) -> Values { return {Cast(X(c), TypeOf(c, X(c).type))}; }},
    {"ZerosLike tf.zeros_like",
     [](Call& c) -> Values { return {c.builder.Full(X(c).shape, 0, TypeOf(c, X(c).type))}; }},
    {"OnesLike tf.ones_like",
     [](Call& c) -> Values { return {c.builder.Full(X(c).shape, 1, TypeOf(c, X(c).type))}; }},

    {"Sum tf.math.reduce_sum", Reduction<Aggregator::kSum>},
    {"Mean tf.math.reduce_mean", Reduction<Aggregator::kAvg>},
    {"Prod tf.math.reduce_prod", Reduction<Aggregator::kProd>},
    {"Max Amax tf.math.reduce_max", Reduction<Aggregator::kMax>},
    {"Min Amin tf.math.reduce_min", Reduction<Aggregator::kMin>},
    {"Any tf.math.reduce_any", Reduction<Aggregator::kMax, true>},
    {"All tf.math.reduce_all", Reduction<Aggregator::kMin, true>},
    {"Normalize tf.math.l2_normalize",
     [](Call& c) -> Values {
       if (c.layer.Integer("order", 2) != 2) Refuse("only the order 2 is supported");
       return {UnitLength(Real(X(c)), Integers(c, 1, "axis", AllAxes(X(c))), c.is_keras_2())};
     }},

    {"GetItem tf.__operators__.getitem", GetItem},
    {"Concatenate tf.concat", Join<Concat>},
    {"Stack tf.stack", Join<Stack>},
    {"ExpandDims tf.expand_dims",
     [](Call& c) -> Values {
       return {Rearranged(c.Input(),
                          [axis = OneAxis(c, 0)](const Array& x) { return ExpandDims(x, axis); })};
     }},
    {"Reshape tf.reshape",
     [](Call& c) -> Values {
       return {Rearranged(c.Input(), [shape = Integers(c, 1, "newshape shape", {})](
                                         const Array& x) { return Reshape(x, shape); })};
     }},
    {"Squeeze tf.squeeze tf.compat.v1.squeeze", SqueezeAxes},
    {"Transpose tf.transpose tf.compat.v1.transpose", TransposeAxes},
    {"BroadcastTo", Broadcast},
};

}  // namespace

absl::Span<const Kind> OperationKinds() { return kOperationsKinds; }

}  // namespace rankex::keras
