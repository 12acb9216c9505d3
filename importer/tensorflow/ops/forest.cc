// TensorFlow Decision Forests, whose trees are an Yggdrasil model among the assets.

#include "importer/tensorflow/evaluator.h"
#include "importer/trees/score_rows.h"
#include "importer/ydf/reader.h"

namespace rankex::tensorflow {
namespace {

Outputs Create(Call& c) {
  Value handle;
  handle.resource = &c.evaluator.FindResource(c.node);
  return handle;
}

// The resource keeps the prefix of its files. Their folder, which the graph works out, is known.
Outputs Load(Call& c) {
  c.node.Find("output_types");
  c.node.Find("allow_slow_inference");
  c.ResourceAt(0).value =
      c.evaluator.Constant(NdArray::OfStrings({}, {c.node.String("file_prefix")}));
  return {};
}

// The first three inputs are matrices of the numbers, the bools and the categories.
Array FeatureMatrix(Call& c, const std::vector<ydf::FeatureKind>& kinds) {
  std::vector<Array> columns(kinds.size());
  int64_t taken[3] = {};
  Array any;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == ydf::FeatureKind::kOther) continue;
    const auto input = static_cast<size_t>(kinds[i]);
    if (c[input].rank() != 2 || taken[input] >= c[input].dim(1))
      Refuse("it is given fewer features than the forest has");
    any = Cast(Pick(Unvarying(c[input]), 1, taken[input]++), DataType::kDouble);
    // -1 is missing, and any lower code is unknown.
    columns[i] =
        kinds[i] == ydf::FeatureKind::kCategory ? Select(any < -1, ScalarLike(any, 0), any) : any;
  }
  if (!any) Refuse("the forest has no feature that is a number, a bool or a single category");
  // No tree reads the others.
  for (Array& column : columns) column = column ? column : any;
  return Stack(columns, 1);
}

Outputs Infer(Call& c) {
  const std::optional<Value>& prefix = c.ResourceAt(c.inputs.size() - 1).value;
  if (!prefix || !prefix->text || prefix->text->Constants().size() != 1)
    Refuse("nothing in the model loads its forest");
  const ydf::Forest forest = OrRefuse(ydf::ReadForest(
      c.evaluator.graph().path, "assets/" + prefix->text->Constants()[0], c.evaluator.options()));
  Array scores = trees::ScoreRows(forest.ensemble, FeatureMatrix(c, forest.kinds));
  const trees::Link link = forest.ensemble.link;
  if (link == trees::Link::kSigmoid) scores = Sigmoid(scores);
  if (link == trees::Link::kSoftmax) scores = Softmax(scores, 1);
  if (link == trees::Link::kClampedExp)
    scores = Exp(Minimum(Maximum(scores, -trees::kExpClamp), trees::kExpClamp));
  const int64_t outputs = c.node.Integer("dense_output_dim");
  if (outputs == 2 && scores.dim(1) == 1) scores = Concat({1 - scores, scores}, 1);
  if (outputs != scores.dim(1))
    Refuse("it has ", outputs, " outputs, but its forest has ", scores.dim(1));
  std::vector<std::string> classes = forest.classes;
  classes.resize(outputs);
  return {Cast(scores, DataType::kFloat),
          c.evaluator.Constant(NdArray::OfStrings({outputs}, classes))};
}

constexpr Op kForestOps[] = {
    {"SimpleMLCreateModelResource", Create},
    {"SimpleMLLoadModelFromPathWithHandle", Load, Op::kTolerant},
    {"SimpleMLInferenceOpWithHandle", Infer, Op::kTolerant,
     "dense_predictions dense_col_representation"},
};

}  // namespace

absl::Span<const Op> ForestOps() { return kForestOps; }

}  // namespace rankex::tensorflow
