#include "importer/vespa/rewrite.h"

#include <algorithm>
#include <deque>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "expression/binder.h"
#include "expression/builtins.h"
#include "expression/printer.h"
#include "importer/bind_model.h"

namespace rankex::vespa {
namespace {

bool IsValue(const SyntaxNode& node, size_t child) {
  if (node.children[child]->kind == SyntaxKind::kLabel) return false;
  if (node.kind != SyntaxKind::kReference) return true;
  const Builtin* builtin = FindBuiltin(node.text);
  if (builtin == nullptr || !builtin->Takes(node.children.size())) return false;
  const char role = builtin->Role(child);
  return role == 'v' || role == '1' || role == '2';
}

Limits NoLimitOnCells() {
  Limits limits;
  limits.cells = SIZE_MAX;
  return limits;
}

}  // namespace

class Rewriter {
 public:
  Rewriter(const Model& model, absl::FunctionRef<Expr(const Site&)> rule)
      : old_(model.module), rule_(rule) {
    types_[kRandomInput] = &scalar_;
    for (const Port& input : model.inputs) types_[input.identifier] = &input.type;
  }

  absl::StatusOr<Module> Run() {
    for (const auto& [name, value] : old_.constants()) new_.AddConstant(name, value);
    for (const Function& function : old_.functions()) {
      const absl::StatusOr<Typed> body = Visit(function.body);
      if (!body.ok()) return At("in function " + function.name, body.status());
      types_[function.name] = body->type;
      new_.AddFunction({function.name, {}, body->expression});
    }
    return std::move(new_);
  }

  Expr Define(const std::string& wanted, const Expr& body, const TensorType& type) {
    Expr& call = defined_[Print(body)];
    if (call) return call;
    std::string name = wanted;
    while (types_.contains(name) || old_.FindFunction(name) != nullptr) {
      name = absl::StrCat(wanted, "_", ++suffixes_[wanted]);
    }
    types_[name] = &type;
    new_.AddFunction({name, {}, body});
    return call = Name(name);
  }

 private:
  struct Typed {
    Expr expression;
    const TensorType* type = nullptr;
    bool uses_index = false;
  };

  // An expression whose children are being visited, one at a time.
  struct Frame {
    Expr expression;
    Place place = Place::kFunction;
    size_t outer_indexes = 0;
    absl::InlinedVector<Typed, 3> children;
  };

  absl::StatusOr<Typed> Visit(const Expr& root) {
    stack_.push_back({root});
    while (true) {
      Frame& frame = stack_.back();
      const SyntaxNode& node = *frame.expression;
      if (const size_t next = frame.children.size(); next < node.children.size()) {
        if (IsValue(node, next)) {
          Enter(frame, node.children[next]);
        } else {
          frame.children.push_back({node.children[next]});
        }
        continue;
      }
      indexes_.resize(frame.outer_indexes);
      RANKEX_ASSIGN_OR_RETURN(Typed done, Finish(frame));
      stack_.pop_back();
      if (stack_.empty()) return done;
      stack_.back().children.push_back(std::move(done));
    }
  }

  void Enter(const Frame& parent, const Expr& child) {
    Place place = parent.place;
    if (parent.expression->kind == SyntaxKind::kLambda) place = Place::kLambda;
    if (parent.expression->kind == SyntaxKind::kGenerator) {
      place = Place::kGenerator;
      std::ranges::copy(parent.expression->extras->type.dimensions(), std::back_inserter(indexes_));
    }
    stack_.push_back({child, place, indexes_.size()});
  }

  absl::StatusOr<Typed> Finish(const Frame& frame) {
    const SyntaxNode& old = *frame.expression;
    Typed result{frame.expression};
    result.uses_index =
        old.is_name() && std::ranges::count(indexes_, old.text, &Dimension::name) > 0;
    absl::InlinedVector<const TensorType*, 3> types;
    bool changed = false;
    for (size_t i = 0; i < frame.children.size(); ++i) {
      types.push_back(frame.children[i].type);
      changed |= &*frame.children[i].expression != &*old.children[i];
      result.uses_index |= frame.children[i].uses_index && !indexes_.empty();
    }
    if (changed) {
      SyntaxNode node = old;
      for (size_t i = 0; i < types.size(); ++i) node.children[i] = frame.children[i].expression;
      result.expression = Expr(std::move(node));
    }
    const bool is_variable = old.is_name() && (frame.place == Place::kLambda || result.uses_index);
    RANKEX_ASSIGN_OR_RETURN(result.type, is_variable ? &scalar_ : TypeOf(old, types));

    const Frame* parent = stack_.size() > 1 ? &stack_[stack_.size() - 2] : nullptr;
    if (Expr replacement =
            rule_({*this, result.expression, *result.type, types, frame.place, indexes_,
                   result.uses_index, parent != nullptr ? &*parent->expression : nullptr,
                   parent != nullptr ? parent->children.size() : 0})) {
      result.expression = std::move(replacement);
    }
    return result;
  }

  absl::StatusOr<const TensorType*> TypeOf(const SyntaxNode& node,
                                           absl::Span<const TensorType* const> operands) {
    if (node.kind == SyntaxKind::kGenerator || node.kind == SyntaxKind::kLiteral) {
      return &graph_.type(StandIn(node.extras->type));
    }
    if (node.is_name()) {
      if (const auto known = types_.find(node.text); known != types_.end()) return known->second;
      return Invalid(node.text, " is not defined before it");
    }
    if (IsCall(node, "constant")) {
      if (const Tensor* value = old_.FindConstant(node.children[0]->text)) return &value->type();
    }
    // Nearly all of a forest is of these two kinds.
    const auto is_scalar = [](const TensorType* type) { return type && type->is_scalar(); };
    const bool peeks_a_cell =
        node.kind == SyntaxKind::kPeek && operands[0]->dimensions().size() == operands.size() - 1;
    if (peeks_a_cell || std::ranges::all_of(operands, is_scalar)) {
      if (!IsCall(node, "concat")) return &scalar_;
    }
    return BindAlone(node, operands);
  }

  // Has the binder work out the type of one operation, on stand-ins for its operands.
  absl::StatusOr<const TensorType*> BindAlone(SyntaxNode node,
                                              absl::Span<const TensorType* const> operands) {
    DeclaredInputs stand_ins;
    for (size_t i = 0; i < operands.size(); ++i) {
      Expr& child = node.children[i];
      if (operands[i] == nullptr) continue;
      if (child->kind == SyntaxKind::kLambda) {
        child = Lambda(child->extras->names, 0.0);
      } else {
        child = Name(ValueName(i));
        stand_ins.Alias(ValueName(i), StandIn(*operands[i]));
      }
    }
    const Module none;
    RANKEX_ASSIGN_OR_RETURN(const NodeId id,
                            Binder(graph_, none, stand_ins).Bind(Expr(std::move(node))));
    return &graph_.type(id);
  }

  NodeId StandIn(const TensorType& type) { return graph_.AddInput({type.ToString(), type}); }

  const Module& old_;
  absl::FunctionRef<Expr(const Site&)> rule_;
  Module new_;
  const TensorType scalar_;
  Graph graph_{NoLimitOnCells()};  // Owns the types that are worked out.
  absl::flat_hash_map<std::string, const TensorType*> types_;
  absl::flat_hash_map<std::string, Expr> defined_;  // By the text of the body.
  absl::flat_hash_map<std::string, int> suffixes_;
  std::deque<Frame> stack_;
  std::vector<Dimension> indexes_;
};

Expr Site::With(size_t child, Expr replacement) const {
  SyntaxNode node = *expression;
  node.children[child] = std::move(replacement);
  return Expr(std::move(node));
}

Expr Site::Define(const std::string& name, const Expr& body, const TensorType& body_type) const {
  return rewriter.Define(name, body, body_type);
}

absl::Status Rewrite(Model& model, absl::FunctionRef<Expr(const Site&)> rule) {
  RANKEX_ASSIGN_OR_RETURN(model.module, Rewriter(model, rule).Run());
  return absl::OkStatus();
}

bool IsInfix(const SyntaxNode& node) {
  return node.kind == SyntaxKind::kOperator && node.children.size() == 2 &&
         !Info(node.op).symbol.empty();
}

}  // namespace rankex::vespa
