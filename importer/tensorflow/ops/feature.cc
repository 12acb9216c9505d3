// What turns raw features into numbers: hashes of strings, and crosses.

#include <algorithm>

#include "importer/cross_hash.h"
#include "importer/tensorflow/evaluator.h"
#include "importer/tensorflow/ops/ragged.h"
#include "importer/tensorflow/ops/text.h"

namespace rankex::tensorflow {
namespace {

// Whole numbers within so small a range can be spelt from a table.
constexpr double kMostSpellings = 1 << 16;

template <Transform::Kind kKind>
Outputs Hash(Call& c) {
  const int64_t buckets = c.node.Integer("num_buckets");
  if (buckets < 1 || buckets > static_cast<int64_t>(kMaxExactInteger)) {
    Refuse("with ", buckets, " buckets its results would not be exact; 2^53 is the most");
  }
  Transform transform{kKind, "", static_cast<uint64_t>(buckets)};
  const std::vector<int64_t>& key = c.node.List("key").integers;
  if (key.size() == transform.key.size()) std::ranges::copy(key, transform.key.begin());
  return Transformed(c.builder, *TextAt(c, 0), transform, DataType::kInt64);
}

Outputs AsString(Call& c) {
  const Array x = c[0];
  if (!IsInteger(x.type) || c.node.Integer("width", -1) > 0) {
    Refuse("only whole numbers without padding can be made text");
  }
  const bool is_exact = x.range.Within(-0x1p52, 0x1p52);
  std::vector<std::string> spellings;
  if (is_exact && x.is_known()) {
    for (const int64_t number : x.integers()) spellings.push_back(absl::StrCat(number));
    return c.evaluator.Constant(NdArray::OfStrings(x.shape, spellings));
  }
  if (!is_exact || x.range.high - x.range.low >= kMostSpellings) {
    Value spelt;
    spelt.text = c.Input(0).text;
    if (!spelt.text) Refuse("a computed number without a small range cannot be made text");
    return spelt;
  }
  for (auto number = static_cast<int64_t>(x.range.low); number <= x.range.high; ++number) {
    spellings.push_back(absl::StrCat(number));
  }
  const NdArray table = NdArray::OfStrings({static_cast<int64_t>(spellings.size())}, spellings);
  const Array places = Cast(x, DataType::kInt64) - x.range.low;
  return Rearranged(c.evaluator.Constant(table),
                    [places](const Array& all) { return Gather(all, places, 0); });
}

// ---- Crosses.

// The words in each row of a feature, as [rows, width, bits], and which of them are there.
struct CrossedFeature {
  Array words;
  Array present;
};

// The inputs are the indices, values and shapes of `sparse` features, and then the dense ones.
CrossedFeature ReadCrossedFeature(Call& c, size_t sparse, size_t i) {
  const bool is_sparse = i < sparse;
  const size_t input = is_sparse ? sparse + i : 2 * sparse + i;
  const auto [low, high] = CrossHalves(c[input], [&](const Transform& hash) {
    return Transformed(c.builder, *TextAt(c, input), hash, DataType::kInt64);
  });
  const Array sizes = is_sparse ? c[2 * sparse + i] : ShapeOf(Unvarying(low));
  if (sizes.shape != Shape{2}) Refuse("the features must be matrices");
  const Shape shape = {Pick(sizes, 0, 0).integer(), SizeBound(Pick(sizes, 0, 1))};
  const auto dense = [&](const Array& values) {
    if (!is_sparse) return BroadcastTo(values, shape);
    return ScatterNd(c.builder.Full(shape, 0, values.type), values, c[i], std::nullopt);
  };
  return {CrossWord(dense(low), dense(high)), dense(c.builder.Scalar(1, DataType::kBool))};
}

Outputs Cross(Call& c) {
  if (!c.node.Flag("hashed_output")) Refuse("only a cross that is hashed is supported");
  const size_t sparse = c.node.List("sparse_types").integers.size();
  if (c.inputs.size() < std::max<size_t>(3 * sparse, 1)) Refuse("it has too few inputs");
  // A row of all combinations so far, in which the latest feature changes fastest.
  Array words = Reshape(CrossStart(c.builder, c.node.Integer("hash_key")), {1, 1, kWordBits});
  Array present = c.builder.Full({1, 1}, 1, DataType::kBool);
  for (size_t i = 0; i < c.inputs.size() - 2 * sparse; ++i) {
    const CrossedFeature feature = ReadCrossedFeature(c, sparse, i);
    const int64_t rows = feature.present.dim(0);
    words = Reshape(CrossChained(ExpandDims(words, 2), ExpandDims(feature.words, 1)),
                    {rows, kOpen, kWordBits});
    present = Reshape(ExpandDims(present, 2) & ExpandDims(feature.present, 1), {rows, kOpen});
  }
  return Compacted(CrossBucket(words, c.node.Integer("num_buckets")), present);
}

constexpr Op kFeatureOps[] = {
    {"AsString", AsString},
    {"StringToHashBucket", Hash<Transform::Kind::kMurmur>},
    {"StringToHashBucketFast", Hash<Transform::Kind::kFingerprint>},
    {"StringToHashBucketStrong", Hash<Transform::Kind::kSipHash>},
    {"StringToNumber",
     [](Call& c) -> Outputs {
       return Transformed(c.builder, *TextAt(c, 0), {Transform::Kind::kNumber},
                          c.Type("out_type", DataType::kFloat));
     }},
    {"SparseCross", Cross, Op::kPlain, "output_indices output_values output_shape"},
};

}  // namespace

absl::Span<const Op> FeatureOps() { return kFeatureOps; }

}  // namespace rankex::tensorflow
