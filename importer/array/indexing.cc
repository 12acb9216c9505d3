// Reading at positions that the data gives. Each is a generator that peeks at an index read from
// another tensor, and costs only the rows that it reads.

#include <algorithm>
#include <bit>
#include <numeric>

#include "importer/array/alignment.h"
#include "importer/array/indexing.h"
#include "importer/array/ops.h"
#include "importer/array/wide_ids.h"

namespace rankex::array {
namespace {

// Up to this many, comparing with all is quicker than halving.
constexpr int64_t kShortTable = 16;

Index Part(const Index& index, int64_t begin, int64_t end) {
  return {index.begin() + begin, index.begin() + end};
}

void Append(auto& to, const auto& from, int64_t begin, int64_t end) {
  to.insert(to.end(), from.begin() + begin, from.begin() + end);
}

Array Elements(const Array& x, const Shape& shape, Outside outside,
               absl::FunctionRef<Index(const Index&)> source) {
  if (x.size() == 0) return x.builder->Full(shape, 0, x.type);
  Array elements =
      x.builder->Generate(x.type, shape, [&](const Index& index) { return At(x, source(index)); });
  if (elements.definition->value) return elements;
  // A position outside reads as 0.
  Array bounded = elements;
  bounded.range = outside == Outside::kArbitrary ? Hull(x.range, {0, 0}) : x.range;
  return bounded;
}

// The size of a padded axis carries over to the axis `to` of the result.
void CarryLength(Array& result, int to, const Array& from, int axis) {
  if (from.is_padded(axis)) result = WithLength(result, to, from.lengths[axis]);
}

void RequireBatch(const Array& x, const Array& positions, int64_t batch_dims, int64_t most) {
  if (batch_dims < 0 || batch_dims > std::min<int64_t>(most, positions.rank()) ||
      !std::equal(x.shape.begin(), x.shape.begin() + batch_dims, positions.shape.begin())) {
    Refuse("the shapes ", PrintShape(x.shape), " and ", PrintShape(positions.shape),
           " do not share ", batch_dims, " batch axes");
  }
}

}  // namespace

Array FromStart(const Array& positions, const Array& size, Outside outside) {
  if (!IsInteger(positions.type)) Refuse("positions are ", Info(positions.type).name);
  Array wide = Cast(positions, DataType::kInt64);
  if (outside != Outside::kFromEnd || wide.range.low >= 0) return wide;
  return wide + Select(wide < 0, size, ScalarLike(size, 0));
}

void RequireWithin(const Array& positions, const Array& size, Outside outside,
                   const Array& subject) {
  if (outside == Outside::kArbitrary) return;
  positions.builder->Require((positions >= 0) & (positions < size),
                             size.is_known()
                                 ? absl::StrCat("an index is not in [0, ", size.integer(), ")")
                                 : "an index is outside its axis",
                             subject);
}

Array Gather(const Array& x, const Array& given, int64_t axis_or_back, int64_t batch_dims,
             Outside outside) {
  const int axis = x.Axis(axis_or_back);
  if (batch_dims < 0) batch_dims += given.rank();
  RequireBatch(x, given, batch_dims, axis);
  const Array positions = FromStart(given, Length(x, axis), outside);
  if (positions.is_known() && positions.range.Within(0, x.shape[axis] - 1) && batch_dims == 0) {
    if (positions.rank() == 0) return Pick(x, axis, positions.integer());
    if (!x.parts.empty() && x.rank() == 1 && positions.rank() == 1 && positions.size() > 0) {
      std::vector<Array> parts;
      for (const int64_t position : positions.integers()) parts.push_back(x.parts[position]);
      return Stack(parts, 0);
    }
  }

  const int after = axis + positions.rank() - batch_dims;
  Shape shape(x.shape.begin(), x.shape.begin() + axis);
  Append(shape, positions.shape, batch_dims, positions.rank());
  Append(shape, x.shape, axis + 1, x.rank());
  Array result = Elements(x, shape, outside, [&](const Index& index) {
    Index which = Part(index, 0, batch_dims);
    Append(which, index, axis, after);
    Index source = Part(index, 0, axis);
    source.push_back(At(positions, which));
    Append(source, index, after, index.size());
    return source;
  });
  RequireWithin(positions, Length(x, axis), outside, result);
  for (int i = 0; i < x.rank(); ++i) {
    if (i != axis) CarryLength(result, i < axis ? i : i - axis - 1 + after, x, i);
  }
  for (int i = 0; i < positions.rank(); ++i) {
    CarryLength(result, i < batch_dims ? i : axis + i - batch_dims, positions, i);
  }
  return result;
}

Array GatherNd(const Array& x, const Array& positions, int64_t batch_dims, Outside outside) {
  RequireBatch(x, positions, batch_dims, x.rank() - positions.dim(-1));
  const int leading = positions.rank() - 1;
  std::vector<Array> coordinates = Unstack(positions, -1);
  const int rest = batch_dims + coordinates.size();
  if (batch_dims > leading) Refuse("the positions have no axis for their coordinates");
  for (int axis = batch_dims; axis < rest; ++axis) {
    Array& coordinate = coordinates[axis - batch_dims];
    coordinate = FromStart(coordinate, Length(x, axis), outside);
  }
  Shape shape(positions.shape.begin(), positions.shape.end() - 1);
  Append(shape, x.shape, rest, x.rank());
  Array result = Elements(x, shape, outside, [&](const Index& index) {
    Index source = Part(index, 0, batch_dims);
    for (const Array& coordinate : coordinates) source.push_back(At(coordinate, index));
    Append(source, index, leading, index.size());
    return source;
  });
  for (int axis = batch_dims; axis < rest; ++axis) {
    RequireWithin(coordinates[axis - batch_dims], Length(x, axis), outside, result);
  }
  for (int axis = 0; axis < leading; ++axis) CarryLength(result, axis, positions, axis);
  for (int axis = rest; axis < x.rank(); ++axis)
    CarryLength(result, axis - rest + leading, x, axis);
  return result;
}

Array GatherElements(const Array& x, const Array& given, int64_t axis_or_back, Outside outside) {
  const int axis = x.Axis(axis_or_back);
  for (int other = 0; other < x.rank(); ++other) {
    if (given.rank() == x.rank() &&
        (other == axis || given.shape[other] <= x.shape[other] || x.shape[other] == 1)) {
      continue;
    }
    Refuse("positions of the shape ", PrintShape(given.shape), " do not fit ", PrintShape(x.shape));
  }
  const Array positions = FromStart(given, Length(x, axis), outside);
  const Array result = Elements(x, positions.shape, outside, [&](Index index) {
    index[axis] = At(positions, index);
    return index;
  });
  RequireWithin(positions, Length(x, axis), outside, result);
  return WithLengthsOf(result, positions);
}

Array OneHot(const Array& positions, int64_t depth, int64_t axis, const Array& on,
             const Array& off) {
  const Array expanded = ExpandDims(Cast(positions, DataType::kInt64), axis);
  Shape shape(expanded.rank(), 1);
  shape[expanded.Axis(axis)] = depth;
  return Select(Equal(expanded, Iota(*on.builder, shape, axis)), Reshape(on, {}), Reshape(off, {}));
}

Array ReverseSequence(const Array& x, const Array& lengths, int64_t time_axis, int64_t batch_axis) {
  Shape shape(x.rank(), 1);
  shape[x.Axis(batch_axis)] = x.dim(batch_axis);
  const Array length = Reshape(Cast(lengths, DataType::kInt64), shape);
  const Array time = Iota(*x.builder, x.shape, time_axis);
  const Array source = Select(time < length, length - 1 - time, time);
  const Array result = GatherElements(x, source, time_axis, Outside::kArbitrary);
  x.builder->Require((length >= 0) & (length <= Length(x, time_axis)),
                     "a sequence's length is negative or beyond its axis", result);
  return WithLengthsOf(result, x);
}

Array SearchSorted(const Array& sorted, const Array& values, bool right) {
  Builder& builder = *sorted.builder;
  const int64_t size = Unvarying(sorted).dim(-1);
  if (sorted.rank() > 1) RequireBatch(sorted, values, sorted.rank() - 1, values.rank() - 1);
  // As a negation, so that NaN comes after everything, as in std::upper_bound.
  const auto passed = [&](const Array& entry, const Array& value) {
    return right ? Not(value < entry) : entry < value;
  };
  if (size <= kShortTable) {
    const Array flags =
        passed(sorted.rank() > 1 ? ExpandDims(sorted, -2) : sorted, ExpandDims(values, -1));
    return Reduce(Cast(flags, DataType::kInt64), Aggregator::kSum, {-1});
  }
  Array count = WithLengthsOf(builder.Full(values.shape, 0, DataType::kInt64), values);
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(size)); step > 0; step /= 2) {
    const Array next = Minimum(count + step, size);
    const Array entry = Gather(sorted, next - 1, -1, sorted.rank() - 1, Outside::kArbitrary);
    count = Select(passed(entry, values), next, count);
  }
  return count;
}

Array Lookup(const Array& keys, const Array& values, const Array& x, const Array& otherwise) {
  if (const auto places = WideIds::Places(x, keys))
    return Lookup(places->second, values, places->first, otherwise);
  Builder& builder = *x.builder;
  const std::vector<double> unsorted = keys.values();
  if (keys.rank() != 1 || values.rank() == 0 || values.dim(0) != keys.size()) {
    Refuse("a table has keys of the shape ", PrintShape(keys.shape), " and values of the shape ",
           PrintShape(values.shape));
  }
  RequireOneType(keys, x);
  Shape shape = x.shape;
  Append(shape, values.shape, 1, values.rank());

  std::vector<int64_t> order(unsorted.size());
  std::iota(order.begin(), order.end(), 0);
  // NaN equals nothing, and has no place in an order.
  std::erase_if(order, [&](int64_t i) { return std::isnan(unsorted[i]); });
  if (order.empty()) {
    return WithLengthsOf(BroadcastTo(otherwise, shape), WithRank(x, shape.size()));
  }
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return unsorted[i]; });
  std::vector<double> ascending;
  ascending.reserve(order.size());
  for (const int64_t i : order) ascending.push_back(unsorted[i]);

  // A string is compared by its hash, as the number that it is.
  Array key = x;
  if (x.type == DataType::kString) key.type = DataType::kDouble;
  const Array sorted = builder.Constant(key.type, {std::ssize(ascending)}, ascending);
  const Array place = Maximum(SearchSorted(sorted, key, true) - 1, 0);
  const Array found = WithRank(Equal(Gather(sorted, place, 0), key), shape.size());
  return Select(found, Gather(values, Gather(builder.Integers(order), place, 0), 0), otherwise);
}

}  // namespace rankex::array
