// Convolution, pooling, normalization, resizing and fused recurrent cells.

#include <algorithm>

#include "absl/strings/match.h"
#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {
namespace {

bool ChannelsFirst(const Call& c) {
  const std::string format = c.node.String("data_format");
  return absl::StartsWith(format, "NC") || format == "CHANNELS_FIRST";
}
Array ChannelsLast(const Call& c, const Array& x) {
  return ChannelsFirst(c) ? MoveAxis(x, 1, -1) : x;
}
Array AsGiven(const Call& c, const Array& y) { return ChannelsFirst(c) ? MoveAxis(y, -1, 1) : y; }

// The entries for the spatial axes, of an attribute that has `each` for every axis of the image.
std::vector<int64_t> Spatial(const Call& c, std::vector<int64_t> entries, size_t spatial,
                             size_t each = 1) {
  const int64_t neutral = each == 1 ? 1 : 0;
  if (entries.empty()) entries.assign((spatial + 2) * each, neutral);
  if (entries.size() != (spatial + 2) * each) Refuse("an attribute does not fit the image's rank");
  const auto first = entries.begin() + (ChannelsFirst(c) ? 2 : 1) * each;
  std::vector<int64_t> own(first, first + spatial * each);
  entries.erase(first, first + spatial * each);
  if (std::ranges::any_of(entries, [&](int64_t entry) { return entry != neutral; })) {
    Refuse("windows across the batch or the channels are not supported");
  }
  return own;
}

// For an image of the shape `image`, with its channels last.
std::vector<Window> Windows(const Call& c, const Shape& image, const Shape& sizes,
                            const std::vector<int64_t>& all_strides,
                            absl::string_view dilations_attribute = "dilations") {
  const size_t spatial = image.size() - 2;
  if (image.size() < 3 || sizes.size() < spatial)
    Refuse("the shape ", PrintShape(image), " is no image");
  const std::vector<int64_t> strides = Spatial(c, all_strides, spatial);
  const std::vector<int64_t> dilations =
      Spatial(c, c.node.List(dilations_attribute).integers, spatial);
  const std::vector<int64_t> pads =
      Spatial(c, c.node.List("explicit_paddings").integers, spatial, 2);
  std::vector<Window> windows;
  for (size_t i = 0; i < spatial; ++i) {
    Window& window = windows.emplace_back(Window{sizes[i], strides[i], dilations[i]});
    if (c.node.String("padding") == "SAME") window.padding = SamePadding(image[i + 1], window);
    if (c.node.String("padding") == "EXPLICIT") window.padding = {pads[2 * i], pads[2 * i + 1]};
  }
  return windows;
}

Outputs Convolution(Call& c, const Array& filter) {
  const Array x = ChannelsLast(c, c[0]);
  return AsGiven(
      c, Convolve(x, filter, Windows(c, x.shape, filter.shape, c.node.List("strides").integers)));
}

// Over any number of spatial axes and of axes of the batch.
Outputs GeneralConvolution(Call& c) {
  const Array given = c[0];
  const auto image_start = given.shape.begin() + given.Axis(c.node.Integer("batch_dims", 1));
  Shape flat = {kOpen};
  flat.insert(flat.end(), image_start, given.shape.end());
  const Array x = ChannelsLast(c, Reshape(given, flat));
  if (x.dim(-1) != c[1].dim(-2) * c.node.Integer("groups", 1)) {
    Refuse("its groups do not fit the channels of the image and the filter");
  }
  const Array y = AsGiven(
      c, Convolve(x, c[1], Windows(c, x.shape, c[1].shape, c.node.List("strides").integers)));
  Shape shape(given.shape.begin(), image_start);
  shape.insert(shape.end(), y.shape.begin() + 1, y.shape.end());
  return Reshape(y, shape);
}

Outputs TransposedConvolution(Call& c) {
  const Array x = ChannelsLast(c, c[2]);
  Shape image = c[0].integers();
  if (static_cast<int>(image.size()) != x.rank()) Refuse("its input sizes do not fit the image");
  if (ChannelsFirst(c)) std::rotate(image.begin() + 1, image.begin() + 2, image.end());
  if (image.back() != c[1].dim(-2)) Refuse("groups are not supported");
  const std::vector<Window> windows =
      Windows(c, image, c[1].shape, c.node.List("strides").integers);
  return AsGiven(c, ConvolveTransposed(x, c[1], windows, {image.begin() + 1, image.end() - 1}));
}

template <Aggregator kAggregator>
Outputs Pooling(Call& c) {
  const Array x = ChannelsLast(c, c[0]);
  if (x.rank() < 3) Refuse("the shape ", PrintShape(x.shape), " is no image");
  const bool from_inputs = c.inputs.size() > 1;
  const Shape sizes = from_inputs ? c[1].integers() : c.node.List("ksize").integers;
  const Shape strides = from_inputs ? c[2].integers() : c.node.List("strides").integers;
  return AsGiven(
      c, Pool(x, kAggregator, Windows(c, x.shape, Spatial(c, sizes, x.rank() - 2), strides)));
}

Outputs ImagePatches(Call& c) {
  const Shape sizes = Spatial(c, c.node.List("ksizes").integers, 2);
  const Array patches =
      Patches(c[0], Windows(c, c[0].shape, sizes, c.node.List("strides").integers, "rates"));
  return Reshape(patches, {patches.dim(0), patches.dim(1), patches.dim(2), kOpen});
}

// Only the normalized tensor: the other outputs serve training.
Outputs BatchNorm(Call& c) {
  const Array x = ChannelsLast(c, c[0]);
  Axes others = AllAxes(x);
  std::erase(others, x.Axis(-1));
  const Moments moments =
      c.node.Flag("is_training", true) ? MomentsOf(x, others) : Moments{c[3], c[4]};
  return AsGiven(c, Normalize(x, moments, c.node.Float("epsilon", 1e-4), c[1], c[2]));
}

Outputs LocalResponseNorm(Call& c) {
  const Array x = c[0];
  const int64_t radius = c.node.Integer("depth_radius", 5);
  const Array squares = Reshape(x * x, {kOpen, x.dim(-1), 1});
  const Array sums = Pool(squares, Aggregator::kSum, {{2 * radius + 1, 1, 1, {radius, radius}}});
  const Array base = Reshape(sums, x.shape) * c.node.Float("alpha", 1) + c.node.Float("bias", 1);
  return x * Apply(ScalarOp::kPower, base, -c.node.Float("beta", 0.5));
}

Outputs Resize(Call& c) {
  const bool nearest = c.node.op == "ResizeNearestNeighbor";
  const bool corners = c.node.Flag("align_corners");
  const bool centers = c.node.Flag("half_pixel_centers");
  Array x = nearest ? c[0] : Cast(c[0], DataType::kFloat);
  const Shape sizes = c[1].integers();
  if (x.rank() != 4 || sizes.size() != 2 || std::max(sizes[0], sizes[1]) > (1 << 24)) {
    Refuse("it needs an image and two sizes");
  }
  for (const int axis : {2, 1}) {
    const int64_t from = x.dim(axis);
    const int64_t to = sizes[axis - 1];
    // In float, as in TensorFlow, so that the same neighbours are chosen.
    const float scale =
        corners && to > 1 ? (from - 1) / static_cast<float>(to - 1) : from / static_cast<float>(to);
    std::vector<int64_t> lower;
    std::vector<int64_t> upper;
    std::vector<double> fractions;
    for (int64_t i = 0; i < to; ++i) {
      const float place = centers ? (i + 0.5F) * scale - (nearest ? 0 : 0.5F) : i * scale;
      const float below = nearest && corners ? std::round(place) : std::floor(place);
      lower.push_back(std::max<int64_t>(std::min<int64_t>(below, from - 1), 0));
      upper.push_back(std::min<int64_t>(std::ceil(place), from - 1));
      fractions.push_back(place - below);
    }
    const Array first = Gather(x, c.builder.Integers(lower), axis);
    if (nearest) {
      x = first;
      continue;
    }
    const Array weights =
        c.builder.Constant(x.type, axis == 1 ? Shape{to, 1, 1} : Shape{to, 1}, fractions);
    x = first + (Gather(x, c.builder.Integers(upper), axis) - first) * weights;
  }
  return x;
}

std::vector<Array> Gates(const Array& all, int64_t count) {
  return Split(all, -1, std::vector<int64_t>(count, all.dim(-1) / count));
}

// The weights of a fused LSTM, which are the inputs from `first` on.
class LstmCell {
 public:
  static constexpr size_t kState = 1;
  static constexpr size_t kOutput = 6;

  LstmCell(const Call& c, size_t first, int64_t features)
      : peepholes_(c.node.Flag("use_peephole") ? c.Arrays(first + 1, first + 4)
                                               : std::vector<Array>()),
        weights_(Split(c[first], 0, {features, c[first].dim(0) - features})),
        bias_(c[first + 4]),
        second_version_(c.node.op == "BlockLSTMV2"),
        forget_bias_(c.node.Float("forget_bias", second_version_ ? 0 : 1)),
        clip_(c.node.Float("cell_clip", second_version_ ? 0 : 3)) {}

  // What the gates get from the input. It can be computed for all steps at once.
  Array Project(const Array& x) const { return MatMul(x, weights_[0]) + bias_; }

  // The operation's outputs for one step: i, cs, f, o, ci, co and h.
  std::vector<Array> Step(const Array& projected, const Array& state, const Array& output) const {
    std::vector<Array> gates = Gates(projected + MatMul(output, weights_[1]), 4);
    if (second_version_) std::swap(gates[1], gates[2]);
    const auto gate = [&](const Array& sum, size_t peephole, const Array& cell) {
      return Sigmoid(peepholes_.empty() ? sum : sum + cell * peepholes_[peephole]);
    };
    const Array input = gate(gates[0], 0, state);
    const Array candidate = Tanh(gates[1]);
    const Array forget = gate(gates[2] + forget_bias_, 1, state);
    Array cell = candidate * input + state * forget;
    if (clip_ > 0) cell = Maximum(Minimum(cell, clip_), -clip_);
    const Array out = gate(gates[3], 2, cell);
    const Array squashed = Tanh(cell);
    return {input, cell, forget, out, candidate, squashed, squashed * out};
  }

 private:
  std::vector<Array> peepholes_;
  std::vector<Array> weights_;
  Array bias_;
  bool second_version_;
  double forget_bias_;
  double clip_;
};

Outputs BlockLstm(Call& c) {
  const LstmCell cell(c, 4, c[1].dim(-1));
  std::vector<Array> state(LstmCell::kOutput + 1, c[3]);
  state[LstmCell::kState] = c[2];
  return Recur(cell.Project(c[1]), state, c[0], false, c.evaluator.options().most_steps(),
               [&](const Array& projected, const std::vector<Array>& before) {
                 return cell.Step(projected, before[LstmCell::kState], before[LstmCell::kOutput]);
               })
      .history;
}

Outputs GruCell(Call& c) {
  const Array state = c[1];
  const std::vector<Array> gates = Gates(Sigmoid(MatMul(Concat({c[0], state}, 1), c[2]) + c[4]), 2);
  const Array candidate = Tanh(MatMul(Concat({c[0], state * gates[0]}, 1), c[3]) + c[5]);
  return {gates[0], gates[1], candidate, gates[1] * (state - candidate) + candidate};
}

constexpr Op kLayerOps[] = {
    {"Conv", GeneralConvolution},
    {"Conv2D Conv3D", [](Call& c) { return Convolution(c, c[1]); }},
    {"DepthwiseConv2dNative",
     [](Call& c) {
       return Convolution(c, Reshape(c[1], {c[1].dim(0), c[1].dim(1), 1, kOpen}));
     }},
    {"Conv2DBackpropInput Conv3DBackpropInputV2", TransposedConvolution},
    {"AvgPool AvgPool3D", Pooling<Aggregator::kAvg>},
    {"MaxPool MaxPool3D MaxPoolV2", Pooling<Aggregator::kMax>},
    {"ExtractImagePatches", ImagePatches},
    {"ResizeBilinear ResizeNearestNeighbor", Resize},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", BatchNorm, Op::kPlain, "y"},
    {"LRN", LocalResponseNorm},
    {"BlockLSTM BlockLSTMV2", BlockLstm, Op::kPlain, "i cs f o ci co h"},
    {"LSTMBlockCell",
     [](Call& c) -> Outputs {
       const LstmCell cell(c, 3, c[0].dim(-1));
       return cell.Step(cell.Project(c[0]), c[1], c[2]);
     },
     Op::kPlain, "i cs f o ci co h"},
    {"GRUBlockCell", GruCell, Op::kPlain, "r u c h"},
};

}  // namespace

absl::Span<const Op> LayerOps() { return kLayerOps; }

}  // namespace rankex::tensorflow
