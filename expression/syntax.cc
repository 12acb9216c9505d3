#include "expression/syntax.h"

#include "base/memory.h"

namespace rankex {
namespace {

// An imported forest is millions of these.
struct CountedNode : SyntaxNode {
  explicit CountedNode(SyntaxNode node)
      : SyntaxNode(std::move(node)),
        charge(sizeof(CountedNode) + text.size() + children.size() * sizeof(Expr) + kBookkeeping) {}

  static constexpr size_t kBookkeeping = 48;  // Of malloc, and of the shared pointer.
  MemoryCharge charge;
};

std::shared_ptr<const SyntaxExtras> Share(SyntaxExtras extras) {
  return std::make_shared<const SyntaxExtras>(std::move(extras));
}

Expr NameList(const std::vector<std::string>& names) {
  std::vector<Expr> items;
  items.reserve(names.size());
  for (const std::string& name : names) items.push_back(Name(name));
  if (items.size() == 1) return items[0];
  return Expr({.kind = SyntaxKind::kList, .children = std::move(items)});
}

}  // namespace

Expr::Expr(double number) : Expr(SyntaxNode{.number = number}) {}

Expr::Expr(SyntaxNode node) : node_(std::make_shared<CountedNode>(std::move(node))) {}

SyntaxChildren::~SyntaxChildren() {
  while (!empty()) {
    const std::shared_ptr<SyntaxNode> last = std::move(back().node_);
    pop_back();
    if (last.use_count() != 1) continue;
    for (Expr& child : last->children) push_back(std::move(child));
    last->children.clear();
  }
}

const std::string& SyntaxNode::output() const {
  static const std::string* const none = new std::string;
  return extras ? extras->output : *none;
}

bool SyntaxNode::is_name() const {
  return kind == SyntaxKind::kReference && children.empty() && output().empty();
}

Expr Text(std::string text) { return Expr({.kind = SyntaxKind::kString, .text = std::move(text)}); }

Expr Name(std::string name) { return Call(std::move(name), {}); }

Expr Call(std::string name, std::vector<Expr> arguments, std::string output) {
  SyntaxNode node{
      .kind = SyntaxKind::kReference, .text = std::move(name), .children = std::move(arguments)};
  if (!output.empty()) node.extras = Share({.output = std::move(output)});
  return Expr(std::move(node));
}

Expr Apply(ScalarOp op, Expr a) {
  return Expr({.kind = SyntaxKind::kOperator, .op = op, .children = {std::move(a)}});
}

Expr Apply(ScalarOp op, Expr a, Expr b) {
  return Expr({.kind = SyntaxKind::kOperator, .op = op, .children = {std::move(a), std::move(b)}});
}

Expr If(Expr condition, Expr then, Expr otherwise) {
  return Call("if", {std::move(condition), std::move(then), std::move(otherwise)});
}

Expr In(Expr value, const std::vector<Expr>& members) {
  std::vector<Expr> children = {std::move(value)};
  children.insert(children.end(), members.begin(), members.end());
  return Expr({.kind = SyntaxKind::kIn, .children = std::move(children)});
}

Expr Lambda(std::vector<std::string> parameters, Expr body) {
  return Expr({.kind = SyntaxKind::kLambda,
               .children = {std::move(body)},
               .extras = Share({.names = std::move(parameters)})});
}

Expr Map(Expr tensor, Expr lambda) { return Call("map", {std::move(tensor), std::move(lambda)}); }

Expr Join(Expr a, Expr b, Expr lambda) {
  return Call("join", {std::move(a), std::move(b), std::move(lambda)});
}

Expr Reduce(Expr tensor, Aggregator aggregator, const std::vector<std::string>& dimensions) {
  std::vector<Expr> arguments = {std::move(tensor), Name(std::string(AggregatorName(aggregator)))};
  for (const std::string& dimension : dimensions) arguments.push_back(Name(dimension));
  return Call("reduce", std::move(arguments));
}

Expr Rename(Expr tensor, const std::vector<std::string>& from, const std::vector<std::string>& to) {
  return Call("rename", {std::move(tensor), NameList(from), NameList(to)});
}

Expr Concat(Expr a, Expr b, std::string dimension) {
  return Call("concat", {std::move(a), std::move(b), Name(std::move(dimension))});
}

Expr CellCast(Expr tensor, CellType type) {
  return Call("cell_cast", {std::move(tensor), Name(std::string(CellTypeName(type)))});
}

Expr Peek(Expr tensor, const std::vector<std::pair<std::string, Expr>>& address) {
  SyntaxNode node{.kind = SyntaxKind::kPeek, .children = {std::move(tensor)}};
  SyntaxExtras extras;
  for (const auto& [dimension, coordinate] : address) {
    extras.names.push_back(dimension);
    node.children.push_back(coordinate);
  }
  node.extras = Share(std::move(extras));
  return Expr(std::move(node));
}

Expr Label(std::string text) { return Expr({.kind = SyntaxKind::kLabel, .text = std::move(text)}); }

Expr Generate(TensorType type, Expr body) {
  return Expr({.kind = SyntaxKind::kGenerator,
               .children = {std::move(body)},
               .extras = Share({.type = std::move(type)})});
}

Expr Literal(TensorType type, std::vector<CellAddress> addresses, std::vector<Expr> cells) {
  return Expr({.kind = SyntaxKind::kLiteral,
               .children = std::move(cells),
               .extras = Share({.type = std::move(type), .addresses = std::move(addresses)})});
}

Expr Literal(const Tensor& value) {
  if (value.type().is_scalar()) return value.cell(0);
  const size_t size = value.type().subspace_size();
  std::vector<CellAddress> addresses;
  std::vector<Expr> cells;
  for (size_t i = 0; i < value.cell_count(); ++i) {
    const absl::Span<const std::string> labels = value.labels(i / size);
    addresses.push_back({{labels.begin(), labels.end()}, i % size});
    cells.emplace_back(value.cell(i));
  }
  return Literal(value.type(), std::move(addresses), std::move(cells));
}

Expr operator-(Expr a) { return Apply(ScalarOp::kNegate, std::move(a)); }
Expr operator+(Expr a, Expr b) { return Apply(ScalarOp::kAdd, std::move(a), std::move(b)); }
Expr operator-(Expr a, Expr b) { return Apply(ScalarOp::kSubtract, std::move(a), std::move(b)); }
Expr operator*(Expr a, Expr b) { return Apply(ScalarOp::kMultiply, std::move(a), std::move(b)); }
Expr operator/(Expr a, Expr b) { return Apply(ScalarOp::kDivide, std::move(a), std::move(b)); }
Expr operator%(Expr a, Expr b) { return Apply(ScalarOp::kModulo, std::move(a), std::move(b)); }

}  // namespace rankex
