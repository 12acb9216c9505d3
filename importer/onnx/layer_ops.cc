// Normalization, convolution, pooling and attention.

#include <algorithm>
#include <cmath>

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

Array RmsNormalization(const Call& c) {
  const Axes axes = AxesFrom(c[0], c[0].Axis(c.Integer("axis", -1)));
  const Array mean_square = Reduce(c[0] * c[0], Aggregator::kAvg, axes, true);
  return Cast(c[0] / Sqrt(mean_square + Epsilon(c)), c[1].type) * c[1];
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
  return (c[0] - moments.mean) / (Sqrt(moments.variance) + 1e-9);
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

int64_t Span(const Window& window) { return (window.size - 1) * window.dilation + 1; }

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
    full.push_back((size - 1) * window.stride + Span(window));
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
  const int64_t room = extent + window.padding.before + window.padding.after - Span(window);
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

// ---- Attention.

// [batch, heads, steps, size], from that or from [batch, steps, heads * size].
Array SplitHeads(const Call& c, const Array& x, const char* heads) {
  if (x.rank() != 3) return OfRank(x, 4, "an input");
  return Transpose(Reshape(x, {x.dim(0), x.dim(1), c.Positive(heads), kOpen}), {0, 2, 1, 3});
}

Array JoinHeadsLike(const Array& y, const Array& input) {
  if (input.rank() != 3) return y;
  return Reshape(Transpose(y, {0, 2, 1, 3}), {y.dim(0), y.dim(2), kOpen});
}

// Each key or value head serves as many query heads in a row.
Array RepeatHeads(const Array& x, int64_t heads) {
  const Shape& s = x.shape;
  if (s[1] == heads || s[1] == 0) return x;
  const Array repeated = BroadcastTo(ExpandDims(x, 2), {s[0], s[1], heads / s[1], s[2], s[3]});
  return Reshape(repeated, {s[0], heads, s[2], s[3]});
}

Array MaskScores(const Call& c, Array scores) {
  const Array hidden = ScalarLike(scores, -kInfinity);
  const Shape matrix = {scores.dim(2), scores.dim(3)};
  const Array key = Iota(c.builder, matrix, 1);
  if (c.Optional(3)) {
    const bool is_bool = c[3].type == DataType::kBool;
    const Array bias =
        is_bool ? Select(c[3], ScalarLike(scores, 0), hidden) : Cast(c[3], scores.type);
    std::vector<Padding> padding(bias.rank());
    padding[bias.Axis(-1)].after = matrix[1] - bias.dim(-1);
    scores =
        scores +
        (bias.dim(-1) == 1 && c.opset < 24 ? bias : Pad(bias, padding, PadMode::kConstant, hidden));
  }
  if (c.Flag("is_causal")) {
    const auto past = static_cast<double>(c.Optional(4) ? c[4].dim(2) : 0);
    scores = Select(key <= Iota(c.builder, matrix, 0) + past, scores, hidden);
  }
  return c.Optional(6) ? Select(key < Along(c[6], scores, 0), scores, hidden) : scores;
}

Arrays Attention(const Call& c) {
  const Array query = SplitHeads(c, c[0], "q_num_heads");
  const auto with_past = [&](size_t now, size_t past) {
    const Array x = SplitHeads(c, c[now], "kv_num_heads");
    return c.Optional(past) ? Concat({c[past], x}, 2) : x;
  };
  const Array key = with_past(1, 4);
  const Array value = with_past(2, 5);
  const int64_t heads = query.dim(1);
  const double scale = c.Number("scale", 1 / std::sqrt(static_cast<double>(query.dim(3))));
  const double cap = c.Number("softcap", 0);
  Arrays stages = {MatMul(query, Transpose(RepeatHeads(key, heads), {0, 1, 3, 2})) * scale};
  stages.push_back(cap > 0 ? Tanh(stages[0] / cap) * cap : stages[0]);
  stages.push_back(MaskScores(c, stages[1]));
  stages.push_back(Softmax(stages[2], -1));
  const Array mixed = MatMul(stages[3], Cast(RepeatHeads(value, heads), query.type));
  return {JoinHeadsLike(mixed, c[0]), key, value,
          stages[NormalizeAxis(c.Integer("qk_matmul_output_mode", 0), 4)]};
}

Array RotaryEmbedding(const Call& c) {
  const Array x = SplitHeads(c, c[0], "num_heads");
  const int64_t given = c.Integer("rotary_embedding_dim", 0);
  const int64_t half = (given == 0 ? x.dim(3) : given) / 2;
  const auto cache = [&](size_t i) {
    return ExpandDims(c.Optional(3) ? Gather(c[i], c[3], 0) : c[i], 1);
  };
  const bool interleaved = c.Flag("interleaved");
  const Array a = Slice(x, 3, 0, half, interleaved ? 2 : 1);
  const Array b = Slice(x, 3, interleaved ? 1 : half, half, interleaved ? 2 : 1);
  const Array cosine = cache(1);
  const Array sine = cache(2);
  const Array pairs = Stack({a * cosine - b * sine, a * sine + b * cosine}, interleaved ? 4 : 3);
  Array y = Reshape(pairs, {x.dim(0), x.dim(1), x.dim(2), 2 * half});
  if (2 * half < x.dim(3)) y = Concat({y, Slice(x, 3, 2 * half, x.dim(3) - 2 * half)}, 3);
  return JoinHeadsLike(y, c[0]);
}

using C = const Call&;

constexpr Operation kOperations[] = {
    {"Attention", Attention},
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
    {"RotaryEmbedding", RotaryEmbedding},
};

}  // namespace

absl::Span<const Operation> LayerOperations() { return kOperations; }

}  // namespace rankex::onnx
