#include "importer/tensorflow/ops/features.h"

#include <algorithm>

#include "base/scalars.h"
#include "importer/tensorflow/ops/ragged.h"

namespace rankex::tensorflow {
namespace {

using Feed = Evaluator::Feed;
using Place = ExampleFeature::Place;

struct Feature {
  Value values;
  Array present;  // Null for a dense one.
};

// The text of each element of a dense feature's default, if it has one of the feature's shape.
std::vector<std::string> DefaultRow(const Value& given, const Shape& row) {
  const Array& x = given.array;
  if (!x || !x.is_known() || x.size() != CountElements(row)) return {};
  const std::vector<double> values = x.values();
  std::vector<std::string> texts(values.size());
  if (x.type != DataType::kString) {
    const NdArray numbers = NdArray::Of(x.type, row, values);
    for (size_t i = 0; i < texts.size(); ++i) texts[i] = numbers.text(i);
    return texts;
  }
  if (!given.text) return {};
  absl::flat_hash_map<double, std::string> by_hash;
  for (const std::string& text : given.text->Constants()) by_hash[HashString(text)] = text;
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = by_hash[values[i]];
  return texts;
}

Shape Start(const Array& x, int axes) { return {x.shape.begin(), x.shape.begin() + axes}; }

// A single example may be given with or without an axis for the rows, and gets one here.
Value ReadInput(Call& c, Feed feed) {
  const auto given = c.evaluator.options().shapes.find(feed.name);
  const bool has_rows = !ParsesOne(c) || given == c.evaluator.options().shapes.end() ||
                        given->second.size() >= feed.declared->size();
  if (has_rows) return c.evaluator.Input(feed);
  feed.declared->erase(feed.declared->begin());
  return Rearranged(c.evaluator.Input(feed), [](const Array& x) { return ExpandDims(x, 0); });
}

Feature ReadFeature(Call& c, Feed feed, const Value& otherwise) {
  ExampleFeature& feature = *feed.feature;
  const int leading = feature.place == Place::kListItem ? 2 : 1;
  if (const std::optional<Shape>& lists = c.evaluator.example_lists().shape; lists && leading == 2)
    (*feed.declared)[1] = (*lists)[1];
  if (!feature.varies) {
    feed.default_row = DefaultRow(otherwise, feature.shape);
    const std::vector<std::string> padding = DefaultRow(otherwise, {});
    if (!padding.empty()) feature.padding = padding[0];
  }
  Feature read{ReadInput(c, feed)};
  const Array x = read.values.array;
  if (x && feature.varies) read.present = PresentValues(c, feed, x);
  if (x && !feed.default_row.empty() && x.type != DataType::kString) {
    // NaN is what an unset attribute gives.
    const Array counts = CountsOf(c, feed, kLengthSuffix, Start(x, leading), x.size());
    const Array is_absent =
        counts ? WithRank(Equal(counts, 0), x.rank()) : Apply(ScalarOp::kIsNan, x);
    read.values.array = Select(is_absent, Reshape(otherwise.array, feature.shape), x);
  }
  return read;
}

// The feature for each example that the operation parses. Those of a list are their numbers, and
// the graph may have cut, reordered or padded them, the last with "".
Feature PickItems(Call& c, Feature feature, const Value& otherwise) {
  const Array& serialized = c.Input(0).array;
  const Shape lists = c.evaluator.example_lists().shape.value_or(Shape{1, 1});
  const int64_t count = lists[0] * lists[1];
  Array numbers = Reshape(serialized, {kOpen});
  numbers.type = DataType::kDouble;
  const bool is_padded = !numbers.range.Within(0, static_cast<double>(count) - 1);
  numbers = Select(Equal(numbers, HashString("")), ScalarLike(numbers, static_cast<double>(count)),
                   numbers);
  const Array places = Cast(Bounded(numbers, {0, static_cast<double>(count - (is_padded ? 0 : 1))}),
                            DataType::kInt64);
  const bool is_in_order = places.is_known() && places.integers() == AxisRange(0, count);
  const auto pick = [=](const std::vector<Array>& parts) {
    Shape shape = parts[0].shape;
    std::ranges::copy(lists, shape.begin());
    Array rows = BroadcastTo(parts[0], shape);
    shape.erase(shape.begin());
    shape[0] = count;
    rows = Reshape(rows, shape);
    shape[0] = 1;
    if (is_padded)
      rows = Concat({rows, parts[1].size() == 1 ? BroadcastTo(Reshape(parts[1], {}), shape)
                                                : Reshape(parts[1], shape)},
                    0);
    return is_in_order && !is_padded ? rows : Gather(rows, places, 0, 0, Outside::kArbitrary);
  };
  const DataType type = feature.values.array.type;
  Value filler = otherwise;
  if (!filler.array || filler.array.size() == 0) {
    filler = c.evaluator.Constant(type == DataType::kString ? NdArray::OfStrings({}, {""})
                                                            : NdArray::Of(type, {}, {0}));
  }
  if (!filler.text && filler.array.is_known() && IsInteger(type)) {
    filler.text = std::make_shared<const Text>(
        Text{NdArray::Of(type, filler.array.shape, filler.array.values())});
  }
  feature.values.text = Arranged({feature.values.text, filler.text}, pick);
  feature.values.array = pick({feature.values.array, filler.array});
  if (feature.present)
    feature.present = pick({feature.present, c.builder.Scalar(0, DataType::kBool)});
  return feature;
}

// Appends the first part of each feature, then the second of each, and so on.
void AppendByPart(const std::vector<Values>& features, Values& outputs) {
  for (size_t part = 0; !features.empty() && part < features[0].size(); ++part) {
    for (const Values& parts : features) outputs.push_back(parts[part]);
  }
}

// Its indices, values and shape.
Values SparseFeature(const Feature& feature, bool is_single) {
  if (feature.values.problems) return Values(3, feature.values);
  Values parts = Compacted(feature.values, feature.present);
  if (!is_single) return parts;
  return {Slice(parts[0].array, 1, 1, 1), parts[1], Slice(parts[2].array, 0, 1, 1)};
}

Array Splits(const Array& lengths, int64_t type) {
  return Cast(RowSplits(lengths), ToDataType(type).value_or(DataType::kInt64));
}

Array CountPresent(const Array& present) {
  return Reduce(Cast(present, DataType::kInt64), Aggregator::kSum, {1});
}

// Its values and row splits.
Values RaggedFeature(const Feature& feature, int64_t split_type) {
  if (feature.values.problems) return Values(2, feature.values);
  return {Compacted(feature.values, feature.present)[1],
          Splits(CountPresent(feature.present), split_type)};
}

// A feature list of [examples, steps, ...].
struct FeatureList {
  FeatureList(Call& c, const Feed& feed) : values(ReadInput(c, feed)) {
    if (values.problems) return;
    const Array& x = values.array;
    if (ParsesOne(c) && x.dim(0) != 1)
      Refuse("it parses one example, but ", Quote(feed.name), " has ", x.dim(0));
    c.evaluator.CountExamples(feed.examples, x.dim(0));
    steps = CountsOf(c, feed, kStepsSuffix, {x.dim(0)}, x.dim(1));
    if (!steps) steps = c.builder.Full({x.dim(0)}, static_cast<double>(x.dim(1)), DataType::kInt64);
    is_step = Iota(c.builder, Start(x, 2), 1) < ExpandDims(steps, 1);
    if (feed.feature->varies) present = PresentValues(c, feed, x) & ExpandDims(is_step, 2);
  }

  // The steps of all examples as rows.
  Values Compact() const {
    const auto rows = [](const Array& x) { return Reshape(x, {x.dim(0) * x.dim(1), x.dim(2)}); };
    return Compacted(Rearranged(values, rows), rows(present));
  }

  // Its values and lengths.
  Values Dense(bool is_single) const {
    if (values.problems) return Values(2, values);
    const Array& x = values.array;
    Value padded = values;
    padded.array = Select(WithRank(is_step, x.rank()), x, ScalarLike(x, Blank(x.type)));
    const auto squeeze = [is_single](const Array& part) {
      return is_single ? Squeeze(part, {0}) : part;
    };
    return {Rearranged(padded, squeeze), squeeze(steps)};
  }

  Values Sparse(bool is_single) const {
    if (values.problems) return Values(3, values);
    Values parts = Compact();
    if (is_single) return parts;
    const Array row = Pick(parts[0].array, 1, 0);
    const Array width = Pick(parts[2].array, 0, 1);
    const Array length = ScalarLike(row, static_cast<double>(std::max<int64_t>(present.dim(1), 1)));
    return {
        Stack({FloorDivide(row, length), FloorModulo(row, length), Pick(parts[0].array, 1, 1)}, 1),
        parts[1],
        Stack({ScalarLike(width, present.dim(0)), ScalarLike(width, present.dim(1)), width}, 0)};
  }

  // Its values, and the splits of the examples and of the steps.
  Values Ragged(int64_t split_type) const {
    if (values.problems) return Values(3, values);
    Array counts =
        CountPresent(Reshape(present, {present.dim(0) * present.dim(1), present.dim(2)}));
    if (steps.range.low < present.dim(1))
      counts = Gather(counts, TruePositions(Reshape(is_step, {kOpen})), 0);
    return {Compact()[1], Splits(steps, split_type), Splits(counts, split_type)};
  }

  Value values;
  Array steps;
  Array is_step;
  Array present;
};

}  // namespace

FeatureGroup::FeatureGroup(const Call& c, const std::string& prefix,
                           std::vector<std::string> all_keys)
    : keys(std::move(all_keys)),
      types(c.node.List(prefix + "sparse_types").integers),
      sparse(types.size()),
      shapes(c.node.List(prefix + "dense_shapes").shapes),
      split_types(c.node.List(prefix + "ragged_split_types").integers) {
  const std::vector<int64_t>& dense =
      c.node.List(prefix == "feature_list_" ? prefix + "dense_types" : "T" + prefix + "dense")
          .integers;
  const std::vector<int64_t>& ragged = c.node.List(prefix + "ragged_value_types").integers;
  types.insert(types.end(), dense.begin(), dense.end());
  types.insert(types.end(), ragged.begin(), ragged.end());
  if (keys.size() != types.size() || shapes.size() != dense.size() ||
      split_types.size() != ragged.size()) {
    Refuse("its keys, types and shapes differ in number");
  }
}

Feed FeatureGroup::FeedOf(size_t i, const std::string& source, Place place) const {
  const ExampleFeature feature = {
      place, !is_dense(i), is_dense(i) ? shapes[i - sparse].value_or(Shape{kOpen}) : Shape{kOpen}};
  Shape declared = feature.shape;
  declared.insert(declared.begin(),
                  place == Place::kFeatureList || place == Place::kListItem ? 2 : 1, kOpen);
  return {keys[i], types[i], declared, source, {}, feature};
}

std::string SourceOf(const Call& c) {
  return c.Input(0).text ? c.Input(0).text->Sources()[0]->input : "";
}

bool ParsesOne(const Call& c) { return c.Input(0).array && c.Input(0).array.rank() == 0; }

Array CountsOf(Call& c, const Feed& owner, const char* suffix, const Shape& shape, int64_t most) {
  constexpr int64_t kInt64Type = 9;
  const std::string name = owner.name + suffix;
  if (!c.evaluator.options().shapes.contains(name)) return {};
  const Array counts =
      c.evaluator.Load(c.evaluator.Input({name, kInt64Type, std::nullopt, owner.examples})).array;
  if (counts.size() != CountElements(shape))
    Refuse("the input ", Quote(name), " should have the shape ", PrintShape(shape));
  c.builder.Require((counts >= 0) & (counts <= most),
                    absl::StrCat("the input ", Quote(name), " is not from 0 to ", most));
  return Reshape(Minimum(Maximum(counts, 0), most), shape);
}

Array PresentValues(Call& c, const Feed& feed, const Array& padded) {
  if (const Array counts =
          CountsOf(c, feed, kLengthSuffix, Start(padded, padded.rank() - 1), padded.dim(-1))) {
    return Iota(c.builder, padded.shape, -1) < ExpandDims(counts, -1);
  }
  // As feature columns take it.
  if (IsFloating(padded.type)) return Not(Apply(ScalarOp::kIsNan, padded));
  return Not(Equal(padded, padded.type == DataType::kString ? HashString("") : -1));
}

Values ParseFeatures(Call& c, const FeatureGroup& group, size_t first_default, Place place) {
  const std::string source =
      place == Place::kListItem ? c.evaluator.example_lists().input : SourceOf(c);
  const auto default_of = [&](size_t i) {
    return group.is_dense(i) ? c.Input(first_default + i - group.sparse) : Value();
  };
  std::vector<Feature> features;
  // A feature that is left out has one row, whatever the others have.
  int64_t rows = 1;
  for (size_t i = 0; i < group.keys.size(); ++i) {
    const Array& x =
        features.emplace_back(ReadFeature(c, group.FeedOf(i, source, place), default_of(i)))
            .values.array;
    if (x && place == Place::kListItem) c.evaluator.CountListItems(x.shape);
    if (x) rows = std::max(rows, x.dim(0));
  }
  const bool is_single = ParsesOne(c);
  if (place == Place::kListItem) {
    if (!c.evaluator.example_lists().shape)
      Refuse("give the shape of one feature of the lists' examples, as in --shape KEY=1x20x1");
    rows = c[0].size();
    for (size_t i = 0; i < features.size(); ++i) {
      if (features[i].values.array) features[i] = PickItems(c, features[i], default_of(i));
    }
  } else {
    if (is_single && rows > 1)
      Refuse("it parses one example, but the features have ", rows, " rows");
    c.evaluator.CountExamples(source, rows);
    // A context may be left out where the feature lists or the examples say how many rows there
    // are.
    if (const Array& all = c.Input(0).array; all && place != Place::kExample)
      rows = std::max(rows, all.size());
  }
  const auto with_rows = [rows, is_single](const Array& x) {
    Shape shape = x.shape;
    if (shape[0] == 1) shape[0] = rows;
    return is_single ? Squeeze(x, {0}) : BroadcastTo(x, shape);
  };

  Values outputs;
  auto next = features.begin();
  std::vector<Values> sparse(group.sparse);
  for (Values& parts : sparse) parts = SparseFeature(*next++, is_single);
  AppendByPart(sparse, outputs);
  for (size_t i = 0; i < group.shapes.size(); ++i)
    outputs.push_back(Rearranged(next++->values, with_rows));
  std::vector<Values> ragged;
  ragged.reserve(group.split_types.size());
  for (const int64_t type : group.split_types) ragged.push_back(RaggedFeature(*next++, type));
  AppendByPart(ragged, outputs);
  return outputs;
}

Values ParseFeatureLists(Call& c, const FeatureGroup& group,
                         const std::vector<std::string>& optional) {
  std::vector<Values> sparse, dense, ragged;
  for (size_t i = 0; i < group.keys.size(); ++i) {
    Feed feed = group.FeedOf(i, SourceOf(c), Place::kFeatureList);
    feed.feature->may_be_absent = std::ranges::count(optional, feed.name) > 0;
    const FeatureList list(c, feed);
    if (i < group.sparse) {
      sparse.push_back(list.Sparse(ParsesOne(c)));
    } else if (group.is_dense(i)) {
      dense.push_back(list.Dense(ParsesOne(c)));
    } else {
      ragged.push_back(list.Ragged(group.split_types[ragged.size()]));
    }
  }
  Values outputs;
  for (const std::vector<Values>* kind : {&sparse, &dense, &ragged}) AppendByPart(*kind, outputs);
  return outputs;
}

}  // namespace rankex::tensorflow
