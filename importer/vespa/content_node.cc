#include "importer/vespa/content_node.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "importer/vespa/rewrite.h"

namespace rankex::vespa {
namespace {

using enum ScalarOp;

// A function for the cell that a peek with literal labels reads; any other value as it is.
Expr AsFeature(const Site& site, const Expr& value) {
  if (value->kind != SyntaxKind::kPeek || !value->children[0]->is_name()) return value;
  const SyntaxChildren& parts = value->children;
  const auto is_label = [](const Expr& part) { return part->kind == SyntaxKind::kLabel; };
  if (!std::all_of(parts.begin() + 1, parts.end(), is_label)) return value;
  return site.Define(absl::StrCat(parts.front()->text, "_", parts.back()->text), value, site.type);
}

}  // namespace

absl::Status DropIdleCasts(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    const bool is_idle =
        IsCall(*site.expression, "cell_cast") && *site.operand_types[0] == site.type;
    return is_idle ? site[0] : Expr();
  });
}

absl::Status UseForestForms(Model& model) {
  return Rewrite(model, [](const Site& site) -> Expr {
    if (!IsCall(*site.expression, "if") || site.place != Place::kFunction ||
        !site.type.is_scalar() || !site.IsScalar(0)) {
      return {};
    }
    const SyntaxNode& test = *site[0];
    if (test.kind == SyntaxKind::kIn) {
      return site.With(0, In(AsFeature(site, test.children[0]),
                             {test.children.begin() + 1, test.children.end()}));
    }
    const bool is_split = IsInfix(test) && test.op >= kLess && test.op <= kGreaterEqual &&
                          IsNumber(test.children[1]) && test.children[1]->number < INFINITY;
    if (!is_split) return {};
    const Expr feature = AsFeature(site, test.children[0]);
    double threshold = test.children[1]->number;
    if (test.op == kLessEqual || test.op == kGreater)
      threshold = std::nextafter(threshold, INFINITY);
    if (test.op == kLess || test.op == kLessEqual) {
      return If(Apply(kLess, feature, threshold), site[1], site[2]);
    }
    return If(Apply(kNot, Apply(kGreaterEqual, feature, threshold)), site[2], site[1]);
  });
}

}  // namespace rankex::vespa
