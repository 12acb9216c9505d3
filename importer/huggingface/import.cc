#include "importer/huggingface/import.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "importer/huggingface/encoder.h"

namespace rankex::huggingface {
namespace {

std::vector<Array> MakeInputs(const std::vector<std::string>& names, const ImportOptions& options,
                              array::Builder& builder) {
  const auto require = [&](const std::string& name) {
    if (std::ranges::count(names, name) > 0) return;
    Refuse("there is no input ", Quote(name), "; the model has ", absl::StrJoin(names, ", "));
  };
  for (const auto& [name, shape] : options.shapes) require(name);
  for (const auto& [name, values] : options.values) require(name);
  const InputShape ids = OrRefuse(ChooseInputShape(names[0], Shape{kOpen, kOpen}, options));
  std::vector<Array> inputs;
  for (const std::string& name : names) {
    OrRefuse(ChooseInputShape(name, ids.shape, options));
    if (const auto fixed = options.values.find(name); fixed != options.values.end()) {
      inputs.push_back(builder.FixedInput(name, DataType::kInt64, ids.shape, fixed->second));
      continue;
    }
    inputs.push_back(builder.Input(name, DataType::kInt64, ids.shape, ids.open_batch));
    if (name != names[0]) builder.SetDefault({name == "attention_mask" ? "1" : "0"});
  }
  return inputs;
}

Model Build(Encoder encoder, const ImportOptions& options) {
  array::Builder builder(options.limits);
  const auto outputs = encoder.Build(MakeInputs(encoder.InputNames(), options, builder));
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const auto& [name, array] : outputs) names.push_back(name);
  for (const std::string& name : options.outputs.empty() ? names : options.outputs) {
    const size_t place = std::ranges::find(names, name) - names.begin();
    if (place == names.size())
      Refuse("there is no output ", Quote(name), "; the model has ", absl::StrJoin(names, ", "));
    builder.Output(name, outputs[place].second);
  }
  return builder.Finish();
}

ModelSummary Describe(const Settings& config, const Encoder& encoder, ImportOptions options) {
  ModelSummary summary{.facts = {{"architecture", config.Text("model_type")},
                                 {"layers", absl::StrCat(encoder.layers())},
                                 {"most tokens", absl::StrCat(encoder.most_tokens())}}};
  options.choose_shape = [](const std::string&, const std::optional<Shape>&) {
    return Shape{1, 1};
  };
  ModelSummary::Signature& signature = summary.signatures.emplace_back();
  for (const std::string& name : encoder.InputNames()) {
    signature.inputs.push_back({name, "int64", Shape{kOpen, kOpen}});
  }
  const absl::StatusOr<Model> model = array::Attempt([&] { return Build(encoder, options); });
  if (!model.ok()) signature.problems.emplace_back(model.status().message());
  for (const Port& port : model.ok() ? model->outputs : std::vector<Port>()) {
    Shape shape(port.shape.size(), kOpen);
    shape.back() = port.shape.back();
    signature.outputs.push_back({port.name, "float32", shape});
  }
  return summary;
}

}  // namespace

bool Matches(absl::string_view bytes) {
  const std::string start = StartAsText(bytes);
  JsonParser parser;
  const std::optional<JsonValue> config = parser.TryParse(start);
  return config && config->Find("model_type");
}

absl::StatusOr<Model> Import(const ModelFile& file, const ImportOptions& options) {
  JsonParser parser;
  return array::Attempt([&] {
    return Build(Encoder(Settings::Parse(file.contents.bytes, parser), file.path), options);
  });
}

absl::StatusOr<ModelSummary> Inspect(const ModelFile& file, const ImportOptions& options) {
  JsonParser parser;
  return array::Attempt([&] {
    const Settings config = Settings::Parse(file.contents.bytes, parser);
    return Describe(config, Encoder(config, file.path), options);
  });
}

}  // namespace rankex::huggingface
