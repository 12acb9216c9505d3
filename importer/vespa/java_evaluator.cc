#include "importer/vespa/java_evaluator.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "importer/array/interval.h"
#include "importer/vespa/rewrite.h"

namespace rankex::vespa {
namespace {

using enum ScalarOp;
using array::Interval;

// No importer nests the arithmetic of an index this deeply.
constexpr int kDeepestIndex = 64;

Interval RangeOf(const Expr& x, absl::Span<const Dimension> indexes, int depth = 0) {
  if (IsNumber(x)) return {x->number, x->number};
  if (depth > kDeepestIndex) return {};
  const auto part = [&](const Expr& child) { return RangeOf(child, indexes, depth + 1); };
  if (x->kind == SyntaxKind::kOperator) {
    const Interval first = part(x->children[0]);
    return array::RangeAfter(x->op, first, x->children.size() > 1 ? part(x->children[1]) : first);
  }
  if (IsCall(*x, "if")) return Hull(part(x->children[1]), part(x->children[2]));
  for (auto index = indexes.rbegin(); x->is_name() && index != indexes.rend(); ++index) {
    if (index->name == x->text) return {0, static_cast<double>(index->size) - 1};
  }
  return {};
}

bool IsGuarded(const Expr& index) {
  if (!IsCall(*index, "if") || !IsNumber(index->children[2])) return false;
  const SyntaxNode& test = *index->children[0];
  return IsInfix(test) && test.op == kGreater && IsNumber(test.children[1]) &&
         test.children[1]->number == -1;
}

// Whether a scalar is sure to be boxed. An operation on a boxed left operand is.
bool IsBoxed(const SyntaxNode* x, Place place) {
  while (x->kind == SyntaxKind::kOperator) x = &*x->children[0];
  if (x->is_name()) return place == Place::kGenerator;
  return x->kind == SyntaxKind::kPeek || IsCall(*x, "reduce") || IsCall(*x, "join") ||
         IsCall(*x, "map");
}

// The operation that gives the same with its operands exchanged.
std::optional<ScalarOp> Mirrored(ScalarOp op) {
  constexpr std::pair<ScalarOp, ScalarOp> kMirrors[] = {
      {kAdd, kAdd},      {kMultiply, kMultiply},
      {kEqual, kEqual},  {kNotEqual, kNotEqual},
      {kAnd, kAnd},      {kOr, kOr},
      {kLess, kGreater}, {kLessEqual, kGreaterEqual}};
  for (const auto& [one, other] : kMirrors) {
    if (op == one || op == other) return op == one ? other : one;
  }
  return std::nullopt;
}

// Of an operation on two scalars.
bool MayExchangeOperands(const Site& site) {
  const ScalarOp op = site.expression->op;
  const bool right_is_plain =
      IsNumber(site[1]) || (site[1]->is_name() && site.place == Place::kFunction);
  // A literal number knows how to subtract and divide; the result of a comparison does not.
  const bool left_copes = IsNumber(site[0]) && (op == kSubtract || op == kDivide || op == kModulo);
  return Mirrored(op) != op && !right_is_plain && !left_copes && !IsBoxed(&*site[0], site.place);
}

bool OverwritesLeftOperand(ScalarOp op) {
  return op != kNot && op != kPower && (op < kEqual || op > kOr);
}

// Whether the value of `x` may be the very object that a function remembers.
bool MayBeRemembered(const Expr& x, absl::FunctionRef<bool(const std::string&)> is_shared) {
  std::vector<const SyntaxNode*> pending = {&*x};
  while (!pending.empty()) {
    const SyntaxNode& node = *pending.back();
    pending.pop_back();
    if (node.is_name() && is_shared(node.text)) return true;
    if (IsCall(node, "if")) pending.insert(pending.end(), {&*node.children[1], &*node.children[2]});
  }
  return false;
}

bool HoldsTree(const SyntaxNode& root) {
  std::vector<const SyntaxNode*> pending = {&root};
  while (!pending.empty()) {
    const SyntaxNode& node = *pending.back();
    pending.pop_back();
    if (IsCall(node, "if")) return true;
    if (IsInfix(node)) pending.insert(pending.end(), {&*node.children[0], &*node.children[1]});
  }
  return false;
}

}  // namespace

absl::Status NamePeekedTensors(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    const bool is_peeked =
        site.parent && site.parent->kind == SyntaxKind::kPeek && site.position == 0;
    const bool is_named = site.expression->is_name() || IsCall(*site.expression, "constant");
    if (!is_peeked || is_named || site.uses_index) return {};
    return site.Define("peeked", site.expression, site.type);
  });
}

absl::Status GuardNegativeIndexes(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (!site.Is(SyntaxKind::kPeek)) return {};
    SyntaxNode peek = *site.expression;
    for (size_t i = 1; i < peek.children.size(); ++i) {
      Expr& index = peek.children[i];
      const Dimension* dimension = site.operand_types[0]->Find(peek.extras->names[i - 1]);
      if (index->kind == SyntaxKind::kLabel || dimension == nullptr || dimension->is_mapped() ||
          IsGuarded(index) || RangeOf(index, site.indexes).low > -1) {
        continue;
      }
      index = If(Apply(kGreater, index, -1.0), index, static_cast<double>(dimension->size));
    }
    return Expr(std::move(peek));
  });
}

absl::Status GuardErf(Model& model) {
  const auto guarded = [](const Expr& x) { return If(Apply(kIsNan, x), x, Apply(kErf, x)); };
  return Rewrite(model, [&](const Site& site) -> Expr {
    if (!site.Is(kErf)) return {};
    if (site.place != Place::kLambda) return Map(site[0], Lambda({"v"}, guarded(Name("v"))));
    const bool is_guarded = IsCall(*site.parent, "if") && site.position == 2 &&
                            site.parent->children[0]->kind == SyntaxKind::kOperator &&
                            site.parent->children[0]->op == kIsNan && site[0]->is_name() &&
                            site.parent->children[0]->children[0]->text == site[0]->text;
    return is_guarded ? Expr() : guarded(site[0]);
  });
}

absl::Status KeepNanInExtremes(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (site.place == Place::kLambda || site.operand_types.size() != 2) return {};
    for (const ScalarOp op : {kMin, kMax}) {
      // With a dimension's name in second place it is a reduction.
      const bool is_call = IsCall(*site.expression, Info(op).name) && site.operand_types[1];
      if (!site.Is(op) && !is_call) continue;
      return Join(site[0], site[1], Lambda({"a", "b"}, Apply(op, Name("a"), Name("b"))));
    }
    return {};
  });
}

absl::Status UnboxListMembers(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (!site.Is(SyntaxKind::kIn) || !site.type.is_scalar() || site.place != Place::kFunction) {
      return {};
    }
    if (IsCall(*site[0], "if")) return site.With(0, 1.0 * site[0]);
    if (!site[0]->is_name()) return {};
    return site.With(0, site.Define(site[0]->text + "_number", 1.0 * site[0], site.type));
  });
}

absl::Status PutTensorsLeft(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (!site.Is(SyntaxKind::kOperator) || site.operand_types.size() != 2 ||
        site.place == Place::kLambda || !site.IsScalar(0)) {
      return {};
    }
    if (site.IsScalar(1) && !MayExchangeOperands(site)) return {};
    const ScalarOp op = site.expression->op;
    const std::optional<ScalarOp> mirrored = Mirrored(op);
    if (mirrored && (!site.IsScalar(1) || IsNumber(site[0]) || IsBoxed(&*site[1], site.place))) {
      return Apply(*mirrored, site[1], site[0]);
    }
    return Join(site[0], site[1], Lambda({"a", "b"}, Apply(op, Name("a"), Name("b"))));
  });
}

absl::Status CopySharedNumbers(Model& model) {
  absl::flat_hash_map<std::string, int> mentions;
  RANKEX_RETURN_IF_ERROR(Rewrite(model, [&](const Site& site) -> Expr {
    if (site.expression->is_name()) ++mentions[site.expression->text];
    return {};
  }));
  const Module functions = model.module;
  const auto is_shared = [&](const std::string& name) {
    // An input is a function that the user writes.
    const Function* function = functions.FindFunction(name);
    if (function == nullptr) return true;
    if (IsNumber(function->body) || IsBoxed(&*function->body, Place::kFunction)) return false;
    return mentions[name] > 1 ||
           MayBeRemembered(function->body, [](const std::string&) { return true; });
  };
  return Rewrite(model, [&](const Site& site) -> Expr {
    const bool overwrites = site.Is(SyntaxKind::kOperator) && site.place == Place::kFunction &&
                            OverwritesLeftOperand(site.expression->op) && site.IsScalar(0);
    return overwrites && MayBeRemembered(site[0], is_shared) ? site.With(0, 1.0 * site[0]) : Expr();
  });
}

absl::Status HideTreesFromOptimizer(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    const Expr& body = site.expression;
    if (site.parent != nullptr || !HoldsTree(*body)) return {};
    // Deployment drops the parentheses around anything but an operator.
    if (IsInfix(*body)) return Parenthesized(body);
    return site.type.is_scalar() ? Parenthesized(1.0 * body) : Expr();
  });
}

}  // namespace rankex::vespa
