#include "importer/vespa/deployment.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "importer/array/interval.h"
#include "importer/vespa/rewrite.h"

namespace rankex::vespa {
namespace {

using enum ScalarOp;

bool IsOperator(const Expr& x, ScalarOp op) {
  return x->kind == SyntaxKind::kOperator && x->op == op;
}

bool IsTruthValue(const Expr& x) {
  if (x->kind != SyntaxKind::kOperator) return x->kind == SyntaxKind::kIn;
  return array::GivesBool(x->op);
}

// The parser gives `exp(x)` as a call, where importers build an operator.
Expr AsOperator(const Site& site) {
  if (!site.Is(SyntaxKind::kReference) || site.operand_types.empty()) return site.expression;
  const std::optional<ScalarOp> op = FindScalarFunction(site.expression->text);
  if (!op) return site.expression;
  return Expr({.kind = SyntaxKind::kOperator, .op = *op, .children = site.expression->children});
}

// A list may hold only literals, and those have no spelling for an infinity.
Expr AsEqualities(const Site& site) {
  Expr any;
  for (size_t i = 1; i < site.operand_types.size(); ++i) {
    const Expr equal = Apply(kEqual, site[0], site[i]);
    any = any ? Apply(kOr, any, equal) : equal;
  }
  return any;
}

}  // namespace

absl::Status FoldNumbers(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    Expr x = AsOperator(site);
    const SyntaxChildren& operands = x->children;
    if (IsCall(*x, "if") && IsNumber(operands[0]))
      return operands[operands[0]->number != 0 ? 1 : 2];
    if (operands.empty() || !std::ranges::all_of(operands, IsNumber)) return x;
    if (x->kind == SyntaxKind::kOperator) {
      return Info(x->op).evaluate(operands.front()->number, operands.back()->number);
    }
    if (x->kind != SyntaxKind::kIn) return x;
    const auto is_equal = [&](const Expr& member) { return member->number == operands[0]->number; };
    return std::any_of(operands.begin() + 1, operands.end(), is_equal) ? 1.0 : 0.0;
  });
}

absl::Status MakeTruthValues(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    const bool is_logic = site.Is(kAnd) || site.Is(kOr);
    if (!is_logic || !site.type.is_scalar() || IsTruthValue(site[1])) return {};
    if (IsNumber(site[1])) return site.With(1, site[1]->number != 0 ? 1.0 : 0.0);
    return site.With(1, Apply(kNotEqual, site[1], 0.0));
  });
}

absl::Status EncloseMembership(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (!site.Is(SyntaxKind::kIn)) return {};
    const auto is_literal = [](const Expr& x) { return !IsNumber(x) || std::isfinite(x->number); };
    if (!std::ranges::all_of(site.expression->children, is_literal)) return AsEqualities(site);
    if (!site.type.is_scalar()) {
      return Map(site[0], Lambda({"x"}, If(site.With(0, Name("x")), 1.0, 0.0)));
    }
    const bool is_condition = site.parent && IsCall(*site.parent, "if") && site.position == 0;
    return is_condition ? Expr() : If(site.expression, 1.0, 0.0);
  });
}

absl::Status SeparatePrefixes(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (site.Is(kNot) && IsOperator(site[0], kNot)) {
      return Apply(kNotEqual, site[0]->children[0], 0.0);
    }
    const bool negates_prefix =
        site.Is(kNegate) && (IsOperator(site[0], kNegate) || IsOperator(site[0], kNot));
    return negates_prefix ? site[0] * -1.0 : Expr();
  });
}

absl::Status KeepChainOrder(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (!IsInfix(*site.expression) || !IsInfix(*site[0])) return {};
    const bool regroups = site.Is(kSubtract) && site[0]->op == kAdd;
    const bool folds =
        site[0]->op == site.expression->op && IsNumber(site[0]->children[1]) && IsNumber(site[1]);
    return regroups || folds ? site.With(0, Parenthesized(site[0])) : Expr();
  });
}

absl::Status HideZeroFactors(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    const SyntaxNode* parent = site.parent;
    if (!IsNumber(site.expression) || site.expression->number != 0 || parent == nullptr) return {};
    const bool is_factor = IsInfix(*parent) && (parent->op == kMultiply ||
                                                (parent->op == kDivide && site.position == 0));
    return is_factor ? Apply(kSin, site.expression) : Expr();
  });
}

absl::Status SpellNonFiniteNumbers(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    const double number = site.expression->number;
    if (!IsNumber(site.expression) || std::isfinite(number)) return {};
    if (std::isnan(number)) return Apply(kSqrt, -1.0);
    return number > 0 ? Apply(kExp, 1000.0) : Apply(kLog, 0.0);
  });
}

absl::Status HashAwkwardStrings(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    const auto is_plain = [](char c) {
      return absl::ascii_isprint(c) && !absl::StrContains("{}#\"'\\", c);
    };
    const std::string& text = site.expression->text;
    const bool is_awkward = site.Is(SyntaxKind::kString) && !std::ranges::all_of(text, is_plain);
    return is_awkward ? Expr(HashString(text)) : Expr();
  });
}

}  // namespace rankex::vespa
