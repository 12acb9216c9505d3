#include "importer/tensorflow/evaluator.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "importer/tensorflow/loop.h"

namespace rankex::tensorflow {
namespace {

// Of functions and loops within each other, which is all that the evaluator recurses on.
constexpr int kMostDepth = 64;
// As a `shared_name`, this says that the resource is not shared.
constexpr absl::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

std::string NodePlace(const Node& node) {
  const bool plain = std::ranges::all_of(node.op, [](char c) { return c > ' ' && c < 127; });
  return absl::StrCat("node ", Quote(node.name), " (", plain ? node.op : Quote(node.op), "): ");
}

Problems Unsupported(const Node& node) {
  if (HasSideEffect(node.op)) {
    return MakeProblem(NodePlace(node) + "it changes the model's state, which scoring must not do",
                       Problem::Kind::kSideEffect);
  }
  absl::string_view reason = "the operation is not supported";
  if (absl::StrContains(node.op, "PyFunc")) {
    reason = "it calls Python code, which the file does not hold";
  } else if (node.op == "XlaCallModule") {
    reason = "it holds a model that JAX compiled; export with the TensorFlow backend, or to ONNX";
  } else if (absl::StrContains(node.op, "Random") || absl::StrContains(node.op, "Normal") ||
             absl::StrContains(node.op, "Multinomial")) {
    reason = "it draws random numbers; export the model for inference";
  }
  return MakeProblem(absl::StrCat(NodePlace(node), reason), Problem::Kind::kUnsupported);
}

void Deepen(std::shared_ptr<const Guard>& guard, const std::shared_ptr<const Guard>& other) {
  if (other && (!guard || other->depth > guard->depth)) guard = other;
}

// Whether the node fills a variable from a checkpoint, or a table.
bool IsInitializer(const Body& body, const Node& node) {
  if (!HasSideEffect(node.op) || FindOp(node.op) == nullptr || node.inputs.size() < 2) return false;
  if (!absl::StartsWith(node.op, "Assign")) return true;
  int source = node.inputs[1].node;
  for (int hops = 0; hops < 4 && source != Edge::kMissing; ++hops) {
    const Node& from = body.nodes[source];
    if (from.op != "Identity" || from.inputs.empty()) return from.op == "RestoreV2";
    source = from.inputs[0].node;
  }
  return false;
}

// The first of an operation's `count` inputs whose elements it hands on, and the end of those.
std::pair<size_t, size_t> RearrangedInputs(const Op& op, size_t count) {
  switch (count == 0 ? Op::kPlain : op.trait) {
    case Op::kRearranges:
      return {0, 1};
    case Op::kRearrangesAll:
      return {0, count};
    case Op::kRearrangesAllButFirst:
      return {1, count};
    case Op::kRearrangesAllButLast:
      return {0, count - 1};
    default:
      return {0, 0};
  }
}

// Whole numbers that are known can be spelt, though nothing has given them a text.
std::shared_ptr<const Text> TextOf(const Value& value) {
  constexpr int64_t kMostNumbers = 1 << 12;
  const Array& x = value.array;
  if (value.text || !x || !IsInteger(x.type) || !x.is_known() || x.size() > kMostNumbers ||
      !x.range.Within(1 - kMaxExactInteger, kMaxExactInteger - 1)) {
    return value.text;
  }
  return std::make_shared<const Text>(Text{NdArray::Of(x.type, x.shape, x.values())});
}

// A feature is an input under its own name, so it cannot stand for two things.
void RequireSameFeature(const Evaluator::Feed& feed, const std::vector<Evaluator::Feed>& reached) {
  const auto first = std::ranges::find(reached, feed.name, &Evaluator::Feed::name);
  if (first->examples != feed.examples || first->declared != feed.declared) {
    Refuse("the feature ", Quote(feed.name), " has the name of another input or feature");
  }
}

}  // namespace

Evaluator::Evaluator(const Graph& graph, const ImportOptions& options, Builder& builder)
    : graph_(graph), options_(options), builder_(builder), main_{graph.main} {}

void Evaluator::AddFeed(const Node& node, int port, Feed feed) {
  const auto given = options_.shapes.find(feed.name);
  for (const int64_t size :
       given != options_.shapes.end() ? given->second : feed.declared.value_or(Shape())) {
    longest_axis_ = std::max(longest_axis_, size);
  }
  feeds_[{&node, port}] = std::move(feed);
}

void Evaluator::Restore() {
  restored_ = restoring_ = true;
  Scope scope{graph_.main};
  for (const auto& [tensor, path] : graph_.assets) {
    const Edge edge = graph_.main.Resolve(tensor);
    if (edge.node == Edge::kMissing) continue;
    scope.results[edge.node].outputs = {Constant(NdArray::OfStrings({}, {path}))};
  }
  std::vector<int> roots;
  const Edge restore = graph_.main.Resolve(graph_.restore_op);
  if (restore.node != Edge::kMissing) roots.push_back(restore.node);
  // A bare graph does not say which its restore and init operations are. Where it has several
  // savers, the first one is run last, and so counts.
  for (int node = graph_.main.nodes.size(); node-- > 0;) {
    const Node& candidate = graph_.main.nodes[node];
    const bool wanted = absl::StartsWith(candidate.op, "Assign") ? restore.node == Edge::kMissing
                                                                 : graph_.init_ops.empty();
    if (wanted && IsInitializer(graph_.main, candidate)) roots.push_back(node);
  }
  for (const std::string& name : graph_.init_ops) roots.push_back(graph_.main.Resolve(name).node);
  for (const int root : roots) {
    if (root != Edge::kMissing) Run(scope, root);
  }
  restoring_ = false;
  visited_.clear();
}

Value Evaluator::Evaluate(const Edge& tensor) {
  if (!restored_) Restore();
  const Value value = Fetch(main_, tensor);
  try {
    return Load(value);
  } catch (const Blocked& blocked) {
    return Value(blocked.problems);
  }
}

std::map<std::string, int64_t> Evaluator::CountOperations() const {
  std::map<std::string, int64_t> counts;
  for (const Node* node : visited_) ++counts[node->op];
  return counts;
}

Value Evaluator::Input(const Feed& feed) {
  if (const auto found = input_values_.find(feed.name); found != input_values_.end()) {
    if (!feed.examples.empty()) RequireSameFeature(feed, reached_);
    return found->second;
  }
  reached_.push_back(feed);
  const std::string node = builder_.name();
  const absl::StatusOr<Value> value = Attempt([&] {
    const std::optional<DataType> type = ToDataType(feed.data_type);
    if (!type) Refuse("the input ", Quote(feed.name), " is ", DataTypeName(feed.data_type));
    const auto fixed = options_.values.find(feed.name);
    if (fixed != options_.values.end()) {
      std::optional<Shape> declared = feed.declared;
      if (!options_.shapes.contains(feed.name) && fixed->second.size() > 1 &&
          (!declared || *declared == Shape{kOpen})) {
        declared = Shape{static_cast<int64_t>(fixed->second.size())};
      }
      if (!declared && !options_.shapes.contains(feed.name)) declared = Shape{};
      const Shape shape = OrRefuse(ChooseInputShape(feed.name, declared, options_)).shape;
      return Value(builder_.FixedInput(feed.name, *type, shape, fixed->second));
    }
    const InputShape chosen = OrRefuse(ChooseInputShape(feed.name, feed.declared, options_));
    Value input = builder_.Input(feed.name, *type, chosen.shape, chosen.open_batch);
    builder_.SetDefault(feed.default_row);
    if (!IsFloating(*type)) input.text = std::make_shared<const Text>(Text{{}, feed.name});
    return input;
  });
  builder_.set_name(node);
  if (!value.ok()) builder_.UnusedInput(feed.name);
  return input_values_[feed.name] =
             value.ok() ? *value : Value(MakeProblem(std::string(value.status().message())));
}

void Evaluator::CountExamples(const std::string& input, int64_t count) {
  const auto feed = std::ranges::find(reached_, input, &Feed::name);
  if (feed == reached_.end() || !feed->examples.empty() || options_.shapes.contains(input)) return;
  const Array& examples = input_values_[input].array;
  if (!examples || examples.rank() == 0 || count <= examples.size() || !feed->declared ||
      feed->declared->front() != kOpen) {
    return;
  }
  Shape& shape = example_shapes_.try_emplace(input, examples.shape).first->second;
  shape[0] = std::max(shape[0], examples.dim(0) * (count / examples.size()));
}

const Evaluator::ExampleLists& Evaluator::DecodeLists(const std::string& input) {
  if (!example_lists_.input.empty() && example_lists_.input != input)
    Refuse("only one input may hold lists of examples");
  example_lists_.input = input;
  const auto counted = options_.shapes.find(list_shape_name());
  if (counted != options_.shapes.end() && counted->second.size() == 2)
    example_lists_.shape = counted->second;
  return example_lists_;
}

void Evaluator::CountListItems(const Shape& shape) {
  if (example_lists_.shape) return;
  CountExamples(example_lists_.input, shape[0]);
  Shape& most = example_shapes_.try_emplace(list_shape_name(), Shape{0, 0}).first->second;
  most = {std::max(most[0], shape[0]), std::max(most[1], shape[1])};
}

Value Evaluator::Constant(const NdArray& elements) {
  Value value = builder_.Constant(elements);
  if (elements.type == DataType::kString) {
    value.text = std::make_shared<const Text>(Text{elements});
    if (!restoring_) builder_.AddStrings(elements.strings);
  }
  return value;
}

Array Evaluator::Limited(const Array& size) {
  if (!IsInteger(size.type) || size.is_known() || size.range.high < kLargestSizeBound ||
      (options_.max_iterations == 0 && builder_.DependsOnScalarInput(size))) {
    return size;
  }
  const int64_t bound = options_.max_iterations > 0 ? options_.max_iterations : longest_axis_;
  builder_.Require(size <= bound, absl::StrCat("a size that depends on the data is beyond ", bound,
                                               "; --max-iterations N raises that bound"));
  return Minimum(size, bound);
}

Resource& Evaluator::FindResource(const Node& node) {
  const std::string shared = node.String("shared_name");
  const std::string name = shared.empty() || shared == kAnonymous ? node.name : shared;
  Resource& resource = resources_[absl::StrCat(node.String("container"), "/", name)];
  resource.name = name;
  return resource;
}

Value Evaluator::Load(const Value& value) {
  if (value.problems) throw Blocked{value.problems};
  if (value.resource != nullptr) {
    Resource& variable = *value.resource;
    // Without a restore operation, a variable's name is its key.
    Value current = variable.value.value_or(Value());
    if (!variable.value) current.stored = std::make_shared<const Stored>(Stored{variable.name});
    if (!current.stored) return current.problems ? Load(current) : current;

    const std::string node = builder_.name();
    builder_.set_name(variable.name);
    const absl::Cleanup rename = [&] { builder_.set_name(node); };
    Value loaded = Load(current);
    const auto fits = [](int64_t declared, int64_t size) {
      return declared == kOpen || declared == size;
    };
    if (variable.shape && !variable.shape->empty() &&
        !std::ranges::equal(*variable.shape, loaded.array.shape, fits)) {
      throw Blocked{MakeProblem(absl::StrCat(
          "the variable ", Quote(variable.name), " has the shape ", PrintShape(*variable.shape),
          " in the graph, but ", PrintShape(loaded.array.shape), " in the checkpoint"))};
    }
    variable.value = loaded;
    return loaded;
  }
  if (!value.stored) return value;
  if (graph_.checkpoint.empty()) {
    throw Blocked{
        MakeProblem("the graph has variables but not their values; name a checkpoint with "
                    "--checkpoint PREFIX")};
  }
  if (!checkpoint_) {
    checkpoint_ = Checkpoint::Open(graph_.checkpoint, options_.limits,
                                   options_.checkpoint.empty() ? graph_.path : "");
  }
  const absl::StatusOr<Checkpoint>& checkpoint = *checkpoint_;
  const absl::StatusOr<NdArray> elements =
      checkpoint.ok() ? checkpoint->Read(value.stored->key, value.stored->part)
                      : checkpoint.status();
  if (!elements.ok()) throw Blocked{MakeProblem(std::string(elements.status().message()))};
  return Constant(*elements);
}

int Evaluator::Port(const Node& node, const Edge& edge) const {
  if (edge.output.empty()) return edge.index;
  if (const auto function = graph_.functions.find(node.op); function != graph_.functions.end()) {
    const std::vector<std::string>& names = function->second.result_names;
    return std::ranges::find(names, edge.output) - names.begin();
  }
  const Op* op = FindOp(node.op);
  if (op == nullptr || op->outputs.empty()) return edge.index;
  int64_t first = 0;
  for (const absl::string_view output : absl::StrSplit(op->outputs, ' ')) {
    const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(output, '*');
    if (parts.first == edge.output) return first + edge.index;
    first += parts.second.empty() ? 1 : node.List(parts.second).integers.size();
  }
  return -1;
}

const Evaluator::Feed* Evaluator::FindFeed(const Body& body, const Edge& edge) const {
  if (restoring_ || edge.node == Edge::kMissing) return nullptr;
  const Node& node = body.nodes[edge.node];
  const auto found = feeds_.find({&node, Port(node, edge)});
  return found == feeds_.end() ? nullptr : &found->second;
}

const Frame* Evaluator::FrameOfExit(const Body& body, int node) {
  if (!absl::EndsWith(body.nodes[node].op, "Exit")) return nullptr;
  const auto [entry, is_new] = frames_.try_emplace(&body);
  Frames& frames = entry->second;
  if (is_new) frames = FindFrames(body);
  const auto found = frames.name_of_exit.find(node);
  return found == frames.name_of_exit.end() ? nullptr : &frames.by_name[found->second];
}

std::vector<int> Evaluator::Dependencies(const Scope& scope, int node) {
  const Frame* frame = FrameOfExit(scope.body, node);
  std::vector<int> nodes;
  for (const int user : frame != nullptr ? frame->enters : std::vector{node}) {
    for (const auto* edges : {&scope.body.nodes[user].inputs, &scope.body.nodes[user].controls}) {
      for (const Edge& edge : *edges) {
        if (edge.node != Edge::kMissing && FindFeed(scope.body, edge) == nullptr) {
          nodes.push_back(edge.node);
        }
      }
    }
  }
  return nodes;
}

const Evaluator::Result& Evaluator::Run(Scope& scope, int root) {
  absl::flat_hash_set<int> opened;
  std::vector<int> stack = {root};
  while (!stack.empty()) {
    const int node = stack.back();
    if (scope.results.contains(node)) {
      stack.pop_back();
    } else if (opened.insert(node).second) {
      const std::vector<int> needed = Dependencies(scope, node);
      // In reverse, so that they run in order. One that is open already closes a cycle.
      std::copy_if(needed.rbegin(), needed.rend(), std::back_inserter(stack),
                   [&](int other) { return !opened.contains(other); });
    } else if (const Frame* frame = FrameOfExit(scope.body, node)) {
      RunFrame(scope, *frame);
    } else {
      scope.results[node] = RunNode(scope, scope.body.nodes[node]);
    }
  }
  return scope.results[root];
}

Value Evaluator::Read(Scope& scope, const Edge& edge) {
  if (const Feed* feed = FindFeed(scope.body, edge)) return Input(*feed);
  if (edge.node == Edge::kMissing) {
    return Value(MakeProblem(absl::StrCat("the graph has no tensor ", Quote(edge.text))));
  }
  const Node& node = scope.body.nodes[edge.node];
  const auto found = scope.results.find(edge.node);
  if (found == scope.results.end())
    return Value(MakeProblem(NodePlace(node) + "it depends on itself"));
  const Result& result = found->second;
  if (result.status.dead || result.status.problems) return result.status;
  if (absl::StartsWith(edge.text, "^")) {
    Value status = result.status;
    for (const Value& output : result.outputs) {
      if (!output.dead) status.problems = Union(status.problems, output.problems);
    }
    return status;
  }
  const size_t port = Port(node, edge);
  if (port < result.outputs.size()) return result.outputs[port];
  return Value(MakeProblem(absl::StrCat(NodePlace(node), "its output ", Quote(edge.text),
                                        " does not exist or is not supported")));
}

Value Evaluator::Fetch(Scope& scope, const Edge& edge) {
  if (edge.node != Edge::kMissing && FindFeed(scope.body, edge) == nullptr) Run(scope, edge.node);
  return Read(scope, edge);
}

Values Evaluator::RunOp(const Op& op, Call& call) {
  Values outputs = op.import(call);
  const auto [begin, end] = RearrangedInputs(op, call.inputs.size());
  Values operands;
  for (size_t i = begin; i < end; ++i) operands.push_back(Load(call.Input(i)));
  if (std::ranges::none_of(operands, [](const Value& x) { return x.text != nullptr; })) {
    return outputs;
  }
  std::vector<std::shared_ptr<const Text>> parts;
  parts.reserve(operands.size());
  for (const Value& operand : operands) parts.push_back(TextOf(operand));
  // The copies below would keep every earlier Text alive, in a chain as long as the graph.
  for (Value& input : call.inputs) input.text = nullptr;
  const auto shared = std::make_shared<const Call>(call);
  for (size_t port = 0; port < outputs.size(); ++port) {
    outputs[port].text =
        Arranged(parts, [&op, shared, port, first = begin](const std::vector<Array>& stand_ins) {
          Call again = *shared;
          std::ranges::copy(stand_ins, again.inputs.begin() + first);
          return op.import(again)[port].array;
        });
  }
  return outputs;
}

Evaluator::Result Evaluator::RunNode(Scope& scope, const Node& node) {
  if (++steps_ > options_.limits.nodes / 4) {
    Refuse("the model expands to more than ", options_.limits.nodes / 4, " TensorFlow operations");
  }
  Call call{*this, builder_, node};
  Result result;
  Value& status = result.status;
  Problems inherited;
  const bool merges = absl::StripPrefix(node.op, "Ref") == "Merge";
  for (const Edge& edge : node.inputs) {
    const Value& input = call.inputs.emplace_back(Read(scope, edge));
    if (merges) continue;
    status.dead |= input.dead;
    inherited = Union(inherited, input.problems);
    Deepen(status.guard, input.guard);
  }
  // Of what merely has to run first, only a side effect matters.
  for (const Edge& edge : node.controls) {
    if (edge.node == Edge::kMissing) continue;
    const Value control = Read(scope, edge);
    status.dead |= control.dead;
    status.problems = Union(status.problems, SideEffects(control.problems));
    Deepen(status.guard, control.guard);
  }
  if (merges && std::ranges::all_of(call.inputs, &Value::dead)) status.dead = true;
  if (status.dead) {
    status.problems = nullptr;
    return result;
  }
  visited_.insert(&node);

  const bool is_function = graph_.functions.contains(node.op);
  const Op* op = FindOp(is_function ? "PartitionedCall" : node.op);
  if (op == nullptr || (op->trait == Op::kInitializes && !restoring_)) {
    status.problems = Union(Union(status.problems, inherited), Unsupported(node));
    return result;
  }
  Problems own = op->trait == Op::kTolerant ? SideEffects(inherited) : inherited;
  if (!own) {
    Problems outer_effects = std::exchange(effects_, nullptr);
    builder_.set_name(node.name);
    try {
      const Builder::Assume guarded(builder_, status.guard ? status.guard->condition : Array());
      if (node.op != "Const") {
        result.outputs = RunOp(*op, call);
      } else if (const auto known = constants_.find(&node); known != constants_.end()) {
        result.outputs = known->second;
      } else {
        result.outputs = RunOp(*op, call);
        if (!restoring_) constants_[&node] = result.outputs;
      }
      if (!is_function) RefuseUnreadAttributes(node);
    } catch (const Refusal& refusal) {
      own = Union(inherited, MakeProblem(NodePlace(node) + refusal.message));
    } catch (const Blocked& blocked) {
      own = blocked.problems;
    }
    own = Union(own, std::exchange(effects_, std::move(outer_effects)));
  }
  status.problems = Union(status.problems, own);
  if (own && op->trait == Op::kInitializes && !call.inputs.empty() && call.inputs[0].resource) {
    call.inputs[0].resource->value = call.inputs[0].resource->keys = Value(own);
  }
  const bool steers = merges || absl::StripPrefix(node.op, "Ref") == "Switch";
  if (merges && !result.outputs.empty()) status.guard = result.outputs[0].guard;
  for (Value& output : result.outputs) {
    if (!steers || !output.guard) output.guard = status.guard;
  }
  return result;
}

Values Evaluator::CallFunction(absl::string_view name, Values arguments) {
  const auto found = graph_.functions.find(std::string(name));
  if (found == graph_.functions.end()) Refuse("the file has no function ", Quote(name));
  Scope scope{found->second};
  if (arguments.size() != scope.body.argument_count) {
    Refuse("the function ", Quote(name), " takes ", scope.body.argument_count, " arguments");
  }
  if (depth_ >= kMostDepth) Refuse("functions are nested more than ", kMostDepth, " deep");
  ++depth_;
  const absl::Cleanup leave = [&, node = builder_.name()] {
    --depth_;
    builder_.set_name(node);
  };
  for (size_t i = 0; i < arguments.size(); ++i)
    scope.results[i].outputs = {std::move(arguments[i])};
  for (const Edge& effect : scope.body.effects) {
    if (effect.node == Edge::kMissing) continue;
    effects_ = Union(effects_, SideEffects(Run(scope, effect.node).status.problems));
  }
  Values results;
  for (const Edge& edge : scope.body.results) results.push_back(Fetch(scope, edge));
  for (auto& [tapped, values] : taps_) {
    const Edge edge = scope.body.Resolve(absl::StrCat(tapped.first->name, ":", tapped.second));
    if (restoring_ || edge.node == Edge::kMissing) continue;
    if (&scope.body.nodes[edge.node] == tapped.first) values.push_back(Fetch(scope, edge));
  }
  return results;
}

void Evaluator::RunFrame(Scope& scope, const Frame& frame) {
  const Body& body = scope.body;
  Result outcome;
  absl::flat_hash_map<int, Value> entering;
  for (const int enter : frame.enters) {
    Value value = Read(scope, body.nodes[enter].inputs[0]);
    outcome.status.dead |= value.dead;
    Deepen(outcome.status.guard, value.guard);
    value.guard = nullptr;
    entering[enter] = std::move(value);
    visited_.insert(&body.nodes[enter]);
  }
  const auto step = [&](const Values& state) {
    Scope inner{body};
    for (const auto& [enter, value] : entering) inner.results[enter].outputs = {value};
    for (size_t i = 0; i < state.size(); ++i) {
      inner.results[frame.variables[i].merge].outputs = {state[i]};
    }
    return inner;
  };
  const auto condition = [&](const Values& state) {
    Scope inner = step(state);
    return Fetch(inner, {frame.condition});
  };
  const auto advance = [&](const Values& state) {
    Scope inner = step(state);
    inner.results[frame.condition].outputs = {builder_.Scalar(1, DataType::kBool)};
    Values next;
    for (const Frame::Variable& variable : frame.variables) {
      next.push_back(Fetch(inner, variable.next));
    }
    return next;
  };

  Values state;
  for (const Frame::Variable& variable : frame.variables) state.push_back(entering[variable.enter]);
  const Node& node = body.nodes[frame.condition];
  if (!outcome.status.dead) {
    ++depth_;
    const absl::StatusOr<Values> last = Attempt([&] {
      if (depth_ > kMostDepth) Refuse("loops are nested more than ", kMostDepth, " deep");
      const std::shared_ptr<const Guard>& guard = outcome.status.guard;
      const Builder::Assume guarded(builder_, guard ? guard->condition : Array());
      return Unroll({node.name, condition, advance}, state, builder_, options_);
    });
    --depth_;
    if (last.ok()) state = *last;
    if (!last.ok()) {
      outcome.status.problems = MakeProblem(absl::StrCat(NodePlace(node), last.status().message()));
    }
  }
  for (size_t i = 0; i < state.size(); ++i) {
    state[i].guard = outcome.status.guard;
    outcome.outputs = {state[i]};
    for (const int exit : frame.variables[i].exits) scope.results[exit] = outcome;
  }
}

}  // namespace rankex::tensorflow
