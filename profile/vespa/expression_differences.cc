#include "profile/vespa/expression_differences.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "importer/vespa/rewrite.h"

namespace rankex {
namespace {

using enum ScalarOp;
using vespa::IsCall;
using vespa::IsInfix;
using vespa::IsNumber;

bool IsZero(const Expr& x) { return IsNumber(x) && x->number == 0; }
bool Is(const SyntaxNode& node, ScalarOp op) { return IsInfix(node) && node.op == op; }

// Whether the left operand goes on the same chain, with no parentheses around it.
bool ContinuesChain(const SyntaxNode& node) {
  const SyntaxNode& left = *node.children[0];
  return IsInfix(left) && left.range.end == left.children[1]->range.end;
}

bool FoldsFromTheRight(const SyntaxNode& node) {
  if (!IsInfix(node) || !ContinuesChain(node) || !IsNumber(node.children[1])) return false;
  const SyntaxNode& left = *node.children[0];
  if (!IsNumber(left.children[1]) || IsNumber(left.children[0])) return false;
  if (node.op == kModulo) return left.op == kMultiply || left.op == kDivide || left.op == kModulo;
  return left.op == node.op && (node.op == kSubtract || node.op == kDivide);
}

struct Hazard {
  bool (*applies)(const SyntaxNode&);
  const char* cause;
  const char* remedy;
};

constexpr Hazard kHazards[] = {
    {FoldsFromTheRight, "Vespa folds the last two numbers first, so that a - 1 - 2 is a + 1",
     "put parentheses around all that is left of this operator"},
    {[](const SyntaxNode& node) {
       return Is(node, kDivide) && IsNumber(node.children[0]) && !IsZero(node.children[0]) &&
              IsZero(node.children[1]);
     },
     "Vespa folds this to Infinity, which a content node takes for an unknown feature",
     "write exp(1000), or log(0) for its negative"},
    {[](const SyntaxNode& node) {
       return Is(node, kMultiply) && std::ranges::any_of(node.children, IsZero);
     },
     "Vespa makes a product with 0 the number 0, even of a tensor or NaN",
     "write sin(0) for the 0, or leave the product out"},
    {[](const SyntaxNode& node) {
       const auto is_membership = [](const Expr& x) { return x->kind == SyntaxKind::kIn; };
       return IsInfix(node) && std::ranges::any_of(node.children, is_membership);
     },
     "Vespa drops the parentheses around `in`", "write if(x in [...], 1, 0)"},
    {[](const SyntaxNode& node) {
       if (!Is(node, kAnd) && !Is(node, kOr)) return false;
       const SyntaxNode& right = *node.children[1];
       return IsInfix(right) && Info(right.op).precedence > kComparisonPrecedence;
     },
     "Vespa gives the right operand of && and || as it is, and not 1",
     "compare that operand with 0"},
};

// Only Vespa's Java evaluator has these.
constexpr std::pair<const char*, const char*> kJavaFunctions[] = {{"abs", "fabs(x)"},
                                                                  {"round", "floor(x + 0.5)"},
                                                                  {"sign", "if(x >= 0, 1, -1)"},
                                                                  {"square", "x * x"}};

}  // namespace

void AddExpressionDifferences(const Expr& text, const BoundProfile& profile,
                              std::vector<VespaDifference>& differences) {
  for (std::vector<const SyntaxNode*> pending = {&*text}; !pending.empty();) {
    const SyntaxNode& node = *pending.back();
    pending.pop_back();
    for (const Expr& child : node.children) pending.push_back(&*child);
    if (!node.range) continue;
    const auto place = [&] {
      return SourceRange{node.range.source, node.caret, node.caret}.Place();
    };
    for (const Hazard& hazard : kHazards) {
      if (hazard.applies(node)) differences.push_back({place(), hazard.cause, hazard.remedy});
    }
    for (const auto& [name, spelling] : kJavaFunctions) {
      if (!IsCall(node, name) || profile.functions.contains(name)) continue;
      differences.push_back({place(), absl::StrCat("a content node has no function ", name),
                             absl::StrCat("write ", spelling)});
    }
  }
}

}  // namespace rankex
