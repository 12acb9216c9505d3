#include "importer/keras/import.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/keras/graph.h"
#include "importer/keras/weights.h"

namespace rankex::keras {
namespace {

template <typename Ports>
std::string ListNames(const Ports& ports) {
  return absl::StrJoin(ports, ", ",
                       [](std::string* out, const auto& port) { *out += Quote(port.name); });
}

Value AddInput(const Graph::Input& input, Context& context) {
  const ImportOptions& options = context.options;
  Builder& builder = context.builder;
  const DataType type = ToDataType(input.data_type);
  std::optional<Shape> declared = input.shape;
  if (declared && std::ranges::any_of(*declared, [](int64_t size) { return size < kOpen; }))
    Refuse("the input ", Quote(input.name), " has a negative size");
  // As in Keras, a last axis of size 1 may be left out.
  const auto given = options.shapes.find(input.name);
  const bool lacks_axis = given != options.shapes.end() && declared &&
                          declared->size() == given->second.size() + 1 && declared->back() == 1;
  if (lacks_axis) declared->pop_back();
  const InputShape chosen = OrRefuse(ChooseInputShape(input.name, declared, options));
  Value value;
  if (const auto fixed = options.values.find(input.name); fixed != options.values.end()) {
    value = builder.FixedInput(input.name, type, chosen.shape, fixed->second);
  } else {
    value = builder.Input(input.name, type, chosen.shape, chosen.open_batch);
    value.transform = [&builder, name = input.name](Transform transform) {
      transform.input = name;
      return builder.TransformedInput(transform, DataType::kInt64);
    };
  }
  return lacks_axis ? Rearranged(value, [](const Array& x) { return ExpandDims(x, -1); }) : value;
}

Model Build(const File& file, const Layer& model, const ImportOptions& options) {
  Builder builder(options.limits, options.is_wide);
  Context context{builder, file, options};
  Graph graph(context, model);
  const auto require_input = [&](const std::string& name) {
    if (std::ranges::count(graph.inputs(), name, &Graph::Input::name) > 0) return;
    Refuse("there is no input ", Quote(name), "; the inputs are ", ListNames(graph.inputs()));
  };
  for (const auto& [name, shape] : options.shapes) require_input(name);
  for (const auto& [name, values] : options.values) require_input(name);
  std::vector<std::string> names;
  std::vector<Graph::Edge> edges;
  for (const std::string& name : options.outputs) {
    const std::optional<Graph::Edge> edge = graph.FindOutput(name);
    if (!edge)
      Refuse("there is no output or layer ", Quote(name), "; the outputs are ",
             ListNames(graph.outputs()));
    if (std::ranges::count(names, name) > 0) continue;
    names.push_back(name);
    edges.push_back(*edge);
  }
  for (size_t i = 0; options.outputs.empty() && i < graph.outputs().size(); ++i) {
    names.push_back(graph.outputs()[i].name);
    edges.push_back(graph.outputs()[i].edge);
  }
  const Values values =
      graph.Evaluate(edges, [&](const Graph::Input& input) { return AddInput(input, context); });
  for (size_t i = 0; i < names.size(); ++i) builder.Output(names[i], values[i].array);
  for (const Graph::Input& input : graph.inputs()) {
    if (!graph.WasRead(input)) builder.UnusedInput(input.name);
  }
  return builder.Finish();
}

// Calls `use` with the file and its model.
template <typename Use>
auto WithModel(const ModelFile& given, const ImportOptions& options, Use use)
    -> absl::StatusOr<std::invoke_result_t<Use, File, Layer>> {
  if (!options.signature.empty() || !options.tags.empty() || !options.checkpoint.empty()) {
    return Invalid("a Keras file has no signatures, tags or checkpoints");
  }
  RANKEX_ASSIGN_OR_RETURN(const File file, ReadFile(given, options.max_bytes));
  JsonParser parser;
  const absl::StatusOr<JsonValue> json = parser.Parse(file.config);
  RANKEX_RETURN_IF_ERROR(At("the model's configuration", json.status()));
  return Attempt([&] {
    Layer model = ReadLayers(*json);
    if (!model.problem.empty()) Refuse(model.Place(), ": ", model.problem);
    if (model.kind != ModelKinds().data())
      Refuse("the file holds the ", model.Place(), ", and no model");
    AssignWeights(file, model);
    return use(file, model);
  });
}

void Survey(const Layer& owner, ModelSummary::Signature& signature) {
  for (const Layer& layer : owner.parts) {
    ++signature.operations[layer.class_name];
    if (!layer.problem.empty()) signature.problems.push_back(layer.Place() + ": " + layer.problem);
    if (layer.problem.empty()) Survey(layer, signature);
  }
}

ModelSummary Summarize(const File& file, const Layer& model, const ImportOptions& options) {
  Builder builder;
  Context context{builder, file, options};
  const Graph graph(context, model);
  ModelSummary::Signature signature;
  for (const Graph::Input& input : graph.inputs())
    signature.inputs.push_back({input.name, input.data_type, input.shape});
  Survey(model, signature);
  const absl::StatusOr<Model> imported = Attempt([&] { return Build(file, model, options); });
  if (imported.ok()) {
    signature.problems.clear();
    signature.warnings = imported->warnings;
    const bool has_batch = std::ranges::any_of(imported->inputs, &Port::open_batch);
    for (const Port& port : imported->outputs) {
      Shape shape = port.shape;
      if (has_batch && port.has_rows()) shape[0] = kOpen;
      signature.outputs.push_back({port.name, std::string(Info(port.data_type).name), shape});
    }
  } else {
    const auto is_it = [&](const std::string& problem) {
      return absl::EndsWith(imported.status().message(), problem);
    };
    if (std::ranges::none_of(signature.problems, is_it))
      signature.problems.emplace_back(imported.status().message());
    for (const Graph::Output& output : graph.outputs()) signature.outputs.push_back({output.name});
  }
  return {file.is_h5 ? "Keras model (HDF5)" : "Keras model",
          {{"written by", "Keras " + file.version_text}},
          {signature}};
}

}  // namespace

bool Matches(absl::string_view bytes) {
  if (IsZip(bytes) || absl::StartsWith(bytes, kHdf5Mark)) return true;
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(bytes.substr(0, 200));
  return absl::StartsWith(start, "{") && absl::StrContains(start, "\"class_name\"");
}

absl::StatusOr<Model> Import(const ModelFile& file, const ImportOptions& options) {
  return WithModel(file, options, [&](const File& read, const Layer& model) {
    return Build(read, model, options);
  });
}

absl::StatusOr<ModelSummary> Inspect(const ModelFile& file, const ImportOptions& options) {
  return WithModel(file, options, [&](const File& read, const Layer& model) {
    return Summarize(read, model, options);
  });
}

}  // namespace rankex::keras
