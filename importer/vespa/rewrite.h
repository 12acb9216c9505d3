// Rewrites the functions of a model from the leaves up, knowing the type of every part:
//
//   Rewrite(model, [](const Site& site) { return site.Is(kNegate) ? site[0] * -1.0 : Expr(); });

#ifndef RANKEX_IMPORTER_VESPA_REWRITE_H_
#define RANKEX_IMPORTER_VESPA_REWRITE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "importer/model.h"

namespace rankex::vespa {

// What an expression stands in, which decides the names that it can see.
enum class Place : uint8_t { kFunction, kGenerator, kLambda };

class Rewriter;

// One value of a function, whose children have been rewritten.
struct Site {
  Rewriter& rewriter;
  const Expr& expression;
  const TensorType& type;
  // One for each child; null for those that are no values, such as a dimension's name.
  absl::Span<const TensorType* const> operand_types;
  Place place;
  absl::Span<const Dimension> indexes;  // Of the generators around it.
  bool uses_index;
  const SyntaxNode* parent;  // As it was; null for a function's body.
  size_t position;           // Among the parent's children.

  const Expr& operator[](size_t child) const { return expression->children[child]; }
  bool Is(SyntaxKind kind) const { return expression->kind == kind; }
  bool Is(ScalarOp op) const { return Is(SyntaxKind::kOperator) && expression->op == op; }
  bool IsScalar(size_t child) const { return operand_types[child]->is_scalar(); }

  // The expression with another child.
  Expr With(size_t child, Expr replacement) const;
  // The name of a function with this body, which must use no index. Equal bodies share one.
  Expr Define(const std::string& name, const Expr& body, const TensorType& body_type) const;
};

// `rule` returns a replacement of the same type, or null for none. Fails on a function that
// importers would not have written, such as one with parameters.
absl::Status Rewrite(Model& model, absl::FunctionRef<Expr(const Site&)> rule);

inline bool IsNumber(const Expr& x) { return x->kind == SyntaxKind::kNumber; }
inline bool IsCall(const SyntaxNode& node, absl::string_view function) {
  return node.kind == SyntaxKind::kReference && node.text == function && !node.children.empty();
}
// Prints as `(x)`, even where the precedences need no parentheses.
inline Expr Parenthesized(Expr x) {
  return Expr({.kind = SyntaxKind::kList, .children = {std::move(x)}});
}
// Whether it is an operator between two operands, as opposed to a prefix or a function.
bool IsInfix(const SyntaxNode& node);

}  // namespace rankex::vespa

#endif  // RANKEX_IMPORTER_VESPA_REWRITE_H_
