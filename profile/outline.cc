#include "profile/outline.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "expression/printer.h"

namespace rankex {
namespace {

// Beyond these nobody would read on.
constexpr int kMaxDepth = 40;
constexpr size_t kMaxTerms = 2000;
constexpr size_t kMaxLabel = 69;

bool IsSum(const Expr& expression) {
  return expression->kind == SyntaxKind::kOperator &&
         (expression->op == ScalarOp::kAdd || expression->op == ScalarOp::kSubtract);
}

class Outliner {
 public:
  explicit Outliner(FeatureScope& scope) : scope_(scope) {}

  std::vector<OutlineLine> Run(const Expr& expression) {
    AddParts(expression, 1);
    return std::move(terms_);
  }

 private:
  const Function* Called(const Expr& expression) const {
    if (expression->kind != SyntaxKind::kReference || !expression->output().empty()) return nullptr;
    const bool is_wrapped = expression->text == "rankingExpression" &&  //
                            expression->children.size() == 1;
    if (is_wrapped) return scope_.module().FindFunction(expression->children[0]->text);
    const Function* function = scope_.module().FindFunction(expression->text);
    const bool fits = function != nullptr &&  //
                      function->parameters.size() == expression->children.size();
    return fits ? function : nullptr;
  }

  bool IsFeature(const Expr& expression) const {
    if (expression->kind != SyntaxKind::kReference) return false;
    if (!expression->children.empty() && IsBuiltin(expression->text)) return false;
    const std::string name = ToFeature(expression).ToString();
    return scope_.bound().computed.contains(name) || scope_.bound().sources.contains(name);
  }

  void AddParts(const Expr& expression, int depth) {
    std::vector<std::pair<char, Expr>> summands;
    Expr rest = expression;
    for (; IsSum(rest); rest = Expr(rest->children[0])) {
      summands.emplace_back(rest->op == ScalarOp::kAdd ? '+' : '-', rest->children[1]);
    }
    if (summands.empty() || summands.size() > kMaxTerms)
      return AddReferences({expression}, {}, depth);
    summands.emplace_back('+', rest);
    std::reverse(summands.begin(), summands.end());
    for (const auto& [sign, summand] : summands) Add(summand, depth, sign);
  }

  // What cannot be told apart from a function's `parameters` is left out.
  void AddReferences(std::vector<Expr> roots, const std::vector<std::string>& parameters,
                     int depth) {
    std::set<std::string> seen;
    std::vector<Expr> stack(roots.rbegin(), roots.rend());
    while (!stack.empty() && terms_.size() < kMaxTerms) {
      const Expr next = stack.back();
      stack.pop_back();
      if (next->kind == SyntaxKind::kLambda || next->kind == SyntaxKind::kGenerator) continue;
      if (std::count(parameters.begin(), parameters.end(), next->text) > 0) continue;
      const bool needs_parameters = !parameters.empty() && !next->children.empty() &&
                                    (Called(next) || scope_.EvaluatesArguments(next->text));
      if (!needs_parameters && (Called(next) != nullptr || IsFeature(next))) {
        if (seen.insert(Print(next)).second) Add(next, depth, ' ');
      } else if (next->kind != SyntaxKind::kReference || IsBuiltin(next->text) ||
                 needs_parameters) {
        stack.insert(stack.end(), next->children.rbegin(), next->children.rend());
      }
    }
  }

  void Add(const Expr& expression, int depth, char sign) {
    const absl::StatusOr<NodeId> node = scope_.Bind(expression);
    if (!node.ok()) return;
    terms_.push_back({{Shorten(Print(expression), kMaxLabel), *node}, depth, sign});
    if (depth == kMaxDepth || terms_.size() > kMaxTerms) return;
    if (const Function* function = Called(expression)) {
      if (!opened_.insert(Print(expression)).second) return;
      if (function->parameters.empty()) return AddParts(function->body, depth + 1);
      AddReferences(expression->children, {}, depth + 1);
      return AddReferences({function->body}, function->parameters, depth + 1);
    }
    if (!IsFeature(expression)) return AddParts(expression, depth + 1);
    if (expression->text == "reciprocal_rank_fusion") {
      for (const Expr& part : expression->children)
        Add(Call("reciprocal_rank", {part}), depth + 1, '+');
      return;
    }
    if (scope_.EvaluatesArguments(expression->text)) {
      return AddReferences(expression->children, {}, depth + 1);
    }
    for (const ModelUse& model : scope_.bound().models) {
      if (model.output.node != *node) continue;
      for (const NamedNode& input : model.inputs) terms_.push_back({input, depth + 1});
      break;
    }
  }

  FeatureScope& scope_;
  std::vector<OutlineLine> terms_;
  std::set<std::string> opened_;
};

}  // namespace

std::vector<OutlineLine> Outline(const Expr& expression, FeatureScope& scope) {
  return Outliner(scope).Run(expression);
}

}  // namespace rankex
