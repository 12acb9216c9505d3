// Convolution, pooling, normalization and recurrence.

#include <algorithm>

#include "importer/array/ops.h"

namespace rankex::array {
namespace {

Axes Joined(std::initializer_list<Axes> lists) {
  Axes all;
  for (const Axes& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// Splits the last axis into `groups` of equal size.
Array Grouped(const Array& x, int64_t groups) {
  Shape shape = x.shape;
  shape.back() = groups;
  shape.push_back(x.dim(-1) / groups);
  return Reshape(x, shape);
}

}  // namespace

int64_t Reach(const Window& window) {
  constexpr int64_t kLargest = 1 << 24;
  if (std::min({window.size, window.stride, window.dilation}) < 1 ||
      std::max({window.size, window.stride, window.dilation}) > kLargest) {
    Refuse("a window has the size ", window.size, ", the stride ", window.stride,
           " and the dilation ", window.dilation);
  }
  return (window.size - 1) * window.dilation + 1;
}

Padding SamePadding(int64_t extent, const Window& window, bool odd_before) {
  const int64_t reach = Reach(window);
  const int64_t outputs = (extent + window.stride - 1) / window.stride;
  const int64_t total = std::max<int64_t>((outputs - 1) * window.stride + reach - extent, 0);
  const int64_t before = (total + (odd_before ? 1 : 0)) / 2;
  return {before, total - before};
}

Array Patches(const Array& x, const std::vector<Window>& windows, double fill) {
  const int spatial = windows.size();
  if (Unvarying(x).rank() != spatial + 2) {
    Refuse("a window over ", spatial, " axes does not fit the shape ", PrintShape(x.shape));
  }
  std::vector<Padding> padding(x.rank());
  for (int i = 0; i < spatial; ++i) padding[i + 1] = windows[i].padding;
  const Array padded = Pad(x, padding, PadMode::kConstant, ScalarLike(x, fill));

  Shape shape = {x.dim(0)};
  for (int i = 0; i < spatial; ++i) {
    const int64_t slack = padded.dim(i + 1) - Reach(windows[i]);
    if (slack < 0) Refuse("a window is larger than the image of the shape ", PrintShape(x.shape));
    shape.push_back(slack / windows[i].stride + 1);
  }
  for (const Window& window : windows) shape.push_back(window.size);
  shape.push_back(x.dim(-1));
  if (std::ranges::all_of(windows, [](const Window& w) { return w.size == 1 && w.stride == 1; })) {
    return Reshape(padded, shape);
  }
  const Array patches = x.builder->Generate(x.type, shape, [&](const Index& index) {
    Index source = {index.front()};
    for (int i = 0; i < spatial; ++i) {
      const Expr position = Affine(index[1 + i], windows[i].stride);
      const Expr offset = Affine(index[1 + spatial + i], windows[i].dilation);
      source.push_back(windows[i].size == 1 ? position
                       : shape[1 + i] == 1  ? offset
                                            : position + offset);
    }
    source.push_back(index.back());
    return At(padded, source);
  });
  return Bounded(patches, padded.range);
}

Array Convolve(const Array& x, const Array& filter, const std::vector<Window>& windows) {
  const int64_t spatial = windows.size();
  const bool fits = filter.rank() == spatial + 2 && x.rank() == filter.rank() &&
                    filter.size() > 0 && x.dim(-1) > 0 && x.dim(-1) % filter.dim(-2) == 0 &&
                    filter.dim(-1) % (x.dim(-1) / filter.dim(-2)) == 0;
  if (!fits) {
    Refuse("a filter of the shape ", PrintShape(filter.shape),
           " does not fit an image of the shape ", PrintShape(x.shape));
  }
  std::vector<Window> sized = windows;
  for (int i = 0; i < spatial; ++i) sized[i].size = filter.shape[i];
  const int64_t groups = x.dim(-1) / filter.dim(-2);
  const Axes places = AxisRange(0, spatial + 1);
  const Axes offsets = AxisRange(spatial + 1, 2 * spatial + 1);
  const int64_t group = 2 * spatial + 1;
  const int64_t in = group + 1;
  const int64_t out = group + 2;
  const Array result = Contract(
      Grouped(Patches(x, sized), groups), Joined({places, offsets, {group, in}}),
      Grouped(filter, groups), Joined({offsets, {in, group, out}}), Joined({places, {group, out}}));
  Shape shape(result.shape.begin(), result.shape.end() - 1);
  shape.back() = filter.dim(-1);
  return Reshape(result, shape);
}

Array ConvolveTransposed(const Array& x, const Array& filter, const std::vector<Window>& windows,
                         const Shape& extents) {
  const int spatial = windows.size();
  if (Unvarying(x).rank() != spatial + 2 || filter.rank() != x.rank() ||
      extents.size() != windows.size()) {
    Refuse("a filter of the shape ", PrintShape(filter.shape),
           " does not fit an image of the shape ", PrintShape(x.shape));
  }
  // The input, spread out by the stride, under the mirrored filter.
  Array spread = x;
  std::vector<Window> forward;
  for (int i = 0; i < spatial; ++i) {
    const Window window{filter.shape[i], windows[i].stride, windows[i].dilation};
    const int64_t reach = Reach(window);
    std::vector<Padding> gaps(x.rank() + 1);
    gaps[i + 2].after = window.stride - 1;
    Shape shape = spread.shape;
    shape[i + 1] *= window.stride;
    spread = Reshape(Pad(ExpandDims(spread, i + 2), gaps), shape);
    const int64_t before = reach - 1 - windows[i].padding.before;
    forward.push_back({window.size,
                       1,
                       window.dilation,
                       {before, extents[i] + reach - 1 - before - shape[i + 1]}});
  }
  return Convolve(spread, MoveAxis(Reverse(filter, AxisRange(0, spatial)), -1, -2), forward);
}

Array Pool(const Array& x, Aggregator aggregator, const std::vector<Window>& windows) {
  const Axes offsets = AxisRange(windows.size() + 1, 2 * windows.size() + 1);
  const bool pads = std::ranges::any_of(
      windows, [](const Window& w) { return w.padding.before > 0 || w.padding.after > 0; });
  if (aggregator != Aggregator::kAvg || !pads) {
    return Reduce(Patches(x, windows, Identity(aggregator, x.type)), aggregator, offsets);
  }
  return Pool(x, Aggregator::kSum, windows) /
         Pool(x.builder->Full(x.shape, 1, x.type), Aggregator::kSum, windows);
}

Moments MomentsOf(const Array& x, const Axes& axes) {
  const Array mean = Reduce(x, Aggregator::kAvg, axes, true);
  const Array deviation = x - mean;
  return {mean, Reduce(deviation * deviation, Aggregator::kAvg, axes, true)};
}

Array Normalize(const Array& x, const Moments& moments, double epsilon, const Array& scale,
                const Array& offset) {
  const Array factor = (scale ? scale : ScalarLike(x, 1)) / Sqrt(moments.variance + epsilon);
  const Array result = (x - moments.mean) * factor;
  return offset ? result + offset : result;
}

Recurrence Recur(
    const Array& inputs, std::vector<Array> state, const Array& lengths, bool reverse,
    int64_t most_steps,
    absl::FunctionRef<std::vector<Array>(const Array& input, const std::vector<Array>& state)>
        step) {
  if (inputs.dim(0) > most_steps) {
    Refuse("the layer has more than ", most_steps, " steps; --max-iterations N raises that limit");
  }
  if (lengths) {
    inputs.builder->Require((lengths >= 0) & (lengths <= inputs.dim(0)),
                            "a sequence's length is negative or beyond its axis");
  }
  const std::vector<Array> steps = Unstack(inputs, 0);
  std::vector<std::vector<Array>> history(state.size(), std::vector<Array>(steps.size()));
  for (size_t n = 0; n < steps.size(); ++n) {
    const size_t time = reverse ? steps.size() - 1 - n : n;
    const std::vector<Array> next = step(steps[time], state);
    for (size_t part = 0; part < state.size(); ++part) {
      const Array active = lengths ? WithRank(lengths > time, next[part].rank())
                                   : inputs.builder->Scalar(1, DataType::kBool);
      history[part][time] = Select(active, next[part], ScalarLike(next[part], 0));
      state[part] = Select(active, next[part], state[part]);
    }
  }
  Recurrence recurrence{{}, std::move(state)};
  for (const std::vector<Array>& part : history) recurrence.history.push_back(Stack(part, 0));
  return recurrence;
}

}  // namespace rankex::array
