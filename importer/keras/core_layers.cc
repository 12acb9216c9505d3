// Layers with weights over the last axis, normalizations, activations, and what only training
// needs.

#include <algorithm>

#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

WeightNames KernelAndBias(const Layer& layer) {
  return {"kernel", layer.Flag("use_bias", true) ? "bias" : ""};
}

Array Plus(const Array& x, const Array& bias) { return bias ? x + bias : x; }

Values Dense(Call& c) {
  const Array x = c.Numbers();
  const int64_t units = c.layer.Integer("units");
  return {c.Activate(
      Plus(MatMul(x, c.Weight("kernel", {x.dim(-1), units})), c.Weight("bias", {units})))};
}

Values EinsumDense(Call& c) {
  c.layer.Find("output_shape");  // The kernel has it.
  const Array product =
      Einsum(c.layer.Text("equation"), {c.Numbers(), c.Weight("kernel", {kOpen})});
  return {c.Activate(Plus(product, c.Weight("bias", {kOpen})))};
}

Values Embedding(Call& c) {
  const Array given = c.Input().array;
  const Array ids = IsInteger(given.type) ? given : Cast(given, DataType::kInt32);
  const Array table =
      c.Weight("embeddings", {c.layer.Integer("input_dim"), c.layer.Integer("output_dim")});
  const Array mask = c.layer.Flag("mask_zero") ? Not(Equal(given, 0)) : Array();
  return {{Gather(table, ids, 0, 0, c.is_keras_2() ? Outside::kFails : Outside::kFromEnd), mask}};
}

Values Masking(Call& c) {
  const Array x = c.Numbers();
  const Array blank =
      ToConstant(c.builder, c.layer.Find("mask_value").value_or(c.layer.config), x.type);
  const Array mask = Reduce(Not(Equal(x, blank)), Aggregator::kMax, {-1});
  return {{Select(ExpandDims(mask, -1), x, ScalarLike(x, 0)), mask}};
}

// ---- Normalizations.

// The axes that the option `axis` names, in rising order.
Axes AxesOf(const Call& c, const Array& x) {
  Axes axes = c.layer.Integers("axis", {-1});
  for (int64_t& axis : axes) axis = x.Axis(axis);
  std::ranges::sort(axes);
  return axes;
}

// The shape of `x` with 1 for every other axis.
Shape Along(const Array& x, const Axes& axes) {
  Shape shape(x.rank(), 1);
  for (const int64_t axis : axes) shape[axis] = x.shape[axis];
  return shape;
}

// A weight with a number for each place along the axes, shaped to meet `x`. It may be null.
Array WeightAlong(const Call& c, const std::string& name, const Array& x, const Axes& axes) {
  const Array weight = c.Weight(name, {kOpen});
  return weight ? Reshape(weight, Along(x, axes)) : weight;
}

WeightNames ScaleAndOffset(const Layer& layer) {
  const bool is_rms = layer.Flag("rms_scaling");
  return {layer.Flag("scale", true) || is_rms ? "gamma" : "",
          layer.Flag("center", true) && !is_rms ? "beta" : ""};
}

WeightNames BatchWeights(const Layer& layer) {
  WeightNames names = ScaleAndOffset(layer);
  names.insert(names.end(), {"~mean", "~variance"});
  if (layer.Flag("renorm"))
    names.insert(names.end(), {"~deviation", "~renorm_mean", "~renorm_deviation"});
  return names;
}

Values BatchNormalization(Call& c) {
  const Array x = c.Numbers();
  const auto weight = [&, axes = AxesOf(c, x)](const char* name) {
    return WeightAlong(c, name, x, axes);
  };
  return {Normalize(x, {weight("mean"), weight("variance")}, c.layer.Number("epsilon"),
                    weight("gamma"), weight("beta"))};
}

Values LayerNormalization(Call& c) {
  const Array x = c.Numbers();
  const Axes axes = AxesOf(c, x);
  Moments moments = MomentsOf(x, axes);
  if (c.layer.Flag("rms_scaling")) moments.mean = ScalarLike(x, 0);
  return {Normalize(x, moments, c.layer.Number("epsilon"), WeightAlong(c, "gamma", x, axes),
                    WeightAlong(c, "beta", x, axes))};
}

Values RmsNormalization(Call& c) {
  const Array x = c.Numbers();
  const Axes axes = AxesOf(c, x);
  const Array mean_square = Reduce(x * x, Aggregator::kAvg, axes, true);
  return {x / Sqrt(mean_square + c.layer.Number("epsilon")) * WeightAlong(c, "scale", x, axes)};
}

Values GroupNormalization(Call& c) {
  if (c.Input().mask) Refuse("a mask is not supported here");
  const int64_t axis = c.layer.Integer("axis", -1);
  const Array x = MoveAxis(c.Numbers(), axis, -1);
  const int64_t groups =
      c.layer.Integer("groups") == -1 ? x.dim(-1) : Size(c.layer.Integer("groups"), "groups");
  const Array grouped =
      Reshape(x, {x.dim(0), kOpen, groups, x.dim(-1) / std::max<int64_t>(groups, 1)});
  Array y = Reshape(
      Normalize(grouped, MomentsOf(grouped, {1, 3}), c.layer.Number("epsilon"), {}, {}), x.shape);
  if (const Array gamma = c.Weight("gamma", {x.dim(-1)})) y = y * gamma;
  return {MoveAxis(Plus(y, c.Weight("beta", {x.dim(-1)})), -1, axis)};
}

// With the statistics of the training data, which are either options or weights.
Values Normalization(Call& c) {
  const Array x = c.Numbers();
  const Axes axes = c.layer.Find("axis") ? AxesOf(c, x) : Axes();
  const auto statistic = [&](const char* name) {
    if (const Array learnt = WeightAlong(c, name, x, axes)) return learnt;
    const Array given = ToConstant(c.builder, c.layer.Find(name).value_or(c.layer.config), x.type);
    return given.size() == 1 ? Reshape(given, {}) : Reshape(given, Along(x, axes));
  };
  const Array mean = statistic("mean");
  const Array deviation = Maximum(Sqrt(statistic("variance")), 1e-7);
  return {c.layer.Flag("invert") ? mean + x * deviation : (x - mean) / deviation};
}

Values Rescaling(Call& c) {
  const Array x = c.Numbers();
  const auto option = [&](const char* name) {
    return ToConstant(c.builder, c.layer.Find(name).value_or(c.layer.config), x.type);
  };
  return {x * option("scale") + option("offset")};
}

// ---- Activations.

Values ReluLayer(Call& c) {
  const Array x = c.Numbers();
  const double slope = c.layer.Number("negative_slope", 0);
  const double threshold = c.layer.Number("threshold", 0);
  Array y = threshold == 0 ? Relu(x) : Select(x > threshold, x, ScalarLike(x, 0));
  if (c.layer.Find("max_value")) y = Minimum(y, c.layer.Number("max_value"));
  return {slope == 0 ? y : y - slope * Relu(threshold - x)};
}

Values SoftmaxLayer(Call& c) {
  const Array given = c.Tensor(1, "").array;
  const Array x = c.Numbers();
  return {MaskedSoftmax(x, AxesOf(c, x), given ? Cast(given, DataType::kBool) : c.Input().mask,
                        c.softmax_zeroes_masked())};
}

Values Unchanged(Call& c) {
  for (const char* option : {"rate", "noise_shape", "stddev", "l1", "l2"}) c.layer.Find(option);
  Values values = c.Inputs();
  for (Value& value : values) {
    if (c.is_keras_2() && c.layer.class_name == "Identity") value.mask = {};
  }
  return values;
}

constexpr Kind kCoreKinds[] = {
    {"Dense", Dense, Kind::kKeepsMask, KernelAndBias},
    {"EinsumDense", EinsumDense, Kind::kOwnMask,
     [](const Layer& layer) -> WeightNames {
       return {"kernel", layer.Find("bias_axes") ? "bias" : ""};
     }},
    {"Embedding", Embedding, Kind::kOwnMask,
     [](const Layer&) -> WeightNames { return {"embeddings"}; }},
    {"Masking", Masking},

    {"BatchNormalization BatchNormalizationV1", BatchNormalization, Kind::kKeepsMask, BatchWeights},
    {"LayerNormalization", LayerNormalization, Kind::kKeepsMask, ScaleAndOffset},
    {"GroupNormalization", GroupNormalization, Kind::kKeepsMask, ScaleAndOffset},
    {"RMSNormalization", RmsNormalization, Kind::kOwnMask,
     [](const Layer&) -> WeightNames { return {"scale"}; }},
    {"UnitNormalization",
     [](Call& c) -> Values {
       return {UnitLength(c.Numbers(), AxesOf(c, c.Input().array), c.is_keras_2())};
     },
     Kind::kKeepsMask},
    {"Normalization", Normalization, Kind::kKeepsMaskInKeras3,
     [](const Layer& layer) {
       return layer.Find("mean") ? WeightNames() : WeightNames{"~mean", "~variance", "~count"};
     }},
    {"Rescaling", Rescaling, Kind::kKeepsMaskInKeras3},

    {"Activation", [](Call& c) -> Values { return {c.Activate(c.Numbers())}; }, Kind::kKeepsMask},
    {"ReLU", ReluLayer, Kind::kKeepsMask},
    {"LeakyReLU",
     [](Call& c) -> Values {
       return {
           LeakyRelu(c.Numbers(), c.layer.Number("negative_slope", c.layer.Number("alpha", 0.3)))};
     },
     Kind::kKeepsMask},
    {"PReLU",
     [](Call& c) -> Values {
       c.layer.Find("shared_axes");  // The weight has size 1 along them.
       const Array x = c.Numbers();
       return {Relu(x) - c.Weight("alpha", {kOpen}) * Relu(-x)};
     },
     Kind::kKeepsMask, [](const Layer&) -> WeightNames { return {"alpha"}; }},
    {"ELU", [](Call& c) -> Values { return {Elu(c.Numbers(), c.layer.Number("alpha", 1))}; },
     Kind::kKeepsMask},
    {"ThresholdedReLU",
     [](Call& c) -> Values {
       const Array x = c.Numbers();
       return {Select(x > c.layer.Number("theta"), x, ScalarLike(x, 0))};
     },
     Kind::kKeepsMask},
    {"Softmax", SoftmaxLayer, Kind::kKeepsMask},

    {"Identity Dropout SpatialDropout1D AlphaDropout GaussianDropout GaussianNoise "
     "ActivityRegularization",
     Unchanged},
};

}  // namespace

absl::Span<const Kind> CoreKinds() { return kCoreKinds; }

}  // namespace rankex::keras
