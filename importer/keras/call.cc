#include "importer/keras/call.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"

namespace rankex::keras {
namespace {

// A transform is arranged by recursion, and once for each way to an input.
constexpr int kMostArrangements = 256;

using KindsByName = absl::flat_hash_map<absl::string_view, const Kind*>;

KindsByName ByName(std::initializer_list<absl::Span<const Kind>> families) {
  KindsByName kinds;
  for (const absl::Span<const Kind> family : families) {
    for (const Kind& kind : family) {
      for (const absl::string_view name : absl::StrSplit(kind.names, ' ')) kinds[name] = &kind;
    }
  }
  return kinds;
}

// The name of its dtype policy, such as "mixed_float16".
std::string PolicyOf(const Layer& layer) {
  const std::optional<JsonValue> policy = layer.Find("dtype");
  if (!policy || policy->is_string()) return layer.Text("dtype", "float32");
  const std::optional<JsonValue> name = policy->Find("config").value_or(*policy).Find("name");
  if (!name) Refuse("it is quantized, or its dtype is not known: ", policy->Excerpt());
  return name->ToText();
}

// A mask that is passed to a layer stands for those that its inputs bring.
void TakeMasks(Call& call) {
  const Argument* masks = call.Find(-1, "mask");
  if (masks == nullptr || call.arguments.empty()) return;
  Values& inputs = call.arguments[0].tensors;
  for (size_t i = 0; i < std::min(inputs.size(), masks->tensors.size()); ++i) {
    if (!masks->tensors[i].array) continue;
    inputs[i].mask = Cast(masks->tensors[i].array, DataType::kBool);
    inputs[i].has_lost_mask = nullptr;
  }
  const auto is_none = [](JsonValue json) { return json.is_null(); };
  if (masks->json && !std::ranges::all_of(Elements(*masks->json), is_none))
    Refuse("a constant mask is not supported");
}

Values Run(Call& call) {
  const Layer& layer = call.layer;
  if (!layer.problem.empty()) Refuse(layer.problem);
  if (const std::optional<JsonValue> training = call.Parameter(-1, "training")) {
    if (ToNumber(*training, "training") != 0)
      Refuse("it is called with training=True; build the model for inference");
  }
  for (Argument& argument : call.arguments) {
    for (Value& value : argument.tensors) {
      if (value.has_lost_mask && *value.has_lost_mask) value.mask = {};
    }
  }
  TakeMasks(call);
  call.Find(-1, "name");
  call.builder.set_name(layer.name + "/" + layer.name);
  Values outputs = layer.kind->call(call);
  if (layer.kind->masking == Kind::kKeepsMask ||
      (layer.kind->masking == Kind::kKeepsMaskInKeras3 && !call.is_keras_2())) {
    outputs[0].mask = call.Inputs()[0].mask;
  }
  RefuseUnreadOptions(layer);
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Argument& argument = call.arguments[i];
    if (argument.was_read || (argument.json && argument.json->is_null())) continue;
    Refuse("its argument ", argument.name.empty() ? absl::StrCat(i + 1) : Quote(argument.name),
           " is not supported");
  }
  return outputs;
}

}  // namespace

Value Rearranged(const Values& values,
                 const std::function<Array(const std::vector<Array>&)>& arrange) {
  std::vector<Array> arrays;
  int arrangements = 1;
  for (const Value& value : values) {
    arrays.push_back(value.array);
    arrangements =
        std::min(kMostArrangements,
                 arrangements + (value.transform ? value.arrangements : kMostArrangements));
  }
  Value result = arrange(arrays);
  if (arrangements == kMostArrangements) return result;
  result.arrangements = arrangements;
  result.transform = [values, arrange](const Transform& transform) {
    std::vector<Array> parts;
    parts.reserve(values.size());
    for (const Value& value : values) parts.push_back(value.transform(transform));
    return arrange(parts);
  };
  return result;
}

Value Rearranged(const Value& value, const std::function<Array(const Array&)>& arrange) {
  return Rearranged(Values{value},
                    [arrange](const std::vector<Array>& parts) { return arrange(parts[0]); });
}

bool Call::is_given_mask() const {
  return std::ranges::any_of(arguments, [](const Argument& argument) {
    return argument.name == "mask" && !argument.json;
  });
}

const Argument* Call::Find(int position, absl::string_view names) {
  const std::vector<absl::string_view> wanted = absl::StrSplit(names, ' ');
  for (int i = 0; i < std::ssize(arguments); ++i) {
    Argument& argument = arguments[i];
    if (argument.name.empty() ? i != position : std::ranges::count(wanted, argument.name) == 0)
      continue;
    argument.was_read = true;
    return argument.json && argument.json->is_null() ? nullptr : &argument;
  }
  return nullptr;
}

std::optional<JsonValue> Call::Parameter(int position, absl::string_view names) {
  if (const Argument* argument = Find(position, names)) {
    if (!argument->json)
      Refuse("its ", names.substr(0, names.find(' ')), " must not depend on the data");
    return argument->json;
  }
  for (const absl::string_view name : absl::StrSplit(names, ' ')) {
    if (const std::optional<JsonValue> option = layer.Find(name)) return option;
  }
  return std::nullopt;
}

Value Call::Tensor(int position, absl::string_view names) {
  const Argument* argument = Find(position, names);
  if (argument == nullptr) return {};
  if (argument->json) return ToConstant(builder, *argument->json, DataType::kFloat);
  if (argument->tensors.size() != 1)
    Refuse("its ", names.substr(0, names.find(' ')), " must be one tensor");
  return argument->tensors[0];
}

const Values& Call::Inputs() {
  const Argument* first = Find(0, "inputs input x xs x1 sequences values tensor query");
  if (first == nullptr || first->tensors.empty()) Refuse("it is called without an input");
  for (const Value& value : first->tensors) {
    if (!value.array) Refuse("one of its inputs is None");
  }
  return first->tensors;
}

const Value& Call::Input() {
  if (Inputs().size() != 1) Refuse("it takes one input, not ", Inputs().size());
  return Inputs()[0];
}

DataType Call::type() const {
  const std::string policy = PolicyOf(layer);
  if (absl::StrContains(policy, "_from_")) Refuse("it is quantized, as ", Quote(policy));
  return policy == "float64" ? DataType::kDouble : DataType::kFloat;
}

Array Call::Computable(const Array& x) const {
  if (absl::EndsWith(PolicyOf(layer), "float16")) {
    builder.Warn(absl::StrCat(layer.Place(), " is computed in float, and not in ",
                              absl::StripPrefix(PolicyOf(layer), "mixed_")));
  }
  return Cast(x, type());
}

Array Call::Weight(const std::string& name, const Shape& shape) const {
  const auto found = layer.weights.find(name);
  if (found == layer.weights.end()) return {};
  const NdArray& stored = found->second;
  const auto fits = [](int64_t size, int64_t wanted) { return wanted == kOpen || size == wanted; };
  if (stored.type == DataType::kString ||
      (shape != Shape{kOpen} && !std::ranges::equal(stored.shape, shape, fits))) {
    Refuse("its ", name, " has the shape ", PrintShape(stored.shape),
           ", but its input and options call for ", PrintShape(shape));
  }
  Array& constant = context.constants[stored.data.get()];
  if (!constant || constant.shape != stored.shape) {
    const std::string outer = builder.name();
    builder.set_name(layer.name + "/" + name);
    constant = builder.Constant(stored);
    builder.set_name(outer);
  }
  return Cast(constant, type());
}

Array Call::Activate(const Array& x, absl::string_view option, absl::string_view otherwise) const {
  const std::optional<JsonValue> given = layer.Find(option);
  if (const Layer* part = layer.Part(option)) return Invoke(context, *part, Values{x}).at(0).array;
  std::string name = layer.Text(option, otherwise);
  if (given && given->is_object()) {
    // Keras spells out a function that is not its own. TensorFlow's of the same names are the same.
    const std::optional<JsonValue> module = given->Find("module");
    name = given->Find("config").value_or(*given).ToText();
    if (!module || !absl::StartsWith(module->string(), "tensorflow."))
      Refuse("its ", option, " ", Quote(name),
             " is Python code; export the model with model.export(DIR) and give DIR");
  }
  Array result = ApplyActivation(name, x, is_keras_2());
  if (!result) Refuse("its ", option, " ", Quote(name), " is not supported");
  return result;
}

Values Invoke(Context& context, const Layer& layer, std::vector<Argument> arguments) {
  if (const size_t most = context.options.limits.nodes / 4; ++context.calls > most)
    Refuse("the model expands to more than ", most, " calls of layers");
  Call call{context, context.builder, layer, std::move(arguments)};
  const std::string outer = context.builder.name();
  try {
    Values outputs = Run(call);
    context.builder.set_name(outer);
    return outputs;
  } catch (const Refusal& refusal) {
    Refuse(layer.Place(), ": ", refusal.message);
  }
}

Values Invoke(Context& context, const Layer& layer, Values inputs) {
  return Invoke(context, layer, std::vector<Argument>{{.tensors = std::move(inputs)}});
}

bool TakesMasksOff(const Layer& layer, const File& file) {
  return layer.class_name == "MultiHeadAttention" && file.version >= std::pair(3, 8);
}

const Kind* FindKind(absl::string_view name, bool is_operation) {
  static const auto& layers =
      *new KindsByName(ByName({ModelKinds(), CoreKinds(), ShapeKinds(), MergingKinds(),
                               AttentionKinds(), RecurrentKinds(), PreprocessingKinds()}));
  static const auto& operations = *new KindsByName(ByName({OperationKinds()}));
  const KindsByName& kinds = is_operation ? operations : layers;
  const auto found = kinds.find(name);
  return found == kinds.end() ? nullptr : found->second;
}

std::vector<Array> Promoted(std::vector<Array> arrays) {
  const auto width = [](DataType type) {
    return std::pair(IsFloating(type) ? 2 : type == DataType::kBool ? 0 : 1, Info(type).size);
  };
  DataType widest = DataType::kBool;
  for (const Array& x : arrays) {
    if (width(x.type) > width(widest)) widest = x.type;
  }
  for (Array& x : arrays) x = Cast(x, widest);
  return arrays;
}

DataType ToDataType(absl::string_view name) {
  if (name == "string") return DataType::kString;
  const absl::Span<const DataTypeInfo> types = DataTypes();
  const auto* info = std::ranges::find(types, name, &DataTypeInfo::name);
  if (info == types.end()) Refuse("the dtype ", Quote(name), " is not supported");
  return info->type;
}

Array ToConstant(Builder& builder, JsonValue json, DataType type) {
  json = Unwrapped(json);
  if (!json.is_array())
    return builder.Scalar(NdArray::Of(type, {}, {ToNumber(json, "a constant")}).number(0), type);
  Shape shape;
  for (std::optional<JsonValue> first = json; first && first->is_array(); first = first->Element(0))
    shape.push_back(static_cast<int64_t>(first->size()));
  std::vector<double> numbers;
  if (!json.AppendNumbers(numbers).ok() || CountElements(shape) != std::ssize(numbers))
    Refuse(json.Excerpt(), " is no array of numbers");
  return builder.Constant(NdArray::Of(type, shape, numbers));
}

int64_t Size(int64_t size, absl::string_view what, int64_t least) {
  if (size < least || size > INT32_MAX) Refuse("its ", what, " is ", size);
  return size;
}

}  // namespace rankex::keras
