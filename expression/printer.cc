#include "expression/printer.h"

#include <cmath>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "tensor/cells.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

// A node prints as a row of pieces: text, and children that are still to be printed.
using Piece = std::variant<std::string, const SyntaxNode*>;
using Pieces = std::vector<Piece>;

constexpr int kAtomPrecedence = 10;

bool IsInfix(const SyntaxNode& node) {
  return node.kind == SyntaxKind::kOperator && !Info(node.op).symbol.empty();
}

int Precedence(const SyntaxNode& node) {
  if (IsInfix(node)) return Info(node.op).precedence;
  if (node.kind == SyntaxKind::kIn) return 0;
  if (node.kind == SyntaxKind::kNumber && std::isfinite(node.number) && std::signbit(node.number)) {
    return kUnaryPrecedence;
  }
  return kAtomPrecedence;
}

// Whether `left op right` may show its left operand bare when both are of one precedence. Java's
// parser ranks each operator by itself, so only chains on which that makes no difference qualify.
bool ChainsLeft(ScalarOp left, ScalarOp op) {
  if (left == op) return op != ScalarOp::kPower && Info(op).precedence != kComparisonPrecedence;
  return Info(op).precedence == Info(ScalarOp::kAdd).precedence ||
         (left == ScalarOp::kDivide && op == ScalarOp::kMultiply);
}

void Add(Pieces& out, const Expr& child, bool parenthesize = false) {
  if (parenthesize) out.emplace_back("(");
  out.emplace_back(&*child);
  if (parenthesize) out.emplace_back(")");
}

void AddList(Pieces& out, absl::Span<const Expr> items, const char* open, const char* close) {
  out.emplace_back(open);
  for (const Expr& item : items) {
    if (&item != items.data()) out.emplace_back(", ");
    Add(out, item);
  }
  out.emplace_back(close);
}

// The language has no words for the numbers that are not finite.
std::string NumberText(double value, CellType type = CellType::kDouble) {
  if (std::isnan(value)) return "(0 / 0)";
  if (std::isinf(value)) return value < 0 ? "(-1 / 0)" : "(1 / 0)";
  // Like JSON's readers, Vespa's takes "-0" and a long row of digits for an integer of 64 bits.
  return JsonNumber(value, Narrow(type, value) == value ? type : CellType::kDouble);
}

void AddOperator(Pieces& out, const SyntaxNode& node) {
  const ScalarOpInfo& info = Info(node.op);
  if (!IsInfix(node)) {
    out.emplace_back(std::string(info.name));
    return AddList(out, node.children, "(", ")");
  }
  const Expr& first = node.children[0];
  if (info.arity == 1) {
    out.emplace_back(std::string(info.symbol));
    // Without parentheses, a minus would become part of a number.
    const bool joins = node.op == ScalarOp::kNegate && first->kind == SyntaxKind::kNumber;
    return Add(out, first,
               joins || Precedence(*first) < kAtomPrecedence || first->kind == SyntaxKind::kPeek);
  }
  const int left = Precedence(*first);
  Add(out, first,
      left < info.precedence || (left == info.precedence && !ChainsLeft(first->op, node.op)));
  out.emplace_back(absl::StrCat(" ", info.symbol, " "));
  Add(out, node.children[1], Precedence(*node.children[1]) <= info.precedence);
}

void AddPeek(Pieces& out, const SyntaxNode& node) {
  const Expr& tensor = node.children[0];
  Add(out, tensor, tensor->kind != SyntaxKind::kReference);
  for (size_t i = 1; i < node.children.size(); ++i) {
    const std::string& dimension = node.extras->names[i - 1];
    out.emplace_back(absl::StrCat(i == 1 ? "{" : ", ", dimension, dimension.empty() ? "" : ":"));
    Add(out, node.children[i], node.children[i]->kind != SyntaxKind::kLabel);
  }
  out.emplace_back("}");
}

void AddLiteral(Pieces& out, const SyntaxNode& node) {
  const TensorType& type = node.extras->type;
  const std::vector<CellAddress>& addresses = node.extras->addresses;
  bool flat = type.is_dense() && !type.is_scalar() && addresses.size() == type.subspace_size();
  for (size_t i = 0; flat && i < addresses.size(); ++i) flat = addresses[i].offset == i;
  flat = flat && type.dimensions().size() == 1;
  out.emplace_back(
      absl::StrCat(type.is_scalar() ? "tensor()" : type.ToString(), flat ? ":[" : ":{"));
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (i > 0) out.emplace_back(", ");
    if (!flat) {
      out.emplace_back(PrintAddress(SpellAddress(type, addresses[i].labels, addresses[i].offset)));
      out.emplace_back(": ");
    }
    const Expr& cell = node.children[i];
    if (cell->kind == SyntaxKind::kNumber) {
      out.emplace_back(NumberText(cell->number, type.cell_type()));
    } else {
      Add(out, cell);
    }
  }
  out.emplace_back(flat ? "]" : "}");
}

void AddReference(Pieces& out, const SyntaxNode& node) {
  out.emplace_back(node.text);
  if (node.children.size() == 1 && node.children[0]->kind == SyntaxKind::kType) {
    Add(out, node.children[0]);
  } else if (!node.children.empty()) {
    AddList(out, node.children, "(", ")");
  }
  if (!node.output().empty()) out.emplace_back("." + node.output());
}

void Expand(const SyntaxNode& node, Pieces& out) {
  const auto type_text = [&] {
    return node.extras->type.is_scalar() ? "tensor()" : node.extras->type.ToString();
  };
  switch (node.kind) {
    case SyntaxKind::kNumber:
      out.emplace_back(NumberText(node.number));
      break;
    case SyntaxKind::kString:
      out.emplace_back(Quote(node.text));
      break;
    case SyntaxKind::kLabel:
      out.emplace_back(PrintLabel(node.text));
      break;
    case SyntaxKind::kType:
      out.emplace_back(type_text().substr(sizeof "tensor" - 1));
      break;
    case SyntaxKind::kReference:
      return AddReference(out, node);
    case SyntaxKind::kOperator:
      return AddOperator(out, node);
    case SyntaxKind::kIn:
      Add(out, node.children[0], Precedence(*node.children[0]) <= kComparisonPrecedence);
      return AddList(out, absl::MakeConstSpan(node.children.data() + 1, node.children.size() - 1),
                     " in [", "]");
    case SyntaxKind::kLambda:
      out.emplace_back(absl::StrCat("f(", absl::StrJoin(node.extras->names, ", "), ")"));
      return Add(out, node.children[0], true);
    case SyntaxKind::kList:
      return AddList(out, node.children, "(", ")");
    case SyntaxKind::kPeek:
      return AddPeek(out, node);
    case SyntaxKind::kGenerator:
      out.emplace_back(type_text());
      return Add(out, node.children[0], true);
    case SyntaxKind::kLiteral:
      return AddLiteral(out, node);
  }
}

}  // namespace

std::string Print(const Expr& expression) {
  std::string text;
  Pieces pending = {&*expression};
  Pieces row;
  while (!pending.empty()) {
    const Piece piece = std::move(pending.back());
    pending.pop_back();
    if (const auto* literal = std::get_if<std::string>(&piece)) {
      text += *literal;
      continue;
    }
    row.clear();
    Expand(*std::get<const SyntaxNode*>(piece), row);
    std::move(row.rbegin(), row.rend(), std::back_inserter(pending));
  }
  return text;
}

}  // namespace rankex
