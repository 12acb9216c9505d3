// Normalization, convolution and pooling.

#include <algorithm>

#include "importer/onnx/call.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.

// ---- Normalization.

double Epsilon(const Call& c) { return c.Number("epsilon", 1e-5F); }

Array BatchNormalization(const Call& c) {
  if (c.Flag("training_mode") || c.Wants(1)) {
    Refuse("the model was exported in training mode; export it for inference");
  }
  const Array& x = c[0];
  const auto channel = [&](size_t i) { return Along(Cast(c[i], x.type), x, x.rank() > 1 ? 1 : 0); };
  return Normalize(x, {channel(3), channel(4)}, Epsilon(c), channel(1), channel(2));
}

Arrays LayerNormalization(const Call& c) {
  const Moments moments = MomentsOf(c[0], AxesFrom(c[0], c[0].Axis(c.Integer("axis", -1))));
  return {Normalize(c[0], moments, Epsilon(c), c[1], c.Optional(2)), moments.mean,
          1 / Sqrt(moments.variance + Epsilon(c))};
}

Array OverRootMeanSquare(const Array& x, const Axes& axes, double epsilon) {
  return x / Sqrt(Reduce(x * x, Aggregator::kAvg, axes, true) + epsilon);
}

Array RmsNormalization(const Call& c) {
  const Axes axes = AxesFrom(c[0], c[0].Axis(c.Integer("axis", -1)));
  return Cast(OverRootMeanSquare(c[0], axes, Epsilon(c)), c[1].type) * c[1];
}

// The next three are what ONNX Runtime's optimizer makes of a transformer's normalizations.

double FusedEpsilon(const Call& c) { return c.Number("epsilon", 1e-12F); }

Array SkipSum(const Call& c, size_t bias) {
  return c.Optional(bias) ? c[0] + c[1] + c[bias] : c[0] + c[1];
}

// The second and third outputs serve training.
Values SkipLayerNormalization(const Call& c) {
  const Array sum = SkipSum(c, 4);
  return {
      {Normalize(sum, MomentsOf(sum, {-1}), FusedEpsilon(c), c[2], c.Optional(3))}, {}, {}, {sum}};
}

Values SkipRmsNormalization(const Call& c) {
  const Array sum = SkipSum(c, 3);
  return {{OverRootMeanSquare(sum, {-1}, FusedEpsilon(c)) * c[2]}, {}, {}, {sum}};
}

// The inputs are ids of words and segments, tables of words, positions and segments, the scale and
// the offset, a mask, and ids of positions.
Arrays EmbedLayerNormalization(const Call& c) {
  const Array& ids = OfRank(c[0], 2, "input_ids");
  Array sum = Gather(c[2], ids, 0) +
              (c.Optional(8) ? Gather(c[3], c[8], 0) : Slice(c[3], 0, 0, ids.dim(1)));
  if (c.Optional(1)) sum = sum + Gather(c[4], c[1], 0);
  const Array lengths = c.Optional(7)
                            ? Reduce(Cast(Equal(c[7], 1), DataType::kInt32), Aggregator::kSum, {1})
                            : c.builder.Full({ids.dim(0)}, 0, DataType::kInt32);
  return {Normalize(sum, MomentsOf(sum, {-1}), FusedEpsilon(c), c[5], c[6]), lengths, sum};
}

Array InstanceNormalization(const Call& c) {
  const Array& x = c[0];
  return Normalize(x, MomentsOf(x, AxesFrom(x, 2)), Epsilon(c), Along(c[1], x, 1),
                   Along(c[2], x, 1));
}

Array GroupNormalization(const Call& c) {
  const Array& x = c[0];
  const Array groups = Reshape(x, {x.dim(0), c.Positive("num_groups"), kOpen});
  const Array normal = Normalize(groups, MomentsOf(groups, {2}), Epsilon(c), {}, {});
  // The scale and the bias are for each group before opset 21, and then for each channel.
  const Array y = c.opset < 21 ? normal : Reshape(normal, x.shape);
  return Reshape(y * Along(c[1], y, 1) + Along(c[2], y, 1), x.shape);
}

Array LpNormalization(const Call& c) {
  const int64_t p = c.Integer("p", 2);
  if (p != 1 && p != 2) Refuse("p is ", p, ", not 1 or 2");
  const Array sum =
      Reduce(p == 1 ? Abs(c[0]) : c[0] * c[0], Aggregator::kSum, {c.Integer("axis", -1)}, true);
  return Select(Equal(sum, 0), ScalarLike(sum, 0), c[0] / (p == 1 ? sum : Sqrt(sum)));
}

Array MeanVarianceNormalization(const Call& c) {
  const Moments moments = MomentsOf(c[0], c.Has("axes") ? c.IntegerList("axes") : Axes{0, 2, 3});
  return (c[0] - moments.mean) / (Sqrt(moments.variance) + c.Number("epsilon", 1e-9));
}

// ---- Convolution and pooling. ONNX has the channels second, and the builder has them last.

enum class AutoPad : uint8_t { kNotSet, kValid, kUpper, kLower };

AutoPad ReadAutoPad(const Call& c) {
  return c.Choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::kNotSet},
                                        {"", AutoPad::kNotSet},
                                        {"VALID", AutoPad::kValid},
                                        {"SAME_UPPER", AutoPad::kUpper},
                                        {"SAME_LOWER", AutoPad::kLower}});
}

std::vector<Window> Windows(const Call& c, const Shape& kernel) {
  const size_t count = kernel.size();
  OfRank(c[0], static_cast<int>(count) + 2, "the input");
  const Integers strides = c.IntegerList("strides", count, 1);
  const Integers dilations = c.IntegerList("dilations", count, 1);
  const Integers pads = c.IntegerList("pads", 2 * count, 0);
  const AutoPad mode = ReadAutoPad(c);
  std::vector<Window> windows;
  for (size_t i = 0; i < count; ++i) {
    Window window{kernel[i], strides[i], dilations[i]};
    const auto [least, most] =
        std::minmax({kernel[i], strides[i], dilations[i], pads[i] | 1, pads[i + count] | 1});
    if (least < 1 || most > INT32_MAX) Refuse("a size, stride, dilation or pad is out of range");
    if (mode == AutoPad::kNotSet) window.padding = {pads[i], pads[i + count]};
    if (mode == AutoPad::kUpper || mode == AutoPad::kLower) {
      window.padding = SamePadding(c[0].shape[i + 2], window, mode == AutoPad::kLower);
    }
    windows.push_back(window);
  }
  return windows;
}

Shape KernelOfFilter(const Array& filter) {
  if (filter.rank() < 3) Refuse("the filter has the shape ", PrintShape(filter.shape));
  return {filter.shape.begin() + 2, filter.shape.end()};
}

// From [a, b, spatial axes...] to [spatial axes..., b, a].
Array SpatialFirst(const Array& filter) { return MoveAxis(MoveAxis(filter, 1, -1), 0, -1); }

Array WithBias(const Call& c, const Array& y) {
  return MoveAxis(c.Optional(2) ? y + c[2] : y, -1, 1);
}

Array Conv(const Call& c) {
  const std::vector<Window> windows = Windows(c, KernelOfFilter(c[1]));
  const int64_t groups = c.Positive("group", 1);
  if (c[0].dim(1) % groups != 0 || c[0].dim(1) / groups != c[1].dim(1)) {
    Refuse("the filter does not fit ", c[0].dim(1), " channels in ", groups, " groups");
  }
  return WithBias(c, Convolve(MoveAxis(c[0], 1, -1), SpatialFirst(c[1]), windows));
}

Array ConvTranspose(const Call& c) {
  std::vector<Window> windows = Windows(c, KernelOfFilter(c[1]));
  const size_t count = windows.size();
  const Integers extra = c.IntegerList("output_padding", count, 0);
  const AutoPad mode = ReadAutoPad(c);
  Shape extents = c.IntegerList("output_shape", count, kOpen);
  std::vector<Padding> crops(count + 2);
  Shape full;
  for (size_t i = 0; i < count; ++i) {
    Window& window = windows[i];
    const int64_t size = c[0].shape[i + 2];
    if (extra[i] < 0 || extra[i] > INT32_MAX) Refuse("output_padding is out of range");
    full.push_back((size - 1) * window.stride + Reach(window));
    if (extents[i] < 0 && mode >= AutoPad::kUpper) extents[i] = size * window.stride;
    if (extents[i] >= 0) {
      const int64_t total = full[i] + extra[i] - extents[i];
      const int64_t before = total < 0                 ? 0
                             : mode == AutoPad::kUpper ? total / 2
                                                       : total - total / 2;
      window.padding = {before, total - before};
    }
    crops[i + 1] = {-window.padding.before, extra[i] - window.padding.after};
    window.padding = {};
  }
  const int64_t groups = c.Positive("group", 1);
  const int64_t channels = c[0].dim(1) / groups;
  if (channels * groups != c[0].dim(1) || c[1].dim(0) != c[0].dim(1)) {
    Refuse("the filter does not fit ", c[0].dim(1), " channels in ", groups, " groups");
  }
  Arrays pieces;
  for (int64_t first = 0; first < c[0].dim(1); first += channels) {
    pieces.push_back(ConvolveTransposed(MoveAxis(Slice(c[0], 1, first, channels), 1, -1),
                                        SpatialFirst(Slice(c[1], 0, first, channels)), windows,
                                        full));
  }
  return WithBias(c, Pad(Concat(pieces, -1), crops));
}

// The padding that ceil_mode adds. A window never starts beyond the input and its first padding.
int64_t CeilPadding(int64_t extent, const Window& window) {
  const int64_t room = extent + window.padding.before + window.padding.after - Reach(window);
  const int64_t last_start = (room + window.stride - 1) / window.stride * window.stride;
  return last_start < extent + window.padding.before ? std::max<int64_t>(last_start - room, 0) : 0;
}

Array PoolWindows(const Call& c, const Array& input, Aggregator aggregator) {
  std::vector<Window> windows = Windows(c, c.IntegerList("kernel_shape"));
  Array x = MoveAxis(input, 1, -1);
  const bool counts_padding = c.Flag("count_include_pad");
  std::vector<Padding> zeros(x.rank());
  for (size_t i = 0; i < windows.size(); ++i) {
    const int64_t extra = c.Flag("ceil_mode") ? CeilPadding(x.shape[i + 1], windows[i]) : 0;
    if (counts_padding) std::swap(zeros[i + 1], windows[i].padding);
    windows[i].padding.after += extra;
  }
  return MoveAxis(Pool(counts_padding ? Pad(x, zeros) : x, aggregator, windows), -1, 1);
}

Array LpPool(const Call& c) {
  const double p = c.Number("p", 2);
  const Array powers = Apply(ScalarOp::kPower, Abs(c[0]), p);
  return Apply(ScalarOp::kPower, PoolWindows(c, powers, Aggregator::kSum), 1 / p);
}

template <Aggregator kAggregator>
Array GlobalPool(const Call& c) {
  return Reduce(c[0], kAggregator, AxesFrom(c[0], 2), true);
}

using C = const Call&;

constexpr Operation kLayerOperations[] = {
    {"AveragePool", [](C c) { return PoolWindows(c, c[0], Aggregator::kAvg); }},
    {"BatchNormalization", BatchNormalization},
    {"Conv", Conv},
    {"ConvTranspose", ConvTranspose},
    {"GlobalAveragePool", GlobalPool<Aggregator::kAvg>},
    {"GlobalMaxPool", GlobalPool<Aggregator::kMax>},
    {"GroupNormalization", GroupNormalization},
    {"InstanceNormalization", InstanceNormalization},
    {"LayerNormalization", LayerNormalization},
    {"LpNormalization", LpNormalization},
    {"LpPool", LpPool},
    {"MaxPool", [](C c) { return PoolWindows(c, c[0], Aggregator::kMax); }},
    {"MeanVarianceNormalization", MeanVarianceNormalization},
    {"RMSNormalization", RmsNormalization},
    {"SimplifiedLayerNormalization", RmsNormalization},
    {"com.microsoft.EmbedLayerNormalization", EmbedLayerNormalization},
    {"com.microsoft.SkipLayerNormalization", SkipLayerNormalization},
    {"com.microsoft.SkipSimplifiedLayerNormalization", SkipRmsNormalization},
};

}  // namespace

absl::Span<const Operation> LayerOperations() { return kLayerOperations; }

}  // namespace rankex::onnx
