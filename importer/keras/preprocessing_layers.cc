// What turns raw features into ids, and ids into vectors.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "importer/cross_hash.h"
#include "importer/keras/call.h"
#include "importer/transform.h"

namespace rankex::keras {
namespace {

// Whole numbers within so small a range can be hashed into a table.
constexpr double kMostTabled = 1 << 16;
// TensorFlow's, where none is given.
constexpr uint64_t kCrossKey = 0xdecafcaffe;

Array Whole(const Array& x) { return Cast(x, DataType::kInt64); }

// As the option output_mode says. An id beyond `depth` sets nothing.
Array Encode(Call& c, const Array& ids, int64_t depth, const char* otherwise = "int") {
  const std::string mode = c.layer.Text("output_mode", otherwise);
  if (mode == "int") return ids;
  const auto one_hot = [&](const Array& x) {
    return OneHot(x, Size(depth, "number of categories"), -1, c.builder.Scalar(1, DataType::kFloat),
                  c.builder.Scalar(0, DataType::kFloat));
  };
  if (mode == "one_hot")
    return one_hot(ids.rank() > 1 && ids.dim(-1) == 1 ? Squeeze(ids, {-1}) : ids);
  if (mode != "count" && mode != "multi_hot" && mode != "binary")
    Refuse("its output_mode ", Quote(mode), " is not supported");
  Array each = one_hot(ids);
  if (const Array weights = c.Tensor(1, "count_weights").array)
    each = each * ExpandDims(Cast(weights, each.type), -1);
  return Reduce(each, mode == "count" ? Aggregator::kSum : Aggregator::kMax,
                {ids.rank() > 1 ? 1 : 0});
}

Array Hashed(const Value& value, const Transform& transform) {
  if (value.transform) return value.transform(transform);
  const Array& x = value.array;
  if (!IsInteger(x.type) || !x.range.Within(-kMostTabled, kMostTabled)) {
    Refuse("what it hashes must be an input, at most rearranged, or a number of a small range");
  }
  std::vector<double> table;
  for (auto number = static_cast<int64_t>(x.range.low); number <= x.range.high; ++number) {
    table.push_back(OrRefuse(ApplyTransform(transform, absl::StrCat(number))));
  }
  return Gather(x.builder->Constant(DataType::kInt64, {std::ssize(table)}, table),
                Whole(x) - x.range.low, 0, 0, Outside::kArbitrary);
}

// With a salt it is SipHash.
Array Bucket(const Call& c, const Value& value, int64_t buckets) {
  Transform transform{Transform::Kind::kFingerprint, "", static_cast<uint64_t>(buckets)};
  if (const std::optional<JsonValue> salt = c.layer.Find("salt")) {
    const std::vector<JsonValue> parts = Elements(*salt);
    if (parts.empty() || parts.size() > 2 || !parts.front().ToInteger() ||
        !parts.back().ToInteger())
      Refuse("its salt is not one or two whole numbers");
    transform.kind = Transform::Kind::kSipHash;
    transform.key = {static_cast<uint64_t>(*parts.front().ToInteger()),
                     static_cast<uint64_t>(*parts.back().ToInteger())};
  }
  return Hashed(value, transform);
}

// Strings, or whole numbers with all their digits.
Array Tokens(Builder& builder, const std::vector<std::string>& texts, bool are_strings) {
  const Shape shape = {std::ssize(texts)};
  if (are_strings) return builder.Constant(NdArray::OfStrings(shape, texts));
  const auto numbers = std::make_shared<std::vector<int64_t>>(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    if (!absl::SimpleAtoi(texts[i], &(*numbers)[i]))
      Refuse("its token ", Quote(texts[i]), " is no whole number");
  }
  return builder.Constant(NdArray{DataType::kInt64, shape, {numbers, numbers->data()}});
}

Array IsToken(const Array& x, const std::string& text) {
  const bool is_string = x.type == DataType::kString;
  return Equal(is_string ? x : Whole(x), Reshape(Tokens(*x.builder, {text}, is_string), {}));
}

Values Hashing(Call& c) {
  const Value& input = c.Input();
  const int64_t bins = c.layer.Integer("num_bins");
  if (bins < 1) Refuse("it has ", bins, " bins");
  if (!c.layer.Find("mask_value") || bins == 1) return {Encode(c, Bucket(c, input, bins), bins)};
  const Array ids = Bucket(c, input, bins - 1) + 1;
  return {Encode(
      c, Select(IsToken(input.array, c.layer.Text("mask_value")), ScalarLike(ids, 0), ids), bins)};
}

Values HashedCrossing(Call& c) {
  Array words = CrossStart(c.builder, kCrossKey);
  for (const Value& value : c.Inputs()) {
    const Array& x = value.array;
    if (x.shape != c.Inputs()[0].array.shape || IsFloating(x.type))
      Refuse("its inputs must be strings or whole numbers, of one shape");
    const auto halves =
        CrossHalves(x, [&](const Transform& transform) { return Hashed(value, transform); });
    words = CrossChained(words, CrossWord(halves.first, halves.second));
  }
  const int64_t bins = c.layer.Integer("num_bins");
  return {Encode(c, CrossBucket(words, bins), bins)};
}

// It is an option if it was given as a list, and otherwise a file.
std::vector<std::string> ReadVocabulary(const Call& c) {
  std::vector<std::string> tokens;
  if (const std::optional<JsonValue> listed = c.layer.Find("vocabulary");
      listed && listed->is_array()) {
    for (const JsonValue& token : Elements(*listed)) tokens.push_back(token.ToText());
    return tokens;
  }
  const absl::StatusOr<std::string> text =
      c.context.file.read_asset(c.layer.path + "vocabulary.txt");
  if (!text.ok()) Refuse("its vocabulary: ", text.status().message());
  for (const absl::string_view line : absl::StrSplit(*text, '\n'))
    tokens.emplace_back(absl::StripSuffix(line, "\r"));
  while (!tokens.empty() && tokens.back().empty()) tokens.pop_back();
  return tokens;
}

// The ids are that of the mask, if it has one, those for unknown tokens, and those of the tokens.
struct Vocabulary {
  explicit Vocabulary(const Call& c)
      : tokens(ReadVocabulary(c)),
        first_unknown(
            c.layer.Find("mask_token") && c.layer.Text("output_mode", "int") == "int" ? 1 : 0),
        unknowns(Size(c.layer.Integer("num_oov_indices", 1), "num_oov_indices", 0)) {
    // The list may start with a token for each id before the real ones.
    const std::string special[] = {c.layer.Text("mask_token"), c.layer.Text("oov_token")};
    bool has_specials = std::ssize(tokens) >= first_token();
    for (int64_t id = 0; has_specials && id < first_token(); ++id)
      has_specials = tokens[id] == special[id < first_unknown ? 0 : 1];
    if (has_specials) tokens.erase(tokens.begin(), tokens.begin() + first_token());
    if (c.layer.Integer("vocabulary_size", size()) != size()) {
      Refuse("its vocabulary has ", size(), " entries, but was saved with ",
             c.layer.Integer("vocabulary_size"));
    }
  }

  int64_t first_token() const { return first_unknown + unknowns; }
  int64_t size() const { return first_token() + std::ssize(tokens); }

  std::vector<std::string> tokens;
  int64_t first_unknown;
  int64_t unknowns;
};

Array TokensOfIds(Call& c, const Vocabulary& vocabulary, const Array& all_ids, bool are_strings) {
  const auto token = [&](const char* option) {
    c.builder.AddStrings({c.layer.Text(option)});
    return Reshape(Tokens(c.builder, {c.layer.Text(option)}, are_strings), {});
  };
  c.builder.AddStrings(vocabulary.tokens);
  const Array ids = Whole(c.Input().array);
  const Array found =
      Lookup(all_ids, Tokens(c.builder, vocabulary.tokens, are_strings), ids, token("oov_token"));
  return c.layer.Find("mask_token") ? Select(Equal(ids, 0), token("mask_token"), found) : found;
}

Values IndexLookup(Call& c) {
  const bool are_strings = c.layer.class_name == "StringLookup";
  if (c.layer.Text("encoding", "utf-8") != "utf-8") Refuse("its encoding is not UTF-8");
  c.layer.Find("vocabulary_dtype");
  const Vocabulary vocabulary(c);
  const int64_t padded = c.layer.Integer("max_tokens", vocabulary.size());
  const int64_t depth = c.layer.Flag("pad_to_max_tokens") ? padded : vocabulary.size();
  const bool takes_remainder = c.layer.Text("oov_method", "floormod") == "floormod" && !are_strings;
  c.layer.Find("salt");
  c.layer.Find("output_mode");
  std::vector<int64_t> numbers(vocabulary.tokens.size());
  std::iota(numbers.begin(), numbers.end(), vocabulary.first_token());
  const Array all_ids = c.builder.Integers(numbers);
  if (c.layer.Flag("invert")) return {TokensOfIds(c, vocabulary, all_ids, are_strings)};

  const Array x = are_strings ? c.Input().array : Whole(c.Input().array);
  Array unknown =
      c.builder.Scalar(vocabulary.unknowns == 0 ? -2 : vocabulary.first_unknown, DataType::kInt64);
  if (const int64_t count = vocabulary.unknowns; count > 1) {
    unknown = unknown + (takes_remainder ? FloorModulo(x, ScalarLike(x, count))
                                         : Bucket(c, c.Input(), count));
  }
  Array ids = Lookup(Tokens(c.builder, vocabulary.tokens, are_strings), all_ids, x, unknown);
  if (c.layer.Find("mask_token"))
    ids = Select(IsToken(x, c.layer.Text("mask_token")),
                 ScalarLike(ids, vocabulary.first_unknown - 1), ids);
  if (vocabulary.unknowns == 0)
    c.builder.Require(ids > -2, c.layer.Place() + ": a value is not in its vocabulary", ids);
  return {Encode(c, ids, depth)};
}

// Keras 2 saves no boundaries that it has learnt, but a summary: rising values, and the weight of
// each.
Array LearntBoundaries(const Call& c) {
  const auto found = c.layer.weights.find("summary");
  if (found == c.layer.weights.end() || found->second.shape.size() != 2 ||
      found->second.shape[0] != 2 || found->second.size() == 0) {
    Refuse("it has no bin_boundaries; adapt it before saving");
  }
  const NdArray& summary = found->second;
  const int64_t size = summary.shape[1];
  const double step = 1.0 / static_cast<double>(Size(c.layer.Integer("num_bins"), "num_bins"));
  const bool keeps_all = static_cast<double>(size) * step < 1;
  std::vector<float> shares(size);
  for (int64_t i = 0; i < size; ++i)
    shares[i] = (i > 0 ? shares[i - 1] : 0) + static_cast<float>(summary.number(size + i));
  for (float& share : shares) share /= shares.back();
  std::vector<double> boundaries((keeps_all ? size : static_cast<int64_t>(std::ceil(1 / step))) -
                                 1);
  for (int64_t i = 0; i < std::ssize(boundaries); ++i) {
    const double wanted = step + static_cast<double>(i) * step;
    const int64_t above = std::ranges::upper_bound(shares, wanted) - shares.begin();
    boundaries[i] = summary.number(keeps_all ? i : std::max<int64_t>(above - 1, 0));
    if (keeps_all || above == 0 || above == size) continue;
    const double slope =
        (summary.number(above) - boundaries[i]) / (double{shares[above]} - shares[above - 1]);
    boundaries[i] += slope * (wanted - shares[above - 1]);
  }
  return c.builder.Constant(NdArray::Of(DataType::kFloat, {std::ssize(boundaries)}, boundaries));
}

Values Discretization(Call& c) {
  c.layer.Find("num_bins");
  c.layer.Find("epsilon");
  const std::optional<JsonValue> listed = c.layer.Find("bin_boundaries");
  const Array given = c.Input().array;
  const Array x =
      given.type == DataType::kDouble && !c.is_keras_2() ? given : Cast(given, DataType::kFloat);
  const Array boundaries =
      Cast(listed ? ToConstant(c.builder, *listed, DataType::kFloat) : LearntBoundaries(c), x.type);
  return {Encode(c, SearchSorted(boundaries, x, true), boundaries.size() + 1)};
}

constexpr Kind kPreprocessingKinds[] = {
    {"StringLookup IntegerLookup", IndexLookup},
    {"Hashing", Hashing},
    {"HashedCrossing", HashedCrossing},
    {"Discretization", Discretization, Kind::kOwnMask,
     // Keras 2 keeps what `adapt` has seen.
     [](const Layer& layer) {
       return WeightNames{layer.Find("bin_boundaries") ? "" : "~summary"};
     }},
    {"CategoryEncoding",
     [](Call& c) -> Values {
       return {Encode(c, Whole(c.Input().array), c.layer.Integer("num_tokens"), "multi_hot")};
     }},
};

}  // namespace

absl::Span<const Kind> PreprocessingKinds() { return kPreprocessingKinds; }

}  // namespace rankex::keras
