// Attention, with one head or several.

#include <algorithm>
#include <cmath>

#include "base/scalars.h"
#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

Array Both(const Array& a, const Array& b) { return a && b ? a & b : a ? a : b; }

bool Asks(Call& c, int position, const char* flag) {
  const std::optional<JsonValue> value = c.Parameter(position, flag);
  return value && ToNumber(*value, flag) != 0;
}

// For each step of the query, how far each step of the value is after it.
Array Distances(Call& c, const Array& query, const Array& value) {
  return DiagonalOffsets(c.builder, {1, query.dim(1), value.dim(1)});
}

Array Scores(Call& c, const Array& query, const Array& key) {
  const Array scale = c.Weight("scale", {kOpen});
  const auto scaled = [&](const Array& x) { return scale ? x * scale : x; };
  const bool is_additive = c.layer.class_name == "AdditiveAttention";
  const std::string mode = c.layer.Text("score_mode", "dot");
  if (!is_additive && mode == "dot") return scaled(MatMul(query, MoveAxis(key, -1, -2)));
  const Array sums = ExpandDims(query, -2) + ExpandDims(key, -3);
  if (is_additive) return Reduce(scaled(Tanh(sums)), Aggregator::kSum, {-1});
  if (mode != "concat") Refuse("its score_mode ", Quote(mode), " is not known");
  return c.Weight("factor", {}) * Reduce(Tanh(scaled(sums)), Aggregator::kSum, {-1});
}

Values Attention(Call& c) {
  const Values& inputs = c.Inputs();
  if (inputs.size() < 2 || inputs.size() > 3) Refuse("it takes a query, a value and perhaps a key");
  const Array query = c.Computable(inputs[0].array);
  const Array value = c.Computable(inputs[1].array);
  Array mask = inputs[1].mask ? ExpandDims(inputs[1].mask, -2) : Array();
  const bool is_causal = Asks(c, 4, "use_causal_mask");
  if (c.layer.Flag("causal") || is_causal) mask = Both(mask, Distances(c, query, value) <= 0);
  const Array weights = MaskedSoftmax(Scores(c, query, c.Computable(inputs.back().array)), {-1},
                                      mask, c.is_at_least(3, 16));
  Array output = MatMul(weights, value);
  if (inputs[0].mask)
    output = Select(ExpandDims(inputs[0].mask, -1), output, ScalarLike(output, 0));
  Values outputs = {{output, inputs[0].mask}};
  if (Asks(c, 3, "return_attention_scores")) outputs.emplace_back(weights);
  return outputs;
}

WeightNames AttentionWeights(const Layer& layer) {
  const bool has_factor = layer.class_name == "Attention" && layer.Text("score_mode") == "concat";
  return {layer.Flag("use_scale") ? "scale" : "", has_factor ? "factor" : ""};
}

// ---- Several heads.

WeightNames HeadWeights(const Layer& layer) {
  WeightNames names;
  for (const std::string part : {"query", "key", "gate", "value", "output"}) {
    if (part == "gate" && !layer.Flag("use_gate")) continue;
    names.push_back(part + "_dense/kernel");
    if (layer.Flag("use_bias", true)) names.push_back(part + "_dense/bias");
  }
  return names;
}

// Multiplies the last `summed` axes of `x` with the first of a part's kernel.
Array Project(Call& c, const std::string& part, const Array& x, int summed = 1) {
  const Array kernel = c.Weight(part + "_dense/kernel", {kOpen});
  const int kept = x.rank() - summed;
  if (kept < 1 || kernel.rank() <= summed) Refuse("its ", part, " has too few axes");
  Axes result = AxisRange(0, kept);
  for (int axis = summed; axis < kernel.rank(); ++axis) result.push_back(kept + axis);
  const Array product =
      Contract(x, AllAxes(x), kernel, AxisRange(kept, kept + kernel.rank()), result);
  const Array bias = c.Weight(part + "_dense/bias", {kOpen});
  return bias ? product + bias : product;
}

// Gives each of `heads` the one of its group.
Array ForEachHead(const Array& x, int64_t heads) {
  if (x.dim(-2) == heads || x.dim(-2) == 0) return x;
  Shape grouped = x.shape;
  grouped.insert(grouped.end() - 1, heads / x.dim(-2));
  Shape shape = x.shape;
  shape[shape.size() - 2] = heads;
  return Reshape(BroadcastTo(ExpandDims(x, -2), grouped), shape);
}

// [batch, query steps, value steps], or null.
Array HeadMask(Call& c, const Value& query, const Value& value, const Value& key) {
  const auto mask_of = [&](int position, const char* name, const Array& brought) {
    const Array given = c.Tensor(position, name).array;
    return given ? Cast(given, DataType::kBool) : brought;
  };
  Array mask = mask_of(6, "attention_mask", {});
  Array queries = mask_of(3, "query_mask", query.mask);
  // Such a layer goes by what the query brings, whatever it is told.
  if (TakesMasksOff(c.layer, c.context.file)) queries = query.mask;
  if (queries) mask = Both(mask, ExpandDims(queries, -1));
  if (const Array steps = mask_of(4, "value_mask", value.mask))
    mask = Both(mask, ExpandDims(steps, -2));
  if (const Array steps = mask_of(5, "key_mask", key.mask))
    mask = Both(mask, ExpandDims(steps, -2));
  if (Asks(c, 9, "use_causal_mask")) mask = Both(mask, Distances(c, query.array, value.array) <= 0);
  if (c.layer.Find("sliding_window")) {
    mask =
        Both(mask, Abs(Distances(c, query.array, value.array)) < c.layer.Number("sliding_window"));
  }
  return mask;
}

Values MultiHeadAttention(Call& c) {
  // The kernels have these.
  for (const char* size : {"num_heads", "key_dim", "value_dim", "output_shape", "head_dim",
                           "num_query_heads", "num_key_value_heads"})
    c.layer.Find(size);
  const Value query = c.Input();
  const Value value = c.Tensor(1, "value");
  if (!value.array) Refuse("it is called without a value");
  const Value given_key = c.Tensor(2, "key");
  const Value& key = given_key.array ? given_key : value;
  const Array q = Project(c, "query", c.Computable(query.array));
  const Array k = ForEachHead(Project(c, "key", c.Computable(key.array)), q.dim(-2));
  const Array v = ForEachHead(Project(c, "value", c.Computable(value.array)), q.dim(-2));

  // The query's axes are their own labels; those that are attended to get others in key and value.
  const int head = q.rank() - 2;
  Axes attended = c.layer.Integers("attention_axes", AxisRange(1, head));
  for (int64_t& axis : attended) axis = NormalizeAxis(axis, head + 1);
  Axes key_labels = AllAxes(q);
  Axes score_labels;
  for (int axis = 0; axis <= head; ++axis) {
    if (std::ranges::count(attended, axis) == 0) score_labels.push_back(axis);
  }
  score_labels.insert(score_labels.end(), attended.begin(), attended.end());
  for (const int64_t axis : attended) score_labels.push_back(key_labels[axis] = q.rank() + axis);
  if (k.rank() != q.rank() || v.rank() != q.rank() ||
      std::ssize(score_labels) != head + 1 + std::ssize(attended)) {
    Refuse("its inputs differ in rank, or its attention_axes repeat");
  }
  const Array scores = Contract(q / std::sqrt(static_cast<double>(q.dim(-1))), AllAxes(q), k,
                                key_labels, score_labels);

  Array mask = HeadMask(c, query, value, key);
  while (mask && mask.rank() < scores.rank())
    mask = ExpandDims(mask, -2 * std::ssize(attended) - 1);
  const bool gives_scores = Asks(c, 7, "return_attention_scores");
  // Keras 3 has a fused way, in which a query without any value attends to all of them.
  const bool is_fused = c.layer.Number("dropout", 0) == 0 && !gives_scores && q.rank() == 4;
  const Array weights =
      MaskedSoftmax(scores, AxisRange(scores.rank() - std::ssize(attended), scores.rank()), mask,
                    c.softmax_zeroes_masked() && !is_fused);
  Array mixed = Contract(weights, score_labels, v, key_labels, AllAxes(q));
  if (c.layer.Flag("use_gate"))
    mixed = mixed * Sigmoid(Project(c, "gate", c.Computable(query.array)));
  Values outputs = {{Project(c, "output", mixed, 2), query.mask}};
  if (gives_scores) outputs.emplace_back(weights);
  return outputs;
}

constexpr Kind kAttentionKinds[] = {
    {"Attention AdditiveAttention", Attention, Kind::kOwnMask, AttentionWeights},
    {"MultiHeadAttention GroupedQueryAttention GroupQueryAttention", MultiHeadAttention,
     Kind::kOwnMask, HeadWeights},
};

}  // namespace

absl::Span<const Kind> AttentionKinds() { return kAttentionKinds; }

}  // namespace rankex::keras
