#include "expression/binder.h"

#include <algorithm>
#include <deque>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "expression/builtins.h"
#include "expression/operations.h"
#include "expression/printer.h"
#include "expression/scope.h"
#include "tensor/label.h"

namespace rankex {
namespace {

// The optimizer and the evaluators recurse on generators and subspace lambdas inside each other.
constexpr int kMaxBinderDepth = 64;
// Nothing is decided while binding, so a function that calls itself does so without end. Arguments
// that are bound late make it look like that for a few levels.
constexpr int kMaxReentries = 32;
// An argument that may complete a feature's name is passed on as text, which each function can
// double.
constexpr size_t kLongestSpelling = 10'000;
constexpr size_t kCharactersPerStep = 4;

absl::Status CheckLambda(const Graph& graph, NodeId body, bool of_cells) {
  for (const NodeId id : graph.Reachable({body})) {
    const Node& node = graph[id];
    if (node.op == Op::kInput) {
      return Invalid("a lambda sees only its own arguments, not ", node.Get<Input>().name,
                     "; join with it instead");
    }
    if (of_cells && (!node.type->is_scalar() || node.op > Op::kIf)) {
      return Invalid("a lambda over cells cannot hold tensor operations");
    }
  }
  return absl::OkStatus();
}

}  // namespace

// Walks the syntax with a stack of its own, since sums and chains of functions can be very deep.
class Binder::Expander {
 public:
  Expander(Binder& owner, Graph& graph, const Module& module, Features& features,
           BindOptions options)
      : graph(graph), owner_(owner), module_(module), features_(features), options_(options) {}

  absl::StatusOr<NodeId> Bind(const Expr& expression, const ScopePtr& scope) {
    const size_t base = stack_.size();
    const absl::Cleanup unwind = [&] {
      while (stack_.size() > base) Pop();
    };
    stack_.push_back({expression, scope});
    while (true) {
      Frame& frame = stack_.back();
      const absl::StatusOr<NodeId> value = Step(frame);
      if (!value.ok()) return Place(value.status(), base);
      if (*value == kNoNode) continue;
      if (frame.call) Remember(*frame.call, *value);
      Pop();
      if (stack_.size() == base) return *value;
      stack_.back().values.push_back(*value);
    }
  }

  Graph& graph;
  std::vector<BoundCall> calls;
  std::vector<BoundBranch> branches;
  const ScopePtr global = std::make_shared<Scope>();

 private:
  struct Expansion {
    const Function* function;
    std::vector<std::string> key;  // One for each argument.
    std::vector<size_t> callees;
  };

  // An expression being bound. It asks for the values of its parts one at a time, by Descend.
  struct Frame {
    Expr syntax;
    ScopePtr scope;
    NodeIds values;     // What the parts asked for so far came to.
    size_t next = 0;    // The first child not yet looked at.
    bool tail = false;  // Whether the last of `values` will be the result.
    Renaming renaming;  // Of a generator's dimensions that would have captured an index.
    std::unique_ptr<Expansion> call;
  };

  // Returns kNoNode, which tells Bind that the frame has yet to finish.
  NodeId Descend(const Expr& part, const ScopePtr& scope) {
    stack_.push_back({part, scope});
    return kNoNode;
  }

  NodeId Become(Frame& frame, const Expr& definition, const ScopePtr& scope) {
    frame.tail = true;
    return Descend(definition, scope);
  }

  void Pop() {
    if (const std::unique_ptr<Expansion>& call = stack_.back().call) {
      --open_[call->function];
      callers_.pop_back();
    }
    stack_.pop_back();
  }

  absl::StatusOr<NodeId> Step(Frame& frame) {
    if (frame.tail) return frame.values.back();
    const size_t limit = graph.limits().nodes;
    if (graph.size() + calls.size() > limit || ++steps_ / 16 > limit) {
      return Invalid("the expression expands to more than ", limit, " operations");
    }
    const SyntaxNode& syntax = *frame.syntax;
    switch (syntax.kind) {
      case SyntaxKind::kNumber:
        return graph.AddNumber(syntax.number);
      case SyntaxKind::kString:
        return graph.AddNumber(HashString(syntax.text));
      case SyntaxKind::kReference:
        return BindReference(frame);
      case SyntaxKind::kGenerator:
        return BindGenerator(frame);
      case SyntaxKind::kPeek:
        return BindPeek(frame);
      case SyntaxKind::kOperator:
      case SyntaxKind::kIn:
      case SyntaxKind::kLiteral:
        if (frame.next < syntax.children.size()) {
          return Descend(syntax.children[frame.next++], frame.scope);
        }
        if (syntax.kind == SyntaxKind::kIn) return BindIn(frame);
        if (syntax.kind == SyntaxKind::kOperator) return BindApply(syntax.op, frame.values);
        return AddLiteral(graph, syntax.extras->type, syntax.extras->addresses, frame.values);
      default:
        // A list of one is its item in parentheses.
        if (syntax.kind == SyntaxKind::kList && syntax.children.size() == 1) {
          return Become(frame, syntax.children[0], frame.scope);
        }
        return Invalid("expected a value, not a ",
                       syntax.kind == SyntaxKind::kLambda ? "lambda" : "list");
    }
  }

  absl::StatusOr<NodeId> BindApply(ScalarOp op, NodeIds operands) {
    if (operands.size() == 2) CutToSmallerSize(operands[0], operands[1]);
    return AddApply(graph, op, operands);
  }

  void CutToSmallerSize(NodeId& a, NodeId& b) {
    if (!options_.join_to_smaller_size) return;
    a = AddCut(graph, a, graph.type(b));
    b = AddCut(graph, b, graph.type(a));
  }

  absl::StatusOr<NodeId> BindIn(const Frame& frame) {
    Members members;
    for (size_t i = 1; i < frame.values.size(); ++i) {
      const std::optional<double> member = ConstantNumber(graph, frame.values[i]);
      if (!member) {
        return ErrorAt(frame.syntax->children[i]->range,
                       "the list after 'in' holds only constant numbers and strings");
      }
      members.push_back(*member);
    }
    return AddIn(graph, frame.values[0], std::move(members));
  }

  absl::StatusOr<NodeId> BindPeek(Frame& frame) {
    const SyntaxNode& syntax = *frame.syntax;
    // A number in parentheses counts as a literal too, so it must be in range.
    const auto literal = [](const SyntaxNode& part) -> std::optional<std::string> {
      if (part.kind == SyntaxKind::kLabel) return part.text;
      return part.kind == SyntaxKind::kNumber ? NumberLabel(part.number) : std::nullopt;
    };
    while (frame.next < syntax.children.size()) {
      const Expr& part = syntax.children[frame.next++];
      if (frame.next == 1 || !literal(*part)) return Descend(part, frame.scope);
    }
    const TensorType& type = graph.type(frame.values[0]);
    std::vector<Coordinate> address;
    size_t computed = 1;
    for (size_t i = 1; i < syntax.children.size(); ++i) {
      std::string dimension = syntax.extras->names[i - 1];
      if (dimension.empty() && type.dimensions().size() != 1) {
        return Invalid("name the dimension, as in t{x:0}: this is ", type.ToString());
      }
      if (dimension.empty()) dimension = type.dimensions()[0].name;
      const std::optional<std::string> label = literal(*syntax.children[i]);
      const Dimension* found = type.Find(dimension);
      if (label && frame.scope->Find(*label) != nullptr && found != nullptr &&
          !found->is_mapped()) {
        return Invalid("a bare word is a label; write (", *label, ") for its value");
      }
      address.push_back(
          {dimension, label.value_or(""), label ? kNoNode : frame.values[computed++]});
    }
    return AddPeek(graph, frame.values[0], std::move(address));
  }

  absl::StatusOr<NodeId> BindGenerator(Frame& frame) {
    const TensorType& written = frame.syntax->extras->type;
    if (frame.values.empty()) {
      if (frame.scope->depth >= kMaxBinderDepth) return TooDeep();
      return Descend(frame.syntax->children[0],
                     EnterGenerator(*frame.scope, written, graph, frame.renaming));
    }
    std::vector<Dimension> dimensions = written.dimensions();
    for (const auto& [fresh, name] : frame.renaming) {
      dimensions[written.Find(name) - written.dimensions().data()].name = fresh;
    }
    const TensorType type = *TensorType::Make(written.cell_type(), std::move(dimensions));
    RANKEX_ASSIGN_OR_RETURN(const NodeId value, AddGenerate(graph, type, frame.values[0]));
    return AddRename(graph, value, frame.renaming);
  }

  static absl::Status TooDeep() {
    return Invalid("generators and lambdas nest more than ", kMaxBinderDepth, " deep");
  }

  absl::StatusOr<NodeId> BindReference(Frame& frame) {
    const SyntaxNode& syntax = *frame.syntax;
    if (const Binding* local = syntax.is_name() ? frame.scope->Find(syntax.text) : nullptr) {
      if (local->hidden) return Invalid("a lambda sees only its own arguments, not ", syntax.text);
      return local->value != kNoNode ? local->value : Become(frame, local->spelling, global);
    }
    if (const Function* function = FindFunction(syntax, *frame.scope)) {
      return BindCall(frame, *function, syntax.children);
    }
    if (const Builtin* builtin = FindBuiltinFor(syntax)) return BindBuiltin(frame, *builtin);

    Feature feature = ToFeature(Substitute(frame.syntax, *frame.scope));
    const bool wraps_name = feature.arguments.size() == 1 && feature.output.empty();
    const std::string& name = wraps_name ? feature.arguments[0] : feature.name;
    const Function* function = module_.FindFunction(name);
    if (function != nullptr && wraps_name && feature.name == "rankingExpression") {
      return BindCall(frame, *function, {});
    }
    const Tensor* constant = module_.FindConstant(name);
    if (constant != nullptr && (wraps_name ? feature.name == "constant"
                                           : syntax.is_name() && constant->type().is_scalar())) {
      const NodeId value = graph.AddConstant(*constant);
      if (!constant->type().is_scalar()) graph.SetOrigin(value, feature.ToString());
      return value;
    }
    if (syntax.is_name() && (name == "true" || name == "false")) {
      return graph.AddNumber(name == "true" ? 1 : 0);
    }
    feature.range = syntax.range;
    feature.bind_argument = [&](size_t i) { return Bind(syntax.children[i], frame.scope); };
    RANKEX_ASSIGN_OR_RETURN(const std::optional<NodeId> value, features_.Resolve(feature, owner_));
    if (value) return *value;
    return Unknown(feature);
  }

  // The module's function that a reference calls. One that shares its name with a built-in or a
  // feature is meant only if the arguments fit.
  const Function* FindFunction(const SyntaxNode& syntax, const Scope& scope) const {
    if (scope.in_composite || !syntax.output().empty()) return nullptr;
    const Function* function = module_.FindFunction(syntax.text);
    if (function == nullptr || function->parameters.size() == syntax.children.size()) {
      return function;
    }
    return function->parameters.empty() || IsBuiltin(syntax.text) ? nullptr : function;
  }

  // `random` and `random(seed)` are features; `random(x[2])` is the built-in.
  static const Builtin* FindBuiltinFor(const SyntaxNode& syntax) {
    if (syntax.children.empty() || !syntax.output().empty()) return nullptr;
    if (syntax.text == "random" && syntax.children[0]->kind != SyntaxKind::kType) return nullptr;
    return FindBuiltin(syntax.text);
  }

  absl::Status Unknown(const Feature& feature) const {
    if (const Function* function = module_.FindFunction(feature.name)) {
      return WrongCount(*function, feature.arguments.size());
    }
    if (IsBuiltin(feature.name) && feature.arguments.empty() && feature.name != "random") {
      return Invalid(feature.name, " is a function, and needs arguments");
    }
    std::vector<std::string> features = features_.Names();
    for (const NamedConstant& constant : module_.constants()) {
      features.push_back(absl::StrCat("constant(", constant.name, ")"));
    }
    std::vector<std::string> names = feature.arguments.empty() ? features : BuiltinNames();
    for (const Function& function : module_.functions()) names.push_back(function.name);
    for (const auto& [name, binding] : stack_.back().scope->bindings) names.push_back(name);
    std::string hint = Suggest(feature.name, names);
    if (hint.empty()) hint = Suggest(feature.ToString(), features);
    return Invalid("unknown function or feature '", feature.ToString(), "'", hint);
  }

  static absl::Status WrongCount(const Function& function, size_t given) {
    return Invalid(function.name, "(", absl::StrJoin(function.parameters, ", "), ") takes ",
                   function.parameters.size(),
                   function.parameters.size() == 1 ? " argument" : " arguments", ", not ", given);
  }

  // Whether an argument can wait until it is used. It may never be used as a value: in f(title),
  // where f(field) is bm25(field), it only completes a name.
  bool CanWait(const SyntaxNode& argument, const Scope& scope, int depth = 0) const {
    if (argument.kind == SyntaxKind::kNumber || argument.kind == SyntaxKind::kString) return true;
    if (argument.kind != SyntaxKind::kReference || depth > kMaxBinderDepth) return false;
    if (const Binding* local = argument.is_name() ? scope.Find(argument.text) : nullptr) {
      return local->spelling && (depth > 0 || local->value == kNoNode);
    }
    if (const Function* function = depth == 0 ? FindFunction(argument, scope) : nullptr) {
      const auto open = open_.find(function);
      return argument.is_name() && open != open_.end() && open->second > 0;
    }
    return FindBuiltinFor(argument) == nullptr &&
           std::all_of(argument.children.begin(), argument.children.end(),
                       [&](const Expr& part) { return CanWait(*part, scope, depth + 1); });
  }

  absl::StatusOr<NodeId> BindCall(Frame& frame, const Function& function,
                                  absl::Span<const Expr> arguments) {
    if (arguments.size() != function.parameters.size()) {
      return WrongCount(function, arguments.size());
    }
    while (frame.next < arguments.size()) {
      const Expr& argument = arguments[frame.next++];
      if (!CanWait(*argument, *frame.scope)) return Descend(argument, frame.scope);
      frame.values.push_back(kNoNode);
    }
    // A function without arguments sees no variable, so it is not nested in what calls it.
    auto scope =
        std::make_shared<Scope>(Scope{.depth = arguments.empty() ? 0 : frame.scope->depth});
    Expansion call{&function};
    for (size_t i = 0; i < arguments.size(); ++i) {
      Binding binding{frame.values[i]};
      const Binding* local =
          arguments[i]->is_name() ? frame.scope->Find(arguments[i]->text) : nullptr;
      if (local != nullptr) {
        binding.spelling = local->spelling;
      } else if (binding.value == kNoNode || arguments[i]->is_name()) {
        binding.spelling = Substitute(arguments[i], *frame.scope);
      }
      const std::string spelling = binding.spelling ? Print(binding.spelling) : "";
      if (spelling.size() > kLongestSpelling) {
        return Invalid("the argument ", function.parameters[i], " grows to more than ",
                       kLongestSpelling, " characters as functions pass it on");
      }
      steps_ += spelling.size() / kCharactersPerStep;
      call.key.push_back(absl::StrCat(binding.value, " ", spelling));
      scope->bindings.emplace_back(function.parameters[i], std::move(binding));
    }
    if (const auto known = expanded_.find(std::pair(&function, call.key));
        known != expanded_.end()) {
      if (!callers_.empty()) callers_.back()->callees.push_back(known->second);
      return calls[known->second].value;
    }
    if (open_[&function] > (arguments.empty() ? 0 : kMaxReentries)) return Cycle(function);
    ++open_[&function];
    frame.call = std::make_unique<Expansion>(std::move(call));
    callers_.push_back(frame.call.get());
    return Become(frame, function.body, scope);
  }

  absl::Status Cycle(const Function& function) const {
    std::vector<std::string> path = {function.name};
    for (auto caller = callers_.rbegin(); (*caller)->function != &function; ++caller) {
      path.push_back((*caller)->function->name);
    }
    return Invalid("function ", function.name, " calls itself: ", function.name, " -> ",
                   absl::StrJoin(path.rbegin(), path.rend(), " -> "));
  }

  void Remember(Expansion& call, NodeId value) {
    if (graph[value].op > Op::kIndex) graph.SetOrigin(value, call.function->name);
    expanded_.try_emplace(std::pair(call.function, std::move(call.key)), calls.size());
    if (callers_.size() > 1) callers_[callers_.size() - 2]->callees.push_back(calls.size());
    calls.push_back({call.function->name, value, std::move(call.callees)});
  }

  // Whether the second argument of max or min names a dimension to reduce, and no value.
  bool NamesDimension(const Frame& frame) const {
    const SyntaxNode& syntax = *frame.syntax;
    if ((syntax.text != "max" && syntax.text != "min") || frame.values.empty()) return false;
    const Expr second = Substitute(syntax.children[1], *frame.scope);
    if (!second->is_name() || graph.type(frame.values[0]).Find(second->text) == nullptr)
      return false;
    const Binding* local = frame.scope->Find(syntax.children[1]->text);
    const std::vector<std::string> features = features_.Names();
    return (local == nullptr || local->value == kNoNode) &&
           module_.FindFunction(second->text) == nullptr &&
           module_.FindConstant(second->text) == nullptr &&
           std::count(features.begin(), features.end(), second->text) == 0;
  }

  absl::StatusOr<NodeId> BindBuiltin(Frame& frame, const Builtin& builtin) {
    const SyntaxNode& syntax = *frame.syntax;
    if (!builtin.Takes(syntax.children.size())) return Misuse(builtin);
    while (frame.next < syntax.children.size()) {
      const char role = builtin.Role(frame.next);
      const Expr& argument = syntax.children[frame.next++];
      if (frame.next == 2 && NamesDimension(frame)) {
        const std::string dimension = Substitute(argument, *frame.scope)->text;
        return AddReduce(graph, frame.values[0], {*FindAggregator(syntax.text), {dimension}});
      }
      if (role == 'v') return Descend(argument, frame.scope);
      if (role == 't' && argument->kind != SyntaxKind::kType) return Misuse(builtin);
      if (role != '1' && role != '2' && role != 's') continue;
      const size_t count = role == '2' ? 2 : 1;
      if (argument->kind != SyntaxKind::kLambda || argument->extras->names.size() != count) {
        return Misuse(builtin);
      }
      if (frame.scope->depth >= kMaxBinderDepth) return TooDeep();
      NodeIds variables;
      for (size_t i = 0; i < count; ++i) {
        variables.push_back(role == 's' ? AddSubspace(graph, graph.type(frame.values[0]))
                                        : AddArgument(graph, i));
      }
      return Descend(argument->children[0],
                     EnterLambda(*frame.scope, argument->extras->names, variables, graph));
    }
    return FinishBuiltin(frame, builtin);
  }

  absl::StatusOr<NodeId> FinishBuiltin(Frame& frame, const Builtin& builtin) {
    const SyntaxNode& syntax = *frame.syntax;
    if (builtin.add == nullptr && builtin.expand == nullptr) {
      return BindApply(*FindScalarFunction(builtin.name), frame.values);
    }
    BuiltinCall call{graph, syntax, frame.values};
    for (size_t i = 0; i < syntax.children.size(); ++i) {
      const char role = builtin.Role(i);
      const Expr& argument = syntax.children[i];
      if (argument->kind == SyntaxKind::kLambda && role != 'n' && role != 'l') {
        RANKEX_RETURN_IF_ERROR(CheckLambda(graph, frame.values.back(), role != 's'));
      }
      if (role != 'n' && role != 'l') continue;
      const bool list = role == 'l' && argument->kind == SyntaxKind::kList;
      for (const Expr& name : list ? argument->children : SyntaxChildren{argument}) {
        if (!name->is_name()) return Misuse(builtin);
        // A function may be handed the dimension that it is to work on.
        const Expr passed = Substitute(name, *frame.scope);
        const bool handed = passed->is_name() && call.type(0).Find(name->text) == nullptr &&
                            call.type(0).Find(passed->text) != nullptr;
        call.names.push_back((handed ? passed : name)->text);
      }
    }
    if (builtin.expand != nullptr) {
      RANKEX_ASSIGN_OR_RETURN(const Expr definition, builtin.expand(call));
      auto scope =
          std::make_shared<Scope>(Scope{.depth = frame.scope->depth, .in_composite = true});
      for (size_t i = 0; i < call.values.size(); ++i) {
        scope->bindings.emplace_back(ValueName(i), Binding{call.values[i]});
      }
      return Become(frame, definition, scope);
    }
    if (builtin.name == "join") CutToSmallerSize(call.values[0], call.values[1]);
    RANKEX_ASSIGN_OR_RETURN(const NodeId value, builtin.add(call));
    if (builtin.name == "if" && syntax.range) branches.push_back({syntax.range, value});
    return value;
  }

  static absl::Status Misuse(const Builtin& builtin) {
    if (!builtin.usage.empty()) return Invalid(builtin.name, " is written ", builtin.usage);
    const bool extreme = builtin.name == "max" || builtin.name == "min";
    return Invalid(
        builtin.name, " takes ", builtin.arguments == "v" ? "one argument" : "two arguments",
        extreme ? absl::StrCat("; for all cells write reduce(tensor, ", builtin.name, ")") : "");
  }

  // Gives an error the position of the innermost expression that the user wrote, and the types of
  // that expression's operands.
  absl::Status Place(const absl::Status& error, size_t base) const {
    if (HasPlace(error)) return error;
    for (size_t i = stack_.size(); i-- > base;) {
      const Frame& frame = stack_[i];
      if (frame.call) return At("in function " + frame.call->function->name, error);
      const SyntaxNode& syntax = *frame.syntax;
      if (!syntax.range) continue;
      SourceRange at = syntax.range;
      std::vector<SourceRange> operands;
      std::vector<std::string> notes;
      const bool literal =
          syntax.kind == SyntaxKind::kLiteral || syntax.kind == SyntaxKind::kGenerator;
      const size_t count = syntax.kind == SyntaxKind::kPeek ? 1
                           : literal                        ? 0
                                                            : syntax.children.size();
      for (size_t n = 0; n < std::min(count, frame.values.size()); ++n) {
        if (frame.values[n] == kNoNode || syntax.children[n]->kind == SyntaxKind::kLambda) continue;
        operands.push_back(syntax.children[n]->range);
        notes.push_back(Describe(syntax.children[n], graph[frame.values[n]]));
      }
      if (syntax.kind == SyntaxKind::kOperator) {
        at = {at.source, syntax.caret, syntax.caret + 1};
      } else if (syntax.kind == SyntaxKind::kReference && !operands.empty()) {
        at = {at.source, syntax.caret, static_cast<uint32_t>(syntax.caret + syntax.text.size())};
      }
      return ErrorAt(at, error.message(), operands, notes);
    }
    return error;
  }

  std::string Describe(const Expr& operand, const Node& node) const {
    constexpr size_t kLongest = 60;
    std::string text = Print(operand);
    if (text.size() > kLongest) text = text.substr(0, text.find_last_of(" (,", kLongest)) + "...";
    const std::string where =
        node.op == Op::kInput ? features_.Declaration(node.Get<Input>().name) : "";
    return absl::StrCat(text, " is ", node.type->ToString(), where.empty() ? "" : ", ", where);
  }

  Binder& owner_;
  const Module& module_;
  Features& features_;
  BindOptions options_;
  std::deque<Frame> stack_;
  size_t steps_ = 0;
  std::vector<Expansion*> callers_;
  absl::flat_hash_map<const Function*, int> open_;
  absl::flat_hash_map<std::pair<const Function*, std::vector<std::string>>, size_t> expanded_;
};

Binder::Binder(Graph& graph, const Module& module, Features& features, BindOptions options)
    : expander_(std::make_unique<Expander>(*this, graph, module, features, options)) {}

Binder::~Binder() = default;

absl::StatusOr<NodeId> Binder::Bind(const Expr& expression) {
  return expander_->Bind(expression, expander_->global);
}

Graph& Binder::graph() { return expander_->graph; }
const std::vector<BoundCall>& Binder::calls() const { return expander_->calls; }
const std::vector<BoundBranch>& Binder::branches() const { return expander_->branches; }

}  // namespace rankex
