// The domain ai.onnx.ml: what scikit-learn pipelines and tree libraries are converted to.

#include <algorithm>
#include <cmath>
#include <set>

#include "base/scalars.h"
#include "importer/onnx/call.h"
#include "importer/onnx/tree_ensemble.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.
using Numbers = std::vector<double>;

Array Vector(const Call& c, const Numbers& values, DataType type) {
  return c.builder.Constant(type, {std::ssize(values)}, values);
}

// A single row may come without its first axis.
Array Rows(const Array& x) { return x.rank() == 1 ? ExpandDims(x, 0) : OfRank(x, 2, "the input"); }

Array AsFloat(const Array& x) { return Cast(x, DataType::kFloat); }

// The first of these attributes that the node has, as a vector of its own type; or null.
Array FindVector(const Call& c, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    const Attribute* attribute = c.find(name);
    if (!attribute) continue;
    if (!attribute->integers.empty()) return c.builder.Integers(attribute->integers);
    if (!attribute->numbers.empty()) return Vector(c, attribute->numbers, DataType::kFloat);
    if (attribute->strings.empty() && !attribute->tensor) continue;
    const NdArray values = attribute->tensor ? c.Tensor(name)
                                             : NdArray::OfStrings({std::ssize(attribute->strings)},
                                                                  attribute->strings);
    c.builder.AddStrings(values.strings);
    return Reshape(c.builder.Constant(values), {kOpen});
  }
  return {};
}

Array ReadVector(const Call& c, std::initializer_list<std::string> names) {
  Array vector = FindVector(c, names);
  if (!vector) Refuse("the attribute ", *names.begin(), " is missing");
  return vector;
}

// ---- Preprocessing.

Array Scaler(const Call& c) {
  const DataType type = c[0].type == DataType::kDouble ? DataType::kDouble : DataType::kFloat;
  Array x = Cast(c[0], type);
  if (c.Has("offset")) x = x - Vector(c, c.NumberList("offset"), type);
  if (c.Has("scale")) x = x * Vector(c, c.NumberList("scale"), type);
  return AsFloat(x);
}

Array Normalizer(const Call& c) {
  const Array x = AsFloat(c[0]);
  const std::string kind = c.Text("norm", "MAX");
  Array norm;
  if (kind == "MAX") norm = Reduce(x, Aggregator::kMax, {-1}, true);
  if (kind == "L1") norm = Reduce(Abs(x), Aggregator::kSum, {-1}, true);
  if (kind == "L2") norm = Sqrt(Reduce(x * x, Aggregator::kSum, {-1}, true));
  if (!norm) Call::RefuseChoice("norm", kind);
  return Select(Equal(norm, 0), x, x / norm);
}

Array Imputer(const Call& c) {
  const Array& x = c[0];
  const double replaced =
      c.Number(IsFloating(x.type) ? "replaced_value_float" : "replaced_value_int64", 0);
  const Array values = ReadVector(c, {"imputed_value_floats", "imputed_value_int64s"});
  return Select(std::isnan(replaced) ? Apply(ScalarOp::kIsNan, x) : Equal(x, replaced),
                Cast(values, x.type), x);
}

Array ArrayFeatureExtractor(const Call& c) {
  return Gather(c[0].rank() == 1 ? Rows(c[0]) : c[0], Reshape(c[1], {kOpen}), -1);
}

Array FeatureVectorizer(const Call& c) {
  const Integers widths = c.IntegerList("inputdimensions", c.inputs.size(), 0);
  Arrays pieces = c.AllInputs();
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Array x = AsFloat(pieces[i].rank() == 1 ? Rows(pieces[i])
                                                  : Reshape(pieces[i], {pieces[i].dim(0), kOpen}));
    if (widths[i] < 0) Refuse("inputdimensions holds ", widths[i]);
    pieces[i] = Pad(x, {{}, {0, widths[i] - x.dim(1)}});
  }
  return Concat(pieces, 1);
}

Array OneHotEncoder(const Call& c) {
  const Array categories = ReadVector(c, {"cats_int64s", "cats_strings"});
  const Array x = c[0].type == DataType::kString ? c[0] : Cast(c[0], DataType::kInt64);
  const Array hits = Equal(ExpandDims(x, -1), categories);
  if (!c.Flag("zeros", true)) {
    c.builder.Require(Reduce(hits, Aggregator::kMax, {-1}), "its input has an unknown category",
                      hits);
  }
  return AsFloat(hits);
}

Array Translate(const Call& c, const Array& keys, const Array& values) {
  if (keys.size() != values.size()) Refuse("it has different numbers of keys and values");
  const bool is_text = values.type == DataType::kString;
  const bool is_float = IsFloating(values.type);
  Array otherwise = FindVector(c, {"default_tensor", is_text    ? "default_string"
                                                     : is_float ? "default_float"
                                                                : "default_int64"});
  if (!otherwise && is_text) {
    c.builder.AddStrings({"_Unused"});
    otherwise = c.builder.Constant(NdArray::OfStrings({}, {"_Unused"}));
  }
  otherwise =
      otherwise ? Reshape(Cast(otherwise, values.type), {}) : ScalarLike(values, is_float ? 0 : -1);
  // A NaN among the keys matches NaN.
  const Numbers numbers = keys.values();
  const auto nan = std::ranges::find_if(numbers, [](double key) { return std::isnan(key); });
  Array found = Lookup(Cast(keys, c[0].type), values, c[0], otherwise);
  if (nan == numbers.end()) return found;
  return Select(Apply(ScalarOp::kIsNan, c[0]), Pick(values, 0, nan - numbers.begin()), found);
}

// Between strings and numbers, in the direction that the input's type says.
Array TranslateEitherWay(const Call& c, const Array& strings, const Array& numbers) {
  return c[0].type == DataType::kString ? Translate(c, strings, numbers)
                                        : Translate(c, numbers, strings);
}

Array LabelEncoder(const Call& c) {
  if (const Array classes = FindVector(c, {"classes_strings"})) {
    return TranslateEitherWay(c, classes, Iota(c.builder, classes.shape, 0));
  }
  const auto side = [&](const std::string& name) {
    return ReadVector(c, {name + "_tensor", name + "_strings", name + "_int64s", name + "_floats"});
  };
  return Translate(c, side("keys"), side("values"));
}

Array CategoryMapper(const Call& c) {
  return TranslateEitherWay(c, ReadVector(c, {"cats_strings"}), ReadVector(c, {"cats_int64s"}));
}

Array ZipMap(const Call& c) {
  c.builder.Warn(absl::StrCat("the maps that ", Quote(c.node.name),
                              " makes are given as a tensor, with a column for each class"),
                 c[0]);
  return c[0];
}

// ---- Models.

// In the order in which TreeEnsemble numbers them.
enum class Post : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero };

Post ReadPost(const Call& c) {
  return c.Choice<Post>("post_transform", {{"NONE", Post::kNone},
                                           {"SOFTMAX", Post::kSoftmax},
                                           {"LOGISTIC", Post::kLogistic},
                                           {"SOFTMAX_ZERO", Post::kSoftmaxZero}});
}

Array PostTransform(const Array& scores, Post post) {
  if (post == Post::kLogistic) return Sigmoid(scores);
  if (post == Post::kNone || scores.dim(1) == 1) return scores;
  if (post == Post::kSoftmax) return Softmax(scores, 1);
  return Softmax(Select(Abs(scores) > 1e-7, scores, ScalarLike(scores, -kInfinity)), 1);
}

Array WithOffsets(const Call& c, const Array& scores, const Numbers& offsets) {
  return offsets.empty() ? scores : scores + Vector(c, offsets, scores.type);
}

Array Linear(const Call& c, int64_t outputs) {
  const Array weights = Vector(c, c.NumberList("coefficients"), DataType::kFloat);
  const Array product =
      MatMul(AsFloat(Rows(c[0])), Transpose(Reshape(weights, {outputs, kOpen}), {1, 0}));
  return WithOffsets(c, product, c.NumberList("intercepts"));
}

Array ClassLabels(const Call& c) {
  return ReadVector(c, {"classlabels_int64s", "classlabels_ints", "classlabels_strings"});
}

// The best class's label, and each class's score.
Arrays Classify(const Call& c, const Array& scores) {
  return {Gather(ClassLabels(c), ArgReduce(scores, Aggregator::kMax, 1), 0),
          AsFloat(PostTransform(scores, ReadPost(c)))};
}

// With two classes, a model may score only the second: as a probability, or else as a margin.
// The standard does not define this, so only the forms that converters write are taken.
Arrays ClassifyBinary(const Call& c, const Array& second, bool is_probability) {
  if (ReadPost(c) != Post::kNone && ReadPost(c) != Post::kLogistic) {
    Refuse("a softmax over one score for two classes is not supported");
  }
  return Classify(c, Concat({is_probability ? 1 - second : -second, second}, 1));
}

Arrays LinearClassifier(const Call& c) {
  const int64_t width = std::max<int64_t>(Rows(c[0]).dim(1), 1);
  const Array scores = Linear(c, std::ssize(c.NumberList("coefficients")) / width);
  if (scores.dim(1) != 1) return Classify(c, scores);
  // The label takes the score for a margin, even where ONNX Runtime gives it as a probability.
  return {ClassifyBinary(c, scores, false)[0],
          ClassifyBinary(c, scores, ReadPost(c) == Post::kNone)[1]};
}

Arrays TreeEnsembleClassifier(const Call& c) {
  const int64_t classes = ClassLabels(c).size();
  const Integers ids = c.IntegerList("class_ids");
  const bool is_binary = classes == 2 && std::set(ids.begin(), ids.end()).size() == 1;
  const Numbers bases = PreciseNumbers(c, "base_values");
  if (is_binary && (ids[0] != 0 || bases.size() > 1)) {
    Refuse("one score for two classes is supported only as class 0, with at most one base value");
  }
  const Array scores =
      WithOffsets(c,
                  ScoreListedTrees(c, Rows(IsFloating(c[0].type) ? c[0] : AsFloat(c[0])), "class",
                                   is_binary ? 1 : classes),
                  bases);
  if (!is_binary) return Classify(c, scores);
  const bool has_negative = std::ranges::any_of(PreciseNumbers(c, "class_weights"),
                                                [](double weight) { return weight < 0; });
  return ClassifyBinary(c, scores, !has_negative && ReadPost(c) == Post::kNone);
}

Array TreeEnsembleRegressor(const Call& c) {
  const Array scores = ScoreListedTrees(c, Rows(c[0]), "target", c.Positive("n_targets", 1));
  return AsFloat(
      PostTransform(WithOffsets(c, scores, PreciseNumbers(c, "base_values")), ReadPost(c)));
}

// Without support vectors, the coefficients are those of the features.
Array SvmRegressor(const Call& c) {
  const Array x = AsFloat(Rows(c[0]));
  Array terms = x;
  if (c.Integer("n_supports", 0) > 0) {
    const Array supports = Reshape(Vector(c, c.NumberList("support_vectors"), x.type),
                                   {c.Integer("n_supports"), kOpen});
    Numbers parameters = c.NumberList("kernel_params");  // gamma, coef0 and degree.
    parameters.resize(3);
    const std::string kernel = c.Text("kernel_type", "LINEAR");
    if (kernel == "RBF") {
      const Array apart = ExpandDims(x, 1) - supports;
      terms = Exp(Reduce(apart * apart, Aggregator::kSum, {-1}) * -parameters[0]);
    } else {
      terms = MatMul(x, Transpose(supports, {1, 0}));
      if (kernel != "LINEAR") terms = terms * parameters[0] + parameters[1];
      if (kernel == "POLY") terms = Apply(ScalarOp::kPower, terms, parameters[2]);
      if (kernel == "SIGMOID") terms = Tanh(terms);
      if (kernel != "LINEAR" && kernel != "POLY" && kernel != "SIGMOID")
        Call::RefuseChoice("kernel_type", kernel);
    }
  }
  if (ReadPost(c) != Post::kNone)
    Call::RefuseChoice("post_transform", c.Text("post_transform", ""));
  const Array weights = ExpandDims(Vector(c, c.NumberList("coefficients"), x.type), 1);
  const Array score = WithOffsets(c, MatMul(terms, weights), c.NumberList("rho"));
  return c.Flag("one_class") ? Select(score > 0, ScalarLike(x, 1), ScalarLike(x, -1)) : score;
}

Array TreeEnsemble(const Call& c) {
  const int64_t post = c.Integer("post_transform", 0);
  if (post < 0 || post > 3) Call::RefuseChoice("post_transform", absl::StrCat(post));
  return Cast(PostTransform(ScoreIndexedTrees(c, Rows(c[0])), static_cast<Post>(post)), c[0].type);
}

using C = const Call&;

constexpr Operation kClassicalOperations[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", ArrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", [](C c) { return Cast(c[0] > c.Number("threshold", 0), c[0].type); }},
    {"ai.onnx.ml.CategoryMapper", CategoryMapper},
    {"ai.onnx.ml.FeatureVectorizer", FeatureVectorizer},
    {"ai.onnx.ml.Imputer", Imputer},
    {"ai.onnx.ml.LabelEncoder", LabelEncoder},
    {"ai.onnx.ml.LinearClassifier", LinearClassifier},
    {"ai.onnx.ml.LinearRegressor",
     [](C c) { return PostTransform(Linear(c, c.Positive("targets", 1)), ReadPost(c)); }},
    {"ai.onnx.ml.Normalizer", Normalizer},
    {"ai.onnx.ml.OneHotEncoder", OneHotEncoder},
    {"ai.onnx.ml.SVMRegressor", SvmRegressor},
    {"ai.onnx.ml.Scaler", Scaler},
    {"ai.onnx.ml.TreeEnsemble", TreeEnsemble},
    {"ai.onnx.ml.TreeEnsembleClassifier", TreeEnsembleClassifier},
    {"ai.onnx.ml.TreeEnsembleRegressor", TreeEnsembleRegressor},
    {"ai.onnx.ml.ZipMap", ZipMap},
};

}  // namespace

absl::Span<const Operation> ClassicalOperations() { return kClassicalOperations; }

}  // namespace rankex::onnx
