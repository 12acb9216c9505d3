// The untyped syntax tree. The parser makes one from text; importers build one directly:
//
//   Expr layer = Reduce(Name("x") * Call("constant", {Name("w")}), Aggregator::kSum, {"d1"});
//   Expr unit = Apply(ScalarOp::kRelu, layer + 0.5);

#ifndef RANKEX_EXPRESSION_SYNTAX_H_
#define RANKEX_EXPRESSION_SYNTAX_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "expression/scalar_op.h"
#include "expression/source.h"
#include "tensor/address.h"
#include "tensor/tensor.h"

namespace rankex {

struct SyntaxNode;

// An immutable expression; cheap to copy. One that is used twice is printed and bound twice, so
// anything large that is shared belongs in a function.
class Expr {
 public:
  Expr() = default;
  Expr(double number);  // Implicit, so that `x + 1` reads as it should.
  explicit Expr(SyntaxNode node);

  explicit operator bool() const { return node_ != nullptr; }
  const SyntaxNode& operator*() const { return *node_; }
  const SyntaxNode* operator->() const { return node_.get(); }

 private:
  friend struct SyntaxChildren;
  std::shared_ptr<SyntaxNode> node_;
};

// A node's children. Frees a deep tree without recursion.
struct SyntaxChildren : std::vector<Expr> {
  using std::vector<Expr>::vector;
  SyntaxChildren(std::vector<Expr> children) : std::vector<Expr>(std::move(children)) {}
  SyntaxChildren() = default;
  SyntaxChildren(const SyntaxChildren&) = default;
  SyntaxChildren(SyntaxChildren&&) = default;
  SyntaxChildren& operator=(const SyntaxChildren&) = default;
  SyntaxChildren& operator=(SyntaxChildren&&) = default;
  ~SyntaxChildren();
};

// What only the rarer kinds of node need.
struct SyntaxExtras {
  std::vector<std::string> names;
  TensorType type;
  std::vector<CellAddress> addresses;
  std::string output;
};

enum class SyntaxKind : uint8_t {
  kNumber,     // `number`.
  kString,     // `text`.
  kReference,  // text(children).output: a variable, function, feature or built-in.
  kOperator,   // `op` on one or two children, printed as an operator or a function.
  kIn,         // children[0] in [the other children].
  kLambda,     // f(names)(children[0]).
  kList,       // (children), as rename takes.
  kPeek,       // children[0]{names[i]: children[i + 1]}. The short form has one empty name.
  kLabel,      // A literal label or index in a peek: `text`.
  kType,       // `type`, as range, diag and random take.
  kGenerator,  // type(children[0]).
  kLiteral,    // type:{addresses[i]: children[i]}.
};

struct SyntaxNode {
  SyntaxKind kind = SyntaxKind::kNumber;
  ScalarOp op = ScalarOp::kAdd;
  uint32_t caret = 0;  // Where errors point: an operator's position, or else `range.begin`.
  double number = 0;
  std::string text;
  SyntaxChildren children;
  std::shared_ptr<const SyntaxExtras> extras;
  SourceRange range;

  const std::string& output() const;
  // A reference with neither arguments nor output.
  bool is_name() const;
};

Expr Text(std::string text);
Expr Name(std::string name);
Expr Call(std::string name, std::vector<Expr> arguments, std::string output = "");
Expr Apply(ScalarOp op, Expr a);
Expr Apply(ScalarOp op, Expr a, Expr b);
Expr If(Expr condition, Expr then, Expr otherwise);
Expr In(Expr value, const std::vector<Expr>& members);
Expr Lambda(std::vector<std::string> parameters, Expr body);
Expr Map(Expr tensor, Expr lambda);
Expr Join(Expr a, Expr b, Expr lambda);
// No dimensions means all of them.
Expr Reduce(Expr tensor, Aggregator aggregator, const std::vector<std::string>& dimensions = {});
Expr Rename(Expr tensor, const std::vector<std::string>& from, const std::vector<std::string>& to);
Expr Concat(Expr a, Expr b, std::string dimension);
Expr CellCast(Expr tensor, CellType type);
// Each coordinate is a Label(), or any other expression for a computed one.
Expr Peek(Expr tensor, const std::vector<std::pair<std::string, Expr>>& address);
Expr Label(std::string text);
// In `body`, Name(d) is the index along dimension d.
Expr Generate(TensorType type, Expr body);
Expr Literal(TensorType type, std::vector<CellAddress> addresses, std::vector<Expr> cells);
// A number, or a literal of all the cells. Large values belong in a module's constants.
Expr Literal(const Tensor& value);

Expr operator-(Expr a);
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
Expr operator%(Expr a, Expr b);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_SYNTAX_H_
