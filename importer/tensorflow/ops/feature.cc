// What turns raw features into numbers: hashes of strings, crosses and parsed examples.

#include <algorithm>

#include "importer/tensorflow/evaluator.h"
#include "importer/transform.h"

namespace rankex::tensorflow {
namespace {

// Whole numbers within so small a range can be spelt from a table.
constexpr double kMostSpellings = 1 << 16;

// Applies a transform to the text of an input.
Array Transformed(Call& c, size_t input, Transform transform, DataType type) {
  const std::shared_ptr<const Text> text = c.evaluator.Load(c.Input(input)).text;
  if (!text) {
    Refuse("its text must be that of one input or constant, at most rearranged, but is computed");
  }
  Array result;
  if (const std::optional<NdArray>& constant = text->constant) {
    std::vector<double> numbers;
    numbers.reserve(constant->size());
    for (size_t i = 0; i < constant->size(); ++i) {
      numbers.push_back(OrRefuse(ApplyTransform(transform, constant->text(i))));
    }
    result = c.builder.Constant(type, constant->shape, numbers);
  } else {
    transform.input = text->input;
    result = c.builder.TransformedInput(transform, type);
  }
  for (const auto& rearrange : text->rearrangements) result = rearrange(result);
  return result;
}

template <Transform::Kind kKind>
Outputs Hash(Call& c) {
  const int64_t buckets = c.node.Integer("num_buckets");
  if (buckets < 1 || buckets > static_cast<int64_t>(kMaxExactInteger)) {
    Refuse("with ", buckets, " buckets its results would not be exact; 2^53 is the most");
  }
  Transform transform{kKind, "", static_cast<uint64_t>(buckets)};
  const std::vector<int64_t>& key = c.node.List("key").integers;
  if (key.size() == transform.key.size()) std::ranges::copy(key, transform.key.begin());
  return Transformed(c, 0, transform, DataType::kInt64);
}

Outputs AsString(Call& c) {
  const Array x = c[0];
  if (!IsInteger(x.type) || c.node.Integer("width", -1) > 0) {
    Refuse("only whole numbers without padding can be made text");
  }
  Value spelt;
  spelt.text = c.Input(0).text;
  if (x.range.high - x.range.low >= kMostSpellings || !x.range.Within(-0x1p52, 0x1p52)) {
    if (!spelt.text) Refuse("a computed number without a small range cannot be made text");
    return spelt;
  }
  std::vector<std::string> spellings;
  for (auto number = static_cast<int64_t>(x.range.low); number <= x.range.high; ++number) {
    spellings.push_back(absl::StrCat(number));
  }
  const NdArray table = NdArray::OfStrings({static_cast<int64_t>(spellings.size())}, spellings);
  const auto pick = [places = Cast(x, DataType::kInt64) - x.range.low](const Array& all) {
    return Gather(all, places, 0);
  };
  spelt.array = pick(c.evaluator.Constant(table).array);
  spelt.text = std::make_shared<const Text>(Text{table, "", {pick}});
  return spelt;
}

// The indices, values and shape of the sparse tensor that has the `present` elements of a matrix,
// moved to the start of their rows.
Values Compacted(const Value& matrix, const Array& present) {
  const Array places = NonZero(present);
  const auto pick = [places](const Array& all) { return GatherNd(all, places); };
  Value values = pick(matrix.array);
  if (matrix.text) values.text = std::make_shared<const Text>(Text{{}, matrix.text->input, {pick}});
  const Array ones = Cast(present, DataType::kInt64);
  const Array columns =
      Bounded(pick(Scan(ones, Aggregator::kSum, 1, true)), {0, present.dim(1) - 1.0});
  const Array width = Reduce(Reduce(ones, Aggregator::kSum, {1}), Aggregator::kMax, {0});
  return {Stack({Pick(places, 1, 0), columns}, 1), values,
          Stack({ScalarLike(width, present.dim(0)), width}, 0)};
}

// ---- Crosses. Their hash works on words of 64 bits, which no cell holds, so a word is a last axis
// with a cell for each bit.

constexpr int kWordBits = 64;
constexpr double kHalfWord = 0x1p32;
constexpr uint64_t kHashFactor = 0xc6a4a7935bd1e995;

// Only the low 32 bits of each half count.
Array Word(const Array& low, const Array& high) {
  return Concat({BitsOf(low, kWordBits / 2), BitsOf(high, kWordBits / 2)}, -1);
}

Array ForEachBit(Builder& builder, absl::FunctionRef<uint64_t(int bit)> number) {
  std::vector<double> numbers(kWordBits);
  for (int bit = 0; bit < kWordBits; ++bit) numbers[bit] = static_cast<double>(number(bit));
  return builder.Constant(DataType::kDouble, {kWordBits}, numbers);
}

Array Word(Builder& builder, uint64_t number) {
  return ForEachBit(builder, [&](int bit) { return number >> bit & 1; });
}

Array Carry(const Array& x) { return Apply(ScalarOp::kFloor, x / kHalfWord); }

Array TimesFactor(const Array& word) {
  const auto half = [&](int shift) {
    const auto share = [&](int bit) { return (kHashFactor << bit) >> shift & UINT32_MAX; };
    return MatMul(word, ForEachBit(*word.builder, share));
  };
  const Array low = half(0);
  return Word(low, half(kWordBits / 2) + Carry(low));
}

Array Xor(const Array& a, const Array& b) { return Abs(a - b); }

// word ^ word >> 47
Array Mixed(const Array& word) {
  constexpr int kShift = 47;
  std::vector<Padding> shift(word.rank());
  shift.back() = {-kShift, kShift};
  return Xor(word, Pad(word, shift));
}

// TensorFlow's FingerprintCat64.
Array Chained(const Array& a, const Array& b) {
  const Array both = Xor(Xor(a, Word(*a.builder, kHashFactor)), TimesFactor(Mixed(TimesFactor(b))));
  return Mixed(TimesFactor(Mixed(TimesFactor(both))));
}

// The low and the high half of what an input's elements are hashed as: a whole number as itself,
// and a string as its fingerprint.
std::pair<Array, Array> Halves(Call& c, size_t input) {
  if (c[input].type != DataType::kString) {
    const Array x = Cast(c[input], DataType::kDouble);
    return {x, Carry(x)};
  }
  const auto modulo = [&](double divisor) {
    const Transform hash{Transform::Kind::kFingerprint, "", static_cast<uint64_t>(divisor)};
    return Cast(Transformed(c, input, hash, DataType::kInt64), DataType::kDouble);
  };
  // Modulo 2^32 + 1, the word is its low half less its high one.
  const Array low = modulo(kHalfWord);
  return {low, FloorModulo(low - modulo(kHalfWord + 1), ScalarLike(low, kHalfWord + 1))};
}

// The words in each row of a feature, as [rows, width, bits], and which of them are there.
struct CrossedFeature {
  Array words;
  Array present;
};

// The inputs are the indices, values and shapes of `sparse` features, and then the dense ones.
CrossedFeature ReadCrossedFeature(Call& c, size_t sparse, size_t i) {
  const bool is_sparse = i < sparse;
  const auto [low, high] = Halves(c, is_sparse ? sparse + i : 2 * sparse + i);
  const Array sizes = is_sparse ? c[2 * sparse + i] : ShapeOf(Unvarying(low));
  if (sizes.shape != Shape{2}) Refuse("the features must be matrices");
  const Shape shape = {Pick(sizes, 0, 0).integer(), SizeBound(Pick(sizes, 0, 1))};
  const auto dense = [&](const Array& values) {
    if (!is_sparse) return BroadcastTo(values, shape);
    return ScatterNd(c.builder.Full(shape, 0, values.type), values, c[i], std::nullopt);
  };
  return {Word(dense(low), dense(high)), dense(c.builder.Scalar(1, DataType::kBool))};
}

Outputs Cross(Call& c) {
  constexpr int64_t kMostBuckets = int64_t{1} << 47;  // So that a sum of 64 remainders is exact.
  const int64_t buckets = c.node.Integer("num_buckets");
  if (!c.node.Flag("hashed_output") || buckets < 1 || buckets > kMostBuckets) {
    Refuse("only a cross that is hashed into 1 to 2^47 buckets is supported");
  }
  const size_t sparse = c.node.List("sparse_types").integers.size();
  if (c.inputs.size() < std::max<size_t>(3 * sparse, 1)) Refuse("it has too few inputs");
  // A row of all combinations so far, in which the latest feature changes fastest.
  Array words = Reshape(Word(c.builder, c.node.Integer("hash_key")), {1, 1, kWordBits});
  Array present = c.builder.Full({1, 1}, 1, DataType::kBool);
  for (size_t i = 0; i < c.inputs.size() - 2 * sparse; ++i) {
    const CrossedFeature feature = ReadCrossedFeature(c, sparse, i);
    const int64_t rows = feature.present.dim(0);
    words = Reshape(Chained(ExpandDims(words, 2), ExpandDims(feature.words, 1)),
                    {rows, kOpen, kWordBits});
    present = Reshape(ExpandDims(present, 2) & ExpandDims(feature.present, 1), {rows, kOpen});
  }
  const Array sum =
      MatMul(words, ForEachBit(c.builder, [&](int bit) { return (uint64_t{1} << bit) % buckets; }));
  const Array bucket = Bounded(Apply(ScalarOp::kModulo, sum, buckets), {0, buckets - 1.0});
  return Compacted(Cast(bucket, DataType::kInt64), present);
}

// ---- Examples. Instead of serialized ones, the model takes each feature as an input.

// A feature with a varying number of values comes as a padded matrix, as feature columns take it.
Values SparseFeature(const Value& padded) {
  if (padded.problems) return {padded, padded, padded};
  const Array x = padded.array;
  return Compacted(padded, IsFloating(x.type)
                               ? Not(Apply(ScalarOp::kIsNan, x))
                               : Not(Equal(x, x.type == DataType::kString ? HashString("") : -1)));
}

// The text of each element of a dense feature's default, if it has one of the feature's shape.
std::vector<std::string> DefaultRow(const Value& given, const Shape& row) {
  if (!given.array || !given.array.is_known() || given.array.size() != CountElements(row))
    return {};
  if (given.array.type == DataType::kString) {
    const bool is_whole = given.text && given.text->constant &&
                          std::ssize(given.text->constant->strings) == given.array.size();
    return is_whole ? given.text->constant->strings : std::vector<std::string>();
  }
  const NdArray numbers = NdArray::Of(given.array.type, row, given.array.values());
  std::vector<std::string> texts(numbers.size());
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = numbers.text(i);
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

// Rearranges a feature, and its text with it.
Value Rearranged(Value feature, const std::function<Array(const Array&)>& rearrange) {
  if (!feature.array) return feature;
  feature.array = rearrange(feature.array);
  if (!feature.text) return feature;
  auto text = std::make_shared<Text>(*feature.text);
  text->rearrangements.push_back(rearrange);
  feature.text = std::move(text);
  return feature;
}

Outputs ParseExample(Call& c) {
  const std::vector<int64_t>& sparse_types = c.node.List("sparse_types").integers;
  const std::vector<int64_t>& dense_types = c.node.List("Tdense").integers;
  const auto& dense_shapes = c.node.List("dense_shapes").shapes;
  const size_t sparse = sparse_types.size();
  const size_t dense = dense_types.size();
  std::vector<std::string> keys;
  for (size_t i = 0; i < (c.node.op == "ParseExample" ? sparse + dense : 2); ++i) {
    for (std::string& key : c.Strings(2 + i)) keys.push_back(std::move(key));
  }
  if (keys.size() != sparse + dense || dense_shapes.size() != dense) {
    Refuse("its keys, types and shapes differ in number");
  }
  const Value& serialized = c.Input(0);
  const std::string source = serialized.text ? serialized.text->input : "";
  Values features;
  for (size_t i = 0; i < sparse; ++i) {
    features.push_back(c.evaluator.Input({keys[i], sparse_types[i], Shape{kOpen, kOpen}, source}));
  }
  for (size_t i = 0; i < dense; ++i) {
    features.push_back(DenseFeature(c, {keys[sparse + i], dense_types[i], {}, source},
                                    dense_shapes[i].value_or(Shape{kOpen}),
                                    c.Input(c.inputs.size() - dense + i)));
  }
  // A feature that is left out has one row, whatever the others have.
  int64_t rows = 1;
  for (const Value& feature : features)
    rows = std::max(rows, feature.array ? feature.array.dim(0) : 1);
  // A single example has no axis for the rows.
  const bool is_single = serialized.array && serialized.array.rank() == 0;
  if (is_single && rows > 1) Refuse("it parses one example, but the features have ", rows, " rows");

  Outputs outputs = Values(3 * sparse);
  for (size_t i = 0; i < sparse; ++i) {
    Values parts = SparseFeature(features[i]);
    if (is_single && parts[0].array) {
      parts[0] = Slice(parts[0].array, 1, 1, 1);
      parts[2] = Slice(parts[2].array, 0, 1, 1);
    }
    for (size_t part = 0; part < parts.size(); ++part) outputs[part * sparse + i] = parts[part];
  }
  const auto with_rows = [rows, is_single](const Array& x) {
    Shape shape = x.shape;
    if (shape[0] == 1) shape[0] = rows;
    return is_single ? Squeeze(x, {0}) : BroadcastTo(x, shape);
  };
  for (size_t i = sparse; i < features.size(); ++i)
    outputs.push_back(Rearranged(features[i], with_rows));
  return outputs;
}

constexpr Op kOps[] = {
    {"AsString", AsString},
    {"StringToHashBucket", Hash<Transform::Kind::kMurmur>},
    {"StringToHashBucketFast", Hash<Transform::Kind::kFingerprint>},
    {"StringToHashBucketStrong", Hash<Transform::Kind::kSipHash>},
    {"StringToNumber",
     [](Call& c) -> Outputs {
       return Transformed(c, 0, {Transform::Kind::kNumber}, c.Type("out_type", DataType::kFloat));
     }},
    {"SparseCross", Cross, Op::kPlain, "output_indices output_values output_shape"},
    {"ParseExample ParseExampleV2", ParseExample, Op::kTolerant,
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values*Tdense"},
};

}  // namespace

absl::Span<const Op> FeatureOps() { return kOps; }

}  // namespace rankex::tensorflow
