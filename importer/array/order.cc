// Sorting, running totals and scattering. The language has none of them, so each is spelt as a
// generator whose every cell folds a second generator that runs along the axis, here i:
//
//   rank:     tensor(b[B],i[N])(min(reduce(tensor(j[N])(
//                 x{b:(b),i:(j)} > x{b:(b),i:(i)} ||
//                 (x{b:(b),i:(j)} == x{b:(b),i:(i)} && j < i)), sum), K))
//   scan:     tensor(b[B],i[N])(reduce(tensor(j[N])(if(j <= i, x{b:(b),i:(j)}, 0)), sum))
//   scatter:  tensor(b[B],i[K])(reduce(tensor(j[N])(if(p{b:(b),i:(j)} == i, x{b:(b),i:(j)}, 0)),
//   sum))
//
// Taken as written they are quadratic; optimizer/recognize_sequences.h knows exactly these forms.

#include <algorithm>

#include "importer/array/alignment.h"
#include "importer/array/indexing.h"
#include "importer/array/ops.h"

namespace rankex::array {
namespace {

// The array of `shape` whose element at `outer` is `finish` of the fold of `term(outer, inner)`,
// where `inner` is `outer` with each position along `axis` of `x` in turn.
Array FoldAlong(
    const Array& x, DataType type, const Shape& shape, int axis, Aggregator aggregator,
    absl::FunctionRef<Expr(const Index& outer, const Index& inner)> term,
    absl::FunctionRef<Expr(const Expr&)> finish = [](const Expr& folded) { return folded; }) {
  Dimensions dimensions = x.dimensions;
  dimensions.push_back(kNoDimension);
  dimensions = Completed(dimensions);
  const std::string along = DimensionName(dimensions.back());
  const TensorType terms =
      OrRefuse(TensorType::Make(CellType::kDouble, {{along, static_cast<size_t>(x.shape[axis])}}));
  const auto element = [&](const Index& outer) {
    Index inner = outer;
    inner[axis] = Name(along);
    return finish(rankex::Reduce(rankex::Generate(terms, term(outer, inner)), aggregator));
  };
  return x.builder->Generate(type, shape, element, dimensions, x.size() * shape[axis]);
}

Interval Folded(Interval range, Aggregator aggregator, double identity, double count) {
  range = Hull(range, {identity, identity});
  if (aggregator == Aggregator::kSum) return {range.low * count, range.high * count};
  return aggregator == Aggregator::kProd ? Interval{} : range;
}

ScalarOp Combination(Aggregator aggregator) {
  if (aggregator == Aggregator::kSum) return ScalarOp::kAdd;
  if (aggregator == Aggregator::kProd) return ScalarOp::kMultiply;
  return aggregator == Aggregator::kMax ? ScalarOp::kMax : ScalarOp::kMin;
}

// Gives a fold's result its range, which for whole numbers may need a check.
Array WithRange(const Array& result, Aggregator aggregator, Interval range) {
  if (!IsInteger(result.type)) return result;
  const bool grows = aggregator == Aggregator::kSum || aggregator == Aggregator::kProd;
  return grows ? Confined(result, range) : Bounded(result, range);
}

}  // namespace

Array TopPositions(const Array& x, int64_t axis_or_back, int64_t k, bool largest) {
  Builder& builder = *x.builder;
  const int axis = x.Axis(axis_or_back);
  if (k < 0) Refuse("cannot take the top ", k);
  builder.Require(Length(x, axis) >= k,
                  absl::StrCat("there are fewer than ", k, " to choose from"));
  const Array positions = Iota(builder, x.shape, axis);
  const Array others = WithLength(x, axis, {});
  if (k == 0 || x.dimensions[axis] == kNoDimension) {
    return WithLengthsOf(Slice(positions, axis, 0, k), others);
  }
  Array key = x;
  if (IsFloating(x.type)) {
    key =
        Map(x, [](const Expr& v) { return rankex::If(Apply(ScalarOp::kIsNan, v), kInfinity, v); });
  }
  key = Unpadded(key, Identity(largest ? Aggregator::kMax : Aggregator::kMin, x.type));
  const auto precedes = [&](const Index& i, const Index& j) {
    const Expr tie = Apply(ScalarOp::kAnd, Apply(ScalarOp::kEqual, At(key, j), At(key, i)),
                           Apply(ScalarOp::kLess, j[axis], i[axis]));
    return Apply(ScalarOp::kOr,
                 Apply(largest ? ScalarOp::kGreater : ScalarOp::kLess, At(key, j), At(key, i)),
                 tie);
  };
  const Array ranks = FoldAlong(key, DataType::kInt64, x.shape, axis, Aggregator::kSum, precedes,
                                [&](const Expr& rank) { return Apply(ScalarOp::kMin, rank, k); });
  const Array top = Scatter(positions, ranks, axis, k, Aggregator::kMax);
  return WithLengthsOf(Bounded(top, positions.range), others);
}

Array Scan(const Array& x, Aggregator aggregator, int64_t axis_or_back, bool exclusive,
           bool reverse) {
  const int axis = x.Axis(axis_or_back);
  const double identity = Identity(aggregator, x.type);
  if (x.shape[axis] <= 1) {
    return exclusive ? WithLengthsOf(x.builder->Full(x.shape, identity, x.type), x) : x;
  }
  const ScalarOp forward = exclusive ? ScalarOp::kLess : ScalarOp::kLessEqual;
  const ScalarOp backward = exclusive ? ScalarOp::kGreater : ScalarOp::kGreaterEqual;
  const Array source = Materialized(Unpadded(x, identity), axis);
  const auto term = [&](const Index& i, const Index& j) {
    return rankex::If(Apply(reverse ? backward : forward, j[axis], i[axis]), At(source, j),
                      identity);
  };
  const Array result = FoldAlong(source, x.type, x.shape, axis, aggregator, term);
  return WithRange(WithLengthsOf(result, x), aggregator,
                   Folded(x.range, aggregator, identity, x.shape[axis]));
}

Array Scatter(const Array& x, const Array& places, int64_t axis_or_back, int64_t count,
              Aggregator aggregator) {
  Builder& builder = *x.builder;
  std::vector<Array> operands = {x, Cast(places, DataType::kInt64)};
  const Array like = Align(operands);
  const int axis = like.Axis(axis_or_back);
  const double identity = Identity(aggregator, x.type);
  Shape shape = like.shape;
  shape[axis] = count;
  const Array others = WithLength(like, axis, {});
  if (like.size() == 0) return builder.Full(shape, identity, x.type);

  const Array source = Materialized(WithLengthsOf(operands[0], {}), axis);
  const Array target = Materialized(Unpadded(WithLengthsOf(operands[1], like), -1), axis);
  if (like.shape[axis] == 1) {
    const Array here = Equal(target, Iota(builder, shape, axis));
    return WithLengthsOf(Select(here, source, ScalarLike(x, identity)), others);
  }
  const auto term = [&](const Index& i, const Index& j) {
    return rankex::If(Apply(ScalarOp::kEqual, At(target, j), i[axis]), At(source, j), identity);
  };
  const Array result = FoldAlong(source, x.type, shape, axis, aggregator, term);
  return WithRange(WithLengthsOf(result, others), aggregator,
                   Folded(x.range, aggregator, identity, like.shape[axis]));
}

Array ScatterInto(const Array& base, const Array& updates, const Array& given, int64_t axis_or_back,
                  std::optional<Aggregator> aggregator, Outside outside) {
  const int axis = base.Axis(axis_or_back);
  if (given.rank() != base.rank() || updates.rank() != base.rank()) {
    Refuse("cannot scatter ", PrintShape(updates.shape), " into ", PrintShape(base.shape));
  }
  Array places = FromStart(given, Length(base, axis), outside);
  RequireWithin(places, Length(base, axis), outside, {});
  // Updates that cover only the start of another axis leave the rest of it alone.
  std::vector<Padding> rest(base.rank());
  for (int other = 0; other < base.rank(); ++other) {
    if (other != axis) rest[other].after = base.shape[other] - updates.shape[other];
  }
  if (std::ranges::any_of(rest, [](Padding padding) { return padding.after != 0; })) {
    places =
        Pad(BroadcastTo(places, updates.shape), rest, PadMode::kConstant, ScalarLike(places, -1));
  }
  const Array values = Pad(updates, rest);
  if (aggregator) {
    return Apply(Combination(*aggregator), base,
                 Scatter(values, places, axis, base.shape[axis], *aggregator));
  }
  const Array winner =
      Scatter(Positions(places, axis), places, axis, base.shape[axis], Aggregator::kMax);
  const Array chosen = GatherElements(WithLengthsOf(values, {}), BroadcastTo(winner, base.shape),
                                      axis, Outside::kArbitrary);
  return Select(winner >= 0, chosen, base);
}

Array ScatterNd(const Array& base, const Array& updates, const Array& places,
                std::optional<Aggregator> aggregator, Outside outside) {
  const std::vector<Array> coordinates = Unstack(places, -1);
  const int depth = coordinates.size();
  if (depth == 0 || depth > base.rank()) {
    Refuse(depth, " coordinates do not address the shape ", PrintShape(base.shape));
  }
  Array place;
  for (int axis = 0; axis < depth; ++axis) {
    const Array coordinate = FromStart(coordinates[axis], Length(base, axis), outside);
    RequireWithin(coordinate, Length(base, axis), outside, {});
    const Array within = Bounded(coordinate, {0, static_cast<double>(base.shape[axis] - 1)});
    place = axis == 0 ? within : place * base.shape[axis] + within;
  }
  if (base.size() == 0) return base;
  for (int axis = depth; axis < base.rank(); ++axis) {
    if (base.is_padded(axis)) Unvarying(base);
  }
  const int64_t row = CountElements(absl::MakeSpan(base.shape).subspan(depth)).value_or(0);
  place = ExpandDims(Reshape(place, {kOpen}), 1);
  const Array rows = updates.rank() == 0
                         ? WithLengthsOf(BroadcastTo(updates, {place.size(), row}), place)
                         : ReshapeToSizes(updates, base.builder->Integers({kOpen, row}));
  const Array matrix = Reshape(WithLengthsOf(base, {}), {kOpen, row});
  const Array result = ScatterInto(matrix, rows, place, 0, aggregator, Outside::kArbitrary);
  return WithLengthsOf(Reshape(result, base.shape), base);
}

Array TruePositions(const Array& mask) {
  Builder& builder = *mask.builder;
  if (mask.is_known()) {
    std::vector<int64_t> positions;
    const std::vector<double> flags = mask.values();
    for (size_t i = 0; i < flags.size(); ++i) {
      if (flags[i] != 0) positions.push_back(i);
    }
    return builder.Integers(positions);
  }
  const Array flags = Unpadded(mask, 0);
  const Array ones = Cast(flags, DataType::kInt64);
  const Array places = Select(flags, Scan(ones, Aggregator::kSum, 0, true), ScalarLike(ones, -1));
  const Array all = Iota(builder, mask.shape, 0);
  const Array positions = Scatter(all, places, 0, mask.dim(0), Aggregator::kSum);
  return WithLength(Bounded(positions, all.range), 0, Reduce(ones, Aggregator::kSum, {0}));
}

Array NonZero(const Array& x) {
  const Array flat = TruePositions(Reshape(Unpadded(Cast(x, DataType::kBool), 0), {x.size()}));
  if (x.rank() == 0)
    return WithLength(x.builder->Full({flat.dim(0), 0}, 0, flat.type), 0, Length(flat, 0));
  std::vector<Array> coordinates(x.rank());
  Array rest = flat;
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const Array size = ScalarLike(rest, std::max<int64_t>(x.shape[axis], 1));
    coordinates[axis] = FloorModulo(rest, size);
    rest = rest / size;
  }
  coordinates[0] = rest;
  return Stack(coordinates, -1);
}

Distinct Unique(const Array& x) {
  if (x.rank() != 1) Refuse("expected a vector, but got the shape ", PrintShape(x.shape));
  const int64_t size = x.dim(0);
  if (size <= 1) return {x, WithLengthsOf(x.builder->Full(x.shape, 0, DataType::kInt64), x)};
  // Sorting puts equal elements side by side, the first to appear leading. Padding goes last.
  Array key = x;
  if (x.type == DataType::kString) key.type = DataType::kDouble;
  key = Unpadded(key, Identity(Aggregator::kMin, key.type));
  const Array order = TopPositions(key, 0, size, false);
  const Array sorted = Gather(key, order, 0);
  const Array all = Iota(*x.builder, x.shape, 0);
  const Array leads = Equal(all, 0) | Not(Equal(sorted, Gather(sorted, Maximum(all - 1, 0), 0)));
  const Array leader =
      Bounded(Scan(Select(leads, all, ScalarLike(all, 0)), Aggregator::kMax, 0), all.range);
  const Array first = WithLengthsOf(
      Bounded(Scatter(Gather(order, leader, 0), order, 0, size, Aggregator::kSum), all.range), x);
  const Array is_first = Equal(first, Positions(x, 0));
  const Array number = Scan(Cast(is_first, all.type), Aggregator::kSum, 0, true);
  return {Gather(x, TruePositions(is_first), 0, 0, Outside::kArbitrary),
          Bounded(Gather(number, first, 0, 0, Outside::kArbitrary), all.range)};
}

}  // namespace rankex::array
