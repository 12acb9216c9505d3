// Gathering, scattering, sorting, running totals and sequences.

#include "importer/tensorflow/op.h"

namespace rankex::tensorflow {
namespace {

Outputs TopK(Call& c) {
  const Array k = Cast(c[1], DataType::kInt64);
  c.builder.Require((k >= 0) & (k <= Length(c[0], -1)), "k is negative, or more than there are");
  // Padding loses to every real element, and so may be among the top that are cut off again.
  const Array padded = Unpadded(c[0], Identity(Aggregator::kMax, c[0].type));
  const Array top = TopPositions(padded, -1, SizeBound(Minimum(k, c[0].dim(-1))));
  const Array positions = WithLength(WithLengthsOf(top, c[0]), top.rank() - 1, k);
  return {GatherElements(c[0], positions, -1, Outside::kArbitrary),
          Cast(positions, c.Type("index_type", DataType::kInt32))};
}

Outputs InTopK(Call& c) {
  const Array k = c.inputs.size() > 2 ? Cast(c[2], DataType::kInt64)
                                      : c.builder.Scalar(c.node.Integer("k"), DataType::kInt64);
  const Array own = ExpandDims(Gather(c[0], c[1], 1, 1, Outside::kArbitrary), -1);
  const Array better = Reduce(Cast(c[0] > own, DataType::kInt64), Aggregator::kSum, {-1});
  const Array finite = Reduce(Abs(c[0]) < kInfinity, Aggregator::kMin, {-1});
  return (better < k) & finite & (c[1] >= 0) & (c[1] < Length(c[0], 1));
}

template <Aggregator kAggregator>
Outputs Running(Call& c) {
  return Scan(c[0], kAggregator, c[1].integer(), c.node.Flag("exclusive"), c.node.Flag("reverse"));
}

// Each total subtracts its own maximum, which takes a square of the axis.
Outputs RunningLogSumExp(Call& c) {
  const Array x = MoveAxis(Unvarying(c[0]), c[1].integer(), -1);
  Array behind = DiagonalOffsets(c.builder, {x.dim(-1), x.dim(-1)});
  if (!c.node.Flag("reverse")) behind = -behind;
  const Array terms = Select(behind >= (c.node.Flag("exclusive") ? 1 : 0), ExpandDims(x, -2),
                             ScalarLike(x, -kInfinity));
  return MoveAxis(LogSumExp(terms, {-1}), -1, c[1].integer());
}

template <Aggregator kAggregator>
Outputs ScatterFolding(Call& c) {
  return ScatterNd(c[0], c[2], c[1], kAggregator);
}

template <bool kRight>
Outputs Bound(Call& c) {
  return Cast(SearchSorted(c[0], c[1], kRight), c.Type("out_type", DataType::kInt32));
}

Outputs Bucketize(Call& c) {
  const std::vector<double>& boundaries = c.node.List("boundaries").floats;
  // The boundaries are floats, and a whole number is made one to be compared with them.
  const Array x = IsFloating(c[0].type) ? c[0] : Cast(c[0], DataType::kFloat);
  const Array sorted =
      c.builder.Constant(x.type, {static_cast<int64_t>(boundaries.size())}, boundaries);
  return Cast(SearchSorted(sorted, x, true), DataType::kInt32);
}

Outputs InvertPermutation(Call& c) {
  const Array all = Iota(c.builder, c[0].shape, 0, c[0].type);
  return ScatterInto(c.builder.Full(all.shape, 0, all.type), all, c[0], 0, Aggregator::kSum);
}

// Follows each beam of a finished search back from its last step. All of it is [time, batch, beam].
Outputs GatherTree(Call& c) {
  Array ids = WithLengthsOf(c[0], {});
  if (ids.rank() != 3 || c[1].shape != ids.shape) Refuse("its ids and parents differ in shape");
  const Array parents = WithLengthsOf(c[1], {});
  const Array end = c[3];
  const Array lengths = Minimum(ExpandDims(Cast(c[2], DataType::kInt64), -1), Length(c[0], 0));
  Array beam = Iota(c.builder, {ids.dim(1), ids.dim(2)}, 1, parents.type);
  std::vector<Array> steps(ids.dim(0));
  for (int64_t time = ids.dim(0); time-- > 0;) {
    const Array real = lengths > time;
    steps[time] = Select(real, GatherElements(Pick(ids, 0, time), beam, 1), end);
    if (time > 0) beam = Select(real, GatherElements(Pick(parents, 0, time), beam, 1), beam);
  }
  if (steps.empty()) return ids;
  const Array paths = Stack(steps, 0);
  const Array ended = Scan(Equal(paths, end), Aggregator::kMax, 0);
  return WithLengthsOf(Select(ended, end, paths), c[0]);
}

constexpr Op kIndexOps[] = {
    {"Gather ResourceGather",
     [](Call& c) -> Outputs {
       const int64_t batch_dims = c.node.Integer("batch_dims");
       return Gather(c[0], c[1], batch_dims < 0 ? batch_dims + c[1].rank() : batch_dims,
                     batch_dims);
     },
     Op::kRearranges},
    {"GatherV2",
     [](Call& c) -> Outputs {
       return Gather(c[0], c[1], c[2].integer(), c.node.Integer("batch_dims"));
     },
     Op::kRearranges},
    {"GatherNd ResourceGatherNd", [](Call& c) -> Outputs { return GatherNd(c[0], c[1]); },
     Op::kRearranges},
    {"OneHot",
     [](Call& c) -> Outputs {
       return OneHot(c[0], c[1].integer(), c.node.Integer("axis", -1), c[2], c[3]);
     }},

    {"ScatterNd",
     [](Call& c) -> Outputs {
       const Array zeros = BroadcastToSizes(ScalarLike(c[1], 0), c[2]);
       return ScatterNd(zeros, c[1], c[0],
                        zeros.type == DataType::kBool ? Aggregator::kMax : Aggregator::kSum);
     }},
    {"TensorScatterAdd", ScatterFolding<Aggregator::kSum>},
    {"TensorScatterMax", ScatterFolding<Aggregator::kMax>},
    {"TensorScatterMin", ScatterFolding<Aggregator::kMin>},
    {"TensorScatterSub",
     [](Call& c) -> Outputs { return ScatterNd(c[0], -c[2], c[1], Aggregator::kSum); }},
    {"TensorScatterUpdate",
     [](Call& c) -> Outputs { return ScatterNd(c[0], c[2], c[1], std::nullopt); }},
    {"InvertPermutation", InvertPermutation},

    {"TopKV2", TopK, Op::kPlain, "values indices"},
    {"InTopK InTopKV2", InTopK},
    {"Bucketize", Bucketize},
    {"LowerBound", Bound<false>},
    {"UpperBound", Bound<true>},
    {"CumulativeLogsumexp", RunningLogSumExp},
    {"Cumprod", Running<Aggregator::kProd>},
    {"Cumsum", Running<Aggregator::kSum>},

    {"ReverseSequence",
     [](Call& c) -> Outputs {
       return ReverseSequence(c[0], c[1], c.node.Integer("seq_dim"), c.node.Integer("batch_dim"));
     },
     Op::kRearranges},
    {"GatherTree Addons>GatherTree", GatherTree},
};

}  // namespace

absl::Span<const Op> IndexOps() { return kIndexOps; }

}  // namespace rankex::tensorflow
