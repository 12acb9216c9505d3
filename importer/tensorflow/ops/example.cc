// Parsing of tf.Example. Instead of serialized ones, the model takes each feature as an input.

#include <algorithm>

#include "importer/tensorflow/evaluator.h"
#include "importer/tensorflow/ops/ragged.h"

namespace rankex::tensorflow {
namespace {

// A feature with a varying number of values comes as a padded matrix, as feature columns take it.
Array Present(const Array& padded) {
  if (IsFloating(padded.type)) return Not(Apply(ScalarOp::kIsNan, padded));
  return Not(Equal(padded, padded.type == DataType::kString ? HashString("") : -1));
}

// Its indices, values and shape.
Values SparseFeature(const Value& padded, bool is_single) {
  if (padded.problems) return {padded, padded, padded};
  Values parts = Compacted(padded, Present(padded.array));
  if (!is_single) return parts;
  return {Slice(parts[0].array, 1, 1, 1), parts[1], Slice(parts[2].array, 0, 1, 1)};
}

// Its values and row splits.
Values RaggedFeature(const Value& padded, int64_t split_type) {
  if (padded.problems) return {padded, padded};
  const Array present = Present(padded.array);
  const Array splits = RowSplits(Reduce(Cast(present, DataType::kInt64), Aggregator::kSum, {1}));
  return {Compacted(padded, present)[1],
          Cast(splits, ToDataType(split_type).value_or(DataType::kInt64))};
}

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

Value DenseFeature(Call& c, Evaluator::Feed feed, const Shape& row, const Value& otherwise) {
  feed.declared = row;
  feed.declared->insert(feed.declared->begin(), kOpen);
  feed.default_row = DefaultRow(otherwise, row);
  Value feature = c.evaluator.Input(feed);
  // NaN is what an unset attribute gives.
  const Array x = feature.array;
  if (x && !feed.default_row.empty() && x.type != DataType::kString) {
    feature.array = Select(Apply(ScalarOp::kIsNan, x), Reshape(otherwise.array, row), x);
  }
  return feature;
}

// Appends the first part of each feature, then the second of each, and so on.
void AppendByPart(const std::vector<Values>& features, Values& outputs) {
  for (size_t part = 0; !features.empty() && part < features[0].size(); ++part) {
    for (const Values& parts : features) outputs.push_back(parts[part]);
  }
}

// The sparse, the dense and the ragged ones, in that order.
Values ReadFeatures(Call& c, const std::string& source) {
  std::vector<int64_t> types;
  for (const char* kind : {"sparse_types", "Tdense", "ragged_value_types"}) {
    std::ranges::copy(c.node.List(kind).integers, std::back_inserter(types));
  }
  const size_t sparse = c.node.List("sparse_types").integers.size();
  const size_t dense = c.node.List("Tdense").integers.size();
  const auto& dense_shapes = c.node.List("dense_shapes").shapes;
  std::vector<std::string> keys;
  for (size_t i = 0; i < (c.node.op == "ParseExample" ? sparse + dense : 3); ++i) {
    for (std::string& key : c.Strings(2 + i)) keys.push_back(std::move(key));
  }
  if (keys.size() != types.size() || dense_shapes.size() != dense ||
      c.node.List("ragged_split_types").integers.size() != keys.size() - sparse - dense) {
    Refuse("its keys, types and shapes differ in number");
  }
  Values features;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Evaluator::Feed feed = {keys[i], types[i], Shape{kOpen, kOpen}, source};
    const bool is_dense = i >= sparse && i < sparse + dense;
    features.push_back(is_dense
                           ? DenseFeature(c, feed, dense_shapes[i - sparse].value_or(Shape{kOpen}),
                                          c.Input(c.inputs.size() - dense + i - sparse))
                           : c.evaluator.Input(feed));
  }
  return features;
}

Outputs ParseExample(Call& c) {
  const Value& serialized = c.Input(0);
  const std::string source = serialized.text ? serialized.text->Sources()[0]->input : "";
  const Values features = ReadFeatures(c, source);
  // A feature that is left out has one row, whatever the others have.
  int64_t rows = 1;
  for (const Value& feature : features) {
    if (feature.array) rows = std::max(rows, feature.array.dim(0));
  }
  // A single example has no axis for the rows.
  const bool is_single = serialized.array && serialized.array.rank() == 0;
  if (is_single && rows > 1) Refuse("it parses one example, but the features have ", rows, " rows");
  c.evaluator.CountExamples(source, rows);
  const auto with_rows = [rows, is_single](const Array& x) {
    Shape shape = x.shape;
    if (shape[0] == 1) shape[0] = rows;
    return is_single ? Squeeze(x, {0}) : BroadcastTo(x, shape);
  };

  Outputs outputs;
  auto next = features.begin();
  std::vector<Values> sparse(c.node.List("sparse_types").integers.size());
  for (Values& parts : sparse) parts = SparseFeature(*next++, is_single);
  AppendByPart(sparse, outputs);
  for (size_t i = 0; i < c.node.List("Tdense").integers.size(); ++i) {
    outputs.push_back(Rearranged(*next++, with_rows));
  }
  std::vector<Values> ragged;
  for (const int64_t type : c.node.List("ragged_split_types").integers) {
    ragged.push_back(RaggedFeature(*next++, type));
  }
  AppendByPart(ragged, outputs);
  return outputs;
}

constexpr Op kOps[] = {
    {"ParseExample ParseExampleV2", ParseExample, Op::kTolerant,
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values*Tdense ragged_values*ragged_value_types ragged_row_splits*ragged_split_types"},
};

}  // namespace

absl::Span<const Op> ExampleOps() { return kOps; }

}  // namespace rankex::tensorflow
