#include "importer/onnx/translator.h"

#include "absl/cleanup/cleanup.h"
#include "base/scalars.h"
#include "importer/onnx/quantized.h"
#include "importer/unread_attributes.h"

namespace rankex::onnx {
namespace {

using array::Refuse;

// Subgraphs and functions are translated by recursion, and a function may call itself.
constexpr int kMaxNesting = 48;

constexpr HarmlessAttributes kHarmless[] = {
    // Hints about memory, and permission to do what later opsets always do.
    {"consumed_inputs broadcast"},
    // The precision of steps in between, and what concerns only floats of 8 bits.
    {"stash_type softmax_precision saturate round_mode precision=0 precision=1"},
    // They serve training.
    {"momentum is_test spatial=1", "BatchNormalization"},
    {"ratio seed is_test", "Dropout"},
    {"nodes_hitrates nodes_hitrates_as_tensor multi_class"},
    // They repeat what the shapes say.
    {"hidden_size output_sequence", "GRU LSTM RNN"},
    {"num_outputs", "Split"},
    {"kernel_shape", "Conv ConvInteger ConvTranspose QLinearConv"},
    {"q_num_heads kv_num_heads", "Attention"},
    {"num_heads", "RotaryEmbedding"},
    // The result is always sorted, and the output with the places of maxima is not supported.
    {"sorted", "TopK"},
    {"storage_order", "MaxPool"},
    // Its result is the matrix of scores, without their labels.
    {"classlabels_int64s classlabels_strings", "ai.onnx.ml.ZipMap"},
    // They are for an output or a form that is refused.
    {"mask_index_type", "com.microsoft.EmbedLayerNormalization"},
    {"past_present_share_buffer rotary_embedding_dim", "com.microsoft.Attention"},
    {"past_present_share_buffer", "com.microsoft.QAttention"},
    {"channels_last=0 weight_prepacked=0"},
    // It allows a coarser computation than the one that is done.
    {"accuracy_level", "com.microsoft.MatMulNBits"},
    // Each is read wherever it has a say: for an empty list, a size of 0, a vector of scales, an
    // activation, a kernel, a step, or the type of the values.
    {"noop_with_empty_axes allowzero"},
    {"axis block_size output_dtype", "DequantizeLinear QuantizeLinear"},
    {"axis", "com.microsoft.DequantizeLinear com.microsoft.QuantizeLinear"},
    {"keepdims", "SplitToSequence"},
    {"activation_alpha activation_beta activation_gamma", "com.microsoft.FusedGemm"},
    {"kernel_params kernel_type support_vectors", "ai.onnx.ml.SVMRegressor"},
    {"clip input_forget linear_before_reset", "GRU LSTM RNN"},
    {"default_float default_int64 default_string replaced_value_float replaced_value_int64"},
};

// The values of one run of a graph.
struct Scope {
  const Graph& graph;
  Scope* outer = nullptr;
  absl::flat_hash_map<std::string, Value> values;
  absl::flat_hash_map<std::string, const Node*> lacking;
  // Inside a function: the attributes that it was called with.
  std::function<const Attribute*(absl::string_view)> caller;
};

const Attribute* FindAttribute(const std::vector<Attribute>& attributes, absl::string_view name) {
  for (const Attribute& attribute : attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

Values ToValues(const Array& array) { return {{array}}; }
Values ToValues(Values values) { return values; }
Values ToValues(const Arrays& arrays) {
  Values values;
  for (const Array& array : arrays) values.push_back({array});
  return values;
}

class Translator {
 public:
  Translator(const File& file, const ImportOptions& options, array::Builder& builder)
      : file_(file), options_(options), builder_(builder) {}

  Values Run(Scope& scope, const Names& wanted) {
    if (++nesting_ > kMaxNesting) Refuse("graphs and functions nest over ", kMaxNesting, " deep");
    const absl::Cleanup leave = [this] { --nesting_; };
    absl::flat_hash_set<std::string> given;
    for (const auto& [name, value] : scope.values) given.insert(name);
    for (const Node* node : MakeSchedule(scope.graph, wanted, given).nodes) {
      const absl::StatusOr<bool> done = array::Attempt([&] { return Step(*node, scope), true; });
      if (!done.ok()) {
        Refuse("node ", Quote(node->name), " (", Quote(node->op), "): ", done.status().message());
      }
    }
    Values values;
    for (const std::string& name : wanted) values.push_back(Find(name, scope));
    return values;
  }

 private:
  Value Find(const std::string& name, Scope& innermost) {
    if (name.empty()) return {};
    for (Scope* scope = &innermost; scope; scope = scope->outer) {
      if (const auto known = scope->values.find(name); known != scope->values.end()) {
        return known->second;
      }
      if (const auto node = scope->lacking.find(name); node != scope->lacking.end()) {
        Refuse("the output ", Quote(name), " of ", Quote(node->second->op), " is not supported");
      }
      const auto stored = scope->graph.initializers.find(name);
      if (stored == scope->graph.initializers.end()) continue;
      const StoredTensor& tensor = stored->second;
      if (!tensor.ok()) Refuse("initializer ", Quote(name), ": ", tensor.status().message());
      // A loop's body finds the same weights at every step.
      Value& constant = constants_[&tensor];
      if (!constant.array) {
        builder_.set_name(name);
        builder_.AddStrings(tensor->strings);
        constant = StoredValue(builder_, *tensor, scope->graph.nibbles.contains(name) ? 4 : 8);
      }
      return constant;
    }
    Refuse("nothing gives the value ", Quote(name));
  }

  void Step(const Node& node, Scope& scope) {
    if (++steps_ > options_.limits.nodes / 8) {
      Refuse("the model has over ", steps_ - 1, " nodes once its loops and functions are expanded");
    }
    Call call{.builder = builder_, .options = options_, .opset = file_.opset, .node = node};
    for (const std::string& name : node.inputs) call.inputs.push_back(Find(name, scope));
    call.find = [&](absl::string_view name) {
      const Attribute* attribute = FindAttribute(node.attributes, name);
      if (attribute) attribute->was_read = true;
      if (!attribute || attribute->reference.empty()) return attribute;
      return scope.caller ? scope.caller(attribute->reference) : nullptr;
    };
    call.run = [&](const Graph& graph, const Values& inputs) {
      if (inputs.size() != graph.inputs.size()) {
        Refuse("its subgraph takes ", graph.inputs.size(), " inputs, not ", inputs.size());
      }
      Scope inner{.graph = graph, .outer = &scope, .caller = scope.caller};
      Values results = RunWhole(inner, inputs);
      builder_.set_name(node.name);
      return results;
    };
    builder_.set_name(node.name);
    const Values results = Dispatch(call);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      // An optional output that we lack stops only a model that reads it.
      if (i < results.size()) {
        scope.values.try_emplace(node.outputs[i], results[i]);
      } else {
        scope.lacking[node.outputs[i]] = &node;
      }
    }
  }

  Values Dispatch(const Call& call) {
    if (const auto found = file_.functions.find(call.node.op); found != file_.functions.end()) {
      const Function& function = found->second;
      Scope scope{.graph = function.body, .caller = [&](absl::string_view name) {
                    const Attribute* given = call.find(name);
                    return given ? given : FindAttribute(function.defaults, name);
                  }};
      return RunWhole(scope, call.inputs);
    }
    const Operation* operation = FindOperation(call.node.op);
    if (!operation) Refuse("this operation is not supported");
    Values results =
        std::visit([&](auto translate) { return ToValues(translate(call)); }, operation->translate);
    for (const Attribute& attribute : call.node.attributes) {
      if (!attribute.was_read)
        RequireHarmless(call.node.op, attribute.name, attribute.integers, kHarmless);
    }
    return results;
  }

  Values RunWhole(Scope& scope, Values inputs) {
    const Graph& graph = scope.graph;
    inputs.resize(graph.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) scope.values[graph.inputs[i].name] = inputs[i];
    Names wanted;
    for (const ValueInfo& output : graph.outputs) wanted.push_back(output.name);
    return Run(scope, wanted);
  }

  const File& file_;
  const ImportOptions& options_;
  array::Builder& builder_;
  absl::flat_hash_map<const StoredTensor*, Value> constants_;
  int nesting_ = 0;
  size_t steps_ = 0;
};

}  // namespace

Schedule MakeSchedule(const Graph& graph, const Names& wanted,
                      const absl::flat_hash_set<std::string>& given) {
  absl::flat_hash_map<absl::string_view, size_t> producers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      if (!name.empty() && !producers.emplace(name, i).second) {
        Refuse("two nodes give the value ", Quote(name));
      }
    }
  }
  enum class State : uint8_t { kNew, kOpen, kDone };
  struct Visit {
    size_t node;
    Names unread;
  };
  constexpr size_t kRoot = SIZE_MAX;
  Schedule schedule;
  std::vector<State> states(graph.nodes.size(), State::kNew);
  std::vector<Visit> path = {{kRoot, {wanted.rbegin(), wanted.rend()}}};
  while (path.back().node != kRoot || !path.back().unread.empty()) {
    Visit& visit = path.back();
    if (visit.unread.empty()) {
      states[visit.node] = State::kDone;
      schedule.nodes.push_back(&graph.nodes[visit.node]);
      path.pop_back();
      continue;
    }
    const std::string name = std::move(visit.unread.back());
    visit.unread.pop_back();
    const auto producer = producers.find(name);
    if (producer == producers.end() || given.contains(name)) {
      schedule.sources.insert(name);
    } else if (states[producer->second] == State::kOpen) {
      Refuse("the graph has a cycle through ", Quote(name));
    } else if (states[producer->second] == State::kNew) {
      states[producer->second] = State::kOpen;
      const Names names = NamesRead(graph.nodes[producer->second]);
      path.push_back({producer->second, {names.rbegin(), names.rend()}});
    }
  }
  return schedule;
}

Values Translate(const File& file, const ImportOptions& options, array::Builder& builder,
                 absl::flat_hash_map<std::string, Value> given, const Names& wanted) {
  Scope scope{.graph = file.graph, .values = std::move(given)};
  return Translator(file, options, builder).Run(scope, wanted);
}

}  // namespace rankex::onnx
