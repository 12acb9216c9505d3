// Attention, as the standard has it and as ONNX Runtime's optimizer fuses it.

#include <cmath>

#include "importer/onnx/call.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.

// [batch, heads, steps, size], from that or from [batch, steps, heads * size].
Array SplitHeads(const Call& c, const Array& x, const char* heads) {
  if (x.rank() != 3) return OfRank(x, 4, "an input");
  return Transpose(Reshape(x, {x.dim(0), x.dim(1), c.Positive(heads), kOpen}), {0, 2, 1, 3});
}

Array JoinHeadsLike(const Array& y, const Array& input) {
  if (input.rank() != 3) return y;
  return Reshape(Transpose(y, {0, 2, 1, 3}), {y.dim(0), y.dim(2), kOpen});
}

// Each key or value head serves as many query heads in a row.
Array RepeatHeads(const Array& x, int64_t heads) {
  const Shape& s = x.shape;
  if (s[1] == heads || s[1] == 0) return x;
  const Array repeated = BroadcastTo(ExpandDims(x, 2), {s[0], s[1], heads / s[1], s[2], s[3]});
  return Reshape(repeated, {s[0], heads, s[2], s[3]});
}

// Each query sees the keys from `left` before its own place to `right` after it, where -1 is no
// bound. `past` is how many keys come before the first query.
Array Windowed(const Array& scores, const Array& past, int64_t left, int64_t right) {
  const Array ahead = DiagonalOffsets(*scores.builder, {scores.dim(2), scores.dim(3)}) - past;
  const Array hidden = ScalarLike(scores, -kInfinity);
  const Array seen = left < 0 ? scores : Select(ahead >= -left, scores, hidden);
  return right < 0 ? seen : Select(ahead <= right, seen, hidden);
}

Array MaskScores(const Call& c, Array scores) {
  const Array hidden = ScalarLike(scores, -kInfinity);
  if (c.Optional(3)) {
    const bool is_bool = c[3].type == DataType::kBool;
    const Array bias =
        is_bool ? Select(c[3], ScalarLike(scores, 0), hidden) : Cast(c[3], scores.type);
    std::vector<Padding> padding(bias.rank());
    padding[bias.Axis(-1)].after = scores.dim(3) - bias.dim(-1);
    scores =
        scores +
        (bias.dim(-1) == 1 && c.opset < 24 ? bias : Pad(bias, padding, PadMode::kConstant, hidden));
  }
  const int64_t left = c.Integer("left_window_size", -1);
  const int64_t window_right = c.Integer("right_window_size", -1);
  const int64_t right = c.Flag("is_causal") ? 0 : window_right;
  if (left >= 0 || right >= 0) {
    const Array past = c.Optional(6)
                           ? Along(c[6], scores, 0) - scores.dim(2)
                           : c.builder.Scalar(c.Optional(4) ? c[4].dim(2) : 0, DataType::kInt64);
    scores = Windowed(scores, past, left, right);
  }
  if (!c.Optional(6)) return scores;
  return Select(Iota(c.builder, {scores.dim(3)}, 0) < Along(c[6], scores, 0), scores, hidden);
}

Arrays Attention(const Call& c) {
  const Array query = SplitHeads(c, c[0], "q_num_heads");
  const auto with_past = [&](size_t now, size_t past) {
    const Array x = SplitHeads(c, c[now], "kv_num_heads");
    return c.Optional(past) ? Concat({c[past], x}, 2) : x;
  };
  const Array key = with_past(1, 4);
  const Array value = with_past(2, 5);
  const int64_t heads = query.dim(1);
  const double scale = c.Number("scale", 1 / std::sqrt(static_cast<double>(query.dim(3))));
  const double cap = c.Number("softcap", 0);
  Arrays stages = {MatMul(query, Transpose(RepeatHeads(key, heads), {0, 1, 3, 2})) * scale};
  stages.push_back(cap > 0 ? Tanh(stages[0] / cap) * cap : stages[0]);
  stages.push_back(MaskScores(c, stages[1]));
  stages.push_back(Softmax(stages[2], -1));
  if (c.Optional(3) || c.Optional(6) || c.Has("left_window_size")) {
    // A query that may see no key, as one for an empty history, gives zeros and not NaN.
    const Array is_blind = Equal(Reduce(stages[2], Aggregator::kMax, {-1}, true), -kInfinity);
    stages[3] = Select(is_blind, ScalarLike(query, 0), stages[3]);
  }
  const Array mixed = MatMul(stages[3], Cast(RepeatHeads(value, heads), query.type));
  return {JoinHeadsLike(mixed, c[0]), key, value,
          stages[NormalizeAxis(c.Integer("qk_matmul_output_mode", 0), 4)]};
}

Array RotaryEmbedding(const Call& c) {
  const Array x = SplitHeads(c, c[0], "num_heads");
  const int64_t given = c.Integer("rotary_embedding_dim", 0);
  const int64_t half = (given == 0 ? x.dim(3) : given) / 2;
  const auto cache = [&](size_t i) {
    return ExpandDims(c.Optional(3) ? Gather(c[i], c[3], 0) : c[i], 1);
  };
  const bool interleaved = c.Flag("interleaved");
  const Array a = Slice(x, 3, 0, half, interleaved ? 2 : 1);
  const Array b = Slice(x, 3, interleaved ? 1 : half, half, interleaved ? 2 : 1);
  const Array cosine = cache(1);
  const Array sine = cache(2);
  const Array pairs = Stack({a * cosine - b * sine, a * sine + b * cosine}, interleaved ? 4 : 3);
  Array y = Reshape(pairs, {x.dim(0), x.dim(1), x.dim(2), 2 * half});
  if (2 * half < x.dim(3)) y = Concat({y, Slice(x, 3, 2 * half, x.dim(3) - 2 * half)}, 3);
  return JoinHeadsLike(y, c[0]);
}

// ---- The domain com.microsoft.

// Whether each query sees each key, from each sequence's length, or a mask of keys or of pairs.
Array Visible(const Array& mask, const Array& scores) {
  if (mask.rank() == 2) return ExpandDims(ExpandDims(mask > 0, 1), 1);
  if (mask.rank() == 3) return ExpandDims(mask > 0, 1);
  if (mask.shape != Shape{scores.dim(0)}) {
    Refuse("a mask of the shape ", PrintShape(mask.shape), " is not supported");
  }
  return Iota(*mask.builder, {scores.dim(3)}, 0, mask.type) < WithRank(mask, 4);
}

// The query, the key and the value are [batch, steps, heads * size]. The others may be null.
Array Attend(const Call& c, const Arrays& operands, const Array& mask, const Array& bias) {
  const auto heads = [&](size_t i) {
    return SplitHeads(c, OfRank(operands[i], 3, "an input"), "num_heads");
  };
  const Array query = heads(0);
  const double scale = c.Number("scale", 0);
  Array scores = MatMul(query, Transpose(heads(1), {0, 1, 3, 2})) *
                 (scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(query.dim(3))));
  if (bias) scores = scores + bias;
  const Array penalty = ScalarLike(scores, c.Number("mask_filter_value", -10000));
  if (mask) {
    scores = scores + Select(Visible(mask, scores), ScalarLike(scores, 0), penalty);
  }
  if (c.Flag("unidirectional"))
    scores = Windowed(scores, c.builder.Scalar(0, DataType::kInt64), -1, 0);
  return JoinHeadsLike(MatMul(Softmax(scores, -1), heads(2)), operands[0]);
}

// The inputs are the steps, the weights and the bias of all three projections, a mask, the past,
// and a bias for the scores.
Array FusedAttention(const Call& c) {
  if (c.Optional(4) || c.Flag("do_rotary")) Refuse("a past state and do_rotary are not supported");
  const Integers sizes = c.IntegerList("qkv_hidden_sizes", 3, c[1].dim(-1) / 3);
  const Array product = MatMul(c[0], c[1]);
  return Attend(c, Split(c.Optional(2) ? product + c[2] : product, -1, sizes), c.Optional(3),
                c.Optional(5));
}

// The inputs are the query, the key, the value, a bias for all three, a mask, a bias for the
// scores, and the past.
Array MultiHeadAttention(const Call& c) {
  if (c.Optional(6) || !c.Optional(2)) Refuse("a past state and packed inputs are not supported");
  Arrays operands = {c[0], c[1], c[2]};
  if (c.Optional(3)) {
    const Arrays biases = Split(c[3], 0, {c[0].dim(-1), c[1].dim(-1), c[2].dim(-1)});
    for (size_t i = 0; i < operands.size(); ++i) operands[i] = operands[i] + biases[i];
  }
  return Attend(c, operands, c.Optional(4), c.Optional(5));
}

constexpr Operation kAttentionOperations[] = {
    {"Attention", Attention},
    {"RotaryEmbedding", RotaryEmbedding},
    {"com.microsoft.Attention", FusedAttention},
    {"com.microsoft.MultiHeadAttention", MultiHeadAttention},
};

}  // namespace

absl::Span<const Operation> AttentionOperations() { return kAttentionOperations; }

}  // namespace rankex::onnx
