#include "importer/onnx/import.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/onnx/translator.h"

namespace rankex::onnx {
namespace {

using array::OrRefuse;
using array::Refuse;

// The last opset whose changes the translations know.
constexpr int64_t kNewestOpset = 28;

// The part of the main graph that the options ask for.
struct Cut {
  std::vector<ValueInfo> inputs;
  Names outputs;
  Schedule schedule;
};

const ValueInfo* FindInfo(const Graph& graph, const std::string& name) {
  for (const auto* infos : {&graph.inputs, &graph.outputs, &graph.inner_values}) {
    const auto found = std::ranges::find(*infos, name, &ValueInfo::name);
    if (found != infos->end()) return &*found;
  }
  return nullptr;
}

void RequireValue(const Graph& graph, const std::string& name, absl::string_view role,
                  const std::vector<ValueInfo>& usual) {
  const auto gives = [&](const Node& node) { return std::ranges::count(node.outputs, name) > 0; };
  if (FindInfo(graph, name) || graph.initializers.contains(name) ||
      std::ranges::any_of(graph.nodes, gives)) {
    return;
  }
  Names names;
  for (const ValueInfo& info : usual) {
    if (!graph.initializers.contains(info.name)) names.push_back(Quote(info.name));
  }
  Refuse("there is no ", role, " ", Quote(name), "; the model has ", absl::StrJoin(names, ", "));
}

Cut MakeCut(const Graph& graph, const ImportOptions& options) {
  Cut cut{.outputs = options.outputs};
  absl::flat_hash_set<std::string> given;
  // An input that has an initializer is a weight, unless the user asks to give it.
  for (const ValueInfo& input : graph.inputs) {
    if (graph.initializers.contains(input.name) || !given.insert(input.name).second) continue;
    cut.inputs.push_back(input);
  }
  const auto add = [&](const std::string& name) {
    if (!given.insert(name).second) return;
    RequireValue(graph, name, "input", graph.inputs);
    const ValueInfo* info = FindInfo(graph, name);
    cut.inputs.push_back(info ? *info : ValueInfo{name});
  };
  for (const auto& [name, shape] : options.shapes) add(name);
  for (const auto& [name, values] : options.values) add(name);
  for (const std::string& name : cut.outputs) RequireValue(graph, name, "output", graph.outputs);
  if (cut.outputs.empty()) {
    for (const ValueInfo& output : graph.outputs) cut.outputs.push_back(output.name);
  }
  if (cut.outputs.empty()) Refuse("the graph has no outputs");
  cut.schedule = MakeSchedule(graph, cut.outputs, given);
  return cut;
}

// The nodes that the cut needs, with those of their subgraphs and functions, by operation.
std::map<std::string, std::vector<const Node*>> NodesByOperation(const File& file, const Cut& cut) {
  std::map<std::string, std::vector<const Node*>> found;
  std::set<const Graph*> seen;
  std::vector<const Node*> nodes = cut.schedule.nodes;
  const auto enter = [&](const Graph* graph) {
    if (!graph || !seen.insert(graph).second) return;
    for (const Node& node : graph->nodes) nodes.push_back(&node);
  };
  for (size_t next = 0; next < nodes.size(); ++next) {
    const Node& node = *nodes[next];
    for (const Attribute& attribute : node.attributes) enter(attribute.graph.get());
    if (const auto function = file.functions.find(node.op); function != file.functions.end()) {
      enter(&function->second.body);
    } else {
      found[node.op].push_back(&node);
    }
  }
  return found;
}

std::string Unsupported(const std::string& op, const std::vector<const Node*>& nodes) {
  return absl::StrCat(
      "the operation ", Quote(op), " is not supported (node ", Quote(nodes[0]->name),
      nodes.size() > 1 ? absl::StrCat(" and ", nodes.size() - 1, " more") : "", ")");
}

Array MakeInput(const ValueInfo& input, const ImportOptions& options, array::Builder& builder) {
  if (!input.type.ok()) Refuse("input ", Quote(input.name), ": ", input.type.status().message());
  const InputShape chosen = OrRefuse(ChooseInputShape(input.name, input.shape, options));
  builder.set_name(input.name);
  if (const auto fixed = options.values.find(input.name); fixed != options.values.end()) {
    return builder.FixedInput(input.name, *input.type, chosen.shape, fixed->second);
  }
  return builder.Input(input.name, *input.type, chosen.shape, chosen.open_batch);
}

Model Build(const File& file, const Cut& cut, const ImportOptions& options) {
  array::Builder builder(options.limits, options.is_wide);
  if (file.opset > kNewestOpset) {
    builder.Warn(absl::StrCat("the model has opset ", file.opset,
                              "; its operations are read as those of opset ", kNewestOpset));
  }
  absl::flat_hash_map<std::string, Value> given;
  for (const ValueInfo& input : cut.inputs) {
    if (cut.schedule.sources.contains(input.name)) {
      given[input.name] = {MakeInput(input, options, builder)};
    } else {
      builder.UnusedInput(input.name);
    }
  }
  const Values results = Translate(file, options, builder, std::move(given), cut.outputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].array) Refuse("the output ", Quote(cut.outputs[i]), " is not a tensor");
    builder.Output(cut.outputs[i], results[i].array);
  }
  return builder.Finish();
}

ModelSummary::Port Describe(const ValueInfo& info) {
  return {info.name, std::string(info.type.ok() ? Info(*info.type).name : ""), info.shape};
}

ModelSummary::Signature Describe(const File& file, const ImportOptions& options) {
  const Cut cut = MakeCut(file.graph, options);
  ModelSummary::Signature signature;
  for (const ValueInfo& input : cut.inputs) signature.inputs.push_back(Describe(input));
  for (const std::string& name : cut.outputs) {
    const ValueInfo* info = FindInfo(file.graph, name);
    signature.outputs.push_back(info ? Describe(*info) : ModelSummary::Port{name});
  }
  for (const auto& [op, nodes] : NodesByOperation(file, cut)) {
    signature.operations[op] = std::ssize(nodes);
    if (!FindOperation(op)) signature.problems.push_back(Unsupported(op, nodes));
  }
  for (const ValueInfo& input : cut.inputs) {
    if (!cut.schedule.sources.contains(input.name)) continue;
    const absl::Status shape = ChooseInputShape(input.name, input.shape, options).status();
    if (!shape.ok()) signature.problems.emplace_back(shape.message());
  }
  if (!signature.problems.empty()) return signature;
  const absl::StatusOr<Model> model = array::Attempt([&] { return Build(file, cut, options); });
  if (model.ok()) {
    signature.warnings = model->warnings;
  } else {
    signature.problems.emplace_back(model.status().message());
  }
  return signature;
}

}  // namespace

// The first field is ir_version. A SavedModel starts alike, with its own version 1 and then a
// field 2 that is no producer's name.
bool Matches(absl::string_view bytes) {
  if (bytes.size() < 4 || bytes[0] != '\x08' || bytes[1] < 1 || bytes[1] > 0x40) return false;
  return bytes[1] != 1 || bytes[2] != '\x12';
}

absl::StatusOr<Model> Import(const ModelFile& model_file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const File file, ParseFile(model_file.contents.bytes, model_file.path));
  absl::StatusOr<Cut> cut = array::Attempt([&] { return MakeCut(file.graph, options); });
  RANKEX_RETURN_IF_ERROR(cut.status());
  absl::StatusOr<Model> model = array::Attempt([&] { return Build(file, *cut, options); });
  if (model.ok() || !absl::EndsWith(model.status().message(), "operation is not supported")) {
    return model;
  }
  // Only now is it certain that they matter: a branch that is never taken may hold anything.
  Names problems;
  for (const auto& [op, nodes] : NodesByOperation(file, *cut)) {
    if (!FindOperation(op)) problems.push_back(Unsupported(op, nodes));
  }
  return Invalid(absl::StrJoin(problems, "; "));
}

absl::StatusOr<ModelSummary> Inspect(const ModelFile& model_file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const File file, ParseFile(model_file.contents.bytes, model_file.path));
  ModelSummary summary{.facts = {{"opset", absl::StrCat(file.opset)}}};
  if (const auto producer = absl::StripAsciiWhitespace(file.producer); !producer.empty()) {
    summary.facts.emplace_back("producer", Quote(producer));
  }
  RANKEX_ASSIGN_OR_RETURN(summary.signatures.emplace_back(),
                          array::Attempt([&] { return Describe(file, options); }));
  return summary;
}

}  // namespace rankex::onnx
