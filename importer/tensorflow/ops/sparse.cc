// Sparse tensors, segments and partitions. Their sizes depend on the data, so their results are
// padded to a bound, with a length that says how much is real.

#include "absl/strings/match.h"
#include "importer/tensorflow/evaluator.h"
#include "importer/tensorflow/ops/ragged.h"

namespace rankex::tensorflow {
namespace {

// Makes one axis of the first `count`.
Array FlattenLeading(const Array& x, int count) {
  if (count > x.rank()) Refuse("its data has fewer axes than its ids");
  if (count <= 1) return count == 0 ? ExpandDims(x, 0) : x;
  const Array sizes = ShapeOf(x);
  const Array rows = Reduce(Slice(sizes, 0, 0, count), Aggregator::kProd, {0}, true);
  return ReshapeToSizes(x, Concat({rows, Slice(sizes, 0, count, x.rank() - count)}, 0));
}

Array OnePastLargest(const Array& ids) {
  const Array largest = Reduce(Unpadded(Wide(ids), -1), Aggregator::kMax, AllAxes(ids));
  return Maximum(largest, -1) + 1;
}

// Folds the rows of `data` that have the same id, into `count` rows.
Array Segments(const Array& data, const Array& ids, const Array& count, Aggregator aggregator) {
  const Array rows = FlattenLeading(data, ids.rank());
  const Array places = WithRank(Reshape(Wide(ids), {kOpen}), rows.rank());
  data.builder->Require(places < Wide(count), "a segment id is not below the number of segments");
  return WithLength(Scatter(rows, places, 0, SizeBound(count), aggregator), 0, count);
}

Array SegmentSizes(const Array& like, const Array& ids, const Array& count) {
  const Array ones = WithLengthsOf(like.builder->Full(ids.shape, 1, like.type), ids);
  return WithRank(Segments(ones, ids, count, Aggregator::kSum), like.rank());
}

// An empty segment is 0, or 1 for a product.
template <Aggregator kAggregator>
Outputs SortedSegments(Call& c) {
  const Array count = c.evaluator.Limited(OnePastLargest(c[1]));
  const bool averages = kAggregator == Aggregator::kAvg;
  Array folded = Segments(c[0], c[1], count, averages ? Aggregator::kSum : kAggregator);
  if (kAggregator == Aggregator::kSum || kAggregator == Aggregator::kProd) return folded;
  const Array sizes = SegmentSizes(folded, c[1], count);
  return averages ? folded / Maximum(sizes, 1) : Select(sizes > 0, folded, ScalarLike(folded, 0));
}

// An empty segment is the lowest or highest finite number.
template <Aggregator kAggregator>
Outputs UnsortedSegments(Call& c) {
  Array folded = Segments(c[0], c[1], c.evaluator.Limited(c[2]), kAggregator);
  const double empty = Identity(kAggregator, folded.type);
  if (std::isfinite(empty)) return folded;
  const double largest = folded.type == DataType::kDouble ? std::numeric_limits<double>::max()
                         : folded.type == DataType::kHalf ? 65504
                                                          : std::numeric_limits<float>::max();
  return empty < 0 ? Maximum(folded, -largest) : Minimum(folded, largest);
}

Outputs SparseSegments(Call& c) {
  const Array count = c.evaluator.Limited(c.inputs.size() > 3 ? c[3] : OnePastLargest(c[2]));
  Array sums = Segments(Gather(c[0], c[1], 0), c[2], count, Aggregator::kSum);
  if (absl::StrContains(c.node.op, "Sum")) return sums;
  const Array sizes = Maximum(SegmentSizes(sums, c[2], count), 1);
  return sums / (absl::StrContains(c.node.op, "Mean") ? sizes : Sqrt(sizes));
}

Outputs UniqueOp(Call& c) {
  if (c.inputs.size() > 1 && c[0].rank() != 1) Refuse("only vectors are supported");
  const Distinct distinct = Unique(c[0]);
  const Array positions = Cast(distinct.positions, c.Type("out_idx", DataType::kInt32));
  if (!absl::StrContains(c.node.op, "Counts")) return {distinct.values, positions};
  return {distinct.values, positions,
          SegmentSizes(positions, positions, Length(distinct.values, 0))};
}

// The elements of the first vector that the second lacks, and their positions.
Outputs ListDifference(Call& c) {
  const Array listed = Reduce(Equal(ExpandDims(c[0], -1), c[1]), Aggregator::kMax, {-1});
  const Array positions = TruePositions(Not(listed));
  return {Gather(c[0], positions, 0, 0, Outside::kArbitrary),
          Cast(positions, c.Type("out_idx", DataType::kInt32))};
}

Outputs Partition(Call& c) {
  const Array rows = FlattenLeading(c[0], c[1].rank());
  const Array ids = Reshape(c[1], {kOpen});
  const int64_t count = c.node.Integer("num_partitions");
  c.builder.Require((ids >= 0) & (ids < count),
                    absl::StrCat("a partition is not in [0, ", count, ")"));
  Outputs parts;
  for (int64_t i = 0; i < count; ++i) {
    parts.emplace_back(Gather(rows, TruePositions(Equal(ids, i)), 0, 0, Outside::kArbitrary));
  }
  return parts;
}

Outputs Stitch(Call& c) {
  const size_t count = c.inputs.size() / 2;
  std::vector<Array> places;
  std::vector<Array> rows;
  for (size_t i = 0; i < count; ++i) {
    const Array ids = Reshape(Wide(c[i]), {kOpen});
    c.builder.Require(ids >= 0, "an index is negative");
    places.push_back(Unpadded(ids, -1));
    rows.push_back(
        WithLength(Resized(FlattenLeading(c[count + i], c[i].rank()), 0, ids.dim(0)), 0, {}));
  }
  const Array all_places = Concat(places, 0);
  const Array all_rows = Concat(rows, 0);
  const Array size = OnePastLargest(all_places);
  Shape shape = all_rows.shape;
  // With more places than rows some would be left undefined.
  shape[0] = std::min<double>(size.range.high, all_rows.dim(0));
  c.builder.Require(size <= shape[0], "the indices leave gaps");
  const Array stitched =
      ScatterInto(c.builder.Full(shape, 0, all_rows.type), WithLengthsOf(all_rows, {}),
                  WithRank(all_places, all_rows.rank()), 0, std::nullopt, Outside::kArbitrary);
  return WithLength(WithLengthsOf(stitched, all_rows), 0, size);
}

Outputs SparseToDense(Call& c) {
  const Array indices = c[0].rank() == 2 ? c[0] : Reshape(c[0], {kOpen, 1});
  return ScatterNd(BroadcastToSizes(c[3], c[1]), c[2], indices, std::nullopt);
}

Outputs SparseReshape(Call& c) {
  const std::vector<Array> from = Unstack(c[1], 0);
  std::vector<Array> to = Unstack(c[2], 0);
  if (c[0].rank() != 2 || c[0].dim(1) != c[1].size() || from.empty() || to.empty()) {
    Refuse("its indices do not fit its shapes");
  }
  const auto is_open = [](const Array& size) { return size.is_known() && size.integer() == kOpen; };
  Array rest = Reduce(c[1], Aggregator::kProd, {0});
  for (const Array& size : to) rest = is_open(size) ? rest : rest / Maximum(size, 1);
  for (Array& size : to) size = is_open(size) ? rest : size;

  const std::vector<Array> coordinates = Unstack(c[0], 1);
  Array place = coordinates[0];
  for (size_t axis = 1; axis < from.size(); ++axis) place = place * from[axis] + coordinates[axis];
  std::vector<Array> moved(to.size());
  for (size_t axis = to.size(); axis-- > 0;) {
    const Array size = Maximum(to[axis], 1);
    moved[axis] = FloorModulo(place, size);
    place = place / size;
  }
  return {Stack(moved, -1), Stack(to, 0)};
}

// Appends an entry for each empty row, and sorts by row, which keeps the order within a row.
Outputs FillEmptyRows(Call& c) {
  const Array row_count = Pick(c[2], 0, 0);
  std::vector<Array> coordinates = Unstack(c[0], 1);
  if (coordinates.empty()) Refuse("its indices have no coordinates");
  c.builder.Require(coordinates[0] >= 0, "a row is negative");
  const Array empty = Equal(SegmentSizes(coordinates[0], coordinates[0], row_count), 0);
  const Array added = TruePositions(empty);
  const auto for_each_added = [&](const Array& value) {
    return WithLengthsOf(BroadcastTo(value, added.shape), added);
  };
  const Array rows = Concat({coordinates[0], added}, 0);
  const Array order =
      WithLengthsOf(TopPositions(Unpadded(rows, empty.dim(0)), 0, rows.dim(0), false), rows);
  const auto sorted = [&](const Array& own, const Array& more) {
    return Gather(Concat({own, more}, 0), order, 0, 0, Outside::kArbitrary);
  };
  for (size_t axis = 1; axis < coordinates.size(); ++axis) {
    coordinates[axis] = sorted(coordinates[axis], for_each_added(ScalarLike(rows, 0)));
  }
  coordinates[0] = Bounded(sorted(coordinates[0], added), {0, empty.dim(0) - 1.0});
  return {Stack(coordinates, -1), sorted(c[1], for_each_added(c[3])), empty};
}

Outputs SparseDenseProduct(Call& c) {
  const int row = c.node.Flag("adjoint_a") ? 1 : 0;
  const Array dense = c.node.Flag("adjoint_b") ? Transpose(c[3], {1, 0}) : c[3];
  const Array terms = Gather(dense, Pick(c[0], 1, 1 - row), 0) * ExpandDims(c[1], -1);
  return Segments(terms, Pick(c[0], 1, row), Pick(c[2], 0, row), Aggregator::kSum);
}

// The indices and the values of some entries of a sparse tensor.
Outputs Entries(const Array& indices, const Value& values, const Array& which) {
  const auto pick = [which](const Array& all) {
    return Gather(all, which, 0, 0, Outside::kArbitrary);
  };
  return {pick(indices), Rearranged(values, pick)};
}

Outputs InRowMajorOrder(const Array& indices, const Value& values, const Array& shape) {
  const std::vector<Array> coordinates = Unstack(indices, 1);
  Array place = indices.builder->Scalar(0, DataType::kInt64);
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    place = place * Pick(shape, 0, axis) + coordinates[axis];
  }
  const Array order = TopPositions(Unpadded(place, kMaxExactInteger), 0, place.dim(0), false);
  return Entries(indices, values, WithLengthsOf(order, place));
}

// The tensor that input `i` is or reads, with its text.
Value Operand(Call& c, size_t i) {
  Value value = c[i];
  value.text = c.Input(i).text;
  return value;
}

// The inputs after the sparse tensor are the start and the size.
Outputs SparseSlice(Call& c) {
  const Array moved = c[0] - c[3];
  const Array within = Reduce((moved >= 0) & (moved < c[4]), Aggregator::kMin, {1});
  Outputs outputs = Entries(Maximum(moved, 0), Operand(c, 1), TruePositions(within));
  outputs.emplace_back(Minimum(Maximum(c[2] - c[3], 0), c[4]));
  return outputs;
}

// The inputs are the indices of each sparse tensor, then their values, then their shapes.
Outputs SparseConcat(Call& c) {
  const size_t count = c.inputs.size() / 3;
  std::vector<Array> sizes = Unstack(c[2 * count], 0);
  const int axis = NormalizeAxis(c.node.Integer("concat_dim"), sizes.size());
  sizes[axis] = ScalarLike(sizes[axis], 0);
  std::vector<Array> indices;
  for (size_t i = 0; i < count; ++i) {
    std::vector<Array> coordinates = Unstack(c[i], 1);
    if (coordinates.size() != sizes.size()) Refuse("its indices do not fit its shapes");
    coordinates[axis] = coordinates[axis] + sizes[axis];
    indices.push_back(Stack(coordinates, 1));
    sizes[axis] = sizes[axis] + Pick(c[2 * count + i], 0, axis);
  }
  const Array shape = Stack(sizes, 0);
  Outputs outputs =
      InRowMajorOrder(Concat(indices, 0), Concat(c.Arrays(count, 2 * count), 0), shape);
  outputs.emplace_back(shape);
  return outputs;
}

// The values of a sparse tensor, each with the element of a dense one that is broadcast to it.
template <ScalarOp kOp>
Outputs WithDense(Call& c) {
  const Array dense = c[3];
  if (dense.rank() == 0) return Apply(kOp, c[1], dense);
  std::vector<Array> coordinates =
      Unstack(Slice(c[0], 1, c[0].dim(1) - dense.rank(), dense.rank()), 1);
  for (int axis = 0; axis < dense.rank(); ++axis) {
    Array& coordinate = coordinates[axis];
    coordinate = coordinate * Cast(Not(Equal(Length(dense, axis), 1)), coordinate.type);
  }
  return Apply(kOp, c[1], GatherNd(dense, Stack(coordinates, 1)));
}

Outputs SparseSum(Call& c) {
  const Array zeros = BroadcastToSizes(ScalarLike(c[1], 0), c[2]);
  return Reduce(ScatterNd(zeros, c[1], c[0], Aggregator::kSum), Aggregator::kSum, c[3].integers(),
                c.node.Flag("keep_dims"));
}

// Sums `weights`, or ones if there are none, into the places along the last axis that `values`
// give.
Array Tally(Call& c, const Array& values, const Array& weights, int64_t places) {
  const bool binary = c.node.Flag("binary_output");
  const Array terms = weights.size() == 0 || binary ? ScalarLike(weights, 1)
                                                    : ReshapeToSizes(weights, ShapeOf(values));
  const Array counts = Scatter(terms, values, -1, places, Aggregator::kSum);
  return binary ? Minimum(counts, 1) : counts;
}

// Values from the size on are not counted.
Array Bincount(Call& c, const Array& values, const Array& size, const Array& weights) {
  c.builder.Require(values >= 0, "a value to count is negative");
  const Array counts = Tally(c, values, weights, SizeBound(size));
  return WithLength(counts, counts.rank() - 1, size);
}

// The same for values that each name their row. The last two inputs are the size and the weights.
Array BincountByRow(Call& c, const Array& rows, const Array& row_count) {
  const Array values = Wide(c[1]);
  const Array size = Wide(c[c.inputs.size() - 2]);
  const Shape shape = {SizeBound(row_count), SizeBound(size)};
  c.builder.Require(values >= 0, "a value to count is negative");
  const Array places =
      Select(values < size, rows * shape[1] + Minimum(values, size), ScalarLike(size, -1));
  const Array counts = Tally(c, places, c[c.inputs.size() - 1], CountElements(shape).value_or(-1));
  return WithLength(WithLength(Reshape(counts, shape), 0, row_count), 1, size);
}

Outputs SparseBincount(Call& c) {
  if (c[2].size() == 1) return Bincount(c, c[1], c[3], c[4]);
  return BincountByRow(c, Pick(c[0], 1, 0), Pick(c[2], 0, 0));
}

constexpr Op kSparseOps[] = {
    {"Where", [](Call& c) -> Outputs { return NonZero(c[0]); }},
    {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", UniqueOp, Op::kPlain, "y idx count"},
    {"ListDiff", ListDifference, Op::kPlain, "out idx"},
    {"DynamicPartition", Partition, Op::kRearranges},
    {"DynamicStitch ParallelDynamicStitch", Stitch},
    {"Bincount",
     [](Call& c) -> Outputs { return Bincount(c, Reshape(c[0], {kOpen}), c[1], c[2]); }},
    {"DenseBincount", [](Call& c) -> Outputs { return Bincount(c, c[0], c[1], c[2]); }},
    {"RaggedBincount",
     [](Call& c) -> Outputs {
       return BincountByRow(c, RowsAt(c[0], Positions(c[1], 0)), Length(c[0], 0) - 1);
     }},
    {"SparseBincount", SparseBincount},

    {"SegmentMax", SortedSegments<Aggregator::kMax>},
    {"SegmentMean", SortedSegments<Aggregator::kAvg>},
    {"SegmentMin", SortedSegments<Aggregator::kMin>},
    {"SegmentProd", SortedSegments<Aggregator::kProd>},
    {"SegmentSum", SortedSegments<Aggregator::kSum>},
    {"UnsortedSegmentMax", UnsortedSegments<Aggregator::kMax>},
    {"UnsortedSegmentMin", UnsortedSegments<Aggregator::kMin>},
    {"UnsortedSegmentProd", UnsortedSegments<Aggregator::kProd>},
    {"UnsortedSegmentSum", UnsortedSegments<Aggregator::kSum>},
    {"SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum SparseSegmentMeanWithNumSegments "
     "SparseSegmentSqrtNWithNumSegments SparseSegmentSumWithNumSegments",
     SparseSegments},

    {"SparseConcat", SparseConcat, Op::kPlain, "output_indices output_values output_shape"},
    {"SparseDenseCwiseAdd", WithDense<ScalarOp::kAdd>},
    {"SparseDenseCwiseDiv", WithDense<ScalarOp::kDivide>},
    {"SparseDenseCwiseMul", WithDense<ScalarOp::kMultiply>},
    {"SparseFillEmptyRows", FillEmptyRows, Op::kPlain,
     "output_indices output_values empty_row_indicator"},
    {"SparseReduceSum", SparseSum},
    {"SparseReorder", [](Call& c) { return InRowMajorOrder(c[0], Operand(c, 1), c[2]); },
     Op::kPlain, "output_indices output_values"},
    {"SparseReshape", SparseReshape, Op::kPlain, "output_indices output_shape"},
    {"SparseSlice", SparseSlice, Op::kPlain, "output_indices output_values output_shape"},
    {"SparseTensorDenseAdd",
     [](Call& c) -> Outputs { return ScatterNd(c[3], c[1], c[0], Aggregator::kSum); }},
    {"SparseTensorDenseMatMul", SparseDenseProduct},
    {"SparseToDense", SparseToDense},
};

}  // namespace

absl::Span<const Op> SparseOps() { return kSparseOps; }

}  // namespace rankex::tensorflow
