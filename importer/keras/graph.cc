#include "importer/keras/graph.h"

#include <algorithm>
#include <set>

#include "base/scalars.h"

namespace rankex::keras {
namespace {

// Stands for the input of a sequential model that has no layer for it.
constexpr size_t kImplicitInput = SIZE_MAX;
// What Keras 2 has in place of a layer's name where an operation's first argument is no tensor.
constexpr absl::string_view kConstantMark = "_CONSTANT_VALUE";

bool IsFunctional(const Layer& layer) {
  return layer.class_name == "Functional" || layer.class_name == "Model";
}

// [layer, call, output], and in Keras 2 perhaps the keyword arguments.
bool IsReference(JsonValue json) {
  return json.is_array() && (json.size() == 3 || json.size() == 4) &&
         json.Element(0)->is_string() && json.Element(1)->ToInteger();
}

Graph::Input DescribeInput(const Layer& layer, size_t index) {
  if (layer.Flag("ragged")) Refuse(layer.Place(), ": a ragged input is not supported");
  const std::optional<JsonValue> type = layer.Find("dtype");
  Graph::Input input{layer.name, type && type->is_string() ? type->ToText() : "float32",
                     std::nullopt, index};
  for (const char* option : {"batch_shape", "batch_input_shape"}) {
    if (layer.Find(option)) input.shape = layer.Integers(option);
  }
  return input;
}

Values CallModel(Call& c) {
  Graph graph(c.context, c.layer);
  const Values& given = c.Inputs();
  const std::vector<std::string>& keys = c.arguments[0].keys;
  if (given.size() < graph.inputs().size())
    Refuse("it takes ", graph.inputs().size(), " inputs, not ", given.size());
  const auto feed = [&](const Graph::Input& input) {
    const size_t i = &input - graph.inputs().data();
    const size_t by_name = std::ranges::find(keys, input.name) - keys.begin();
    Value value = given[keys.size() == given.size() && by_name < keys.size() ? by_name : i];
    // Keras adds or drops a last axis of size 1, and converts, to suit the inner model's input.
    if (const Shape* shape = input.shape ? &*input.shape : nullptr;
        shape != nullptr && !shape->empty()) {
      const int excess = value.array.rank() - static_cast<int>(shape->size());
      const Array mask = value.mask;
      if (excess == 1 && value.array.dim(-1) == 1)
        value = Rearranged(value, [](const Array& x) { return Squeeze(x, {-1}); });
      if (excess == -1 && shape->back() == 1)
        value = Rearranged(value, [](const Array& x) { return ExpandDims(x, -1); });
      value.mask = mask;
    }
    if (input.layer != kImplicitInput && value.array.type != DataType::kString)
      value.array = Cast(value.array, ToDataType(input.data_type));
    return value;
  };
  std::vector<Graph::Edge> ends;
  for (const Graph::Output& output : graph.outputs()) ends.push_back(output.edge);
  return graph.Evaluate(ends, feed);
}

constexpr Kind kGraphKinds[] = {
    {"Sequential Functional Model", CallModel},
    {"InputLayer", [](Call&) -> Values { Refuse("it is not among the model's inputs"); }},
};

}  // namespace

Graph::Graph(Context& context, const Layer& model) : context_(context), model_(model) {
  if (model.parts.empty()) Refuse("the model has no layers");
  for (size_t i = 0; i < model.parts.size(); ++i) by_name_[model.parts[i].name] = i;
  IsFunctional(model) ? ReadFunctional() : ReadSequence();
  if (outputs_.empty()) Refuse("the model has no outputs");
  RefuseUnreadOptions(model);
}

void Graph::ReadSequence() {
  const Layer& first = model_.parts[0];
  const bool has_input = first.class_name == "InputLayer";
  Input& input = inputs_.emplace_back(DescribeInput(first, has_input ? 0 : kImplicitInput));
  if (!has_input) input.name += "_input";
  if (!input.shape && model_.Find("build_input_shape"))
    input.shape = model_.Integers("build_input_shape");
  Edge last{input.layer};
  for (size_t i = has_input ? 1 : 0; i < model_.parts.size(); ++i) {
    calls_[{i, 0}] = {Source{{.tensors = Values(1)}, {last}}};
    last = {i};
  }
  outputs_ = {{model_.parts.back().name, last}};
}

std::optional<Graph::Edge> Graph::ReadEdge(JsonValue json) const {
  if (const std::optional<JsonValue> config = json.Find("config"))
    json = Unwrapped(config->Find("keras_history").value_or(json));
  if (!IsReference(json) || json.Element(0)->string() == kConstantMark) return std::nullopt;
  const auto layer = by_name_.find(std::string(json.Element(0)->string()));
  if (layer == by_name_.end()) Refuse("the model has no layer ", Quote(json.Element(0)->string()));
  return Edge{layer->second, ToInteger(*json.Element(1), "a call's number"),
              ToInteger(*json.Element(2), "an output's number")};
}

void Graph::ReadEdges(JsonValue json, Source& source, std::vector<JsonValue>& others) const {
  json = Unwrapped(json);
  if (const std::optional<Edge> edge = ReadEdge(json)) {
    source.edges.push_back(edge);
  } else if (json.is_array() && !IsReference(json)) {
    for (const JsonValue& element : Elements(json)) ReadEdges(element, source, others);
  } else if (json.is_object() && !json.Find("class_name")) {
    for (const auto& [key, member] : Members(json)) {
      source.argument.keys.push_back(key);
      ReadEdges(member, source, others);
    }
  } else {
    source.edges.emplace_back();
    if (!json.is_null()) others.push_back(json);
  }
}

Graph::Source Graph::ReadSource(std::string name, JsonValue json) const {
  Source source{{.name = std::move(name)}};
  std::vector<JsonValue> others;
  ReadEdges(json, source, others);
  if (std::ranges::none_of(source.edges, &std::optional<Edge>::has_value)) {
    source.edges.clear();
    source.argument.json = IsReference(json) ? *json.Element(2) : Unwrapped(json);
  } else if (!others.empty()) {
    Refuse("an argument mixes tensors with the constant ", others[0].Excerpt());
  }
  source.argument.tensors.resize(source.edges.size());
  return source;
}

std::vector<Graph::Source> Graph::ReadCall(JsonValue json) const {
  std::vector<Source> sources;
  std::optional<JsonValue> keywords = json.Find("kwargs");
  if (const std::optional<JsonValue> positional = json.Find("args"); positional && keywords) {
    for (const JsonValue& argument : Elements(*positional))
      sources.push_back(ReadSource("", argument));
  } else {
    // Keras 2 gives the first argument, and the others with each of its tensors.
    sources.push_back(ReadSource("", json));
    std::optional<JsonValue> first = json;
    while (first && !IsReference(*first)) {
      const std::map<std::string, JsonValue> members = Members(*first);
      first = members.empty() ? first->Element(0) : members.begin()->second;
    }
    keywords = first ? first->Element(3) : std::nullopt;
  }
  if (!keywords) return sources;
  for (const auto& [name, argument] : Members(*keywords))
    sources.push_back(ReadSource(name, argument));
  return sources;
}

// Building an inner model may count as its first call: in Keras 2 wherever the model is referred
// to, and in Keras 3 where a functional one is an output.
void Graph::CountCallsFromZero() {
  const bool is_keras_2 = context_.file.version.first < 3;
  std::vector<Edge*> edges;
  edges.reserve(outputs_.size());
  for (Output& output : outputs_) edges.push_back(&output.edge);
  for (auto& [key, sources] : calls_) {
    for (Source& source : sources) {
      for (std::optional<Edge>& edge : source.edges) {
        if (edge && is_keras_2) edges.push_back(&*edge);
      }
    }
  }
  std::set<size_t> from_zero;
  for (const Edge* edge : edges) {
    if (edge->call == 0) from_zero.insert(edge->layer);
  }
  for (Edge* edge : edges) {
    const Layer& layer = model_.parts[edge->layer];
    const bool may_count = IsFunctional(layer) || (is_keras_2 && layer.class_name == "Sequential");
    if (may_count && !from_zero.contains(edge->layer)) --edge->call;
  }
}

void Graph::ReadFunctional() {
  for (size_t i = 0; i < model_.parts.size(); ++i) {
    const Layer& layer = model_.parts[i];
    if (!layer.calls) Refuse(layer.Place(), ": it has no inbound_nodes");
    int64_t number = 0;
    for (const JsonValue& call : Elements(*layer.calls)) {
      absl::StatusOr<std::vector<Source>> sources = Attempt([&] { return ReadCall(call); });
      if (!sources.ok()) Refuse(layer.Place(), ": ", sources.status().message());
      calls_[{i, number++}] = *std::move(sources);
    }
  }
  // A tensor goes by its key in a dict, and otherwise by its layer's name.
  const auto read = [&](const char* option) {
    const std::optional<JsonValue> json = model_.Find(option);
    if (!json) Refuse("the model has no ", option);
    const Source source = ReadSource("", *json);
    const std::vector<std::string>& keys = source.argument.keys;
    std::vector<Output> ends;
    std::map<std::string, int> counts;
    for (const std::optional<Edge>& edge : source.edges) {
      if (!edge) Refuse("one of the model's ", option, " is None");
      const std::string name =
          keys.size() == source.edges.size() ? keys[ends.size()] : model_.parts[edge->layer].name;
      const int count = counts[name]++;
      ends.push_back({count == 0 ? name : absl::StrCat(name, "_", count), *edge});
    }
    return ends;
  };
  for (const Output& end : read("input_layers")) {
    inputs_.push_back(DescribeInput(model_.parts[end.edge.layer], end.edge.layer));
    inputs_.back().name = end.name;
  }
  outputs_ = read("output_layers");
  CountCallsFromZero();
}

std::optional<Graph::Edge> Graph::FindOutput(const std::string& name) const {
  const auto output = std::ranges::find(outputs_, name, &Output::name);
  if (output != outputs_.end()) return output->edge;
  const auto layer = by_name_.find(name);
  if (layer == by_name_.end()) return std::nullopt;
  if (calls_.contains({layer->second, 1}))
    Refuse("the layer ", Quote(name), " is called several times, and not once");
  return Edge{layer->second};
}

std::vector<Graph::Key> Graph::Parents(const Key& key) const {
  std::vector<Key> parents;
  if (key.second == 0 && std::ranges::count(inputs_, key.first, &Input::layer) > 0) return parents;
  const auto call = calls_.find(key);
  if (call == calls_.end()) {
    Refuse(model_.parts[key.first].Place(), ": it has no call ", key.second,
           ", or is not among the model's inputs");
  }
  for (const Source& source : call->second) {
    for (const std::optional<Edge>& edge : source.edges) {
      if (edge) parents.emplace_back(edge->layer, edge->call);
    }
  }
  return parents;
}

std::vector<Graph::Key> Graph::Schedule() const {
  std::vector<Key> finished;
  std::map<Key, bool> is_finished;
  std::vector<std::pair<Key, bool>> stack;  // With whether its parents are done.
  for (auto output = outputs_.rbegin(); output != outputs_.rend(); ++output) {
    stack.emplace_back(Key(output->edge.layer, output->edge.call), false);
  }
  while (!stack.empty()) {
    const auto [key, is_ready] = stack.back();
    stack.pop_back();
    const auto [state, is_new] = is_finished.try_emplace(key, false);
    if (is_ready) {
      state->second = true;
      finished.push_back(key);
    } else if (is_new) {
      stack.emplace_back(key, true);
      const std::vector<Key> parents = Parents(key);
      for (auto parent = parents.rbegin(); parent != parents.rend(); ++parent)
        stack.emplace_back(*parent, false);
    } else if (!state->second) {
      Refuse(model_.parts[key.first].Place(), ": it depends on itself");
    }
  }
  // The furthest from the outputs go first. A shared layer is as far as its later calls.
  std::vector<Key> order;
  std::map<Key, int64_t> depths;
  std::map<size_t, int64_t> layer_depths;
  const auto deepen = [&](const Key& key, int64_t least) {
    const auto [depth, is_new] = depths.try_emplace(key, least);
    if (is_new) order.push_back(key);
    return depth->second = std::max(depth->second, least);
  };
  for (auto key = finished.rbegin(); key != finished.rend(); ++key) {
    const int64_t depth = deepen(*key, layer_depths[key->first]);
    layer_depths[key->first] = depth;
    for (const Key& parent : Parents(*key)) deepen(parent, depth + 1);
  }
  std::ranges::stable_sort(order, std::greater(), [&](const Key& key) { return depths[key]; });
  return order;
}

const Value& Graph::Read(const Edge& edge) const {
  const auto outputs = results_.find({edge.layer, edge.call});
  if (outputs == results_.end() || static_cast<size_t>(edge.output) >= outputs->second.size()) {
    Refuse(model_.parts.at(edge.layer).Place(), ": it has no output ", edge.output);
  }
  return outputs->second[edge.output];
}

std::vector<Argument> Graph::Arguments(const Key& key) const {
  std::vector<Argument> arguments;
  for (const Source& source : calls_.at(key)) {
    Argument& argument = arguments.emplace_back(source.argument);
    for (size_t i = 0; i < source.edges.size(); ++i) {
      if (source.edges[i]) argument.tensors[i] = Read(*source.edges[i]);
    }
  }
  return arguments;
}

Values Graph::Evaluate(const std::vector<Edge>& wanted,
                       absl::FunctionRef<Value(const Input&)> feed) {
  const std::vector<Key> order = Schedule();
  std::set<Key> needed;
  for (const Edge& edge : wanted) needed.emplace(edge.layer, edge.call);
  for (auto key = order.rbegin(); key != order.rend(); ++key) {
    if (needed.contains(*key))
      std::ranges::copy(Parents(*key), std::inserter(needed, needed.end()));
  }
  for (const Key& key : order) {
    const auto input = std::ranges::find(inputs_, key.first, &Input::layer);
    const bool is_input = input != inputs_.end() && key.second == 0;
    if (needed.contains(key)) {
      results_[key] = is_input ? Values{feed(*input)}
                               : Invoke(context_, model_.parts[key.first], Arguments(key));
      for (Value& value : results_[key]) {
        if (!value.has_lost_mask) value.has_lost_mask = std::make_shared<bool>(false);
      }
    }
    if (is_input || !TakesMasksOff(model_.parts[key.first], context_.file)) continue;
    for (const Source& source : calls_.at(key)) {
      for (const std::optional<Edge>& edge : source.edges) {
        if (edge && results_.contains({edge->layer, edge->call})) *Read(*edge).has_lost_mask = true;
      }
    }
  }
  Values values;
  for (const Edge& edge : wanted) values.push_back(Read(edge));
  return values;
}

absl::Span<const Kind> ModelKinds() { return kGraphKinds; }

}  // namespace rankex::keras
