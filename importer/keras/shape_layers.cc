// Reshaping, and what slides along a sequence: convolution and pooling.

#include "base/scalars.h"
#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

bool HasChannelsFirst(const Call& c) { return c.layer.Text("data_format") == "channels_first"; }

// The input as [batch, steps, channels].
Array Sequence(Call& c) {
  const Array x = c.Numbers();
  if (x.rank() != 3)
    Refuse("its input has the shape ", PrintShape(x.shape), ", and not three axes");
  return HasChannelsFirst(c) ? Transpose(x, {0, 2, 1}) : x;
}

Array InLayersOrder(const Call& c, const Array& x) {
  return HasChannelsFirst(c) ? Transpose(x, {0, 2, 1}) : x;
}

// An option that is a size, or a list of one.
int64_t OneSize(const Call& c, const char* option, int64_t otherwise) {
  const std::vector<int64_t> sizes = c.layer.Integers(option, {otherwise});
  if (sizes.size() != 1) Refuse("its ", option, " must be one number");
  return Size(sizes[0], option);
}

// One that is a size for both ends, or one for each.
Padding BothEnds(const Call& c, const char* option) {
  const std::vector<int64_t> sizes = c.layer.Integers(option);
  if (sizes.empty() || sizes.size() > 2) Refuse("its ", option, " must be one or two numbers");
  return {Size(sizes.front(), option, 0), Size(sizes.back(), option, 0)};
}

Window WindowOf(const Call& c, const Array& x, int64_t size, int64_t stride) {
  Window window{size, OneSize(c, "strides", stride), OneSize(c, "dilation_rate", 1)};
  const std::string padding = c.layer.Text("padding", "valid");
  if (padding == "same") {
    window.padding = SamePadding(x.dim(1), window);
  } else if (padding == "causal") {
    window.padding = {Reach(window) - 1, 0};
  } else if (padding != "valid") {
    Refuse("its padding ", Quote(padding), " is not known");
  }
  return window;
}

Values Finish(Call& c, const Array& y) {
  const Array bias = c.Weight("bias", {y.dim(-1)});
  return {c.Activate(InLayersOrder(c, bias ? y + bias : y))};
}

Values Convolution(Call& c) {
  const Array x = Sequence(c);
  const int64_t size = OneSize(c, "kernel_size", 0);
  const Array kernel =
      c.Weight("kernel", {size, x.dim(-1) / OneSize(c, "groups", 1), c.layer.Integer("filters")});
  return Finish(c, Convolve(x, kernel, {WindowOf(c, x, size, 1)}));
}

// Each channel on its own, and for a separable one then all of them at each step.
Values DepthwiseConvolution(Call& c) {
  const Array x = Sequence(c);
  const int64_t size = OneSize(c, "kernel_size", 0);
  if (OneSize(c, "groups", 1) != 1) Refuse("groups are not supported here");
  const Array kernel =
      c.Weight("kernel", {size, x.dim(-1), c.layer.Integer("depth_multiplier", 1)});
  const Array y = Convolve(x, Reshape(kernel, {size, 1, kOpen}), {WindowOf(c, x, size, 1)});
  const Array pointwise = c.Weight("pointwise", {1, y.dim(-1), c.layer.Integer("filters", kOpen)});
  return Finish(c, pointwise ? MatMul(y, Squeeze(pointwise, {0})) : y);
}

WeightNames ConvolutionWeights(const Layer& layer) {
  return {"kernel", layer.class_name == "SeparableConv1D" ? "pointwise" : "",
          layer.Flag("use_bias", true) ? "bias" : ""};
}

template <Aggregator kAggregator>
Values Pooling(Call& c) {
  const Array x = Sequence(c);
  const int64_t size = OneSize(c, "pool_size", 2);
  return {InLayersOrder(c, Pool(x, kAggregator, {WindowOf(c, x, size, size)}))};
}

// Only the average heeds a mask.
template <Aggregator kAggregator>
Values GlobalPooling(Call& c) {
  const Array x = Sequence(c);
  Array y;
  if (const Array& mask = c.Input().mask; mask && kAggregator == Aggregator::kAvg) {
    const Array counts = ExpandDims(mask, 2);
    y = Reduce(Select(counts, x, ScalarLike(x, 0)), Aggregator::kSum, {1}) /
        Reduce(Cast(counts, x.type), Aggregator::kSum, {1});
  } else {
    y = Reduce(x, kAggregator, {1});
  }
  return {c.layer.Flag("keepdims") ? InLayersOrder(c, ExpandDims(y, 1)) : y};
}

Values Flatten(Call& c) {
  return {Rearranged(c.Input(), [moves = HasChannelsFirst(c)](const Array& x) {
    return Reshape(moves && x.rank() > 1 ? MoveAxis(x, 1, -1) : x, {x.dim(0), kOpen});
  })};
}

Values ReshapeRows(Call& c) {
  Shape shape = c.layer.Integers("target_shape");
  shape.insert(shape.begin(), c.Input().array.dim(0));
  return {Rearranged(c.Input(), [shape](const Array& x) { return Reshape(x, shape); })};
}

Values Permute(Call& c) {
  Axes order = c.layer.Integers("dims");
  order.insert(order.begin(), 0);
  return {Rearranged(c.Input(), [order](const Array& x) { return Transpose(x, order); })};
}

// Along a new axis 1.
Array Repeated(const Array& x, int64_t times) {
  Shape shape = x.shape;
  shape.insert(shape.begin() + x.Axis(1), times);
  return BroadcastTo(ExpandDims(x, 1), shape);
}

Values UpSampling(Call& c) {
  const Array x = Sequence(c);
  return {Reshape(Transpose(Repeated(x, OneSize(c, "size", 2)), {0, 2, 1, 3}),
                  {x.dim(0), kOpen, x.dim(2)})};
}

constexpr Kind kShapeKinds[] = {
    {"Conv1D", Convolution, Kind::kOwnMask, ConvolutionWeights},
    {"DepthwiseConv1D SeparableConv1D", DepthwiseConvolution, Kind::kOwnMask, ConvolutionWeights},
    {"MaxPooling1D", Pooling<Aggregator::kMax>},
    {"AveragePooling1D", Pooling<Aggregator::kAvg>},
    {"GlobalMaxPooling1D", GlobalPooling<Aggregator::kMax>},
    {"GlobalAveragePooling1D", GlobalPooling<Aggregator::kAvg>},

    {"Flatten", Flatten},
    {"Reshape", ReshapeRows},
    {"Permute", Permute},
    {"RepeatVector",
     [](Call& c) -> Values { return {Repeated(c.Input().array, OneSize(c, "n", 0))}; }},
    {"UpSampling1D", UpSampling},
    {"ZeroPadding1D",
     [](Call& c) -> Values {
       return {InLayersOrder(c, Pad(Sequence(c), {{}, BothEnds(c, "padding"), {}}))};
     }},
    {"Cropping1D",
     [](Call& c) -> Values {
       const Padding cut = BothEnds(c, "cropping");
       return {Pad(Sequence(c), {{}, {-cut.before, -cut.after}, {}})};
     }},
};

}  // namespace

absl::Span<const Kind> ShapeKinds() { return kShapeKinds; }

}  // namespace rankex::keras
