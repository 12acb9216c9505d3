// Reductions and sums of products.

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "importer/array/alignment.h"
#include "importer/array/ops.h"

namespace rankex::array {
namespace {

// Each product takes the next name for its result. From this one on they start over.
constexpr int kLastDimension = kDimensionCount - 8;

bool Contains(const Axes& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

Interval Scaled(Interval range, double count) { return {range.low * count, range.high * count}; }

// `x` without the axes `folded`, or with them at size 1.
Array Without(Array x, const Axes& folded, bool keep_dims) {
  for (const int64_t axis : folded) {
    x = WithLength(x, axis, {});
    x.shape[axis] = 1;
    x.dimensions[axis] = kNoDimension;
  }
  x.parts.clear();
  return keep_dims ? x : Squeeze(x, folded);
}

// `x` with an axis for each of `all`, of size 1 where it lacks the label. A repeated label takes
// the diagonal.
Array OverLabels(const Array& x, const Axes& labels, const Axes& all) {
  if (static_cast<int>(labels.size()) != x.rank()) {
    Refuse("an operand of the shape ", PrintShape(x.shape), " should have rank ", labels.size());
  }
  const auto place = [&](int64_t label) { return std::ranges::find(all, label) - all.begin(); };
  if (std::ranges::any_of(labels, [&](int64_t l) { return std::ranges::count(labels, l) > 1; })) {
    Shape shape(all.size(), 1);
    for (int axis = 0; axis < x.rank(); ++axis) shape[place(labels[axis])] = x.shape[axis];
    const auto element = [&](const Index& index) {
      Index source;
      for (int axis = 0; axis < x.rank(); ++axis) {
        if (x.shape[axis] != shape[place(labels[axis])]) Refuse("a diagonal's axes differ in size");
        source.push_back(index[place(labels[axis])]);
      }
      return At(Unvarying(x), source);
    };
    return Bounded(x.builder->Generate(x.type, shape, element), x.range);
  }
  Array expanded = x;
  Axes order;
  for (const int64_t label : all) {
    order.push_back(std::ranges::find(labels, label) - labels.begin());
    if (order.back() < x.rank()) continue;
    order.back() = expanded.rank();
    expanded = ExpandDims(expanded, -1);
  }
  return Transpose(expanded, order);
}

// A weight that has been multiplied before keeps its dimensions, and the other operand follows.
Dimensions ProductDimensions(const std::vector<Array>& operands, const Dimensions& shared) {
  const Array& weight = operands[1];
  if (!weight.definition->value) return shared;
  Axes order;  // The weight's axes as its cells have them.
  for (int axis = 0; axis < weight.rank(); ++axis) {
    if (weight.dimensions[axis] != kNoDimension) order.push_back(axis);
  }
  std::ranges::sort(order, {}, [&](int64_t axis) { return weight.dimensions[axis]; });
  Dimensions& preferred = weight.definition->preferred;
  if (preferred.empty()) {
    for (const int64_t axis : order) preferred.push_back(shared[axis]);
    return shared;
  }
  Dimensions dimensions = shared;
  for (int& dimension : dimensions) {
    if (std::ranges::count(preferred, dimension) > 0) dimension = kNoDimension;
  }
  for (size_t i = 0; i < order.size(); ++i) dimensions[order[i]] = preferred[i];
  dimensions = Completed(dimensions);
  for (size_t axis = 0; axis < shared.size(); ++axis) {
    if (shared[axis] == kNoDimension) dimensions[axis] = kNoDimension;
  }
  return dimensions;
}

// The labels of one term of an einsum. Those under "..." are -1, -2 and so on from the right.
Axes ParseLabels(absl::string_view term, int ellipsis) {
  Axes labels;
  while (!term.empty()) {
    if (absl::ConsumePrefix(&term, "...")) {
      for (int i = ellipsis; i > 0; --i) labels.push_back(-i);
      continue;
    }
    if (!absl::ascii_isalpha(term[0])) Refuse("an einsum's axes must be letters");
    labels.push_back(term[0]);
    term.remove_prefix(1);
  }
  return labels;
}

}  // namespace

Axes AxisRange(int64_t first, int64_t end) {
  Axes axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

double Identity(Aggregator aggregator, DataType type) {
  if (aggregator == Aggregator::kMax) return Info(type).lowest;
  if (aggregator == Aggregator::kMin) return Info(type).highest;
  return aggregator == Aggregator::kProd ? 1 : 0;
}

Array All(const Array& x) { return Reduce(x, Aggregator::kMin, AllAxes(x)); }

Array Reduce(const Array& x, Aggregator aggregator, const Axes& axes, bool keep_dims) {
  Builder& builder = *x.builder;
  if (x.type == DataType::kString) Refuse("strings have no arithmetic");
  Axes folded;
  for (const int64_t axis : axes) {
    if (!Contains(folded, x.Axis(axis))) folded.push_back(x.Axis(axis));
  }
  if (folded.empty()) return x;
  const bool padded = std::ranges::any_of(folded, [&](int64_t axis) { return x.is_padded(axis); });
  if (aggregator == Aggregator::kAvg && IsInteger(x.type) && Info(x.type).size < 8) {
    // The sum must not wrap around in the narrow type.
    const Array mean = Reduce(Cast(x, DataType::kInt64), aggregator, folded, keep_dims);
    return Cast(Bounded(mean, x.range), x.type);
  }
  if (aggregator == Aggregator::kAvg && (padded || x.size() == 0 || !IsFloating(x.type))) {
    Array count = builder.Scalar(1, DataType::kInt64);
    for (const int64_t axis : folded) count = count * Length(x, axis);
    return Reduce(x, Aggregator::kSum, folded, keep_dims) / Cast(count, x.type);
  }
  if (x.size() == 0) {
    return builder.Full(Without(x, folded, keep_dims).shape, Identity(aggregator, x.type), x.type);
  }
  if (padded) {
    return Reduce(
        WithLengthsOf(Unpadded(x, Identity(aggregator, x.type)), Without(x, folded, true)),
        aggregator, folded, keep_dims);
  }
  if (!x.parts.empty() && x.rank() == 1 && aggregator == Aggregator::kProd) {
    const Array product = std::accumulate(x.parts.begin() + 1, x.parts.end(), x.parts[0],
                                          [](const Array& a, const Array& b) { return a * b; });
    return keep_dims ? ExpandDims(product, 0) : product;
  }

  const bool accumulates = aggregator == Aggregator::kSum || aggregator == Aggregator::kProd;
  Array source = x;
  std::vector<std::string> dimensions;
  double count = 1;
  for (const int64_t axis : folded) {
    if (accumulates) source = Materialized(source, axis);
    if (source.dimensions[axis] == kNoDimension) continue;
    dimensions.push_back(DimensionName(source.dimensions[axis]));
    count *= x.shape[axis];
  }
  Array like = Without(source, folded, keep_dims);
  if (dimensions.empty()) return like;
  std::ranges::sort(dimensions);
  if (accumulates) like.range = {};
  if (aggregator == Aggregator::kSum && IsInteger(x.type)) like.range = Scaled(x.range, count);
  const Array result =
      builder.Define(like, rankex::Reduce(Reference(source), aggregator, dimensions),
                     Info(x.type).cell_type, source.definition->type.subspace_size());
  return accumulates ? Confined(result, like.range) : result;
}

Array ArgReduce(const Array& x, Aggregator aggregator, int64_t axis, bool last) {
  if (x.dim(axis) == 0) Refuse("an empty axis has no largest or smallest element");
  Array wins = Equal(x, Reduce(x, aggregator, {axis}, true));
  if (IsFloating(x.type)) wins = wins | Apply(ScalarOp::kIsNan, x);
  const Array positions = Positions(x, axis);
  const Array none = ScalarLike(positions, last ? 0 : x.dim(axis) - 1);
  return Bounded(
      Reduce(Select(wins, positions, none), last ? Aggregator::kMax : Aggregator::kMin, {axis}),
      positions.range);
}

Array LogSumExp(const Array& x, const Axes& axes, bool keep_dims) {
  Array peak = Reduce(x, Aggregator::kMax, axes, true);
  peak = Select(IsInf(peak), ScalarLike(x, 0), peak);
  const Array result = Log(Reduce(Exp(x - peak), Aggregator::kSum, axes, true)) + peak;
  return keep_dims ? result : Squeeze(result, axes);
}

Array Softmax(const Array& x, int64_t axis) {
  const Array weights = Exp(x - Reduce(x, Aggregator::kMax, {axis}, true));
  return weights / Reduce(weights, Aggregator::kSum, {axis}, true);
}

Array LogSoftmax(const Array& x, int64_t axis) {
  const Array shifted = x - Reduce(x, Aggregator::kMax, {axis}, true);
  return shifted - Log(Reduce(Exp(shifted), Aggregator::kSum, {axis}, true));
}

Array Contract(const Array& a, const Axes& a_labels, const Array& b, const Axes& b_labels,
               const Axes& result) {
  RequireOneType(a, b);
  // In the order in which they appear, so that a weight's cells need no transposing.
  Axes all;
  for (const Axes* labels : {&a_labels, &b_labels}) {
    for (const int64_t label : *labels) {
      if (!Contains(all, label)) all.push_back(label);
    }
  }
  const bool worn = std::ranges::any_of(a.dimensions, [](int d) { return d >= kLastDimension; });
  std::vector<Array> operands = {OverLabels(worn ? Canonical(a) : a, a_labels, all),
                                 OverLabels(b, b_labels, all)};
  Axes summed;
  Axes kept;
  for (size_t axis = 0; axis < all.size(); ++axis) {
    (Contains(result, all[axis]) ? kept : summed).push_back(axis);
  }
  Array like = Align(operands);
  Array product;
  const bool plain = std::ranges::all_of(summed, [&](int64_t axis) {
    return !like.is_padded(axis) &&
           (like.dimensions[axis] != kNoDimension || like.shape[axis] == 1);
  });
  std::vector<std::string> dimensions;
  like.dimensions = ProductDimensions(operands, like.dimensions);
  double work = 1;
  for (int axis = 0; axis < like.rank(); ++axis) {
    if (like.dimensions[axis] == kNoDimension) continue;
    work *= like.shape[axis];
    if (Contains(summed, axis)) dimensions.push_back(DimensionName(like.dimensions[axis]));
  }
  if (!plain || dimensions.empty() || work == 0 || !IsFloating(a.type)) {
    product = Reduce(operands[0] * operands[1], Aggregator::kSum, summed);
  } else {
    // As one definition, since the product before its sum may be beyond any limit.
    std::ranges::sort(dimensions);
    const Expr left = Reference(Renamed(operands[0], like.dimensions));
    const Expr right = Reference(Renamed(operands[1], like.dimensions));
    product = a.builder->Define(Without(like, summed, false),
                                rankex::Reduce(left * right, Aggregator::kSum, dimensions),
                                Info(a.type).cell_type, std::min(work, 0x1p60));
  }
  Axes order;
  for (const int64_t label : result) {
    order.push_back(std::ranges::find(kept, label, [&](int64_t axis) { return all[axis]; }) -
                    kept.begin());
  }
  return Transpose(product, order);
}

Array MatMul(const Array& a, const Array& b) {
  if (a.rank() == 0 || b.rank() == 0 || a.dim(-1) != b.dim(b.rank() == 1 ? 0 : -2)) {
    Refuse("cannot multiply matrices of the shapes ", PrintShape(a.shape), " and ",
           PrintShape(b.shape));
  }
  const std::string left = a.rank() == 1 ? "k" : "...ik";
  const std::string right = b.rank() == 1 ? "k" : "...kj";
  return Einsum(
      absl::StrCat(left, ",", right, "->...", a.rank() == 1 ? "" : "i", b.rank() == 1 ? "" : "j"),
      {a, b});
}

Array Einsum(absl::string_view equation, const std::vector<Array>& operands) {
  const std::string compact = absl::StrReplaceAll(equation, {{" ", ""}});
  const std::vector<absl::string_view> sides = absl::StrSplit(compact, "->");
  const std::vector<absl::string_view> terms = absl::StrSplit(sides[0], ',');
  if (terms.size() != operands.size() || sides.size() > 2) {
    Refuse("the equation ", Quote(equation), " does not fit ", operands.size(), " operands");
  }
  std::vector<Axes> labels;
  std::map<int64_t, int> mentions;
  int ellipsis = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const int own = operands[i].rank() - static_cast<int>(ParseLabels(terms[i], 0).size());
    if (absl::StrContains(terms[i], "...")) ellipsis = std::max(ellipsis, own);
    for (const int64_t label : labels.emplace_back(ParseLabels(terms[i], own))) ++mentions[label];
  }
  Axes result = ParseLabels(sides.size() == 2 ? sides[1] : "...", ellipsis);
  for (const auto& [label, count] : mentions) {
    if (sides.size() == 1 && label > 0 && count == 1) result.push_back(label);
  }

  if (operands.size() == 1) {
    return Contract(operands[0], labels[0], ScalarLike(operands[0], 1), {}, result);
  }
  Array product = operands[0];
  Axes current = labels[0];
  for (const int64_t label : current) --mentions[label];
  for (size_t i = 1; i < operands.size(); ++i) {
    for (const int64_t label : labels[i]) --mentions[label];
    Axes next;
    for (const auto& [label, later] : mentions) {
      const bool present = Contains(current, label) || Contains(labels[i], label);
      if (present && (later > 0 || Contains(result, label))) next.push_back(label);
    }
    if (i + 1 == operands.size()) next = result;
    product = Contract(product, current, operands[i], labels[i], next);
    current = next;
  }
  return product;
}

}  // namespace rankex::array
