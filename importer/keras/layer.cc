#include "importer/keras/layer.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/text.h"
#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

// Of layers within layers, which is all that the importer recurses on.
constexpr int kMostDepth = 32;

constexpr absl::string_view kExport =
    "export the model with keras.models.load_model(FILE, compile=False, "
    "safe_mode=False).export(DIR) and give DIR";

// They concern training, speed or how a tensor is stored, or repeat what the inputs show.
constexpr absl::string_view kHarmlessOptions =
    "name trainable autocast dtype seed dropout recurrent_dropout momentum synchronized "
    "renorm_clipping renorm_momentum "
    "unit_forget_bias unroll implementation use_cudnn flash_attention sparse lora_rank lora_alpha "
    "batch_input_shape input_shape input_length build_input_shape query_shape key_shape "
    "value_shape has_input_vocabulary";

std::string TextOf(JsonValue object, absl::string_view key) {
  const std::optional<JsonValue> value = object.Find(key);
  return value ? std::string(value->string()) : "";
}

// An .h5 file does not say, but its custom classes seldom have the names of Keras's own.
bool IsBuiltIn(JsonValue json) {
  if (!json.Find("module")) return true;
  const std::string module = TextOf(json, "module") + ".";
  return absl::StartsWith(module, "keras.") || absl::StartsWith(module, "tf_keras.");
}

void FindKindOf(JsonValue json, Layer& layer) {
  if (layer.class_name == "TFOpLambda" || layer.class_name == "SlicingOpLambda") {
    layer.class_name = "tf." + layer.Text("function");
    layer.is_operation = true;
  } else {
    // Operations share names such as Add with layers, but cannot be trained.
    layer.is_operation = json.Find("module") ? absl::StrContains(TextOf(json, "module"), ".ops")
                                             : !layer.config.Find("trainable") &&
                                                   FindKind(layer.class_name, true) != nullptr;
  }
  if (IsBuiltIn(json)) layer.kind = FindKind(layer.class_name, layer.is_operation);
  if (layer.kind != nullptr) return;
  const bool is_code = layer.class_name == "Lambda" || !IsBuiltIn(json);
  layer.problem = absl::StrCat(
      is_code ? "it is Python code, which the file does not hold in a form that can be read; "
              : "it is custom or not supported; ",
      kExport);
}

Layer ReadLayer(JsonValue json, std::string role, bool is_trainable, int depth) {
  if (depth > kMostDepth) Refuse("layers are nested more than ", kMostDepth, " deep");
  const std::optional<JsonValue> config = json.Find("config");
  if (!config || TextOf(json, "class_name").empty())
    Refuse("expected a layer's class_name and config, not ", json.Excerpt());
  Layer layer{.name = TextOf(json, "name"),
              .class_name = TextOf(json, "class_name"),
              .role = std::move(role),
              .config = *config,
              .calls = json.Find("inbound_nodes")};
  if (layer.name.empty()) layer.name = layer.Text("name");
  layer.is_trainable = is_trainable && layer.Flag("trainable", true);
  layer.is_shared = json.Find("shared_object_id").has_value();
  FindKindOf(json, layer);
  if (layer.kind == nullptr) return layer;
  const auto add = [&](JsonValue part, const char* part_role) {
    layer.parts.push_back(ReadLayer(part, part_role, layer.is_trainable, depth + 1));
  };
  // Early versions give a sequential model as a bare list.
  if (const std::optional<JsonValue> layers = config->is_array() ? config : layer.Find("layers")) {
    for (const JsonValue& part : Elements(*layers)) add(part, "layers");
  }
  if (const std::optional<JsonValue> inner = layer.Find("layer")) {
    const bool has_two = layer.class_name == "Bidirectional";
    add(*inner, has_two ? "forward_layer" : "layer");
    if (has_two) add(layer.Find("backward_layer").value_or(*inner), "backward_layer");
  }
  if (const std::optional<JsonValue> cell = layer.Find("cell")) add(*cell, "cell");
  if (const std::optional<JsonValue> activation = config->Find("activation")) {
    if (activation->is_object() && TextOf(*activation, "class_name") != "function")
      add(*activation, "activation");
  }
  return layer;
}

}  // namespace

JsonValue Unwrapped(JsonValue json) {
  const std::string wrapper = TextOf(json, "class_name");
  for (const char* known : {"__tuple__", "__numpy__", "__tensor__", "__bytes__", "TensorShape"}) {
    if (wrapper != known) continue;
    const JsonValue inner = json.Find("items").value_or(json.Find("config").value_or(json));
    return inner.Find("value").value_or(inner);
  }
  return json;
}

std::vector<JsonValue> Elements(JsonValue json) {
  json = Unwrapped(json);
  if (!json.is_array()) return {json};
  std::vector<JsonValue> elements;
  json.ForEachElement([&](JsonValue element) {
        return elements.push_back(Unwrapped(element)), absl::OkStatus();
      })
      .IgnoreError();
  return elements;
}

std::map<std::string, JsonValue> Members(JsonValue json) {
  std::map<std::string, JsonValue> members;
  if (!json.is_object()) return members;
  json.ForEachMember([&](absl::string_view key, JsonValue value) {
        return members.emplace(key, Unwrapped(value)), absl::OkStatus();
      })
      .IgnoreError();
  return members;
}

double ToNumber(JsonValue json, absl::string_view what) {
  const absl::StatusOr<double> number = Unwrapped(json).ToNumber();
  if (!number.ok()) Refuse(what, " is ", json.Excerpt(), ", which is no number");
  return *number;
}

int64_t ToInteger(JsonValue json, absl::string_view what) {
  const double number = ToNumber(json, what);
  if (number != std::trunc(number) || std::fabs(number) > kMaxExactInteger)
    Refuse(what, " is ", json.Excerpt(), ", which is no whole number up to 2^53");
  return static_cast<int64_t>(number);
}

std::optional<JsonValue> Layer::Find(absl::string_view option) const {
  read_options.emplace(option);
  const std::optional<JsonValue> value = config.Find(option);
  return value && !value->is_null() ? std::optional(Unwrapped(*value)) : std::nullopt;
}

bool Layer::Flag(absl::string_view option, bool otherwise) const {
  return Number(option, otherwise ? 1 : 0) != 0;
}

std::string Layer::Text(absl::string_view option, absl::string_view otherwise) const {
  const std::optional<JsonValue> value = Find(option);
  return value ? value->ToText() : std::string(otherwise);
}

double Layer::Number(absl::string_view option, std::optional<double> otherwise) const {
  const std::optional<JsonValue> value = Find(option);
  if (!value && !otherwise) Refuse("its option ", option, " is missing");
  return value ? ToNumber(*value, option) : *otherwise;
}

int64_t Layer::Integer(absl::string_view option, std::optional<int64_t> otherwise) const {
  const std::optional<JsonValue> value = Find(option);
  if (!value && !otherwise) Refuse("its option ", option, " is missing");
  return value ? ToInteger(*value, option) : *otherwise;
}

std::vector<int64_t> Layer::Integers(absl::string_view option,
                                     std::vector<int64_t> otherwise) const {
  const std::optional<JsonValue> value = Find(option);
  if (!value) return otherwise;
  std::vector<int64_t> integers;
  for (const JsonValue& element : Elements(*value))
    integers.push_back(element.is_null() ? kOpen : ToInteger(element, option));
  return integers;
}

const Layer* Layer::Part(absl::string_view wanted) const {
  const auto part = std::ranges::find(parts, wanted, &Layer::role);
  return part == parts.end() ? nullptr : &*part;
}

std::string Layer::Place() const {
  return absl::StrCat("layer ", Quote(name), " (", EscapeControls(Shorten(class_name, 60)), ")");
}

Layer ReadLayers(JsonValue json) { return ReadLayer(json, "", true, 0); }

void RefuseUnreadOptions(const Layer& layer) {
  static const auto& harmless =
      *new std::set<absl::string_view>(absl::StrSplit(kHarmlessOptions, ' '));
  for (const auto& [option, value] : Members(layer.config)) {
    const bool is_for_training = absl::EndsWith(option, "_initializer") ||
                                 absl::EndsWith(option, "_regularizer") ||
                                 absl::EndsWith(option, "_constraint");
    if (value.is_null() || is_for_training || harmless.contains(option) ||
        layer.read_options.contains(option))
      continue;
    Refuse("its option ", Quote(option), ", which is ", value.Excerpt(), ", is not supported; ",
           kExport);
  }
}

}  // namespace rankex::keras
