// Ragged tensors: a list of values, and for each ragged axis a vector that divides a list into
// rows. TensorFlow writes most work on them with ordinary operations on those.

#include "importer/tensorflow/ops/ragged.h"

#include "base/scalars.h"
#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {
namespace {

Array Ascending(const Array& x) { return Unpadded(Wide(x), kMaxExactInteger); }

// The positions in a list of `size`.
Array Count(Call& c, const Array& size) {
  const Array bounded = Maximum(c.evaluator.Limited(Wide(size)), 0);
  return WithLength(Iota(c.builder, {SizeBound(bounded)}, 0), 0, bounded);
}

// Divides a list into rows.
struct Partition {
  Array vector;
  bool is_splits = true;  // If not, it has the row of each element.
};

// Where each value lies in the dense tensor, and the sizes that this needs. Both are by axis.
struct Layout {
  std::vector<Array> coordinates;
  std::vector<Array> sizes;
};

// The partitions are those of a ragged tensor of `row_count` rows, from the outside in.
Layout LayOut(Call& c, const std::vector<Partition>& partitions, const Array& row_count,
              const Array& values) {
  Layout layout{std::vector<Array>(partitions.size() + 1),
                std::vector<Array>(partitions.size() + 1, row_count)};
  Array count = Length(values, 0);  // Of the elements that a partition divides, if that is known.
  for (size_t axis = partitions.size(); axis > 0; --axis) {
    const auto& [vector, is_splits] = partitions[axis - 1];
    if (vector.rank() != 1) Refuse("its rows are given in the shape ", PrintShape(vector.shape));
    if (is_splits && !count) count = Reduce(vector, Aggregator::kMax, {0});
    const Array positions = is_splits ? Count(c, count) : Positions(vector, 0);
    const Array rows = is_splits ? RowsAt(vector, positions) : Wide(vector);
    const Array starts = is_splits ? Gather(Wide(vector), rows, 0, 0, Outside::kArbitrary)
                                   : SearchSorted(Ascending(vector), rows, false);
    c.builder.Require((starts >= 0) & (starts <= positions), "its rows are not in order");
    const Array columns = Bounded(positions - Bounded(starts, positions.range), positions.range);
    layout.sizes[axis] = Maximum(Reduce(Unpadded(columns, -1), Aggregator::kMax, {0}), -1) + 1;

    // So far, the first coordinate is a position in this partition's list.
    Array& first = layout.coordinates[0];
    layout.coordinates[axis] = first ? Gather(columns, first, 0) : columns;
    first = first ? Gather(rows, first, 0) : rows;
    count = is_splits ? Length(vector, 0) - 1 : Array();
  }
  return layout;
}

Layout LayOutByTypes(Call& c) {
  const std::vector<std::string>& types = c.node.List("row_partition_types").strings;
  std::vector<Partition> partitions;
  Array row_count;
  for (size_t i = 0; i < types.size(); ++i) {
    if (i == 0 && types[i] == "FIRST_DIM_SIZE") {
      row_count = Wide(Reshape(c[3], {}));
    } else if (types[i] == "ROW_SPLITS" || (i > 0 && types[i] == "VALUE_ROWIDS")) {
      partitions.push_back({c[3 + i], types[i] == "ROW_SPLITS"});
    } else {
      Refuse("the partition type ", Quote(types[i]), " is not supported");
    }
  }
  if (partitions.empty()) Refuse("it has no ragged axis");
  return LayOut(c, partitions, row_count ? row_count : Length(c[3], 0) - 1, c[1]);
}

// The inputs are the shape, the values, the default and the partitions. The shape may crop.
Outputs ToDense(Call& c) {
  auto [coordinates, sizes] = LayOutByTypes(c);
  Array values = c[1];
  const size_t ragged = sizes.size();
  for (int axis = 1; axis < values.rank(); ++axis) sizes.push_back(Length(values, axis));
  const std::vector<Array> given = c[0].rank() == 0 ? std::vector<Array>() : Unstack(Wide(c[0]), 0);
  if (!given.empty() && given.size() != sizes.size()) Refuse("its shape has another rank");
  Array within;
  for (size_t axis = 0; axis < given.size(); ++axis) {
    if (given[axis].range.high < 0) continue;
    const Array size = Select(given[axis] < 0, sizes[axis], given[axis]);
    if (axis >= ragged) {
      c.builder.Require(Equal(size, sizes[axis]), "only a ragged axis can be cropped or padded");
    } else {
      within = within ? within & (coordinates[axis] < size) : coordinates[axis] < size;
      sizes[axis] = size;
    }
  }
  Array indices = Stack(coordinates, 1);
  if (within) {
    const Array kept = TruePositions(within);
    indices = Gather(indices, kept, 0, 0, Outside::kArbitrary);
    values = Gather(values, kept, 0, 0, Outside::kArbitrary);
  }
  for (Array& size : sizes) size = c.evaluator.Limited(size);
  return ScatterNd(BroadcastToSizes(c[2], Stack(sizes, 0)), values, indices, std::nullopt);
}

Outputs ToSparse(Call& c) {
  if (c.inputs.size() < 2) Refuse("it has no ragged axis");
  const size_t last = c.inputs.size() - 1;
  if (c[last].rank() != 1) Refuse("only values that are a vector are supported");
  std::vector<Partition> partitions;
  for (const Array& splits : c.Arrays(0, last)) partitions.push_back({splits});
  const Layout layout = LayOut(c, partitions, Length(c[0], 0) - 1, c[last]);
  return {Stack(layout.coordinates, 1), c.Input(last), Stack(layout.sizes, 0)};
}

// The row splits of rows of these lengths, and each element's value in a range for its row.
std::pair<Array, Array> Ranges(Call& c, const Array& lengths, const Array& starts,
                               const Array& steps) {
  const Array splits = RowSplits(lengths);
  const Array positions = Count(c, Reduce(lengths, Aggregator::kSum, {0}));
  const Array rows = RowsAt(splits, positions);
  const auto of_row = [&](const Array& x) {
    return x.rank() == 0 ? x : Gather(x, rows, 0, 0, Outside::kArbitrary);
  };
  const Array columns = Bounded(positions - of_row(splits), positions.range);
  return {Cast(splits, c.Type("Tsplits", DataType::kInt64)),
          of_row(starts) + Cast(columns, starts.type) * of_row(steps)};
}

// The inputs are the starts, the limits and the steps.
Outputs RaggedRange(Call& c) {
  const auto real = [&](size_t i) { return Cast(c[i], DataType::kDouble); };
  c.builder.Require(Not(Equal(c[2], 0)), "a range has the step 0");
  const Array lengths = Maximum(Apply(ScalarOp::kCeil, (real(1) - real(0)) / real(2)), 0);
  const auto [splits, values] = Ranges(c, Wide(Reshape(lengths, {kOpen})), c[0], c[2]);
  return {splits, values};
}

// The inputs are the row splits, the values, and the rows to take.
Outputs RaggedGather(Call& c) {
  if (c.inputs.size() != 3 || c[2].rank() != 1) {
    Refuse("only one ragged axis and a vector of rows are supported");
  }
  const Array starts = Gather(Wide(c[0]), c[2], 0);
  const Array lengths = Maximum(Gather(Wide(c[0]), Wide(c[2]) + 1, 0) - starts, 0);
  const auto [splits, places] = Ranges(c, lengths, starts, ScalarLike(starts, 1));
  return {splits, Gather(c[1], places, 0)};
}

constexpr Op kRaggedOps[] = {
    {"RaggedGather", RaggedGather, Op::kPlain, "output_nested_splits output_dense_values"},
    {"RaggedRange", RaggedRange, Op::kPlain, "rt_nested_splits rt_dense_values"},
    {"RaggedTensorToSparse", ToSparse, Op::kPlain,
     "sparse_indices sparse_values sparse_dense_shape"},
    {"RaggedTensorToTensor", ToDense},
};

}  // namespace

Array RowSplits(const Array& lengths) {
  return Concat({lengths.builder->Full({1}, 0, lengths.type), Scan(lengths, Aggregator::kSum, 0)},
                0);
}

Array RowsAt(const Array& splits, const Array& positions) {
  const Array rows = SearchSorted(Ascending(splits), positions, true) - 1;
  splits.builder->Require((rows >= 0) & (rows < Length(splits, 0) - 1),
                          "the row splits leave out some of the values");
  return Bounded(rows, {0, std::max(splits.dim(0) - 2.0, 0.0)});
}

Values Compacted(const Value& matrix, const Array& present) {
  const Array places = NonZero(present);
  const auto pick = [places](const Array& all) { return GatherNd(all, places); };
  const Array ones = Cast(present, DataType::kInt64);
  const Array columns =
      Bounded(pick(Scan(ones, Aggregator::kSum, 1, true)), {0, present.dim(1) - 1.0});
  const Array width = Reduce(Reduce(ones, Aggregator::kSum, {1}), Aggregator::kMax, {0});
  return {Stack({Pick(places, 1, 0), columns}, 1), Rearranged(matrix, pick),
          Stack({ScalarLike(width, present.dim(0)), width}, 0)};
}

absl::Span<const Op> RaggedOps() { return kRaggedOps; }

}  // namespace rankex::tensorflow
