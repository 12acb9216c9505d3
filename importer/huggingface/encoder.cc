#include "importer/huggingface/encoder.h"

#include <cfloat>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"

namespace rankex::huggingface {

using namespace array;  // NOLINT(google-build-using-namespace): layers read as formulas.

// What a family calls the parts of a layer, and its settings.
struct Names {
  const char *layer, *query, *key, *value, *mix, *mix_norm, *up, *down, *down_norm;
  const char *layer_count, *head_count, *activation;
};

struct Family {
  absl::string_view model_type;
  absl::string_view prefix;  // Of the encoder's weights, where there is a head.
  const Names& names;
  bool has_type_ids;
  bool counts_from_padding;  // Positions start after the padding token's id, and skip that token.
  // The layer before a classifier and its activation; the classifier.
  const char* pooler;
  ScalarOp pooler_activation;
  const char* classifier;
  // Of a masked language model: its layer, its normalization, and the weights and bias after them.
  const char *transform, *transform_norm, *decoder, *decoder_bias;
};

namespace {

// clang-format off
constexpr Names kBert = {
    "encoder.layer.", "attention.self.query", "attention.self.key", "attention.self.value",
    "attention.output.dense", "attention.output.LayerNorm",
    "intermediate.dense", "output.dense", "output.LayerNorm",
    "num_hidden_layers", "num_attention_heads", "hidden_act"};
constexpr Names kDistilled = {
    "transformer.layer.", "attention.q_lin", "attention.k_lin", "attention.v_lin",
    "attention.out_lin", "sa_layer_norm",
    "ffn.lin1", "ffn.lin2", "output_layer_norm",
    "n_layers", "n_heads", "activation"};

constexpr Family kFamilies[] = {
    {"bert", "bert.", kBert, true, false, "pooler.dense", ScalarOp::kTanh, "classifier",
     "cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm",
     "cls.predictions.decoder.weight", "cls.predictions.bias"},
    {"roberta", "roberta.", kBert, false, true, "classifier.dense", ScalarOp::kTanh,
     "classifier.out_proj",
     "lm_head.dense", "lm_head.layer_norm", "lm_head.decoder.weight", "lm_head.bias"},
    {"distilbert", "distilbert.", kDistilled, false, false, "pre_classifier", ScalarOp::kRelu,
     "classifier",
     "vocab_transform", "vocab_layer_norm", "vocab_projector.weight", "vocab_projector.bias"},
};
// clang-format on

constexpr char kWords[] = "embeddings.word_embeddings.weight";
constexpr char kPositions[] = "embeddings.position_embeddings.weight";
constexpr char kTypes[] = "embeddings.token_type_embeddings.weight";

[[noreturn]] void RefuseWithExport(const std::string& what) {
  Refuse(what,
         " is not read directly, as BERT, RoBERTa, XLM-R and DistilBERT are; export the model with "
         "`optimum-cli export onnx --model FOLDER OUT` and give OUT/model.onnx");
}

const Family& FindFamily(const Settings& config) {
  const std::string type = config.Text("model_type");
  if (config.Text("position_embedding_type", "absolute") != "absolute")
    RefuseWithExport("a model with relative or rotary positions");
  if (config.Flag("is_decoder", false)) RefuseWithExport("a decoder");
  if (config.Has("quantization_config")) RefuseWithExport("a quantized checkpoint");
  if (config.Has("auto_map")) RefuseWithExport("a model with code of its own");
  for (const Family& family : kFamilies) {
    if (family.model_type == (type == "xlm-roberta" || type == "camembert" ? "roberta" : type))
      return family;
  }
  RefuseWithExport("the architecture " + Quote(type));
}

}  // namespace

Encoder::Encoder(const Settings& config, const std::string& path)
    : config_(config), family_(FindFamily(config)) {
  for (auto& [name, array] : ReadWeights(path)) {
    // The first checkpoints have TensorFlow's names for the parts of a normalization.
    weights_[absl::StrReplaceAll(absl::StripPrefix(name, family_.prefix),
                                 {{"Norm.gamma", "Norm.weight"}, {"Norm.beta", "Norm.bias"}})] =
        std::move(array);
  }
}

std::vector<std::string> Encoder::InputNames() const {
  if (!family_.has_type_ids) return {"input_ids", "attention_mask"};
  return {"input_ids", "attention_mask", "token_type_ids"};
}

int64_t Encoder::layers() const { return config_.Count(family_.names.layer_count); }

int64_t Encoder::most_tokens() const {
  return config_.Count("max_position_embeddings", 512) -
         (family_.counts_from_padding ? config_.Count("pad_token_id", 1) + 1 : 0);
}

Array Encoder::Weight(const std::string& name, int rank) {
  if (!Has(name)) Refuse("the weights have no tensor of real numbers named ", Quote(name));
  builder_->set_name(name);
  Array& constant = constants_[name];
  if (!constant) {
    const NdArray& stored = weights_.at(name);
    constant =
        builder_->Constant({DataType::kFloat, stored.shape, stored.ToCells(CellType::kFloat)});
  }
  if (constant.rank() != rank)
    Refuse(Quote(name), " has the shape ", PrintShape(constant.shape), ", but needs rank ", rank);
  return constant;
}

Array Encoder::Linear(const Array& x, const std::string& name) {
  const Array weight = Weight(name + ".weight", 2);
  const Array bias = Weight(name + ".bias", 1);
  builder_->set_name(name + "/linear");
  return MatMul(x, Transpose(weight, {1, 0})) + bias;
}

Array Encoder::Normalized(const Array& x, const std::string& name) {
  const Array scale = Weight(name + ".weight", 1);
  const Array offset = Weight(name + ".bias", 1);
  builder_->set_name(name + "/normalized");
  const Moments moments = MomentsOf(x, {-1});
  const Array factor = 1 / Sqrt(moments.variance + config_.Number("layer_norm_eps", 1e-12));
  return (x - moments.mean) * factor * scale + offset;
}

Array Encoder::Activated(const Array& x) const {
  const std::string name = config_.Text(family_.names.activation, "gelu");
  if (name == "gelu" || name == "gelu_python") return Gelu(x, false);
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh")
    return Gelu(x, true);
  if (name == "silu" || name == "swish") return x * Sigmoid(x);
  if (name == "relu") return Relu(x);
  RefuseWithExport("the activation " + Quote(name));
}

Array Encoder::Embed(const std::vector<Array>& inputs) {
  const Array& ids = inputs[0];
  if (ids.dim(1) > most_tokens())
    Refuse("the model takes up to ", most_tokens(), " tokens, and not ", ids.dim(1));
  Array x = Gather(Weight(kWords, 2), ids, 0);
  if (family_.has_type_ids) {
    x = x + Gather(Weight(kTypes, 2), inputs[2], 0);
  } else if (Has(kTypes)) {
    x = x + Pick(Weight(kTypes, 2), 0, 0);
  }
  const Array table = Weight(kPositions, 2);
  if (!family_.counts_from_padding) return x + Slice(table, 0, 0, ids.dim(1));
  const auto padding = static_cast<double>(config_.Count("pad_token_id", 1));
  const Array counts = Cast(Not(Equal(ids, padding)), ids.type);
  return x + Gather(table, Scan(counts, Aggregator::kSum, 1) * counts + padding, 0);
}

Array Encoder::Attend(const Array& x, const Array& bias, const std::string& layer) {
  const Names& names = family_.names;
  const auto heads = [&](const char* name) {
    const Shape shape = {x.dim(0), x.dim(1), config_.Count(names.head_count), kOpen};
    return Transpose(Reshape(Linear(x, layer + name), shape), {0, 2, 1, 3});
  };
  const Array query = heads(names.query);
  const Array key = heads(names.key);
  const Array value = heads(names.value);
  builder_->set_name(layer + "attention/mixed");
  const double scale = 1 / std::sqrt(static_cast<double>(query.dim(3)));
  const Array scores = MatMul(query, Transpose(key, {0, 1, 3, 2})) * scale + bias;
  const Array mixed = Transpose(MatMul(Softmax(scores, -1), value), {0, 2, 1, 3});
  return Linear(Reshape(mixed, {x.dim(0), x.dim(1), kOpen}), layer + names.mix);
}

Array Encoder::Layer(const Array& x, const Array& bias, const std::string& layer) {
  const Names& names = family_.names;
  const Array y = Normalized(Attend(x, bias, layer) + x, layer + names.mix_norm);
  const Array change = Linear(Activated(Linear(y, layer + names.up)), layer + names.down);
  return Normalized(change + y, layer + names.down_norm);
}

Array Encoder::Pooled(const Array& states) {
  return Apply(family_.pooler_activation, Linear(Pick(states, 1, 0), family_.pooler));
}

Array Encoder::PredictTokens(const Array& states) {
  const Array x = Linear(states, family_.transform);
  const Array y = Normalized(family_.counts_from_padding ? Gelu(x, false) : Activated(x),
                             family_.transform_norm);
  const bool is_tied = config_.Flag("tie_word_embeddings", true) || !Has(family_.decoder);
  const Array decoder = Weight(is_tied ? kWords : family_.decoder, 2);
  return MatMul(y, Transpose(decoder, {1, 0})) + Weight(family_.decoder_bias, 1);
}

std::pair<std::string, Array> Encoder::Head(const Array& states) {
  const std::vector<JsonValue> architectures = config_.List("architectures");
  const absl::string_view name = architectures.empty() ? "" : architectures[0].string();
  if (absl::EndsWith(name, "ForSequenceClassification"))
    return {"logits", Linear(Pooled(states), family_.classifier)};
  if (absl::EndsWith(name, "ForTokenClassification"))
    return {"logits", Linear(states, "classifier")};
  // Encoders are often saved under this name without the head's weights.
  if (absl::EndsWith(name, "ForMaskedLM") && Has(family_.decoder_bias))
    return {"logits", PredictTokens(states)};
  if (!absl::EndsWith(name, "ColBERT")) return {};
  const Array x = MatMul(states, Transpose(Weight("linear.weight", 2), {1, 0}));
  return {"contextual", x / Maximum(Sqrt(Reduce(x * x, Aggregator::kSum, {-1}, true)), 1e-12)};
}

std::vector<std::pair<std::string, Array>> Encoder::Build(const std::vector<Array>& inputs) {
  builder_ = inputs[0].builder;
  builder_->set_name("attention_bias");
  const Array hidden = Cast(Equal(inputs[1], 0), DataType::kFloat) * -FLT_MAX;
  const Array bias = ExpandDims(ExpandDims(hidden, 1), 1);
  Array states = Normalized(Embed(inputs), "embeddings.LayerNorm");
  for (int64_t i = 0; i < layers(); ++i) {
    states = Layer(states, bias, absl::StrCat(family_.names.layer, i, "."));
  }
  std::vector<std::pair<std::string, Array>> outputs;
  if (auto head = Head(states); head.second) outputs.push_back(std::move(head));
  outputs.emplace_back("last_hidden_state", states);
  if (Has("pooler.dense.weight"))
    outputs.emplace_back("pooler_output", Tanh(Linear(Pick(states, 1, 0), "pooler.dense")));
  return outputs;
}

}  // namespace rankex::huggingface
