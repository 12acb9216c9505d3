// Parsing of tf.Example, of SequenceExample and of TF-Ranking's lists of examples. Instead of
// serialized ones, the model takes each feature as an input.

#include <algorithm>

#include "absl/strings/match.h"
#include "base/scalars.h"
#include "importer/tensorflow/ops/features.h"

namespace rankex::tensorflow {
namespace {

using Keys = std::vector<std::string>;
using Place = ExampleFeature::Place;

Keys InputKeys(const Call& c, size_t first, size_t count) {
  Keys keys;
  for (size_t i = first; i < first + count; ++i)
    std::ranges::copy(c.Strings(i), std::back_inserter(keys));
  return keys;
}

Keys AttributeKeys(const Call& c, const std::string& prefix) {
  Keys keys = c.node.List(prefix + "sparse_keys").strings;
  std::ranges::copy(c.node.List(prefix + "dense_keys").strings, std::back_inserter(keys));
  return keys;
}

size_t Count(const Call& c, const char* types) { return c.node.List(types).integers.size(); }

Outputs ParseExample(Call& c) {
  const size_t dense = Count(c, "Tdense");
  const Keys keys =
      c.node.op == "ParseSingleExample"
          ? AttributeKeys(c, "")
          : InputKeys(c, 2, c.node.op == "ParseExample" ? Count(c, "sparse_types") + dense : 3);
  // Of a list, the context has the input's text and the examples have none.
  const std::string& lists = c.evaluator.example_lists().input;
  const Place place = lists.empty()          ? Place::kExample
                      : !c.Input(0).text     ? Place::kListItem
                      : SourceOf(c) == lists ? Place::kListContext
                                             : Place::kExample;
  return ParseFeatures(c, FeatureGroup(c, "", keys), c.inputs.size() - dense, place);
}

// The three versions differ in where they have their keys.
Outputs ParseSequenceExample(Call& c) {
  for (const char* count :
       {"Ncontext_sparse", "Ncontext_dense", "Nfeature_list_sparse", "Nfeature_list_dense"})
    c.node.Find(count);
  Keys context, lists, optional;
  size_t first_default = 2;
  if (c.node.op == "ParseSequenceExample") {
    context = AttributeKeys(c, "context_");
    lists = AttributeKeys(c, "feature_list_");
    optional = c.node.List("feature_list_dense_missing_assumed_empty").strings;
  } else if (c.node.op == "ParseSingleSequenceExample") {
    optional = c.Strings(1);
    context = InputKeys(c, 2, Count(c, "context_sparse_types") + Count(c, "Tcontext_dense"));
    lists = InputKeys(c, 2 + context.size(),
                      Count(c, "feature_list_sparse_types") + Count(c, "feature_list_dense_types"));
    first_default += context.size() + lists.size();
  } else {
    context = InputKeys(c, 2, 3);
    lists = InputKeys(c, 5, 3);
    const Keys dense = c.Strings(6);
    const std::vector<double> flags = c[8].values();
    for (size_t i = 0; i < std::min(dense.size(), flags.size()); ++i) {
      if (flags[i] != 0) optional.push_back(dense[i]);
    }
    first_default = 9;
  }
  Values outputs = ParseFeatures(c, FeatureGroup(c, "context_", context), first_default,
                                 Place::kSequenceContext);
  std::ranges::copy(ParseFeatureLists(c, FeatureGroup(c, "feature_list_", lists), optional),
                    std::back_inserter(outputs));
  return outputs;
}

// Each example of the lists becomes a string that is its number, which ParseExample then looks up.
Outputs DecodeLists(Call& c) {
  c.node.Find("descriptor_source");
  c.node.Find("sanitize");
  const Keys& fields = c.node.List("field_names").strings;
  if (!absl::EndsWith(c.node.String("message_type"), "ExampleListWithContext") ||
      c.node.String("message_format", "binary") != "binary" ||
      fields.size() != Count(c, "output_types")) {
    Refuse("of all messages, only a binary ExampleListWithContext is supported");
  }
  const Value serialized = c.Input(0);
  if (SourceOf(c).empty() || c[0].rank() != 1) Refuse("its lists must be an input, as a vector");
  const int64_t lists = c[0].dim(0);
  const int64_t items = c.evaluator.DecodeLists(SourceOf(c)).shape.value_or(Shape{1, 1})[1];
  const Array lengths =
      CountsOf(c, {.name = SourceOf(c), .examples = SourceOf(c)}, kLengthSuffix, {lists}, items);
  Values outputs(1);
  std::vector<Array> sizes;
  for (const std::string& field : fields) {
    if (field == "context") {
      sizes.push_back(c.builder.Full({lists}, 1, DataType::kInt32));
      outputs.push_back(Rearranged(serialized, [](const Array& x) { return ExpandDims(x, 1); }));
      continue;
    }
    if (field != "examples") Refuse("the lists have no field ", Quote(field));
    sizes.push_back(lengths
                        ? Cast(lengths, DataType::kInt32)
                        : c.builder.Full({lists}, static_cast<double>(items), DataType::kInt32));
    Array numbers = Reshape(Iota(c.builder, {lists * items}, 0, DataType::kDouble), {lists, items});
    numbers.type = DataType::kString;
    outputs.emplace_back(numbers);
  }
  outputs[0] = Stack(sizes, 1);
  return outputs;
}

constexpr Op kExampleOps[] = {
    {"ParseExample ParseExampleV2 ParseSingleExample", ParseExample, Op::kTolerant,
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values*Tdense ragged_values*ragged_value_types ragged_row_splits*ragged_split_types"},
    {"ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample", ParseSequenceExample,
     Op::kTolerant,
     "context_sparse_indices*context_sparse_types context_sparse_values*context_sparse_types "
     "context_sparse_shapes*context_sparse_types context_dense_values*Tcontext_dense "
     "context_ragged_values*context_ragged_value_types "
     "context_ragged_row_splits*context_ragged_split_types "
     "feature_list_sparse_indices*feature_list_sparse_types "
     "feature_list_sparse_values*feature_list_sparse_types "
     "feature_list_sparse_shapes*feature_list_sparse_types "
     "feature_list_dense_values*feature_list_dense_types "
     "feature_list_dense_lengths*feature_list_dense_types "
     "feature_list_ragged_values*feature_list_ragged_value_types "
     "feature_list_ragged_outer_splits*feature_list_ragged_split_types "
     "feature_list_ragged_inner_splits*feature_list_ragged_split_types"},
    {"DecodeProtoV2", DecodeLists, Op::kPlain, "sizes values*output_types"},
};

}  // namespace

absl::Span<const Op> ExampleOps() { return kExampleOps; }

}  // namespace rankex::tensorflow
