// Settles what the inputs and outputs are, and has the evaluator import them.

#include "importer/tensorflow/tensorflow.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {
namespace {

constexpr size_t kProblemsShown = 20;
constexpr size_t kMostLikelyOutputs = 20;
constexpr int64_t kBoolType = 10;

std::string ListNames(const std::vector<std::string>& names) {
  const auto quote = [](std::string* out, const std::string& name) { *out += Quote(name); };
  return names.empty() ? "none" : absl::StrJoin(names, ", ", quote);
}

template <typename Map>
std::vector<std::string> Keys(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) keys.push_back(key);
  return keys;
}

bool IsPlaceholder(const Node& node) { return absl::StartsWith(node.op, "Placeholder"); }

// TensorFlow's number for the type of a node's output, as far as its attributes tell.
int64_t OutputType(const Node& node) {
  for (const absl::string_view test : {"Equal", "Less", "Greater", "Logical", "IsNan", "IsInf",
                                       "IsFinite", "NotEqual", "All", "Any"}) {
    if (absl::StartsWith(node.op, test)) return kBoolType;
  }
  for (const absl::string_view attribute :
       {"dtype", "DstT", "out_type", "output_type", "Tout", "Tparams", "T"}) {
    if (node.Find(attribute) != nullptr) return node.Integer(attribute);
  }
  return 0;
}

std::optional<Shape> DeclaredShape(const Graph& graph, const Node& node) {
  const std::vector<std::optional<Shape>>& shapes = node.List("shape").shapes;
  // Early graphs could not tell a scalar from an open shape.
  if (shapes.empty() || !IsPlaceholder(node) || (graph.producer <= 21 && shapes[0] == Shape{})) {
    return std::nullopt;
  }
  return shapes[0];
}

// The ends of a graph that has no signature, leaving out what serves training and saving.
std::vector<std::string> LikelyOutputs(const Body& body) {
  const size_t count = body.nodes.size();
  std::vector<std::vector<int>> users(count);
  for (size_t node = 0; node < count; ++node) {
    for (const Edge& edge : body.nodes[node].inputs) {
      if (edge.node != Edge::kMissing) users[edge.node].push_back(node);
    }
  }
  const auto spread = [&](auto starts) {
    std::vector<bool> reached(count);
    std::vector<int> stack;
    for (size_t node = 0; node < count; ++node) {
      if (starts(body.nodes[node])) stack.push_back(node);
    }
    while (!stack.empty()) {
      const int node = stack.back();
      stack.pop_back();
      if (reached[node]) continue;
      reached[node] = true;
      stack.insert(stack.end(), users[node].begin(), users[node].end());
    }
    return reached;
  };
  const std::vector<bool> fed = spread([](const Node& node) { return node.op == "Placeholder"; });
  const std::vector<bool> trains = spread([](const Node& node) {
    return HasSideEffect(node.op) || absl::StartsWith(node.name, "gradients") ||
           absl::StrContains(node.name, "/gradients") || absl::StrContains(node.op, "Summary") ||
           absl::StrContains(node.op, "CrossEntropy") || absl::StrContains(node.op, "PyFunc") ||
           absl::StartsWith(node.op, "Restore") || node.op == "Assert" || node.op == "NoOp";
  });
  // Plumbing that nothing reads is left over from building the graph.
  const auto is_result = [&](int node) {
    const std::string& op = body.nodes[node].op;
    return fed[node] && !trains[node] && !IsPlaceholder(body.nodes[node]) && op != "Exit" &&
           op != "Switch" && op != "NextIteration" && op != "Shape" && op != "Size" &&
           op != "Rank" && (!absl::StartsWith(op, "TensorArray") || op == "TensorArrayGatherV3");
  };
  // The later a node was made, the likelier it is what the model is for.
  std::vector<std::string> names;
  for (size_t node = count; node-- > 0 && names.size() < kMostLikelyOutputs;) {
    const bool is_end = std::ranges::all_of(users[node], [&](int user) { return trains[user]; });
    const bool only_checked =
        std::ranges::any_of(users[node], [&](int user) { return body.nodes[user].op == "Assert"; });
    if (is_result(node) && is_end && !only_checked &&
        !absl::StrContains(body.nodes[node].name, "/while/")) {
      names.push_back(body.nodes[node].name);
    }
  }
  return names;
}

// The import of one signature, or of a graph without any.
class SignatureImport {
 public:
  SignatureImport(const Graph& graph, const Signature& signature, const ImportOptions& options)
      : graph_(graph),
        signature_(signature),
        options_(options),
        builder_(options.limits, options.is_wide),
        evaluator_(graph, options_, builder_) {}

  // Refuses a name that the model does not have.
  void Run();

  const Problems& problems() const { return problems_; }
  const Evaluator& evaluator() const { return evaluator_; }
  const std::vector<ModelSummary::Port>& outputs() const { return outputs_; }
  Model Finish();

 private:
  using Tensor = std::pair<const Node*, int>;

  // The tensors of this name within functions.
  std::vector<Tensor> FindInner(const std::string& name) const;
  void AddFeeds();
  void AddOutput(const std::string& name, const Value& value);

  const Graph& graph_;
  const Signature& signature_;
  ImportOptions options_;
  Builder builder_;
  Evaluator evaluator_;
  std::set<std::string> accepted_;
  std::vector<ModelSummary::Port> outputs_;
  Problems problems_;
};

std::vector<SignatureImport::Tensor> SignatureImport::FindInner(const std::string& name) const {
  std::vector<Tensor> tensors;
  for (const auto& [function, body] : graph_.functions) {
    const Edge edge = body.Resolve(name);
    if (edge.node >= static_cast<int>(body.argument_count)) {
      tensors.emplace_back(&body.nodes[edge.node], edge.index);
    }
  }
  return tensors;
}

void SignatureImport::AddFeeds() {
  const Body& main = graph_.main;
  for (const Node& node : main.nodes) {
    if (node.op != "Placeholder") continue;
    evaluator_.AddFeed(node, 0, {node.name, OutputType(node), DeclaredShape(graph_, node)});
    if (signature_.inputs.empty()) accepted_.insert(node.name);
  }
  for (const auto& [name, port] : signature_.inputs) {
    accepted_.insert(name);
    const Edge edge = main.Resolve(port.tensor);
    if (edge.node == Edge::kMissing) continue;
    const Node& node = main.nodes[edge.node];
    evaluator_.AddFeed(node, edge.index,
                       {name, port.data_type != 0 ? port.data_type : OutputType(node),
                        IsPlaceholder(node) ? DeclaredShape(graph_, node) : port.shape});
  }
  std::vector<std::string> named = Keys(options_.shapes);
  for (const auto& [name, value] : options_.values) named.push_back(name);
  for (const std::string& name : named) {
    if (signature_.inputs.contains(name)) continue;
    const Edge edge = main.Resolve(name);
    for (const auto& [node, port] :
         edge.node == Edge::kMissing ? FindInner(name)
                                     : std::vector<Tensor>{{&main.nodes[edge.node], edge.index}}) {
      evaluator_.AddFeed(*node, port, {name, OutputType(*node), DeclaredShape(graph_, *node)});
      accepted_.insert(name);
    }
  }
}

void SignatureImport::AddOutput(const std::string& name, const Value& value) {
  ModelSummary::Port& port = outputs_.emplace_back(ModelSummary::Port{name});
  problems_ = Union(problems_, value.problems);
  if (value.problems) return;
  const absl::StatusOr<bool> added = Attempt([&] {
    if (value.dead || value.guard)
      Refuse(Quote(name), " lies in a branch that is not always taken");
    if (!value.array) Refuse(Quote(name), " is not a tensor that the language can hold");
    builder_.Output(name, value.array);
    port = {name, std::string(Info(value.array.type).name), value.array.shape};
    return true;
  });
  if (!added.ok()) problems_ = Union(problems_, MakeProblem(std::string(added.status().message())));
}

void SignatureImport::Run() {
  AddFeeds();
  std::vector<std::string> names;
  for (const std::string& name : options_.outputs) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  const std::vector<std::string> own =
      signature_.outputs.empty() ? LikelyOutputs(graph_.main) : Keys(signature_.outputs);
  if (names.empty()) names = own;

  const auto find = [&](const std::string& name) {
    const auto port = signature_.outputs.find(name);
    return graph_.main.Resolve(port == signature_.outputs.end() ? name : port->second.tensor);
  };
  bool looks_inside = false;
  for (const std::string& name : names) {
    if (find(name).node != Edge::kMissing) continue;
    const std::vector<Tensor> inner = FindInner(name);
    if (inner.empty()) {
      Refuse("there is no output or tensor ", Quote(name), "; ",
             signature_.outputs.empty() ? "likely outputs are " : "the outputs are ",
             ListNames(own));
    }
    for (const auto& [node, port] : inner) evaluator_.AddTap(*node, port);
    looks_inside = true;
  }
  // Tensors within functions are met on the way to the model's own outputs.
  for (const std::string& name : looks_inside ? own : std::vector<std::string>()) {
    evaluator_.Evaluate(find(name));
  }
  for (const std::string& name : names) {
    if (const Edge edge = find(name); edge.node != Edge::kMissing) {
      AddOutput(name, evaluator_.Evaluate(edge));
      continue;
    }
    Values values;
    for (const auto& [node, port] : FindInner(name)) {
      const Values& tapped = evaluator_.Tapped(*node, port);
      values.insert(values.end(), tapped.begin(), tapped.end());
    }
    if (values.size() != 1) {
      Refuse("the tensor ", Quote(name), " is computed ", values.size(), " times, and not once");
    }
    AddOutput(name, values[0]);
  }
}

Model SignatureImport::Finish() {
  std::set<std::string> unused = accepted_;
  if (evaluator_.example_lists().shape) accepted_.insert(evaluator_.list_shape_name());
  for (const Evaluator::Feed& feed : evaluator_.inputs()) {
    accepted_.insert(feed.name);
    unused.erase(feed.name);
  }
  for (const std::vector<std::string>& named : {Keys(options_.shapes), Keys(options_.values)}) {
    for (const std::string& name : named) {
      if (accepted_.contains(name)) continue;
      Refuse("there is no input or tensor ", Quote(name), "; the inputs are ",
             ListNames({accepted_.begin(), accepted_.end()}));
    }
  }
  for (const std::string& name : unused) builder_.UnusedInput(name);
  Model model = builder_.Finish();
  // To accept serialized examples and not read them would score the features' defaults.
  for (const Evaluator::Feed& feed : evaluator_.inputs()) {
    const auto reads_text = [&](const Port& port) {
      return port.transform && port.transform->input == feed.examples;
    };
    if (feed.examples.empty() || std::ranges::any_of(model.inputs, reads_text)) continue;
    std::erase_if(model.inputs, [&](const Port& port) {
      return port.name == feed.examples && port.identifier.empty();
    });
  }
  return model;
}

std::unique_ptr<SignatureImport> RunImport(const Graph& graph, const Signature& signature,
                                           const ImportOptions& options) {
  auto import = std::make_unique<SignatureImport>(graph, signature, options);
  import->Run();
  // Only the features tell how many examples there are, and the graph may have asked before.
  if (const auto& shapes = import->evaluator().example_shapes(); !shapes.empty()) {
    ImportOptions counted = options;
    counted.shapes.insert(shapes.begin(), shapes.end());
    import.reset();
    import = std::make_unique<SignatureImport>(graph, signature, counted);
    import->Run();
  }
  return import;
}

// The empty name if the graph has no signatures.
std::string ChooseSignature(const Graph& graph, const ImportOptions& options) {
  std::string name = !options.signature.empty() ? options.signature : "serving_default";
  if (graph.signatures.contains(name)) return name;
  if (!options.signature.empty()) {
    Refuse("there is no signature ", Quote(name), "; the model has ",
           ListNames(Keys(graph.signatures)));
  }
  if (graph.signatures.size() > 1) {
    Refuse("choose one of the signatures ", ListNames(Keys(graph.signatures)), " with --signature");
  }
  return graph.signatures.empty() ? "" : graph.signatures.begin()->first;
}

// The signatures that at most lack a shape or a file.
std::vector<std::string> UsableSignatures(const Graph& graph, const ImportOptions& options) {
  std::vector<std::string> names;
  for (const auto& [name, signature] : graph.signatures) {
    SignatureImport import(graph, signature, {.limits = options.limits});
    import.Run();
    if (!import.problems() || import.problems()->begin()->kind == Problem::Kind::kOther) {
      names.push_back(name);
    }
  }
  return names;
}

ModelSummary::Signature Summarize(const Graph& graph, const std::string& name,
                                  const Signature& signature, const ImportOptions& options) {
  const std::unique_ptr<SignatureImport> attempt = RunImport(graph, signature, options);
  SignatureImport& import = *attempt;
  ModelSummary::Signature summary{name, {}, import.outputs(), import.evaluator().CountOperations()};
  summary.guessed_outputs = signature.outputs.empty() && options.outputs.empty();
  for (const Evaluator::Feed& feed : import.evaluator().inputs()) {
    summary.inputs.push_back({feed.name, DataTypeName(feed.data_type), feed.declared});
  }
  for (const auto& [input, port] : signature.inputs) {
    if (std::ranges::count(summary.inputs, input, &ModelSummary::Port::name) > 0) continue;
    summary.inputs.push_back({input, DataTypeName(port.data_type), port.shape});
  }
  std::ranges::sort(summary.inputs, {}, &ModelSummary::Port::name);
  for (ModelSummary::Port& output : summary.outputs) {
    const auto declared = signature.outputs.find(output.name);
    if (declared == signature.outputs.end()) continue;
    output = {output.name, DataTypeName(declared->second.data_type), declared->second.shape};
  }
  if (!import.problems()) summary.warnings = import.Finish().warnings;
  for (const Problem& problem : import.problems() ? *import.problems() : std::set<Problem>()) {
    summary.problems.push_back(problem.message);
  }
  return summary;
}

}  // namespace

absl::StatusOr<Model> Import(const ModelFile& file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Graph graph, ReadGraph(file, options));
  return ImportGraph(graph, options);
}

absl::StatusOr<Model> ImportGraph(const Graph& graph, const ImportOptions& options) {
  return Attempt([&] {
    const std::string name = ChooseSignature(graph, options);
    const Signature signature = graph.signatures.empty() ? Signature() : graph.signatures.at(name);
    const std::unique_ptr<SignatureImport> attempt = RunImport(graph, signature, options);
    SignatureImport& import = *attempt;
    if (import.outputs().empty()) Refuse("the graph has no likely output; name one with --output");
    if (!import.problems()) return import.Finish();

    std::string message = absl::StrCat(
        "cannot import ", name.empty() ? "the graph" : "the signature " + Quote(name), ":");
    const Problems effects = SideEffects(import.problems());
    const std::set<Problem>& problems = *(effects ? effects : import.problems());
    size_t shown = 0;
    for (const Problem& problem : problems) {
      if (++shown <= kProblemsShown) absl::StrAppend(&message, "\n  ", problem.message);
    }
    if (shown > kProblemsShown) message += "\n  and more, which `rankex inspect` lists";
    if (problems.begin()->kind == Problem::Kind::kSideEffect && !name.empty()) {
      absl::StrAppend(&message,
                      "\nusable signatures: ", ListNames(UsableSignatures(graph, options)));
    }
    Refuse(message);
  });
}

absl::StatusOr<std::vector<Evaluator::Feed>> ListFeeds(const Graph& graph,
                                                       const ImportOptions& options) {
  return Attempt([&] {
    const Signature signature = graph.signatures.empty()
                                    ? Signature()
                                    : graph.signatures.at(ChooseSignature(graph, options));
    SignatureImport import(graph, signature, options);
    import.Run();
    return import.evaluator().inputs();
  });
}

absl::StatusOr<ModelSummary> Inspect(const ModelFile& file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Graph graph, ReadGraph(file, options));
  return Attempt([&] {
    ModelSummary summary{"TensorFlow " + graph.container};
    if (!graph.version.empty()) summary.facts.emplace_back("written by", graph.version);
    if (graph.container == "SavedModel") {
      summary.facts.emplace_back("tag sets", "{" + absl::StrJoin(graph.tag_sets, "}, {") + "}");
    }
    summary.facts.emplace_back("nodes", absl::StrCat(graph.main.nodes.size()));
    summary.facts.emplace_back("functions", absl::StrCat(graph.functions.size()));
    if (graph.signatures.empty()) summary.signatures.push_back(Summarize(graph, "", {}, options));
    for (const auto& [name, signature] : graph.signatures) {
      if (!options.signature.empty() && name != ChooseSignature(graph, options)) continue;
      summary.signatures.push_back(Summarize(graph, name, signature, options));
    }
    return summary;
  });
}

}  // namespace rankex::tensorflow
